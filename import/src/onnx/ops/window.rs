//! Convolution and pooling.

use rt_dialects::graph::{AvgPool, Conv, ConvTranspose, MaxPool, Padding, ReduceKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::reduce::{lp_norm, magnitude_power, root};
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::activation::Activation;
use crate::compose::indexing::Rows;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

pub const CONV_ATTRIBUTES: &str = "auto_pad dilations group kernel_shape pads strides";

pub const OPERATORS: &[Operator] = &[
    op("AveragePool", 1, |b, node| average_pool_of(b, node, node.input(0)?))
        .with("auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"),
    multi("CausalConvWithState", 4, causal_conv).with("activation dilation"),
    op("Conv", 3, |b, node| conv(b, node, node.first()?, node.optional(2))).with(CONV_ATTRIBUTES),
    op("ConvTranspose", 3, conv_transpose)
        .with("auto_pad dilations group kernel_shape output_padding output_shape pads strides"),
    op("GlobalAveragePool", 1, |b, node| global_pool(b, node, ReduceKind::Mean)),
    op("GlobalLpPool", 1, global_lp_pool).with("p"),
    op("GlobalMaxPool", 1, |b, node| global_pool(b, node, ReduceKind::Max)),
    op("LpPool", 1, lp_pool).with("auto_pad ceil_mode dilations kernel_shape p pads strides"),
    multi("MaxPool", 1, max_pool)
        .with("auto_pad ceil_mode dilations kernel_shape pads storage_order strides"),
];

/// The attributes that all sliding windows share. An empty list means the default.
pub struct Window {
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    pub pads: Vec<i64>,
    pub padding: Padding,
}

impl Window {
    pub fn of(node: &Node) -> Result<Self> {
        let modes = [
            ("NOTSET", None),
            ("", None),
            ("VALID", Some(Padding::Explicit)),
            ("SAME_UPPER", Some(Padding::SameUpper)),
            ("SAME_LOWER", Some(Padding::SameLower)),
        ];
        let automatic = node.choice("auto_pad", &modes)?;
        let mut pads = node.ints("pads")?;
        if pads.iter().all(|&pad| pad == 0) {
            pads.clear();
        } else if automatic.is_some() {
            return Err(invalid("it has both `auto_pad` and `pads`, which exclude each other"));
        }
        let (strides, dilations) = (node.ints("strides")?, node.ints("dilations")?);
        Ok(Self { strides, dilations, pads, padding: automatic.unwrap_or(Padding::Explicit) })
    }

    pub fn stride(&self, axis: usize) -> i64 {
        self.strides.get(axis).copied().unwrap_or(1)
    }

    pub fn dilation(&self, axis: usize) -> i64 {
        self.dilations.get(axis).copied().unwrap_or(1)
    }

    /// Entry `index` of the explicit pads: all beginnings, then all ends.
    pub fn pad(&self, index: usize) -> i64 {
        self.pads.get(index).copied().unwrap_or(0)
    }
}

pub fn conv(
    b: &mut Builder,
    node: &Node,
    [input, weight]: [Value; 2],
    bias: Option<Value>,
) -> Result<Value> {
    check_kernel(b, node, weight)?;
    let Window { strides, dilations, pads, padding } = Window::of(node)?;
    let groups = node.get_or("group", 1)?;
    Ok(b.emit(Conv { input, weight, bias, strides, dilations, pads, padding, groups }))
}

fn conv_transpose(b: &mut Builder, node: &Node) -> Result<Value> {
    let [input, weight] = node.first()?;
    check_kernel(b, node, weight)?;
    let Window { strides, dilations, pads, padding } = Window::of(node)?;
    let mut output_shape = node.ints("output_shape")?;
    // Some exporters write the batch and the channels too.
    if b.known_rank(weight) == Some(output_shape.len() as i64) && output_shape.len() > 2 {
        output_shape.drain(..2);
    }
    let (bias, groups) = (node.optional(2), node.get_or("group", 1)?);
    let output_padding = node.ints("output_padding")?;
    Ok(b.emit(ConvTranspose {
        input,
        weight,
        bias,
        strides,
        dilations,
        pads,
        padding,
        groups,
        output_padding,
        output_shape,
    }))
}

/// The weight decides the kernel; `kernel_shape` may only repeat it.
fn check_kernel(b: &mut Builder, node: &Node, weight: Value) -> Result<()> {
    let stated = node.ints("kernel_shape")?;
    let actual = (0..stated.len() as i64).map(|axis| b.known_extent(weight, axis + 2));
    match actual.collect::<Option<Vec<_>>>() {
        Some(actual) if actual != stated => Err(invalid(format!(
            "its `kernel_shape` is {stated:?}, but its weight's is {actual:?}"
        ))),
        _ => Ok(()),
    }
}

fn causal_conv(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let [x, weight] = node.first()?;
    let swish = Some(Activation::Swish { alpha: 1.0 });
    let activation =
        node.choice("activation", &[("none", None), ("silu", swish), ("swish", swish)])?;
    let dilation = node.get_or("dilation", 1)?;
    let taps = b.extent(weight, 2);
    let gaps = b.sub(taps, 1);
    let history = b.mul(gaps, dilation);
    let input = match node.optional(3) {
        Some(past) => {
            let past = b.expect_extent(past, 2, history);
            b.concat(&[past, x], 2)
        }
        None => b.pad(x, 2, extents![history, 0], 0),
    };
    let groups = b.static_extent(weight, 0, "its number of channels")?;
    let (bias, dilations, padding) = (node.optional(2), vec![dilation], Padding::Explicit);
    // A convolution needs room for one window, which a step without new positions lacks.
    let may_be_empty = b.known_extent(x, 2).is_none_or(|length| length == 0);
    let roomy = if may_be_empty { b.pad(input, 2, extents![0, 1], 0) } else { input };
    let y = b.emit(Conv {
        input: roomy,
        weight,
        bias,
        strides: vec![],
        dilations,
        pads: vec![],
        padding,
        groups,
    });
    let length = b.extent(x, 2);
    let y = if may_be_empty { b.slice(y, 2, 0, length) } else { y };
    let y = activation.map_or(y, |activation| activation.apply(b, y));
    Ok(vec![y, b.slice(input, 2, length, END)])
}

fn global_pool(b: &mut Builder, node: &Node, kind: ReduceKind) -> Result<Value> {
    Ok(b.reduce(kind, node.input(0)?, Over::SPATIAL, true))
}

fn global_lp_pool(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(lp_norm(b, node.input(0)?, node.get_or("p", 2)?, Over::SPATIAL, true))
}

pub fn average_pool_of(b: &mut Builder, node: &Node, input: Value) -> Result<Value> {
    average(b, node, input, node.flag("count_include_pad")?)
}

fn average(b: &mut Builder, node: &Node, input: Value, count_padding: bool) -> Result<Value> {
    let Window { strides, dilations, pads, padding } = Window::of(node)?;
    let (kernel, ceil_mode) = (node.require("kernel_shape")?, node.flag("ceil_mode")?);
    Ok(b.emit(AvgPool {
        input,
        kernel,
        strides,
        dilations,
        pads,
        padding,
        ceil_mode,
        count_padding,
    }))
}

fn lp_pool(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, p) = (node.input(0)?, node.get_or("p", 2)?);
    let (powers, like) = (magnitude_power(b, x, p), average(b, node, x, true)?);
    let windows = Windows::of(b, node, powers, like)?;
    let inside = b.select(windows.is_inside, windows.values, 0);
    let sum = b.sum(inside, Over::Axes(&windows.tap_axes), false);
    Ok(root(b, sum, p))
}

