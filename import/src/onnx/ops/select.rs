//! Running totals, sorting, and choosing elements by their values.

use rt_dialects::graph::{CumulativeKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, END, extents};
use crate::compose::indexing::Rows;
use crate::compose::select::{Suppression, Unique, true_positions, unravel};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("Compress", 2, compress).with("axis"),
    op("CumProd", 2, |b, node| cumulative(b, node, CumulativeKind::Prod, 1))
        .with("exclusive reverse"),
    op("CumSum", 2, |b, node| cumulative(b, node, CumulativeKind::Sum, 0))
        .with("exclusive reverse"),
    op("LogCumSumExp", 1, log_cum_sum_exp).with("axis"),
    op("NonMaxSuppression", 5, non_max_suppression).with("center_point_box"),
    op("NonZero", 1, non_zero),
    // Sorted results are also right when any order will do.
    multi("TopK", 2, top_k).with("axis k largest sorted"),
    multi("Unique", 1, unique).with("axis sorted"),
];

fn cumulative(b: &mut Builder, node: &Node, kind: CumulativeKind, identity: i64) -> Result<Value> {
    let axis = b.known_int(node.input(1)?).ok_or_else(|| b.not_known("its axis"))?;
    let is_reversed = node.flag("reverse")?;
    let in_order = |b: &mut Builder, x| if is_reversed { b.reverse(x, axis) } else { x };
    let mut x = in_order(b, node.input(0)?);
    if node.flag("exclusive")? {
        let longer = b.pad(x, axis, extents![1, 0], identity);
        x = b.slice(longer, axis, 0, -1);
    }
    let totals = b.cumulative(kind, x, axis);
    Ok(in_order(b, totals))
}

fn log_cum_sum_exp(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(b.cumulative(CumulativeKind::LogSumExp, node.input(0)?, node.get_or("axis", 0)?))
}

fn top_k(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, axis) = (node.input(0)?, node.get_or("axis", -1)?);
    let count = match node.get::<i64>("k")? {
        Some(count) => b.value(count, DType::I64),
        None => node.input(1)?,
    };
    let indices = b.top_k(x, count, axis, node.get_or("largest", true)?);
    Ok(vec![Rows::by_element(b, x, indices, axis)?.gather(b), indices])
}

fn flattened(b: &mut Builder, x: Value) -> Value {
    let count = b.volume(x, 0, END);
    b.reshape(x, extents![count])
}

/// The node's input and axis; without an axis, the flattened input and 0.
fn input_and_axis(b: &mut Builder, node: &Node) -> Result<(Value, i64)> {
    let x = node.input(0)?;
    Ok(node.get("axis")?.map_or_else(|| (flattened(b, x), 0), |axis| (x, axis)))
}

fn compress(b: &mut Builder, node: &Node) -> Result<Value> {
    let ((x, axis), kept) = (input_and_axis(b, node)?, true_positions(b, node.input(1)?));
    Ok(b.gather(x, axis, kept))
}

fn non_zero(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let flags = b.cast(x, DType::Bool);
    let flags = flattened(b, flags);
    let positions = true_positions(b, flags);
    let coordinates = unravel(b, positions, x)?;
    if coordinates.is_empty() {
        let count = b.extent(positions, 0);
        return Ok(b.zeros(extents![0, count], DType::I64));
    }
    Ok(b.stack(&coordinates, 0))
}

fn unique(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, axis) = input_and_axis(b, node)?;
    let slices = b.move_axis(x, axis, 0)?;
    let (count, size) = (b.extent(slices, 0), b.volume(slices, 1, END));
    let rows = b.reshape(slices, extents![count, size]);
    let Unique { first, inverse, counts } = Unique::of(b, rows, node.get_or("sorted", true)?)?;
    Ok(vec![b.gather(x, axis, first), first, inverse, counts])
}

fn non_max_suppression(b: &mut Builder, node: &Node) -> Result<Value> {
    let [boxes, scores] = node.first()?;
    let (front, back) = (b.slice(boxes, 2, 0, 2), b.slice(boxes, 2, 2, END));
    let corners = if node.flag("center_point_box")? {
        let half = b.mul(back, 0.5);
        [b.sub(front, half), b.add(front, half)]
    } else {
        [b.min(front, back), b.max(front, back)]
    };
    let [limit, max_overlap, min_score] = [2, 3, 4].map(|index| {
        let given = node.optional(index).filter(|&input| !b.is_empty(input));
        given.map(|input| b.only_element(input))
    });
    let eligible = match min_score {
        Some(min_score) => b.less(min_score, scores),
        None => {
            let is_nan = b.unary(UnaryKind::IsNan, scores);
            b.unary(UnaryKind::Not, is_nan)
        }
    };
    let limit = limit.unwrap_or_else(|| b.value(0, DType::I64));
    let max_overlap = max_overlap.unwrap_or_else(|| b.value(0, b.dtype(boxes)));
    Suppression { corners, scores, eligible, limit, max_overlap }.apply(b)
}
