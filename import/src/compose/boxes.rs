//! What detectors do with boxes. A box's two coordinates, in either order, are on a last axis.

use rt_dialects::graph::{ScatterKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, extents};

/// A box by its centre and its size.
#[derive(Clone, Copy)]
pub struct Centered {
    pub center: Value,
    pub size: Value,
}

impl Centered {
    /// From the four numbers on the last axis of `boxes`.
    pub fn of(b: &mut Builder, boxes: Value) -> Self {
        let [center, size] = halves(b, boxes);
        Self { center, size }
    }

    pub fn between(b: &mut Builder, [low, high]: [Value; 2]) -> Self {
        let sum = b.add(low, high);
        Self { center: b.mul(sum, 0.5), size: b.sub(high, low) }
    }

    /// The box that a network means by `offsets` from this anchor: a shift in units of the
    /// anchor's size, and the logarithm of a growth.
    pub fn decode(self, b: &mut Builder, offsets: Value) -> Self {
        let [shift, growth] = halves(b, offsets);
        let (shift, growth) = (b.mul(shift, self.size), b.unary(UnaryKind::Exp, growth));
        Self { center: b.add(shift, self.center), size: b.mul(growth, self.size) }
    }

    /// The least corner and the greatest.
    pub fn corners(self, b: &mut Builder) -> [Value; 2] {
        let half = b.mul(self.size, 0.5);
        [b.sub(self.center, half), b.add(self.center, half)]
    }
}

/// The first two numbers on the last axis, and the next two.
pub fn halves(b: &mut Builder, boxes: Value) -> [Value; 2] {
    [0, 2].map(|start| b.slice(boxes, -1, start, start + 2))
}

/// `rows` followed by zeros, so that the result has `count` of them however many a run finds.
pub fn padded_rows(b: &mut Builder, rows: Value, count: Value) -> Value {
    let (found, row) = (b.extent(rows, 0), b.shape_part(rows, 1, i64::MAX));
    let (blank, places) = (b.zeros(extents![count, row], b.dtype(rows)), b.iota(found));
    b.scatter(ScatterKind::Replace, blank, places, rows)
}

/// The greatest overlap that is under `threshold`, for formats that drop a box which reaches it.
pub fn just_under(b: &mut Builder, threshold: f32) -> Value {
    b.value(f64::from(threshold.next_down()), DType::F32)
}
