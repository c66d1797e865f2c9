//! The fused operators that ONNX Runtime's optimiser writes, with the meaning that it gives them.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use super::linear::gemm;
use super::normalize::scale_channels;
use super::window::{CONV_ATTRIBUTES, conv, max_pool};
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Over};
use crate::compose::activation::Activation;
use crate::compose::eliminate::inverse;
use crate::compose::normalize::{rms, standardize};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, unsupported};

pub const DOMAIN: &str = "com.microsoft";

const GROUP_NORM_ATTRIBUTES: &str = "activation channels_last epsilon groups";

pub const OPERATORS: &[Operator] = &[
    op("BiasAdd", 3, bias_add).in_domain(DOMAIN),
    op("BiasGelu", 2, |b, node| biased(b, node, Activation::Gelu)).in_domain(DOMAIN),
    op("BiasSplitGelu", 2, bias_split_gelu).in_domain(DOMAIN),
    op("CDist", 2, distances).with("metric").in_domain(DOMAIN),
    op("ExpandDims", 2, |b, node| {
        let axes = b.known_ints(node.input(1)?, "axis")?;
        Ok(b.unsqueeze(node.input(0)?, &axes))
    })
    .in_domain(DOMAIN),
    op("FastGelu", 2, |b, node| biased(b, node, Activation::GeluTanh)).in_domain(DOMAIN),
    op("FusedConv", 4, fused_conv)
        .with("activation activation_params auto_pad dilations group kernel_shape pads strides")
        .in_domain(DOMAIN),
    op("FusedGemm", 3, fused_gemm)
        .with(
            "activation activation_alpha activation_beta activation_gamma alpha beta transA transB",
        )
        .in_domain(DOMAIN),
    op("FusedMatMul", 2, fused_matmul)
        .with("alpha transA transB transBatchA transBatchB")
        .in_domain(DOMAIN),
    op("Gelu", 1, |b, node| biased(b, node, Activation::Gelu)).in_domain(DOMAIN),
    op("GemmFastGelu", 3, |b, node| {
        let product = b.matmul(node.input(0)?, node.input(1)?);
        let sum = b.add_optional(product, node.optional(2));
        Ok(Activation::GeluTanh.apply(b, sum))
    })
    .in_domain(DOMAIN),
    op("GroupNorm", 3, |b, node| group_norm(b, node, node.input(0)?))
        .with(GROUP_NORM_ATTRIBUTES)
        .in_domain(DOMAIN),
    op("Inverse", 1, |b, node| inverse(b, node.input(0)?)).in_domain(DOMAIN),
    op("NhwcConv", 3, |b, node| {
        channels_last(b, node, |b, node| {
            let weight = b.move_axis(node.input(1)?, -1, 1)?;
            conv(b, node, [node.input(0)?, weight], node.optional(2))
        })
    })
    .with(CONV_ATTRIBUTES)
    .in_domain(DOMAIN),
    op("NhwcMaxPool", 1, |b, node| channels_last(b, node, |b, node| Ok(max_pool(b, node)?[0])))
        .with("auto_pad ceil_mode dilations kernel_shape pads strides")
        .in_domain(DOMAIN),
    multi("SkipGroupNorm", 5, skip_group_norm)
        .with(GROUP_NORM_ATTRIBUTES)
        .limits("channels first")
        .in_domain(DOMAIN),
    op("TransposeMatMul", 2, fused_matmul).with("alpha transA transB").in_domain(DOMAIN),
    op("QuickGelu", 1, |b, node| {
        biased(b, node, Activation::Swish { alpha: node.get_or("alpha", 1.702)? })
    })
    .with("alpha")
    .in_domain(DOMAIN),
    multi("SkipLayerNormalization", 5, |b, node| {
        skip_norm(b, node, true, node.optional(3), node.optional(4))
    })
    .with("epsilon")
    .limits("reading the mean and the deviation")
    .in_domain(DOMAIN),
    multi("SkipSimplifiedLayerNormalization", 4, |b, node| {
        skip_norm(b, node, false, None, node.optional(3))
    })
    .with("epsilon")
    .limits("reading the mean and the deviation")
    .in_domain(DOMAIN),
];

fn bias_add(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, bias, skip] = node.first()?;
    let biased = b.add(x, bias);
    Ok(b.add(biased, skip))
}

fn biased(b: &mut Builder, node: &Node, activation: Activation) -> Result<Value> {
    let x = b.add_optional(node.input(0)?, node.optional(1));
    Ok(activation.apply(b, x))
}

fn bias_split_gelu(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = b.add(node.input(0)?, node.input(1)?);
    let features = b.extent(x, -1);
    let half = b.floor_div(features, 2);
    let (left, right) = (b.slice(x, -1, 0, half), b.slice(x, -1, half, END));
    let gate = Activation::Gelu.apply(b, right);
    Ok(b.mul(left, gate))
}

fn fused_conv(b: &mut Builder, node: &Node) -> Result<Value> {
    let y = conv(b, node, node.first()?, node.optional(2))?;
    let y = b.add_optional(y, node.optional(3));
    let parameters: Vec<f64> = node.get_or("activation_params", Vec::new())?;
    activate(b, node, y, &parameters)
}

fn fused_gemm(b: &mut Builder, node: &Node) -> Result<Value> {
    let y = gemm(b, node)?;
    let mut parameters = Vec::new();
    for name in ["activation_alpha", "activation_beta", "activation_gamma"] {
        parameters.extend(node.get::<f64>(name)?);
    }
    activate(b, node, y, &parameters)
}

