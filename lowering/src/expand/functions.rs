//! `exp`, `log`, `tanh` and `erf` of `f32` lanes, as straight-line vector code.
//!
//! A library would be called once for each lane. Each table, lowest power first, is a minimax fit of the
//! final result over the stated interval. `exp` and `log` are within 2 units in the last place,
//! `erf` within 4 (and 1 beyond 2), and `tanh` within 8. Infinities, NaNs, signed zeros and
//! subnormals behave as in libm.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use rt_dialects::arith::FloatPredicate::{Oeq, Oge, Ogt, Olt, Uge, Ult};
use rt_dialects::arith::{
    AddF, AddI, Bitcast, CmpF, DivF, ExtF, FastMath, MulF, NegF, SIToFP, ShLI, ShRSI, SubF, SubI,
    TruncF,
};
use rt_dialects::math::{AbsF, CopySign, Erf, Exp, Log, Tanh};
use rt_dialects::vector::Fma;
use rt_ir::definition::Fields;
use rt_ir::{Diagnostic, Module, Op, Result, Type, Value};
use rt_passes::conversion::{Conversion, ConversionTarget};
use rt_runtime::DType;

use super::Scaling;
use super::lanewise::{Lanewise, is_expandable};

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

/// `ln 2` with its last 12 bits clear, so that its product with any exponent is exact.
const LN_2_HIGH: f32 = f32::from_bits(LN_2.to_bits() & !0xfff);
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
const FRACTION_BITS: i64 = 23;
const EXPONENT_BIAS: i64 = 127;
/// Adding this rounds a small float to an integer, which then sits in the sum's low bits.
const ROUNDER: f32 = (3 << (FRACTION_BITS - 1)) as f32;

pub fn expand(
    module: &mut Module,
    root: Op,
    scaling: Option<Scaling>,
) -> Result<(), Vec<Diagnostic>> {
    let is_expanded = |module: &Module, op| {
        (module.is::<Exp>(op)
            || module.is::<Log>(op)
            || module.is::<Tanh>(op)
            || module.is::<Erf>(op))
            && is_expandable(module, op)
            && matches!(
                module.ty(module.result(op)).dtype(),
                Some(DType::F32 | DType::F16 | DType::BF16)
            )
    };
    let mut conversion = Conversion::new(ConversionTarget::default().illegal_if(is_expanded));
    add::<Exp>(&mut conversion, move |b, x| exp(b, x, scaling));
    add::<Log>(&mut conversion, log);
    add::<Tanh>(&mut conversion, tanh);
    add::<Erf>(&mut conversion, erf);
    conversion.apply(module, root, &mut ())
}

/// Adds the pattern that computes `T` with `function`, in `f32`.
fn add<T: Fields>(
    conversion: &mut Conversion,
    function: impl Fn(&mut Lanewise, Value) -> Value + 'static,
) {
    conversion.add(move |cx, _: T| {
        let op = cx.op();
        let x = cx.module.operands(op)[0];
        let element = cx.module.ty(x).element();
        let b = &mut Lanewise::before(cx.module, op);
        if element == DType::F32.into() {
            return Ok(function(b, x));
        }
        let wide = b.cast(ExtF::new(x), DType::F32.into());
        let result = function(b, wide);
        Ok(b.cast(TruncF::new(result), element))
    });
}

/// `2^n * exp(r)`, where `x = n ln 2 + r`.
fn exp(b: &mut Lanewise, x: Value, scaling: Option<Scaling>) -> Value {
    // Intel's cores take some 150 cycles over a product that underflows, and a masked softmax is
    // full of such. So those lanes are not multiplied, or else by an exact zero.
    let scaling = scaling.filter(|scaling| b.lanes() == Some(scaling.lanes));
    let mut x = at_most(b, x, EXP_OVERFLOW);
    if scaling.is_none() {
        x = at_least(b, x, -2.0 * EXPONENT_BIAS as f32 * LN_2);
    }
    let rounder = b.float(ROUNDER, x);
    let rounded = scale_and_add(b, x, LOG2_E, rounder);
    let n = b.value(SubF::new(rounded, rounder));
    let r = scale_and_add(b, n, -LN_2_HIGH, x);
    let r = scale_and_add(b, n, -LN_2_LOW, r);
    let series = polynomial(b, &[&[1.0, 1.0], &EXP[..]].concat(), r);

    if let Some(scaling) = scaling {
        let is_nonzero = b.compare_float(Uge, x, EXP_UNDERFLOW);
        return (scaling.build)(b, [series, n, is_nonzero]);
    }
    // 2^n is out of range at both ends, so scale by two halves of it. The shift into the exponent
    // field drops the bits of `ROUNDER`.
    let bits = to_bits(b, rounded);
    let exponent = b.with_integer(AddI::new, bits, 2 * EXPONENT_BIAS);
    let half = b.with_integer(ShRSI::new, exponent, 1);
    let rest = b.value(SubI::new(exponent, half));
    let mut product = series;
    for exponent in [half, rest] {
        let bits = b.with_integer(ShLI::new, exponent, FRACTION_BITS);
        let power = from_bits(b, bits);
        product = b.value(MulF::new(product, power));
    }
    product
}

