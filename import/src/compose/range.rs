//! TensorFlow's ranges.

use rt_dialects::graph::{Range, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::Builder;

/// Floats are counted in their own type: as `f32`, 0.01 goes into 1 a hundred times, and as the
/// `f64` that `graph.range` would make of it, slightly more.
pub fn range(b: &mut Builder, bounds: [Value; 3]) -> Value {
    let [start, limit, step] = bounds.map(|bound| b.resolve(bound));
    let (rises, is_below) = (b.less(0, step), b.at_most(start, limit));
    let is_above = b.at_most(limit, start);
    let is_in_order = b.select(rises, is_below, is_above);
    b.require(is_in_order, "its step to lead from its start towards its limit");
    if !b.dtype(start).is_float() {
        return b.emit(Range { start, limit, step });
    }
    let span = b.sub(limit, start);
    let steps = b.div(span, step);
    let steps = b.unary(UnaryKind::Ceil, steps);
    let count = b.cast(steps, DType::I64);
    let count = b.resolve(count);
    // The indices advance unless the step is 0, which `graph.range` refuses.
    let (first, advances) = (b.value(0, DType::I64), b.cast(step, DType::Bool));
    let advance = b.cast(advances, DType::I64);
    let advance = b.resolve(advance);
    let indices = b.emit(Range { start: first, limit: count, step: advance });
    let indices = b.cast_like(indices, start);
    let offsets = b.mul(indices, step);
    b.add(start, offsets)
}
