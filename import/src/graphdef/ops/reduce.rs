//! Reductions and running totals.

use rt_dialects::graph::{ArgKind, CumulativeKind, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over, extents};
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::Result;

macro_rules! reduction {
    ($name:literal, $kind:ident) => {
        op($name, 2, |b, node| reduce(b, node, ReduceKind::$kind, node.input(0)?)).with("keep_dims")
    };
}

pub const OPERATORS: &[Operator] = &[
    reduction!("All", Min),
    reduction!("Any", Max),
    reduction!("Max", Max),
    reduction!("Mean", Mean),
    reduction!("Min", Min),
    reduction!("Prod", Prod),
    reduction!("Sum", Sum),
    op("ArgMax", 2, |b, node| position(b, node, ArgKind::Max)).with("output_type"),
    op("ArgMin", 2, |b, node| position(b, node, ArgKind::Min)).with("output_type"),
    op("Cumprod", 2, |b, node| running(b, node, CumulativeKind::Prod, 1)).with("exclusive reverse"),
    op("Cumsum", 2, |b, node| running(b, node, CumulativeKind::Sum, 0)).with("exclusive reverse"),
    op("EuclideanNorm", 2, |b, node| {
        let squares = b.mul(node.input(0)?, node.input(0)?);
        let total = reduce(b, node, ReduceKind::Sum, squares)?;
        Ok(b.unary(UnaryKind::Sqrt, total))
    })
    .with("keep_dims"),
    op("L2Loss", 1, |b, node| {
        let squares = b.mul(node.input(0)?, node.input(0)?);
        let total = b.sum(squares, Over::ALL, false);
        Ok(b.div(total, 2))
    }),
];

fn reduce(b: &mut Builder, node: &Node, kind: ReduceKind, x: Value) -> Result<Value> {
    let axes = b.known_ints(node.input(1)?, "axes")?;
    Ok(b.reduce(kind, x, Over::Axes(&axes), node.flag("keep_dims")?))
}

fn position(b: &mut Builder, node: &Node, kind: ArgKind) -> Result<Value> {
    let axis = node.known(b, 1, "axis")?;
    let position = b.arg_reduce(kind, node.input(0)?, axis, false, false);
    node.cast(b, position, "output_type", DType::I64)
}

fn running(b: &mut Builder, node: &Node, kind: CumulativeKind, neutral: i64) -> Result<Value> {
    let (axis, is_reversed) = (node.known(b, 1, "axis")?, node.flag("reverse")?);
    let turn = |b: &mut Builder, x| if is_reversed { b.reverse(x, axis) } else { x };
    let mut x = turn(b, node.input(0)?);
    if node.flag("exclusive")? {
        x = b.pad(x, axis, extents![1, -1], neutral);
    }
    let totals = b.cumulative(kind, x, axis);
    Ok(turn(b, totals))
}
