//! Convolutions and pooling. TFLite has channels last, so each is wrapped in transposes.

use rt_dialects::graph::{AvgPool, Conv, ConvTranspose, MaxPool, Padding, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over, extents};
use crate::node::Inputs;
use crate::refusal::{Result, invalid};
use crate::tflite::node::Node;
use crate::tflite::product::{Hybrid, Product};
use crate::tflite::quantized::Fused;

const POOL: &str = "padding stride_w stride_h filter_width filter_height fused_activation_function";
const VOLUME: &str = "padding stride_d stride_w stride_h fused_activation_function \
                      dilation_d_factor dilation_w_factor dilation_h_factor";

pub const OPERATORS: &[Operator] = &[
    op("CONV_2D", conv_2d).exact().with(
        "padding stride_w stride_h fused_activation_function dilation_w_factor dilation_h_factor \
         quantized_bias_type",
    ),
    op("DEPTHWISE_CONV_2D", depthwise).exact().with(
        "padding stride_w stride_h depth_multiplier fused_activation_function dilation_w_factor \
         dilation_h_factor",
    ),
    op("CONV_3D", |b, node| conv(b, node, &[4, 3, 0, 1, 2], 1, false)).with(VOLUME),
    op("TRANSPOSE_CONV", |b, node| transposed(b, node, &[3, 0, 1, 2]))
        .with("padding stride_w stride_h fused_activation_function quantized_bias_type")
        .exact(),
    op("CONV_3D_TRANSPOSE", |b, node| transposed(b, node, &[4, 3, 0, 1, 2])).with(VOLUME),
    op("AVERAGE_POOL_2D", average_pool).with(POOL).exact(),
    op("MAX_POOL_2D", max_pool).with(POOL).exact(),
    op("L2_POOL_2D", l2_pool).with(POOL),
];

/// Each image of a batch has one scale when it is quantised at run time.
const PER_IMAGE: Over = Over::AllBut(&[0]);

#[derive(Clone)]
struct Window {
    strides: Vec<i64>,
    /// Empty if all are 1.
    dilations: Vec<i64>,
    padding: Padding,
}

impl Window {
    fn of(node: &Node, spatial: usize) -> Result<Self> {
        let (mut strides, mut dilations) = (Vec::new(), Vec::new());
        for axis in &["d", "h", "w"][3 - spatial..] {
            strides.push(node.int(&format!("stride_{axis}"))?);
            let name = format!("dilation_{axis}_factor");
            if node.operator.attributes().any(|option| option == name) {
                dilations.push(node.int_or(&name, 1)?);
            }
        }
        if strides.iter().chain(&dilations).any(|&step| step < 1) {
            return Err(invalid("it has a stride or a dilation under 1"));
        }
        if dilations.iter().all(|&dilation| dilation == 1) {
            dilations.clear();
        }
        let padding = match node.choice("padding")? {
            0 => Padding::SameUpper,
            1 => Padding::Explicit,
            other => return Err(invalid(format!("it has padding of kind {other}"))),
        };
        Ok(Self { strides, dilations, padding })
    }
}

fn channels_first(spatial: usize) -> Vec<i64> {
    let last = spatial as i64 + 1;
    [0, last].into_iter().chain(1..last).collect()
}

fn channels_last(spatial: usize) -> Vec<i64> {
    [0].into_iter().chain(2..spatial as i64 + 2).chain([1]).collect()
}

fn conv_2d(b: &mut Builder, node: &Node) -> Result<Value> {
    let weight = node.argument(1)?;
    let groups = match (node.channels(b)?, b.known_extent(weight.value, 3)) {
        (Some(channels), Some(each @ 1..)) if channels % each == 0 => channels / each,
        _ => 1,
    };
    let scales = weight.quantization.as_ref().map_or(&[][..], |parameters| &parameters.scales);
    let is_per_channel = scales.iter().any(|&scale| scale != scales[0]);
    conv(b, node, &[0, 3, 1, 2], groups, is_per_channel || groups > 1)
}

/// TFLite goes by the shapes, since converters have written wrong multipliers.
fn depthwise(b: &mut Builder, node: &Node) -> Result<Value> {
    let groups = node.channels(b)?.ok_or_else(|| b.not_known("its number of channels"))?;
    conv(b, node, &[3, 0, 1, 2], groups, true)
}

/// `perm` takes the weight to outputs by inputs by space.
fn conv(
    b: &mut Builder,
    node: &Node,
    perm: &[i64],
    groups: i64,
    asymmetric: bool,
) -> Result<Value> {
    let spatial = perm.len() - 2;
    let window = Window::of(node, spatial)?;
    let multiply = |b: &mut Builder, input, weight, bias| {
        let (Window { strides, dilations, padding }, pads) = (window.clone(), Vec::new());
        let y = b.emit(Conv { input, weight, bias, strides, dilations, pads, padding, groups });
        b.transpose(y, &channels_last(spatial))
    };
    let product = Product {
        input: node.argument(0)?.transposed(b, &channels_first(spatial)),
        weight: node.argument(1)?.transposed(b, perm),
        bias: node.optional(2),
        channel_axis: 0,
        hybrid: Hybrid { over: PER_IMAGE, asymmetric },
        multiply: &multiply,
    };
    product.apply(b, node.output(), Fused::of(node)?)
}

