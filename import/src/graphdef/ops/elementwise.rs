//! Arithmetic, comparisons and activations.

use rt_dialects::graph::{BinaryKind, Bitcast, CompareKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, op};
use crate::builder::Builder;
use crate::compose::activation::Activation;
use crate::compose::angle::atan2;
use crate::graphdef::node::Node;
use crate::graphdef::proto::Attribute;
use crate::graphdef::tensor::COMPLEX64;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

const UNLIKE_SHAPES: &str = "Shapes that do not broadcast";

pub const OPERATORS: &[Operator] = &[
    op("Abs", 1, |b, node| node.unary(b, UnaryKind::Abs)),
    op("Acos", 1, |b, node| node.unary(b, UnaryKind::Acos)),
    op("Acosh", 1, |b, node| node.unary(b, UnaryKind::Acosh)),
    op("Asin", 1, |b, node| node.unary(b, UnaryKind::Asin)),
    op("Asinh", 1, |b, node| node.unary(b, UnaryKind::Asinh)),
    op("Atan", 1, |b, node| node.unary(b, UnaryKind::Atan)),
    op("Atanh", 1, |b, node| node.unary(b, UnaryKind::Atanh)),
    op("Cos", 1, |b, node| node.unary(b, UnaryKind::Cos)),
    op("Cosh", 1, |b, node| node.unary(b, UnaryKind::Cosh)),
    op("Erf", 1, |b, node| node.unary(b, UnaryKind::Erf)),
    op("Exp", 1, |b, node| node.unary(b, UnaryKind::Exp)),
    op("Expm1", 1, |b, node| node.unary(b, UnaryKind::Expm1)),
    op("Invert", 1, |b, node| node.unary(b, UnaryKind::Not)),
    op("IsInf", 1, |b, node| node.unary(b, UnaryKind::IsInf)),
    op("IsNan", 1, |b, node| node.unary(b, UnaryKind::IsNan)),
    op("Log", 1, |b, node| node.unary(b, UnaryKind::Log)),
    op("Log1p", 1, |b, node| node.unary(b, UnaryKind::Log1p)),
    op("LogicalNot", 1, |b, node| node.unary(b, UnaryKind::Not)),
    op("Neg", 1, |b, node| node.unary(b, UnaryKind::Neg)),
    op("Relu", 1, |b, node| node.unary(b, UnaryKind::Relu)),
    op("Sigmoid", 1, |b, node| node.unary(b, UnaryKind::Sigmoid)),
    op("Sign", 1, |b, node| node.unary(b, UnaryKind::Sign)),
    op("Sin", 1, |b, node| node.unary(b, UnaryKind::Sin)),
    op("Sinh", 1, |b, node| node.unary(b, UnaryKind::Sinh)),
    op("Softplus", 1, |b, node| node.unary(b, UnaryKind::Softplus)),
    op("Sqrt", 1, |b, node| node.unary(b, UnaryKind::Sqrt)),
    op("Tan", 1, |b, node| node.unary(b, UnaryKind::Tan)),
    op("Tanh", 1, |b, node| node.unary(b, UnaryKind::Tanh)),
    op("Add", 2, |b, node| node.binary(b, BinaryKind::Add)),
    op("AddV2", 2, |b, node| node.binary(b, BinaryKind::Add)),
    op("BitwiseAnd", 2, |b, node| node.binary(b, BinaryKind::And)),
    op("BitwiseOr", 2, |b, node| node.binary(b, BinaryKind::Or)),
    op("BitwiseXor", 2, |b, node| node.binary(b, BinaryKind::Xor)),
    op("Div", 2, |b, node| divide(b, node, BinaryKind::Div)),
    op("FloorDiv", 2, |b, node| divide(b, node, BinaryKind::FloorDiv)),
    op("FloorMod", 2, |b, node| divide(b, node, BinaryKind::Mod)),
    op("LogicalAnd", 2, |b, node| node.binary(b, BinaryKind::And)),
    op("LogicalOr", 2, |b, node| node.binary(b, BinaryKind::Or)),
    op("Maximum", 2, |b, node| node.binary(b, BinaryKind::Max)),
    op("Minimum", 2, |b, node| node.binary(b, BinaryKind::Min)),
    op("Mod", 2, |b, node| divide(b, node, BinaryKind::Rem)),
    op("Mul", 2, |b, node| node.binary(b, BinaryKind::Mul)),
    op("Pow", 2, pow),
    op("RealDiv", 2, |b, node| divide(b, node, BinaryKind::Div)),
    op("Sub", 2, |b, node| node.binary(b, BinaryKind::Sub)),
    op("TruncateMod", 2, |b, node| divide(b, node, BinaryKind::Rem)),
    op("Equal", 2, |b, node| node.compare(b, CompareKind::Eq))
        .with("incompatible_shape_error")
        .limits(UNLIKE_SHAPES),
    op("Greater", 2, |b, node| node.compare(b, CompareKind::Gt)),
    op("GreaterEqual", 2, |b, node| node.compare(b, CompareKind::Ge)),
    op("Less", 2, |b, node| node.compare(b, CompareKind::Lt)),
    op("LessEqual", 2, |b, node| node.compare(b, CompareKind::Le)),
    op("NotEqual", 2, |b, node| node.compare(b, CompareKind::Ne))
        .with("incompatible_shape_error")
        .limits(UNLIKE_SHAPES),
    op("AddN", ANY, add_all),
    op("Atan2", 2, |b, node| Ok(atan2(b, node.first()?))),
    op("BiasAdd", 2, bias_add).with("data_format"),
    op("Bitcast", 1, bitcast).with("type").limits("Types of different widths"),
    op("Cast", 1, cast).with("DstT Truncate").limits("`Truncate` to a narrower float"),
    op("Ceil", 1, |b, node| round(b, node, UnaryKind::Ceil)),
    op("ClipByValue", 3, clip),
    op("DivNoNan", 2, |b, node| zero_where_zero(b, node, 1, |b, x, y| b.div(x, y))),
    op("Elu", 1, |b, node| activate(b, node, Activation::Elu { alpha: 1.0, gain: 1.0 })),
    op("Erfc", 1, |b, node| node.unary(b, UnaryKind::Erfc)),
    op("Floor", 1, |b, node| round(b, node, UnaryKind::Floor)),
    op("Inv", 1, |b, node| Ok(b.div(1, node.input(0)?))),
    op("IsFinite", 1, |b, node| of_unary(b, node, UnaryKind::Abs, |b, x| b.less(x, f64::INFINITY))),
    op("LeakyRelu", 1, |b, node| {
        activate(b, node, Activation::LeakyRelu { slope: node.get_or("alpha", 0.2)? })
    })
    .with("alpha"),
    op("LeftShift", 2, |b, node| shift(b, node, BinaryKind::Shl)),
    op("MulNoNan", 2, |b, node| zero_where_zero(b, node, 1, |b, x, y| b.mul(x, y))),
    op("Reciprocal", 1, |b, node| Ok(b.div(1, node.input(0)?))),
    op("Relu6", 1, |b, node| Ok(b.clamp(node.input(0)?, 0, 6))),
    op("RightShift", 2, |b, node| shift(b, node, BinaryKind::Shr)),
    op("Rint", 1, |b, node| round(b, node, UnaryKind::Round)),
    op("Round", 1, |b, node| round(b, node, UnaryKind::Round)),
    op("Rsqrt", 1, |b, node| of_unary(b, node, UnaryKind::Sqrt, |b, root| b.div(1, root))),
    op("Select", 3, select_rows),
    op("SelectV2", 3, |b, node| Ok(b.select(node.input(0)?, node.input(1)?, node.input(2)?))),
    op("Selu", 1, |b, node| activate(b, node, Activation::SELU)),
    op("Softsign", 1, |b, node| activate(b, node, Activation::Softsign)),
    op("Square", 1, |b, node| Ok(b.mul(node.input(0)?, node.input(0)?))),
    op("SquaredDifference", 2, |b, node| {
        let difference = b.sub(node.input(0)?, node.input(1)?);
        Ok(b.mul(difference, difference))
    }),
    op("TruncateDiv", 2, truncating_divide),
    op("Xdivy", 2, |b, node| zero_where_zero(b, node, 0, |b, x, y| b.div(x, y))),
    op("Xlogy", 2, |b, node| {
        zero_where_zero(b, node, 0, |b, x, y| {
            let logarithm = b.unary(UnaryKind::Log, y);
            b.mul(x, logarithm)
        })
    }),
];

