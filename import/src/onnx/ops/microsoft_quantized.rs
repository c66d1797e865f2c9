//! The operators that ONNX Runtime's quantisation tools write.

use rt_dialects::graph::{BinaryKind, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::activation::over_classes;
use super::microsoft::{DOMAIN, channels_last};
use super::microsoft_attention::embed;
use super::quantize::{dequantize, integer_matmul, per_axis, qlinear_conv, quantize};
use super::window::average_pool_of;
use super::{ANY, Operator, multi, op};
use crate::builder::{Builder, Over, extents};
use crate::compose::activation::Activation;
use crate::compose::quantize::{centered, dynamic, to_codes, to_reals};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("DequantizeLinear", 3, dequantize).with("axis").in_domain(DOMAIN),
    op("DynamicQuantizeMatMul", 5, dynamic_matmul).in_domain(DOMAIN),
    op("MatMulIntegerToFloat", 7, matmul_to_float).in_domain(DOMAIN),
    op("MatMulBnb4", 3, matmul_bnb4)
        .with("K N block_size quant_type training_mode transB")
        .in_domain(DOMAIN),
    op("MatMulInteger16", 2, |b, node| {
        let is_unsigned = node.first::<2>()?.iter().all(|&codes| !b.dtype(codes).is_signed());
        let [lhs, rhs] = node
            .first()?
            .map(|codes| b.cast(codes, if is_unsigned { DType::U32 } else { DType::I32 }));
        Ok(b.matmul(lhs, rhs))
    })
    .in_domain(DOMAIN),
    multi("QEmbedLayerNormalization", 18, quantized_embed).with("epsilon").in_domain(DOMAIN),
    op("QGemm", 9, gemm).with("alpha transA transB").in_domain(DOMAIN),
    op("QLinearAdd", 8, |b, node| binary(b, node, BinaryKind::Add)).in_domain(DOMAIN),
    op("QLinearAveragePool", 5, |b, node| pool(b, node, average_pool_of))
        .with("auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides")
        .in_domain(DOMAIN),
    op("QLinearConcat", ANY, concat).with("axis").in_domain(DOMAIN),
    op("QLinearConv", 9, |b, node| {
        if node.flag("channels_last")? {
            channels_last(b, node, qlinear_conv)
        } else {
            qlinear_conv(b, node)
        }
    })
    .with("auto_pad channels_last dilations group kernel_shape pads strides")
    .in_domain(DOMAIN),
    op("QLinearGlobalAveragePool", 5, |b, node| {
        pool(b, node, |b, _, x| Ok(b.reduce(ReduceKind::Mean, x, Over::SPATIAL, true)))
    })
    .with("channels_last")
    .in_domain(DOMAIN),
    op("QLinearLeakyRelu", 5, |b, node| {
        unary(b, node, Activation::LeakyRelu { slope: node.get_or("alpha", 0.01)? })
    })
    .with("alpha")
    .in_domain(DOMAIN),
    op("QLinearMul", 8, |b, node| binary(b, node, BinaryKind::Mul)).in_domain(DOMAIN),
    op("QLinearSigmoid", 5, |b, node| unary(b, node, Activation::Unary(UnaryKind::Sigmoid)))
        .in_domain(DOMAIN),
    op("QLinearSoftmax", 5, softmax).with("axis opset").in_domain(DOMAIN),
    op("QLinearWhere", 9, select).in_domain(DOMAIN),
    op("QuantizeLinear", 3, quantize).with("axis").in_domain(DOMAIN),
];

/// The real numbers of the codes, scale and zero point that start at input `first`.
fn reals(b: &mut Builder, node: &Node, first: usize) -> Result<Value> {
    let scale = b.only_element(node.input(first + 1)?);
    let zero_point = node.optional(first + 2).map(|zero_point| b.only_element(zero_point));
    Ok(to_reals(b, node.input(first)?, scale, zero_point))
}

/// Quantises `x` by the scale and zero point that start at input `first`, to the type of `like`
/// if there is no zero point.
fn codes(b: &mut Builder, node: &Node, x: Value, first: usize, like: Value) -> Result<Value> {
    let scale = b.only_element(node.input(first)?);
    let zero_point = node.optional(first + 1).map(|zero_point| b.only_element(zero_point));
    let scaled = b.div(x, scale);
    to_codes(b, scaled, zero_point, b.dtype(zero_point.unwrap_or(like)))
}

fn unary(b: &mut Builder, node: &Node, activation: Activation) -> Result<Value> {
    let x = reals(b, node, 0)?;
    let y = activation.apply(b, x);
    codes(b, node, y, 3, node.input(0)?)
}

fn binary(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    let (lhs, rhs) = (reals(b, node, 0)?, reals(b, node, 3)?);
    let y = b.binary(kind, lhs, rhs);
    codes(b, node, y, 6, node.input(0)?)
}

fn pool(
    b: &mut Builder,
    node: &Node,
    apply: fn(&mut Builder, &Node, Value) -> Result<Value>,
) -> Result<Value> {
    let channel_axis = if node.flag("channels_last")? { -1 } else { 1 };
    let x = reals(b, node, 0)?;
    let x = b.move_axis(x, channel_axis, 1)?;
    let y = apply(b, node, x)?;
    let y = b.move_axis(y, 1, channel_axis)?;
    codes(b, node, y, 3, node.input(0)?)
}

