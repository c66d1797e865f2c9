//! Normalisation.

use rt_dialects::graph::{BatchNorm, Normalize};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, Over, extents};
use crate::compose::normalize::Moments;
use crate::pytorch::node::Node;
use crate::refusal::{Result, unsupported};

pub const OPERATORS: &[Operator] = &[
    multi("batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training", batch_norm)
        .limits("updating its statistics"),
    multi("group_norm native_group_norm", group_norm),
    op("instance_norm", instance_norm).limits("updating its statistics"),
    multi("layer_norm native_layer_norm", |b, n| trailing_norm(b, n, true, 1e-5)),
    multi("rms_norm _fused_rms_norm", |b, n| {
        let epsilon = if n.dtype() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        trailing_norm(b, n, false, epsilon)
    }),
    op("_weight_norm", |b, n| {
        let (direction, axis) = (n.x()?, n.int("dim", 0)?);
        let kept = if axis == -1 { Vec::new() } else { vec![axis] };
        let length = super::reduce::norm(b, direction, 2.0, Over::AllBut(&kept), true);
        let factor = b.div(n.tensor("g")?, length);
        Ok(b.mul(direction, factor))
    }),
];

/// `x` times the node's weight and plus its bias. Those line up with the last axes, or with `axis`.
fn scale_and_shift(b: &mut Builder, n: &Node, mut x: Value, axis: Option<i64>) -> Result<Value> {
    for name in ["weight", "bias"] {
        let Some(parameter) = n.optional(name) else { continue };
        let parameter = b.cast_like(parameter, x);
        let parameter = axis.map_or(Ok(parameter), |axis| b.along(parameter, axis, x))?;
        x = if name == "weight" { b.mul(x, parameter) } else { b.add(x, parameter) };
    }
    Ok(x)
}

fn normalized(b: &mut Builder, input: Value, axes: Vec<i64>, epsilon: f64) -> Value {
    b.emit(Normalize { input, axes, epsilon, center: true })
}

/// The mean, and one over the deviation, which the native forms also give.
fn statistics(b: &mut Builder, x: Value, axes: &[i64], epsilon: f64) -> [Value; 2] {
    let moments = Moments::of(b, x, Over::Axes(axes));
    [moments.mean, moments.inverse_deviation(b, epsilon)]
}

fn trailing_norm(
    b: &mut Builder,
    n: &Node,
    center: bool,
    default_epsilon: f64,
) -> Result<Vec<Value>> {
    let (input, epsilon) = (n.converted(b, 0)?, n.float("eps", default_epsilon)?);
    let rank = b.rank(input)?;
    let axes = Vec::from_iter(rank - n.list("normalized_shape").len() as i64..rank);
    let normal = b.emit(Normalize { input, axes: axes.clone(), epsilon, center });
    let mut results = vec![scale_and_shift(b, n, normal, None)?];
    if center {
        results.extend(statistics(b, input, &axes, epsilon));
    }
    Ok(results)
}

fn group_norm(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let (x, epsilon) = (n.converted(b, 0)?, n.float("eps", 1e-5)?);
    let (batch, groups) = (b.extent(x, 0), n.int("num_groups", n.int("group", 1)?)?);
    let volume = b.volume(x, 1, crate::END);
    let length = b.floor_div(volume, groups);
    let grouped = b.reshape(x, extents![batch, groups, length]);
    let normal = normalized(b, grouped, vec![2], epsilon);
    let normal = b.reshape_like(normal, x);
    let [mean, inverse] =
        statistics(b, grouped, &[2], epsilon).map(|column| b.squeeze(column, &[2]));
    Ok(vec![scale_and_shift(b, n, normal, Some(1))?, mean, inverse])
}

fn batch_norm(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let x = n.converted(b, 0)?;
    let axes = (0..b.rank(x)?).filter(|&axis| axis != 1).collect();
    Ok(vec![by_channel(b, n, x, n.flag("training", false)?, axes)?])
}

fn instance_norm(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.converted(b, 0)?;
    by_channel(b, n, x, n.flag("use_input_stats", true)?, (2..b.rank(x)?).collect())
}

/// Normalises by the running statistics, or if `uses_own` by those of `x` over `axes`.
fn by_channel(
    b: &mut Builder,
    n: &Node,
    x: Value,
    uses_own: bool,
    axes: Vec<i64>,
) -> Result<Value> {
    let epsilon = n.float("eps", 1e-5)?;
    if uses_own && n.has("running_mean") {
        return Err(unsupported("it is in training mode")
            .help("call `.eval()` on the module before you export it"));
    }
    if uses_own {
        let normal = normalized(b, x, axes, epsilon);
        return scale_and_shift(b, n, normal, Some(1));
    }
    let [mean, variance] =
        [n.tensor("running_mean")?, n.tensor("running_var")?].map(|it| b.cast_like(it, x));
    let [scale, bias] =
        [("weight", 1), ("bias", 0)].map(|(name, default)| match n.optional(name) {
            Some(given) => b.cast_like(given, x),
            None => {
                let number = b.value(default, b.dtype(x));
                let all = b.broadcast_like(number, mean);
                b.fold(all)
            }
        });
    Ok(b.emit(BatchNorm::new(x, scale, bias, mean, variance, epsilon, 1)))
}