fn activate(b: &mut Builder, node: &Node, x: Value, parameters: &[f64]) -> Result<Value> {
    let activation = match (node.get_or("activation", "")?, parameters) {
        ("", _) => return Ok(x),
        ("Clip", &[low, high]) => return Ok(b.clamp(x, low, high)),
        ("Elu", &[alpha]) => Activation::Elu { alpha, gain: 1.0 },
        ("HardSigmoid", &[scale, shift]) => Activation::HardSigmoid { scale, shift },
        ("HardSwish", _) => Activation::HardSwish,
        ("LeakyRelu", &[slope]) => Activation::LeakyRelu { slope },
        ("Relu", _) => Activation::Unary(UnaryKind::Relu),
        ("Selu", &[alpha, gain]) => Activation::Elu { alpha, gain },
        ("Sigmoid", _) => Activation::Unary(UnaryKind::Sigmoid),
        ("Softplus", _) => Activation::Unary(UnaryKind::Softplus),
        ("Softsign", _) => Activation::Softsign,
        ("Tanh", _) => Activation::Unary(UnaryKind::Tanh),
        ("ThresholdedRelu", &[threshold]) => Activation::ThresholdedRelu { threshold },
        (name, _) => {
            return Err(unsupported(format!(
                "it fuses `{name}` with {} parameters",
                parameters.len()
            )));
        }
    };
    Ok(activation.apply(b, x))
}

fn fused_matmul(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut operands: [Value; 2] = node.first()?;
    for (x, side) in operands.iter_mut().zip(["A", "B"]) {
        if node.flag(&format!("transBatch{side}"))? {
            *x = b.move_axis(*x, 0, -2)?;
        }
        if node.flag(&format!("trans{side}"))? && b.rank(*x)? > 1 {
            *x = b.move_axis(*x, -1, -2)?;
        }
    }
    let alpha = node.get_or("alpha", 1.0)?;
    let product = b.matmul(operands[0], operands[1]);
    Ok(b.affine(product, alpha, 0.0))
}

pub type Normalize = fn(&mut Builder, Value, Over, f64) -> Value;

/// Normalises the last axis, then scales and shifts it.
pub fn layer_norm(
    b: &mut Builder,
    node: &Node,
    x: Value,
    normalize: Normalize,
    scale: Value,
    shift: Option<Value>,
) -> Result<Value> {
    let normal = normalize(b, x, Over::Axes(&[-1]), node.get_or("epsilon", 1e-12)?);
    let scaled = b.mul(normal, scale);
    Ok(b.add_optional(scaled, shift))
}

fn skip_norm(
    b: &mut Builder,
    node: &Node,
    is_centered: bool,
    shift: Option<Value>,
    bias: Option<Value>,
) -> Result<Vec<Value>> {
    let [x, skip, scale] = node.first()?;
    let biased = b.add_optional(x, bias);
    let sum = b.add(biased, skip);
    let y = layer_norm(b, node, sum, if is_centered { standardize } else { rms }, scale, shift)?;
    if !node.wants_output(1) && !node.wants_output(2) {
        return Ok(vec![y, sum, sum, sum]);
    }
    Err(unsupported("its mean or its deviation is read"))
}

fn group_norm(b: &mut Builder, node: &Node, x: Value) -> Result<Value> {
    let channel_axis = if node.get_or("channels_last", true)? { -1 } else { 1 };
    let x = b.move_axis(x, channel_axis, 1)?;
    let groups = b.split_axis(x, 1, node.positive("groups")?);
    let normal = standardize(b, groups, Over::SPATIAL, node.get_or("epsilon", 1e-5)?);
    let normal = b.reshape_like(normal, x);
    let [scale, bias] = [node.input(1)?, node.input(2)?].map(|parameter| b.cast_like(parameter, x));
    let y = scale_channels(b, normal, scale, bias)?;
    let y = if node.flag("activation")? { Activation::Swish { alpha: 1.0 }.apply(b, y) } else { y };
    b.move_axis(y, 1, channel_axis)
}

fn skip_group_norm(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, skip) = (node.input(0)?, node.input(3)?);
    if !node.get_or("channels_last", true)? {
        return Err(unsupported("its channels come first"));
    }
    let skip = if b.rank(skip)? == 2 { b.unsqueeze(skip, &[1, 2]) } else { skip };
    let sum = b.add(x, skip);
    let sum = b.add_optional(sum, node.optional(4));
    Ok(vec![group_norm(b, node, sum)?, sum])
}

/// `translate`, for a node whose first input and whose result have their channels last.
pub fn channels_last(
    b: &mut Builder,
    node: &Node,
    translate: fn(&mut Builder, &Node) -> Result<Value>,
) -> Result<Value> {
    let (mut node, x) = (node.clone(), node.input(0)?);
    node.inputs[0] = Some(b.move_axis(x, -1, 1)?);
    let y = translate(b, &node)?;
    b.move_axis(y, 1, -1)
}

fn distances(b: &mut Builder, node: &Node) -> Result<Value> {
    let rows = b.unsqueeze(node.input(0)?, &[1]);
    let gaps = b.sub(rows, node.input(1)?);
    let squares = b.mul(gaps, gaps);
    let sums = b.sum(squares, Over::Axes(&[2]), false);
    let has_root = node.choice("metric", &[("sqeuclidean", false), ("euclidean", true)])?;
    Ok(if has_root { b.unary(UnaryKind::Sqrt, sums) } else { sums })
}
