//! Elementwise functions that several dialects have and the graph has not.

use rt_dialects::graph::{BinaryKind, Bitcast, CompareKind, ReduceKind, UnaryKind};
use rt_import::{Builder, Over};
use rt_ir::{Type, Value};
use rt_tensor::{DType, Number};

use super::labelled::signed;
use super::lazy::{Lazy, constant_number};

pub fn bit_count(dtype: DType) -> i64 {
    8 * dtype.size() as i64
}

/// The signed integer that is as wide as `dtype`.
pub fn signed_type(dtype: DType) -> DType {
    [DType::I8, DType::I16, DType::I32, DType::I64][dtype.size().ilog2() as usize]
}

/// The unsigned integer that is as wide as `dtype`.
pub fn unsigned_type(dtype: DType) -> DType {
    [DType::U8, DType::U16, DType::U32, DType::U64][dtype.size().ilog2() as usize]
}

/// The bits of `x` as a `to` of the same width.
pub fn bitcast(b: &mut Builder, x: Value, to: DType) -> Value {
    if b.dtype(x).is_float() || to.is_float() {
        if b.dtype(x) == to { x } else { b.emit(Bitcast::new(x, Type::from(to))) }
    } else {
        b.cast(x, to)
    }
}

/// The integer `x` without a sign. A bool is 0 or 1.
pub fn as_unsigned(b: &mut Builder, x: Value) -> Value {
    b.cast(x, unsigned_type(b.dtype(x)))
}

/// The integer `x` with a sign. A bool is 0 or -1.
pub fn as_signed(b: &mut Builder, x: Value) -> Value {
    let number = b.cast(x, signed_type(b.dtype(x)));
    if b.dtype(x) == DType::Bool { b.unary(UnaryKind::Neg, number) } else { number }
}

/// The low bits of the integer `x`.
pub fn truncate(b: &mut Builder, x: Value, to: DType) -> Value {
    if to != DType::Bool || b.dtype(x) == to {
        return b.cast(x, to);
    }
    let lowest = b.and(x, 1);
    b.cast(lowest, to)
}

/// The float `x`, rounded towards zero and then clamped to the integer `to`. NaN gives 0.
pub fn saturate(b: &mut Builder, x: Value, to: DType) -> Value {
    match (to, to.integer_range()) {
        (DType::U64, _) => {
            let is_positive = b.less(0, x);
            let positive = b.select(is_positive, x, 0);
            b.cast(positive, to)
        }
        (DType::I32 | DType::I64 | DType::Bool, _) | (_, None) => b.cast(x, to),
        (_, Some(range)) => {
            let wide = b.cast(x, if to == DType::U32 { DType::I64 } else { DType::I32 });
            let clamped = b.clamp(wide, *range.start() as i64, *range.end() as i64);
            b.cast(clamped, to)
        }
    }
}

/// Whether the sign bit of the float `x` is set.
pub fn sign_bit(b: &mut Builder, x: Value) -> Value {
    let bits = bitcast(b, x, signed_type(b.dtype(x)));
    b.less(bits, 0)
}

pub fn copy_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let positive = b.unary(UnaryKind::Abs, magnitude);
    let (negative, is_negative) = (b.unary(UnaryKind::Neg, positive), sign_bit(b, sign));
    b.select(is_negative, negative, positive)
}

/// Integers that are ordered as the floats `x` are, with -0 below 0 and NaN beyond the infinities.
pub fn total_order(b: &mut Builder, x: Value) -> Value {
    let dtype = signed_type(b.dtype(x));
    let bits = bitcast(b, x, dtype);
    let flipped = b.binary(BinaryKind::Xor, bits, i64::MAX >> (64 - bit_count(dtype)));
    let is_negative = b.less(bits, 0);
    b.select(is_negative, flipped, bits)
}

pub fn rsqrt(b: &mut Builder, x: Value) -> Value {
    let root = b.unary(UnaryKind::Sqrt, x);
    b.div(1, root)
}

