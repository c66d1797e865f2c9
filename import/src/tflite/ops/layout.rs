//! Operators that move elements, and those that make or read shapes.

use rt_dialects::graph::{Pad, PadMode, Squeeze, Tile, Transpose};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, END, Operand, extents};
use crate::compose::blocks;
use crate::compose::strided_slice::{self, Masks};
use crate::compose::window::window;
use crate::compose::{range, split};
use crate::node::Inputs;
use crate::refusal::{Result, invalid};
use crate::tflite::node::Node;
use crate::tflite::quantized::{Fused, round_away};

pub const OPERATORS: &[Operator] = &[
    op("RESHAPE", reshape).with("new_shape").moves(),
    op("SQUEEZE", squeeze).with("squeeze_dims").moves(),
    op("EXPAND_DIMS", expand_dims).moves(),
    op("TRANSPOSE", transpose).moves(),
    op("REVERSE_V2", reverse).moves(),
    op("BROADCAST_TO", broadcast_to).moves(),
    op("TILE", tile).moves(),
    op("CONCATENATION", concatenation).with("axis fused_activation_function").exact(),
    op("PACK", |b, node| Ok(b.stack(&node.all()?, node.int("axis")?)))
        .with("values_count axis")
        .moves(),
    multi("UNPACK", unpack).with("num axis").moves(),
    multi("SPLIT", split).with("num_splits").moves(),
    multi("SPLIT_V", split_v).with("num_splits").moves(),
    op("SLICE", slice).moves(),
    op("STRIDED_SLICE", strided_slice)
        .with("begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset")
        .moves(),
    op("PAD", |b, node| pad(b, node, PadMode::Constant)).exact(),
    op("PADV2", |b, node| pad(b, node, PadMode::Constant)).exact(),
    op("MIRROR_PAD", mirror_pad).with("mode").exact(),
    op("SPACE_TO_DEPTH", |b, node| Ok(blocks::space_to_depth(b, node.input(0)?, block(node)?)))
        .with("block_size")
        .exact(),
    op("DEPTH_TO_SPACE", |b, node| Ok(blocks::depth_to_space(b, node.input(0)?, block(node)?)))
        .with("block_size")
        .exact(),
    op("SPACE_TO_BATCH_ND", space_to_batch).exact(),
    op("BATCH_TO_SPACE_ND", batch_to_space).exact(),
    op("SHAPE", shape).with("out_type").moves(),
    op("RANK", |b, node| Ok(b.value(b.rank(node.input(0)?)?, DType::I32))).moves(),
    op("BROADCAST_ARGS", broadcast_args),
    op("FILL", fill).exact(),
    op("ZEROS_LIKE", zeros_like),
    op("RANGE", range),
];

fn reshape(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    if node.optional(1).is_some_and(|shape| b.known_rank(shape) == Some(1)) {
        let shape = node.sizes(b, 1)?;
        return Ok(b.reshape(x, extents![shape]));
    }
    Ok(match &node.ints("new_shape")?[..] {
        // Early converters wrote this for a scalar.
        [0] => b.reshape(x, &[]),
        shape => b.reshape(x, &Vec::from_iter(shape.iter().copied().map(Operand::Int))),
    })
}

fn squeeze(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(b.emit(Squeeze { input: node.input(0)?, axes: node.ints("squeeze_dims")? }))
}

fn expand_dims(b: &mut Builder, node: &Node) -> Result<Value> {
    let axis = node.axis(b, 1)?;
    Ok(b.unsqueeze(node.input(0)?, &[axis]))
}

fn transpose(b: &mut Builder, node: &Node) -> Result<Value> {
    let (input, perm) = (node.input(0)?, node.known(b, 1, "permutation")?);
    let perm = perm.into_iter().map(|axis| b.axis(input, axis)).collect::<Result<_>>()?;
    Ok(b.emit(Transpose { input, perm }))
}

fn reverse(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(node.known(b, 1, "axes")?.into_iter().fold(node.input(0)?, |x, axis| b.reverse(x, axis)))
}

fn broadcast_to(b: &mut Builder, node: &Node) -> Result<Value> {
    let shape = node.sizes(b, 1)?;
    Ok(b.broadcast_to(node.input(0)?, shape))
}

fn tile(b: &mut Builder, node: &Node) -> Result<Value> {
    let repeats = node.sizes(b, 1)?;
    Ok(b.emit(Tile { input: node.input(0)?, repeats }))
}

fn concatenation(b: &mut Builder, node: &Node) -> Result<Value> {
    let (mut parts, output, fused) = (node.all()?, node.output(), Fused::of(node)?);
    // Unsigned codes may each have a scale of their own.
    for (part, input) in parts.iter_mut().zip(node.inputs.iter().flatten()) {
        if node.has_codes() && input.quantization != output.quantization {
            let (scale, zero_point) = input.parameters()?.uniform()?;
            let (ratio, codes) = (scale * (1.0 / output.scale()?), b.cast(*part, DType::F32));
            let steps = b.affine(codes, ratio.into(), (-zero_point as f32 * ratio).into());
            let steps = round_away(b, steps);
            *part = output.count_steps(b, steps, Fused::NONE)?;
        }
    }
    let y = b.concat(&parts, node.int("axis")?);
    if node.has_codes() && fused != Fused::NONE {
        output.saturate(b, y, fused)
    } else {
        Ok(fused.apply(b, y))
    }
}

