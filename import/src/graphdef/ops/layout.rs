//! Ops that move elements without changing them.

use rt_dialects::graph::{Pad, PadMode, Squeeze, Tile, Transpose};
use rt_ir::Value;

use super::{ANY, Operator, multi, op};
use crate::builder::{Builder, extents};
use crate::compose::blocks;
use crate::compose::indexing::reverse_sequences;
use crate::compose::split;
use crate::compose::strided_slice::{Masks, strided_slice};
use crate::compose::window::window;
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("BatchToSpaceND", 3, |b, node| {
        let [x, shape, crops] = node.first()?;
        let shape = b.known_ints(shape, "block shape")?;
        blocks::batch_to_space(b, x, &shape, crops)
    }),
    op("BroadcastTo", 2, |b, node| {
        let shape = node.sizes(b, 1)?;
        Ok(b.broadcast_to(node.input(0)?, shape))
    }),
    op("Concat", ANY, |b, node| concat(b, node, 0)),
    op("ConcatV2", ANY, |b, node| concat(b, node, node.inputs.len().saturating_sub(1))),
    op("DepthToSpace", 1, |b, node| by_blocks(b, node, blocks::depth_to_space))
        .with("block_size data_format"),
    op("ExpandDims", 2, |b, node| {
        let axis = node.known(b, 1, "axis")?;
        Ok(b.unsqueeze(node.input(0)?, &[axis]))
    }),
    op("MirrorPad", 2, |b, node| {
        let modes = [("REFLECT", PadMode::Reflect), ("SYMMETRIC", PadMode::Symmetric)];
        pad(b, node, node.choice("mode", &modes)?)
    })
    .with("mode"),
    op("Pack", ANY, |b, node| {
        node.input(0)?;
        Ok(b.stack(&node.inputs, node.get_or("axis", 0)?))
    })
    .with("axis"),
    op("Pad", 2, |b, node| pad(b, node, PadMode::Constant)),
    op("PadV2", 3, |b, node| pad(b, node, PadMode::Constant)),
    op("Reshape", 2, |b, node| {
        let shape = node.sizes(b, 1)?;
        Ok(b.reshape(node.input(0)?, extents![shape]))
    }),
    op("ReverseSequence", 2, |b, node| {
        let (time, batch) = (node.require("seq_dim")?, node.get_or("batch_dim", 0)?);
        let lengths = b.not_negative(node.input(1)?, "lengths");
        reverse_sequences(b, node.input(0)?, lengths, time, batch)
    })
    .with("batch_dim seq_dim"),
    op("ReverseV2", 2, |b, node| {
        let axes = b.known_ints(node.input(1)?, "axes")?;
        Ok(axes.into_iter().fold(node.input(0)?, |x, axis| b.reverse(x, axis)))
    }),
    op("Roll", 3, roll),
    op("Slice", 3, slice),
    op("SpaceToBatchND", 3, |b, node| {
        let [x, shape, paddings] = node.first()?;
        let shape = b.known_ints(shape, "block shape")?;
        blocks::space_to_batch(b, x, &shape, paddings)
    }),
    op("SpaceToDepth", 1, |b, node| by_blocks(b, node, blocks::space_to_depth))
        .with("block_size data_format"),
    multi("Split", 2, split_evenly).with("num_split"),
    multi("SplitV", 3, split).with("num_split"),
    op("Squeeze", 1, |b, node| {
        Ok(b.emit(Squeeze { input: node.input(0)?, axes: node.get_or("squeeze_dims", vec![])? }))
    })
    .with("squeeze_dims"),
    op("StridedSlice", 4, subscript)
        .with("begin_mask ellipsis_mask end_mask new_axis_mask shrink_axis_mask"),
    op("Tile", 2, |b, node| {
        let repeats = node.sizes(b, 1)?;
        Ok(b.emit(Tile { input: node.input(0)?, repeats }))
    }),
    op("Transpose", 2, |b, node| {
        let perm = b.known_ints(node.input(1)?, "permutation")?;
        Ok(b.emit(Transpose { input: node.input(0)?, perm }))
    }),
    multi("Unpack", 1, |b, node| {
        let (count, axis) = (node.count("num")?, node.get_or("axis", 0)?);
        let x = b.expect_extent(node.input(0)?, axis, count);
        Ok((0..count).map(|index| b.pick(x, axis, index)).collect())
    })
    .with("axis num"),
];

