//! The elements under each position of a window.

use rt_ir::Value;

use crate::builder::{Builder, Operand, extents};

/// A window along one axis.
#[derive(Clone, Copy)]
pub struct Taps {
    pub count: i64,
    pub stride: i64,
    pub dilation: i64,
}

impl Taps {
    /// How many times it fits in `extent`.
    pub fn fits(self, b: &mut Builder, extent: impl Into<Operand>) -> Value {
        let spare = b.sub(extent, (self.count - 1).saturating_mul(self.dilation) - self.stride + 1);
        let count = b.floor_div(spare, self.stride);
        b.max(count, 0)
    }

    /// The position of each tap of `windows` windows: windows by taps.
    pub fn positions(self, b: &mut Builder, windows: Value) -> Value {
        let (starts, offsets) = (b.iota(windows), b.iota(self.count));
        let (starts, offsets) = (b.mul(starts, self.stride), b.mul(offsets, self.dilation));
        let starts = b.trailing_ones(starts, 1);
        b.add(starts, offsets)
    }

    /// `x` with as much `fill` along `axis` as TensorFlow's `SAME` adds.
    pub fn pad_same(self, b: &mut Builder, x: Value, axis: i64, fill: f64) -> Value {
        let extent = b.extent(x, axis);
        let last = b.sub(extent, 1);
        let spare = b.modulo(last, self.stride);
        let total = b.sub((self.count - 1) * self.dilation, spare);
        let total = b.max(total, 0);
        let before = b.floor_div(total, 2);
        let after = b.sub(total, before);
        b.pad(x, axis, extents![before, after], fill)
    }

    /// `x` with two axes in place of `axis`: the windows, and their taps.
    pub fn unfold(self, b: &mut Builder, x: Value, axis: i64) -> Value {
        let extent = b.extent(x, axis);
        let windows = self.fits(b, extent);
        let positions = self.positions(b, windows);
        b.gather(x, axis, positions)
    }
}
