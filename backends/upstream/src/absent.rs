//! What stands in for the bridge in a build without MLIR.

use std::ops::Range;
use std::sync::Arc;

use rt_ir::{Diagnostic, Module, Registry, Result, Source};
use rt_lowering::backend::{Executable, Options};
use rt_passes::Pass;

/// Says how to get the bridge, since this build lacks it.
pub fn check_available() -> Result<()> {
    Err(absent())
}

/// Always fails in this build.
pub fn compile(_: &Module, _: &Options) -> Result<Box<dyn Executable>, Vec<Diagnostic>> {
    Err(vec![absent()])
}

pub fn create_pass(_: String) -> Result<Box<dyn Pass>> {
    Err(absent())
}

pub fn run_passes(_: &mut Module, _: &str) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    Err(vec![absent()])
}

pub fn read(_: &Arc<Source>, _: Range<usize>, _: &Registry) -> Result<Module, Vec<Diagnostic>> {
    Err(vec![absent()])
}

pub fn decode_bytecode(_: &[u8]) -> Result<String> {
    Err(absent())
}

/// Without upstream, no op is known to be one of its own.
pub fn defines<'n>(names: impl Iterator<Item = &'n str>) -> Vec<bool> {
    names.map(|_| false).collect()
}

fn absent() -> Diagnostic {
    Diagnostic::error("upstream::absent", "this build has no bridge to upstream MLIR").with_help(
        "run `scripts/setup --upstream`, or install MLIR 22 and build with `--features upstream`",
    )
}
