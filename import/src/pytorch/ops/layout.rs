//! Views, and the operators that rearrange elements.

use rt_dialects::graph::{Bitcast, Pad, PadMode, Tile};
use rt_ir::Value;

use super::Aliasing::{Part, Reshape, ReshapeOrCopy, View};
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Operand, extents};
use crate::compose::diagonal::diagonal_of;
use crate::compose::patches::Taps;
use crate::pytorch::memory::put_anywhere;
use crate::pytorch::node::{Node, convert};
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("as_strided", as_strided).aliasing(View).limits("a tensor that is not contiguous"),
    multi("broadcast_tensors", |b, n| {
        let tensors = n.tensors("tensors")?;
        let whole =
            tensors[1..].iter().fold(tensors[0], |whole, &next| b.broadcast_like(whole, next));
        Ok(tensors.iter().map(|&tensor| b.broadcast_like(tensor, whole)).collect())
    }),
    op("cat concat concatenate", concatenate),
    op("channel_shuffle", |b, n| {
        let grouped = b.split_axis(n.x()?, 1, n.int("groups", 1)?);
        let mixed = b.move_axis(grouped, 1, 2)?;
        Ok(b.merge_axes(mixed, 1, 2))
    }),
    multi("chunk unsafe_chunk", |b, n| {
        let (extent, count) = (b.extent(n.x()?, n.int("dim", 0)?), n.int("chunks", 1)?.max(1));
        let raised = b.add(extent, count - 1);
        let size = b.floor_div(raised, count);
        parts(b, n, &vec![size.into(); n.results.len()])
    })
    .aliasing(View),
    op("constant_pad_nd pad", |b, n| pad(b, n, n.word("mode").unwrap_or("constant"), "pad")),
    op("diagonal", diagonal).aliasing(View),
    op("expand broadcast_to", |b, n| {
        let kept = |size| if matches!(size, Operand::Int(-1)) { Operand::Int(1) } else { size };
        Ok(b.broadcast(n.x()?, &Vec::from_iter(n.sizes("size").into_iter().map(kept))))
    })
    .aliasing(View),
    op("expand_as", |b, n| Ok(b.broadcast_like(n.x()?, n.tensor("other")?))).aliasing(View),
    op("flatten", flatten).aliasing(ReshapeOrCopy),
    op("flip", |b, n| Ok(n.ints("dims")?.into_iter().fold(n.x()?, |x, axis| b.reverse(x, axis)))),
    multi("meshgrid", meshgrid),
    op("movedim moveaxis", move_axes).aliasing(View),
    op("narrow", narrow).aliasing(View),
    op("numpy_T", |b, n| Ok(b.transpose(n.x()?, &Vec::from_iter((0..b.rank(n.x()?)?).rev()))))
        .aliasing(View),
    op("permute", permute).aliasing(View),
    op("pixel_shuffle", pixel_shuffle),
    op("pixel_unshuffle", pixel_unshuffle),
    op("reflection_pad1d reflection_pad2d reflection_pad3d", |b, n| {
        pad(b, n, "reflect", "padding")
    }),
    op("repeat tile", repeat),
    op("replication_pad1d replication_pad2d replication_pad3d", |b, n| {
        pad(b, n, "replicate", "padding")
    }),
    op("reshape", |b, n| Ok(b.reshape(n.x()?, &n.sizes("shape")))).aliasing(ReshapeOrCopy),
    op("reshape_as view_as", |b, n| Ok(b.reshape_like(n.x()?, n.tensor("other")?)))
        .aliasing(ReshapeOrCopy),
    op("roll", roll),
    op("select", |b, n| Ok(b.pick(n.x()?, n.int("dim", 0)?, n.required("index")?)))
        .aliasing(Part(put_selected)),
    op("select_scatter", |b, n| put_selected(b, n, n.tensor("src")?)),
    op("slice", slice).aliasing(Part(put_slice)),
    op("slice_scatter", |b, n| put_slice(b, n, n.tensor("src")?)),
    multi("split split_with_sizes unsafe_split", split).aliasing(View),
    op("squeeze", squeeze).aliasing(Reshape),
    op("stack", |b, n| {
        let parts: Vec<Value> =
            n.tensors("tensors")?.into_iter().map(|part| b.cast(part, n.dtype())).collect();
        Ok(b.stack(&parts, n.int("dim", 0)?))
    }),
    op("t", |b, n| if b.rank(n.x()?)? < 2 { n.x() } else { b.move_axis(n.x()?, 0, 1) })
        .aliasing(View),
    op("transpose swapaxes swapdims mT", transpose).aliasing(View),
    op("tril", |b, n| triangle(b, n, false)),
    op("triu", |b, n| triangle(b, n, true)),
    multi("unbind", |b, n| {
        let (x, axis) = (n.x()?, n.int("dim", 0)?);
        Ok((0..n.results.len() as i64).map(|position| b.pick(x, axis, position)).collect())
    })
    .aliasing(View),
    op("unflatten", |b, n| {
        Ok(b.replace_axes(n.x()?, n.axis(b, n.x()?, "dim", 0)?, 1, &n.sizes("sizes")))
    })
    .aliasing(Reshape),
    op("unfold", |b, n| {
        let (axis, taps) = (
            n.axis(b, n.x()?, "dimension", 0)?,
            Taps { count: n.int("size", 1)?, stride: n.int("step", 1)?, dilation: 1 },
        );
        let unfolded = taps.unfold(b, n.x()?, axis);
        b.move_axis(unfolded, axis + 1, -1)
    })
    .aliasing(View),
    op("unsqueeze", |b, n| Ok(b.unsqueeze(n.x()?, &[n.int("dim", 0)?]))).aliasing(Reshape),
    op("view _unsafe_view", view).aliasing(Reshape).limits("another type of another width"),
];

