//! Reductions. MXNet has no scalars: where no axis is left, the result has one of extent 1.

use rt_dialects::graph::{ArgKind, ReduceKind};
use rt_ir::Value;

use super::{Operator, op};
use crate::builder::{Builder, Over, extents};
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::Result;

const AXES: &str = "axis keepdims exclude";

pub const OPERATORS: &[Operator] = &[
    op("sum sum_axis", |b, node| reduce(b, node, ReduceKind::Sum)).with(AXES),
    op("mean", |b, node| reduce(b, node, ReduceKind::Mean)).with(AXES),
    op("prod", |b, node| reduce(b, node, ReduceKind::Prod)).with(AXES),
    op("max max_axis", |b, node| reduce(b, node, ReduceKind::Max)).with(AXES),
    op("min min_axis", |b, node| reduce(b, node, ReduceKind::Min)).with(AXES),
    op("argmax", |b, node| position(b, node, ArgKind::Max)).with("axis keepdims"),
    op("argmin", |b, node| position(b, node, ArgKind::Min)).with("axis keepdims"),
];

pub fn never_scalar(b: &mut Builder, x: Value) -> Result<Value> {
    Ok(if b.rank(x)? == 0 { b.unsqueeze(x, &[0]) } else { x })
}

fn reduce(b: &mut Builder, node: &Node, kind: ReduceKind) -> Result<Value> {
    let axes = node.ints("axis")?;
    let over = if axes.is_empty() || node.flag("exclude")? {
        Over::AllBut(&axes)
    } else {
        Over::Axes(&axes)
    };
    let y = b.reduce(kind, node.input(0)?, over, node.flag("keepdims")?);
    never_scalar(b, y)
}

/// The position has the type of the elements.
fn position(b: &mut Builder, node: &Node, kind: ArgKind) -> Result<Value> {
    let x = node.input(0)?;
    let position = match node.get("axis")? {
        Some(axis) => b.arg_reduce(kind, x, axis, node.flag("keepdims")?, false),
        None => {
            let flat = b.reshape(x, extents![-1]);
            let position = b.arg_reduce(kind, flat, 0, false, false);
            b.trailing_ones(position, if node.flag("keepdims")? { b.rank(x)? } else { 0 })
        }
    };
    let position = b.cast_like(position, x);
    never_scalar(b, position)
}
