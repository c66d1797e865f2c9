//! Operators that move elements, and those that make tensors from shapes.

use rt_dialects::graph::{Flatten, Pad, PadMode, Squeeze, Tile, Transpose};
use rt_ir::Value;
use rt_runtime::DType;

use super::reduce::never_scalar;
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Operand, extents};
use crate::compose::blocks;
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

/// More parts than any model cuts an axis into.
const MAX_PARTS: i64 = 1 << 16;

pub const OPERATORS: &[Operator] = &[
    op("Reshape reshape", reshape)
        .with("shape reverse target_shape keep_highest")
        .limits("`target_shape` without `shape`"),
    op("reshape_like", |b, node| Ok(b.reshape_like(node.input(0)?, node.input(1)?))),
    op("Flatten flatten", |b, node| Ok(b.emit(Flatten { input: node.input(0)?, axis: 1 }))),
    op("expand_dims", |b, node| Ok(b.unsqueeze(node.input(0)?, &[node.require("axis")?])))
        .with("axis"),
    op("squeeze", squeeze).with("axis"),
    op("transpose", |b, node| {
        Ok(b.emit(Transpose { input: node.input(0)?, perm: node.ints("axes")? }))
    })
    .with("axes"),
    op("SwapAxis swapaxes", swap_axes).with("dim1 dim2"),
    op("reverse flip", reverse).with("axis"),
    op("depth_to_space", depth_to_space).with("block_size"),
    op("Concat concat _rnn_param_concat", |b, node| {
        Ok(b.concat(&node.all()?, node.get_or("dim", 1)?))
    })
    .with("dim num_args"),
    op("stack", |b, node| Ok(b.stack(&node.all()?, node.get_or("axis", 0)?))).with("axis num_args"),
    multi("SliceChannel split", split).with("num_outputs axis squeeze_axis"),
    op("slice crop", slice).with("begin end step"),
    op("slice_axis", slice_axis).with("axis begin end"),
    op("slice_like", slice_like).with("axes"),
    op("Crop", crop).with("offset h_w center_crop num_args"),
    op("Pad pad", pad).with("mode pad_width constant_value"),
    op("take", take).with("axis mode"),
    op("tile", tile).with("reps"),
    op("repeat", repeat).with("repeats axis"),
    op("broadcast_to", broadcast_to).with("shape"),
    op("broadcast_axis broadcast_axes", broadcast_axis).with("axis size"),
    op("broadcast_like", |b, node| Ok(b.broadcast_like(node.input(0)?, node.input(1)?))),
    op("zeros_like", |b, node| filled_like(b, node, 0)),
    op("ones_like", |b, node| filled_like(b, node, 1)),
    // An extent of 0 is left to the operator that reads it, and 1 broadcasts to whatever that needs.
    op("_zeros", |b, node| {
        let shape = Vec::from_iter(
            node.ints("shape")?.into_iter().map(|extent| Operand::Int(extent.max(1))),
        );
        Ok(b.zeros(&shape, node.get_or("dtype", DType::F32)?))
    })
    .with("shape ctx dtype"),
    op("_arange", arange).with("start stop step repeat infer_range ctx dtype"),
];

/// Walks the input's axes along with the codes: 0 copies an axis, -1 is worked out, -2 copies all
/// the rest, -3 merges two, and -4 splits one into the next two numbers.
fn reshape(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, mut codes, is_reversed) = (node.input(0)?, node.ints("shape")?, node.flag("reverse")?);
    if codes.is_empty() {
        return Err(unsupported("it has no `shape`"));
    }
    if is_reversed {
        codes.reverse();
    }
    let extent =
        |b: &mut Builder, passed: i64| b.extent(x, if is_reversed { -1 - passed } else { passed });
    let (mut codes, mut passed, mut shape) = (codes.into_iter(), 0, Vec::<Operand>::new());
    while let Some(code) = codes.next() {
        match code {
            0 => shape.push(extent(b, passed).into()),
            -2 => {
                let rank = b.rank(x)?;
                shape.extend((passed..rank).map(|axis| Operand::from(extent(b, axis))));
                passed = rank - 1;
            }
            -3 => {
                let (first, second) = (extent(b, passed), extent(b, passed + 1));
                shape.push(b.mul(first, second).into());
                passed += 1;
            }
            -4 => {
                let whole = extent(b, passed);
                shape.extend(match (codes.next(), codes.next()) {
                    (Some(-1), Some(inner @ 1..)) => *extents![b.floor_div(whole, inner), inner],
                    (Some(outer @ 1..), Some(-1)) => *extents![outer, b.floor_div(whole, outer)],
                    (Some(outer @ 1..), Some(inner @ 1..)) => *extents![outer, inner],
                    _ => return Err(invalid("its code -4 is not followed by two sizes")),
                });
            }
            -1 | 1.. => shape.push(code.into()),
            _ => return Err(invalid(format!("its shape has the code {code}"))),
        }
        passed += 1;
    }
    if is_reversed {
        shape.reverse();
    }
    Ok(b.reshape(x, &shape))
}

