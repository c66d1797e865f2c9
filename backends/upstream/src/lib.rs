//! A bridge to upstream MLIR's passes and execution engine, in this process.
//!
//! Modules cross the bridge as text, so neither side depends on the other's data structures. MLIR
//! is linked only with the feature `upstream`; without it, each entry point says how to get it.

#[cfg(not(feature = "upstream"))]
mod absent;
#[cfg(feature = "upstream")]
mod linked;
mod programs;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rt_ir::{Diagnostic, Module, Registry, Result, Source};
use rt_lowering::backend::{Backend, Executable, Options};
use rt_lowering::{Target, expand};
use rt_passes::{PassInfo, PassOption};

#[cfg(not(feature = "upstream"))]
use self::absent as bridge;
#[cfg(feature = "upstream")]
use self::linked as bridge;

pub use self::programs::is_needed_for;

/// Upstream's own lowering and execution engine, on one thread. It is a check of ours, and runs the
/// programs that [ours cannot](is_needed_for).
pub struct Upstream;

impl Backend for Upstream {
    fn name(&self) -> &'static str {
        "upstream"
    }

    fn title(&self) -> &'static str {
        "Upstream"
    }

    fn is_default_for(&self, _: &Target) -> bool {
        false
    }

    fn check(&self, options: &Options) -> Result<()> {
        if options.profile {
            return Err(Diagnostic::error(
                "run::usage",
                "the upstream back end cannot time kernels",
            ));
        }
        bridge::check_available()
    }

    fn compile(
        &self,
        module: Module,
        options: &Options,
    ) -> Result<Box<dyn Executable>, Vec<Diagnostic>> {
        bridge::compile(&expand::for_back_end(&module, None)?, options)
    }
}

/// The pass `--upstream='PIPELINE'`.
pub const PASS: PassInfo = PassInfo {
    name: "upstream",
    doc: "Run passes of upstream MLIR, as in --upstream='canonicalize,cse'.\n\n\
          The module goes to MLIR 22 as text and comes back with its locations, names and weights. \
          Upstream sees graph and tloop ops as unregistered, and does not see the bytes of weights. \
          Ops that rt does not define come back as opaque ones. This needs a build with the feature \
          `upstream`.",
    options: &[PassOption {
        name: "pipeline",
        default: "",
        doc: "The passes, as `mlir-opt --pass-pipeline` takes them. `builtin.module(...)` may be left out.",
    }],
    create: |options| bridge::create_pass(options.get("pipeline")?),
};

/// Whether upstream MLIR has a pass called `name`. Without the bridge, the name alone must tell.
pub fn has_pass(name: &str) -> bool {
    /// What upstream's passes start with, apart from those that rt has too.
    const PREFIXES: &str = "affine- arith- buffer convert- expand- finalize- fold-memref gpu- linalg- \
        llvm- lower-affine lower-vector math- mem2reg memref- normalize- one-shot- ownership- reconcile- \
        remove-dead scf- sparse sroa tensor- tosa- transform- vector-";
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return false;
    }
    if bridge::check_available().is_ok() {
        return !name.is_empty() && bridge::create_pass(name.to_owned()).is_ok();
    }
    PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
}

/// Whether this build has the bridge.
pub fn is_available() -> bool {
    bridge::check_available().is_ok()
}

/// Reads `range` of `source` with upstream's parser. Ops that `registry` lacks are opaque. The
/// errors are upstream's, and there are none if the text was not fit to be given to it.
pub fn read(
    source: &Arc<Source>,
    range: Range<usize>,
    registry: &Registry,
) -> Result<Module, Vec<Diagnostic>> {
    bridge::read(source, range, registry)
}

/// The text of the MLIR bytecode `bytes`.
pub fn decode_bytecode(bytes: &[u8]) -> Result<String> {
    bridge::decode_bytecode(bytes)
}

/// Runs upstream's `pipeline` on `module`, which stays as it was if that fails.
pub fn run_passes(module: &mut Module, pipeline: &str) -> Result<(), Vec<Diagnostic>> {
    bridge::run_passes(module, pipeline).map(|_| ())
}

/// Whether `module` has opaque ops that upstream defines.
pub fn has_opaque_ops(module: &Module) -> bool {
    opaque_ops_are_upstreams(module, |_| true).contains(&true)
}

/// Whether `module` has opaque ops that not even upstream defines.
pub fn has_unknown_ops(module: &Module) -> bool {
    // `mlir-opt` takes any op of its `test` dialect, which its libraries leave out.
    opaque_ops_are_upstreams(module, |op| !op.starts_with("test.")).contains(&false)
}

fn opaque_ops_are_upstreams(module: &Module, counts: impl Fn(&str) -> bool) -> Vec<bool> {
    let ops = module.walk(module.root()).into_iter().filter(|&op| module.kind(op).info().is_none());
    let names: BTreeSet<&str> =
        ops.map(|op| module.op_name(op)).filter(|name| counts(name)).collect();
    if names.is_empty() { Vec::new() } else { bridge::defines(names.into_iter()) }
}
