//! Strided vectors from contiguous loads and shuffles, which are many times as fast as gathers.
//!
//! `count` vectors whose elements are neighbours in memory are the columns of a block, with a row
//! of `count` elements for each lane. Splitting a list into its even and odd elements, once for
//! each bit of `count`, turns rows into columns; interleaving turns them back.

use rt_dialects::vector;
use rt_ir::definition::Fields;
use rt_ir::expr::Atom;
use rt_ir::{Expr, Type, Value};

use super::{Code, LANE};

impl Code<'_> {
    /// The vectors at `first`, `first + 1` and so on, whose lanes are `stride` apart. `count` and
    /// the lanes are powers of two.
    pub fn load_columns(
        &mut self,
        base: Value,
        first: Expr,
        stride: Expr,
        count: i64,
    ) -> Vec<Value> {
        let (starts, length) = self.rows(first, stride, count);
        let mut parts: Vec<_> =
            starts.into_iter().map(|it| self.load_run(base, it, length)).collect();
        while parts.len() as i64 > count {
            let length = 2 * self.length(parts[0]);
            parts = parts.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], 0..length)).collect();
        }
        for _ in 0..count.ilog2() {
            let lanes = self.lanes;
            let halves =
                [0, 1].into_iter().flat_map(|parity| parts.chunks(2).map(move |it| (parity, it)));
            let pick = |(parity, pair): (i64, &[Value])| {
                self.shuffle(pair[0], pair[1], (0..lanes).map(|lane| 2 * lane + parity))
            };
            parts = halves.map(pick).collect();
        }
        parts
    }

    /// The inverse of [`Code::load_columns`].
    pub fn store_columns(&mut self, columns: &[Value], base: Value, first: Expr, stride: Expr) {
        let (count, lanes) = (columns.len(), self.lanes);
        let mut parts: Vec<_> = columns.iter().map(|&column| self.splat(column)).collect();
        for _ in 0..count.ilog2() {
            let interleave = |part: usize| {
                let start = part as i64 % 2 * lanes / 2;
                let picks = (0..lanes).map(|lane| start + lane / 2 + lane % 2 * lanes);
                self.shuffle(parts[part / 2], parts[(part + count) / 2], picks)
            };
            parts = (0..count).map(interleave).collect();
        }
        let (starts, length) = self.rows(first, stride, count as i64);
        for (row, start) in (0..).zip(starts) {
            let (part, at) = (parts[(row * length / lanes) as usize], row * length % lanes);
            let value =
                if length == lanes { part } else { self.shuffle(part, part, at..at + length) };
            let store = vector::Store { value, base, indices: vec![self.index(start)] };
            self.emit_store(store.into_state(&[]));
        }
    }

    /// The vector at `first` whose lanes are a few elements apart, from all that lies between. An
    /// element is only loaded if `conditions` hold, where the lane stands for its distance from `first`.
    pub fn load_every(
        &mut self,
        base: Value,
        first: Expr,
        stride: i64,
        conditions: &[Expr],
    ) -> Value {
        let lanes = self.lanes;
        let (lowest, span) = ((stride * (lanes - 1)).min(0), stride.abs() * (lanes - 1) + 1);
        let mut found = None;
        for part in 0..stride.abs() {
            // The last load moves back, so as not to pass the last element.
            let start = lowest + (part * lanes).min(span - lanes);
            let distance = Expr::variable(LANE) + start;
            let mut shift = |atom| (atom == Atom::Variable(LANE)).then_some(distance);
            let conditions: Vec<_> =
                conditions.iter().map(|it| it.substitute(&mut shift)).collect();
            let loaded = self.load(base, first + distance, &conditions);
            let pick = |lane| match lane * stride - start {
                place if (0..lanes).contains(&place) => lanes + place,
                _ => lane,
            };
            found = Some(self.shuffle(found.unwrap_or(loaded), loaded, (0..lanes).map(pick)));
        }
        found.expect("the stride is not zero")
    }

    /// Where each row of a block starts, and their length. Rows that touch make whole vectors.
    fn rows(&self, first: Expr, stride: Expr, count: i64) -> (Vec<Expr>, i64) {
        if stride == count.into() {
            ((0..count).map(|part| first + part * self.lanes).collect(), self.lanes)
        } else {
            ((0..self.lanes).map(|lane| first + stride * lane).collect(), count)
        }
    }

    fn load_run(&mut self, base: Value, start: Expr, length: i64) -> Value {
        let ty = Type::vector(length, self.module.ty(base).element());
        let load = vector::Load { base, indices: vec![self.index(start)] };
        self.pinned(load.into_state(&[ty]))
    }

    fn shuffle(&mut self, first: Value, second: Value, picks: impl Iterator<Item = i64>) -> Value {
        let mask: Vec<_> = picks.collect();
        let ty = Type::vector(mask.len() as i64, self.module.ty(first).element());
        self.pure(vector::Shuffle::new(first, second, mask).into_state(&[ty]))
    }

    fn length(&self, vector: Value) -> i64 {
        self.module.ty(vector).static_shape().map_or(1, |shape| shape[0] as i64)
    }
}
