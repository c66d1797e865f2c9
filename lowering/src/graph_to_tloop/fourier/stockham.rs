//! Stockham's transform of `radix * 2^stages` samples, with one signal at each point of a nest.
//!
//! The scratch always holds the spectra of interleaved parts of the signal, one after the other. The
//! first pass makes spectra of `radix` samples as a matrix product. Each stage then joins two of
//! length `m` into one of `2m`:
//!
//! ```text
//! y[2mg + k]     = x[mg + k] + w^k * x[mg + k + size/2]        w = exp(-2 pi i / 2m)
//! y[2mg + k + m] = x[mg + k] - w^k * x[mg + k + size/2]
//! ```
//!
//! Every access is contiguous along `k`, and the result needs no reordering.

use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_dialects::tloop::{ReduceKind, variable};
use rt_ir::{Expr, Result, Type, Value};
use rt_runtime::DType;

use super::super::lowerer::Lowerer;
use super::super::scalars::Scalars;
use super::complex::Complex;
use super::table;
use crate::nests::Body;

/// The shortest spectra that fill a vector of `f64`.
pub const MIN_RADIX: i64 = 8;
/// Beyond this, the first pass costs more than the three transforms of Bluestein's method.
const MAX_RADIX: i64 = 200;

pub struct Plan {
    size: Expr,
    radix: i64,
    stages: Expr,
    dtype: DType,
    /// The first pass's matrix: sample, its part, the result's part, bin.
    matrix: Value,
    /// Part by power: the `w^k` of each stage in turn, so that a stage's start at `m - radix`.
    twiddles: Value,
}

impl Plan {
    /// The radix and the stages for `length`, if it has a small enough radix.
    pub fn factors(length: i64) -> Option<(i64, i64)> {
        let (mut radix, mut stages) = (length, 0);
        while radix % 2 == 0 && radix / 2 >= MIN_RADIX {
            (radix, stages) = (radix / 2, stages + 1);
        }
        if (1..=MAX_RADIX).contains(&radix) { Some((radix, stages)) } else { None }
    }

    pub fn new(
        lowerer: &mut Lowerer,
        size: Expr,
        radix: i64,
        stages: Expr,
        dtype: DType,
    ) -> Result<Plan> {
        let shape = [radix, 2, 2, radix].map(Expr::from);
        let matrix = lowerer.tensor(&shape, dtype, |body, index| {
            let steps = body.position((index[0] * index[3]).modulo(radix));
            let period = body.integer(radix, DType::I64);
            let Complex { real, imaginary } = Complex::root(body, steps, period);
            let (from, to) = (body.position(index[1]), body.position(index[2]));
            let (is_alike, gives_real) =
                (body.compare(CompareKind::Eq, from, to), body.compare(CompareKind::Gt, from, to));
            let negated = body.unary(UnaryKind::Neg, imaginary);
            let mixed = body.select(gives_real, negated, imaginary);
            body.select(is_alike, real, mixed)
        });
        let ty = Type::tensor([2.into(), size - radix], dtype.into());
        let twiddles = lowerer.written(ty.into(), &[], |body, _, twiddles| {
            for_each_stage(body, radix, stages, |body, _, half| {
                body.for_all(&[half], |body, k| {
                    let (steps, period) = (body.position(k[0]), body.position(half * 2));
                    let root = Complex::root(body, steps, period);
                    root.store(body, twiddles, |part| vec![part, half - radix + k[0]]);
                });
            });
        });
        let (matrix, twiddles) = (table(lowerer, matrix)?, table(lowerer, twiddles)?);
        Ok(Plan { size, radix, stages, dtype, matrix, twiddles })
    }

    /// The spectra of `signals`, with as many bins as the type `ty` has.
    pub fn transform(&self, lowerer: &mut Lowerer, signals: Value, ty: Type) -> Value {
        let (batch, &[_, parts]) = lowerer.shape(signals).split_last_chunk().expect("it has parts");
        let bins = ty.shape().unwrap_or_default()[batch.len()];
        lowerer.written(ty.into(), batch, |body, signal, output| {
            // The stages go back and forth between two copies, each of which is part by sample.
            let scratch = body.array(&[2.into(), 2.into(), self.size], self.dtype);
            body.for_all(&[parts, self.size], |body, at| {
                let sample = body.load(signals, &[signal, &[at[1], at[0]]].concat());
                body.store(sample, scratch, &[Expr::ONE, at[0], at[1]]);
            });
            self.first_pass(body, scratch, parts);
            for_each_stage(body, self.radix, self.stages, |body, stage, half| {
                self.join(body, scratch, stage.modulo(2), half);
            });
            body.for_all(&[2.into(), bins], |body, at| {
                let value = body.load_back(scratch, &[self.stages.modulo(2), at[0], at[1]]);
                body.store(value, output, &[signal, &[at[1], at[0]]].concat());
            });
        })
    }

    /// From copy 1 of `scratch`, which has `parts` parts, to copy 0.
    fn first_pass(&self, body: &mut Body, scratch: Value, parts: Expr) {
        let (radix, groups) = (Expr::from(self.radix), self.size.floor_div(self.radix));
        body.for_all(&[2.into(), groups, radix], |body, at| {
            let (part, group, bin) = (at[0], at[1], at[2]);
            let sum = body.fold(ReduceKind::Add, &[radix, parts], |body, term| {
                let sample =
                    body.load_back(scratch, &[Expr::ONE, term[1], term[0] * groups + group]);
                let weight = body.load(self.matrix, &[term[0], term[1], part, bin]);
                body.binary(BinaryKind::Mul, sample, weight)
            });
            body.store(sum, scratch, &[Expr::ZERO, part, group * radix + bin]);
        });
    }

    /// Joins the spectra of length `half` in the copy `from`, into the other copy.
    fn join(&self, body: &mut Body, scratch: Value, from: Expr, half: Expr) {
        let middle = self.size.floor_div(2);
        let groups = middle.floor_div(half);
        body.for_all(&[groups, half], |body, at| {
            let (start, k) = (at[0] * half, at[1]);
            let [even, odd] = [start + k, start + k + middle].map(|position| Complex {
                real: body.load_back(scratch, &[from, Expr::ZERO, position]),
                imaginary: body.load_back(scratch, &[from, Expr::ONE, position]),
            });
            let power = half - self.radix + k;
            let real = body.load(self.twiddles, &[Expr::ZERO, power]);
            let imaginary = body.load(self.twiddles, &[Expr::ONE, power]);
            let turned = odd.times(body, Complex { real, imaginary });
            for (kind, shift) in [(BinaryKind::Add, Expr::ZERO), (BinaryKind::Sub, half)] {
                let index = |part| vec![Expr::ONE - from, part, start * 2 + k + shift];
                even.combine(body, kind, turned).store(body, scratch, index);
            }
        });
    }
}

/// Builds `step` with the number of each stage, and the length of the spectra that it joins.
fn for_each_stage(
    body: &mut Body,
    radix: i64,
    stages: Expr,
    step: impl FnOnce(&mut Body, Expr, Expr),
) {
    if stages == Expr::ZERO {
        return;
    }
    let first = body.index(radix.into());
    body.for_each(stages, &[first], |body, stage, half| {
        step(body, stage, variable(half[0]));
        vec![body.index(variable(half[0]) * 2)]
    });
}
