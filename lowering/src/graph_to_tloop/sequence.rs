//! Running totals, sorting and scatters.
//!
//! A nest has no order, so each of these takes a few rounds, every one of which covers [`RADIX`]
//! times more of the axis than the one before.

use rt_dialects::graph::{
    ArgSort, BinaryKind, CompareKind, Cumulative, CumulativeKind, Scatter, ScatterKind, UnaryKind,
};
use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Expr, Result, Type, Value};
use rt_runtime::DType;

use super::lowerer::{Lowerer, replaced};
use super::movement::{check_indices, position_at};
use super::replace::replace_rows;
use super::scalars::{Number, Scalars};
use crate::nests::{Body, Output};

/// How many pieces one round joins. Fewer means less work, but more nests to compile.
const RADIX: i64 = 16;

/// The longest piece that is made of an axis of unknown extent. The last round joins them all.
const MAX_SYMBOLIC_PIECE: i64 = RADIX * RADIX * RADIX;

/// One round joins `pieces` stretches of `length` elements.
#[derive(Clone, Copy)]
struct Round {
    length: i64,
    pieces: Expr,
}

fn rounds(extent: Expr) -> Vec<Round> {
    let longest = extent.as_constant().map_or(MAX_SYMBOLIC_PIECE, |extent| extent - 1);
    let lengths = std::iter::successors(Some(1), |length: &i64| length.checked_mul(RADIX));
    let round = |length| Round { length, pieces: extent.ceil_div(length) };
    let mut rounds: Vec<Round> =
        lengths.take_while(|&length| length <= longest).map(round).collect();
    rounds.iter_mut().rev().skip(1).for_each(|round| round.pieces = RADIX.into());
    rounds
}

impl Round {
    /// Combines what `term` gives at `index`, and at the same place in each earlier piece.
    fn look_back(
        self,
        body: &mut Body,
        kind: ReduceKind,
        index: &[Expr],
        axis: usize,
        extent: Expr,
        term: impl FnOnce(&mut Body, &[Expr]) -> Number,
    ) -> Number {
        body.fold(kind, &[self.pieces], |body, back| {
            let position = index[axis] - back[0] * self.length;
            body.require(&[Bound { index: position, extent }]);
            term(body, &replaced(index, axis, position))
        })
    }
}

pub fn cumulative(lowerer: &mut Lowerer, op: Cumulative) -> Result<Value> {
    let (axis, shape) = (lowerer.axis(op.input, op.axis), lowerer.shape(op.input));
    let dtype = Number::working_type(lowerer.dtype(op.input));
    let mut totals = op.input;
    for round in rounds(shape[axis]) {
        let before = totals;
        let combined = |lowerer: &mut Lowerer, kind| {
            lowerer.tensor(shape, dtype, |body, index| {
                round.look_back(body, kind, index, axis, shape[axis], |body, at| {
                    body.load(before, at)
                })
            })
        };
        totals = match op.kind {
            CumulativeKind::Sum => combined(lowerer, ReduceKind::Add),
            CumulativeKind::Prod => combined(lowerer, ReduceKind::Mul),
            CumulativeKind::LogSumExp => {
                let peaks = combined(lowerer, ReduceKind::Max);
                lowerer.tensor(shape, dtype, |body, index| {
                    let (peak, zero) = (body.load(peaks, index), body.float(0.0, dtype));
                    let is_infinite = body.unary(UnaryKind::IsInf, peak);
                    let shift = body.select(is_infinite, zero, peak);
                    let sum = round.look_back(
                        body,
                        ReduceKind::Add,
                        index,
                        axis,
                        shape[axis],
                        |body, at| {
                            let element = body.load(before, at);
                            let shifted = body.binary(BinaryKind::Sub, element, shift);
                            body.unary(UnaryKind::Exp, shifted)
                        },
                    );
                    let log = body.unary(UnaryKind::Log, sum);
                    body.binary(BinaryKind::Add, log, shift)
                })
            }
        };
    }
    lowerer.result(|body, index| body.load(totals, index))
}

