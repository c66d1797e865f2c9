//! `exp`, `log` and their relatives, and `erf`.
//!
//! Each table, lowest power first, is a minimax fit for `f32` of the final result over the stated
//! interval. Every other series is Taylor's, cut where its terms fall below the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use rt_dialects::arith::FloatPredicate::{Oeq, Ogt, Olt, Uge, Ult};
use rt_dialects::arith::{
    AddF, AddI, CmpF, DivF, MulF, NegF, SIToFP, ShLI, ShRSI, SubF, SubI, TruncI,
};
use rt_dialects::math::{AbsF, CopySign};
use rt_ir::{Type, Value};

use super::super::Scaling;
use super::super::lanewise::Lanewise;
use super::floats::{
    Format, at_least, at_most, from_bits, inverse_factorial, multiply_add, over_shifted,
    polynomial, scale_and_add, to_bits,
};

/// `(exp(r) - 1 - r) / r^2` for `|r| <= ln(2) / 2`.
const EXP: [f64; 5] = [0.49999994, 0.1666652, 0.041668393, 0.008368781, 0.0013814467];
/// Below this, `exp` of an `f32` is 0.
const EXP_UNDERFLOW: f64 = -104.0;
/// Below this, `expm1` rounds to -1.
const EXPM1_FLOOR: f64 = -40.0;
/// `(log(1 + f) - f + f^2 / 2) / f^3` for `1 + f` between `sqrt(1/2)` and `sqrt(2)`.
const LOG: [f64; 8] = [
    0.3333333,
    -0.2500082,
    0.20001227,
    -0.16623357,
    0.14201759,
    -0.13160183,
    0.12761575,
    -0.07634493,
];
/// `erf(x) / x` in `x^2`, for `|x| <= 1`.
#[expect(clippy::approx_constant, reason = "the fit lands next to 2 / sqrt(pi), not on it")]
const ERF: [f64; 6] =
    [1.1283791, -0.37612325, 0.112801805, -0.026711324, 0.004917564, -0.0005631466];
/// The 16th root of `1 - erf(1 + t)`, until `erf` rounds to 1 at [`ERF_LIMIT`]. The root is nearly
/// straight, and is cheaper to undo than a logarithm.
const ERF_TAIL: [f64; 7] = [
    0.8908312,
    -0.14693014,
    -0.034818877,
    0.0047373534,
    0.0016146515,
    -0.00032980923,
    1.2862232e-5,
];
const ERF_LIMIT: f64 = 4.0;

/// What [`LN_2`] lacks of the true logarithm.
const LN_2_TAIL: f64 = 2.3190468138462996e-17;

/// `ln 2` as a sum. The first term has so few bits that its product with any exponent is exact.
fn ln_2_parts(format: Format) -> [f64; 2] {
    let cleared_bits = format.pick(41, 21);
    let high = f64::from_bits(LN_2.to_bits() >> cleared_bits << cleared_bits);
    [high, LN_2 - high + LN_2_TAIL]
}

/// `x` as `n ln 2 + r`.
struct Reduced {
    /// `n` plus the format's rounder.
    rounded: Value,
    n: Value,
    r: Value,
}

impl Reduced {
    fn of(b: &mut Lanewise, x: Value) -> Reduced {
        let format = Format::of(b, x);
        let [high, low] = ln_2_parts(format);
        let rounder = b.float(format.rounder(), x);
        let rounded = scale_and_add(b, x, LOG2_E, rounder);
        let n = b.value(SubF::new(rounded, rounder));
        let r = scale_and_add(b, n, -high, x);
        Reduced { rounded, n, r: scale_and_add(b, n, -low, r) }
    }
}

/// `x`, or a little more than the largest number whose `exp` is finite.
fn until_overflow(b: &mut Lanewise, x: Value) -> Value {
    let limit = Format::of(b, x).pick(89.0, 710.0);
    at_most(b, x, limit)
}

