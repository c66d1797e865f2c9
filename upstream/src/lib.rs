//! A bridge to upstream MLIR's passes and execution engine, in this process.
//!
//! Modules cross the bridge as text, so neither side depends on the other's data structures. MLIR
//! is linked only with the feature `upstream`; without it, each entry point says how to get it.
//!
//! This crate serves the tools, and is not a stable interface.

#[cfg_attr(feature = "upstream", path = "linked/mod.rs")]
#[cfg_attr(not(feature = "upstream"), path = "absent.rs")]
mod bridge;

use rt_passes::{PassInfo, PassOption};

pub use self::bridge::{Executable, check_available, compile};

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
