//! The interface by which any op becomes nests.

use rt_ir::{Builder, Op, Result, Value};

/// An op on tensors that `--lower-graph-to-tloop` can replace with nests.
///
/// The nests are then fused, scheduled and vectorised with all the others. What the op's `infer`
/// has [required](rt_ir::infer::Inference::require) of symbolic sizes is checked before they run.
/// Attached to a `graph` op, this replaces the built-in lowering.
pub trait LowerToLoops {
    /// Builds `tloop` ops just before `op`, and gives a value for each of its results. Every tensor
    /// has its exact type by now.
    fn lower(&self, builder: &mut Builder, op: Op) -> Result<Vec<Value>>;
}
