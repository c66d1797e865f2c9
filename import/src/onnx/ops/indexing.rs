//! Gathers and scatters.

use rt_dialects::graph::{ScatterKind, UpdateSlice};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, extents};
use crate::compose::indexing::{Rows, reverse_sequences};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("Gather", 2, gather).with("axis"),
    op("GatherElements", 2, gather_elements).with("axis"),
    op("GatherND", 2, gather_nd).with("batch_dims"),
    op("ReverseSequence", 2, reverse_sequence).with("batch_axis time_axis"),
    op("Scatter", 3, scatter_elements).with("axis"),
    op("ScatterElements", 3, scatter_elements).with("axis reduction"),
    op("ScatterND", 3, scatter_nd).with("reduction"),
    op("TensorScatter", 3, tensor_scatter).with("axis mode"),
];

fn gather(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(b.gather(node.input(0)?, node.get_or("axis", 0)?, node.input(1)?))
}

fn gather_elements(b: &mut Builder, node: &Node) -> Result<Value> {
    let [data, indices] = node.first()?;
    Ok(Rows::by_element(b, data, indices, node.get_or("axis", 0)?)?.gather(b))
}

fn gather_nd(b: &mut Builder, node: &Node) -> Result<Value> {
    let [data, indices] = node.first()?;
    Ok(Rows::by_tuple(b, data, indices, node.get_or("batch_dims", 0)?)?.gather(b))
}

fn scatter_elements(b: &mut Builder, node: &Node) -> Result<Value> {
    let [data, indices] = node.first()?;
    let rows = Rows::by_element(b, data, indices, node.get_or("axis", 0)?)?;
    scatter(b, node, &rows)
}

fn scatter_nd(b: &mut Builder, node: &Node) -> Result<Value> {
    let [data, indices] = node.first()?;
    let rows = Rows::by_tuple(b, data, indices, 0)?;
    scatter(b, node, &rows)
}

fn scatter(b: &mut Builder, node: &Node, rows: &Rows) -> Result<Value> {
    let kinds = [
        ("none", Some(ScatterKind::Replace)),
        ("add", Some(ScatterKind::Add)),
        ("mul", Some(ScatterKind::Mul)),
        ("min", Some(ScatterKind::Min)),
        ("max", Some(ScatterKind::Max)),
        ("mean", None),
    ];
    let updates = node.input(2)?;
    let table = match node.choice("reduction", &kinds)? {
        Some(kind) => rows.scatter(b, kind, updates),
        None => scatter_mean(b, rows, updates),
    };
    Ok(b.reshape_like(table, node.input(0)?))
}

/// The old element counts as one of those averaged. Integers round down.
fn scatter_mean(b: &mut Builder, rows: &Rows, updates: Value) -> Value {
    let is_float = b.dtype(updates).is_float();
    let wide = if is_float { DType::F64 } else { DType::I64 };
    let (one, table, updates) = (b.value(1, wide), b.cast(rows.table, wide), b.cast(updates, wide));
    let ones = [table, updates].map(|like| b.broadcast_like(one, like));
    let [sums, counts] = [[table, updates], ones]
        .map(|[table, updates]| Rows { table, ..*rows }.scatter(b, ScatterKind::Add, updates));
    let means = if is_float { b.div(sums, counts) } else { b.floor_div(sums, counts) };
    b.cast_like(means, rows.table)
}

fn reverse_sequence(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, lengths] = node.first()?;
    reverse_sequences(b, x, lengths, node.get_or("time_axis", 0)?, node.get_or("batch_axis", 1)?)
}

/// The update is one run of positions, so each position of the cache can look itself up in it.
fn tensor_scatter(b: &mut Builder, node: &Node) -> Result<Value> {
    let [cache, update] = node.first()?;
    let axis = node.get_or("axis", -2)?;
    let start = node.optional(2).unwrap_or_else(|| b.value(0, DType::I64));
    if !node.choice("mode", &[("linear", false), ("circular", true)])? {
        return Ok(b.emit(UpdateSlice::new(cache, update, start, axis)));
    }
    let (capacity, length) = (b.extent(cache, axis), b.extent(update, axis));
    let (start, positions) = (b.along(start, 0, cache)?, b.positions(cache, axis)?);
    let offset = b.sub(positions, start);
    let offset = b.modulo(offset, capacity);
    // The extra position gives those outside the update something to read, even if it is empty.
    let update = b.pad(update, axis, extents![0, 1], 0);
    let source = b.clamp(offset, 0, length);
    let (is_written, source) = (b.less(offset, length), b.broadcast_like(source, cache));
    let written = Rows::by_element(b, update, source, axis)?.gather(b);
    Ok(b.select(is_written, written, cache))
}