fn view(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.x()?;
    match n.dtype() {
        _ if n.has("size") => Ok(b.reshape(x, &n.sizes("size"))),
        same if same == b.dtype(x) => Ok(x),
        other if other.size() == b.dtype(x).size() => Ok(b.emit(Bitcast::new(x, other.into()))),
        _ => Err(unsupported("it views its tensor as a type of another width")),
    }
}

fn as_strided(b: &mut Builder, n: &Node) -> Result<Value> {
    if !n.is_on_whole_storage() {
        return Err(unsupported("it has strides into a tensor that is itself strided"));
    }
    let mut positions =
        b.value(n.operand("storage_offset").unwrap_or(0.into()), rt_runtime::DType::I64);
    for (size, stride) in n.sizes("size").into_iter().zip(n.sizes("stride")) {
        let (steps, outer) = (b.iota(size), b.trailing_ones(positions, 1));
        let offsets = b.mul(steps, stride);
        positions = b.add(outer, offsets);
    }
    let flat = b.reshape(n.x()?, extents![-1]);
    Ok(b.gather(flat, 0, positions))
}

fn concatenate(b: &mut Builder, n: &Node) -> Result<Value> {
    let all = n.tensors("tensors")?;
    // PyTorch lets an empty list join a tensor of any rank.
    let is_ignored = |&part: &Value| b.known_rank(part) == Some(1) && b.is_empty(part);
    let mut parts: Vec<Value> = all.iter().copied().filter(|part| !is_ignored(part)).collect();
    if parts.is_empty() {
        return Ok(all[0]);
    }
    parts.iter_mut().for_each(|part| *part = b.cast(*part, n.dtype()));
    Ok(b.concat(&parts, n.int("dim", 0)?))
}

fn diagonal(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, offset) = (n.x()?, n.int("offset", 0)?);
    let axes = [n.axis(b, x, "dim1", 0)?, n.axis(b, x, "dim2", 1)?];
    let order: Vec<i64> = (0..b.rank(x)?).filter(|axis| !axes.contains(axis)).chain(axes).collect();
    let matrices = b.transpose(x, &order);
    Ok(diagonal_of(b, matrices, offset))
}

fn flatten(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.x()?;
    if b.rank(x)? == 0 {
        return Ok(b.unsqueeze(x, &[0]));
    }
    let (first, last) = (n.axis(b, x, "start_dim", 0)?, n.axis(b, x, "end_dim", -1)?);
    Ok(b.merge_axes(x, first, last - first + 1))
}

fn meshgrid(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let lists = n.tensors("tensors")?;
    let mut axes = Vec::from_iter(0..lists.len());
    if n.word("indexing") == Some("xy") && axes.len() > 1 {
        axes.swap(0, 1);
    }
    let shape: Vec<Operand> =
        axes.iter().map(|&axis| b.volume(lists[axis], 0, END).into()).collect();
    let grid = |(&list, &axis): (&Value, &usize)| {
        let column = b.trailing_ones(list, (shape.len() - 1 - axis) as i64);
        b.broadcast(column, &shape)
    };
    Ok(lists.iter().zip(&axes).map(grid).collect())
}

