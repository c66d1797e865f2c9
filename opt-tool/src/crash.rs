//! What a tool says and leaves after an internal error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process;

use rt_compiler::Toolkit;

use crate::progress::to_stderr;
use crate::reproducer::Reproducer;

/// A reproducer holds the weights as text, at twice their size. Past this it is only written if it
/// was asked for.
const MAX_UNASKED_WEIGHT_BYTES: usize = 64 << 20;

/// Says how the crash can be brought about again. `asked` is where the user wants a reproducer.
pub fn report(toolkit: &Toolkit, reproducer: Option<&Reproducer>, asked: Option<&Path>) {
    to_stderr("internal error: this is a fault of rt, not of your input\n");
    let arguments: Vec<_> =
        std::env::args_os().map(|each| each.to_string_lossy().into_owned()).collect();
    to_stderr(&format!("  the command was: {}\n", arguments.join(" ")));
    let Some(reproducer) = reproducer else { return };
    if asked.is_none() && reproducer.weight_bytes > MAX_UNASKED_WEIGHT_BYTES {
        let flag = "--mlir-pass-pipeline-crash-reproducer=FILE";
        to_stderr(&format!("  the model is large, so a reproducer is only written with {flag}\n"));
        return;
    }
    let temporary = std::env::temp_dir().join(format!("rt-crash-{}.mlir", process::id()));
    let path = asked.unwrap_or(&temporary);
    // Reading the input may be what crashed.
    if let Ok(Ok(())) = catch_unwind(AssertUnwindSafe(|| reproducer.write(toolkit, path))) {
        to_stderr(&format!(
            "  to run its passes again: rt-opt --run-reproducer {}\n",
            path.display()
        ));
    }
}
