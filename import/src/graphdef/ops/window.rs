//! Convolution and pooling.

use rt_dialects::graph::Padding;
use rt_ir::Value;

use super::linear::epilogue;
use super::{ANY, Operator, op};
use crate::builder::{Builder, extents};
use crate::compose::filter::Filter;
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

const CONV: &str = "data_format dilations explicit_paddings padding strides use_cudnn_on_gpu";
const POOL: &str = "data_format explicit_paddings ksize padding strides";
const ACROSS: &str = "Windows across the batch or the channels";

pub const OPERATORS: &[Operator] = &[
    op("AvgPool", 1, |b, node| pool(b, node, 2, Filter::avg_pool)).with(POOL).limits(ACROSS),
    op("AvgPool3D", 1, |b, node| pool(b, node, 3, Filter::avg_pool)).with(POOL).limits(ACROSS),
    op("Conv2D", 2, |b, node| conv(b, node, 2)).with(CONV),
    op("Conv2DBackpropInput", 3, |b, node| conv_transpose(b, node, 2)).with(CONV).limits("Groups"),
    op("Conv3D", 2, |b, node| conv(b, node, 3)).with(CONV),
    op("Conv3DBackpropInputV2", 3, |b, node| conv_transpose(b, node, 3)).with(CONV),
    op("DepthwiseConv2dNative", 2, |b, node| {
        filter(node, 2, node.require("strides")?)?.depthwise(
            b,
            node.input(0)?,
            node.input(1)?,
            None,
        )
    })
    .with(CONV),
    op("MaxPool", 1, |b, node| pool(b, node, 2, Filter::max_pool)).with(POOL).limits(ACROSS),
    op("MaxPool3D", 1, |b, node| pool(b, node, 3, Filter::max_pool)).with(POOL).limits(ACROSS),
    op("MaxPoolV2", 3, |b, node| {
        let [x, kernel, strides] = node.first()?;
        let kernel = spatial(node, 2, "window", b.known_ints(kernel, "window")?, 1)?;
        Ok(filter(node, 2, b.known_ints(strides, "strides")?)?.max_pool(b, x, kernel))
    })
    .with("data_format padding")
    .limits(ACROSS),
    op("_FusedConv2D", ANY, |b, node| {
        node.choice("filter_format", &[("HWIO", ())])?;
        let y = conv(b, node, 2)?;
        epilogue(b, node, y, if node.has_channels_last()? { -1 } else { 1 })
    })
    .with(
        "data_format dilations epsilon explicit_paddings filter_format fused_ops leakyrelu_alpha \
         num_args num_host_args padding strides use_cudnn_on_gpu",
    ),
];

/// The spatial part of `all`, which has an entry for every axis. The others must be `neutral`.
fn spatial(
    node: &Node,
    rank: usize,
    name: &str,
    mut all: Vec<i64>,
    neutral: i64,
) -> Result<Vec<i64>> {
    if all.len() != rank + 2 || all.iter().any(|entry| !(neutral..1 << 31).contains(entry)) {
        let count = rank + 2;
        return Err(invalid(format!("its {name} must be {count} numbers of at least {neutral}")));
    }
    let channels = all.remove(if node.has_channels_last()? { rank + 1 } else { 1 });
    if [all.remove(0), channels] != [neutral; 2] {
        return Err(unsupported(format!("the batch or the channels are part of its {name}")));
    }
    Ok(all)
}

fn filter(node: &Node, rank: usize, strides: Vec<i64>) -> Result<Filter> {
    node.require::<&str>("padding")?;
    let modes = [
        ("VALID", Some(Padding::Explicit)),
        ("SAME", Some(Padding::SameUpper)),
        ("EXPLICIT", None),
    ];
    let automatic = node.choice("padding", &modes)?;
    let mut pads = Vec::new();
    if automatic.is_none() {
        let pairs: Vec<i64> = node.require("explicit_paddings")?;
        for side in 0..2 {
            let amounts = pairs.iter().copied().skip(side).step_by(2).collect();
            pads.extend(spatial(node, rank, "paddings", amounts, 0)?);
        }
    }
    let dilations = node.get_or("dilations", vec![1; rank + 2])?;
    Ok(Filter {
        channels_last: node.has_channels_last()?,
        strides: spatial(node, rank, "strides", strides, 1)?,
        dilations: spatial(node, rank, "dilations", dilations, 1)?,
        pads,
        padding: automatic.unwrap_or(Padding::Explicit),
    })
}

