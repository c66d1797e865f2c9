//! Activation functions and softmax.

use rt_dialects::graph::{ArgKind, Flatten};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, extents};
use crate::compose::activation::{Activation, leaky_relu};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

macro_rules! activation {
    ($name:literal, |$node:pat_param| $activation:expr) => {
        op($name, 1, |b, node| {
            let $node = node;
            Ok($activation.apply(b, node.input(0)?))
        })
    };
}

const SELU_ALPHA: f64 = 1.673_263_192_176_818_8;
const SELU_GAIN: f64 = 1.050_701_022_148_132_3;

pub const OPERATORS: &[Operator] = &[
    activation!("Celu", |node| Activation::Celu { alpha: node.get_or("alpha", 1.0)? })
        .with("alpha"),
    activation!("Elu", |node| Activation::Elu { alpha: node.get_or("alpha", 1.0)?, gain: 1.0 })
        .with("alpha"),
    activation!("Gelu", |node| gelu(node)?).with("approximate"),
    activation!("HardSigmoid", |node| hard_sigmoid(node)?).with("alpha beta"),
    activation!("HardSwish", |_| Activation::HardSwish),
    activation!("LeakyRelu", |node| Activation::LeakyRelu { slope: node.get_or("alpha", 0.01)? })
        .with("alpha"),
    activation!("Mish", |_| Activation::Mish),
    activation!("Selu", |node| selu(node)?).with("alpha gamma"),
    activation!("Softsign", |_| Activation::Softsign),
    activation!("Swish", |node| swish(node)?).with("alpha"),
    activation!("ThresholdedRelu", |node| thresholded_relu(node)?).with("alpha"),
    op("GeGLU", 2, |b, node| gated(b, node, gelu(node)?)).with("approximate"),
    op("Hardmax", 1, |b, node| classify(b, node, hardmax)).with("axis"),
    op("LogSoftmax", 1, |b, node| classify(b, node, |b, x, axis| Ok(b.softmax(x, axis, true))))
        .with("axis"),
    op("PRelu", 2, |b, node| Ok(leaky_relu(b, node.input(0)?, node.input(1)?.into()))),
    op("Shrink", 1, shrink).with("bias lambd"),
    op("Softmax", 1, |b, node| classify(b, node, |b, x, axis| Ok(b.softmax(x, axis, false))))
        .with("axis"),
    op("SwiGLU", 2, |b, node| gated(b, node, swish(node)?)).with("alpha"),
];

fn gelu(node: &Node) -> Result<Activation> {
    node.choice("approximate", &[("none", Activation::Gelu), ("tanh", Activation::GeluTanh)])
}

fn hard_sigmoid(node: &Node) -> Result<Activation> {
    Ok(Activation::HardSigmoid {
        scale: node.get_or("alpha", 0.2)?,
        shift: node.get_or("beta", 0.5)?,
    })
}

fn selu(node: &Node) -> Result<Activation> {
    Ok(Activation::Elu {
        alpha: node.get_or("alpha", SELU_ALPHA)?,
        gain: node.get_or("gamma", SELU_GAIN)?,
    })
}

fn swish(node: &Node) -> Result<Activation> {
    Ok(Activation::Swish { alpha: node.get_or("alpha", 1.0)? })
}

fn thresholded_relu(node: &Node) -> Result<Activation> {
    Ok(Activation::ThresholdedRelu { threshold: node.get_or("alpha", 1.0)? })
}

fn gated(b: &mut Builder, node: &Node, activation: Activation) -> Result<Value> {
    let gate = activation.apply(b, node.input(0)?);
    Ok(b.mul(gate, node.input(1)?))
}

fn shrink(b: &mut Builder, node: &Node) -> Result<Value> {
    let (bias, threshold) = (node.get_or("bias", 0.0)?, node.get_or("lambd", 0.5)?);
    let input = node.input(0)?;
    let x = if b.dtype(input).is_float() { input } else { b.cast(input, DType::F64) };
    let (is_low, raised) = (b.less(x, -threshold), b.add(x, bias));
    let (is_high, lowered) = (b.less(threshold, x), b.sub(x, bias));
    let rest = b.select(is_high, lowered, 0);
    let shrunk = b.select(is_low, raised, rest);
    Ok(b.cast_like(shrunk, input))
}

type AlongAxis = fn(&mut Builder, Value, i64) -> Result<Value>;

fn classify(b: &mut Builder, node: &Node, apply: AlongAxis) -> Result<Value> {
    let axis = node.get_or("axis", if node.opset < 13 { 1 } else { -1 })?;
    over_classes(b, node.input(0)?, axis, node.opset, apply)
}

/// Before opset 13, the classes are `axis` and all the axes after it together.
pub fn over_classes(
    b: &mut Builder,
    input: Value,
    axis: i64,
    opset: i64,
    apply: AlongAxis,
) -> Result<Value> {
    if opset >= 13 || axis == -1 || b.known_rank(input).is_some_and(|rank| rank - 1 == axis) {
        return apply(b, input, axis);
    }
    let rows = b.emit(Flatten { input, axis });
    let rows = apply(b, rows, 1)?;
    Ok(b.reshape_like(rows, input))
}

fn hardmax(b: &mut Builder, x: Value, axis: i64) -> Result<Value> {
    // An axis without elements has no winner to search for.
    let may_be_empty = b.known_extent(x, axis).is_none_or(|extent| extent == 0);
    let candidates =
        if may_be_empty { b.pad(x, axis, extents![0, 1], f64::NEG_INFINITY) } else { x };
    let (winner, positions) =
        (b.arg_reduce(ArgKind::Max, candidates, axis, true, false), b.positions(x, axis)?);
    let is_winner = b.equal(positions, winner);
    Ok(b.cast_like(is_winner, x))
}
