//! Choosing elements by their values: the results' sizes are known only at run time.

use rt_dialects::graph::{ArgKind, CumulativeKind, ReduceKind, ScatterKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::indexing::Rows;
use crate::builder::{Builder, END, Iteration, Over, extents};
use crate::refusal::Result;

/// The positions at which the vector `flags` is true.
pub fn true_positions(b: &mut Builder, flags: Value) -> Value {
    let (ones, length) = (b.cast(flags, DType::I64), b.extent(flags, 0));
    let (seen, count) = (b.cumulative(CumulativeKind::Sum, ones, 0), b.sum(ones, Over::ALL, false));
    // True positions go to the front and false ones behind them, so no two go to one place.
    let positions = b.iota(length);
    let (front, skipped) = (b.sub(seen, 1), b.sub(positions, seen));
    let back = b.add(skipped, count);
    let places = b.select(flags, front, back);
    let sorted = invert(b, places);
    b.slice(sorted, 0, 0, count)
}

/// The permutation that undoes `permutation`.
fn invert(b: &mut Builder, permutation: Value) -> Value {
    let length = b.extent(permutation, 0);
    let positions = b.iota(length);
    b.scatter(ScatterKind::Replace, positions, permutation, positions)
}

/// The coordinates in `x` of the row-major `positions`, one vector for each axis.
pub fn unravel(b: &mut Builder, positions: Value, x: Value) -> Result<Vec<Value>> {
    let coordinate = |axis, b: &mut Builder| {
        let (stride, extent) = (b.volume(x, axis + 1, END), b.extent(x, axis));
        let (stride, extent) = (b.max(stride, 1), b.max(extent, 1));
        let steps = b.floor_div(positions, stride);
        b.modulo(steps, extent)
    };
    Ok((0..b.rank(x)?).map(|axis| coordinate(axis, b)).collect())
}

/// The distinct rows of a matrix.
pub struct Unique {
    /// Where each first occurs.
    pub first: Value,
    /// Which of them each row is.
    pub inverse: Value,
    pub counts: Value,
}

impl Unique {
    /// The rows are in lexicographic order if `sorted`, and else in that of their first occurrence.
    pub fn of(b: &mut Builder, rows: Value, sorted: bool) -> Result<Self> {
        let (length, width) = (b.extent(rows, 0), b.extent(rows, 1));
        let (positions, columns) = (b.iota(length), b.reverse(rows, 1));
        // Stable sorts by each column, from the last to the first.
        let ran = b.repeat(Some(width), None, &[positions], &mut |b, column, order| {
            let keys = b.pick(columns, 1, column);
            let keys = b.gather(keys, 0, order[0]);
            let refined = b.arg_sort(keys, 0, false);
            Ok(Iteration {
                proceed: None,
                states: vec![b.gather(order[0], 0, refined)],
                outputs: Vec::new(),
            })
        })?;
        let order = ran.states[0];

        let previous = b.sub(positions, 1);
        let ordered = b.gather(rows, 0, order);
        let before = b.gather(ordered, 0, previous);
        let (same, nans) = (b.equal(ordered, before), [ordered, before].map(|x| b.equal(x, x)));
        let either_is_number = b.or(nans[0], nans[1]);
        let differs = b.unary(UnaryKind::Not, same);
        let differs = b.and(differs, either_is_number);
        let (differs, is_first) =
            (b.reduce(ReduceKind::Max, differs, Over::Axes(&[1]), false), b.equal(positions, 0));
        let begins = b.or(differs, is_first);

        let (starts, ones) = (true_positions(b, begins), b.cast(begins, DType::I64));
        let (groups, places) = (b.cumulative(CumulativeKind::Sum, ones, 0), invert(b, order));
        let groups = b.sub(groups, 1);
        let (bounds, distinct) = (b.vector(extents![starts, length]), b.extent(starts, 0));
        let numbers = b.iota(distinct);
        let next = b.add(numbers, 1);
        let ends = b.gather(bounds, 0, next);
        let unique = Self {
            first: b.gather(order, 0, starts),
            inverse: b.gather(groups, 0, places),
            counts: b.sub(ends, starts),
        };
        Ok(if sorted { unique } else { unique.by_first_occurrence(b) })
    }

    fn by_first_occurrence(self, b: &mut Builder) -> Self {
        let order = b.arg_sort(self.first, 0, false);
        let places = invert(b, order);
        Self {
            first: b.gather(self.first, 0, order),
            inverse: b.gather(places, 0, self.inverse),
            counts: b.gather(self.counts, 0, order),
        }
    }
}

/// Greedy non-maximum suppression, for every image and class at once.
pub struct Suppression {
    /// The least and the greatest corner of each box: image by box by 2.
    pub corners: [Value; 2],
    /// Image by class by box.
    pub scores: Value,
    /// Which scores may be chosen at all.
    pub eligible: Value,
    /// The most boxes to keep for one class.
    pub limit: Value,
    /// A box that overlaps a kept one by more than this, as intersection over union, is dropped.
    pub max_overlap: Value,
}

impl Suppression {
    /// The image, the class and the number of each kept box: one row each, best first in a class.
    pub fn apply(mut self, b: &mut Builder) -> Result<Value> {
        // Broadcasting would let one score pass for all the boxes, or one image's boxes for all.
        for (axis, of_boxes) in [(0, 0), (2, 1)] {
            let extent = b.extent(self.corners[0], of_boxes);
            self.scores = b.expect_extent(self.scores, axis, extent);
        }
        if b.is_empty(self.scores) {
            return Ok(b.zeros(extents![0, 3], DType::I64));
        }
        let (count, always) = (b.extent(self.scores, 2), b.value(1, DType::Bool));
        let (rounds, numbers) = (b.clamp(self.limit, 0, count), b.iota(count));
        let ran = b.repeat(Some(rounds), Some(always), &[self.eligible], &mut |b, _, states| {
            let live = states[0];
            let candidates = b.select(live, self.scores, f64::NEG_INFINITY);
            let top = b.reduce(ReduceKind::Max, candidates, Over::Axes(&[2]), true);
            let is_top = b.equal(candidates, top);
            let is_top = b.and(is_top, live);
            let is_top = b.cast(is_top, DType::U8);
            let best = b.arg_reduce(ArgKind::Max, is_top, 2, true, false);
            let found = b.reduce(ReduceKind::Max, live, Over::Axes(&[2]), true);

            let (overlaps, is_best) = (self.overlaps(b, best)?, b.equal(numbers, best));
            let dropped = b.or(overlaps, is_best);
            let spared = b.unary(UnaryKind::Not, dropped);
            let live = b.and(live, spared);
            let proceed = Some(b.reduce(ReduceKind::Max, live, Over::ALL, false));
            Ok(Iteration { proceed, states: vec![live], outputs: vec![best, found] })
        })?;

        let [best, found] = [0, 1].map(|output| b.transpose(ran.outputs[output], &[1, 2, 0, 3]));
        let [flat_best, flat_found] = [best, found].map(|x| b.merge_axes(x, 0, 4));
        let kept = true_positions(b, flat_found);
        let (coordinates, boxes) = (unravel(b, kept, best)?, b.gather(flat_best, 0, kept));
        Ok(b.stack(&[coordinates[0], coordinates[1], boxes], 1))
    }

    /// Whether each box overlaps too much with `best`, which is image by class by 1.
    fn overlaps(&self, b: &mut Builder, best: Value) -> Result<Value> {
        let images = b.positions(best, 0)?;
        let [low, high] = self.corners.map(|corner| b.unsqueeze(corner, &[1]));
        let [best_low, best_high] =
            self.corners.map(|corner| Rows::at(b, corner, &[images, best]).gather(b));
        let (shared_low, shared_high) = (b.max(low, best_low), b.min(high, best_high));
        let [own, other, shared] = [(low, high), (best_low, best_high), (shared_low, shared_high)]
            .map(|(low, high)| {
                let sides = b.sub(high, low);
                let sides = b.max(sides, 0);
                b.reduce(ReduceKind::Prod, sides, Over::Axes(&[-1]), false)
            });
        let both = b.add(own, other);
        let union = b.sub(both, shared);
        let ratio = b.div(shared, union);
        Ok(b.less(self.max_overlap, ratio))
    }
}
