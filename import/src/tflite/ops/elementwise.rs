//! Functions of single elements that need no integer arithmetic of their own.

use rt_dialects::graph::{BinaryKind, Bitcast, CompareKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over};
use crate::compose::angle::atan2;
use crate::node::Inputs;
use crate::refusal::{Result, invalid, unsupported};
use crate::tflite::node::Node;
use crate::tflite::quantized::{Fused, round_away};

pub const OPERATORS: &[Operator] = &[
    op("ABS", |b, node| node.unary(b, UnaryKind::Abs)),
    op("CEIL", |b, node| node.unary(b, UnaryKind::Ceil)),
    op("COS", |b, node| node.unary(b, UnaryKind::Cos)),
    op("EXP", |b, node| node.unary(b, UnaryKind::Exp)),
    op("FLOOR", |b, node| node.unary(b, UnaryKind::Floor)),
    op("LOG", |b, node| node.unary(b, UnaryKind::Log)),
    op("LOGICAL_NOT", |b, node| node.unary(b, UnaryKind::Not)),
    op("LOGISTIC", |b, node| node.unary(b, UnaryKind::Sigmoid)),
    op("NEG", |b, node| node.unary(b, UnaryKind::Neg)),
    op("ROUND", |b, node| node.unary(b, UnaryKind::Round)),
    op("SIGN", |b, node| node.unary(b, UnaryKind::Sign)),
    op("SIN", |b, node| node.unary(b, UnaryKind::Sin)),
    op("SQRT", |b, node| node.unary(b, UnaryKind::Sqrt)),
    op("TANH", |b, node| node.unary(b, UnaryKind::Tanh)),
    op("RSQRT", rsqrt),
    op("SQUARE", |b, node| Ok(b.mul(node.input(0)?, node.input(0)?))),
    op("BITWISE_XOR", |b, node| node.binary(b, BinaryKind::Xor)),
    op("FLOOR_DIV", floor_div),
    op("FLOOR_MOD", |b, node| divide(b, node, BinaryKind::Mod)),
    op("LOGICAL_AND", |b, node| node.binary(b, BinaryKind::And)),
    op("LOGICAL_OR", |b, node| node.binary(b, BinaryKind::Or)),
    op("MAXIMUM", |b, node| node.binary(b, BinaryKind::Max)).exact(),
    op("MINIMUM", |b, node| node.binary(b, BinaryKind::Min)).exact(),
    op("POW", pow),
    op("RIGHT_SHIFT", right_shift),
    op("ADD_N", add_n),
    op("ATAN2", |b, node| Ok(atan2(b, node.first()?))),
    op("DIV", div).with("fused_activation_function"),
    op("EQUAL", |b, node| node.compare(b, CompareKind::Eq)),
    op("NOT_EQUAL", |b, node| node.compare(b, CompareKind::Ne)),
    op("LESS", |b, node| node.compare(b, CompareKind::Lt)),
    op("LESS_EQUAL", |b, node| node.compare(b, CompareKind::Le)),
    op("GREATER", |b, node| node.compare(b, CompareKind::Gt)),
    op("GREATER_EQUAL", |b, node| node.compare(b, CompareKind::Ge)),
    op("SELECT", select).exact(),
    op("SELECT_V2", |b, node| Ok(b.select(node.input(0)?, node.input(1)?, node.input(2)?))).exact(),
    op("BITCAST", bitcast).exact().limits("types of different widths"),
    op("BUCKETIZE", bucketize).with("boundaries"),
    op("CAST", cast).with("in_data_type out_data_type").exact(),
    // The weight was made dense when it was read.
    op("DENSIFY", |_, node| node.input(0)).exact(),
    op("DEQUANTIZE", |b, node| Ok(b.cast(node.input(0)?, DType::F32))),
    op("FAKE_QUANT", fake_quant).with("min max num_bits narrow_range"),
    op("QUANTIZE", quantize).exact(),
];

fn rsqrt(b: &mut Builder, node: &Node) -> Result<Value> {
    let root = node.unary(b, UnaryKind::Sqrt)?;
    Ok(b.div(1, root))
}

fn right_shift(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, count] = node.first()?;
    let count = b.clamp(count, 0, 8 * b.dtype(x).size() as i64 - 1);
    Ok(b.binary(BinaryKind::Shr, x, count))
}

fn add_n(b: &mut Builder, node: &Node) -> Result<Value> {
    let terms = node.all()?;
    Ok(terms[1..].iter().fold(terms[0], |sum, &term| b.add(sum, term)))
}

