//! The fused operators that ONNX Runtime's optimiser writes, with the meaning that it gives them.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use super::linear::gemm;
use super::window::conv;
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Over};
use crate::compose::activation::Activation;
use crate::compose::normalize::{rms, standardize};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, unsupported};

pub const DOMAIN: &str = "com.microsoft";

const STATISTICS: &str = "the mean and deviation outputs";

pub const OPERATORS: &[Operator] = &[
    op("BiasAdd", 3, bias_add).in_domain(DOMAIN),
    op("BiasGelu", 2, |b, node| biased(b, node, Activation::Gelu)).in_domain(DOMAIN),
    op("BiasSplitGelu", 2, bias_split_gelu).in_domain(DOMAIN),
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
    op("QuickGelu", 1, |b, node| {
        biased(b, node, Activation::Swish { alpha: node.get_or("alpha", 1.702)? })
    })
    .with("alpha")
    .in_domain(DOMAIN),
    multi("SkipLayerNormalization", 5, |b, node| {
        skip_norm(b, node, standardize, node.optional(3), node.optional(4))
    })
    .with("epsilon")
    .limits(STATISTICS)
    .in_domain(DOMAIN),
    multi("SkipSimplifiedLayerNormalization", 4, |b, node| {
        skip_norm(b, node, rms, None, node.optional(3))
    })
    .with("epsilon")
    .limits(STATISTICS)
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
    normalize: Normalize,
    shift: Option<Value>,
    bias: Option<Value>,
) -> Result<Vec<Value>> {
    if node.wants_output(1) || node.wants_output(2) {
        return Err(unsupported("it has the statistics outputs of training"));
    }
    let [x, skip, scale] = node.first()?;
    let biased = b.add_optional(x, bias);
    let sum = b.add(biased, skip);
    let y = layer_norm(b, node, sum, normalize, scale, shift)?;
    Ok(vec![y, sum, sum, sum])
}
