//! Normalisations.

use rt_dialects::graph::{BatchNorm, UnaryKind};
use rt_ir::Value;

use super::{Kind, Masks, layer};
use crate::builder::{Builder, Operand, Over, extents};
use crate::compose::normalize::{rms, standardize};
use crate::keras::call::{Call, literal};
use crate::refusal::{Result, invalid, unsupported};

const AFFINE: &str = "gamma?scale beta?center";

/// The least deviation that Keras divides by.
const FUZZ: f64 = 1e-7;

pub const KINDS: &[Kind] = &[
    layer("BatchNormalization", batch_norm)
        .with("axis center epsilon fused momentum renorm_momentum scale synchronized")
        .weights("gamma?scale beta?center =moving_mean =moving_variance")
        .masks(Masks::Kept)
        .limits("Several axes; renormalisation"),
    layer("GroupNormalization", group_norm)
        .with("axis center epsilon groups scale")
        .weights(AFFINE)
        .masks(Masks::Refused)
        .limits("Masks"),
    layer("LayerNormalization", |b, call| {
        let (x, axes) = input_and_axes(b, call)?;
        let y = standardize(b, x, Over::Axes(&axes), call.config.get_or("epsilon", 1e-3)?);
        scale_and_shift(b, call, y, &axes)
    })
    .with("axis center epsilon scale")
    .weights(AFFINE)
    .masks(Masks::Kept)
    .limits("`rms_scaling`"),
    layer("Normalization", by_statistics)
        .with("axis invert mean variance")
        .weights("=mean!mean =variance!mean =count!mean")
        .masks(Masks::KeptSinceKeras3),
    layer("RMSNormalization", |b, call| {
        let (x, axes) = input_and_axes(b, call)?;
        let y = rms(b, x, Over::Axes(&axes), call.config.get_or("epsilon", 1e-6)?);
        scale_and_shift(b, call, y, &axes)
    })
    .with("axis epsilon")
    .weights("gamma"),
    layer("Rescaling", |b, call| {
        let x = call.input(b)?;
        let scale = literal(b, &call.config.0["scale"], call.dtype)?;
        let (scaled, offset) = (b.mul(x, scale), literal(b, &call.config.0["offset"], call.dtype)?);
        Ok(b.add(scaled, offset))
    })
    .with("offset scale")
    .masks(Masks::KeptSinceKeras3),
    layer("UnitNormalization", |b, call| {
        let (x, axes) = input_and_axes(b, call)?;
        Ok(unit_length(b, x, &axes, if call.version() < (3, 6) { 1e-12 } else { 1e-24 }))
    })
    .with("axis")
    .masks(Masks::Kept),
];

/// `x` over its length along `axes`, whose square counts as at least `floor`.
pub fn unit_length(b: &mut Builder, x: Value, axes: &[i64], floor: f64) -> Value {
    let squares = b.mul(x, x);
    let total = b.sum(squares, Over::Axes(axes), true);
    let total = b.max(total, floor);
    let length = b.unary(UnaryKind::Sqrt, total);
    b.div(x, length)
}

/// The input, and the layer's axes of it in rising order.
fn input_and_axes(b: &mut Builder, call: &Call) -> Result<(Value, Vec<i64>)> {
    let (x, axes) = (call.input(b)?, call.config.get_or("axis", vec![-1])?);
    let mut axes: Vec<i64> = axes.into_iter().map(|axis| b.axis(x, axis)).collect::<Result<_>>()?;
    axes.sort_unstable();
    Ok((x, axes))
}

/// `weight`, which has an axis for each of `axes`, shaped to broadcast against `x`.
fn spread(b: &mut Builder, weight: Value, x: Value, axes: &[i64]) -> Result<Value> {
    let Some(&first) = axes.first() else { return Ok(weight) };
    let others = (first..b.rank(x)?).filter(|axis| !axes.contains(axis));
    Ok(b.unsqueeze(weight, &Vec::from_iter(others.map(|axis| axis - first))))
}

fn scale_and_shift(b: &mut Builder, call: &Call, mut y: Value, axes: &[i64]) -> Result<Value> {
    if let Some(gamma) = call.optional_weight(b, "gamma")? {
        let gamma = spread(b, gamma, y, axes)?;
        y = b.mul(y, gamma);
    }
    let beta = call.optional_weight(b, "beta")?.map(|beta| spread(b, beta, y, axes)).transpose()?;
    Ok(b.add_optional(y, beta))
}

fn batch_norm(b: &mut Builder, call: &Call) -> Result<Value> {
    let [axis] = call.config.get_or("axis", vec![-1])?[..] else {
        return Err(unsupported("it has several axes"));
    };
    let (input, epsilon) = (call.input(b)?, call.config.get_or("epsilon", 1e-3)?);
    let (mean, variance) = (call.weight(b, "moving_mean")?, call.weight(b, "moving_variance")?);
    let mut weight_or = |slot, default: i64| match call.optional_weight(b, slot)? {
        Some(weight) => Result::<_>::Ok(weight),
        None => {
            let (fill, count) =
                (b.value(default, call.dtype), b.static_extent(mean, 0, "its size")?);
            Ok(b.broadcast(fill, extents![count]))
        }
    };
    let (scale, bias) = (weight_or("gamma", 1)?, weight_or("beta", 0)?);
    Ok(b.emit(BatchNorm { input, scale, bias, mean, variance, epsilon, axis }))
}

fn group_norm(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, axes) = input_and_axes(b, call)?;
    let ([axis], groups @ (-1 | 1..)) = (&axes[..], call.config.get_or("groups", 32)?) else {
        return Err(invalid("it must have one axis, and a number of groups"));
    };
    let groups: Operand = if groups == -1 { b.extent(x, *axis).into() } else { groups.into() };
    let grouped = b.split_axis(x, *axis, groups);
    let epsilon = call.config.get_or("epsilon", 1e-3)?;
    let standard = standardize(b, grouped, Over::AllBut(&[0, *axis]), epsilon);
    let y = b.reshape_like(standard, x);
    scale_and_shift(b, call, y, &axes)
}

/// By a mean and a variance that are options, or else weights.
fn by_statistics(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, axes) = input_and_axes(b, call)?;
    let mut statistic = |name: &str| {
        let weight = call.optional_weight(b, name)?;
        let value = weight.map_or_else(|| literal(b, &call.config.0[name], call.dtype), Ok)?;
        // Its own axes are the last of those that the layer keeps.
        let skipped = axes.len().checked_sub(b.rank(value)? as usize);
        let skipped = skipped.ok_or_else(|| invalid(format!("its {name} has too many axes")))?;
        spread(b, value, x, &axes[skipped..])
    };
    let (mean, variance) = (statistic("mean")?, statistic("variance")?);
    let deviation = b.unary(UnaryKind::Sqrt, variance);
    let deviation = b.max(deviation, FUZZ);
    Ok(if call.config.flag("invert")? {
        let scaled = b.mul(x, deviation);
        b.add(scaled, mean)
    } else {
        let centered = b.sub(x, mean);
        b.div(centered, deviation)
    })
}