fn move_axes(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.x()?;
    let mut moves = Vec::new();
    for (from, to) in n.ints("source")?.into_iter().zip(n.ints("destination")?) {
        moves.push((b.axis(x, to)?, b.axis(x, from)?));
    }
    moves.sort_unstable();
    let mut order: Vec<i64> =
        (0..b.rank(x)?).filter(|axis| moves.iter().all(|(_, from)| from != axis)).collect();
    for (to, from) in moves {
        order.insert((to as usize).min(order.len()), from);
    }
    Ok(b.transpose(x, &order))
}

fn permute(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.x()?;
    let order =
        n.ints("dims")?.into_iter().map(|axis| b.axis(x, axis)).collect::<Result<Vec<_>>>()?;
    Ok(b.transpose(x, &order))
}

fn transpose(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, names) = (n.x()?, if n.has("axis0") { ["axis0", "axis1"] } else { ["dim0", "dim1"] });
    let mut order = Vec::from_iter(0..b.rank(x)?);
    if order.len() > 1 {
        order.swap(n.axis(b, x, names[0], -2)? as usize, n.axis(b, x, names[1], -1)? as usize);
    }
    Ok(b.transpose(x, &order))
}

/// `position` along `axis` of `x`, counted from the start.
fn from_start(b: &mut Builder, x: Value, axis: i64, position: Operand) -> Value {
    let (position, extent) = (b.value(position, rt_runtime::DType::I64), b.extent(x, axis));
    let (is_negative, wrapped) = (b.less(position, 0), b.add(position, extent));
    match b.known_int(is_negative) {
        Some(0) => position,
        Some(_) => wrapped,
        None => b.select(is_negative, wrapped, position),
    }
}

fn narrow(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, axis) = (n.x()?, n.int("dim", 0)?);
    let start = from_start(b, x, axis, n.required("start")?);
    let end = b.add(start, n.required("length")?);
    Ok(b.slice(x, axis, start, end))
}

fn slice(b: &mut Builder, n: &Node) -> Result<Value> {
    let (start, end) =
        (n.operand("start").unwrap_or(0.into()), n.operand("end").unwrap_or(END.into()));
    Ok(b.strided_slice(n.x()?, n.int("dim", 0)?, start, end, n.int("step", 1)?))
}

fn put_slice(b: &mut Builder, n: &Node, new: Value) -> Result<Value> {
    let (x, axis) = (n.x()?, n.int("dim", 0)?);
    let new = b.cast_like(new, x);
    if n.int("step", 1)? != 1 {
        return put_anywhere(b, x, new, |b, positions| slice(b, &n.on(positions)));
    }
    let (start, extent) =
        (from_start(b, x, axis, n.operand("start").unwrap_or(0.into())), b.extent(x, axis));
    let start = b.clamp(start, 0, extent);
    Ok(b.update_box(x, new, &[(axis, start)]))
}

fn put_selected(b: &mut Builder, n: &Node, new: Value) -> Result<Value> {
    let x = n.x()?;
    let (axis, new) = (n.axis(b, x, "dim", 0)?, b.cast_like(new, x));
    let (start, row) = (from_start(b, x, axis, n.required("index")?), b.unsqueeze(new, &[axis]));
    Ok(b.update_box(x, row, &[(axis, start)]))
}

fn split(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    match n.operand("split_size") {
        Some(size) => parts(b, n, &vec![size; n.results.len()]),
        None => parts(b, n, &[n.sizes("split_size"), n.sizes("split_sizes")].concat()),
    }
}

/// Neighbouring parts of these `sizes`. The last may be cut short.
fn parts(b: &mut Builder, n: &Node, sizes: &[Operand]) -> Result<Vec<Value>> {
    let (x, axis, mut start) = (n.x()?, n.int("dim", 0)?, Operand::Int(0));
    let mut parts = Vec::new();
    for &size in sizes {
        let end = b.add(start, size);
        parts.push(b.slice(x, axis, start, end));
        start = end.into();
    }
    Ok(parts)
}

