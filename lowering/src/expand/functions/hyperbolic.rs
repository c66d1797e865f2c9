//! The hyperbolic functions and their inverses, from `expm1` and `log1p` so that nothing cancels.

use std::f64::consts::LN_2;

use rt_dialects::arith::FloatPredicate::{Oge, Ogt, Olt};
use rt_dialects::arith::{AddF, DivF, MulF, SubF};
use rt_dialects::math::{AbsF, CopySign, Sqrt};
use rt_ir::Value;

use super::super::lanewise::Lanewise;
use super::exponential::{exp, expm1, log1p};
use super::floats::{Format, at_least, at_most, multiply_add, over_shifted, polynomial};

/// `tanh(x) / x` of an `f32` is the ratio of these minimax fits in `x^2`,
/// until it rounds to 1 at [`TANH_LIMIT`].
const TANH_NUMERATOR: [f64; 5] = [1.0, 0.1338398, 0.0034989966, 2.0661273e-5, 1.3419836e-8];
const TANH_DENOMINATOR: [f64; 5] = [1.0, 0.467173, 0.025890209, 0.00032910393, 7.804735e-7];
const TANH_LIMIT: f64 = 9.0;
/// From here on, `tanh` of an `f64` rounds to 1.
const DOUBLE_TANH_LIMIT: f64 = 20.0;

pub fn tanh(b: &mut Lanewise, x: Value) -> Value {
    if Format::of(b, x) == Format::Single {
        return single_tanh(b, x);
    }
    let magnitude = b.value(AbsF::new(x));
    let bounded = at_most(b, magnitude, DOUBLE_TANH_LIMIT);
    let doubled = b.value(AddF::new(bounded, bounded));
    let t = expm1(b, doubled);
    let ratio = over_shifted(b, t, t, 2.0);
    b.value(CopySign::new(ratio, x))
}

fn single_tanh(b: &mut Lanewise, x: Value) -> Value {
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

/// `t (1 + 1 / (t + 1)) / 2`, where `t = expm1(|x|)`. That overflows before the result does, so it is
/// `h (h + 2)`, where `h = expm1(|x| / 2)`.
pub fn sinh(b: &mut Lanewise, x: Value) -> Value {
    let magnitude = b.value(AbsF::new(x));
    let half = b.with_float(MulF::new, magnitude, 0.5);
    let h = expm1(b, half);
    let (one, h_plus_two) = (b.float(1.0, x), b.with_float(AddF::new, h, 2.0));
    let t = b.value(MulF::new(h, h_plus_two));
    let decay = over_shifted(b, one, t, 1.0);
    let half_h = b.with_float(MulF::new, h, 0.5);
    let half_t = b.value(MulF::new(half_h, h_plus_two));
    let factor = b.value(AddF::new(decay, one));
    let result = b.value(MulF::new(half_t, factor));
    let result = b.select_by((magnitude, Olt, 1.0 / Format::of(b, x).least_whole()), x, result);
    b.value(CopySign::new(result, x))
}

/// `(h^2 + 1 / h^2) / 2`, where `h = exp(|x| / 2)`.
pub fn cosh(b: &mut Lanewise, x: Value) -> Value {
    let magnitude = b.value(AbsF::new(x));
    let half = b.with_float(MulF::new, magnitude, 0.5);
    let h = exp(b, half, None);
    let half_h = b.with_float(MulF::new, h, 0.5);
    let (large, quarter) = (b.value(MulF::new(half_h, h)), b.float(0.25, x));
    let small = b.value(DivF::new(quarter, large));
    b.value(AddF::new(large, small))
}

/// `log1p(a + a^2 / (1 + sqrt(1 + a^2)))`, where `a = |x|`.
pub fn asinh(b: &mut Lanewise, x: Value) -> Value {
    let a = b.value(AbsF::new(x));
    let square = b.value(MulF::new(a, a));
    let radicand = b.with_float(AddF::new, square, 1.0);
    let root = b.value(Sqrt::new(radicand));
    let excess = over_shifted(b, square, root, 1.0);
    let argument = b.value(AddF::new(a, excess));
    let result = log1p_unless_huge(b, argument, a);
    b.value(CopySign::new(result, x))
}

/// `log1p(t + sqrt(t^2 + 2t))`, where `t = x - 1`.
pub fn acosh(b: &mut Lanewise, x: Value) -> Value {
    let t = b.with_float(SubF::new, x, 1.0);
    let doubled = b.value(AddF::new(t, t));
    let radicand = multiply_add(b, t, t, doubled);
    let root = b.value(Sqrt::new(radicand));
    let argument = b.value(AddF::new(t, root));
    let (result, nan) = (log1p_unless_huge(b, argument, x), b.float(f64::NAN, x));
    b.select_by((x, Olt, 1.0), nan, result)
}

/// `log1p(argument)`, where `argument` is about `2x`. A huge `x` has overflowed on the way to it,
/// and gives `log(2x)`.
fn log1p_unless_huge(b: &mut Lanewise, argument: Value, x: Value) -> Value {
    let is_huge = b.compare_float(Ogt, x, 4.0 * Format::of(b, x).least_whole());
    let argument = b.select(is_huge, x, argument);
    let result = log1p(b, argument);
    let of_double = b.with_float(AddF::new, result, LN_2);
    b.select(is_huge, of_double, result)
}

/// `log1p(2a / (1 - a)) / 2`, where `a = |x|`.
pub fn atanh(b: &mut Lanewise, x: Value) -> Value {
    let (a, one) = (b.value(AbsF::new(x)), b.float(1.0, x));
    let (doubled, distance) = (b.value(AddF::new(a, a)), b.value(SubF::new(one, a)));
    let ratio = b.value(DivF::new(doubled, distance));
    let twice = log1p(b, ratio);
    let result = b.with_float(MulF::new, twice, 0.5);
    let (result, nan) = (b.value(CopySign::new(result, x)), b.float(f64::NAN, x));
    b.select_by((a, Ogt, 1.0), nan, result)
}
