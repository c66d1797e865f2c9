//! A list of keys and their positions in scratch, and its stable sorts.
//!
//! A key is an unsigned integer that orders as its element should, so one comparison and one radix
//! sort serve every type and both directions.

use rt_dialects::arith;
use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_dialects::tloop::{self, Bound, variable};
use rt_ir::{Expr, Value};
use rt_runtime::DType;

use super::super::scalars::{Number, Scalars};
use crate::nests::Body;

/// Up to this many entries, insertion takes less time than a radix sort's tables of digits.
pub const MAX_INSERTED: i64 = 32;
const DIGIT_BITS: i64 = 8;
const DIGITS: i64 = 1 << DIGIT_BITS;

/// The type of the keys for elements of `dtype`.
fn key_type(dtype: DType) -> DType {
    if dtype.size() == 8 { DType::U64 } else { DType::U32 }
}

/// The key of `element`, which has a working type. NaN is the greatest, and both zeros are equal.
pub fn sort_key(body: &mut Body, element: Number, descending: bool) -> Number {
    let dtype = key_type(element.dtype);
    let top_bit = body.integer(i64::MIN >> (64 - 8 * dtype.size()), dtype);
    let key = if element.dtype.is_float() {
        let zero = body.float(0.0, element.dtype);
        let without_negative_zero = body.binary(BinaryKind::Add, element, zero);
        let cast = arith::Bitcast::new(without_negative_zero.value);
        let bits =
            Number { value: body.value_typed(cast, tloop::scalar_type(dtype.into())), dtype };
        // The bits of a negative float grow as it falls.
        let (is_negative, ones) =
            (body.compare(CompareKind::Ge, bits, top_bit), body.integer(-1, dtype));
        let flipped = body.select(is_negative, ones, top_bit);
        let key = body.binary(BinaryKind::Xor, bits, flipped);
        let is_nan = body.unary(UnaryKind::IsNan, element);
        body.select(is_nan, ones, key)
    } else if element.dtype.is_signed() {
        let bits = body.convert(element, dtype);
        body.binary(BinaryKind::Xor, bits, top_bit)
    } else {
        body.convert(element, dtype)
    };
    if descending { body.unary(UnaryKind::Not, key) } else { key }
}

/// Each array has two rows, between which a radix sort goes back and forth. The list is row 0.
pub struct Entries {
    keys: Value,
    positions: Value,
    dtype: DType,
}

impl Entries {
    /// Room for the keys of `capacity` elements of `dtype`.
    pub fn new(body: &mut Body, capacity: Expr, dtype: DType) -> Entries {
        let (shape, dtype) = ([2.into(), capacity.maximum(1)], key_type(dtype));
        Entries {
            keys: body.array(&shape, dtype),
            positions: body.array(&shape, DType::I64),
            dtype,
        }
    }

    pub fn key(&self, body: &mut Body, slot: Expr) -> Number {
        body.load_back(self.keys, &[Expr::ZERO, slot])
    }

    pub fn position(&self, body: &mut Body, slot: Expr) -> Number {
        body.load_back(self.positions, &[Expr::ZERO, slot])
    }

    pub fn set(&self, body: &mut Body, slot: Expr, key: Number, position: Number) {
        body.store(key, self.keys, &[Expr::ZERO, slot]);
        body.store(position, self.positions, &[Expr::ZERO, slot]);
    }

    /// Sorts the first `count` entries.
    pub fn sort(&self, body: &mut Body, count: Expr) {
        let is_short = Bound { index: count, extent: (MAX_INSERTED + 1).into() };
        body.when(&[is_short], |body| self.sort_by_insertion(body, count));
        let is_long = Bound { index: MAX_INSERTED.into(), extent: count };
        body.when(&[is_long], |body| self.sort_by_digits(body, count));
    }

    pub fn sort_by_insertion(&self, body: &mut Body, count: Expr) {
        body.for_each(count, &[], |body, slot, _| {
            let (key, position) = (self.key(body, slot), self.position(body, slot));
            self.insert(body, slot, key, position);
            Vec::new()
        });
    }

    /// Inserts an entry among the first `count`, which are sorted, and after any with an equal key.
    /// The entry at `count` is overwritten.
    pub fn insert(&self, body: &mut Body, count: Expr, key: Number, position: Number) {
        let state_at = |body: &mut Body, hole: Expr| {
            let before = self.key(body, (hole - 1).maximum(0));
            let is_in_place = body.compare(CompareKind::Le, before, key);
            let is_in_place = body.count_if(is_in_place);
            vec![body.index(hole), body.index(is_in_place)]
        };
        let start = state_at(body, count);
        let last = body.for_each(count, &start, |body, moved, state| {
            body.require(&[Bound { index: variable(state[1]), extent: Expr::ONE }]);
            let hole = count - moved;
            let (key, position) = (self.key(body, hole - 1), self.position(body, hole - 1));
            self.set(body, hole, key, position);
            state_at(body, hole - 1)
        });
        self.set(body, variable(last[0]), key, position);
    }

    /// A counting sort by each digit, from the lowest. Their number is even, so it ends in row 0.
    fn sort_by_digits(&self, body: &mut Body, count: Expr) {
        let slots = body.array(&[DIGITS.into()], DType::I64);
        let (zero, one) = (body.integer(0, DType::I64), body.integer(1, DType::I64));
        let passes = 8 * self.dtype.size() as i64 / DIGIT_BITS;
        body.for_each(passes.into(), &[], |body, pass, _| {
            let (from, to) = (pass.modulo(2), Expr::ONE - pass.modulo(2));
            // Gives the entry of `slots` for the digit of `key`, and adds 1 to it.
            let take_slot = |body: &mut Body, key: Number| {
                let digit = self.digit(body, key, pass);
                let slot = body.load_back(slots, &[digit]);
                let next = body.binary(BinaryKind::Add, slot, one);
                body.store(next, slots, &[digit]);
                slot
            };

            body.for_all(&[DIGITS.into()], |body, digit| body.store(zero, slots, digit));
            body.for_each(count, &[], |body, entry, _| {
                let key = body.load_back(self.keys, &[from, entry]);
                take_slot(body, key);
                Vec::new()
            });
            body.for_each(DIGITS.into(), &[zero.value], |body, digit, before| {
                let (own, before) =
                    (body.load_back(slots, &[digit]), Number { value: before[0], ..zero });
                body.store(before, slots, &[digit]);
                vec![body.binary(BinaryKind::Add, before, own).value]
            });
            body.for_each(count, &[], |body, entry, _| {
                let key = body.load_back(self.keys, &[from, entry]);
                let position = body.load_back(self.positions, &[from, entry]);
                let slot = take_slot(body, key);
                let slot = body.as_index(slot);
                body.store(key, self.keys, &[to, slot]);
                body.store(position, self.positions, &[to, slot]);
                Vec::new()
            });
            Vec::new()
        });
    }

    fn digit(&self, body: &mut Body, key: Number, pass: Expr) -> Expr {
        let shift = body.position(pass * DIGIT_BITS);
        let shift = body.convert(shift, self.dtype);
        let shifted = body.binary(BinaryKind::Shr, key, shift);
        let digit = body.convert(shifted, DType::U8);
        let digit = body.convert(digit, DType::I64);
        body.as_index(digit)
    }
}
