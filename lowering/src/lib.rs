//! From graph through tloop and vector to LLVM.

mod checks;
mod gpu;
mod graph_to_tloop;
mod handover;
pub mod llvm;
mod nests;
mod optimise;
mod pipeline;
mod target;
mod tloop_to_vector;

use rt_ir::{Diagnostic, Module, Op};
use rt_passes::PassInfo;

pub use checks::{check_accesses, has_accesses};
pub use gpu::Gpu;
pub use pipeline::{OPTIMISATIONS, Stage, Step, pipeline, steps};
pub use target::{ByteDot, Target};

/// No machine addresses more elements, and below this no offset overflows.
const MAX_ELEMENTS: i64 = 1 << 47;

/// The passes of this crate.
pub const PASSES: &[&PassInfo] = &[
    &graph_to_tloop::PASS,
    &optimise::fuse::PASS,
    &optimise::layout::PASS,
    &optimise::dots::PASS,
    &optimise::narrow::PASS,
    &optimise::collapse::PASS,
    &optimise::pad::PASS,
    &optimise::schedule::PASS,
    &optimise::schedule::gpu::PASS,
    &optimise::winograd::PASS,
    &optimise::split::PASS,
    &optimise::pack::PASS,
    &optimise::strips::PASS,
    &tloop_to_vector::PASS,
    &checks::PASS,
];

/// The error for an op that a lowering must leave behind.
fn unsupported(module: &Module, op: Op, why: &str) -> Diagnostic {
    Diagnostic::error("lower::unsupported", format!("`{}` cannot be compiled", module.op_name(op)))
        .with_label(module.location(op), why)
}
