//! What happens on an internal error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{self, ExitCode};

use rt_runtime::OutOfMemory;

use crate::output::to_stderr;
use crate::session::{Outcome, Session};
use crate::{memory, reproducer};

/// `EX_SOFTWARE` of `sysexits.h`.
const INTERNAL_ERROR: u8 = 70;

/// A reproducer holds the weights as text, at twice their size. Past this it is only written if it
/// was asked for.
const MAX_UNASKED_WEIGHT_BYTES: usize = 64 << 20;

/// Runs `tool`, and gives its exit status.
pub fn guarded<'a>(
    session: &mut Session<'a>,
    tool: impl FnOnce(&mut Session<'a>) -> Outcome,
) -> ExitCode {
    // After a panic only the request and the list of passes are read, which no panic leaves torn.
    let run = || match OutOfMemory::catch(|| tool(session)) {
        Ok(outcome) => outcome,
        Err(error) => Err(session.refuse([memory::diagnostic(error)])),
    };
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(stop)) => ExitCode::from(stop as u8),
        Err(_) => {
            to_stderr("internal error: this is a fault of rt, not of your input\n");
            to_stderr(&leave_reproducer(session));
            ExitCode::from(INTERNAL_ERROR)
        }
    }
}

/// Says how the crash can be brought about again.
fn leave_reproducer(session: &Session) -> String {
    let temporary = || std::env::temp_dir().join(format!("rt-crash-{}.mlir", process::id()));
    let path = session.flags.watch.crash_reproducer.clone().unwrap_or_else(temporary);
    let arguments: Vec<_> =
        std::env::args_os().map(|each| each.to_string_lossy().into_owned()).collect();
    let command = format!("  the command was: {}\n", arguments.join(" "));
    if session.flags.watch.crash_reproducer.is_none()
        && session.weight_bytes > MAX_UNASKED_WEIGHT_BYTES
    {
        let flag = "--mlir-pass-pipeline-crash-reproducer=FILE";
        return format!(
            "{command}  the model is large, so a reproducer is only written with {flag}\n"
        );
    }
    // Reading the input may be what crashed.
    match catch_unwind(AssertUnwindSafe(|| reproducer::write(session, &path))) {
        Ok(Ok(())) if session.request.is_some() => {
            format!(
                "{command}  to run its passes again: rt-opt --run-reproducer {}\n",
                path.display()
            )
        }
        _ => command,
    }
}
