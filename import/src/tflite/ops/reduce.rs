//! Reductions and running totals.

use rt_dialects::graph::{ArgKind, CumulativeKind, ReduceKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over, extents};
use crate::node::Inputs;
use crate::refusal::Result;
use crate::tflite::fixed_point::scale_mean;
use crate::tflite::node::Node;
use crate::tflite::quantized::Fused;

pub const OPERATORS: &[Operator] = &[
    op("MEAN", |b, node| total(b, node, ReduceKind::Mean)).with("keep_dims").exact(),
    op("SUM", |b, node| total(b, node, ReduceKind::Sum)).with("keep_dims").exact(),
    op("REDUCE_PROD", |b, node| reduce(b, node, ReduceKind::Prod)).with("keep_dims"),
    op("REDUCE_MAX", |b, node| reduce(b, node, ReduceKind::Max)).with("keep_dims").exact(),
    op("REDUCE_MIN", |b, node| reduce(b, node, ReduceKind::Min)).with("keep_dims").exact(),
    op("REDUCE_ANY", |b, node| reduce(b, node, ReduceKind::Max)).with("keep_dims"),
    op("REDUCE_ALL", |b, node| reduce(b, node, ReduceKind::Min)).with("keep_dims"),
    op("ARG_MAX", |b, node| position(b, node, ArgKind::Max)).with("output_type").exact(),
    op("ARG_MIN", |b, node| position(b, node, ArgKind::Min)).with("output_type").exact(),
    op("CUMSUM", cumsum).with("exclusive reverse"),
];

/// A model may list an axis twice, and a scalar ignores any.
fn axes(b: &mut Builder, node: &Node) -> Result<Vec<i64>> {
    let (x, listed) = (node.input(0)?, node.known(b, 1, "axes")?);
    if b.rank(x)? == 0 {
        return Ok(Vec::new());
    }
    let mut axes = listed.into_iter().map(|axis| b.axis(x, axis)).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

fn reduce(b: &mut Builder, node: &Node, kind: ReduceKind) -> Result<Value> {
    let axes = axes(b, node)?;
    Ok(b.reduce(kind, node.input(0)?, Over::Axes(&axes), node.flag("keep_dims")?))
}

fn total(b: &mut Builder, node: &Node, kind: ReduceKind) -> Result<Value> {
    let (x, output) = (node.argument(0)?, node.output());
    if x.quantization.is_none() {
        return reduce(b, node, kind);
    }
    let (axes, centered) = (axes(b, node)?, x.centered(b, DType::I32)?);
    let sum = b.sum(centered, Over::Axes(&axes), node.flag("keep_dims")?);
    let factor = f64::from(x.scale()?) / f64::from(output.scale()?);
    if kind == ReduceKind::Sum {
        return output.rescale(b, sum, &[factor], Fused::NONE);
    }
    let count = axes.into_iter().fold(b.value(1, DType::I64), |count, axis| {
        let extent = b.extent(x.value, axis);
        b.mul(count, extent)
    });
    let steps = scale_mean(b, sum, factor, count)?;
    output.count_steps(b, steps, Fused::NONE)
}

fn position(b: &mut Builder, node: &Node, kind: ArgKind) -> Result<Value> {
    let (x, axis) = (node.input(0)?, node.axis(b, 1)?);
    let x = if b.dtype(x) == DType::Bool { b.cast(x, DType::U8) } else { x };
    let position = b.arg_reduce(kind, x, axis, false, false);
    Ok(b.cast(position, node.output().dtype))
}

fn cumsum(b: &mut Builder, node: &Node) -> Result<Value> {
    let (axis, is_reversed) = (node.axis(b, 1)?, node.flag("reverse")?);
    let in_order = |b: &mut Builder, x| if is_reversed { b.reverse(x, axis) } else { x };
    let mut x = in_order(b, node.input(0)?);
    if node.flag("exclusive")? {
        let longer = b.pad(x, axis, extents![1, 0], 0);
        x = b.slice(longer, axis, 0, -1);
    }
    let totals = b.cumulative(CumulativeKind::Sum, x, axis);
    Ok(in_order(b, totals))
}
