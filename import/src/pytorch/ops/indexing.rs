//! Gathers and scatters.

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::elementwise::scaled;
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Operand, Over, extents};
use crate::compose::indexing::{Rows, checked};
use crate::compose::segments;
use crate::compose::select::{repeated_positions, true_positions, unravel};
use crate::pytorch::node::{Node, convert};
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("bucketize", |b, n| count_below(b, n, n.tensor("boundaries")?, n.x()?)),
    op("embedding", |b, n| {
        let indices = b.not_negative(n.tensor("indices")?, "indices");
        Ok(b.gather(n.x()?, 0, indices))
    }),
    multi("embedding_bag _embedding_bag _embedding_bag_forward_only", embedding_bags)
        .limits("a `padding_idx`"),
    op("gather", |b, n| {
        let indices = b.not_negative(n.tensor("index")?, "indices");
        Ok(Rows::by_element(b, n.x()?, indices, n.int("dim", 0)?)?.gather(b))
    }),
    op("index _unsafe_index", index),
    op("index_add", |b, n| {
        let updates = scaled(b, n.tensor("source")?, n.operand("alpha"));
        update_slices(b, n, ScatterKind::Add, updates)
    }),
    op("index_copy", |b, n| update_slices(b, n, ScatterKind::Replace, n.tensor("source")?)),
    op("index_fill", |b, n| {
        let (fill, old) = (convert(b, n.required("value")?, n.dtype()), select_slices(b, n)?);
        let updates = b.broadcast_like(fill, old);
        update_slices(b, n, ScatterKind::Replace, updates)
    }),
    op("index_put _unsafe_index_put", index_put),
    op("index_select", select_slices),
    op("masked_scatter", masked_scatter),
    op("masked_select", |b, n| {
        let (x, mask) = (
            b.broadcast_like(n.x()?, n.tensor("mask")?),
            b.broadcast_like(n.tensor("mask")?, n.x()?),
        );
        let (flat, chosen) = (b.reshape(x, extents![-1]), flat_positions(b, mask));
        Ok(b.gather(flat, 0, chosen))
    }),
    op("nonzero", |b, n| coordinates_of(b, n.x()?).map(|coordinates| b.stack(&coordinates, 1))),
    multi("nonzero_numpy", |b, n| coordinates_of(b, n.x()?)),
    op("one_hot", one_hot).limits("a number of classes that depends on the data"),
    op("repeat_interleave", repeat_interleave),
    op("scatter", |b, n| scatter(b, n, n.word("reduce").unwrap_or("replace"))),
    op("scatter_add", |b, n| scatter(b, n, "sum")),
    op("scatter_reduce", |b, n| scatter(b, n, n.word("reduce").unwrap_or("sum"))),
    op("searchsorted", |b, n| count_below(b, n, n.x()?, n.tensor("self")?)).limits("a `sorter`"),
    op("take", |b, n| {
        let flat = b.reshape(n.x()?, extents![-1]);
        Ok(b.gather(flat, 0, n.tensor("index")?))
    }),
];

/// For each run of indices that starts at one of the `offsets`, its rows' sum, mean or maximum.
fn embedding_bags(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    if n.int("padding_idx", -1)? >= 0 {
        return Err(unsupported("it has a `padding_idx`"));
    }
    let (indices, offsets) = (n.tensor("indices")?, b.cast(n.tensor("offsets")?, DType::I64));
    let mut bounds = offsets;
    if !n.flag("include_last_offset", false)? {
        let end = b.shape(indices);
        bounds = b.concat(&[offsets, end], 0);
    }
    let (starts, ends) = (b.slice(bounds, 0, 0, -1), b.slice(bounds, 0, 1, END));
    let (lengths, count) = (b.sub(ends, starts), b.extent(starts, 0));
    let (bags, indices) = (repeated_positions(b, lengths), b.not_negative(indices, "indices"));
    let mut rows = b.gather(n.x()?, 0, indices);
    if let Some(weights) = n.optional("per_sample_weights") {
        let column = b.trailing_ones(weights, 1);
        rows = b.mul(rows, column);
    }
    let (mode, bags) = (n.int("mode", 0)?, b.reshape_like(bags, indices));
    let kind = if mode == 2 { ScatterKind::Max } else { ScatterKind::Add };
    let mut combined = segments::combine(b, kind, rows, bags, count)?;
    let lengths = b.trailing_ones(lengths, 1);
    if mode == 1 {
        let lengths = b.cast_like(lengths, combined);
        combined = b.div(combined, lengths);
    }
    let is_empty = b.equal(lengths, 0);
    Ok(vec![b.select(is_empty, 0, combined)])
}

fn flat_positions(b: &mut Builder, mask: Value) -> Value {
    let (flags, count) = (b.cast(mask, DType::Bool), b.volume(mask, 0, END));
    let flags = b.reshape(flags, extents![count]);
    true_positions(b, flags)
}

