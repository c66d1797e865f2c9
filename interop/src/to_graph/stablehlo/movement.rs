//! The ops that make tensors, and that move their elements.

use rt_import::{Builder, invalid};
use rt_ir::Value;
use rt_tensor::DType;

use crate::stablehlo as hlo;
use crate::to_graph::labelled::Labelled;
use crate::to_graph::lazy::{Extent, Lazy, listed_extents, operands};
use crate::to_graph::rules::{Rules, axes, axis, counted};
use crate::to_graph::scope::{Node, Result};
use crate::to_graph::slices::{self, Span};
use crate::to_graph::{arith, tensor};

pub fn add_rules(rules: &mut Rules) {
    rules.add(|b, node, op: hlo::Constant| arith::constant(b, node, op.value));
    rules.add(|b, node, op: hlo::Concatenate| {
        tensor::concatenate(b, node, &op.inputs, op.dimension)
    });
    rules.add(|b, node, op: hlo::Iota| {
        let shape = node.shape_with(b, &[])?;
        iota(b, node, shape, op.iota_dimension)
    });
    rules.add(|b, node, op: hlo::DynamicIota| {
        let shape = listed(b, node, op.shape)?;
        iota(b, node, shape, op.iota_dimension)
    });
    rules.in_lanes(|b, node, op: hlo::BroadcastInDim| {
        let shape = node.shape_with(b, &[])?;
        broadcast(b, node.get(op.operand)?, shape, &op.broadcast_dimensions.0)
    });
    rules.add(|b, node, op: hlo::DynamicBroadcastInDim| {
        let shape = listed(b, node, op.shape)?;
        broadcast(b, node.get(op.operand)?, shape, &op.broadcast_dimensions.0)
    });
    rules.add(|b, node, op: hlo::Reshape| {
        let shape = node.shape_with(b, &[])?;
        Ok(node.get(op.operand)?.reshaped(b, shape))
    });
    rules.add(|b, node, op: hlo::DynamicReshape| {
        let shape = listed(b, node, op.shape)?;
        Ok(node.get(op.operand)?.reshaped(b, shape))
    });
    rules.add(|b, node, op: hlo::GetDimensionSize| {
        let shape = &node.get(op.operand)?.shape;
        let extent = shape[axis(op.dimension, shape.len())?].scalar(b);
        Ok(Lazy::scalar(b.cast(extent, DType::I32)))
    });
    rules.add(dynamic_slice);
    rules.add(dynamic_update_slice);
    rules.add(pad);
    rules.add(real_dynamic_slice);
    rules.add(reverse);
    rules.add(slice);
    rules.add(transpose);
}

/// The extents that `list` has for the axes of the result. Where its type has a number, that counts.
pub fn listed(b: &mut Builder, node: Node, list: Value) -> Result<Vec<Extent>> {
    let (list, declared) = (node.dense(b, list)?, node.declared()?);
    let extents = listed_extents(b, list, declared.len()).into_iter().zip(declared);
    Ok(extents
        .map(|(extent, declared)| declared.as_constant().map_or(extent, Extent::Fixed))
        .collect())
}

fn iota(b: &mut Builder, node: Node, shape: Vec<Extent>, along: i64) -> Result<Lazy> {
    let along = axis(along, shape.len())?;
    let positions =
        Labelled::positions(b, shape[along], along).arranged(b, &Vec::from_iter(0..shape.len()));
    Ok(Lazy { value: b.explicit_cast(positions, node.dtype()?), shape })
}

fn broadcast(b: &mut Builder, input: &Lazy, shape: Vec<Extent>, targets: &[i64]) -> Result<Lazy> {
    let targets = axes(counted(targets, input.rank(), "dimensions")?, shape.len(), "dimensions")?;
    if input.varies(b) && !shape.is_empty() {
        return Err(rt_import::unsupported("it makes a tensor at each point of the op around it"));
    }
    let mut may_grow = vec![Extent::ONE; shape.len()];
    for (axis, (&own, &target)) in input.shape.iter().zip(&targets).enumerate() {
        if own == Extent::ONE || own.equals(b, shape[target]) {
            continue;
        }
        if let (Extent::Fixed(own), Extent::Fixed(wanted)) = (own, shape[target]) {
            return Err(invalid(format!(
                "axis {axis} of its operand has {own} elements, and cannot be repeated to {wanted}"
            )));
        }
        may_grow[target] = shape[target];
    }
    if input.rank() == 0 || input.is_splat(b) {
        return Ok(Lazy { value: input.value, shape });
    }
    let mut value = Labelled { value: input.value, labels: targets }
        .arranged(b, &Vec::from_iter(0..shape.len()));
    // Only a run can tell whether such an axis has the extent 1.
    if may_grow.iter().any(|&extent| extent != Extent::ONE) {
        value = b.broadcast(value, &operands(&may_grow));
    }
    Ok(Lazy { value, shape })
}

fn transpose(b: &mut Builder, node: Node, op: hlo::Transpose) -> Result<Lazy> {
    let input = node.get(op.operand)?;
    let order =
        axes(counted(&op.permutation.0, input.rank(), "dimensions")?, input.rank(), "dimensions")?;
    let value =
        if input.is_splat(b) { input.value } else { b.transpose(input.value, &op.permutation.0) };
    Ok(Lazy { value, shape: order.iter().map(|&axis| input.shape[axis]).collect() })
}

fn reverse(b: &mut Builder, node: Node, op: hlo::Reverse) -> Result<Lazy> {
    let input = node.get(op.operand)?;
    let mut value = input.ranked(b);
    for axis in axes(&op.dimensions.0, input.rank(), "dimensions")? {
        value = b.reverse(value, axis as i64);
    }
    Ok(input.with(value))
}