fn activate(b: &mut Builder, node: &Node, activation: Activation) -> Result<Value> {
    Ok(activation.apply(b, node.input(0)?))
}

fn of_unary(
    b: &mut Builder,
    node: &Node,
    kind: UnaryKind,
    then: fn(&mut Builder, Value) -> Value,
) -> Result<Value> {
    let inner = b.unary(kind, node.input(0)?);
    Ok(then(b, inner))
}

/// A division, in which an integer divisor must not be zero.
fn divide(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    if !b.dtype(node.input(1)?).is_float() {
        b.not_zero(node.input(1)?);
    }
    node.binary(b, kind)
}

fn pow(b: &mut Builder, node: &Node) -> Result<Value> {
    b.check_exponent(node.input(1)?);
    node.binary(b, BinaryKind::Pow)
}

fn round(b: &mut Builder, node: &Node, kind: UnaryKind) -> Result<Value> {
    let x = node.input(0)?;
    Ok(if b.dtype(x).is_float() { b.unary(kind, x) } else { x })
}

/// `compute` of the two inputs, but 0 wherever input `guard` is.
fn zero_where_zero(
    b: &mut Builder,
    node: &Node,
    guard: usize,
    compute: fn(&mut Builder, Value, Value) -> Value,
) -> Result<Value> {
    let inputs @ [x, y] = node.first()?;
    let (is_zero, result) = (b.equal(inputs[guard], 0), compute(b, x, y));
    Ok(b.select(is_zero, 0, result))
}