/// Where `x` is not zero: a list for each axis.
fn coordinates_of(b: &mut Builder, x: Value) -> Result<Vec<Value>> {
    if b.rank(x)? == 0 {
        return Err(unsupported("it searches a scalar"));
    }
    let positions = flat_positions(b, x);
    unravel(b, positions, x)
}

/// NumPy's advanced indexing.
struct Advanced {
    /// The axes that have indices, and those. A mask has become coordinates.
    axes: Vec<i64>,
    coordinates: Vec<Value>,
}

impl Advanced {
    fn of(b: &mut Builder, n: &Node) -> Result<Advanced> {
        let (mut indexing, mut axis) = (Advanced { axes: Vec::new(), coordinates: Vec::new() }, 0);
        for item in n.list("indices") {
            let Some(Operand::Value(index)) = item else {
                axis += 1;
                continue;
            };
            let is_mask = matches!(b.dtype(index), DType::Bool | DType::U8);
            for coordinate in if is_mask { coordinates_of(b, index)? } else { vec![index] } {
                indexing.axes.push(b.axis(n.x()?, axis)?);
                indexing.coordinates.push(coordinate);
                axis += 1;
            }
        }
        if indexing.axes.is_empty() { Err(invalid("it has no index")) } else { Ok(indexing) }
    }

    /// The order of axes that has the indexed ones first, and the rows that they then choose.
    fn rows(&self, b: &mut Builder, x: Value) -> Result<(Vec<i64>, Rows)> {
        let order: Vec<i64> = self
            .axes
            .iter()
            .copied()
            .chain((0..b.rank(x)?).filter(|axis| !self.axes.contains(axis)))
            .collect();
        let coordinates: Vec<Value> = self
            .axes
            .iter()
            .zip(&self.coordinates)
            .map(|(&axis, &it)| checked(b, it, x, axis))
            .collect();
        let moved = b.transpose(x, &order);
        Ok((order, Rows::at(b, moved, &coordinates)))
    }

    /// For each axis of the result, that of the gathered `rows`. The indices' axes stay in the place of
    /// the indexed ones if those are neighbours, and else come first.
    fn result_order(&self, b: &Builder, rows: &Rows) -> Result<Vec<i64>> {
        let (own, others) = (b.rank(rows.indices)?, b.rank(rows.table)? - 1);
        let before =
            if self.axes.windows(2).all(|pair| pair[1] == pair[0] + 1) { self.axes[0] } else { 0 };
        Ok((own..own + before).chain(0..own).chain(own + before..own + others).collect())
    }
}

fn index(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, indexing) = (n.x()?, Advanced::of(b, n)?);
    if let ([axis], [only]) = (&indexing.axes[..], &indexing.coordinates[..]) {
        return Ok(b.gather(x, *axis, *only));
    }
    let (_, rows) = indexing.rows(b, x)?;
    let (gathered, order) = (rows.gather(b), indexing.result_order(b, &rows)?);
    Ok(b.transpose(gathered, &order))
}

fn index_put(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, values, adds) =
        (n.x()?, b.cast(n.tensor("values")?, n.dtype()), n.flag("accumulate", false)?);
    if let [Some(Operand::Value(mask))] = n.list("indices")[..]
        && (b.dtype(mask), b.rank(values)?, adds) == (DType::Bool, 0, false)
    {
        let mask = b.trailing_ones(mask, b.rank(x)? - b.rank(mask)?);
        return Ok(b.select(mask, values, x));
    }
    let indexing = Advanced::of(b, n)?;
    let (order, rows) = indexing.rows(b, x)?;
    let (gathered, result_order) = (rows.gather(b), indexing.result_order(b, &rows)?);
    let result = b.transpose(gathered, &result_order);
    let values = b.broadcast_like(values, result);
    let values = b.reshape_like(values, result);
    let updates = b.transpose(values, &inverse(&result_order));
    let table =
        rows.scatter(b, if adds { ScatterKind::Add } else { ScatterKind::Replace }, updates);
    let moved = b.transpose(x, &order);
    let moved = b.reshape_like(table, moved);
    Ok(b.transpose(moved, &inverse(&order)))
}

fn inverse(order: &[i64]) -> Vec<i64> {
    let mut axes = Vec::from_iter(0..order.len() as i64);
    axes.sort_by_key(|&axis| order[axis as usize]);
    axes
}

fn listed_index(b: &mut Builder, n: &Node) -> Result<Value> {
    let index = n.tensor("index")?;
    Ok(if b.rank(index)? == 0 { b.unsqueeze(index, &[0]) } else { index })
}

fn select_slices(b: &mut Builder, n: &Node) -> Result<Value> {
    let index = listed_index(b, n)?;
    Ok(b.gather(n.x()?, n.int("dim", 0)?, index))
}

fn update_slices(b: &mut Builder, n: &Node, kind: ScatterKind, updates: Value) -> Result<Value> {
    let (axis, index) = (n.int("dim", 0)?, listed_index(b, n)?);
    let (table, updates) = (b.move_axis(n.x()?, axis, 0)?, b.move_axis(updates, axis, 0)?);
    let updated = b.scatter(kind, table, index, updates);
    b.move_axis(updated, 0, axis)
}

