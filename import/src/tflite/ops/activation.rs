//! Activation functions, softmax and normalisations.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over};
use crate::compose::activation::{Activation, leaky_relu};
use crate::compose::neighbours::ResponseNorm;
use crate::node::Inputs;
use crate::refusal::{Result, invalid, unsupported};
use crate::tflite::fixed_point::{self, Factor};
use crate::tflite::node::Node;
use crate::tflite::quantized::Fused;

pub const OPERATORS: &[Operator] = &[
    op("RELU", |b, node| clamp(b, node, Fused::RELU)).exact(),
    op("RELU6", |b, node| clamp(b, node, Fused::Clamp(0.0, 6.0))).exact(),
    op("RELU_0_TO_1", |b, node| clamp(b, node, Fused::Clamp(0.0, 1.0))).exact(),
    op("RELU_N1_TO_1", |b, node| clamp(b, node, Fused::Clamp(-1.0, 1.0))).exact(),
    op("ELU", |b, node| Ok(Activation::Elu { alpha: 1.0, gain: 1.0 }.apply(b, node.input(0)?))),
    op("GELU", gelu).with("approximate"),
    op("HARD_SWISH", hard_swish).exact(),
    op("LEAKY_RELU", leaky).with("alpha").exact(),
    op("PRELU", prelu).exact(),
    op("SOFTMAX", softmax).with("beta"),
    op("LOG_SOFTMAX", |b, node| Ok(b.softmax(node.input(0)?, -1, true))),
    op("L2_NORMALIZATION", l2_normalization).with("fused_activation_function"),
    op("LOCAL_RESPONSE_NORMALIZATION", response_norm).with("radius bias alpha beta"),
];

fn clamp(b: &mut Builder, node: &Node, bounds: Fused) -> Result<Value> {
    let x = node.argument(0)?;
    match x.quantization {
        Some(_) => x.requantized(b, node.output(), bounds),
        None => Ok(bounds.apply(b, x.value)),
    }
}

fn gelu(b: &mut Builder, node: &Node) -> Result<Value> {
    let form = if node.flag("approximate")? { Activation::GeluTanh } else { Activation::Gelu };
    Ok(form.apply(b, node.input(0)?))
}

fn leaky(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, slope) = (node.argument(0)?, node.float("alpha")?);
    if x.quantization.is_none() {
        return Ok(leaky_relu(b, x.value, slope.into()));
    }
    let centered = x.centered(b, DType::I32)?;
    let factor = x.scale()? * slope.abs() as f32 / node.output().scale()?;
    let leak = fixed_point::scale(b, centered, &[factor.into()])?;
    let leak = b.affine(leak, slope.signum(), 0.0);
    leaky_codes(b, node, centered, leak)
}

fn prelu(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, slope) = (node.argument(0)?, node.argument(1)?);
    if x.quantization.is_none() {
        return Ok(leaky_relu(b, x.value, slope.value.into()));
    }
    let factor = x.scale()? * slope.scale()? / node.output().scale()?;
    let (centered, slope) = (x.centered(b, DType::I32)?, slope.centered(b, DType::I32)?);
    let leak = b.mul(centered, slope);
    let leak = fixed_point::scale(b, leak, &[factor.into()])?;
    leaky_codes(b, node, centered, leak)
}

/// `leak` steps of the output where the `centered` input is negative, and else the input.
fn leaky_codes(b: &mut Builder, node: &Node, centered: Value, leak: Value) -> Result<Value> {
    let factor = node.argument(0)?.scale()? / node.output().scale()?;
    let passed = fixed_point::scale(b, centered, &[factor.into()])?;
    let is_negative = b.less(centered, 0);
    let steps = b.select(is_negative, leak, passed);
    node.output().count_steps(b, steps, Fused::NONE)
}

/// On codes, TFLite works in 16-bit fixed point. Its results go in a table.
fn hard_swish(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, output) = (node.argument(0)?, node.output());
    let Some(parameters) = &x.quantization else {
        return Ok(Activation::HardSwish.apply(b, x.value));
    };
    if b.dtype(x.value) != output.dtype || output.dtype.size() != 1 {
        return Err(unsupported("its codes are not of one 8-bit type"));
    }
    let ((scale, zero_point), (least, greatest)) = (parameters.uniform()?, output.limits()?);
    let to_output = Factor::new((scale / 128.0 / output.scale()?).into())?;
    let to_gate = Factor::new((scale / 128.0 / (3.0 / 32768.0)).into())?;
    if to_output.exponent > 0 || !(least..=greatest).contains(&zero_point) {
        return Err(invalid("its scales or its zero point are out of range"));
    }

    let saturate = |x: i64| x.clamp(i16::MIN.into(), i16::MAX.into());
    let times = |x: i64, factor: Factor| (x * factor.short_significand() + (1 << 14)) >> 15;
    let shift = |x: i64, bits: i64| (x as f64 * 2_f64.powi(bits as i32)).round() as i64;
    let entry = |code: i64| {
        let fine = (code - zero_point) << 7;
        let gate = match to_gate.exponent {
            bits @ 1.. => saturate(2 * times(saturate(fine << (bits - 1)), to_gate)),
            bits => shift(times(fine, to_gate), bits),
        };
        let gated = ((gate + (1 << 15)) >> 1) * times(fine, to_output) / (1 << 15);
        shift(gated, to_output.exponent)
    };
    let steps = b.ints(&Vec::from_iter((least..=greatest).map(entry)));
    let (table, codes) = (output.count_steps(b, steps, Fused::NONE)?, b.cast(x.value, DType::I32));
    let positions = b.affine(codes, 1.0, -least as f64);
    Ok(b.gather(table, 0, positions))
}

fn softmax(b: &mut Builder, node: &Node) -> Result<Value> {
    let scores = b.affine(node.input(0)?, node.float("beta")?, 0.0);
    Ok(b.softmax(scores, -1, false))
}

fn l2_normalization(b: &mut Builder, node: &Node) -> Result<Value> {
    const LEAST_LENGTH: f64 = 1e-6;
    let x = node.input(0)?;
    let squares = b.mul(x, x);
    let energy = b.sum(squares, Over::Axes(&[-1]), true);
    let length = b.unary(UnaryKind::Sqrt, energy);
    let length = b.max(length, LEAST_LENGTH);
    let y = b.div(x, length);
    Ok(Fused::of(node)?.apply(b, y))
}

fn response_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let (bias, alpha, beta) = (node.float("bias")?, node.float("alpha")?, node.float("beta")?);
    ResponseNorm { reach: [node.int("radius")?; 2], bias, alpha, beta }.apply(b, node.input(0)?, 3)
}
