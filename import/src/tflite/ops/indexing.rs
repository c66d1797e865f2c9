//! Gathers, scatters, and choosing elements by their values.

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, extents};
use crate::compose::diagonal::{diagonal_matrices, with_diagonal};
use crate::compose::indexing::{self, Rows, reverse_sequences};
use crate::compose::segments;
use crate::compose::select::{Unique, true_positions, unravel};
use crate::node::Inputs;
use crate::refusal::{Result, invalid, unsupported};
use crate::tflite::node::Node;
use crate::tflite::product::hybrid_weight;

pub const OPERATORS: &[Operator] = &[
    op("GATHER", gather).with("axis batch_dims").moves(),
    op("GATHER_ND", gather_nd).moves(),
    op("EMBEDDING_LOOKUP", embedding_lookup).exact(),
    op("SCATTER_ND", scatter_nd),
    op("SPARSE_TO_DENSE", sparse_to_dense).with("validate_indices").exact(),
    op("DYNAMIC_UPDATE_SLICE", dynamic_update_slice).exact(),
    op("ONE_HOT", one_hot).with("axis").exact(),
    op("MATRIX_DIAG", |b, node| Ok(diagonal_matrices(b, node.input(0)?))),
    op("MATRIX_SET_DIAG", |b, node| Ok(with_diagonal(b, node.input(0)?, node.input(1)?))).exact(),
    op("REVERSE_SEQUENCE", reverse_sequence).with("seq_dim batch_dim").exact(),
    op("SEGMENT_SUM", segment_sum),
    op("UNSORTED_SEGMENT_SUM", |b, node| segments(b, node, ScatterKind::Add)),
    op("UNSORTED_SEGMENT_PROD", |b, node| segments(b, node, ScatterKind::Mul)),
    op("UNSORTED_SEGMENT_MIN", |b, node| segments(b, node, ScatterKind::Min)),
    op("UNSORTED_SEGMENT_MAX", |b, node| segments(b, node, ScatterKind::Max)),
    multi("TOPK_V2", top_k).exact(),
    multi("UNIQUE", unique).with("idx_out_type").exact(),
    op("WHERE", true_coordinates).exact(),
];

fn gather(b: &mut Builder, node: &Node) -> Result<Value> {
    let operands = [node.input(0)?, b.not_negative(node.input(1)?, "indices")];
    indexing::gather_in_batches(b, operands, node.int("axis")?, node.int("batch_dims")?)
}

fn gather_nd(b: &mut Builder, node: &Node) -> Result<Value> {
    let indices = b.not_negative(node.input(1)?, "indices");
    Ok(Rows::by_tuple(b, node.input(0)?, indices, 0)?.gather(b))
}

fn embedding_lookup(b: &mut Builder, node: &Node) -> Result<Value> {
    let (indices, table) = (b.not_negative(node.input(0)?, "indices"), node.argument(1)?);
    if table.quantization.is_none() || !node.output().dtype.is_float() {
        return Ok(b.gather(table.value, 0, indices));
    }
    let table = hybrid_weight(b, table)?;
    let parameters = table.parameters()?;
    let scales = b.floats(&Vec::from_iter(parameters.scales.iter().map(|&scale| scale.into())));
    let scales = match (parameters.scales.len(), parameters.axis) {
        (1, _) => scales,
        (_, 0) => b.gather(scales, 0, indices),
        _ => return Err(unsupported("its table is quantised by column")),
    };
    let (rows, scales) = (b.gather(table.value, 0, indices), b.along(scales, 0, table.value)?);
    let steps = b.cast(rows, DType::F32);
    Ok(b.mul(steps, scales))
}

fn scatter_nd(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([indices, updates], shape) = (node.first()?, node.sizes(b, 2)?);
    let indices = b.not_negative(indices, "indices");
    let blank = b.zeros(extents![shape], b.dtype(updates));
    let kind = if b.dtype(updates) == DType::Bool { ScatterKind::Max } else { ScatterKind::Add };
    let filled = Rows::by_tuple(b, blank, indices, 0)?.scatter(b, kind, updates);
    Ok(b.reshape_like(filled, blank))
}

fn sparse_to_dense(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([indices, _, values, default], shape) = (node.first()?, node.sizes(b, 1)?);
    let indices = b.not_negative(indices, "indices");
    let indices = if b.rank(indices)? < 2 { b.reshape(indices, extents![-1, 1]) } else { indices };
    let (default, count) = (b.only_element(default), b.extent(indices, 0));
    let (blank, values) =
        (b.broadcast(default, extents![shape]), b.broadcast(values, extents![count]));
    let filled = Rows::by_tuple(b, blank, indices, 0)?.scatter(b, ScatterKind::Replace, values);
    Ok(b.reshape_like(filled, blank))
}

/// The update moves back as far as it must to fit.
fn dynamic_update_slice(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([x, update], starts) = (node.first()?, node.sizes(b, 2)?);
    let starts: Vec<Value> = (0..b.rank(x)?).map(|axis| b.pick(starts, 0, axis)).collect();
    Ok(b.update_clamped(x, update, &starts))
}

fn one_hot(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([indices, _, on, off], depth) = (node.first()?, node.sizes(b, 1)?);
    let (axis, [on, off, depth]) = (node.int("axis")?, [on, off, depth].map(|x| b.only_element(x)));
    indexing::one_hot(b, indices, depth, axis, [on, off])
}

fn reverse_sequence(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, lengths] = node.first()?;
    let lengths = b.not_negative(lengths, "lengths");
    reverse_sequences(b, x, lengths, node.int("seq_dim")?, node.int("batch_dim")?)
}

fn segment_sum(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, ids) = (node.input(0)?, node.sizes(b, 1)?);
    let ids = b.not_negative(ids, "segments");
    let count = segments::count(b, ids);
    segments::combine(b, ScatterKind::Add, x, ids, count)
}

fn segments(b: &mut Builder, node: &Node, kind: ScatterKind) -> Result<Value> {
    let (x, ids, count) = (node.input(0)?, node.sizes(b, 1)?, node.sizes(b, 2)?);
    segments::combine(b, kind, x, ids, count)
}

fn top_k(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, count) = (node.input(0)?, node.sizes(b, 1)?);
    let indices = b.top_k(x, count, -1, true);
    Ok(vec![Rows::by_element(b, x, indices, -1)?.gather(b), as_second_output(b, node, indices)])
}

fn unique(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let x = node.input(0)?;
    let rows = b.trailing_ones(x, 1);
    let Unique { first, inverse, .. } = Unique::of(b, rows, false)?;
    Ok(vec![b.gather(x, 0, first), as_second_output(b, node, inverse)])
}

fn as_second_output(b: &mut Builder, node: &Node, indices: Value) -> Value {
    node.outputs.get(1).map_or(indices, |output| b.cast(indices, output.dtype))
}

fn true_coordinates(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let (flags, rank) = (b.cast(x, DType::Bool), b.rank(x)?);
    if rank == 0 {
        return Err(invalid("its condition is a scalar"));
    }
    let flags = b.merge_axes(flags, 0, rank);
    let positions = true_positions(b, flags);
    let coordinates = unravel(b, positions, x)?;
    Ok(b.stack(&coordinates, 1))
}