/// `n ln 2 + log(1 + f)`, where `x = 2^n (1 + f)`.
fn log(b: &mut Lanewise, x: Value) -> Value {
    let is_subnormal = b.compare_float(Olt, x, f32::MIN_POSITIVE);
    let enlarged = b.with_float(MulF::new, x, (1 << FRACTION_BITS) as f32);
    let normal = b.select(is_subnormal, enlarged, x);
    let bits = to_bits(b, normal);

    let above_least = b.with_integer(SubI::new, bits, FRAC_1_SQRT_2.to_bits().into());
    let n = b.with_integer(ShRSI::new, above_least, FRACTION_BITS);
    let exponent_bits = b.with_integer(ShLI::new, n, FRACTION_BITS);
    let fraction_bits = b.value(SubI::new(bits, exponent_bits));
    let fraction = from_bits(b, fraction_bits);
    let f = b.with_float(SubF::new, fraction, 1.0);
    let n_of_subnormal = b.with_integer(SubI::new, n, FRACTION_BITS);
    let n = b.select(is_subnormal, n_of_subnormal, n);
    let n = b.cast(SIToFP::new(n), DType::F32.into());

    let series = polynomial(b, &[&[-0.5], &LOG[..]].concat(), f);
    let square = b.value(MulF::new(f, f));
    let low = b.with_float(MulF::new, n, LN_2_LOW);
    let small_terms = multiply_add(b, series, square, low);
    let log_of_fraction = b.value(AddF::new(small_terms, f));
    let mut result = scale_and_add(b, n, LN_2_HIGH, log_of_fraction);

    let special_cases =
        [(Oeq, f32::INFINITY, f32::INFINITY), (Oeq, 0.0, f32::NEG_INFINITY), (Ult, 0.0, f32::NAN)];
    for (predicate, bound, answer) in special_cases {
        let applies = b.compare_float(predicate, x, bound);
        let answer = b.float(answer, x);
        result = b.select(applies, answer, result);
    }
    result
}

fn tanh(b: &mut Lanewise, x: Value) -> Value {
    let square = b.value(MulF::new(x, x));
    let factor = polynomial(b, &TANH_NUMERATOR, square);
    let numerator = b.value(MulF::new(x, factor));
    let denominator = polynomial(b, &TANH_DENOMINATOR, square);
    let ratio = b.value(DivF::new(numerator, denominator));
    // Exactly 1 matters: gelu multiplies `1 + tanh` by an argument of any size.
    let is_saturated = b.compare_float(Oge, square, TANH_LIMIT * TANH_LIMIT);
    let unbounded = b.select(is_saturated, x, ratio);
    let raised = at_least(b, unbounded, -1.0);
    at_most(b, raised, 1.0)
}

/// The tail is computed as its distance from 1, because gelu's `1 + erf` keeps nothing else.
fn erf(b: &mut Lanewise, x: Value) -> Value {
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

/// By Horner's rule. The lowest power comes first.
fn polynomial(b: &mut Lanewise, coefficients: &[f32], x: Value) -> Value {
    let (&highest, others) = coefficients.split_last().expect("tables are not empty");
    let mut sum = b.float(highest, x);
    for &coefficient in others.iter().rev() {
        let term = b.float(coefficient, x);
        sum = multiply_add(b, sum, x, term);
    }
    sum
}

/// `lhs * rhs + acc`, which is fused where the machine can.
fn multiply_add(b: &mut Lanewise, lhs: Value, rhs: Value, acc: Value) -> Value {
    if b.lanes().is_some() {
        return b.value(Fma { lhs, rhs, acc });
    }
    let product = b.value(MulF { lhs, rhs, fastmath: FastMath::CONTRACT });
    b.value(AddF { lhs: product, rhs: acc, fastmath: FastMath::CONTRACT })
}

fn scale_and_add(b: &mut Lanewise, x: Value, factor: f32, acc: Value) -> Value {
    let factor = b.float(factor, x);
    multiply_add(b, x, factor, acc)
}

/// Keeps NaN.
fn at_least(b: &mut Lanewise, x: Value, low: f32) -> Value {
    let low = b.float(low, x);
    let is_below = b.value(CmpF::new(Olt, x, low));
    b.select(is_below, low, x)
}

/// Keeps NaN.
fn at_most(b: &mut Lanewise, x: Value, high: f32) -> Value {
    let high = b.float(high, x);
    let is_above = b.value(CmpF::new(Ogt, x, high));
    b.select(is_above, high, x)
}

fn to_bits(b: &mut Lanewise, x: Value) -> Value {
    b.cast(Bitcast::new(x), Type::int(32))
}

fn from_bits(b: &mut Lanewise, bits: Value) -> Value {
    b.cast(Bitcast::new(bits), DType::F32.into())
}