/// LiteRT divides floats in f64, so a quotient that rounds up to a whole number is still below it.
fn floor_div(b: &mut Builder, node: &Node) -> Result<Value> {
    let operands = [node.input(0)?, b.not_zero(node.input(1)?)];
    let wide = operands.map(|x| if b.dtype(x).is_float() { b.cast(x, DType::F64) } else { x });
    let quotient = b.floor_div(wide[0], wide[1]);
    Ok(b.cast_like(quotient, operands[0]))
}

/// A division, in which an integer divisor must not be zero.
fn divide(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    if !b.dtype(node.input(1)?).is_float() || node.has_codes() {
        b.not_zero(node.input(1)?);
    }
    node.binary(b, kind)
}

fn pow(b: &mut Builder, node: &Node) -> Result<Value> {
    b.check_exponent(node.input(1)?);
    node.binary(b, BinaryKind::Pow)
}

/// A float saturates at the limits of an integer type, and NaN gives the greatest.
fn cast(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, to) = (node.input(0)?, node.output().dtype);
    if !b.dtype(x).is_float() || to.is_float() || to == DType::Bool {
        return Ok(b.explicit_cast(x, to));
    }
    let x = b.widen(x);
    let magnitude_bits = 8 * to.size() as u32 - u32::from(to.is_signed());
    let end = 2_f64.powi(magnitude_bits as i32);
    let raised = b.max(x, if to.is_signed() { -end } else { 0.0 });
    let (integers, is_in_range) = (b.cast(raised, to), b.less(x, end));
    let greatest = (u64::MAX >> (64 - magnitude_bits)).cast_signed();
    Ok(b.select(is_in_range, integers, greatest))
}

fn div(b: &mut Builder, node: &Node) -> Result<Value> {
    let quotient = divide(b, node, BinaryKind::Div)?;
    Ok(Fused::of(node)?.apply(b, quotient))
}

/// A condition of rank 1 chooses along the first axis.
fn select(b: &mut Builder, node: &Node) -> Result<Value> {
    let [mut condition, on_true, on_false] = node.first()?;
    if b.rank(condition)? == 1 && b.rank(on_true)? > 1 {
        condition = b.along(condition, 0, on_true)?;
    }
    Ok(b.select(condition, on_true, on_false))
}

fn bitcast(b: &mut Builder, node: &Node) -> Result<Value> {
    let (input, to) = (node.input(0)?, node.output().dtype);
    if b.dtype(input).size() != to.size() {
        return Err(unsupported("it changes the width of its elements"));
    }
    Ok(b.emit(Bitcast { input, to: to.into() }))
}

fn bucketize(b: &mut Builder, node: &Node) -> Result<Value> {
    let boundaries = Vec::from_iter(node.list::<f32>("boundaries")?.into_iter().map(f64::from));
    let (x, boundaries) = (b.trailing_ones(node.input(0)?, 1), b.floats(&boundaries));
    let (x, boundaries) = match b.dtype(x) {
        DType::F64 => (x, b.cast(boundaries, DType::F64)),
        _ => (b.cast(x, DType::F32), boundaries),
    };
    let passed = b.at_most(boundaries, x);
    let passed = b.cast(passed, DType::I32);
    Ok(b.sum(passed, Over::Axes(&[-1]), false))
}

fn fake_quant(b: &mut Builder, node: &Node) -> Result<Value> {
    let (low, high, bits) =
        (node.float("min")? as f32, node.float("max")? as f32, node.int("num_bits")?);
    if !(2..=16).contains(&bits) || low.partial_cmp(&high).is_none_or(|order| order.is_ge()) {
        return Err(invalid(format!("it has {bits} bits for the range {low} to {high}")));
    }
    let (first, last) = (f32::from(u8::from(node.flag("narrow_range")?)), ((1 << bits) - 1) as f32);
    // The range moves so that a code stands for exactly 0.
    let step = (high - low) / (last - first);
    let zero_point = (first - low / step).clamp(first, last).round();
    let [low, high] = [first, last].map(|code| f64::from((code - zero_point) * step));
    let clamped = b.clamp(node.input(0)?, low, high);
    let raised = b.sub(clamped, low);
    let steps = b.mul(raised, f64::from(1.0 / step));
    let steps = round_away(b, steps);
    Ok(b.affine(steps, step.into(), low))
}

fn quantize(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.argument(0)?;
    match x.quantization {
        Some(_) => {
            let ratio = f64::from(x.scale()?) / f64::from(node.output().scale()?);
            let centered = x.centered(b, DType::I32)?;
            node.output().rescale(b, centered, &[ratio], Fused::NONE)
        }
        None => node.output().encode(b, x.value),
    }
}