fn squeeze(b: &mut Builder, node: &Node) -> Result<Value> {
    let y = b.emit(Squeeze { input: node.input(0)?, axes: node.ints("axis")? });
    never_scalar(b, y)
}

fn swap_axes(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let (first, second) =
        (b.axis(x, node.get_or("dim1", 0)?)?, b.axis(x, node.get_or("dim2", 0)?)?);
    let mut perm = Vec::from_iter(0..b.rank(x)?);
    perm.swap(first as usize, second as usize);
    Ok(b.transpose(x, &perm))
}

fn reverse(b: &mut Builder, node: &Node) -> Result<Value> {
    Ok(node.ints("axis")?.into_iter().fold(node.input(0)?, |x, axis| b.reverse(x, axis)))
}

fn depth_to_space(b: &mut Builder, node: &Node) -> Result<Value> {
    let last = b.transpose(node.input(0)?, &[0, 2, 3, 1]);
    let spread = blocks::depth_to_space(b, last, node.require("block_size")?);
    Ok(b.transpose(spread, &[0, 3, 1, 2]))
}

fn split(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (axis, count) = (node.get_or("axis", 1)?, node.require("num_outputs")?);
    if !(1..=MAX_PARTS).contains(&count) {
        return Err(invalid(format!("it has {count} outputs")));
    }
    let x = node.input(0)?;
    let axis = b.axis(x, axis)?;
    let parts = if node.flag("squeeze_axis")? {
        b.expect_extent(x, axis, count)
    } else {
        b.split_axis(x, axis, count)
    };
    Ok((0..count).map(|index| b.pick(parts, axis, index)).collect())
}

fn slice(b: &mut Builder, node: &Node) -> Result<Value> {
    let [begins, ends, steps] =
        ["begin", "end", "step"].map(|name| node.get_or::<Vec<Option<i64>>>(name, Vec::new()));
    let (begins, ends, steps, mut y) = (begins?, ends?, steps?, node.input(0)?);
    if begins.len() != ends.len() {
        return Err(invalid("its `begin` and `end` differ in length"));
    }
    for (axis, (begin, end)) in begins.into_iter().zip(ends).enumerate() {
        let step = steps.get(axis).copied().flatten().unwrap_or(1);
        let (first, last) = if step > 0 { (0, END) } else { (-1, i64::MIN) };
        let (begin, end) = (begin.unwrap_or(first), end.unwrap_or(last));
        y = b.strided_slice(y, axis as i64, begin.into(), end.into(), step);
    }
    Ok(y)
}

fn slice_axis(b: &mut Builder, node: &Node) -> Result<Value> {
    let (begin, end) = (node.require::<i64>("begin")?, node.get_or("end", END)?);
    let (x, axis) = (node.input(0)?, node.require("axis")?);
    let farthest = if end == END { begin.abs() } else { begin.abs().max(end.abs()) };
    if farthest > 0 {
        let extent = b.extent(x, axis);
        let is_inside = b.at_most(farthest, extent);
        b.require(is_inside, "its `begin` and `end` to lie within their axis");
    }
    Ok(b.slice(x, axis, begin, end))
}

/// `size` elements of `axis` from `start` on, which must all exist.
fn window(b: &mut Builder, x: Value, axis: i64, start: Operand, size: Value) -> Value {
    let end = b.add(size, start);
    let part = b.slice(x, axis, start, end);
    b.expect_extent(part, axis, size)
}

fn slice_like(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([mut y, like], mut axes) = (node.first()?, node.ints("axes")?);
    if axes.is_empty() {
        axes.extend(0..b.rank(y)?);
    }
    for axis in axes {
        let axis = b.axis(y, axis)?;
        let size = b.extent(like, axis);
        y = window(b, y, axis, 0.into(), size);
    }
    Ok(y)
}

