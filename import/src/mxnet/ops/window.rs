//! Convolutions and pooling.

use rt_dialects::graph::{AvgPool, Conv, ConvTranspose, MaxPool, Padding, ReduceKind};
use rt_ir::Value;

use super::{Operator, op};
use crate::builder::{Builder, Operand, Over, extents};
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("Convolution Convolution_v1", convolution)
        .with(
            "kernel stride dilate pad num_filter num_group no_bias layout workspace cudnn_tune \
             cudnn_off",
        )
        .limits("channels last"),
    op("Deconvolution", deconvolution)
        .with(
            "kernel stride dilate pad adj target_shape num_filter num_group no_bias layout \
             workspace cudnn_tune cudnn_off",
        )
        .limits("channels last, and `target_shape`"),
    op("Pooling Pooling_v1", pooling)
        .with(
            "kernel stride pad pool_type global_pool pooling_convention count_include_pad p_value \
             layout cudnn_off",
        )
        .limits(
            "channels last, `lp`, the convention `same`, and `full` with sums or with a window \
             that starts past the input",
        ),
];

struct Window {
    kernel: Vec<i64>,
    strides: Vec<i64>,
    dilations: Vec<i64>,
    /// The same at both ends of each axis.
    margins: Vec<i64>,
}

impl Window {
    fn of(node: &Node) -> Result<Self> {
        check_layout(node)?;
        let kernel: Vec<i64> = node.require("kernel")?;
        let per_axis = |name: &str, least: i64| match node.ints(name)? {
            given if given.is_empty() => Ok(vec![least; kernel.len()]),
            given if given.len() == kernel.len() && given.iter().all(|&x| x >= least) => Ok(given),
            _ => Err(invalid(format!("its `{name}` does not suit its kernel"))),
        };
        let (strides, dilations) = (per_axis("stride", 1)?, per_axis("dilate", 1)?);
        Ok(Self { margins: per_axis("pad", 0)?, kernel, strides, dilations })
    }
}

fn check_layout(node: &Node) -> Result<()> {
    node.choice("layout", &[("NCHW", ()), ("NCW", ()), ("NCDHW", ())])
}

fn bias(node: &Node, is_absent_by_default: bool) -> Result<Option<Value>> {
    if node.get_or("no_bias", is_absent_by_default)? { Ok(None) } else { node.input(2).map(Some) }
}

fn convolution(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([input, weight], Window { strides, dilations, margins, .. }) =
        (node.first()?, Window::of(node)?);
    Ok(b.emit(Conv {
        input,
        weight,
        bias: bias(node, false)?,
        strides,
        dilations,
        pads: margins.repeat(2),
        padding: Padding::Explicit,
        groups: node.get_or("num_group", 1)?,
    }))
}

fn deconvolution(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.ints("target_shape")?.iter().any(|&extent| extent != 0) {
        return Err(unsupported("it has a `target_shape`"));
    }
    let ([input, weight], Window { strides, dilations, margins, .. }) =
        (node.first()?, Window::of(node)?);
    Ok(b.emit(ConvTranspose {
        input,
        weight,
        bias: bias(node, true)?,
        strides,
        dilations,
        pads: margins.repeat(2),
        padding: Padding::Explicit,
        groups: node.get_or("num_group", 1)?,
        output_padding: node.ints("adj")?,
        output_shape: Vec::new(),
    }))
}

fn pooling(b: &mut Builder, node: &Node) -> Result<Value> {
    let kinds = [("max", ReduceKind::Max), ("avg", ReduceKind::Mean), ("sum", ReduceKind::Sum)];
    let (input, kind) = (node.input(0)?, node.choice("pool_type", &kinds)?);
    if node.flag("global_pool")? {
        check_layout(node)?;
        return Ok(b.reduce(kind, input, Over::SPATIAL, true));
    }
    let window = Window::of(node)?;
    let ceil_mode = node.choice("pooling_convention", &[("valid", false), ("full", true)])?;
    if ceil_mode {
        check_last_windows(b, input, &window)?;
    }
    if node.operator == "Pooling_v1" {
        return Ok(pooling_v1(b, input, kind, window, ceil_mode));
    }
    let Window { kernel, strides, dilations, margins } = window;
    let (pads, padding) = (margins.repeat(2), Padding::Explicit);
    let (count_padding, gain) = match kind {
        ReduceKind::Max => {
            let pool = MaxPool { input, kernel, strides, dilations, pads, padding, ceil_mode };
            return Ok(b.emit(pool));
        }
        ReduceKind::Mean => (node.get_or("count_include_pad", true)?, 1.0),
        _ if ceil_mode => return Err(unsupported("it sums with the convention `full`")),
        _ => (true, kernel.iter().map(|&taps| taps as f64).product()),
    };
    let pool =
        AvgPool { input, kernel, strides, dilations, pads, padding, ceil_mode, count_padding };
    let means = b.emit(pool);
    Ok(b.affine(means, gain, 0.0))
}

/// The padding is zeros, which take part in a maximum. A mean divides by the whole window, even
/// where that overhangs the padding.
fn pooling_v1(
    b: &mut Builder,
    mut input: Value,
    kind: ReduceKind,
    window: Window,
    ceil_mode: bool,
) -> Value {
    let Window { kernel, strides, dilations, margins } = window;
    let is_max = kind == ReduceKind::Max;
    for (axis, (&margin, &stride)) in (2..).zip(margins.iter().zip(&strides)) {
        let overhang = if ceil_mode && !is_max { stride - 1 } else { 0 };
        input = b.pad(input, axis, extents![margin, margin + overhang], 0);
    }
    let (pads, padding) = (Vec::new(), Padding::Explicit);
    if is_max {
        return b.emit(MaxPool { input, kernel, strides, dilations, pads, padding, ceil_mode });
    }
    let taps = kernel.iter().map(|&taps| taps as f64).product();
    let (ceil_mode, count_padding) = (false, true);
    let pool =
        AvgPool { input, kernel, strides, dilations, pads, padding, ceil_mode, count_padding };
    let means = b.emit(pool);
    if kind == ReduceKind::Sum { b.mul(means, Operand::Float(taps)) } else { means }
}

/// Rounding up, MXNet keeps a last window that holds none of the input. Its result depends on how
/// MXNet was built, and the graph's pooling drops it.
fn check_last_windows(b: &Builder, x: Value, window: &Window) -> Result<()> {
    for (index, &taps) in window.kernel.iter().enumerate() {
        let (stride, margin) = (window.strides[index], window.margins[index]);
        if stride + margin > taps {
            let extent = b.static_extent(x, index as i64 + 2, "the size of its input")?;
            let reach = extent.saturating_add(2 * margin - taps + stride - 1);
            if reach.div_euclid(stride) * stride - margin >= extent {
                return Err(unsupported("its last window starts past its input"));
            }
        }
    }
    Ok(())
}
