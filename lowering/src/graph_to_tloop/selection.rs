//! Choosing elements by their values: sorting, the best few, the true ones, and suppression.
//!
//! Each line of the input is one point of an ordered nest. Most elements lose to a threshold, so
//! [`scan`] rejects them a block at a time, and only the rest are [sorted](entries).

mod entries;
mod scan;
mod suppress;

use rt_dialects::graph::{ArgSort, BinaryKind, CompareKind, NonZero, TopK};
use rt_dialects::tloop::{Bound, ReduceKind, variable};
use rt_ir::{Expr, Result, Type, Value};
use rt_runtime::DType;

use self::entries::{Entries, MAX_INSERTED, sort_key};
use self::scan::Scan;
pub use self::suppress::suppress;
use super::columns::block_length;
use super::lowerer::{Lowerer, replaced};
use super::scalars::{Number, Scalars};
use crate::nests::Body;

/// The candidates for the best `k` are sorted when there are this many times `k`...
const CANDIDATES_PER_PLACE: i64 = 4;
/// ...and at least this many, since each pass of a sort also costs as much as its table of digits.
const MIN_CANDIDATES: i64 = 1024;
/// How many bools one point of `graph.nonzero` takes. Their positions fit in the first-level cache.
const CHUNK: i64 = 2048;

pub fn arg_sort(lowerer: &mut Lowerer, op: ArgSort) -> Result<Value> {
    let axis = lowerer.axis(op.input, op.axis);
    first_positions(lowerer, op.input, axis, op.descending)
}

pub fn top_k(lowerer: &mut Lowerer, op: TopK) -> Result<Value> {
    let (axis, count) = (lowerer.axis(op.input, op.axis), lowerer.ints(op.count)?[0]);
    lowerer.check_at_least(lowerer.shape(op.input)[axis], count);
    lowerer.settle(&[lowerer.result_shape()[axis]], &[count])?;
    first_positions(lowerer, op.input, axis, op.descending)
}

/// The op's result, which has as many of the sorted positions along `axis` as its shape says.
fn first_positions(
    lowerer: &mut Lowerer,
    input: Value,
    axis: usize,
    descending: bool,
) -> Result<Value> {
    let (length, result) = (lowerer.shape(input)[axis], lowerer.result_shape());
    let (count, dtype) = (result[axis], lowerer.dtype(input));
    let capacity = match count.as_constant() {
        Some(..=MAX_INSERTED) => count,
        _ if count == length => length,
        _ => (count * CANDIDATES_PER_PLACE).maximum(MIN_CANDIDATES).minimum(length),
    };
    lowerer.result_over(&replaced(result, axis, Expr::ONE), |body, index, output| {
        let key = |body: &mut Body, position: Expr| {
            let element = body.load(input, &replaced(index, axis, position));
            sort_key(body, element, descending)
        };
        let entries = Entries::new(body, capacity, dtype);
        let line = Line { entries: &entries, key: &key, length, count };
        if count == length {
            line.sort_first(body, length);
        } else {
            let is_few = Bound { index: count - 1, extent: MAX_INSERTED.into() };
            body.when(&[is_few], |body| line.select_few(body));
            let is_many = Bound { index: MAX_INSERTED.into(), extent: count };
            body.when(&[is_many], |body| line.select_many(body, capacity));
        }
        body.for_all(&[count], |body, place| {
            let position = entries.position(body, place[0]);
            body.store(position, output, &replaced(index, axis, place[0]));
        });
    })
}

/// One line, whose `count` least keys are to end up sorted in `entries`.
struct Line<'a> {
    entries: &'a Entries,
    key: &'a dyn Fn(&mut Body, Expr) -> Number,
    length: Expr,
    count: Expr,
}

