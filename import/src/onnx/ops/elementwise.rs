//! Arithmetic, logic, comparisons and casts.

use rt_dialects::graph::{BinaryKind, Bitcast, CompareKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, op};
use crate::builder::Builder;
use crate::node::{Attributes, Inputs};
use crate::onnx::legacy::named_dtype;
use crate::onnx::node::{Node, choose};
use crate::onnx::tensor;
use crate::refusal::{Result, unsupported};

/// These apply only to 8-bit floats, which are refused.
const FLOAT8_OPTIONS: &str = "saturate round_mode";

/// An `f32` holds every integer up to this.
const EXACT_IN_F32: f64 = 16_777_216.0;

pub const OPERATORS: &[Operator] = &[
    op("Abs", 1, |b, node| node.unary(b, UnaryKind::Abs)),
    op("Acos", 1, |b, node| node.unary(b, UnaryKind::Acos)),
    op("Acosh", 1, |b, node| node.unary(b, UnaryKind::Acosh)),
    op("Asin", 1, |b, node| node.unary(b, UnaryKind::Asin)),
    op("Asinh", 1, |b, node| node.unary(b, UnaryKind::Asinh)),
    op("Atan", 1, |b, node| node.unary(b, UnaryKind::Atan)),
    op("Atanh", 1, |b, node| node.unary(b, UnaryKind::Atanh)),
    op("BitwiseNot", 1, |b, node| node.unary(b, UnaryKind::Not)),
    op("Ceil", 1, |b, node| node.unary(b, UnaryKind::Ceil)),
    op("Cos", 1, |b, node| node.unary(b, UnaryKind::Cos)),
    op("Cosh", 1, |b, node| node.unary(b, UnaryKind::Cosh)),
    op("Erf", 1, |b, node| node.unary(b, UnaryKind::Erf)),
    op("Exp", 1, |b, node| node.unary(b, UnaryKind::Exp)),
    op("Expm1", 1, |b, node| node.unary(b, UnaryKind::Expm1)),
    op("Floor", 1, |b, node| node.unary(b, UnaryKind::Floor)),
    op("IsNaN", 1, |b, node| node.unary(b, UnaryKind::IsNan)),
    op("Log", 1, |b, node| node.unary(b, UnaryKind::Log)),
    op("Log1p", 1, |b, node| node.unary(b, UnaryKind::Log1p)),
    op("Neg", 1, |b, node| node.unary(b, UnaryKind::Neg)),
    op("Not", 1, |b, node| node.unary(b, UnaryKind::Not)),
    op("Relu", 1, |b, node| node.unary(b, UnaryKind::Relu)),
    op("Round", 1, |b, node| node.unary(b, UnaryKind::Round)),
    op("Sigmoid", 1, |b, node| node.unary(b, UnaryKind::Sigmoid)),
    op("Sign", 1, |b, node| node.unary(b, UnaryKind::Sign)),
    op("Sin", 1, |b, node| node.unary(b, UnaryKind::Sin)),
    op("Sinh", 1, |b, node| node.unary(b, UnaryKind::Sinh)),
    op("Softplus", 1, |b, node| node.unary(b, UnaryKind::Softplus)),
    op("Sqrt", 1, |b, node| node.unary(b, UnaryKind::Sqrt)),
    op("Tan", 1, |b, node| node.unary(b, UnaryKind::Tan)),
    op("Tanh", 1, |b, node| node.unary(b, UnaryKind::Tanh)),
    op("Add", 2, |b, node| node.binary(b, BinaryKind::Add)),
    op("And", 2, |b, node| node.binary(b, BinaryKind::And)),
    op("BitwiseAnd", 2, |b, node| node.binary(b, BinaryKind::And)),
    op("BitwiseOr", 2, |b, node| node.binary(b, BinaryKind::Or)),
    op("BitwiseXor", 2, |b, node| node.binary(b, BinaryKind::Xor)),
    op("Div", 2, |b, node| node.binary(b, BinaryKind::Div)),
    op("Mul", 2, |b, node| node.binary(b, BinaryKind::Mul)),
    op("Or", 2, |b, node| node.binary(b, BinaryKind::Or)),
    op("Sub", 2, |b, node| node.binary(b, BinaryKind::Sub)),
    op("Xor", 2, |b, node| node.binary(b, BinaryKind::Xor)),
    op("Equal", 2, |b, node| node.compare(b, CompareKind::Eq)),
    op("Greater", 2, |b, node| node.compare(b, CompareKind::Gt)),
    op("GreaterOrEqual", 2, |b, node| node.compare(b, CompareKind::Ge)),
    op("Less", 2, |b, node| node.compare(b, CompareKind::Lt)),
    op("LessOrEqual", 2, |b, node| node.compare(b, CompareKind::Le)),
    op("BitCast", 1, bit_cast).with("to").limits("casts to bool"),
    op("BitShift", 2, bit_shift).with("direction"),
    op("Cast", 1, cast).with("to saturate round_mode"),
    op("CastLike", 2, |b, node| Ok(b.explicit_cast(node.input(0)?, b.dtype(node.input(1)?))))
        .with(FLOAT8_OPTIONS),
    op("Clip", 3, clip).with("min max"),
    op("IsInf", 1, is_inf).with("detect_negative detect_positive"),
    op("Max", ANY, |b, node| combine(b, node, BinaryKind::Max)),
    op("Mean", ANY, mean),
    op("Min", ANY, |b, node| combine(b, node, BinaryKind::Min)),
    op("Mod", 2, modulo).with("fmod"),
    op("Pow", 2, pow),
    op("Reciprocal", 1, |b, node| Ok(b.div(1, node.input(0)?))),
    op("Sum", ANY, |b, node| combine(b, node, BinaryKind::Add)),
    op("Where", 3, |b, node| Ok(b.select(node.input(0)?, node.input(1)?, node.input(2)?))),
];

