//! Convolution and pooling.

use rt_dialects::graph::{Padding, ReduceKind};
use rt_ir::Value;

use super::activation::activate;
use super::{Kind, layer, spatial_axes, spatial_rank};
use crate::builder::{Builder, Over};
use crate::compose::filter::Filter;
use crate::keras::call::Call;
use crate::refusal::{Result, unsupported};

const CONV: &str = "activation data_format depth_multiplier dilation_rate filters groups \
                    kernel_size padding strides use_bias";
const POOL: &str = "data_format padding pool_size strides";
const GLOBAL: &str = "data_format keepdims";
const WEIGHTS: &str = "kernel bias?use_bias";

pub const KINDS: &[Kind] = &[
    layer("AveragePooling1D AveragePooling2D AveragePooling3D", |b, call| {
        pool(b, call, Filter::avg_pool)
    })
    .with(POOL),
    layer("Conv1D Conv2D Conv3D", conv).with(CONV).weights(WEIGHTS),
    layer("Conv1DTranspose Conv2DTranspose Conv3DTranspose", conv_transpose)
        .with(
            "activation data_format dilation_rate filters groups kernel_size output_padding \
             padding strides use_bias",
        )
        .weights(WEIGHTS)
        .limits("Groups"),
    layer("DepthwiseConv1D DepthwiseConv2D", depthwise).with(CONV).weights(WEIGHTS),
    layer("GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", global_mean)
        .with(GLOBAL),
    layer("GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D", |b, call| {
        let x = call.masked()?.value;
        reduce_space(b, call, ReduceKind::Max, x)
    })
    .with(GLOBAL),
    layer("MaxPooling1D MaxPooling2D MaxPooling3D", |b, call| pool(b, call, Filter::max_pool))
        .with(POOL),
    layer("SeparableConv1D SeparableConv2D", separable)
        .with(CONV)
        .weights("depthwise_kernel pointwise_kernel bias?use_bias"),
];

/// How the layer's window moves. Causal padding needs the `kernel`.
fn filter(b: &Builder, call: &Call, kernel: Option<Value>) -> Result<Filter> {
    let (config, rank) = (call.config, spatial_rank(call));
    let modes =
        [("valid", Some(Padding::Explicit)), ("same", Some(Padding::SameUpper)), ("causal", None)];
    let automatic = config.choice("padding", &modes[..2 + usize::from(kernel.is_some())])?;
    let mut filter = Filter {
        channels_last: config.has_channels_last()?,
        strides: config.counts("strides", rank)?,
        dilations: config.counts("dilation_rate", rank)?,
        pads: Vec::new(),
        padding: automatic.unwrap_or(Padding::Explicit),
    };
    if let (None, Some(kernel)) = (automatic, kernel) {
        filter.pads = filter.spans(b, kernel)?.into_iter().map(|span| span - 1).collect();
        filter.pads.resize(2 * rank, 0);
    }
    Ok(filter)
}

fn conv(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, kernel, bias) =
        (call.input(b)?, call.weight(b, "kernel")?, call.optional_weight(b, "bias")?);
    let groups = call.config.counts("groups", 1)?[0];
    let y = filter(b, call, Some(kernel))?.conv(b, x, kernel, bias, groups);
    activate(b, call, y)
}

fn depthwise(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, kernel, bias) =
        (call.input(b)?, call.weight(b, "kernel")?, call.optional_weight(b, "bias")?);
    let y = filter(b, call, Some(kernel))?.depthwise(b, x, kernel, bias)?;
    activate(b, call, y)
}

fn separable(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, kernel) = (call.input(b)?, call.weight(b, "depthwise_kernel")?);
    let filter = filter(b, call, Some(kernel))?;
    let spread = filter.depthwise(b, x, kernel, None)?;
    let (kernel, bias) = (call.weight(b, "pointwise_kernel")?, call.optional_weight(b, "bias")?);
    let ones = vec![1; filter.strides.len()];
    let pointwise = Filter {
        strides: ones.clone(),
        dilations: ones,
        pads: Vec::new(),
        padding: Padding::Explicit,
        ..filter
    };
    let y = pointwise.conv(b, spread, kernel, bias, 1);
    activate(b, call, y)
}

fn conv_transpose(b: &mut Builder, call: &Call) -> Result<Value> {
    if call.config.get_or("groups", 1)? != 1 {
        return Err(unsupported("it has groups"));
    }
    let (x, kernel, bias) =
        (call.input(b)?, call.weight(b, "kernel")?, call.optional_weight(b, "bias")?);
    let mut filter = filter(b, call, None)?;
    let is_same = std::mem::replace(&mut filter.padding, Padding::Explicit) == Padding::SameUpper;
    let extra: Vec<i64> = call.config.get_or("output_padding", Vec::new())?;
    let mut ends = Vec::new();
    for (axis, span) in filter.spans(b, kernel)?.into_iter().enumerate() {
        // The result has `(extent - 1) * stride + tail` elements, where nothing cut gives `span`.
        let tail = match (is_same, extra.get(axis).or(extra.first())) {
            (true, None) => filter.strides[axis],
            (true, Some(extra)) => span % 2 + extra,
            (false, None) => span.max(filter.strides[axis]),
            (false, Some(extra)) => span + extra,
        };
        let before = if is_same { (span - tail).max(0) / 2 } else { 0 };
        filter.pads.push(before);
        ends.push(span - tail - before);
    }
    filter.pads.extend(ends);
    let y = filter.conv_transpose(b, x, kernel, bias);
    activate(b, call, y)
}

fn pool(
    b: &mut Builder,
    call: &Call,
    apply: fn(&Filter, &mut Builder, Value, Vec<i64>) -> Value,
) -> Result<Value> {
    let (mut filter, window) =
        (filter(b, call, None)?, call.config.counts("pool_size", spatial_rank(call))?);
    if call.config.0["strides"].is_null() {
        filter.strides.clone_from(&window);
    }
    Ok(apply(&filter, b, call.masked()?.value, window))
}

fn reduce_space(b: &mut Builder, call: &Call, kind: ReduceKind, x: Value) -> Result<Value> {
    Ok(b.reduce(kind, x, Over::Axes(&spatial_axes(call)?), call.config.flag("keepdims")?))
}

fn global_mean(b: &mut Builder, call: &Call) -> Result<Value> {
    let x = call.input(b)?;
    let Some(mask) = call.masked()?.mask.filter(|_| spatial_rank(call) == 1) else {
        return reduce_space(b, call, ReduceKind::Mean, x);
    };
    let mask = b.cast_like(mask, x);
    let mask = b.unsqueeze(mask, &[if call.config.has_channels_last()? { 2 } else { 1 }]);
    let kept = b.mul(x, mask);
    let total = reduce_space(b, call, ReduceKind::Sum, kept)?;
    let count = reduce_space(b, call, ReduceKind::Sum, mask)?;
    Ok(b.div(total, count))
}