fn pad(b: &mut Builder, node: Node, op: hlo::Pad) -> Result<Value> {
    let (input, fill) = (node.get(op.operand)?, node.raw(op.padding_value)?);
    let low = counted(&op.edge_padding_low.0, input.rank(), "low paddings")?;
    let high = counted(&op.edge_padding_high.0, input.rank(), "high paddings")?;
    let mut value = input.dense(b);
    for (axis, &gap) in
        counted(&op.interior_padding.0, input.rank(), "interior paddings")?.iter().enumerate()
    {
        if gap < 0 {
            return Err(invalid("its interior padding is negative"));
        }
        value = slices::dilate(b, value, axis, gap.saturating_add(1), fill);
    }
    let borders: Vec<[Extent; 2]> =
        low.iter().zip(high).map(|(&low, &high)| [low, high].map(Extent::Fixed)).collect();
    Ok(slices::pad(b, value, &borders, fill))
}

fn slice(b: &mut Builder, node: Node, op: hlo::Slice) -> Result<Lazy> {
    let input = node.get(op.operand)?;
    let starts = counted(&op.start_indices.0, input.rank(), "starts")?;
    let limits = counted(&op.limit_indices.0, input.rank(), "limits")?;
    let mut spans = Vec::new();
    for (axis, &step) in counted(&op.strides.0, input.rank(), "strides")?.iter().enumerate() {
        let (start, limit) = (starts[axis], limits[axis]);
        if step < 1
            || start < 0
            || limit < start
            || input.shape[axis].fixed().is_some_and(|extent| extent < limit)
        {
            return Err(invalid(format!(
                "its range {start}:{limit}:{step} does not lie within axis {axis}"
            )));
        }
        let count = Extent::Fixed(((limit - start) as u64).div_ceil(step as u64) as i64);
        spans.push(Span { start: Extent::Fixed(start), count, step: Extent::Fixed(step) });
    }
    Ok(slices::read(b, input, &spans))
}

fn real_dynamic_slice(b: &mut Builder, node: Node, op: hlo::RealDynamicSlice) -> Result<Lazy> {
    let input = node.get(op.operand)?;
    let lists = node.all(&[op.start_indices, op.limit_indices, op.strides])?;
    let [starts, limits, steps] = [0, 1, 2].map(|position| {
        let list = lists[position].dense(b);
        listed_extents(b, list, input.rank())
    });
    let mut spans = Vec::new();
    for (axis, declared) in
        counted(node.declared()?, input.rank(), "axes in its result")?.iter().enumerate()
    {
        let (start, step) = (starts[axis], steps[axis]);
        let mut count = limits[axis].minus(b, start);
        if step != Extent::ONE {
            let rounded = count.plus(b, step).minus(b, Extent::ONE);
            let quotient = b.floor_div(rounded, step);
            count = Extent::from_scalar(b, quotient);
        }
        spans.push(Span {
            start,
            count: declared.as_constant().map_or(count, Extent::Fixed),
            step,
        });
    }
    Ok(slices::read(b, input, &spans))
}

fn dynamic_slice(b: &mut Builder, node: Node, op: hlo::DynamicSlice) -> Result<Lazy> {
    let input = node.get(op.operand)?;
    let sizes: Vec<Extent> = op.slice_sizes.0.iter().map(|&size| Extent::Fixed(size)).collect();
    let spans = clamped(b, node, input, &op.start_indices, &sizes)?;
    Ok(slices::read(b, input, &spans))
}

fn dynamic_update_slice(b: &mut Builder, node: Node, op: hlo::DynamicUpdateSlice) -> Result<Value> {
    let (input, update) = (node.get(op.operand)?, node.get(op.update)?);
    let spans = clamped(b, node, input, &op.start_indices, &update.shape)?;
    let update = update.dense(b);
    slices::write(b, input, update, &spans)
}

/// The box of `sizes` at `starts`, moved as little as makes it fit in `input`.
fn clamped(
    b: &mut Builder,
    node: Node,
    input: &Lazy,
    starts: &[Value],
    sizes: &[Extent],
) -> Result<Vec<Span>> {
    counted(sizes, input.rank(), "sizes")?;
    let mut spans = Vec::new();
    for (axis, &start) in counted(starts, input.rank(), "starts")?.iter().enumerate() {
        let room = room(b, input, axis, sizes[axis])?;
        let mut position = Extent::Fixed(0);
        if !room.equals(b, Extent::Fixed(0)) {
            let start = clamp_start(b, node.raw(start)?, room);
            position = Extent::from_scalar(b, start);
        }
        spans.push(Span::new(position, sizes[axis]));
    }
    Ok(spans)
}

/// The last position of `axis` at which `size` elements can start.
pub fn room(b: &mut Builder, input: &Lazy, axis: usize, size: Extent) -> Result<Extent> {
    match (input.shape[axis].minus(b, size), size) {
        (Extent::Fixed(..0), _) | (_, Extent::Fixed(..0)) => {
            Err(invalid(format!("its slice does not fit in axis {axis}")))
        }
        (room, _) => Ok(room),
    }
}

/// The integers `start` as `i64`, of which a `u64` may not wrap.
pub fn widen_start(b: &mut Builder, start: Value) -> Value {
    let start = if b.dtype(start) == DType::U64 { b.min(start, i64::MAX) } else { start };
    b.cast(start, DType::I64)
}

pub fn clamp_start(b: &mut Builder, start: Value, room: Extent) -> Value {
    let start = widen_start(b, start);
    b.clamp(start, 0, room)
}