fn scatter(b: &mut Builder, n: &Node, how: &str) -> Result<Value> {
    let (x, indices) = (n.x()?, b.not_negative(n.tensor("index")?, "indices"));
    let kind = match how {
        "replace" => ScatterKind::Replace,
        "add" | "sum" | "mean" => ScatterKind::Add,
        "multiply" | "prod" => ScatterKind::Mul,
        "amin" => ScatterKind::Min,
        "amax" => ScatterKind::Max,
        other => return Err(invalid(format!("it has the unknown reduction `{other}`"))),
    };
    let mut updates =
        convert(b, n.operand("src").map_or_else(|| n.required("value"), Ok)?, n.dtype());
    // The source may be larger than the indices.
    for axis in 0..b.rank(updates)? {
        let extent = b.extent(indices, axis);
        updates = b.slice(updates, axis, 0, extent);
    }
    let updates = b.broadcast_like(updates, indices);
    let mut rows = Rows::by_element(b, x, indices, n.int("dim", 0)?)?;
    let (one, includes_self) = (b.value(1, n.dtype()), n.flag("include_self", true)?);
    let (ones, mut counts) = (
        b.broadcast_like(one, indices),
        Rows { table: b.broadcast_like(one, rows.table), indices: rows.indices },
    );
    if !includes_self {
        // Any one update serves as the start of a minimum or a maximum.
        let zeros = b.sub(ones, ones);
        let start = match kind {
            ScatterKind::Add => zeros,
            ScatterKind::Mul => ones,
            _ => updates,
        };
        rows.table = rows.scatter(b, ScatterKind::Replace, start);
        counts.table = counts.scatter(b, ScatterKind::Replace, zeros);
    }
    let mut table = rows.scatter(b, kind, updates);
    if how == "mean" {
        let counts = counts.scatter(b, ScatterKind::Add, ones);
        table =
            if n.dtype().is_float() { b.div(table, counts) } else { b.floor_div(table, counts) };
    }
    Ok(b.reshape_like(table, x))
}

fn masked_scatter(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = b.broadcast_like(n.x()?, n.tensor("mask")?);
    let source = b.reshape(n.tensor("source")?, extents![-1]);
    let mask = b.broadcast_like(n.tensor("mask")?, x);
    let chosen = flat_positions(b, mask);
    let (count, flat) = (b.extent(chosen, 0), b.reshape(x, extents![-1]));
    let firsts = b.iota(count);
    let updates = b.gather(source, 0, firsts);
    let updated = b.scatter(ScatterKind::Replace, flat, chosen, updates);
    Ok(b.reshape_like(updated, x))
}

fn one_hot(b: &mut Builder, n: &Node) -> Result<Value> {
    let Some(count) = n.operand("num_classes").filter(|count| !matches!(count, Operand::Int(-1)))
    else {
        return Err(unsupported("it has no `num_classes`"));
    };
    let (classes, indices) = (b.iota(count), b.not_negative(n.x()?, "indices"));
    let indices = b.gather(classes, 0, indices);
    let column = b.trailing_ones(indices, 1);
    Ok(b.equal(column, classes))
}

fn repeat_interleave(b: &mut Builder, n: &Node) -> Result<Value> {
    let Some(x) = n.optional("self") else {
        return Ok(repeated_positions(b, n.tensor("repeats")?));
    };
    let (x, axis) =
        if n.has("dim") { (x, n.axis(b, x, "dim", 0)?) } else { (b.reshape(x, extents![-1]), 0) };
    if !n.is_tensor(1) {
        return Ok(b.repeat_each(x, axis, n.required("repeats")?));
    }
    let extent = b.extent(x, axis);
    let counts = b.broadcast(n.tensor("repeats")?, extents![extent]);
    let positions = repeated_positions(b, counts);
    Ok(b.gather(x, axis, positions))
}

/// For each of `values`, how many of the sorted `bounds` come before it.
fn count_below(b: &mut Builder, n: &Node, bounds: Value, values: Value) -> Result<Value> {
    if n.has("sorter") {
        return Err(unsupported("it has a `sorter`"));
    }
    let bounds = if b.rank(bounds)? > 1 { b.unsqueeze(bounds, &[-2]) } else { bounds };
    let dtype = if b.dtype(bounds) == b.dtype(values) { b.dtype(values) } else { DType::F64 };
    let (bounds, values) = (b.cast(bounds, dtype), b.cast(values, dtype));
    let values = b.trailing_ones(values, 1);
    let is_right = n.flag("right", false)? || n.word("side") == Some("right");
    // NaN comes after every bound.
    let is_after = if is_right { b.less(values, bounds) } else { b.at_most(values, bounds) };
    let is_before = b.select(is_after, 0, 1);
    Ok(b.sum(is_before, Over::Axes(&[-1]), false))
}
