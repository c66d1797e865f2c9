//! Shapes, and operators that rearrange elements.

use rt_dialects::graph::{
    Broadcast, CompareKind, Flatten, Pad, PadMode, Reshape, Slice, Squeeze, Tile, Transpose,
};
use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, multi, op};
use crate::builder::{Builder, END, Operand, Over, extents};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

/// The most axes that a squeeze may leave to a run. What follows is built for each outcome.
const MAX_OPEN_AXES: usize = 3;

pub const OPERATORS: &[Operator] = &[
    op("CenterCropPad", 2, center_crop_pad).with("axes"),
    op("Concat", ANY, concat).with("axis"),
    op("DepthToSpace", 1, depth_to_space).with("blocksize mode"),
    op("Expand", 2, expand),
    op("Flatten", 1, flatten).with("axis"),
    op("Identity", 1, |_, node| node.input(0)).on_containers(),
    op("Pad", 4, pad).with("mode pads value"),
    op("Reshape", 2, reshape).with("allowzero"),
    op("Shape", 1, shape).with("start end"),
    op("Size", 1, |b, node| Ok(b.volume(node.input(0)?, 0, END))),
    op("Slice", 5, slice).with("axes ends starts"),
    op("SpaceToDepth", 1, space_to_depth).with("blocksize mode"),
    multi("Split", 2, split).with("axis num_outputs split"),
    op("Squeeze", 2, squeeze).with("axes"),
    op("Tile", 2, tile),
    op("Transpose", 1, transpose).with("perm"),
    op("Unsqueeze", 2, unsqueeze).with("axes"),
];

fn concat(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut parts = node.all()?;
    let axis = if node.opset < 4 { node.get_or("axis", 1)? } else { node.require("axis")? };
    // ONNX Runtime skips a part that adds nothing, even one that does not fit the others.
    if let Some(&full) = parts.iter().find(|&&part| !b.is_empty(part)) {
        let others = |part| {
            let mut shape = b.module().ty(part).shape()?.to_vec();
            shape.remove(b.axis(part, axis).ok()? as usize);
            Some(shape)
        };
        parts.retain(|&part| b.known_extent(part, axis) != Some(0) || others(part) == others(full));
    }
    Ok(b.concat(&parts, axis))
}

fn expand(b: &mut Builder, node: &Node) -> Result<Value> {
    let shape = b.resolve(node.input(1)?);
    Ok(b.emit(Broadcast { input: node.input(0)?, shape }))
}

fn flatten(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(b.emit(Flatten { input: node.input(0)?, axis: node.get_or("axis", 1)? }))
}

fn reshape(b: &mut Builder, node: &Node) -> Result<Value> {
    let shape = b.resolve(node.input(1)?);
    Ok(b.emit(Reshape { input: node.input(0)?, shape, copy_zeros: !node.flag("allowzero")? }))
}

fn shape(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(b.shape_part(node.input(0)?, node.get_or("start", 0)?, node.get_or("end", END)?))
}

fn tile(b: &mut Builder, node: &Node) -> Result<Value> {
    let repeats = b.resolve(node.input(1)?);
    Ok(b.emit(Tile { input: node.input(0)?, repeats }))
}

fn transpose(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(b.emit(Transpose { input: node.input(0)?, perm: node.ints("perm")? }))
}

fn squeeze(b: &mut Builder, node: &Node) -> Result<Value> {
    let axes = node.ints_or_input(b, "axes", 1)?.unwrap_or_default();
    let input = node.input(0)?;
    match b.known_rank(input) {
        Some(rank) if axes.is_empty() && b.module().ty(input).static_shape().is_none() => {
            squeeze_all(b, node, input, rank)
        }
        _ => Ok(b.emit(Squeeze { input, axes })),
    }
}

/// `x` without those of its first `count` axes that turn out to have the extent 1.
fn squeeze_all(b: &mut Builder, node: &Node, x: Value, count: i64) -> Result<Value> {
    if count == 0 {
        return Ok(x);
    }
    if (0..count).filter(|&axis| b.known_extent(x, axis).is_none()).count() > MAX_OPEN_AXES {
        return Err(b.not_known("the number of its axes of extent 1"));
    }
    let (axis, containers) = (count - 1, node.scope.containers());
    let extent = b.extent(x, axis);
    let is_kept = b.compare(CompareKind::Ne, extent, 1);
    let mut rest = |b: &mut Builder, is_kept| {
        let x = if is_kept { x } else { b.squeeze(x, &[axis]) };
        Ok(vec![squeeze_all(b, node, x, axis)?])
    };
    Ok(match b.known_int(extent) {
        Some(extent) => rest(b, extent != 1)?[0],
        None => containers.branch(b, is_kept, &mut rest)?[0],
    })
}

fn unsqueeze(b: &mut Builder, node: &Node) -> Result<Value> {
    let axes = node.ints_or_input(b, "axes", 1)?.ok_or_else(|| invalid("it lacks its axes"))?;
    Ok(b.unsqueeze(node.input(0)?, &axes))
}

fn slice(b: &mut Builder, node: &Node) -> Result<Value> {
    let (starts, ends) = (node.operand(b, "starts", 1)?, node.operand(b, "ends", 2)?);
    let (starts, ends) = (b.cast(starts, DType::I64), b.cast(ends, DType::I64));
    let axes = node.ints_or_input(b, "axes", 3)?.unwrap_or_default();
    let steps = node.ints_or_input(b, "steps", 4)?.unwrap_or_default();
    Ok(b.emit(Slice { input: node.input(0)?, starts, ends, axes, steps }))
}