fn bit_cast(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, to) = (node.input(0)?, tensor::dtype(node.require("to")?)?);
    let input = match (b.dtype(x), to) {
        (from, to) if from == to => return Ok(x),
        (_, DType::Bool) => return Err(unsupported("it reads bytes as bools")),
        (DType::Bool, _) => b.cast(x, DType::U8),
        _ => x,
    };
    Ok(b.emit(Bitcast { input, to: to.into() }))
}

fn bit_shift(b: &mut Builder, node: &Node) -> Result<Value> {
    let directions = [("LEFT", BinaryKind::Shl), ("RIGHT", BinaryKind::Shr)];
    let kind = choose("direction", node.require("direction")?, &directions)?;
    Ok(b.binary(kind, node.input(0)?, node.input(1)?))
}

fn cast(b: &mut Builder, node: &Node) -> Result<Value> {
    let to = match node.get::<&str>("to") {
        Ok(Some(name)) => named_dtype(name)?,
        _ => tensor::dtype(node.require("to")?)?,
    };
    Ok(b.explicit_cast(node.input(0)?, to))
}

fn clip(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut x = node.input(0)?;
    // A bound that is left out is the largest finite number, so infinities are still clipped.
    let largest = match b.dtype(x) {
        DType::F16 => Some(half::f16::MAX.to_f64()),
        DType::BF16 => Some(half::bf16::MAX.to_f64()),
        DType::F64 if node.opset >= 11 => Some(f64::MAX),
        DType::F32 | DType::F64 => Some(f32::MAX.into()),
        _ => None,
    };
    let bounds = [("min", 1, BinaryKind::Max, -1.0), ("max", 2, BinaryKind::Min, 1.0)];
    for (name, index, kind, sign) in bounds {
        let default = largest.map(|largest| sign * largest);
        if let Some(bound) = node.optional(index) {
            let bound = b.only_element(bound);
            x = b.binary(kind, x, bound);
        } else if let Some(bound) = node.get(name)?.or(default) {
            x = b.binary(kind, x, bound);
        }
    }
    Ok(x)
}

fn combine(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    Ok(node.rest(1)?.into_iter().fold(node.input(0)?, |sum, next| b.binary(kind, sum, next)))
}

fn mean(b: &mut Builder, node: &Node) -> Result<Value> {
    let sum = combine(b, node, BinaryKind::Add)?;
    Ok(b.div(sum, node.inputs.len() as i64))
}

fn is_inf(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    Ok(match (node.get_or("detect_negative", true)?, node.get_or("detect_positive", true)?) {
        (true, true) => b.unary(UnaryKind::IsInf, x),
        (true, false) => b.equal(x, f64::NEG_INFINITY),
        (false, true) => b.equal(x, f64::INFINITY),
        (false, false) => b.less(x, x),
    })
}

fn modulo(b: &mut Builder, node: &Node) -> Result<Value> {
    let kind = if node.flag("fmod")? { BinaryKind::Rem } else { BinaryKind::Mod };
    Ok(b.binary(kind, node.input(0)?, node.input(1)?))
}

/// The exponent may have a type of its own; the result has that of the base.
fn pow(b: &mut Builder, node: &Node) -> Result<Value> {
    let [base, exponent] = node.first()?;
    let common = match (b.dtype(base), b.dtype(exponent)) {
        (same, other) if same == other => same,
        (_, DType::F64) => DType::F64,
        (DType::F16 | DType::BF16 | DType::F32, _) => DType::F32,
        (first, second) if first.is_float() || second.is_float() => DType::F64,
        _ => DType::I64,
    };
    // An exporter's `x ** 2` should stay a square, whatever the type of its 2.
    let is_small = |number: f64| f64::from(number as f32) == number && number.abs() < EXACT_IN_F32;
    let is_exact = b.known_float(exponent).is_some_and(is_small);
    let common = if is_exact && b.dtype(base) == DType::F32 { DType::F32 } else { common };
    let (wide_base, wide_exponent) = (b.cast(base, common), b.cast(exponent, common));
    let mut power = b.pow(wide_base, wide_exponent);
    if common.is_float() && !b.dtype(exponent).is_float() && !is_exact {
        // As a float, a large odd exponent becomes even, and the power loses its sign.
        let (parity, rounded_parity) = (b.and(exponent, 1), b.modulo(wide_exponent, 2));
        let (is_odd, seems_even) = (b.equal(parity, 1), b.equal(rounded_parity, 0));
        let (is_lost, is_negative) = (b.and(is_odd, seems_even), b.less(wide_base, 0));
        let (is_flipped, negated) = (b.and(is_lost, is_negative), b.unary(UnaryKind::Neg, power));
        power = b.select(is_flipped, negated, power);
    }
    Ok(b.cast_like(power, base))
}
