//! The diagonals of the matrices in a tensor's last two axes.

use rt_ir::Value;

use crate::builder::{Builder, extents};

/// The diagonal that lies `offset` above the main one.
pub fn diagonal_of(b: &mut Builder, matrices: Value, offset: i64) -> Value {
    let (rows, columns) = (b.extent(matrices, -2), b.extent(matrices, -1));
    let (down, right) = ((-offset).max(0), offset.max(0));
    let (height, width) = (b.sub(rows, down), b.sub(columns, right));
    let length = b.min(height, width);
    let (steps, stride, skipped) = (b.iota(length), b.add(columns, 1), b.mul(columns, down));
    let (offsets, start) = (b.mul(steps, stride), b.add(skipped, right));
    let (flat, positions) = (b.merge_axes(matrices, -2, 2), b.add(offsets, start));
    b.gather(flat, -1, positions)
}

/// Square matrices that are zero but for this main `diagonal`.
pub fn diagonal_matrices(b: &mut Builder, diagonal: Value) -> Value {
    let (shape, size) = (b.shape(diagonal), b.extent(diagonal, -1));
    let blank = b.zeros(extents![shape, size], b.dtype(diagonal));
    with_diagonal(b, blank, diagonal)
}

/// `matrices` with another main `diagonal`.
pub fn with_diagonal(b: &mut Builder, matrices: Value, diagonal: Value) -> Value {
    let (rows, columns) = (b.extent(matrices, -2), b.extent(matrices, -1));
    let length = b.extent(diagonal, -1);
    let missing = b.sub(columns, length);
    let diagonal = b.pad(diagonal, -1, extents![0, missing], 0);
    let (diagonal, rows, columns) = (b.unsqueeze(diagonal, &[-2]), b.iota(rows), b.iota(columns));
    let rows = b.trailing_ones(rows, 1);
    let is_on_diagonal = b.equal(rows, columns);
    b.select(is_on_diagonal, diagonal, matrices)
}
