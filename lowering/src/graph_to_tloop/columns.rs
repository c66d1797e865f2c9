//! The axes after the one that an op steps along, as blocks of columns.
//!
//! The steps have an order, but no column depends on another. Each block is one point of an ordered
//! nest, whose every step is a `tloop.forall` over the block.

use rt_ir::{Expr, Module};

use crate::Gpu;

/// A step of this many columns repays its loop, and wide rows still make tasks for several threads.
const CPU_BLOCK: i64 = 256;

pub struct Columns {
    shape: &'static [Expr],
    count: Expr,
    /// The columns in each block but the last.
    pub per_block: Expr,
}

impl Columns {
    /// The columns are the elements of `shape`.
    pub fn new(module: &Module, shape: &'static [Expr]) -> Columns {
        let count: Expr = shape.iter().copied().product();
        // A GPU needs as many work-items as it can get.
        let most = if Gpu::of(module).is_some() { 1 } else { CPU_BLOCK };
        let per_block = count.as_constant().map_or(most, |count| count.clamp(1, most));
        Columns { shape, count, per_block: per_block.into() }
    }

    pub fn blocks(&self) -> Expr {
        self.count.ceil_div(self.per_block)
    }

    /// How many columns `block` has.
    pub fn width(&self, block: Expr) -> Expr {
        block_length(self.count, self.per_block, block)
    }

    /// The index along each axis of a `column` of `block`.
    pub fn index(&self, block: Expr, column: Expr) -> Vec<Expr> {
        let mut rest = block * self.per_block + column;
        let mut index = vec![Expr::ZERO; self.shape.len()];
        for axis in (0..self.shape.len()).rev() {
            if axis == 0 || self.shape[axis] == Expr::ZERO {
                index[axis] = rest;
            } else {
                index[axis] = rest.modulo(self.shape[axis]);
                rest = rest.floor_div(self.shape[axis]);
            }
        }
        index
    }
}

/// How many of `count` things are in `block`, if each block before it has `size`.
pub fn block_length(count: Expr, size: Expr, block: Expr) -> Expr {
    if count.modulo(size) == Expr::ZERO { size } else { (count - block * size).minimum(size) }
}
