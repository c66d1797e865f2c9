//! Resizing images.

use rt_dialects::graph::{ConvTranspose, Padding, ReduceKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over};
use crate::compose::bins::reduce_bins;
use crate::compose::resize::{Coordinates, Filter, Resize, Target};
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("UpSampling", up_sampling)
        .with("scale sample_type num_filter multi_input_mode num_args workspace"),
    op("_contrib_BilinearResize2D", bilinear_resize)
        .with("height width scale_height scale_width mode align_corners")
        .limits("modes other than `size` and `like`"),
    op("_contrib_AdaptiveAvgPooling2D", adaptive_pooling).with("output_size"),
];

fn up_sampling(b: &mut Builder, node: &Node) -> Result<Value> {
    let scale: i64 = node.require("scale")?;
    // This is a transposed convolution, whose filter is learnt or was set to a tent.
    if node.choice("sample_type", &[("nearest", false), ("bilinear", true)])? {
        let [input, weight] = node.first()?;
        return Ok(b.emit(ConvTranspose {
            input,
            weight,
            bias: None,
            strides: vec![scale; 2],
            dilations: Vec::new(),
            pads: vec![scale / 2; 4],
            padding: Padding::Explicit,
            groups: node.require("num_filter")?,
            output_padding: Vec::new(),
            output_shape: Vec::new(),
        }));
    }
    // Every input grows to the size that the first reaches.
    let height = b.extent(node.input(0)?, 2);
    let height = b.mul(height, scale);
    let mut grown = Vec::new();
    for &x in &node.inputs {
        let own = b.extent(x, 2);
        let times =
            if grown.is_empty() { b.value(scale, DType::I64) } else { b.floor_div(height, own) };
        grown.push([2, 3].into_iter().fold(x, |x, axis| b.repeat_each(x, axis, times)));
    }
    if node.choice("multi_input_mode", &[("concat", false), ("sum", true)])? {
        return Ok(grown[1..].iter().fold(grown[0], |sum, &term| b.add(sum, term)));
    }
    Ok(b.concat(&grown, 1))
}

fn bilinear_resize(b: &mut Builder, node: &Node) -> Result<Value> {
    let is_like = node.choice("mode", &[("size", false), ("like", true)])?;
    let is_aligned = node.get_or("align_corners", true)?;
    let coordinates =
        if is_aligned { Coordinates::AlignCorners } else { Coordinates::PytorchHalfPixel };
    let resize =
        Resize { filter: Filter::Linear, coordinates, antialias: false, exclude_outside: false };
    let mut y = node.input(0)?;
    for (axis, name) in [(2, "height"), (3, "width")] {
        let extent = if is_like {
            b.extent(node.input(1)?, axis)
        } else if node.get::<f64>("scale_height")?.is_some() {
            let from = b.extent(y, axis);
            let from = b.cast(from, DType::F32);
            let to = b.mul(from, node.require::<f64>(&format!("scale_{name}"))?);
            let to = b.cast(to, DType::I64);
            b.resolve(to)
        } else {
            b.value(node.get_or(name, 1_i64)?, DType::I64)
        };
        y = resize.apply(b, y, Target { axis, extent, scale: None })?;
    }
    Ok(y)
}

fn adaptive_pooling(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut y = node.input(0)?;
    let counts = match node.ints("output_size")?[..] {
        [] | [1] | [1, 1] => {
            return Ok(b.reduce(ReduceKind::Mean, y, Over::SPATIAL, true));
        }
        [both] => [both, both],
        [rows, columns] => [rows, columns],
        _ => return Err(invalid("its `output_size` has over two numbers")),
    };
    for (axis, count) in (2..).zip(counts) {
        y = reduce_bins(b, ReduceKind::Mean, y, axis, count.into())?;
    }
    Ok(y)
}
