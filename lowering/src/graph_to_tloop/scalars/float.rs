//! Arithmetic on floats.

use std::f64::consts::FRAC_1_SQRT_2;

use rt_dialects::arith::{self, FloatPredicate};
use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_dialects::math;

use super::{Number, Scalars, apply};
use crate::nests::Body;

pub fn unary(body: &mut Body, kind: UnaryKind, x: Number) -> Number {
    use UnaryKind::*;
    let op = match kind {
        Neg => apply::<arith::NegF>,
        Abs => apply::<math::AbsF>,
        Floor => apply::<math::Floor>,
        Ceil => apply::<math::Ceil>,
        Round => apply::<math::RoundEven>,
        Exp => apply::<math::Exp>,
        Expm1 => apply::<math::ExpM1>,
        Log => apply::<math::Log>,
        Log1p => apply::<math::Log1p>,
        Sqrt => apply::<math::Sqrt>,
        Tanh => apply::<math::Tanh>,
        Erf => apply::<math::Erf>,
        Erfc => apply::<math::Erfc>,
        Sin => apply::<math::Sin>,
        Cos => apply::<math::Cos>,
        Tan => apply::<math::Tan>,
        Asin => apply::<math::Asin>,
        Acos => apply::<math::Acos>,
        Atan => apply::<math::Atan>,
        Sinh => apply::<math::Sinh>,
        Cosh => apply::<math::Cosh>,
        Asinh => apply::<math::Asinh>,
        Acosh => apply::<math::Acosh>,
        Atanh => apply::<math::Atanh>,
        Relu => return with_constant(body, BinaryKind::Max, x, 0.0),
        Sign => return sign(body, x),
        Sigmoid => return sigmoid(body, x),
        Gelu => {
            let argument = with_constant(body, BinaryKind::Mul, x, FRAC_1_SQRT_2);
            return gelu(body, x, Erf, argument);
        }
        GeluTanh => {
            let [linear, cubic] = UnaryKind::GELU_TANH_TERMS;
            let square = binary(body, BinaryKind::Mul, x, x);
            let factor = affine(body, square, cubic, linear);
            let argument = binary(body, BinaryKind::Mul, x, factor);
            return gelu(body, x, Tanh, argument);
        }
        Softplus => return softplus(body, x),
        IsNan => return body.compare(CompareKind::Ne, x, x),
        IsInf => {
            let (magnitude, infinity) = (unary(body, Abs, x), body.float(f64::INFINITY, x.dtype));
            return body.compare(CompareKind::Eq, magnitude, infinity);
        }
        _ => unreachable!("the type rule refuses floats"),
    };
    op(body, &[x])
}

pub fn binary(body: &mut Body, kind: BinaryKind, a: Number, b: Number) -> Number {
    use BinaryKind::*;
    let op = match (kind, constant(body, b)) {
        (Add, _) => apply::<arith::AddF>,
        (Sub, _) => apply::<arith::SubF>,
        (Mul, _) => apply::<arith::MulF>,
        (Div, _) => apply::<arith::DivF>,
        (Rem, _) => apply::<arith::RemF>,
        (Mod, _) => return modulo(body, a, b),
        (FloorDiv, _) => {
            let quotient = binary(body, Div, a, b);
            return unary(body, UnaryKind::Floor, quotient);
        }
        (Pow, Some(power @ (1.0 | 2.0 | 3.0 | 4.0))) => {
            return (1..power as u8).fold(a, |so_far, _| binary(body, Mul, so_far, a));
        }
        (Pow, _) => apply::<math::PowF>,
        // Against a number, a comparison keeps NaN, and is one instruction instead of several.
        (Min | Max, Some(limit)) if !limit.is_nan() => {
            let is_past =
                body.compare(if kind == Min { CompareKind::Gt } else { CompareKind::Lt }, a, b);
            return body.select(is_past, b, a);
        }
        (Min, _) => apply::<arith::MinimumF>,
        (Max, _) => apply::<arith::MaximumF>,
        _ => unreachable!("the type rule refuses floats"),
    };
    op(body, &[a, b])
}

pub fn predicate(kind: CompareKind) -> FloatPredicate {
    match kind {
        CompareKind::Eq => FloatPredicate::Oeq,
        CompareKind::Ne => FloatPredicate::Une,
        CompareKind::Lt => FloatPredicate::Olt,
        CompareKind::Le => FloatPredicate::Ole,
        CompareKind::Gt => FloatPredicate::Ogt,
        CompareKind::Ge => FloatPredicate::Oge,
    }
}

fn constant(body: &Body, x: Number) -> Option<f64> {
    body.module.producer::<arith::Constant>(x.value)?.value.as_float()
}

fn with_constant(body: &mut Body, kind: BinaryKind, x: Number, constant: f64) -> Number {
    let constant = body.float(constant, x.dtype);
    binary(body, kind, x, constant)
}

fn affine(body: &mut Body, x: Number, scale: f64, shift: f64) -> Number {
    let scaled = with_constant(body, BinaryKind::Mul, x, scale);
    with_constant(body, BinaryKind::Add, scaled, shift)
}

/// `x * (1 + curve(argument)) / 2`.
fn gelu(body: &mut Body, x: Number, curve: UnaryKind, argument: Number) -> Number {
    let curve = unary(body, curve, argument);
    let gate = affine(body, curve, 0.5, 0.5);
    binary(body, BinaryKind::Mul, x, gate)
}

fn sign(body: &mut Body, x: Number) -> Number {
    let [minus_one, zero, one] = [-1.0, 0.0, 1.0].map(|value| body.float(value, x.dtype));
    let (is_below, is_above) =
        (body.compare(CompareKind::Lt, x, zero), body.compare(CompareKind::Gt, x, zero));
    let rest = body.select(is_below, minus_one, x);
    body.select(is_above, one, rest)
}

fn sigmoid(body: &mut Body, x: Number) -> Number {
    let negated = unary(body, UnaryKind::Neg, x);
    let (power, one) = (unary(body, UnaryKind::Exp, negated), body.float(1.0, x.dtype));
    let divisor = binary(body, BinaryKind::Add, power, one);
    binary(body, BinaryKind::Div, one, divisor)
}

/// `max(x, 0) + log(1 + e^-|x|)`, which cannot overflow.
fn softplus(body: &mut Body, x: Number) -> Number {
    let steps = [UnaryKind::Abs, UnaryKind::Neg, UnaryKind::Exp, UnaryKind::Log1p];
    let excess = steps.into_iter().fold(x, |so_far, step| unary(body, step, so_far));
    let positive_part = unary(body, UnaryKind::Relu, x);
    binary(body, BinaryKind::Add, positive_part, excess)
}

/// The remainder with the sign of `b`, which a zero takes too.
fn modulo(body: &mut Body, a: Number, b: Number) -> Number {
    let remainder = binary(body, BinaryKind::Rem, a, b);
    let signed = apply::<math::CopySign>(body, &[remainder, b]);
    let has_right_sign = body.compare(CompareKind::Eq, signed, remainder);
    let shifted = binary(body, BinaryKind::Add, remainder, b);
    body.select(has_right_sign, signed, shifted)
}