pub fn arg_sort(lowerer: &mut Lowerer, op: ArgSort) -> Result<Value> {
    let axis = lowerer.axis(op.input, op.axis);
    let [_, order] = sort(lowerer, op.input, axis, op.descending);
    lowerer.result(|body, index| body.load(order, index))
}

/// The sorted `keys`, and where each came from. A round merges sorted pieces: each key finds its
/// new place by counting, in every piece, the keys that go before it.
fn sort(lowerer: &mut Lowerer, mut keys: Value, axis: usize, descending: bool) -> [Value; 2] {
    let shape = lowerer.shape(keys);
    let mut order = lowerer.tensor(shape, DType::I64, |body, index| body.position(index[axis]));
    for round in rounds(shape[axis]) {
        let merge = Merge { keys, axis, extent: shape[axis], descending, length: round.length };
        let places = lowerer.tensor(shape, DType::I64, |body, index| {
            let merged = round.length * RADIX;
            let is_last = round.pieces != RADIX.into();
            let start = if is_last { Expr::ZERO } else { index[axis].floor_div(merged) * merged };
            let before = body.fold(ReduceKind::Add, &[round.pieces], |body, piece| {
                merge.count_before(body, index, start + piece[0] * round.length)
            });
            let start = body.position(start);
            body.binary(BinaryKind::Add, start, before)
        });
        [keys, order] = [keys, order].map(|tensor| {
            let ty = lowerer.module.ty(tensor);
            lowerer.written(ty.into(), shape, |body, index, output| {
                let (element, place) = (body.read(tensor, index), body.load(places, index));
                let place = body.as_index(place);
                body.write(element, output, &replaced(index, axis, place));
            })
        });
    }
    [keys, order]
}

/// Keys that are sorted within each piece of `length`, a power of two.
struct Merge {
    keys: Value,
    axis: usize,
    extent: Expr,
    descending: bool,
    length: i64,
}

impl Merge {
    /// How many keys of the piece at `start` go before the one at `index`: a binary search.
    fn count_before(&self, body: &mut Body, index: &[Expr], start: Expr) -> Number {
        let (key, own) = (body.load(self.keys, index), body.position(index[self.axis]));
        let (start, last) = (body.position(start), body.position(self.extent - 1));
        let mut next = start;
        // Halving steps reach all but the piece's last key, which one more step of 1 decides.
        for step in (0..self.length.ilog2()).rev().map(|power| 1 << power).chain([1]) {
            let (reach, step) =
                (body.integer(step - 1, DType::I64), body.integer(step, DType::I64));
            let probe = body.binary(BinaryKind::Add, next, reach);
            let (exists, clamped) = (
                body.compare(CompareKind::Le, probe, last),
                body.binary(BinaryKind::Min, probe, last),
            );
            let position = body.as_index(clamped);
            let other = body.load(self.keys, &replaced(index, self.axis, position));

            let (wins, loses) = (self.precedes(body, other, key), self.precedes(body, key, other));
            let (is_earlier, holds) =
                (body.compare(CompareKind::Lt, probe, own), body.unary(UnaryKind::Not, loses));
            let goes_before = body.select(is_earlier, holds, wins);
            let (goes_before, further) = (
                body.binary(BinaryKind::And, goes_before, exists),
                body.binary(BinaryKind::Add, next, step),
            );
            next = body.select(goes_before, further, next);
        }
        body.binary(BinaryKind::Sub, next, start)
    }

    /// Whether `a` goes strictly before `b`. NaN is the greatest.
    fn precedes(&self, body: &mut Body, a: Number, b: Number) -> Number {
        let (low, high) = if self.descending { (b, a) } else { (a, b) };
        let is_less = body.compare(CompareKind::Lt, low, high);
        if !low.dtype.is_float() {
            return is_less;
        }
        let (is_number, is_nan) =
            (body.compare(CompareKind::Eq, low, low), body.unary(UnaryKind::IsNan, high));
        body.select(is_nan, is_number, is_less)
    }
}