/// `perm` takes the weight to inputs by outputs by space. The result's shape is an input, and what
/// must be cut to reach it is shared between the two ends of each axis.
fn transposed(b: &mut Builder, node: &Node, perm: &[i64]) -> Result<Value> {
    let spatial = perm.len() - 2;
    let (window, shape) = (Window::of(node, spatial)?, node.sizes(b, 0)?);
    let input = node.argument(2)?.transposed(b, &channels_first(spatial));
    let weight = node.argument(1)?.transposed(b, perm);
    let mut cuts = Vec::new();
    for (index, axis) in (0..spatial).zip(2..) {
        let dilation = window.dilations.get(index).copied().unwrap_or(1);
        let [reach, span] =
            [(input.value, window.strides[index]), (weight.value, dilation)].map(|(x, step)| {
                let extent = b.extent(x, axis);
                let gaps = b.sub(extent, 1);
                b.mul(gaps, step)
            });
        let (last, wanted) = (b.add(reach, span), b.pick(shape, 0, axis - 1));
        let whole = b.add(last, 1);
        let excess = b.sub(whole, wanted);
        let shared = b.max(excess, 0);
        let before = b.floor_div(shared, 2);
        cuts.push([before, b.sub(excess, before)]);
    }
    let known = |side: usize| cuts.iter().map(|cut| b.known_int(cut[side])).collect::<Vec<_>>();
    let known: Option<Vec<i64>> = [0, 1].into_iter().flat_map(known).collect();

    let multiply = |b: &mut Builder, input, weight, bias: Option<Value>| {
        let Window { strides, dilations, .. } = window.clone();
        let pads = Vec::from_iter(known.iter().flatten().map(|&cut| cut.max(0)));
        let ends = known.iter().flat_map(|cuts| &cuts[spatial..]);
        let mut y = b.emit(ConvTranspose {
            input,
            weight,
            bias: bias.filter(|_| known.is_some()),
            strides,
            dilations,
            pads,
            padding: Padding::Explicit,
            groups: 1,
            output_padding: ends.map(|&cut| cut.saturating_neg().max(0)).collect(),
            output_shape: Vec::new(),
        });
        for (cut, axis) in cuts.iter().zip(2..).filter(|_| known.is_none()) {
            let [before, after] = cut.map(|cut| b.sub(0, cut));
            y = b.pad(y, axis, extents![before, after], 0);
        }
        let y = b.transpose(y, &channels_last(spatial));
        b.add_optional(y, bias.filter(|_| known.is_none()))
    };
    let hybrid = Hybrid { over: PER_IMAGE, asymmetric: true };
    let bias = node.optional(3);
    let product = Product { input, weight, bias, channel_axis: 1, hybrid, multiply: &multiply };
    product.apply(b, node.output(), Fused::of(node)?)
}

fn kernel(node: &Node) -> Result<Vec<i64>> {
    Ok(vec![node.int("filter_height")?, node.int("filter_width")?])
}

/// Pooling leaves the scale and the zero point as they are.
fn activate(b: &mut Builder, node: &Node, y: Value) -> Result<Value> {
    match node.output().quantization {
        Some(_) => node.output().saturate(b, y, Fused::of(node)?),
        None => Ok(Fused::of(node)?.apply(b, y)),
    }
}

fn max_pool(b: &mut Builder, node: &Node) -> Result<Value> {
    let (Window { strides, dilations, padding }, kernel) = (Window::of(node, 2)?, kernel(node)?);
    let (input, pads) = (b.transpose(node.input(0)?, &channels_first(2)), Vec::new());
    let y = b.emit(MaxPool { input, kernel, strides, dilations, pads, padding, ceil_mode: false });
    let y = b.transpose(y, &channels_last(2));
    activate(b, node, y)
}

fn means(b: &mut Builder, node: &Node, x: Value) -> Result<Value> {
    let Window { strides, dilations, padding } = Window::of(node, 2)?;
    let input = b.transpose(x, &channels_first(2));
    let y = b.emit(AvgPool {
        input,
        kernel: kernel(node)?,
        strides,
        dilations,
        pads: Vec::new(),
        padding,
        ceil_mode: false,
        count_padding: false,
    });
    Ok(b.transpose(y, &channels_last(2)))
}

fn average_pool(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    if node.output().quantization.is_none() {
        let y = means(b, node, x)?;
        return activate(b, node, y);
    }
    let dtype = if b.dtype(x).size() == 1 { DType::I32 } else { DType::I64 };
    let (codes, one) = (b.cast(x, dtype), b.value(1, dtype));
    let (height, width) = (b.extent(x, 1), b.extent(x, 2));
    let pixels = b.broadcast(one, extents![1, height, width, 1]);
    let (sums, counts) = (window_sums(b, node, codes)?, window_sums(b, node, pixels)?);
    // The division rounds towards zero, so a tie goes away from it.
    let (sign, half) = (b.unary(UnaryKind::Sign, sums), b.div(counts, 2));
    let nudge = b.mul(sign, half);
    let nudged = b.add(sums, nudge);
    let rounded = b.div(nudged, counts);
    activate(b, node, rounded)
}

/// The sum of each window of the integers `x`. Its channels count as a third axis of the image.
fn window_sums(b: &mut Builder, node: &Node, x: Value) -> Result<Value> {
    let (Window { mut strides, mut dilations, padding }, kernel) =
        (Window::of(node, 2)?, kernel(node)?);
    strides.push(1);
    dilations.resize(3, 1);
    let one = b.value(1, b.dtype(x));
    let weight = b.broadcast(one, extents![1, 1, kernel[0], kernel[1], 1]);
    let (input, pads) = (b.unsqueeze(x, &[1]), Vec::new());
    let sums =
        b.emit(Conv { input, weight, bias: None, strides, dilations, pads, padding, groups: 1 });
    Ok(b.squeeze(sums, &[1]))
}

fn l2_pool(b: &mut Builder, node: &Node) -> Result<Value> {
    let squares = b.mul(node.input(0)?, node.input(0)?);
    let energy = means(b, node, squares)?;
    let y = b.unary(UnaryKind::Sqrt, energy);
    Ok(Fused::of(node)?.apply(b, y))
}
