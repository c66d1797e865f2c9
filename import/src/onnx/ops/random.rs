//! Random numbers. The user's seed decides them, and not the one in a node.

use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, Operand};
use crate::compose::random;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("Bernoulli", 1, |b, node| {
        let flags = random::bernoulli(b, node.input(0)?);
        Ok(b.cast(flags, result_type(b, node)?))
    })
    .with("dtype seed"),
    multi("Dropout", 3, dropout).with("ratio seed"),
    op("Multinomial", 1, |b, node| {
        let classes = random::categorical(b, node.input(0)?, node.get_or("sample_size", 1)?.into());
        Ok(b.cast(classes, node.dtype("dtype")?.unwrap_or(DType::I32)))
    })
    .with("dtype sample_size seed"),
    op("RandomNormal", 0, normal).with("dtype mean scale seed shape"),
    op("RandomNormalLike", 1, normal).with("dtype mean scale seed"),
    op("RandomUniform", 0, uniform).with("dtype high low seed shape"),
    op("RandomUniformLike", 1, uniform).with("dtype high low seed"),
];

fn result_type(b: &Builder, node: &Node) -> Result<DType> {
    Ok(node.dtype("dtype")?.or(node.optional(0).map(|like| b.dtype(like))).unwrap_or(DType::F32))
}

fn result_shape(b: &mut Builder, node: &Node) -> Result<[Operand; 1]> {
    let shape = match node.optional(0) {
        Some(like) => b.shape(like),
        None => b.ints(&node.require::<Vec<i64>>("shape")?),
    };
    Ok([shape.into()])
}

fn normal(b: &mut Builder, node: &Node) -> Result<Value> {
    let shape = result_shape(b, node)?;
    let samples = random::normal(b, &shape, result_type(b, node)?);
    Ok(b.affine(samples, node.get_or("scale", 1.0)?, node.get_or("mean", 0.0)?))
}

fn uniform(b: &mut Builder, node: &Node) -> Result<Value> {
    let (shape, low) = (result_shape(b, node)?, node.get_or("low", 0.0)?);
    let samples = random::uniform(b, &shape, result_type(b, node)?);
    Ok(b.affine(samples, node.get_or("high", 1.0)? - low, low))
}

fn dropout(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, mode) = (node.input(0)?, node.optional(2));
    let ratio = node.optional(1).unwrap_or_else(|| b.value(0.5, DType::F32));
    let Some(mode) =
        mode.filter(|&mode| b.known_int(mode) != Some(0) && b.known_float(ratio) != Some(0.0))
    else {
        let kept = b.value(1, if node.opset < 10 { b.dtype(x) } else { DType::Bool });
        return Ok(vec![x, b.broadcast_like(kept, x)]);
    };
    let (ratio, is_training) = (b.only_element(ratio), b.only_element(mode));
    let ratio = b.select(is_training, ratio, 0);
    let share = b.sub(1, ratio);
    let chances = b.broadcast_like(share, x);
    let (is_kept, share) = (random::bernoulli(b, chances), b.cast_like(share, x));
    let scaled = b.div(x, share);
    Ok(vec![b.select(is_kept, scaled, 0), is_kept])
}