pub fn cube_root(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.unary(UnaryKind::Abs, x);
    let estimate = b.pow(magnitude, 1.0 / 3.0);

    // A third is not a float, and the error grows with the logarithm. One step of Newton's mends it.
    let square = b.mul(estimate, estimate);
    let other = b.div(magnitude, square);
    let gap = b.sub(other, estimate);
    let step = b.div(gap, 3);
    let (refined, is_exact) = (b.add(estimate, step), b.unary(UnaryKind::IsNan, step));
    let root = b.select(is_exact, estimate, refined);
    copy_sign(b, root, x)
}

pub fn round_towards_zero(b: &mut Builder, x: Value) -> Value {
    let (down, up) = (b.unary(UnaryKind::Floor, x), b.unary(UnaryKind::Ceil, x));
    let is_negative = b.less(x, 0);
    b.select(is_negative, up, down)
}

/// Rounds to the nearest integer, and a tie away from zero.
pub fn round_away(b: &mut Builder, x: Value) -> Value {
    let whole = round_towards_zero(b, x);
    let fraction = b.sub(x, whole);
    let (distance, direction) = (b.unary(UnaryKind::Abs, fraction), b.unary(UnaryKind::Sign, x));
    let (is_far, next) = (b.at_most(0.5, distance), b.add(whole, direction));
    b.select(is_far, next, whole)
}

pub fn is_finite(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.unary(UnaryKind::Abs, x);
    b.compare(CompareKind::Lt, magnitude, f64::INFINITY)
}

/// `x ⊕ y`, where ⊕ is a sum, a product, a minimum or a maximum. A neutral constant is left out.
pub fn combine(b: &mut Builder, kind: BinaryKind, x: Value, y: Value) -> Value {
    let is_bool = b.dtype(x) == DType::Bool;
    for (constant, other) in [(x, y), (y, x)] {
        // Adding a plain zero turns -0 into 0.
        let is_exact = kind != BinaryKind::Add || !b.dtype(x).is_float();
        if is_exact
            && b.known_rank(constant) == Some(0)
            && b.dtype(x) == b.dtype(y)
            && is_neutral(b, kind, constant)
        {
            return other;
        }
    }
    match kind {
        BinaryKind::Add | BinaryKind::Max if is_bool => b.or(x, y),
        BinaryKind::Mul | BinaryKind::Min if is_bool => b.and(x, y),
        _ => b.binary(kind, x, y),
    }
}

/// `total`, which a reduction of `kind` gave, combined with what that should have started from.
pub fn starting_from(b: &mut Builder, kind: BinaryKind, initial: Value, total: Value) -> Value {
    if is_neutral(b, kind, initial) { total } else { combine(b, kind, total, initial) }
}

/// Whether `value` is the constant that a reduction of `kind` starts from.
pub fn is_neutral(b: &Builder, kind: BinaryKind, value: Value) -> bool {
    match (constant_number(b, value), kind) {
        (Some(Number::Bool(flag)), _) => flag == matches!(kind, BinaryKind::Mul | BinaryKind::Min),
        (Some(number), BinaryKind::Add) => number.value() == 0.0,
        (Some(number), BinaryKind::Mul) => number.value() == 1.0,
        (Some(Number::Float(number)), BinaryKind::Min) => number == f64::INFINITY,
        (Some(Number::Float(number)), BinaryKind::Max) => number == f64::NEG_INFINITY,
        (Some(Number::Integer(number)), _) => b.dtype(value).integer_range().is_some_and(|range| {
            number == if kind == BinaryKind::Min { *range.end() } else { *range.start() }
        }),
        _ => false,
    }
}

/// The elements of `terms` along `axes`, [combined](combine). Its other axes are not repeated yet.
pub fn reduce(
    b: &mut Builder,
    kind: BinaryKind,
    terms: &Lazy,
    axes: &[usize],
    keep_axes: bool,
) -> Value {
    let input = terms.dense_along(b, |axis| axes.contains(&axis));
    let is_bool = b.dtype(input) == DType::Bool;
    let kind = match kind {
        BinaryKind::Add if !is_bool => ReduceKind::Sum,
        BinaryKind::Mul if !is_bool => ReduceKind::Prod,
        BinaryKind::Mul | BinaryKind::Min => ReduceKind::Min,
        _ => ReduceKind::Max,
    };
    b.reduce(kind, input, Over::Axes(&signed(axes)), keep_axes)
}
