//! What stands in for the bridge in a build without MLIR.

use rt_ir::{Diagnostic, Module, Result};
use rt_lowering::backend::Executable;
use rt_passes::Pass;

/// Says how to get the bridge, since this build lacks it.
pub fn check_available() -> Result<()> {
    Err(absent())
}

/// Always fails in this build.
pub fn compile(_: &Module) -> Result<Box<dyn Executable>, Vec<Diagnostic>> {
    Err(vec![absent()])
}

pub fn create_pass(_: String) -> Result<Box<dyn Pass>> {
    Err(absent())
}

fn absent() -> Diagnostic {
    Diagnostic::error("upstream::absent", "this build has no bridge to upstream MLIR").with_help(
        "install MLIR 22 and build with `--features upstream`; docs/upstream.md has the steps",
    )
}