pub fn scatter(lowerer: &mut Lowerer, op: Scatter) -> Result<Value> {
    let (rows, updates) = (lowerer.shape(op.input)[0], lowerer.shape(op.updates));
    check_indices(lowerer, op.indices, rows);
    let Some(step) = op.kind.step() else { return Ok(replace_rows(lowerer, &op)) };

    // Sorting brings the updates of one row together, so a running total can combine them.
    let targets = lowerer.tensor(&updates[..1], DType::I64, |body, index| {
        let row = position_at(body, op.indices, index, rows);
        body.position(row)
    });
    let [targets, order] = sort(lowerer, targets, 0, false);
    let totals = totals_by_row(lowerer, &op, targets, order);
    let finals = last_updates(lowerer, targets, rows);
    lowerer.result(|body, index| {
        let (old, last, zero) = (
            body.load(op.input, index),
            body.load(finals, &index[..1]),
            body.integer(0, DType::I64),
        );
        let has_updates = Bound { index: Expr::ZERO, extent: updates[0] };
        let updated = body.guard(&[has_updates], &[old.value], |body| {
            let position = body.binary(BinaryKind::Max, last, zero);
            let position = body.as_index(position);
            let total = body.load(totals, &replaced(index, 0, position));
            vec![body.binary(step, old, total).value]
        });
        let is_untouched = body.compare(CompareKind::Lt, last, zero);
        body.select(is_untouched, old, Number { value: updated[0], ..old })
    })
}

/// The updates in `order`, each combined with the earlier ones that have the same target.
fn totals_by_row(lowerer: &mut Lowerer, op: &Scatter, targets: Value, order: Value) -> Value {
    let (shape, dtype) =
        (lowerer.shape(op.updates), Number::working_type(lowerer.dtype(op.updates)));
    let sorted = lowerer.tensor(shape, dtype, |body, index| {
        let source = body.load(order, &index[..1]);
        let source = body.as_index(source);
        body.load(op.updates, &replaced(index, 0, source))
    });
    rounds(shape[0]).into_iter().fold(sorted, |before, round| {
        lowerer.tensor(shape, dtype, |body, index| {
            let (kind, neutral) = match op.kind {
                ScatterKind::Mul => (ReduceKind::Mul, body.integer(1, dtype)),
                ScatterKind::Min => (ReduceKind::Min, body.load(before, index)),
                ScatterKind::Max => (ReduceKind::Max, body.load(before, index)),
                ScatterKind::Add | ScatterKind::Replace => {
                    (ReduceKind::Add, body.integer(0, dtype))
                }
            };
            let target = body.load(targets, &index[..1]);
            round.look_back(body, kind, index, 0, shape[0], |body, at| {
                let (other, element) = (body.load(targets, &at[..1]), body.load(before, at));
                let is_same_row = body.compare(CompareKind::Eq, other, target);
                body.select(is_same_row, element, neutral)
            })
        })
    })
}

/// For each of `rows`, its last position in the sorted `targets`, or -1.
fn last_updates(lowerer: &mut Lowerer, targets: Value, rows: Expr) -> Value {
    // The other positions each get a slot of their own after the rows, which nothing reads.
    let count = lowerer.shape(targets)[0];
    let none = lowerer.tensor(&[rows + count], DType::I64, |body, _| body.integer(-1, DType::I64));
    let output = Output { ty: Type::tensor([rows + count], DType::I64.into()), init: Some(none) };
    lowerer.written(output, &[count], |body, index, output| {
        let (target, next) =
            (body.load(targets, index), body.load(targets, &[(index[0] + 1).minimum(count - 1)]));
        let (own, last, spare) =
            (body.position(index[0]), body.position(count - 1), body.position(rows + index[0]));
        let (differs, is_end) =
            (body.compare(CompareKind::Ne, target, next), body.compare(CompareKind::Eq, own, last));
        let is_last = body.binary(BinaryKind::Or, differs, is_end);
        let slot = body.select(is_last, target, spare);
        let slot = body.as_index(slot);
        body.store(own, output, &[slot]);
    })
}