/// The power of two with the `biased` exponent. The shift drops any bits of the rounder.
fn power_of_two(b: &mut Lanewise, biased: Value, format: Format) -> Value {
    let bits = b.with_integer(ShLI::new, biased, format.fraction_bits());
    from_bits(b, bits, format)
}

/// `2^n * exp(r)`.
pub fn exp(b: &mut Lanewise, x: Value, scaling: Option<Scaling>) -> Value {
    let format = Format::of(b, x);
    // Intel's cores take some 150 cycles over a product that underflows, and a masked softmax is
    // full of such. So those lanes are not multiplied, or else by an exact zero.
    let scaling = scaling.filter(|it| b.lanes() == Some(it.lanes) && format == Format::Single);
    let mut x = until_overflow(b, x);
    if scaling.is_none() {
        x = at_least(b, x, -2.0 * format.exponent_bias() as f64 * LN_2);
    }
    let Reduced { rounded, n, r } = Reduced::of(b, x);
    let terms =
        format.pick([&[1.0, 1.0], &EXP[..]].concat(), (0..=13).map(inverse_factorial).collect());
    let series = polynomial(b, &terms, r);

    if let Some(scaling) = scaling {
        let is_nonzero = b.compare_float(Uge, x, EXP_UNDERFLOW);
        return (scaling.build)(b, [series, n, is_nonzero]);
    }
    // 2^n is out of range at both ends, so scale by two halves of it.
    let bits = to_bits(b, rounded);
    let exponent = b.with_integer(AddI::new, bits, 2 * format.exponent_bias());
    let half = b.with_integer(ShRSI::new, exponent, 1);
    let rest = b.value(SubI::new(exponent, half));
    let mut product = series;
    for exponent in [half, rest] {
        let power = power_of_two(b, exponent, format);
        product = b.value(MulF::new(product, power));
    }
    product
}

/// `2^n * expm1(r) + (2^n - 1)`. It is computed as twice its half, since `2^n` itself may overflow.
pub fn expm1(b: &mut Lanewise, x: Value) -> Value {
    let format = Format::of(b, x);
    let bounded = until_overflow(b, x);
    let bounded = at_least(b, bounded, EXPM1_FLOOR);
    let Reduced { rounded, r, .. } = Reduced::of(b, bounded);
    let terms: Vec<f64> = (2..=format.pick(8, 14)).map(inverse_factorial).collect();
    let (series, square) = (polynomial(b, &terms, r), b.value(MulF::new(r, r)));
    let small = multiply_add(b, series, square, r);

    let bits = to_bits(b, rounded);
    let exponent = b.with_integer(AddI::new, bits, format.exponent_bias() - 1);
    let half_power = power_of_two(b, exponent, format);
    let large = b.with_float(SubF::new, half_power, 0.5);
    let half = multiply_add(b, half_power, small, large);
    let result = b.value(AddF::new(half, half));
    // Halving would lose the last bit of a subnormal, and the sum the sign of a zero.
    let magnitude = b.value(AbsF::new(x));
    b.select_by((magnitude, Olt, 0.25 / format.least_whole()), x, result)
}

