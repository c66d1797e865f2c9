//! `exp`, `log`, `tanh` and `erf` of `f32` lanes, as straight-line vector code.
//!
//! LLVM would call libm once per lane. Each table, lowest power first, is a minimax fit of the
//! final result over the stated interval. `exp` and `log` are within 2 units in the last place,
//! `erf` within 4 (and 1 beyond 2), and `tanh` within 8. Infinities, NaNs, signed zeros and
//! subnormals behave as in libm.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use inkwell::FloatPredicate::{OEQ, OGE, OGT, OLT, UGE, ULT};
use inkwell::values::InstructionOpcode::{
    AShr, Add, BitCast, FAdd, FDiv, FMul, FSub, SIToFP, Shl, Sub,
};

use super::emitter::{Emitter, Val, float, int, lanes, result_of, shaped_like};

/// `(exp(r) - 1 - r) / r^2` for `|r| <= ln(2) / 2`.
const EXP: [f32; 5] = [0.49999994, 0.1666652, 0.041668393, 0.008368781, 0.0013814467];
/// Beyond these, `exp` is 0 or infinite.
const EXP_UNDERFLOW: f32 = -104.0;
const EXP_OVERFLOW: f32 = 89.0;
/// `(log(1 + f) - f + f^2 / 2) / f^3` for `1 + f` between `sqrt(1/2)` and `sqrt(2)`.
const LOG: [f32; 8] = [
    0.3333333,
    -0.2500082,
    0.20001227,
    -0.16623357,
    0.14201759,
    -0.13160183,
    0.12761575,
    -0.07634493,
];
/// `tanh(x) / x` is the ratio of these two in `x^2`, until it rounds to 1 at [`TANH_LIMIT`].
const TANH_NUMERATOR: [f32; 5] = [1.0, 0.1338398, 0.0034989966, 2.0661273e-5, 1.3419836e-8];
const TANH_DENOMINATOR: [f32; 5] = [1.0, 0.467173, 0.025890209, 0.00032910393, 7.804735e-7];
const TANH_LIMIT: f32 = 9.0;
/// `erf(x) / x` in `x^2`, for `|x| <= 1`.
#[expect(clippy::approx_constant, reason = "the fit lands next to 2 / sqrt(pi), not on it")]
const ERF: [f32; 6] =
    [1.1283791, -0.37612325, 0.112801805, -0.026711324, 0.004917564, -0.0005631466];
/// The 16th root of `1 - erf(1 + t)`, until `erf` rounds to 1 at [`ERF_LIMIT`]. The root is nearly
/// straight, and is cheaper to undo than a logarithm.
const ERF_TAIL: [f32; 7] = [
    0.8908312,
    -0.14693014,
    -0.034818877,
    0.0047373534,
    0.0016146515,
    -0.00032980923,
    1.2862232e-5,
];
const ERF_LIMIT: f32 = 4.0;

/// `vscalefps`, which multiplies by a power of two of any size.
const SCALE: &str = "llvm.x86.avx512.mask.scalef.ps.512";

/// `ln 2` with its last 12 bits clear, so that its product with any exponent is exact.
const LN_2_HIGH: f32 = f32::from_bits(LN_2.to_bits() & !0xfff);
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
const FRACTION_BITS: i64 = 23;
const EXPONENT_BIAS: i64 = 127;
/// Adding this rounds a small float to an integer, which then sits in the sum's low bits.
const ROUNDER: f32 = (3 << (FRACTION_BITS - 1)) as f32;