fn concat(b: &mut Builder, node: &Node, axis_input: usize) -> Result<Value> {
    node.input(1)?;
    let (axis, mut parts) = (node.known(b, axis_input, "axis")?, node.inputs.clone());
    parts.remove(axis_input);
    Ok(b.concat(&parts, axis))
}

fn by_blocks(
    b: &mut Builder,
    node: &Node,
    rearrange: fn(&mut Builder, Value, i64) -> Value,
) -> Result<Value> {
    let (x, block) = (node.input(0)?, node.count("block_size")?);
    if node.has_channels_last()? {
        return Ok(rearrange(b, x, block));
    }
    let x = b.transpose(x, &[0, 2, 3, 1]);
    let y = rearrange(b, x, block);
    Ok(b.transpose(y, &[0, 3, 1, 2]))
}

fn pad(b: &mut Builder, node: &Node, mode: PadMode) -> Result<Value> {
    let (input, table) = (node.input(0)?, node.sizes(b, 1)?);
    let table = b.not_negative(table, "paddings");
    let [before, after] = [0, 1].map(|side| b.pick(table, 1, side));
    if mode != PadMode::Constant {
        let (shape, widest) = (b.shape(input), b.max(before, after));
        let fits = match mode {
            PadMode::Reflect => b.less(widest, shape),
            _ => b.at_most(widest, shape),
        };
        let is_unpadded = b.equal(widest, 0);
        let holds = b.or(fits, is_unpadded);
        b.require(holds, "its paddings to be no wider than what it mirrors");
    }
    let pads = b.concat(&[before, after], 0);
    let pads = if b.is_constant(table) { b.fold(pads) } else { b.resolve(pads) };
    Ok(b.emit(Pad { input, pads, value: node.inputs.get(2).copied(), axes: Vec::new(), mode }))
}

fn roll(b: &mut Builder, node: &Node) -> Result<Value> {
    let (mut x, shifts) = (node.input(0)?, node.sizes(b, 1)?);
    let shifts = b.reshape(shifts, extents![-1]);
    for (index, axis) in (0..).zip(b.known_ints(node.input(2)?, "axes")?) {
        let (extent, shift) = (b.extent(x, axis), b.pick(shifts, 0, index));
        let (positions, period) = (b.iota(extent), b.max(extent, 1));
        let sources = b.sub(positions, shift);
        let sources = b.modulo(sources, period);
        x = b.gather(x, axis, sources);
    }
    Ok(x)
}

fn slice(b: &mut Builder, node: &Node) -> Result<Value> {
    let (input, starts, sizes) = (node.input(0)?, node.sizes(b, 1)?, node.sizes(b, 2)?);
    let rank = b.static_extent(sizes, 0, "its number of sizes")?.min(64);
    Ok(window(b, input, starts, sizes, rank))
}

fn subscript(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, begin, end, strides] = node.first()?;
    let masks = Masks {
        begin: node.get_or("begin_mask", 0)?,
        end: node.get_or("end_mask", 0)?,
        ellipsis: node.get_or("ellipsis_mask", 0)?,
        new_axis: node.get_or("new_axis_mask", 0)?,
        shrink: node.get_or("shrink_axis_mask", 0)?,
        has_offsets: false,
    };
    let strides = b.known_ints(strides, "strides")?;
    strided_slice(b, x, [begin, end], &strides, masks)
}

fn split_evenly(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let axis = node.known(b, 0, "axis")?;
    Ok(split::evenly(b, node.input(1)?, axis, node.count("num_split")?))
}

fn split(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, sizes, axis) = (node.input(0)?, node.sizes(b, 1)?, node.known(b, 2, "axis")?);
    Ok(split::by_sizes(b, x, axis, sizes, node.count("num_split")?))
}
