//! Choosing elements by their values: the results' sizes are known only at run time.

use rt_dialects::graph::{CumulativeKind, NonZero, ReduceKind, ScatterKind, Suppress, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, END, Iteration, Over, extents};
use crate::refusal::Result;

/// The positions at which the vector `flags` is true.
pub fn true_positions(b: &mut Builder, flags: Value) -> Value {
    let flags = b.cast(flags, DType::Bool);
    b.emit(NonZero::new(flags))
}

/// Each position of the list `counts`, as many times as it says.
pub fn repeated_positions(b: &mut Builder, counts: Value) -> Value {
    let counts = b.cast(counts, DType::I64);
    let counts = b.not_negative(counts, "repeats");
    let (ends, total) =
        (b.cumulative(CumulativeKind::Sum, counts, 0), b.sum(counts, Over::ALL, false));
    let (room, one) = (b.add(total, 1), b.value(1, DType::I64));
    let (zeros, ones) = (b.zeros(extents![room], DType::I64), b.broadcast_like(one, counts));
    let steps = b.scatter(ScatterKind::Add, zeros, ends, ones);
    let positions = b.cumulative(CumulativeKind::Sum, steps, 0);
    b.slice(positions, 0, 0, -1)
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
    pub fn apply(self, b: &mut Builder) -> Result<Value> {
        let Suppression { corners: [low, high], scores, eligible, limit, max_overlap } = self;
        let (limit, boxes) = (b.cast(limit, DType::I64), b.extent(scores, 2));
        let count = b.clamp(limit, 0, boxes);
        let (count, eligible) = (b.resolve(count), b.broadcast_like(eligible, scores));
        let max_overlap = b.only_element(max_overlap);
        let max_overlap = b.cast_like(max_overlap, low);
        let table = b.emit(Suppress { low, high, scores, eligible, count, max_overlap });

        let numbers = b.merge_axes(table, 0, 3);
        let is_kept = b.at_most(0, numbers);
        let kept = true_positions(b, is_kept);
        let (coordinates, boxes) = (unravel(b, kept, table)?, b.gather(numbers, 0, kept));
        Ok(b.stack(&[coordinates[0], coordinates[1], boxes], 1))
    }
}
