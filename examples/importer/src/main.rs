//! rt's tools, with an importer for a toy format.

mod format;

use std::sync::Arc;

fn main() -> std::process::ExitCode {
    let mut toolkit = rt_tools::Toolkit::default();
    toolkit.importers.push(Arc::new(format::Mlp));
    rt_tools::main(&toolkit, std::env::args_os())
}