fn crop(b: &mut Builder, node: &Node) -> Result<Value> {
    let entry = |name, index| node.ints(name).map(|list| list.get(index).copied().unwrap_or(0_i64));
    let mut y = node.input(0)?;
    for (index, axis) in [(0, 2), (1, 3)] {
        let size = match node.inputs.get(1) {
            Some(&like) => b.extent(like, axis),
            None => b.value(entry("h_w", index)?, DType::I64),
        };
        let start = if node.flag("center_crop")? {
            let extent = b.extent(y, axis);
            let spare = b.sub(extent, size);
            b.floor_div(spare, 2).into()
        } else {
            entry("offset", index)?.into()
        };
        y = window(b, y, axis, start, size);
    }
    Ok(y)
}

fn pad(b: &mut Builder, node: &Node) -> Result<Value> {
    let modes =
        [("constant", PadMode::Constant), ("edge", PadMode::Edge), ("reflect", PadMode::Reflect)];
    let (input, mode, pairs) =
        (node.input(0)?, node.choice("mode", &modes)?, node.ints("pad_width")?);
    let sides = (0..2).flat_map(|side| pairs.iter().copied().skip(side).step_by(2));
    let (pads, fill) = (b.ints(&Vec::from_iter(sides)), node.get_or("constant_value", 0.0)?);
    let value = if mode == PadMode::Constant { Some(b.value(fill, b.dtype(input))) } else { None };
    Ok(b.emit(Pad { input, pads, value, axes: Vec::new(), mode }))
}

fn take(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([x, indices], axis) = (node.first()?, node.get_or("axis", 0)?);
    let (indices, extent) = (b.cast(indices, DType::I64), b.extent(x, axis));
    let last = b.sub(extent, 1);
    let indices = match node
        .choice("mode", &[("clip", Some(false)), ("wrap", Some(true)), ("raise", None)])?
    {
        Some(false) => b.clamp(indices, 0, last),
        Some(true) => b.modulo(indices, extent),
        None => indices,
    };
    Ok(b.gather(x, axis, indices))
}

/// The shorter of the input's shape and the list gets ones in front.
fn tile(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, listed) = (node.input(0)?, node.ints("reps")?);
    let excess = b.rank(x)? - listed.len() as i64;
    let repeats = b.ints(&Vec::from_iter((0..excess).map(|_| 1).chain(listed)));
    let input = b.unsqueeze(x, &Vec::from_iter(0..-excess));
    Ok(b.emit(Tile { input, repeats }))
}

fn repeat(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let (x, axis) = match node.get("axis")? {
        Some(axis) => (x, b.axis(x, axis)?),
        None => (b.reshape(x, extents![-1]), 0),
    };
    Ok(b.repeat_each(x, axis, node.require::<i64>("repeats")?))
}

/// A 0 keeps the input's extent.
fn broadcast_to(b: &mut Builder, node: &Node) -> Result<Value> {
    let shape = node.ints("shape")?.into_iter().map(|extent| Operand::Int(extent.max(1)));
    Ok(b.broadcast(node.input(0)?, &Vec::from_iter(shape)))
}

fn broadcast_axis(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let mut shape = vec![Operand::Int(1); b.rank(x)? as usize];
    for (axis, size) in node.ints("axis")?.into_iter().zip(node.ints("size")?) {
        shape[b.axis(x, axis)? as usize] = size.into();
    }
    Ok(b.broadcast(x, &shape))
}

fn filled_like(b: &mut Builder, node: &Node, fill: i64) -> Result<Value> {
    let x = node.input(0)?;
    let fill = b.value(fill, b.dtype(x));
    Ok(b.broadcast_like(fill, x))
}

fn arange(b: &mut Builder, node: &Node) -> Result<Value> {
    node.only("infer_range", false)?;
    let (start, stop) = match (node.get_or("start", 0.0)?, node.get("stop")?) {
        (start, Some(stop)) => (start, stop),
        (stop, None) => (0.0, stop),
    };
    let step: f64 = node.get_or("step", 1.0)?;
    let count = ((stop - start) / step).ceil();
    if !(0.0..f64::from(i32::MAX)).contains(&count) {
        return Err(invalid(format!("it cannot step from {start} to {stop} by {step}")));
    }
    let positions = b.iota(count as i64);
    let positions = b.repeat_each(positions, 0, node.get_or("repeat", 1_i64)?);
    let positions = b.cast(positions, node.get_or("dtype", DType::F32)?);
    Ok(b.affine(positions, step, start))
}