pub fn max_pool(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let Window { strides, dilations, pads, padding } = Window::of(node)?;
    let (kernel, ceil_mode) = (node.require("kernel_shape")?, node.flag("ceil_mode")?);
    let input = node.input(0)?;
    let maxima = b.emit(MaxPool { input, kernel, strides, dilations, pads, padding, ceil_mode });
    if !node.wants_output(1) {
        return Ok(vec![maxima]);
    }
    let windows = Windows::of(b, node, input, maxima)?;
    let spatial = windows.tap_axes.len() as i64;
    let wanted = b.trailing_ones(maxima, spatial);
    // Not "equal", so that a window with a NaN still has a winner.
    let loses = b.less(windows.values, wanted);
    let candidates = b.select(loses, i64::MAX, windows.indices);
    let candidates = b.select(windows.is_inside, candidates, i64::MAX);
    let first = b.reduce(ReduceKind::Min, candidates, Over::Axes(&windows.tap_axes), false);
    let indices =
        if node.flag("storage_order")? { column_major(b, first, input, spatial) } else { first };
    Ok(vec![maxima, indices])
}

/// Turns row-major indices into `x` into ones whose spatial axes are column-major.
fn column_major(b: &mut Builder, mut rest: Value, x: Value, spatial: i64) -> Value {
    let mut within_plane = b.value(0, DType::I64);
    for axis in (2..2 + spatial).rev() {
        let extent = b.extent(x, axis);
        let (coordinate, skipped) = (b.modulo(rest, extent), b.mul(within_plane, extent));
        (within_plane, rest) = (b.add(skipped, coordinate), b.floor_div(rest, extent));
    }
    let plane = b.volume(x, 2, END);
    let planes_before = b.mul(rest, plane);
    b.add(planes_before, within_plane)
}

