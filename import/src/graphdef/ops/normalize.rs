//! Normalisations, and the rounding that simulates quantisation.

use rt_dialects::graph::{BatchNorm, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over};
use crate::compose::neighbours::ResponseNorm;
use crate::compose::normalize::standardize;
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid};

const fn fused(name: &'static str) -> Operator {
    op(name, 5, fused_batch_norm)
        .with("data_format epsilon exponential_avg_factor is_training")
        .gives("y")
        .limits("Outputs other than the first")
}

pub const OPERATORS: &[Operator] = &[
    op("FakeQuantWithMinMaxArgs", 1, |b, node| {
        let range = [node.get_or("min", -6.0)?, node.get_or("max", 6.0)?];
        let range = range.map(|bound| b.value(bound, DType::F32));
        fake_quantize(b, node, range)
    })
    .with("max min narrow_range num_bits"),
    op("FakeQuantWithMinMaxVars", 3, fake_quantize_by_inputs).with("narrow_range num_bits"),
    op("FakeQuantWithMinMaxVarsPerChannel", 3, fake_quantize_by_inputs)
        .with("narrow_range num_bits"),
    fused("FusedBatchNorm"),
    fused("FusedBatchNormV2"),
    fused("FusedBatchNormV3"),
    op("LRN", 1, local_response_norm).with("alpha beta bias depth_radius"),
    op("LogSoftmax", 1, |b, node| Ok(b.softmax(node.input(0)?, -1, true))),
    op("Softmax", 1, |b, node| Ok(b.softmax(node.input(0)?, -1, false))),
];

fn fused_batch_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, scale, bias, mean, variance] = node.first()?;
    let (input, epsilon) = (b.cast_like(x, scale), node.get_or("epsilon", 1e-4)?);
    let axis = if node.has_channels_last()? { -1 } else { 1 };
    let y = if node.get_or("is_training", true)? {
        let standard = standardize(b, input, Over::AllBut(&[axis]), epsilon);
        let (scale, bias) = (b.along(scale, axis, x)?, b.along(bias, axis, x)?);
        let scaled = b.mul(standard, scale);
        b.add(scaled, bias)
    } else {
        b.emit(BatchNorm { input, scale, bias, mean, variance, epsilon, axis })
    };
    Ok(b.cast_like(y, x))
}

fn local_response_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let norm = ResponseNorm {
        reach: [node.get_or("depth_radius", 5)?; 2],
        bias: node.get_or("bias", 1.0)?,
        alpha: node.get_or("alpha", 1.0)?,
        beta: node.get_or("beta", 0.5)?,
    };
    norm.apply(b, node.input(0)?, 3)
}

fn fake_quantize_by_inputs(b: &mut Builder, node: &Node) -> Result<Value> {
    let [_, low, high] = node.first()?;
    fake_quantize(b, node, [low, high])
}

/// Rounds to the steps between `low` and `high`, which are first nudged so that 0 is a step.
fn fake_quantize(b: &mut Builder, node: &Node, [low, high]: [Value; 2]) -> Result<Value> {
    let bits @ 2..=16 = node.get_or("num_bits", 8)? else {
        return Err(invalid("its `num_bits` must be from 2 to 16"));
    };
    let (first, last) = (i64::from(node.flag("narrow_range")?), (1_i64 << bits) - 1);
    let round = |b: &mut Builder, x| {
        let raised = b.add(x, 0.5);
        b.unary(UnaryKind::Floor, raised)
    };
    let width = b.sub(high, low);
    let (step, density) = (b.div(width, last - first), b.div(last - first, width));
    let offset = b.div(low, step);
    let zero = b.sub(first, offset);
    let zero = b.clamp(zero, first, last);
    let zero = round(b, zero);
    let [low, high] = [first, last].map(|code| {
        let steps = b.sub(code, zero);
        b.mul(steps, step)
    });
    let clamped = b.clamp(node.input(0)?, low, high);
    let above = b.sub(clamped, low);
    let steps = b.mul(above, density);
    let steps = round(b, steps);
    let above = b.mul(steps, step);
    let (y, is_flat) = (b.add(above, low), b.equal(width, 0));
    Ok(b.select(is_flat, 0, y))
}
