//! Adaptive pooling, along one axis.

use rt_dialects::graph::ReduceKind;
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, Operand, Over};
use crate::refusal::Result;

/// The `Mean` or the `Max` of `count` bins along `axis`. They overlap where they do not divide it.
pub fn reduce_bins(
    b: &mut Builder,
    kind: ReduceKind,
    x: Value,
    axis: i64,
    count: Operand,
) -> Result<Value> {
    let (extent, count) = (b.extent(x, axis), b.value(count, DType::I64));
    let (remainder, zero) = (b.modulo(extent, count), b.value(0, DType::I64));
    if b.provably_equal(remainder, zero) {
        let bins = b.split_axis(x, axis, count);
        return Ok(b.reduce(kind, bins, Over::Axes(&[axis + 1]), false));
    }

    let bins = b.iota(count);
    let scaled_starts = b.mul(bins, extent);
    let scaled_ends = b.add(scaled_starts, extent);
    let (starts, ends) = (b.floor_div(scaled_starts, count), ceil_div(b, scaled_ends, count));

    // Every bin is read as if it were the longest, and repeats its last element to fill that.
    let width = ceil_div(b, extent, count);
    let longest = b.add(width, 1);
    let offsets = b.iota(longest);
    let offsets = b.trailing_ones(offsets, 1);
    let (pixels, lasts) = (b.add(offsets, starts), b.sub(ends, 1));
    let held = b.min(pixels, lasts);
    let values = b.gather(x, axis, held);
    if kind == ReduceKind::Max {
        return Ok(b.reduce(kind, values, Over::Axes(&[axis]), false));
    }

    let is_inside = b.less(pixels, ends);
    let is_inside = b.along(is_inside, axis, x)?;
    let values = b.select(is_inside, values, 0);
    let (sums, sizes) = (b.sum(values, Over::Axes(&[axis]), false), b.sub(ends, starts));
    let sizes = b.cast_like(sizes, x);
    let sizes = b.along(sizes, axis, x)?;
    Ok(b.div(sums, sizes))
}

fn ceil_div(b: &mut Builder, total: Value, count: Value) -> Value {
    let almost = b.sub(count, 1);
    let raised = b.add(total, almost);
    b.floor_div(raised, count)
}
