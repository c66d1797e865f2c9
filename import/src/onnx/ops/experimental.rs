//! The operators that were experimental until opset 10. Old converters wrote them.

use rt_dialects::graph::{Slice, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, extents};
use crate::compose::activation::Activation;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("Affine", 1, |b, node| {
        Ok(b.affine(node.input(0)?, node.get_or("alpha", 1.0)?, node.get_or("beta", 0.0)?))
    })
    .with("alpha beta"),
    op("Crop", 1, crop).with("border scale"),
    op("DynamicSlice", 4, |b, node| {
        let (starts, ends) = (node.sizes(b, 1)?, node.sizes(b, 2)?);
        let axes = node.ints_or_input(b, "axes", 3)?.unwrap_or_default();
        Ok(b.emit(Slice { input: node.input(0)?, starts, ends, axes, steps: Vec::new() }))
    }),
    op("ImageScaler", 1, image_scaler).with("bias scale"),
    op("ParametricSoftplus", 1, |b, node| {
        let scaled = b.affine(node.input(0)?, node.get_or("beta", 1.0)?, 0.0);
        let smooth = b.unary(UnaryKind::Softplus, scaled);
        Ok(b.affine(smooth, node.get_or("alpha", 1.0)?, 0.0))
    })
    .with("alpha beta"),
    op("Scale", 1, |b, node| Ok(b.affine(node.input(0)?, node.get_or("scale", 1.0)?, 0.0)))
        .with("scale"),
    op("ScaledTanh", 1, |b, node| {
        let activation =
            Activation::ScaledTanh { outer: node.require("alpha")?, inner: node.require("beta")? };
        Ok(activation.apply(b, node.input(0)?))
    })
    .with("alpha beta"),
];

fn crop(b: &mut Builder, node: &Node) -> Result<Value> {
    let (mut x, sizes) = (node.input(0)?, node.ints("scale")?);
    let [left, top, right, bottom] = node.ints("border")?[..] else {
        return Err(invalid("its `border` must have four numbers"));
    };
    for (position, (before, after)) in [(top, bottom), (left, right)].into_iter().enumerate() {
        let (axis, before) = (position as i64 + 2, b.value(before, DType::I64));
        let extent = b.extent(x, axis);
        let end = match sizes.get(position) {
            Some(&size) => b.add(before, size),
            None => b.sub(extent, after),
        };
        let conditions = [b.at_most(0, before), b.at_most(before, end), b.at_most(end, extent)];
        let is_inside = b.stack(&conditions, 0);
        b.require(is_inside, "its border to lie within its image");
        x = b.slice(x, axis, before, end);
    }
    Ok(x)
}

fn image_scaler(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, biases) = (node.input(0)?, node.numbers("bias")?);
    let scaled = b.affine(x, node.get_or("scale", 1.0)?, 0.0);
    if biases.is_empty() {
        return Ok(scaled);
    }
    let biases = b.floats(&biases);
    let biases = b.cast_like(biases, x);
    let biases = b.reshape(biases, extents![-1, 1, 1]);
    Ok(b.add(scaled, biases))
}