/// Every element of every window: the pooled axes, then one axis of taps for each spatial axis.
struct Windows {
    values: Value,
    /// Into the flattened input.
    indices: Value,
    is_inside: Value,
    tap_axes: Vec<i64>,
}

impl Windows {
    /// `pooled` has the shape of the result.
    fn of(b: &mut Builder, node: &Node, x: Value, pooled: Value) -> Result<Self> {
        let (window, kernel) = (Window::of(node)?, node.require::<Vec<i64>>("kernel_shape")?);
        let spatial = kernel.len() as i64;
        let full = b.trailing_ones(pooled, spatial);
        let mut coordinates = vec![b.positions(full, 0)?, b.positions(full, 1)?];
        let mut is_inside = b.value(1, DType::Bool);
        for (index, &taps) in kernel.iter().enumerate() {
            let axis = index as i64 + 2;
            let (outputs, offsets) = (b.positions(full, axis)?, b.iota(taps));
            let offsets = b.along(offsets, axis + spatial, full)?;
            let (starts, offsets) =
                (b.mul(outputs, window.stride(index)), b.mul(offsets, window.dilation(index)));
            let (padded, extent) = (b.add(starts, offsets), b.extent(x, axis));
            let last = b.sub(extent, 1);
            let before = if window.padding == Padding::Explicit {
                b.value(window.pad(index), DType::I64)
            } else {
                let count = b.extent(pooled, axis);
                let gaps = b.sub(count, 1);
                let last_start = b.mul(gaps, window.stride(index));
                let reach = b
                    .add(last_start, taps.saturating_sub(1).saturating_mul(window.dilation(index)));
                let total = b.sub(reach, last);
                let total = b.max(total, 0);
                let total = b.add(total, i64::from(window.padding == Padding::SameLower));
                b.floor_div(total, 2)
            };
            let position = b.sub(padded, before);
            let clamped = b.clamp(position, 0, last);
            let is_unchanged = b.equal(clamped, position);
            is_inside = b.and(is_inside, is_unchanged);
            coordinates.push(clamped);
        }
        let rows = Rows::at(b, x, &coordinates);
        Ok(Self {
            values: rows.gather(b),
            indices: rows.indices,
            is_inside,
            tap_axes: (-spatial..0).collect(),
        })
    }
}