fn pad(b: &mut Builder, node: &Node) -> Result<Value> {
    let modes = [
        ("constant", PadMode::Constant),
        ("reflect", PadMode::Reflect),
        ("edge", PadMode::Edge),
        ("wrap", PadMode::Wrap),
    ];
    let (input, mode) = (node.input(0)?, node.choice("mode", &modes)?);
    let value = match node.optional(2).filter(|&value| !b.is_empty(value)) {
        Some(value) => Some(b.only_element(value)),
        None => node.get::<f64>("value")?.map(|value| b.value(value, b.dtype(input))),
    };
    let value = value.filter(|_| mode == PadMode::Constant);
    let (pads, axes) = (node.operand(b, "pads", 1)?, node.ints_or_input(b, "axes", 3)?);
    if axes.as_ref().is_some_and(Vec::is_empty) {
        return Ok(input);
    }
    let axes = axes.unwrap_or_default();
    let only_grows = |b: &mut Builder| {
        b.known_ints(pads, "pads").is_ok_and(|pads| pads.iter().all(|&pad| pad >= 0))
    };
    if mode == PadMode::Constant || only_grows(b) {
        return Ok(b.emit(Pad { input, pads, value, axes, mode }));
    }
    // What is cropped is gone before the rest is copied from.
    let (crops, pads) = (b.min(pads, 0), b.max(pads, 0));
    let input =
        b.emit(Pad { input, pads: crops, value, axes: axes.clone(), mode: PadMode::Constant });
    Ok(b.emit(Pad { input, pads, value, axes, mode }))
}

fn center_crop_pad(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut x = node.input(0)?;
    let targets = b.resolve(node.input(1)?);
    let targets = b.cast(targets, DType::I64);
    let axes = match node.get("axes")? {
        Some(axes) => axes,
        None => Vec::from_iter(0..b.rank(x)?),
    };
    let targets = b.expect_extent(targets, 0, axes.len() as i64);
    for (index, axis) in (0..).zip(axes) {
        let (target, extent) = (b.pick(targets, 0, index), b.extent(x, axis));
        let growth = b.sub(target, extent);
        // Truncation puts the odd element at the end, whether it is added or removed.
        let before = b.div(growth, 2);
        let after = b.sub(growth, before);
        x = b.pad(x, axis, extents![before, after], 0);
    }
    Ok(x)
}

fn split(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (mut x, axis) = (node.input(0)?, node.get_or("axis", 0)?);
    let count = node.outputs.len() as i64;
    if node.get_or("num_outputs", count)? != count {
        return Err(invalid(format!("its `num_outputs` is not the {count} that it has")));
    }
    let has_sizes =
        node.optional(1).is_some_and(|sizes| !b.is_empty(sizes)) || !node.ints("split")?.is_empty();
    let sizes: Vec<Value> = if has_sizes {
        let sizes = node.operand(b, "split", 1)?;
        let sizes = b.expect_extent(sizes, 0, count);
        let total = b.sum(sizes, Over::ALL, false);
        let total = b.resolve(total);
        x = b.expect_extent(x, axis, total);
        (0..count).map(|index| b.pick(sizes, 0, index)).collect()
    } else {
        let extent = b.extent(x, axis);
        let rounded_up = b.add(extent, count - 1);
        let size = b.floor_div(rounded_up, count.max(1));
        // Only since opset 18 may the last part be smaller.
        if node.opset < 18 {
            let total = b.mul(size, count);
            x = b.expect_extent(x, axis, total);
        }
        vec![size; count as usize]
    };
    let mut start = Operand::Int(0);
    let mut parts = Vec::new();
    for size in sizes {
        let end = b.add(start, size);
        parts.push(b.slice(x, axis, start, end));
        start = end.into();
    }
    Ok(parts)
}

/// Whether the position within a block varies more slowly than the channel.
fn is_block_major(node: &Node) -> Result<bool> {
    node.choice("mode", &[("DCR", true), ("CRD", false)])
}

fn depth_to_space(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, block) = (node.input(0)?, node.positive("blocksize")?);
    let depth = b.extent(x, 1);
    let channels = b.floor_div(depth, block * block);
    let (parts, perm) = if is_block_major(node)? {
        (*extents![block, block, channels], [0, 3, 4, 1, 5, 2])
    } else {
        (*extents![channels, block, block], [0, 1, 4, 2, 5, 3])
    };
    let blocks = b.replace_axes(x, 1, 1, &parts);
    let spread = b.transpose(blocks, &perm);
    let spread = b.merge_axes(spread, 4, 2);
    Ok(b.merge_axes(spread, 2, 2))
}

fn space_to_depth(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, block) = (node.input(0)?, node.positive("blocksize")?);
    let [rows, columns] = [2, 3].map(|axis| {
        let extent = b.extent(x, axis);
        b.floor_div(extent, block)
    });
    let blocks = b.replace_axes(x, 2, 2, extents![rows, block, columns, block]);
    let perm = if is_block_major(node)? { [0, 3, 5, 1, 2, 4] } else { [0, 1, 3, 5, 2, 4] };
    let stacked = b.transpose(blocks, &perm);
    Ok(b.merge_axes(stacked, 1, 3))
}
