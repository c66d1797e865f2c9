//! Activations, and the operators that do nothing in inference.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use super::{Aliasing, Operator, multi, op};
use crate::builder::Builder;
use crate::compose::activation::{Activation, leaky_relu};
use crate::compose::attention::zero_masked_rows;
use crate::compose::split;
use crate::pytorch::node::Node;
use crate::refusal::{Result, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("celu", |b, n| Ok(Activation::Celu { alpha: n.float("alpha", 1.0)? }.apply(b, n.x()?))),
    op("dropout alpha_dropout feature_dropout feature_alpha_dropout", dropout)
        .aliasing(Aliasing::Same)
        .limits("training"),
    multi("native_dropout", |b, n| Ok(vec![dropout(b, n)?])).limits("training"),
    op("elu", elu),
    op("gelu", |b, n| {
        Ok(if n.word("approximate") == Some("tanh") {
            Activation::GeluTanh
        } else {
            Activation::Gelu
        }
        .apply(b, n.x()?))
    }),
    op("glu", glu),
    op("hardshrink", |b, n| shrink(b, n, false)),
    op("hardsigmoid", |b, n| {
        Ok(Activation::HardSigmoid { scale: 1.0 / 6.0, shift: 0.5 }.apply(b, n.x()?))
    }),
    op("hardswish", |b, n| Ok(Activation::HardSwish.apply(b, n.x()?))),
    op("hardtanh", |b, n| Ok(b.clamp(n.x()?, n.float("min_val", -1.0)?, n.float("max_val", 1.0)?))),
    op("leaky_relu", |b, n| Ok(leaky_relu(b, n.x()?, n.float("negative_slope", 0.01)?.into()))),
    op("log_sigmoid", log_sigmoid),
    op("log_softmax _log_softmax", |b, n| softmax(b, n, true)),
    op("mish", |b, n| Ok(Activation::Mish.apply(b, n.x()?))),
    op("prelu _prelu_kernel", prelu),
    op("relu", |b, n| Ok(b.unary(UnaryKind::Relu, n.x()?))),
    op("relu6", |b, n| Ok(b.clamp(n.x()?, 0, 6))),
    op("_safe_softmax", |b, n| {
        let along = n.axis(b, n.x()?, "dim", -1)?;
        let scores = b.move_axis(n.x()?, along, -1)?;
        let weights = b.softmax(scores, -1, false);
        let weights = zero_masked_rows(b, weights, scores);
        b.move_axis(weights, -1, along)
    }),
    op("selu", |b, n| Ok(Activation::SELU.apply(b, n.x()?))),
    op("silu", |b, n| Ok(Activation::Swish { alpha: 1.0 }.apply(b, n.x()?))),
    op("softmax _softmax", |b, n| softmax(b, n, false)),
    op("softplus", softplus),
    op("softshrink", |b, n| shrink(b, n, true)),
    op("threshold", |b, n| {
        let is_low = b.at_most(n.x()?, n.float("threshold", 0.0)?);
        Ok(b.select(is_low, n.float("value", 0.0)?, n.x()?))
    }),
];

fn dropout(_: &mut Builder, n: &Node) -> Result<Value> {
    if n.flag("train", true)? && n.float("p", 0.0)? > 0.0 {
        return Err(unsupported("it is in training mode")
            .help("call `.eval()` on the module before you export it"));
    }
    n.x()
}

fn elu(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, gain) = (n.x()?, n.float("scale", 1.0)?);
    let scaled = b.affine(x, n.float("input_scale", 1.0)?, 0.0);
    let negative = b.unary(UnaryKind::Expm1, scaled);
    let (negative, is_positive) = (b.affine(negative, n.float("alpha", 1.0)?, 0.0), b.less(0, x));
    let chosen = b.select(is_positive, x, negative);
    Ok(b.affine(chosen, gain, 0.0))
}

fn glu(b: &mut Builder, n: &Node) -> Result<Value> {
    let halves = split::evenly(b, n.x()?, n.int("dim", -1)?, 2);
    let gate = b.unary(UnaryKind::Sigmoid, halves[1]);
    Ok(b.mul(halves[0], gate))
}

fn log_sigmoid(b: &mut Builder, n: &Node) -> Result<Value> {
    let negated = b.unary(UnaryKind::Neg, n.x()?);
    let smooth = b.unary(UnaryKind::Softplus, negated);
    Ok(b.unary(UnaryKind::Neg, smooth))
}

fn prelu(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, mut slope) = (n.x()?, n.tensor("weight")?);
    if b.rank(slope)? == 1 {
        slope = if b.rank(x)? < 2 { b.only_element(slope) } else { b.along(slope, 1, x)? };
    }
    Ok(leaky_relu(b, x, slope.into()))
}

fn shrink(b: &mut Builder, n: &Node, is_soft: bool) -> Result<Value> {
    let (x, width) = (n.x()?, n.float("lambd", 0.5)?);
    if is_soft {
        let inside = b.clamp(x, -width, width);
        return Ok(b.sub(x, inside));
    }
    let magnitude = b.unary(UnaryKind::Abs, x);
    let is_small = b.at_most(magnitude, width);
    Ok(b.select(is_small, 0, x))
}

fn softmax(b: &mut Builder, n: &Node, log: bool) -> Result<Value> {
    let scores = n.converted(b, 0)?;
    let axis = n.axis(b, scores, "dim", -1)?;
    if b.rank(scores)? > 0 {
        return Ok(b.softmax(scores, axis, log));
    }
    let list = b.unsqueeze(scores, &[0]);
    let weights = b.softmax(list, 0, log);
    Ok(b.only_element(weights))
}

fn softplus(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, beta) = (n.x()?, n.float("beta", 1.0)?);
    let scaled = b.affine(x, beta, 0.0);
    let smooth = b.unary(UnaryKind::Softplus, scaled);
    let (smooth, is_linear) =
        (b.affine(smooth, 1.0 / beta, 0.0), b.less(n.float("threshold", 20.0)?, scaled));
    Ok(b.select(is_linear, x, smooth))
}