/// PyTorch keeps an axis that is longer than 1. It has settled that for a symbolic one, by a guard.
fn squeeze(b: &mut Builder, n: &Node) -> Result<Value> {
    let x = n.x()?;
    let mut axes = if n.has("dim") { n.ints("dim")? } else { Vec::from_iter(0..b.rank(x)?) };
    axes.retain(|&axis| n.is_unit(axis));
    Ok(b.squeeze(x, &axes))
}

/// The amounts `name` are before and after the last axis, then the one before that, and so on.
fn pad(b: &mut Builder, n: &Node, mode: &str, name: &str) -> Result<Value> {
    let (input, amounts) = (n.x()?, n.sizes(name));
    let mode = match mode {
        "constant" => PadMode::Constant,
        "reflect" => PadMode::Reflect,
        "replicate" => PadMode::Edge,
        "circular" => PadMode::Wrap,
        other => return Err(invalid(format!("it has the unknown mode `{other}`"))),
    };
    let (pairs, _) = amounts.as_chunks::<2>();
    if pairs.is_empty() {
        return Ok(input);
    }
    let pads = b.vector(&Vec::from_iter(
        [0, 1].iter().flat_map(|&side| pairs.iter().map(move |pair| pair[side])),
    ));
    // PyTorch cuts before it wraps.
    let pads = if mode == PadMode::Wrap { b.not_negative(pads, "amounts") } else { pads };
    let value = n
        .operand("value")
        .filter(|_| mode == PadMode::Constant)
        .map(|fill| convert(b, fill, n.dtype()));
    Ok(b.emit(Pad {
        input,
        pads,
        value,
        axes: (1..=pairs.len() as i64).map(|axis| -axis).collect(),
        mode,
    }))
}

fn pixel_shuffle(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, factor) = (n.x()?, n.int("upscale_factor", 1)?);
    let (first, depth) = (b.axis(x, -3)?, b.extent(x, -3));
    let channels = b.floor_div(depth, factor * factor);
    let blocks = b.replace_axes(x, first, 1, extents![channels, factor, factor]);
    let spread = b.transpose(
        blocks,
        &Vec::from_iter((0..first).chain([0, 3, 1, 4, 2].map(|axis| first + axis))),
    );
    let spread = b.merge_axes(spread, first + 3, 2);
    Ok(b.merge_axes(spread, first + 1, 2))
}

fn pixel_unshuffle(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, factor) = (n.x()?, n.int("downscale_factor", 1)?);
    let first = b.axis(x, -3)?;
    let [rows, columns] = [-2, -1].map(|axis| {
        let extent = b.extent(x, axis);
        b.floor_div(extent, factor)
    });
    let blocks = b.replace_axes(x, first + 1, 2, extents![rows, factor, columns, factor]);
    let stacked = b.transpose(
        blocks,
        &Vec::from_iter((0..first).chain([0, 2, 4, 1, 3].map(|axis| first + axis))),
    );
    Ok(b.merge_axes(stacked, first, 3))
}

fn repeat(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, given) = (n.x()?, [n.sizes("repeats"), n.sizes("dims")].concat());
    let missing = given.len() as i64 - b.rank(x)?;
    let input = b.unsqueeze(x, &Vec::from_iter(0..missing));
    let repeats = b.vector(&[vec![Operand::Int(1); (-missing).max(0) as usize], given].concat());
    Ok(b.emit(Tile { input, repeats }))
}

fn roll(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, axes) = (n.x()?, n.ints("dims")?);
    let (mut rolled, along) =
        if axes.is_empty() { (b.reshape(x, extents![-1]), vec![0]) } else { (x, axes) };
    for (axis, shift) in along.into_iter().zip(n.sizes("shifts")) {
        let extent = b.extent(rolled, axis);
        let shift = b.modulo(shift, extent);
        let cut = b.sub(extent, shift);
        let halves = [b.slice(rolled, axis, cut, END), b.slice(rolled, axis, 0, cut)];
        rolled = b.concat(&halves, axis);
    }
    Ok(b.reshape_like(rolled, x))
}

fn triangle(b: &mut Builder, n: &Node, is_upper: bool) -> Result<Value> {
    let (x, edge) = (n.x()?, n.operand("diagonal").unwrap_or(0.into()));
    let (rows, columns) = (b.positions(x, -2)?, b.positions(x, -1)?);
    let diagonals = b.sub(columns, rows);
    let is_kept = if is_upper { b.at_most(edge, diagonals) } else { b.at_most(diagonals, edge) };
    Ok(b.select(is_kept, x, 0))
}