impl Line<'_> {
    fn fill(&self, body: &mut Body, count: Expr) {
        body.for_all(&[count], |body, position| self.put(body, position[0], position[0]));
    }

    fn put(&self, body: &mut Body, slot: Expr, position: Expr) {
        let (key, position) = ((self.key)(body, position), body.position(position));
        self.entries.set(body, slot, key, position);
    }

    fn sort_first(&self, body: &mut Body, count: Expr) {
        self.fill(body, count);
        self.entries.sort(body, count);
    }

    /// Whether the element at `position` goes before the last of those that are chosen so far. It
    /// comes later in the line, and so loses a tie.
    fn beats_last(&self, body: &mut Body, position: Expr) -> Number {
        let (key, threshold) = ((self.key)(body, position), self.entries.key(body, self.count - 1));
        body.compare(CompareKind::Lt, key, threshold)
    }

    /// Keeps the chosen ones sorted, and inserts each that beats the last.
    fn select_few(&self, body: &mut Body) {
        self.fill(body, self.count);
        self.entries.sort_by_insertion(body, self.count);
        let is_wanted = |body: &mut Body, position| self.beats_last(body, position);
        let scan = Scan { first: self.count, end: self.length, is_wanted: &is_wanted };
        scan.visit(body, |body, position| {
            let (key, position) = ((self.key)(body, position), body.position(position));
            self.entries.insert(body, self.count - 1, key, position);
        });
    }

    /// Collects those that beat the last chosen one. Whenever `capacity` runs out they are sorted,
    /// which tightens the threshold. So even the worst order takes linear time.
    fn select_many(&self, body: &mut Body, capacity: Expr) {
        if capacity == self.length {
            return self.sort_first(body, capacity);
        }
        self.fill(body, capacity);
        let start = [capacity, capacity, Expr::ZERO].map(|it| body.index(it));
        body.for_each(self.length, &start, |body, _, state| {
            let [next, filled, is_done] = [0, 1, 2].map(|it| variable(state[it]));
            body.require(&[Bound { index: is_done, extent: Expr::ONE }]);
            self.entries.sort(body, filled);
            let is_wanted = |body: &mut Body, position| self.beats_last(body, position);
            let scan = Scan { first: next, end: self.length, is_wanted: &is_wanted };
            let put = |body: &mut Body, slot, position| self.put(body, slot, position);
            let (next, filled) = scan.collect_until_full(body, self.count, capacity, put);
            let is_done = (self.count + 1 - filled).maximum(0);
            [next, filled, is_done].map(|it| body.index(it)).to_vec()
        });
    }
}

/// Counts the true elements of each chunk, which tells every chunk where its positions go.
pub fn nonzero(lowerer: &mut Lowerer, op: NonZero) -> Result<Value> {
    let length = lowerer.shape(op.input)[0];
    let chunks = length.ceil_div(CHUNK);
    let counts = lowerer.tensor(&[chunks], DType::I32, |body, chunk| {
        body.fold(ReduceKind::Add, &[CHUNK.into()], |body, within| {
            let position = chunk[0] * CHUNK + within[0];
            body.require(&[Bound { index: position, extent: length }]);
            let flag = body.load(op.input, &[position]);
            body.convert(flag, DType::I32)
        })
    });
    let starts = Type::tensor([chunks + 1], DType::I64.into());
    let starts = lowerer.written(starts.into(), &[], |body, _, starts| {
        let zero = body.integer(0, DType::I64);
        body.store(zero, starts, &[Expr::ZERO]);
        body.for_each(chunks, &[zero.value], |body, chunk, total| {
            let count = body.load(counts, &[chunk]);
            let count = body.convert(count, DType::I64);
            let total = body.binary(BinaryKind::Add, Number { value: total[0], ..zero }, count);
            body.store(total, starts, &[chunk + 1]);
            vec![total.value]
        });
    });
    lowerer.settle_from_data(lowerer.result_shape()[0], |body| body.load(starts, &[chunks]))?;

    lowerer.result_over(&[chunks], |body, chunk, output| {
        // Collecting writes past what it keeps, where the next chunk's positions are.
        let found = body.array(&[CHUNK.into()], DType::I64);
        let first = chunk[0] * CHUNK;
        let end = first + block_length(length, CHUNK.into(), chunk[0]);
        let is_wanted = |body: &mut Body, position| body.load(op.input, &[position]);
        let count = Scan { first, end, is_wanted: &is_wanted }.collect(body, |body, slot, at| {
            let position = body.position(at);
            body.store(position, found, &[slot]);
        });
        let start = body.load(starts, chunk);
        let start = body.as_index(start);
        body.for_all(&[count], |body, slot| {
            let position = body.load_back(found, slot);
            body.store(position, output, &[start + slot[0]]);
        });
    })
}
