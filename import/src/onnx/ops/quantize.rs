//! Quantisation, and products of quantised tensors, which are summed in i32.

use rt_ir::Value;
use rt_runtime::DType;

use super::window::{CONV_ATTRIBUTES, conv};
use super::{Operator, multi, op};
use crate::builder::Builder;
use crate::compose::quantize::{centered, dynamic, to_codes, to_reals};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

const NARROW_TYPES: &str = "types of under 8 bits, and 8-bit floats";

pub const OPERATORS: &[Operator] = &[
    op("ConvInteger", 4, |b, node| integer_conv(b, node, [0, 2, 1, 3], None)).with(CONV_ATTRIBUTES),
    op("DequantizeLinear", 3, dequantize)
        .with("axis block_size output_dtype")
        .limits("types of under 8 bits and 8-bit floats, except as weights"),
    multi("DynamicQuantizeLinear", 1, |b, node| Ok(dynamic(b, node.input(0)?)?.to_vec())),
    op("MatMulInteger", 4, |b, node| integer_matmul(b, node, [0, 2, 1, 3])),
    op("QLinearConv", 9, qlinear_conv).with(CONV_ATTRIBUTES),
    op("QLinearMatMul", 8, qlinear_matmul),
    op("QuantizeLinear", 3, quantize)
        .with("axis block_size output_dtype precision saturate")
        .limits(NARROW_TYPES),
];

/// Shapes a scale or zero point, which is for all of `x` or for each position of `axis`.
pub fn per_axis(b: &mut Builder, parameter: Value, axis: i64, x: Value) -> Result<Value> {
    match b.rank(parameter)? {
        0 => Ok(parameter),
        1 if b.known_extent(parameter, 0) == Some(1) => Ok(b.only_element(parameter)),
        1 => b.along(parameter, axis, x),
        _ => Ok(parameter),
    }
}

/// Inputs 1 and 2, the scale and the zero point, shaped to broadcast against input 0.
fn parameters(b: &mut Builder, node: &Node) -> Result<(Value, Option<Value>)> {
    let (x, axis, block) = (node.input(0)?, node.get_or("axis", 1)?, node.get_or("block_size", 0)?);
    let mut spread = |parameter| match block {
        0 => per_axis(b, parameter, axis, x),
        1.. => {
            let extent = b.extent(x, axis);
            let positions = b.iota(extent);
            let blocks = b.floor_div(positions, block);
            Ok(b.gather(parameter, axis, blocks))
        }
        _ => Err(invalid("its `block_size` is negative")),
    };
    Ok((spread(node.input(1)?)?, node.optional(2).map(spread).transpose()?))
}

pub fn quantize(b: &mut Builder, node: &Node) -> Result<Value> {
    let (scale, zero_point) = parameters(b, node)?;
    let stated = node.dtype("output_dtype")?;
    let dtype = zero_point.map(|zero_point| b.dtype(zero_point)).or(stated).unwrap_or(DType::U8);
    if stated.is_some_and(|stated| stated != dtype) {
        return Err(invalid("its `output_dtype` is not the type of its zero point"));
    }
    let natural = Some(b.dtype(scale)).filter(|dtype| dtype.is_float()).unwrap_or(DType::F32);
    let precision = node.dtype("precision")?.unwrap_or(natural);
    // The division's precision is part of the operator, so its operands and result are rounded.
    let [x, scale] = [node.input(0)?, scale].map(|operand| {
        let rounded = b.explicit_cast(operand, precision);
        b.widen(rounded)
    });
    let scaled = b.div(x, scale);
    let scaled = b.explicit_cast(scaled, precision);
    to_codes(b, scaled, zero_point, dtype)
}

pub fn dequantize(b: &mut Builder, node: &Node) -> Result<Value> {
    if let Some(reals) = super::blocks::dequantize_weight(b, node)? {
        return Ok(b.cast(reals, node.dtype("output_dtype")?.unwrap_or(b.dtype(node.input(1)?))));
    }
    let (scale, zero_point) = parameters(b, node)?;
    let codes = node.input(0)?;
    if b.is_input(codes)
        && let Some(scale) = b.known_float(scale)
        && let Some(zero_point) = zero_point.map_or(Some(0), |it| b.known_int(it))
    {
        b.mark_quantized(codes, scale as f32, zero_point);
    }
    let reals = to_reals(b, codes, scale, zero_point);
    Ok(b.cast(reals, node.dtype("output_dtype")?.unwrap_or(b.dtype(scale))))
}

/// The input at `codes` less the one at `zero_point`, which may vary along `axis`.
fn operand(
    b: &mut Builder,
    node: &Node,
    codes: usize,
    zero_point: usize,
    axis: i64,
) -> Result<Value> {
    let codes = node.input(codes)?;
    let zero_point =
        node.optional(zero_point).map(|zero_point| per_axis(b, zero_point, axis, codes));
    Ok(centered(b, codes, zero_point.transpose()?))
}

/// `places` has the input numbers of each operand and its zero point.
fn integer_conv(
    b: &mut Builder,
    node: &Node,
    places: [usize; 4],
    bias: Option<Value>,
) -> Result<Value> {
    let [x, x_zero, weight, weight_zero] = places;
    let operands = [operand(b, node, x, x_zero, 1)?, operand(b, node, weight, weight_zero, 0)?];
    conv(b, node, operands, bias)
}

/// `places` has the input numbers of each operand and its zero point.
pub fn integer_matmul(b: &mut Builder, node: &Node, places: [usize; 4]) -> Result<Value> {
    let [lhs, lhs_zero, rhs, rhs_zero] = places;
    let (lhs, rhs) = (operand(b, node, lhs, lhs_zero, -2)?, operand(b, node, rhs, rhs_zero, -1)?);
    Ok(b.matmul(lhs, rhs))
}

pub fn qlinear_conv(b: &mut Builder, node: &Node) -> Result<Value> {
    let sums = integer_conv(b, node, [0, 2, 3, 5], node.optional(8))?;
    requantize(b, node, sums, [1, 1])
}

fn qlinear_matmul(b: &mut Builder, node: &Node) -> Result<Value> {
    let sums = integer_matmul(b, node, [0, 2, 3, 5])?;
    requantize(b, node, sums, [-2, -1])
}

/// `axes` are those of `sums` along which the scales of the two operands may vary.
fn requantize(b: &mut Builder, node: &Node, sums: Value, axes: [i64; 2]) -> Result<Value> {
    let mut parameter = |index, axis| per_axis(b, node.input(index)?, axis, sums);
    let (lhs_scale, rhs_scale) = (parameter(1, axes[0])?, parameter(4, axes[1])?);
    let (scale, zero_point) = (parameter(6, axes[0])?, parameter(7, axes[0])?);
    let product = b.mul(lhs_scale, rhs_scale);
    let factor = b.div(product, scale);
    let scaled = to_reals(b, sums, factor, None);
    to_codes(b, scaled, Some(zero_point), b.dtype(zero_point))
}
