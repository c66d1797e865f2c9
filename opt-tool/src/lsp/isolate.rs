//! Running an analysis in a child process, which takes its memory and its faults with it.

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::process::{Pid, WaitOptions, waitpid};
use serde_json::Value;

/// An analysis that takes longer is stopped, so that the server goes on.
const MAX_SECONDS: u32 = 30;

/// What `work` gives, or why it gave nothing.
pub fn isolated(work: impl FnOnce() -> Result<Value, String>) -> Result<Value, String> {
    let cannot_start = |error: io::Error| format!("cannot start an analysis: {error}");
    let (mut reader, writer) = io::pipe().map_err(cannot_start)?;
    // SAFETY: the server has one thread, so the child finds no lock taken.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(cannot_start(io::Error::last_os_error()));
    }
    let Some(child) = Pid::from_raw(child) else {
        // SAFETY: this has no preconditions.
        unsafe { libc::alarm(MAX_SECONDS) };
        if let Ok(result) = catch_unwind(AssertUnwindSafe(work)) {
            _ = serde_json::to_writer(io::BufWriter::new(writer), &result);
        }
        // SAFETY: nothing of the parent's may run in the child, not even at its exit.
        unsafe { libc::_exit(0) }
    };

    drop(writer);
    let mut reply = Vec::new();
    _ = reader.read_to_end(&mut reply);
    let status = waitpid(Some(child), WaitOptions::empty()).ok().flatten();
    if status.and_then(|(_, status)| status.terminating_signal()) == Some(libc::SIGALRM) {
        return Err(format!("the analysis was stopped after {MAX_SECONDS} seconds"));
    }
    let crashed = |_| Err("internal error: this is a fault of rt, not of your input".into());
    serde_json::from_slice(&reply).unwrap_or_else(crashed)
}
