//! Powers and remainders of `f32`. Both are computed in `f64`, whose extra digits they need.

use rt_dialects::arith::FloatPredicate::{Oeq, Ogt, Olt, One, Uge, Une};
use rt_dialects::arith::{AndI, CmpF, DivF, ExtF, MulF, OrI, RemF, SubF, TruncF};
use rt_dialects::math::{AbsF, CopySign, Trunc};
use rt_ir::Value;

use super::super::lanewise::Lanewise;
use super::exponential::{exp, log};
use super::floats::Format;
use super::unless_unusual;

/// Below this, a quotient's whole part is right, and its product with the divisor is exact.
const MAX_QUOTIENT: f64 = (1 << 24) as f64;

fn widen(b: &mut Lanewise, x: Value) -> Value {
    b.cast(ExtF::new(x), Format::Double.element())
}

fn narrow(b: &mut Lanewise, x: Value) -> Value {
    b.cast(TruncF::new(x), Format::Single.element())
}

/// `exp(y log |x|)`, with the sign and the special cases of C's `pow`.
pub fn pow(b: &mut Lanewise, x: Value, y: Value) -> Value {
    let base = b.value(AbsF::new(x));
    let (wide_base, wide_y) = (widen(b, base), widen(b, y));
    let logarithm = log(b, wide_base);
    let exponent = b.value(MulF::new(logarithm, wide_y));
    let magnitude = exp(b, exponent, None);
    let magnitude = narrow(b, magnitude);
    // The exponent is NaN where one of its factors is 0 and the other is not finite.
    let one = b.float(1.0, x);
    let magnitude = b.select_by((base, Oeq, 1.0), one, magnitude);
    let magnitude = b.select_by((y, Oeq, 0.0), one, magnitude);

    let (whole, half) = (b.value(Trunc::new(y)), b.with_float(MulF::new, y, 0.5));
    let whole_half = b.value(Trunc::new(half));
    let is_not_even = b.value(CmpF::new(One, whole_half, half));
    let is_fraction = b.value(CmpF::new(Une, whole, y));
    let signed = b.value(CopySign::new(magnitude, x));
    let of_whole = b.select(is_not_even, signed, magnitude);

    let (is_negative, is_finite) =
        (b.compare_float(Olt, x, 0.0), b.compare_float(Ogt, x, f64::NEG_INFINITY));
    let (has_no_root, nan) = (b.value(AndI::new(is_negative, is_finite)), b.float(f64::NAN, x));
    let of_fraction = b.select(has_no_root, nan, magnitude);
    b.select(is_fraction, of_fraction, of_whole)
}

/// `x - y trunc(x / y)`, exactly.
pub fn remainder(b: &mut Lanewise, x: Value, y: Value) -> Value {
    let (wide_x, wide_y) = (widen(b, x), widen(b, y));
    let quotient = b.value(DivF::new(wide_x, wide_y));
    let whole = b.value(Trunc::new(quotient));
    let product = b.value(MulF::new(whole, wide_y));
    let rest = b.value(SubF::new(wide_x, product));
    let rest = narrow(b, rest);
    let result = b.value(CopySign::new(rest, x));

    let (size, divisor) = (b.value(AbsF::new(whole)), b.value(AbsF::new(y)));
    let is_huge = b.compare_float(Uge, size, MAX_QUOTIENT);
    let is_endless = b.compare_float(Oeq, divisor, f64::INFINITY);
    let is_unusual = b.value(OrI::new(is_huge, is_endless));
    unless_unusual::<RemF>(b, is_unusual, &[x, y], result)
}