fn unpack(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (axis, count) = (node.int("axis")?, node.outputs.len() as i64);
    let x = b.expect_extent(node.input(0)?, axis, count);
    Ok((0..count).map(|index| b.pick(x, axis, index)).collect())
}

fn split(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let axis = node.axis(b, 0)?;
    Ok(split::evenly(b, node.input(1)?, axis, node.outputs.len() as i64))
}

fn split_v(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, sizes, axis) = (node.input(0)?, node.sizes(b, 1)?, node.axis(b, 2)?);
    Ok(split::by_sizes(b, x, axis, sizes, node.outputs.len() as i64))
}

fn slice(b: &mut Builder, node: &Node) -> Result<Value> {
    let (input, starts, sizes) = (node.input(0)?, node.sizes(b, 1)?, node.sizes(b, 2)?);
    Ok(window(b, input, starts, sizes, b.rank(input)?))
}

fn strided_slice(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([x, begin, end], strides) = (node.first()?, node.known(b, 3, "strides")?);
    let masks = Masks {
        begin: node.int("begin_mask")?,
        end: node.int("end_mask")?,
        ellipsis: node.int("ellipsis_mask")?,
        new_axis: node.int("new_axis_mask")?,
        shrink: node.int("shrink_axis_mask")?,
        has_offsets: node.flag("offset")?,
    };
    // Unlike TensorFlow, LiteRT obeys an open beginning on an axis that it shrinks.
    let is_kept =
        |index: usize| i64::from(index > 62 || (masks.begin & masks.shrink) >> index & 1 == 0);
    let kept = b.ints(&Vec::from_iter((0..strides.len()).map(is_kept)));
    let kept = b.cast_like(kept, begin);
    let begin = if masks.begin & masks.shrink == 0 { begin } else { b.mul(begin, kept) };
    strided_slice::strided_slice(b, x, [begin, end], &strides, masks)
}

fn mirror_pad(b: &mut Builder, node: &Node) -> Result<Value> {
    pad(b, node, if node.flag("mode")? { PadMode::Symmetric } else { PadMode::Reflect })
}

fn pad(b: &mut Builder, node: &Node, mode: PadMode) -> Result<Value> {
    let (input, pairs) = (node.input(0)?, node.sizes(b, 1)?);
    let pairs = b.not_negative(pairs, "paddings");
    let sides = [0, 1].map(|side| b.pick(pairs, 1, side));
    let pads = b.concat(&sides, 0);
    let pads = b.resolve(pads);
    let value = match (node.optional(2), node.output().zero_point()?) {
        _ if mode != PadMode::Constant => None,
        (Some(value), _) => Some(b.only_element(value)),
        (None, 0) => None,
        (None, zero_point) => Some(b.value(zero_point, b.dtype(input))),
    };
    Ok(b.emit(Pad { input, pads, value, axes: Vec::new(), mode }))
}

fn block(node: &Node) -> Result<i64> {
    match node.int("block_size")? {
        size @ 1.. => Ok(size),
        size => Err(invalid(format!("it has the block size {size}"))),
    }
}

fn space_to_batch(b: &mut Builder, node: &Node) -> Result<Value> {
    let (sizes, paddings) = (node.known(b, 1, "block shape")?, node.sizes(b, 2)?);
    // The padding must be the zero point. Integers wrap, so this shift can be undone.
    let zero_point = node.output().zero_point()? as f64;
    let shifted = b.affine(node.input(0)?, 1.0, -zero_point);
    let y = blocks::space_to_batch(b, shifted, &sizes, paddings)?;
    Ok(b.affine(y, 1.0, zero_point))
}

fn batch_to_space(b: &mut Builder, node: &Node) -> Result<Value> {
    let (sizes, crops) = (node.known(b, 1, "block shape")?, node.sizes(b, 2)?);
    blocks::batch_to_space(b, node.input(0)?, &sizes, crops)
}

fn shape(b: &mut Builder, node: &Node) -> Result<Value> {
    let shape = b.shape(node.input(0)?);
    Ok(b.cast(shape, node.output().dtype))
}

fn broadcast_args(b: &mut Builder, node: &Node) -> Result<Value> {
    let (first, second) = (node.sizes(b, 0)?, node.sizes(b, 1)?);
    let blank = b.zeros(extents![first], DType::Bool);
    let both = b.broadcast(blank, extents![second]);
    let shape = b.shape_part(both, 0, END);
    Ok(b.cast(shape, node.output().dtype))
}

fn fill(b: &mut Builder, node: &Node) -> Result<Value> {
    let (shape, value) = (node.sizes(b, 0)?, b.only_element(node.input(1)?));
    Ok(b.broadcast(value, extents![shape]))
}

fn zeros_like(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let zero = b.value(0, b.dtype(x));
    Ok(b.broadcast_like(zero, x))
}

fn range(b: &mut Builder, node: &Node) -> Result<Value> {
    let bounds = node.first()?.map(|x| b.only_element(x));
    Ok(range::range(b, bounds))
}
