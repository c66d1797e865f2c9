//! Arithmetic, comparisons and logic, on tensors and on symbolic numbers.

use std::f64::consts::{LN_2, LN_10};

use rt_dialects::graph::UnaryKind::*;
use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Operand};
use crate::compose::angle::atan2;
use crate::pytorch::node::{Node, convert};
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("abs", |b, n| unary(b, n, Abs)),
    op("acos", |b, n| unary(b, n, Acos)),
    op("acosh", |b, n| unary(b, n, Acosh)),
    op("add", |b, n| sum(b, n, BinaryKind::Add, [0, 1])),
    op("addcdiv", |b, n| add_combined(b, n, BinaryKind::Div)),
    op("addcmul", |b, n| add_combined(b, n, BinaryKind::Mul)),
    op("asin", |b, n| unary(b, n, Asin)),
    op("asinh", |b, n| unary(b, n, Asinh)),
    op("atan", |b, n| unary(b, n, Atan)),
    op("atan2", |b, n| {
        let sides = [n.converted(b, 0)?, n.converted(b, 1)?];
        Ok(atan2(b, sides))
    }),
    op("atanh", |b, n| unary(b, n, Atanh)),
    op("bitwise_and logical_and __and__ and_", |b, n| binary(b, n, BinaryKind::And)),
    op("bitwise_left_shift __lshift__ lshift", |b, n| binary(b, n, BinaryKind::Shl)),
    op("bitwise_not logical_not sym_not not_", |b, n| unary(b, n, Not)),
    op("bitwise_or logical_or __or__ or_", |b, n| binary(b, n, BinaryKind::Or)),
    op("bitwise_right_shift __rshift__ rshift", |b, n| binary(b, n, BinaryKind::Shr)),
    op("bitwise_xor logical_xor __xor__", |b, n| binary(b, n, BinaryKind::Xor)),
    op("ceil", |b, n| Ok(b.unary(Ceil, n.x()?))),
    op("clamp clamp_max clamp_min clip", clamp),
    op("cos", |b, n| unary(b, n, Cos)),
    op("cosh", |b, n| unary(b, n, Cosh)),
    op("div divide true_divide truediv", divide),
    op("eq", |b, n| compare(b, n, CompareKind::Eq)),
    op("erf", |b, n| unary(b, n, Erf)),
    op("erfc", |b, n| unary(b, n, Erfc)),
    op("exp", |b, n| unary(b, n, Exp)),
    op("exp2", |b, n| n.converted(b, 0).map(|x| b.pow(2, x))),
    op("expm1", |b, n| unary(b, n, Expm1)),
    op("floor", |b, n| Ok(b.unary(Floor, n.x()?))),
    op("floor_divide floordiv", |b, n| binary(b, n, BinaryKind::FloorDiv)),
    op("fmod", |b, n| binary(b, n, BinaryKind::Rem)),
    op("frac", |b, n| Ok(b.binary(BinaryKind::Rem, n.x()?, 1))),
    op("ge greater_equal", |b, n| compare(b, n, CompareKind::Ge)),
    op("gt greater", |b, n| compare(b, n, CompareKind::Gt)),
    op("isfinite", |b, n| {
        let magnitude = as_float(b, n.x()?);
        let magnitude = b.unary(Abs, magnitude);
        Ok(b.less(magnitude, f64::INFINITY))
    }),
    op("isinf", |b, n| classify(b, n, IsInf)),
    op("isnan", |b, n| classify(b, n, IsNan)),
    op("isneginf", |b, n| n.x().map(|x| as_float(b, x)).map(|x| b.equal(x, f64::NEG_INFINITY))),
    op("isposinf", |b, n| n.x().map(|x| as_float(b, x)).map(|x| b.equal(x, f64::INFINITY))),
    op("le less_equal", |b, n| compare(b, n, CompareKind::Le)),
    op("lerp", |b, n| {
        let (start, end, weight) = (n.converted(b, 0)?, n.converted(b, 1)?, n.converted(b, 2)?);
        let gap = b.sub(end, start);
        let step = b.mul(gap, weight);
        Ok(b.add(start, step))
    }),
    op("log", |b, n| unary(b, n, Log)),
    op("log10", |b, n| logarithm(b, n, LN_10)),
    op("log1p", |b, n| unary(b, n, Log1p)),
    op("log2", |b, n| logarithm(b, n, LN_2)),
    op("lt less", |b, n| compare(b, n, CompareKind::Lt)),
    op("masked_fill", |b, n| {
        let fill = convert(b, n.required("value")?, n.dtype());
        Ok(b.select(n.tensor("mask")?, fill, n.x()?))
    }),
    op("maximum sym_max", |b, n| binary(b, n, BinaryKind::Max)),
    op("minimum sym_min", |b, n| binary(b, n, BinaryKind::Min)),
    op("mul multiply", |b, n| binary(b, n, BinaryKind::Mul)),
    op("nan_to_num", nan_to_num),
    op("ne not_equal", |b, n| compare(b, n, CompareKind::Ne)),
    op("neg negative", |b, n| unary(b, n, Neg)),
    op("pow", |b, n| binary(b, n, BinaryKind::Pow)),
    op("reciprocal", |b, n| n.converted(b, 0).map(|x| b.div(1, x))),
    op("remainder mod", |b, n| binary(b, n, BinaryKind::Mod)),
    op("round", round),
    op("rsqrt", |b, n| unary(b, n, Sqrt).map(|root| b.div(1, root))),
    op("rsub", |b, n| sum(b, n, BinaryKind::Sub, [1, 0])),
    op("sigmoid", |b, n| unary(b, n, Sigmoid)),
    op("sign sgn", |b, n| {
        // PyTorch gives NaN the sign 0.
        let signs = [b.less(0, n.x()?), b.less(n.x()?, 0)].map(|flags| b.cast(flags, DType::I8));
        Ok(b.sub(signs[0], signs[1]))
    }),
    op("sin", |b, n| unary(b, n, Sin)),
    op("sinh", |b, n| unary(b, n, Sinh)),
    op("sqrt _sym_sqrt", |b, n| unary(b, n, Sqrt)),
    op("square", |b, n| n.converted(b, 0).map(|x| b.mul(x, x))),
    op("sub subtract", |b, n| sum(b, n, BinaryKind::Sub, [0, 1])),
    op("tan", |b, n| unary(b, n, Tan)),
    op("tanh", |b, n| unary(b, n, Tanh)),
    op("trunc", |b, n| n.x().map(|x| truncate(b, x))),
    op("where sym_ite", |b, n| {
        let (condition, on_true, on_false) =
            (convert(b, n.at(0)?, DType::Bool), n.converted(b, 1)?, n.converted(b, 2)?);
        Ok(b.select(condition, on_true, on_false))
    })
    .limits("the form with one argument"),
];

