//! Turning a plugin's panic into an error, since it must not reach the host.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use rt_ir::{Diagnostic, Name, Result};

thread_local! {
    /// Where the last panic was. Only a hook is told.
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
    /// The pass or op whose code is running.
    static RUNNING: Cell<Option<Name>> = const { Cell::new(None) };
}

/// Runs `work`, which is the code of `culprit`.
pub fn catch<T>(culprit: &str, work: impl FnOnce() -> T) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(watch_panics);
    let outer = RUNNING.replace(Some(culprit.into()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    RUNNING.set(outer);
    outcome.map_err(|payload| {
        let owned = || payload.downcast_ref::<String>().map(String::as_str);
        let why = payload.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("no message");
        let place = PANIC_PLACE.take().map_or(String::new(), |place| format!(" at {place}"));
        Diagnostic::error("plugin::panic", format!("`{culprit}` panicked{place}: {why}"))
            .with_help("RUST_BACKTRACE=1 shows how it got there")
    })
}

/// The library has its own copy of `std`, so this leaves the host's hook alone.
fn watch_panics() {
    let standard = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let Some(culprit) = RUNNING.get() else { return standard(panic) };
        PANIC_PLACE.set(panic.location().map(ToString::to_string));
        if cfg!(panic = "abort") {
            eprintln!("error[plugin::panic]: `{culprit}` panicked, and was built to abort");
        }
        if cfg!(panic = "abort") || std::env::var_os("RUST_BACKTRACE").is_some_and(|it| it != "0") {
            standard(panic);
        }
    }));
}