impl<'c> Emitter<'c> {
    /// `2^n * exp(r)`, where `x = n ln 2 + r`.
    pub(super) fn exp(&self, x: Val<'c>, has_avx512: bool) -> Val<'c> {
        let constant = |value| f32_like(x, value);
        let bits = |value| int(shaped_like(x, self.i32()), value);
        // Intel's cores take some 150 cycles over a product that underflows, and a masked softmax is
        // full of such. So those lanes are not multiplied, or else by an exact zero.
        let can_scale = has_avx512 && lanes(x.get_type()) == Some(16);
        let x = self.at_most(x, EXP_OVERFLOW);
        let x = if can_scale { x } else { self.at_least(x, -2.0 * EXPONENT_BIAS as f32 * LN_2) };
        let rounded = self.multiply_add(x, constant(LOG2_E), constant(ROUNDER));
        let n = self.binary(FSub, rounded, constant(ROUNDER));
        let r = self.multiply_add(n, constant(-LN_2_HIGH), x);
        let r = self.multiply_add(n, constant(-LN_2_LOW), r);
        let series = self.multiply_add(self.polynomial(&EXP, r), r, constant(1.0));
        let series = self.multiply_add(series, r, constant(1.0));

        if can_scale {
            let is_nonzero = self.compare_floats(UGE, x, constant(EXP_UNDERFLOW));
            let mask = self.cast(BitCast, is_nonzero, self.integer(16));
            let current_rounding = int(self.i32(), 4);
            let operands = [series, n, constant(0.0), mask, current_rounding];
            return result_of(self.call_intrinsic(SCALE, &[], &operands));
        }
        // 2^n is out of range at both ends, so scale by two halves of it. The shift into the
        // exponent field drops the bits of `ROUNDER`.
        let exponent = self.binary(Add, self.bits_of(rounded), bits(2 * EXPONENT_BIAS));
        let half = self.binary(AShr, exponent, bits(1));
        [half, self.binary(Sub, exponent, half)].into_iter().fold(series, |product, exponent| {
            let power = self.binary(Shl, exponent, bits(FRACTION_BITS));
            self.binary(FMul, product, self.cast(BitCast, power, x.get_type()))
        })
    }

    /// `n ln 2 + log(1 + f)`, where `x = 2^n (1 + f)`.
    pub(super) fn log(&self, x: Val<'c>) -> Val<'c> {
        let constant = |value| f32_like(x, value);
        let bits = |value| int(shaped_like(x, self.i32()), value);
        let subnormal = self.compare_floats(OLT, x, constant(f32::MIN_POSITIVE));
        let enlarged = self.binary(FMul, x, constant((1 << FRACTION_BITS) as f32));
        let normal = self.bits_of(self.select(subnormal, enlarged, x));

        let above_least = self.binary(Sub, normal, bits(FRAC_1_SQRT_2.to_bits().into()));
        let n = self.binary(AShr, above_least, bits(FRACTION_BITS));
        let fraction = self.binary(Sub, normal, self.binary(Shl, n, bits(FRACTION_BITS)));
        let f = self.binary(FSub, self.cast(BitCast, fraction, x.get_type()), constant(1.0));
        let n = self.select(subnormal, self.binary(Sub, n, bits(FRACTION_BITS)), n);
        let n = self.cast(SIToFP, n, x.get_type());

        let series = self.multiply_add(self.polynomial(&LOG, f), f, constant(-0.5));
        let series = self.multiply_add(
            series,
            self.binary(FMul, f, f),
            self.binary(FMul, n, constant(LN_2_LOW)),
        );
        let result = self.multiply_add(n, constant(LN_2_HIGH), self.binary(FAdd, series, f));

        let special_cases = [
            (OEQ, f32::INFINITY, f32::INFINITY),
            (OEQ, 0.0, f32::NEG_INFINITY),
            (ULT, 0.0, f32::NAN),
        ];
        special_cases.into_iter().fold(result, |result, (predicate, bound, answer)| {
            self.select(
                self.compare_floats(predicate, x, constant(bound)),
                constant(answer),
                result,
            )
        })
    }

    pub(super) fn tanh(&self, x: Val<'c>) -> Val<'c> {
        let square = self.binary(FMul, x, x);
        let numerator = self.binary(FMul, x, self.polynomial(&TANH_NUMERATOR, square));
        let ratio = self.binary(FDiv, numerator, self.polynomial(&TANH_DENOMINATOR, square));
        // Exactly 1 matters: gelu multiplies `1 + tanh` by an argument of any size.
        let saturated = self.compare_floats(OGE, square, f32_like(x, TANH_LIMIT * TANH_LIMIT));
        self.at_most(self.at_least(self.select(saturated, x, ratio), -1.0), 1.0)
    }

    /// The tail is computed as its distance from 1, because gelu's `1 + erf` keeps nothing else.
    pub(super) fn erf(&self, x: Val<'c>) -> Val<'c> {
        let one = f32_like(x, 1.0);
        let middle = self.binary(FMul, x, self.polynomial(&ERF, self.binary(FMul, x, x)));
        let magnitude = self.intrinsic("llvm.fabs", &[x]);
        let bounded = self.at_most(magnitude, ERF_LIMIT);
        let root = self.polynomial(&ERF_TAIL, self.binary(FSub, bounded, one));
        let square_root = (0..3).fold(root, |root, _| self.binary(FMul, root, root));
        let tail = self.multiply_add(self.negate(square_root), square_root, one);
        let tail = self.intrinsic("llvm.copysign", &[tail, x]);
        self.select(self.compare_floats(OLT, magnitude, one), middle, tail)
    }

    fn polynomial(&self, coefficients: &[f32], x: Val<'c>) -> Val<'c> {
        let terms = coefficients.iter().rev().map(|&coefficient| f32_like(x, coefficient));
        terms.reduce(|sum, term| self.multiply_add(sum, x, term)).expect("tables are not empty")
    }

    /// Keeps NaN.
    fn at_least(&self, x: Val<'c>, low: f32) -> Val<'c> {
        self.select(self.compare_floats(OLT, x, f32_like(x, low)), f32_like(x, low), x)
    }

    /// Keeps NaN.
    fn at_most(&self, x: Val<'c>, high: f32) -> Val<'c> {
        self.select(self.compare_floats(OGT, x, f32_like(x, high)), f32_like(x, high), x)
    }

    fn bits_of(&self, x: Val<'c>) -> Val<'c> {
        self.cast(BitCast, x, shaped_like(x, self.i32()))
    }
}

fn f32_like(shape: Val<'_>, value: f32) -> Val<'_> {
    float(shape.get_type(), value.into())
}