/// `n ln 2 + log(1 + f)`, where `x = 2^n (1 + f)`.
pub fn log(b: &mut Lanewise, x: Value) -> Value {
    let format = Format::of(b, x);
    let fraction_bits = format.fraction_bits();
    let is_subnormal =
        b.compare_float(Olt, x, format.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE));
    let enlarged = b.with_float(MulF::new, x, format.least_whole());
    let normal = b.select(is_subnormal, enlarged, x);
    let bits = to_bits(b, normal);

    let least =
        format.pick((FRAC_1_SQRT_2 as f32).to_bits().into(), FRAC_1_SQRT_2.to_bits() as i64);
    let above_least = b.with_integer(SubI::new, bits, least);
    let n = b.with_integer(ShRSI::new, above_least, fraction_bits);
    let exponent_field = b.with_integer(ShLI::new, n, fraction_bits);
    let fraction_field = b.value(SubI::new(bits, exponent_field));
    let fraction = from_bits(b, fraction_field, format);
    let f = b.with_float(SubF::new, fraction, 1.0);
    let n_of_subnormal = b.with_integer(SubI::new, n, fraction_bits);
    let mut n = b.select(is_subnormal, n_of_subnormal, n);
    if format == Format::Double {
        // Few CPUs convert vectors of `i64`.
        n = b.cast(TruncI::new(n), Type::int(32));
    }
    let n = b.cast(SIToFP::new(n), format.element());

    let series = log_series(b, f);
    let square = b.value(MulF::new(f, f));
    let [high, low] = ln_2_parts(format);
    let low = b.with_float(MulF::new, n, low);
    let small_terms = multiply_add(b, series, square, low);
    let log_of_fraction = b.value(AddF::new(small_terms, f));
    let mut result = scale_and_add(b, n, high, log_of_fraction);

    let special_cases =
        [(Oeq, f64::INFINITY, f64::INFINITY), (Oeq, 0.0, f64::NEG_INFINITY), (Ult, 0.0, f64::NAN)];
    for (predicate, bound, answer) in special_cases {
        let applies = b.compare_float(predicate, x, bound);
        let answer = b.float(answer, x);
        result = b.select(applies, answer, result);
    }
    result
}

/// `(log(1 + f) - f) / f^2`.
fn log_series(b: &mut Lanewise, f: Value) -> Value {
    if Format::of(b, f) == Format::Single {
        return polynomial(b, &[&[-0.5], &LOG[..]].concat(), f);
    }
    // With `d = 1 / (2 + f)` and `s = f d`, the logarithm is `2 atanh(s)`, whose series is short.
    // Its first term is `2s = f - f^2 d`.
    let one = b.float(1.0, f);
    let d = over_shifted(b, one, f, 2.0);
    let s = b.value(MulF::new(f, d));
    let square = b.value(MulF::new(s, s));
    let terms: Vec<f64> = (1..=10).map(|k| 2.0 / f64::from(2 * k + 1)).collect();
    let (series, weight) = (polynomial(b, &terms, square), b.value(MulF::new(s, d)));
    let minus_one = b.float(-1.0, f);
    let factor = multiply_add(b, series, weight, minus_one);
    b.value(MulF::new(factor, d))
}

/// The logarithm of the rounded `1 + x`, corrected for what that rounding lost.
pub fn log1p(b: &mut Lanewise, x: Value) -> Value {
    let sum = b.with_float(AddF::new, x, 1.0);
    let rough = log(b, sum);
    let kept = b.with_float(SubF::new, sum, 1.0);
    let lost = b.value(SubF::new(x, kept));
    let correction = b.value(DivF::new(lost, sum));
    let corrected = b.value(AddF::new(rough, correction));
    // The correction is NaN where the sum is 0 or infinite.
    let magnitude = b.value(AbsF::new(lost));
    let result = b.select_by((magnitude, Ogt, 0.0), corrected, rough);
    b.select_by((sum, Oeq, 1.0), x, result)
}

/// The tail is computed as its distance from 1, because gelu's `1 + erf` keeps nothing else.
pub fn erf(b: &mut Lanewise, x: Value) -> Value {
    let one = b.float(1.0, x);
    let square = b.value(MulF::new(x, x));
    let factor = polynomial(b, &ERF, square);
    let middle = b.value(MulF::new(x, factor));

    let magnitude = b.value(AbsF::new(x));
    let bounded = at_most(b, magnitude, ERF_LIMIT);
    let excess = b.value(SubF::new(bounded, one));
    let mut root = polynomial(b, &ERF_TAIL, excess);
    // Three squarings take the 16th root to the square root.
    for _ in 0..3 {
        root = b.value(MulF::new(root, root));
    }
    let negated = b.value(NegF::new(root));
    let tail = multiply_add(b, negated, root, one);
    let tail = b.value(CopySign::new(tail, x));

    let is_middle = b.value(CmpF::new(Olt, magnitude, one));
    b.select(is_middle, middle, tail)
}
