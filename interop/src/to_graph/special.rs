//! Special functions, from the graph's arithmetic.

use std::f64::consts::{PI, TAU};

use rt_dialects::graph::UnaryKind;
use rt_import::Builder;
use rt_ir::Value;
use rt_tensor::DType;

/// How far an argument is moved up before an asymptotic series is used. From 10 on, the series
/// below are good to 1e-15.
const SHIFT: i64 = 10;

/// Stirling's series for the logarithm of the gamma function: the factors of `1/x`, `1/x^3` and on.
const STIRLING: [f64; 6] =
    [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360360.0];

/// The derivative of that series, negated: the factors of `1/x^2`, `1/x^4` and on.
const STIRLING_SLOPE: [f64; 6] =
    [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32760.0];

/// From M. Giles, "Approximating the erfinv function" (2010), for single precision. With
/// `w = -log(1 - x*x)`, these are in `w - 2.5` where `w < 5`, and else in `sqrt(w) - 3`.
const ERF_INV_MIDDLE: [f64; 9] = [
    1.50140941,
    0.246640727,
    -0.00417768164,
    -0.00125372503,
    0.00021858087,
    -4.39150654e-06,
    -3.5233877e-06,
    3.43273939e-07,
    2.81022636e-08,
];
const ERF_INV_TAILS: [f64; 9] = [
    2.83297682,
    1.00167406,
    0.00943887047,
    -0.0076224613,
    0.00573950773,
    -0.00367342844,
    0.00134934322,
    0.000100950558,
    -0.000200214257,
];

/// The logarithm of the gamma function's magnitude.
pub fn log_gamma(b: &mut Builder, x: Value) -> Value {
    let wide = b.cast(x, DType::F64);
    let (is_reflected, z) = reflect(b, wide);
    let shifted = b.add(z, SHIFT);
    let (logarithm, inverse) = (b.unary(UnaryKind::Log, shifted), b.div(1, shifted));

    // gamma(z) is gamma(shifted) over z (z + 1) ..., whose factors are scaled so as not to overflow.
    let mut product = b.mul(z, inverse);
    for step in 1..SHIFT {
        let factor = b.add(z, step);
        let scaled = b.mul(factor, inverse);
        product = b.mul(product, scaled);
    }
    let (power, square) = (b.sub(z, 0.5), b.mul(inverse, inverse));
    let (leading, series) = (b.mul(power, logarithm), polynomial(b, square, &STIRLING));
    let (tail, divisor) = (b.mul(series, inverse), b.unary(UnaryKind::Log, product));
    let sum = b.sub(leading, shifted);
    let sum = b.add(sum, tail);
    let sum = b.sub(sum, divisor);
    let direct = b.add(sum, TAU.ln() / 2.0);

    // gamma(x) gamma(1 - x) is pi / sin(pi x).
    let angle = reduced_angle(b, wide);
    let sine = b.unary(UnaryKind::Sin, angle);
    let sine = b.unary(UnaryKind::Abs, sine);
    let sine = b.unary(UnaryKind::Log, sine);
    let both = b.sub(PI.ln(), sine);
    let reflected = b.sub(both, direct);
    let result = b.select(is_reflected, reflected, direct);
    let is_infinite = b.unary(UnaryKind::IsInf, wide);
    let result = b.select(is_infinite, f64::INFINITY, result);
    b.cast_like(result, x)
}

/// The derivative of [`log_gamma`]. It is NaN at its poles.
pub fn digamma(b: &mut Builder, x: Value) -> Value {
    let wide = b.cast(x, DType::F64);
    let (is_reflected, z) = reflect(b, wide);
    let shifted = b.add(z, SHIFT);
    let (logarithm, inverse) = (b.unary(UnaryKind::Log, shifted), b.div(1, shifted));
    let (half, square) = (b.mul(inverse, 0.5), b.mul(inverse, inverse));
    let series = polynomial(b, square, &STIRLING_SLOPE);
    let (leading, tail) = (b.sub(logarithm, half), b.mul(series, square));
    let mut direct = b.sub(leading, tail);
    for step in 0..SHIFT {
        let factor = b.add(z, step);
        let term = b.div(1, factor);
        direct = b.sub(direct, term);
    }

    let angle = reduced_angle(b, wide);
    let (tangent, is_pole) = (b.unary(UnaryKind::Tan, angle), b.equal(angle, 0));
    let correction = b.div(PI, tangent);
    let reflected = b.sub(direct, correction);
    let reflected = b.select(is_pole, f64::NAN, reflected);
    let result = b.select(is_reflected, reflected, direct);
    b.cast_like(result, x)
}

/// The inverse of the error function, to the precision of f32.
pub fn erf_inv(b: &mut Builder, x: Value) -> Value {
    let wide = b.widen(x);
    let negated = b.unary(UnaryKind::Neg, wide);
    let square = b.mul(wide, negated);
    let logarithm = b.unary(UnaryKind::Log1p, square);
    let w = b.unary(UnaryKind::Neg, logarithm);
    let root = b.unary(UnaryKind::Sqrt, w);
    let (near, far) = (b.sub(w, 2.5), b.sub(root, 3));
    let (middle, tails) =
        (polynomial(b, near, &ERF_INV_MIDDLE), polynomial(b, far, &ERF_INV_TAILS));
    let (is_middle, is_end) = (b.less(w, 5), b.equal(square, -1));
    let factor = b.select(is_middle, middle, tails);
    let factor = b.select(is_end, f64::INFINITY, factor);
    let result = b.mul(factor, wide);
    b.cast_like(result, x)
}

/// Whether `x` is below a half, and `1 - x` where it is or else `x`.
fn reflect(b: &mut Builder, x: Value) -> (Value, Value) {
    let (is_reflected, mirrored) = (b.less(x, 0.5), b.sub(1, x));
    (is_reflected, b.select(is_reflected, mirrored, x))
}

/// Pi times the signed distance of `x` from the nearest integer, which is exact.
fn reduced_angle(b: &mut Builder, x: Value) -> Value {
    let nearest = b.unary(UnaryKind::Round, x);
    let fraction = b.sub(x, nearest);
    b.mul(fraction, PI)
}

/// `coefficients` are those of 1, `x`, `x*x` and so on.
fn polynomial(b: &mut Builder, x: Value, coefficients: &[f64]) -> Value {
    let (&highest, others) = coefficients.split_last().expect("there are coefficients");
    let mut sum = b.value(highest, b.dtype(x));
    for &coefficient in others.iter().rev() {
        let scaled = b.mul(sum, x);
        sum = b.add(scaled, coefficient);
    }
    sum
}
