//! Temporary folders that an interrupted tool does not leave behind.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{fs, io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

/// A child process may still be adding files to a folder that is being removed.
const REMOVAL_ATTEMPTS: usize = 10;

/// The folders that exist.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// The signal that is ending the process, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// A folder that is removed when this is dropped, or by [`remove_on_signals`].
pub struct Scratch(TempDir);

impl Scratch {
    /// A new temporary folder, whose name starts with `prefix`.
    pub fn new(prefix: &str) -> io::Result<Scratch> {
        let mut folders = folders();
        let folder = tempfile::Builder::new().prefix(prefix).tempdir()?;
        folders.push(folder.path().to_owned());
        Ok(Scratch(folder))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Ctrl-C also stops a child process. Its failure is not what the user should be told.
        match SIGNAL.load(Ordering::SeqCst) {
            0 => {}
            signal => remove_all_and_end(signal as i32),
        }
        let mut folders = folders();
        _ = fs::remove_dir_all(self.path());
        folders.retain(|folder| folder != self.path());
    }
}

/// Has Ctrl-C, `kill` and a hang-up remove the folders before they end the process. This is for
/// tools alone: the signals of a program that embeds rt are its own.
pub fn remove_on_signals() -> rt_ir::Result<()> {
    watch_signals().map_err(|error| {
        rt_ir::Diagnostic::error("run::failed", format!("cannot watch for signals: {error}"))
    })
}

fn watch_signals() -> io::Result<()> {
    let ending: Vec<_> =
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&it| ends_the_process(it)).collect();
    let mut signals = Signals::new(&ending)?;
    thread::Builder::new().spawn(move || signals.forever().for_each(remove_all_and_end))?;
    for signal in ending {
        signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
    }
    Ok(())
}

/// Whether `signal` has its default action. Under `nohup`, for one, it does not.
#[expect(unsafe_code, reason = "asks the system what a signal does")]
fn ends_the_process(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_DFL
    }
}

fn remove_all_and_end(signal: i32) {
    // The lock is held to the end, so that no new folder appears.
    let folders = folders();
    for folder in folders.iter() {
        _ = (0..REMOVAL_ATTEMPTS).any(|_| fs::remove_dir_all(folder).is_ok());
    }
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}
