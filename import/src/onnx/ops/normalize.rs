//! Normalisations.

use rt_dialects::graph::{BatchNorm, Flatten, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::reduce::lp_norm;
use super::{Operator, multi, op};
use crate::builder::{Builder, Over, extents};
use crate::compose::neighbours::ResponseNorm;
use crate::compose::normalize::{Moments, finite_peak, rms, standardize};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    multi("BatchNormalization", 5, batch_norm)
        .with("epsilon momentum spatial training_mode")
        .limits("the training outputs of opsets before 14"),
    op("GroupNormalization", 3, group_norm).with("epsilon num_groups stash_type"),
    op("InstanceNormalization", 3, instance_norm).with("epsilon"),
    op("LRN", 1, local_response_norm).with("alpha beta bias size"),
    multi("LayerNormalization", 3, layer_norm).with("axis epsilon stash_type"),
    op("LpNormalization", 1, lp_normalize).with("axis p"),
    op("MeanVarianceNormalization", 1, mean_variance_norm).with("axes epsilon"),
    op("RMSNormalization", 2, rms_norm).with("axis epsilon stash_type"),
    // ONNX Runtime writes its own name for the same thing in the standard domain.
    op("SimplifiedLayerNormalization", 2, rms_norm).with("axis epsilon stash_type"),
];

fn epsilon(node: &Node) -> Result<f64> {
    node.get_or("epsilon", f64::from(1e-5_f32))
}

/// `x` in the type that statistics are computed in, which is never narrower than its own.
fn stashed(b: &mut Builder, node: &Node, x: Value) -> Result<Value> {
    Ok(match node.dtype("stash_type")? {
        Some(DType::F64) => b.cast(x, DType::F64),
        _ => b.widen(x),
    })
}

/// The node's `axis` and those after it.
fn trailing_axes(b: &mut Builder, node: &Node, x: Value) -> Result<Vec<i64>> {
    Ok(match node.get_or("axis", -1)? {
        -1 => vec![-1],
        axis => (b.axis(x, axis)?..b.rank(x)?).collect(),
    })
}

pub fn scale_channels(b: &mut Builder, x: Value, scale: Value, bias: Value) -> Result<Value> {
    let (scale, bias) = (b.along(scale, 1, x)?, b.along(bias, 1, x)?);
    let scaled = b.mul(x, scale);
    Ok(b.add(scaled, bias))
}

fn batch_norm(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let [x, scale, bias, mean, variance] = node.first()?;
    let is_mixed = [scale, bias, mean, variance].iter().any(|&value| b.dtype(value) != b.dtype(x));
    let input = if is_mixed { b.widen(x) } else { x };
    let mut statistics = [scale, bias, mean, variance].map(|value| b.cast_like(value, input));
    let mut running = Vec::new();
    if node.flag("training_mode")? {
        let (moments, momentum) =
            (Moments::of(b, input, Over::AllBut(&[1])), node.get_or("momentum", 0.9)?);
        for (index, stored, current) in [(2, mean, moments.mean), (3, variance, moments.variance)] {
            statistics[index] = b.reshape_like(current, stored);
            let current = b.cast_like(statistics[index], stored);
            let (old, new) = (b.mul(stored, momentum), b.mul(current, 1.0 - momentum));
            running.push(b.add(old, new));
        }
    }

    // Without `spatial`, every element of a sample is a channel of its own.
    // A vector is a batch of samples that have one element.
    let per_element = !node.get_or("spatial", true)? || b.known_rank(x) == Some(1);
    let input = if per_element { b.emit(Flatten { input, axis: 1 }) } else { input };
    let [scale, bias, mean, variance] =
        statistics.map(|value| if per_element { b.reshape(value, extents![-1]) } else { value });
    let y =
        b.emit(BatchNorm { input, scale, bias, mean, variance, epsilon: epsilon(node)?, axis: 1 });
    let y = if per_element { b.reshape_like(y, x) } else { y };
    Ok([vec![b.cast_like(y, x)], running].concat())
}

fn instance_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, scale, bias] = node.first()?;
    let normal = standardize(b, x, Over::SPATIAL, epsilon(node)?);
    scale_channels(b, normal, scale, bias)
}

fn group_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, scale, bias] = node.first()?;
    let wide = stashed(b, node, x)?;
    let groups = b.split_axis(wide, 1, node.positive("num_groups")?);
    let normal = standardize(b, groups, Over::SPATIAL, epsilon(node)?);
    let normal = b.cast_like(normal, x);
    // Opset 18 has a scale for each group, and later ones for each channel.
    if node.opset < 21 && b.known_extent(scale, 0) == Some(node.positive("num_groups")?) {
        let scaled = scale_channels(b, normal, scale, bias)?;
        return Ok(b.reshape_like(scaled, x));
    }
    let normal = b.reshape_like(normal, x);
    scale_channels(b, normal, scale, bias)
}

fn layer_norm(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let [x, scale] = node.first()?;
    let (wide, axes) = (stashed(b, node, x)?, trailing_axes(b, node, x)?);
    let moments = Moments::of(b, wide, Over::Axes(&axes));
    let factor = moments.inverse_deviation(b, epsilon(node)?);
    let normal = standardize(b, wide, Over::Axes(&axes), epsilon(node)?);
    let normal = b.cast_like(normal, x);
    let scaled = b.mul(normal, scale);
    let stash = node.dtype("stash_type")?.unwrap_or(DType::F32);
    Ok(vec![
        b.add_optional(scaled, node.optional(2)),
        b.cast(moments.mean, stash),
        b.cast(factor, stash),
    ])
}

fn rms_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, scale] = node.first()?;
    let (wide, axes) = (stashed(b, node, x)?, trailing_axes(b, node, x)?);
    let normal = rms(b, wide, Over::Axes(&axes), epsilon(node)?);
    let normal = b.cast_like(normal, scale);
    Ok(b.mul(normal, scale))
}

fn mean_variance_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let axes = node.get_or("axes", vec![0, 2, 3])?;
    let over = if axes.is_empty() { Over::ALL } else { Over::Axes(&axes) };
    let moments = Moments::of(b, node.input(0)?, over);
    let deviation = b.unary(UnaryKind::Sqrt, moments.variance);
    let guarded = b.add(deviation, node.get_or("epsilon", 1e-9)?);
    Ok(b.div(moments.centered, guarded))
}

fn lp_normalize(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, axes) = (node.input(0)?, [node.get_or("axis", -1)?]);
    let divide_unless_zero = |b: &mut Builder, x, divisor: Value| {
        let is_zero = b.equal(divisor, 0);
        let divisor = b.select(is_zero, 1, divisor);
        b.div(x, divisor)
    };
    // Scaling to at most 1 first keeps the powers from overflowing or vanishing.
    let magnitude = b.unary(UnaryKind::Abs, x);
    let peak = finite_peak(b, magnitude, Over::Axes(&axes));
    let scaled = divide_unless_zero(b, x, peak);
    let norm = lp_norm(b, scaled, node.get_or("p", 2)?, Over::Axes(&axes), true);
    Ok(divide_unless_zero(b, scaled, norm))
}

fn local_response_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let size = node.positive("size")?;
    let norm = ResponseNorm {
        reach: [(size - 1) / 2, size / 2],
        bias: node.get_or("bias", 1.0)?,
        alpha: node.get_or("alpha", 1e-4)? / size as f64,
        beta: node.get_or("beta", 0.75)?,
    };
    norm.apply(b, node.input(0)?, 1)
}