fn softmax(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, axis) = (reals(b, node, 0)?, node.get_or("axis", -1)?);
    let y = over_classes(b, x, axis, node.require("opset")?, |b, x, axis| {
        Ok(b.softmax(x, axis, false))
    })?;
    codes(b, node, y, 3, node.input(0)?)
}

fn select(b: &mut Builder, node: &Node) -> Result<Value> {
    let (on_true, on_false) = (reals(b, node, 1)?, reals(b, node, 4)?);
    let y = b.select(node.input(0)?, on_true, on_false);
    codes(b, node, y, 7, node.input(1)?)
}

fn concat(b: &mut Builder, node: &Node) -> Result<Value> {
    let like = node.input(2)?;
    let parts = (2..node.inputs.len()).step_by(3).map(|first| reals(b, node, first));
    let parts: Vec<Value> = parts.collect::<Result<_>>()?;
    let y = b.concat(&parts, node.require("axis")?);
    codes(b, node, y, 0, like)
}

fn gemm(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut operands = [node.input(0)?, node.input(3)?];
    for (x, (flag, zero_point)) in operands.iter_mut().zip([("transA", 2), ("transB", 5)]) {
        let matrix = if node.flag(flag)? { b.transpose(*x, &[1, 0]) } else { *x };
        *x = centered(b, matrix, node.optional(zero_point));
    }
    let sums = b.matmul(operands[0], operands[1]);
    let (sums, scale) =
        (b.add_optional(sums, node.optional(6)), b.mul(node.input(1)?, node.input(4)?));
    let scale = b.affine(scale, node.get_or("alpha", 1.0)?, 0.0);
    let y = to_reals(b, sums, scale, None);
    if node.optional(7).is_some() { codes(b, node, y, 7, node.input(0)?) } else { Ok(y) }
}

fn dynamic_matmul(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, weight, weight_scale] = node.first()?;
    let [x, scale, zero_point] = dynamic(b, x)?;
    let (lhs, rhs) = (centered(b, x, Some(zero_point)), centered(b, weight, node.optional(3)));
    let (sums, scale) = (b.matmul(lhs, rhs), b.mul(scale, weight_scale));
    let y = to_reals(b, sums, scale, None);
    Ok(b.add_optional(y, node.optional(4)))
}

fn matmul_to_float(b: &mut Builder, node: &Node) -> Result<Value> {
    let sums = integer_matmul(b, node, [0, 4, 1, 5])?;
    let (lhs_scale, rhs_scale) = (per_axis(b, node.input(2)?, -1, sums)?, node.input(3)?);
    let scales = [lhs_scale, rhs_scale].map(|scale| b.widen(scale));
    let scale = b.mul(scales[0], scales[1]);
    let y = to_reals(b, sums, scale, None);
    let y = b.cast_like(y, rhs_scale);
    Ok(b.add_optional(y, node.optional(6)))
}

fn quantized_embed(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let mut plain =
        Node { inputs: (0..8).map(|index| node.optional(index)).collect(), ..node.clone() };
    // The three tables, the scale and the shift have their scales and zero points after the mask.
    for index in 2..7 {
        if let Some(codes) = node.optional(index) {
            plain.inputs[index] =
                Some(to_reals(b, codes, node.input(index + 6)?, node.optional(index + 11)));
        }
    }
    embed(b, &plain)
}

/// The magnitudes of bitsandbytes' 4-bit floats, times 12.
const FP4_TWELFTHS: [f64; 8] = [0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0];

/// The quantiles of the normal distribution that QLoRA's codes stand for.
const NF4: [f64; 16] = [
    -1.0,
    -0.696_192_8,
    -0.525_073_05,
    -0.394_917_5,
    -0.284_441_38,
    -0.184_773_43,
    -0.091_050_036,
    0.0,
    0.079_580_3,
    0.160_930_2,
    0.246_112_3,
    0.337_915_24,
    0.440_709_83,
    0.562_617,
    0.722_956_84,
    1.0,
];

fn matmul_bnb4(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, bytes, scales] = node.first()?;
    let (depth, width) = (node.positive("K")?, node.positive("N")?);
    let fp4 =
        [1.0, -1.0].iter().flat_map(|sign| FP4_TWELFTHS.map(|twelfths| sign * twelfths / 12.0));
    let table =
        if node.flag("quant_type")? { b.floats(&NF4) } else { b.floats(&Vec::from_iter(fp4)) };
    // The first code is in the high half of a byte.
    let halves = [b.binary(BinaryKind::Shr, bytes, 4), b.and(bytes, 15)];
    let codes = b.stack(&halves, -1);
    let codes = b.reshape(codes, extents![-1]);
    let codes = b.cast(codes, DType::I32);
    let (numbers, scales) =
        (b.gather(table, 0, codes), b.repeat_each(scales, 0, node.positive("block_size")?));
    let [numbers, scales] = [numbers, scales].map(|all| b.slice(all, 0, 0, depth * width));
    let numbers = b.cast_like(numbers, scales);
    let weights = b.mul(numbers, scales);
    let weights = b.reshape(weights, extents![width, depth]);
    let weights =
        if node.get_or("transB", true)? { b.transpose(weights, &[1, 0]) } else { weights };
    Ok(b.matmul(x, weights))
}
