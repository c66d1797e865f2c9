//! Gathers and scatters by element or by coordinate tuple, as indices into one flattened axis.

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, END, extents};
use crate::refusal::{Result, invalid};

/// A tensor whose leading axes are merged into rows, and the rows that some indices select.
pub struct Rows {
    /// The tensor, with a row for each combination of the leading coordinates.
    pub table: Value,
    /// The numbers of the selected rows.
    pub indices: Value,
}

impl Rows {
    /// Each of `indices` replaces its own position's coordinate on `axis`.
    pub fn by_element(b: &mut Builder, data: Value, indices: Value, axis: i64) -> Result<Self> {
        let (rank, axis) = (b.rank(data)?, b.axis(data, axis)?);
        if b.rank(indices)? != rank {
            return Err(invalid(format!("its indices must have the rank of its data, {rank}")));
        }
        let mut coordinates = Vec::new();
        for other in 0..rank {
            coordinates.push(if other == axis {
                checked(b, indices, data, axis)
            } else {
                positions_within(b, indices, data, other)?
            });
        }
        Ok(Self::at(b, data, &coordinates))
    }

    /// The last axis of `indices` holds coordinates for the axes after the first `batch_axes`,
    /// which `data` and `indices` share.
    pub fn by_tuple(b: &mut Builder, data: Value, indices: Value, batch_axes: i64) -> Result<Self> {
        let length = b.static_extent(indices, -1, "the length of its index tuples")?;
        let rank = b.rank(data)?;
        if length < 1 || !(0..=rank - length).contains(&batch_axes) {
            return Err(invalid(format!(
                "{batch_axes} batch axes and {length} coordinates do not fit data of rank {rank}"
            )));
        }
        let mut coordinates = Vec::new();
        let first = b.pick(indices, -1, 0);
        for axis in 0..batch_axes {
            coordinates.push(positions_within(b, first, data, axis)?);
        }
        for place in 0..length {
            let coordinate = b.pick(indices, -1, place);
            coordinates.push(checked(b, coordinate, data, batch_axes + place));
        }
        Ok(Self::at(b, data, &coordinates))
    }

    /// `coordinates` are in range, and broadcast against each other. There is at least one.
    pub fn at(b: &mut Builder, data: Value, coordinates: &[Value]) -> Self {
        let mut indices = coordinates[0];
        for (axis, &coordinate) in (1..).zip(&coordinates[1..]) {
            let extent = b.extent(data, axis);
            let skipped = b.mul(indices, extent);
            indices = b.add(skipped, coordinate);
        }
        let count = coordinates.len() as i64;
        let (rows, row) = (b.volume(data, 0, count), b.shape_part(data, count, END));
        Self { table: b.reshape(data, extents![rows, row]), indices }
    }

    /// The selected rows, in the shape of the indices.
    pub fn gather(&self, b: &mut Builder) -> Value {
        b.gather(self.table, 0, self.indices)
    }

    /// The table after `updates`, which have the shape that [`Rows::gather`] gives.
    pub fn scatter(&self, b: &mut Builder, kind: ScatterKind, updates: Value) -> Value {
        let (count, row) = (b.volume(self.indices, 0, END), b.shape_part(self.table, 1, END));
        let (indices, updates) =
            (b.reshape(self.indices, extents![count]), b.reshape(updates, extents![count, row]));
        b.scatter(kind, self.table, indices, updates)
    }
}

/// `indices` into `axis` of `data`, made non-negative. One that is out of range could still land
/// inside the merged rows, so they pass through a gather that checks them against their own axis.
pub fn checked(b: &mut Builder, indices: Value, data: Value, axis: i64) -> Value {
    let extent = b.extent(data, axis);
    let (valid, indices) = (b.iota(extent), b.cast(indices, DType::I64));
    b.gather(valid, 0, indices)
}

fn positions_within(b: &mut Builder, indices: Value, data: Value, axis: i64) -> Result<Value> {
    let positions = b.positions(indices, axis)?;
    let (count, limit) = (b.extent(indices, axis), b.extent(data, axis));
    Ok(if b.provably_equal(count, limit) { positions } else { checked(b, positions, data, axis) })
}

/// Reverses the first `lengths[i]` steps of each sequence `i`, and leaves the others in place.
pub fn reverse_sequences(
    b: &mut Builder,
    x: Value,
    lengths: Value,
    time_axis: i64,
    batch_axis: i64,
) -> Result<Value> {
    let lengths = b.cast(lengths, DType::I64);
    let (time, lengths) = (b.positions(x, time_axis)?, b.along(lengths, batch_axis, x)?);
    let last = b.sub(lengths, 1);
    let (inside, mirrored) = (b.less(time, lengths), b.sub(last, time));
    let source = b.select(inside, mirrored, time);
    let source = b.broadcast_like(source, x);
    Ok(Rows::by_element(b, x, source, time_axis)?.gather(b))
}

/// A gather in which the first `batch_axes` of `data` and `indices` go together. A negative count
/// is from the rank of `indices`.
pub fn gather_in_batches(
    b: &mut Builder,
    [data, indices]: [Value; 2],
    axis: i64,
    batch_axes: i64,
) -> Result<Value> {
    if batch_axes == 0 {
        return Ok(b.gather(data, axis, indices));
    }
    let (axis, index_rank) = (b.axis(data, axis)?, b.rank(indices)?);
    let batch_axes = if batch_axes < 0 { batch_axes + index_rank } else { batch_axes };
    if !(0..=axis.min(index_rank)).contains(&batch_axes) {
        return Err(invalid(format!("its {batch_axes} batch axes must come before axis {axis}")));
    }
    // One coordinate for each axis up to `axis`, all shaped like the result's leading axes.
    let indices = checked(b, indices, data, axis);
    let indices = b.unsqueeze(indices, &Vec::from_iter(batch_axes..axis));
    let mut coordinates = Vec::new();
    for outer in 0..axis {
        let extent = b.extent(data, outer);
        let positions = b.iota(extent);
        coordinates.push(b.along(positions, outer, indices)?);
    }
    coordinates.push(indices);
    Ok(Rows::at(b, data, &coordinates).gather(b))
}

/// `indices` with a new `axis` of `depth` classes, which holds `on` at each index and else `off`.
pub fn one_hot(
    b: &mut Builder,
    indices: Value,
    depth: Value,
    axis: i64,
    [on, off]: [Value; 2],
) -> Result<Value> {
    let indices = b.cast(indices, DType::I64);
    let (indices, classes) = (b.unsqueeze(indices, &[axis]), b.iota(depth));
    let classes = if axis == -1 { classes } else { b.along(classes, axis, indices)? };
    let is_hot = b.equal(indices, classes);
    Ok(b.select(is_hot, on, off))
}