fn unary(b: &mut Builder, n: &Node, kind: UnaryKind) -> Result<Value> {
    let x = n.converted(b, 0)?;
    Ok(b.unary(kind, x))
}

pub fn binary(b: &mut Builder, n: &Node, kind: BinaryKind) -> Result<Value> {
    let (x, y) = (n.converted(b, 0)?, n.converted(b, 1)?);
    Ok(combine(b, kind, x, y))
}

fn combine(b: &mut Builder, kind: BinaryKind, x: Value, y: Value) -> Value {
    let is_division =
        matches!(kind, BinaryKind::Div | BinaryKind::FloorDiv | BinaryKind::Rem | BinaryKind::Mod);
    match kind {
        BinaryKind::Add if b.dtype(x) == DType::Bool => b.or(x, y),
        BinaryKind::Mul if b.dtype(x) == DType::Bool => b.and(x, y),
        _ if is_division && !b.dtype(x).is_float() => {
            let divisor = b.not_zero(y);
            b.binary(kind, x, divisor)
        }
        _ => b.binary(kind, x, y),
    }
}

/// `x ± alpha * y`, for the arguments at these positions.
fn sum(b: &mut Builder, n: &Node, kind: BinaryKind, [x, y]: [usize; 2]) -> Result<Value> {
    let (x, y) = (n.converted(b, x)?, n.converted(b, y)?);
    let y = scaled(b, y, n.operand("alpha"));
    Ok(combine(b, kind, x, y))
}

/// `x` times `factor`, if that is given and is not 1.
pub fn scaled(b: &mut Builder, x: Value, factor: Option<Operand>) -> Value {
    match factor {
        None | Some(Operand::Int(1) | Operand::Float(1.0)) => x,
        Some(factor) => {
            let factor = convert(b, factor, b.dtype(x));
            combine(b, BinaryKind::Mul, x, factor)
        }
    }
}

