//! Reading, replacing and surrounding boxes of a tensor.

use rt_dialects::graph::{self, ScatterKind};
use rt_import::{Builder, extents};
use rt_ir::Value;

use super::lazy::{Extent, Lazy, operands};
use super::scope::Result;

/// Evenly spaced positions along one axis.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Extent,
    pub count: Extent,
    pub step: Extent,
}

impl Span {
    pub fn new(start: Extent, count: Extent) -> Span {
        Span { start, count, step: Extent::ONE }
    }

    fn is_whole(self, b: &mut Builder, extent: Extent) -> bool {
        self.start == Extent::Fixed(0) && self.step == Extent::ONE && self.count.equals(b, extent)
    }

    fn positions(self, b: &mut Builder) -> Value {
        let numbers = b.iota(self.count);
        let offsets = if self.step == Extent::ONE { numbers } else { b.mul(numbers, self.step) };
        b.add(offsets, self.start)
    }

    /// These positions of `axis`.
    pub fn take(self, b: &mut Builder, x: Value, axis: usize) -> Value {
        let (Extent::Fixed(0..), Extent::Fixed(step @ 1..)) = (self.start, self.step) else {
            // A gather keeps the count in the result's type, wherever it starts.
            let positions = self.positions(b);
            return b.gather(x, axis as i64, positions);
        };
        let length = self.count.times(b, self.step);
        let end = self.start.plus(b, length);
        b.strided_slice(x, axis as i64, self.start.into(), end.into(), step)
    }
}

/// The box of `source` that has one of `spans` on each axis.
pub fn read(b: &mut Builder, source: &Lazy, spans: &[Span]) -> Lazy {
    let mut value = source.value;
    for (axis, &span) in spans.iter().enumerate() {
        if !source.is_splat(b) && !source.repeats(b, axis) && !span.is_whole(b, source.shape[axis])
        {
            value = span.take(b, value, axis);
        }
    }
    Lazy { value, shape: spans.iter().map(|span| span.count).collect() }
}

/// `target` with that box replaced by `update`.
pub fn write(b: &mut Builder, target: &Lazy, update: Value, spans: &[Span]) -> Result<Value> {
    let steps: Option<Vec<i64>> =
        spans.iter().map(|span| span.step.fixed().filter(|&step| step > 0)).collect();
    let is_fixed =
        spans.iter().all(|span| span.start.fixed().is_some() && span.count.fixed().is_some());
    if let Some(steps) = steps
        && target.is_splat(b)
        && is_fixed
    {
        let mut borders = Vec::new();
        let mut spaced = update;
        for (axis, (span, step)) in spans.iter().zip(steps).enumerate() {
            spaced = dilate(b, spaced, axis, step, target.value);
            let (length, room) =
                (Extent::of_axis(b, spaced, axis), target.shape[axis].minus(b, span.start));
            borders.push([span.start, room.minus(b, length)]);
        }
        // A border that is negative would cut, where the box does not fit.
        if borders.iter().flatten().all(|amount| matches!(amount, Extent::Fixed(0..))) {
            return Ok(pad(b, spaced, &borders, target.value));
        }
    }
    let mut partial = Vec::new();
    for (axis, &span) in spans.iter().enumerate() {
        if !span.is_whole(b, target.shape[axis]) {
            partial.push((axis, span));
        }
    }
    let target = target.dense(b);
    write_along(b, target, update, &partial)
}

fn write_along(
    b: &mut Builder,
    target: Value,
    update: Value,
    spans: &[(usize, Span)],
) -> Result<Value> {
    let Some((&(axis, span), others)) = spans.split_first() else { return Ok(update) };
    let old = span.take(b, target, axis);
    let new = write_along(b, old, update, others)?;
    if span.step == Extent::ONE {
        let start = span.start.scalar(b);
        return Ok(b.update_box(target, new, &[(axis as i64, start)]));
    }
    let positions = span.positions(b);
    let (target, new) = (b.move_axis(target, axis as i64, 0)?, b.move_axis(new, axis as i64, 0)?);
    let updated = b.scatter(ScatterKind::Replace, target, positions, new);
    b.move_axis(updated, 0, axis as i64)
}

/// `x` with the scalar `fill` before and after each axis, by `borders`. A negative amount cuts.
pub fn pad(b: &mut Builder, x: Value, borders: &[[Extent; 2]], fill: Value) -> Value {
    if borders.iter().flatten().all(|&amount| amount == Extent::Fixed(0)) {
        return x;
    }
    let amounts: Vec<Extent> =
        [0, 1].iter().flat_map(|&side| borders.iter().map(move |border| border[side])).collect();
    let pads = b.vector(&operands(&amounts));
    b.emit(graph::Pad { value: Some(fill), ..graph::Pad::new(x, pads) })
}

/// `x` with its elements `step` apart along `axis`, and the scalar `fill` between them.
pub fn dilate(b: &mut Builder, x: Value, axis: usize, step: i64, fill: Value) -> Value {
    let axis = axis as i64;
    if step == 1 || matches!(b.known_extent(x, axis), Some(0 | 1)) {
        return x;
    }
    let column = b.unsqueeze(x, &[axis + 1]);
    let rows = b.pad(column, axis + 1, extents![0, step - 1], fill);
    let merged = b.merge_axes(rows, axis, 2);
    b.slice(merged, axis, 0, 1 - step)
}
