//! Distributions, from [random bits](Builder::random_bits).

use std::f64::consts::TAU;

use rt_dialects::graph::{ArgKind, BinaryKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, Operand, extents};

/// Floats of `dtype` in `0..1`, evenly spaced as finely as it can hold all of them.
pub fn uniform(b: &mut Builder, shape: &[Operand], dtype: DType) -> Value {
    let (digits, wide) = match dtype {
        DType::F64 => (53, DType::F64),
        DType::F16 => (11, DType::F32),
        DType::BF16 => (8, DType::F32),
        _ => (24, DType::F32),
    };
    let bits = b.random_bits(shape);
    let kept = b.binary(BinaryKind::Shr, bits, 64 - digits);
    let kept = b.cast(kept, if wide == DType::F64 { DType::I64 } else { DType::I32 });
    let number = b.cast(kept, wide);
    let fraction = b.mul(number, 0.5_f64.powi(digits as i32));
    if dtype.is_float() { b.cast(fraction, dtype) } else { fraction }
}

/// Floats of `dtype` with mean 0 and variance 1, by Box and Muller's method.
pub fn normal(b: &mut Builder, shape: &[Operand], dtype: DType) -> Value {
    let wide = if dtype == DType::F64 { dtype } else { DType::F32 };
    let (spread, turn) = (exponential(b, shape, wide), uniform(b, shape, wide));
    let (square, angle) = (b.mul(spread, 2), b.mul(turn, TAU));
    let (radius, cosine) = (b.unary(UnaryKind::Sqrt, square), b.unary(UnaryKind::Cos, angle));
    let sample = b.mul(radius, cosine);
    b.cast(sample, dtype)
}

/// `i64` from the first of `bounds` to before the second.
pub fn integers(b: &mut Builder, shape: &[Operand], [low, high]: [Operand; 2]) -> Value {
    let has_any = b.less(low, high);
    b.require(has_any, "its lower bound to be under its upper one");
    let (bits, count) = (b.random_bits(shape), b.sub(high, low));
    let count = b.cast(count, DType::U64);
    let offsets = b.modulo(bits, count);
    let offsets = b.cast(offsets, DType::I64);
    b.add(offsets, low)
}

/// Bools that are each true with the probability in `chances`.
pub fn bernoulli(b: &mut Builder, chances: Value) -> Value {
    let (chances, shape) = (b.widen(chances), b.shape(chances));
    let samples = uniform(b, extents![shape], b.dtype(chances));
    b.less(samples, chances)
}

/// `count` classes for each row of the unnormalised log-probabilities `logits`.
pub fn categorical(b: &mut Builder, logits: Value, count: Operand) -> Value {
    let (rows, classes, logits) = (b.extent(logits, 0), b.extent(logits, 1), b.widen(logits));
    // Of exponential clocks that run at these rates, each is the first with its own probability.
    let times = exponential(b, extents![rows, count, classes], b.dtype(logits));
    let times = b.max(times, f64::from(f32::MIN_POSITIVE));
    let (delays, logits) = (b.unary(UnaryKind::Log, times), b.unsqueeze(logits, &[1]));
    let scores = b.sub(logits, delays);
    b.arg_reduce(ArgKind::Max, scores, 2, false, false)
}

fn exponential(b: &mut Builder, shape: &[Operand], dtype: DType) -> Value {
    let samples = uniform(b, shape, dtype);
    let rest = b.sub(1, samples);
    let logarithm = b.unary(UnaryKind::Log, rest);
    b.unary(UnaryKind::Abs, logarithm)
}