fn add_combined(b: &mut Builder, n: &Node, kind: BinaryKind) -> Result<Value> {
    let (x, first, second) = (n.converted(b, 0)?, n.converted(b, 1)?, n.converted(b, 2)?);
    let first = scaled(b, first, n.operand("value"));
    let term = b.binary(kind, first, second);
    Ok(b.add(x, term))
}

fn divide(b: &mut Builder, n: &Node) -> Result<Value> {
    match n.word("rounding_mode") {
        None => binary(b, n, BinaryKind::Div),
        Some("floor") => binary(b, n, BinaryKind::FloorDiv),
        Some("trunc") => binary(b, n, BinaryKind::Div).map(|quotient| truncate(b, quotient)),
        Some(other) => Err(invalid(format!("it has the unknown rounding mode `{other}`"))),
    }
}

fn truncate(b: &mut Builder, x: Value) -> Value {
    if !b.dtype(x).is_float() {
        return x;
    }
    let (down, up, is_negative) = (b.unary(Floor, x), b.unary(Ceil, x), b.less(x, 0));
    b.select(is_negative, up, down)
}

fn round(b: &mut Builder, n: &Node) -> Result<Value> {
    let scale = 10_f64.powi(n.int("decimals", 0)? as i32);
    let scaled = b.affine(n.x()?, scale, 0.0);
    let rounded = b.unary(Round, scaled);
    Ok(if scale == 1.0 { rounded } else { b.div(rounded, scale) })
}

fn clamp(b: &mut Builder, n: &Node) -> Result<Value> {
    let mut x = n.converted(b, 0)?;
    for (name, kind) in [("min", BinaryKind::Max), ("max", BinaryKind::Min)] {
        if let Some(bound) = n.operand(name) {
            let bound = convert(b, bound, n.dtype());
            x = b.binary(kind, x, bound);
        }
    }
    Ok(x)
}

/// Compares in the type that PyTorch promotes to. Integers of two types meet in `i64`.
fn compare(b: &mut Builder, n: &Node, kind: CompareKind) -> Result<Value> {
    // Of two floats, a tensor with axes decides the type before one without, and that before a number.
    let float = |position: usize| match n.at(position).ok()? {
        Operand::Value(value) if b.dtype(value).is_float() => {
            let standing =
                usize::from(n.is_tensor(position)) + usize::from(b.known_rank(value) != Some(0));
            Some((standing, b.dtype(value)))
        }
        Operand::Float(_) => Some((0, DType::F64)),
        _ => None,
    };
    let dtype = match [0, 1]
        .into_iter()
        .filter_map(float)
        .max_by_key(|&(standing, dtype)| (standing, dtype.size()))
    {
        Some((0, _)) if n.is_tensor(0) || n.is_tensor(1) => DType::F32,
        Some((_, dtype)) => dtype,
        None => match (n.at(0)?, n.at(1)?) {
            (Operand::Value(x), Operand::Value(y))
                if b.dtype(x) == b.dtype(y) && b.dtype(x) != DType::Bool =>
            {
                b.dtype(x)
            }
            _ => DType::I64,
        },
    };
    let (x, y) = (convert(b, n.at(0)?, dtype), convert(b, n.at(1)?, dtype));
    Ok(b.compare(kind, x, y))
}

fn as_float(b: &mut Builder, x: Value) -> Value {
    if b.dtype(x).is_float() { x } else { b.cast(x, DType::F32) }
}

fn classify(b: &mut Builder, n: &Node, kind: UnaryKind) -> Result<Value> {
    let x = as_float(b, n.x()?);
    Ok(b.unary(kind, x))
}

/// In f64, so that a power of the base gives a whole number.
fn logarithm(b: &mut Builder, n: &Node, of_base: f64) -> Result<Value> {
    let wide = convert(b, n.at(0)?, DType::F64);
    let natural = b.unary(Log, wide);
    Ok(b.div(natural, of_base))
}

fn nan_to_num(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.x()?;
    let largest = match b.dtype(x) {
        DType::F16 => half::f16::MAX.to_f64(),
        DType::BF16 => half::bf16::MAX.to_f64(),
        DType::F32 => f32::MAX.into(),
        DType::F64 => f64::MAX,
        _ => return Ok(x),
    };
    let cases = [
        (b.unary(IsNan, x), n.float("nan", 0.0)?),
        (b.equal(x, f64::INFINITY), n.float("posinf", largest)?),
        (b.equal(x, f64::NEG_INFINITY), n.float("neginf", -largest)?),
    ];
    Ok(cases.into_iter().fold(x, |x, (is_case, number)| b.select(is_case, number, x)))
}