fn pool(
    b: &mut Builder,
    node: &Node,
    rank: usize,
    apply: fn(&Filter, &mut Builder, Value, Vec<i64>) -> Value,
) -> Result<Value> {
    let kernel = spatial(node, rank, "window", node.require("ksize")?, 1)?;
    Ok(apply(&filter(node, rank, node.require("strides")?)?, b, node.input(0)?, kernel))
}

fn conv(b: &mut Builder, node: &Node, rank: usize) -> Result<Value> {
    let ([x, kernel], filter) = (node.first()?, filter(node, rank, node.require("strides")?)?);
    // Groups are implied by an input that is deeper than the kernel. Where that does not work
    // out, there is one group, and inference explains the channels that do not fit.
    let [depth, inputs, outputs] = [(x, filter.channel_axis()), (kernel, -2), (kernel, -1)]
        .map(|(value, axis)| b.known_extent(value, axis).filter(|&extent| extent > 0));
    let groups = match (depth, inputs, outputs) {
        (Some(depth), Some(inputs), Some(outputs))
            if depth % inputs == 0 && outputs % (depth / inputs) == 0 =>
        {
            depth / inputs
        }
        _ => 1,
    };
    Ok(filter.conv(b, x, kernel, None, groups))
}

/// The gradient of a convolution whose input has the shape that the node is given.
fn conv_transpose(b: &mut Builder, node: &Node, rank: usize) -> Result<Value> {
    let (shape, kernel, x) = (node.sizes(b, 0)?, node.input(1)?, node.input(2)?);
    let forward = filter(node, rank, node.require("strides")?)?;
    let is_whole = b.static_extent(shape, 0, "the length of its shape")? != rank as i64;
    let (spans, mut margins) = (forward.spans(b, kernel)?, Vec::new());
    for (index, span) in spans.into_iter().enumerate() {
        let axis = forward.spatial_axis(index);
        let wanted = b.pick(shape, 0, if is_whole { axis } else { index as i64 });
        let (extent, stride) = (b.extent(x, axis), forward.strides[index]);
        let spread = b.mul(extent, stride);
        let uncut = b.add(spread, span - stride);
        let excess = b.sub(uncut, wanted);
        let before = match forward.padding {
            Padding::Explicit => {
                b.value(forward.pads.get(index).map_or(0, |&pad| pad), b.dtype(excess))
            }
            _ => {
                let total = b.max(excess, 0);
                b.floor_div(total, 2)
            }
        };
        margins.push([before, b.sub(excess, before)]);
    }

    let mut filter = Filter { padding: Padding::Explicit, pads: Vec::new(), ..forward };
    let sides = [0, 1].into_iter().flat_map(|side| margins.iter().map(move |pair| pair[side]));
    let known = |margin| b.known_int(margin).filter(|&margin| i32::try_from(margin).is_ok());
    let y = if let Some(pads) = sides.map(known).collect() {
        filter.pads = pads;
        filter.conv_transpose(b, x, kernel, None)
    } else {
        let mut y = filter.conv_transpose(b, x, kernel, None);
        for (index, pair) in margins.into_iter().enumerate() {
            let [before, after] = pair.map(|margin| b.sub(0, margin));
            y = b.pad(y, filter.spatial_axis(index), extents![before, after], 0);
        }
        y
    };
    if !is_whole {
        return Ok(y);
    }
    let channels = b.pick(shape, 0, filter.channel_axis());
    Ok(b.expect_extent(y, filter.channel_axis(), channels))
}