fn add_all(b: &mut Builder, node: &Node) -> Result<Value> {
    let first = node.input(0)?;
    Ok(node.inputs[1..].iter().fold(first, |sum, &x| b.add(sum, x)))
}

fn bias_add(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, bias] = node.first()?;
    let bias = if node.has_channels_last()? { bias } else { b.along(bias, 1, x)? };
    Ok(b.add(x, bias))
}

fn bitcast(b: &mut Builder, node: &Node) -> Result<Value> {
    let input = node.input(0)?;
    let (from, to) =
        (b.dtype(input), node.dtype("type")?.ok_or_else(|| invalid("it has no type"))?);
    if from.size() != to.size() || [from, to].contains(&DType::Bool) {
        return Err(unsupported(format!("it reads {from} as {to}")));
    }
    Ok(b.emit(Bitcast { input, to: to.into() }))
}

fn cast(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    if node.proto.attribute("DstT") == Some(&Attribute::Type(COMPLEX64)) {
        return Ok(super::signal::from_reals(b, node, x));
    }
    let (from, to) = (b.dtype(x), node.dtype("DstT")?.ok_or_else(|| invalid("it has no type"))?);
    let loses_digits = from.is_float() && to.is_float() && from != to && to.size() <= from.size();
    if node.flag("Truncate")? && loses_digits {
        return Err(unsupported(format!("it truncates {from} to {to}")));
    }
    Ok(b.explicit_cast(x, to))
}

/// Where the bounds cross, the lower one wins.
fn clip(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, low, high] = node.first()?;
    let lowered = b.min(x, high);
    Ok(b.max(lowered, low))
}

fn shift(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    let [x, count] = node.first()?;
    let count = b.clamp(count, 0, 8 * b.dtype(x).size() as i64 - 1);
    Ok(b.binary(kind, x, count))
}

/// A condition that is a vector chooses along the first axis, not the last.
fn select_rows(b: &mut Builder, node: &Node) -> Result<Value> {
    let [condition, on_true, on_false] = node.first()?;
    let by_row = b.rank(condition)? == 1;
    let condition = if by_row { b.along(condition, 0, on_true)? } else { condition };
    Ok(b.select(condition, on_true, on_false))
}

fn truncating_divide(b: &mut Builder, node: &Node) -> Result<Value> {
    let quotient = divide(b, node, BinaryKind::Div)?;
    if !b.dtype(quotient).is_float() {
        return Ok(quotient);
    }
    let [up, down] = [UnaryKind::Ceil, UnaryKind::Floor].map(|kind| b.unary(kind, quotient));
    let is_negative = b.less(quotient, 0);
    Ok(b.select(is_negative, up, down))
}
