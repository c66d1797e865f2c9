//! Ops that only move elements.

use rt_dialects::graph::{self, Broadcast, Concat, Pad, PadMode, Shape, Slice, Tile, Transpose};
use rt_dialects::tloop;
use rt_ir::{Expr, Result, Value};

use super::attention::Source;
use super::contraction::within;
use super::lowerer::{Lowerer, broadcast_index, replaced};
use super::scalars::{Number, Scalars};
use crate::nests::{Body, Output};

/// The longest expression for where an input of a concatenation starts.
const MAX_START_ATOMS: usize = 4;

pub fn constant(lowerer: &mut Lowerer, op: graph::Constant) -> Result<Value> {
    Ok(lowerer.value(tloop::Constant { value: op.value }))
}

pub fn shape(lowerer: &mut Lowerer, op: Shape) -> Result<Value> {
    let shape = lowerer.shape(op.input);
    lowerer.result_over(&[], |body, _, output| {
        for (axis, &extent) in (0..).zip(shape) {
            let extent = body.position(extent);
            body.store(extent, output, &[Expr::from(axis)]);
        }
    })
}

/// Loops over the input, so that the nest that makes the input can write the result instead.
pub fn transpose(lowerer: &mut Lowerer, op: Transpose) -> Result<Value> {
    let shape = lowerer.shape(op.input);
    let permutation = op.permutation(shape.len()).ok_or_else(|| lowerer.malformed())?;
    lowerer.result_over(shape, |body, index, output| {
        let element = body.read(op.input, index);
        body.write(
            element,
            output,
            &permutation.iter().map(|&axis| index[axis]).collect::<Vec<_>>(),
        );
    })
}

pub fn broadcast(lowerer: &mut Lowerer, op: Broadcast) -> Result<Value> {
    let (shape, result) = (lowerer.shape(op.input), lowerer.result_shape());
    if !lowerer.has_sizes(result) || !lowerer.are_known(&[op.shape]) {
        let padded =
            |extents: &[Expr]| [&vec![Expr::ONE; result.len() - extents.len()], extents].concat();
        let mut extents = Vec::new();
        for (own, wanted) in padded(shape).into_iter().zip(padded(&lowerer.ints(op.shape)?)) {
            let extent = own.broadcast(wanted);
            lowerer.check_at_least(wanted, Expr::ZERO);
            lowerer.check_broadcasts(wanted, extent);
            lowerer.check_broadcasts(own, extent);
            extents.push(extent);
        }
        lowerer.settle_result(&extents)?;
    }
    lowerer.rearranged(op.input, |index| broadcast_index(shape, result, index))
}

pub fn tile(lowerer: &mut Lowerer, op: Tile) -> Result<Value> {
    let (shape, repeats) = (lowerer.shape(op.input), lowerer.ints(op.repeats)?);
    lowerer.require_sizes(&repeats)?;
    let extents: Vec<_> =
        shape.iter().zip(&repeats).map(|(&extent, &count)| extent * count).collect();
    lowerer.settle_result(&extents)?;
    lowerer.result_over(&[&repeats[..], shape].concat(), |body, index, output| {
        let (copy, source) = index.split_at(shape.len());
        let element = body.read(op.input, source);
        let target: Vec<_> =
            (0..shape.len()).map(|axis| copy[axis] * shape[axis] + source[axis]).collect();
        body.write(element, output, &target);
    })
}

/// A nest for each input, which fills its part of the tensor that the one before it started.
pub fn concat(lowerer: &mut Lowerer, op: Concat) -> Result<Value> {
    let (ty, result) = (lowerer.result_type(), lowerer.result_shape());
    lowerer.require_sizes(result)?;
    let (mut init, mut start) = (None, Expr::ZERO);
    for &input in &op.inputs {
        let axis = lowerer.axis(input, op.axis);
        let shape = lowerer.shape(input);
        // With one symbol for a long sum, equal inputs get equal kernels.
        if start.atom_count() > MAX_START_ATOMS {
            start = lowerer.bind_new(|body| body.position(start));
        }
        init = Some(lowerer.written(Output { ty, init }, shape, |body, index, output| {
            let element = body.read(input, index);
            body.write(element, output, &replaced(index, axis, start + index[axis]));
        }));
        start = start + shape[axis];
    }
    let joined = init.ok_or_else(|| lowerer.malformed())?;
    if let Some(source) = Source::of_concat(lowerer, &op) {
        lowerer.sizes_mut().sources.insert(joined, source);
    }
    Ok(joined)
}

pub fn slice(lowerer: &mut Lowerer, op: Slice) -> Result<Value> {
    let were_known = lowerer.are_known(&[op.starts, op.ends]);
    let (starts, ends) = (lowerer.ints(op.starts)?, lowerer.ints(op.ends)?);
    let axes =
        op.resolve(lowerer.shape(op.input), &starts, &ends).ok_or_else(|| lowerer.malformed())?;
    if !were_known || !lowerer.has_sizes(lowerer.result_shape()) {
        lowerer.settle(
            lowerer.result_shape(),
            &axes.iter().map(|axis| axis.extent).collect::<Vec<_>>(),
        )?;
    }
    lowerer.rearranged(op.input, |index| {
        axes.iter().zip(index).map(|(axis, &i)| axis.start + i * axis.step).collect()
    })
}

pub fn pad(lowerer: &mut Lowerer, op: Pad) -> Result<Value> {
    let (shape, pads) = (lowerer.shape(op.input), lowerer.ints(op.pads)?);
    let axes = op.padded_axes(shape.len()).ok_or_else(|| lowerer.malformed())?;
    let (mut before, mut extents) = (vec![Expr::ZERO; shape.len()], shape.to_vec());
    for (position, &axis) in axes.iter().enumerate() {
        before[axis] = pads[position];
        extents[axis] = shape[axis] + pads[position] + pads[axes.len() + position];
        if op.mode != PadMode::Constant {
            lowerer.check_at_least(shape[axis], extents[axis].minimum(1));
        }
    }
    lowerer.settle_result(&extents)?;
    let source = |index: &[Expr]| -> Vec<Expr> {
        let along = |axis: usize| {
            if before[axis] == Expr::ZERO && extents[axis] == shape[axis] {
                index[axis]
            } else {
                padding_source(op.mode, index[axis] - before[axis], shape[axis])
            }
        };
        (0..shape.len()).map(along).collect()
    };
    if op.mode != PadMode::Constant {
        return pad_by_repeating(lowerer, op.input, source, &before);
    }
    let border = op.value.map(|value| (value, vec![Expr::ZERO; lowerer.shape(value).len()]));
    let dtype = Number::working_type(lowerer.dtype(op.input));
    lowerer.result(|body, index| {
        let border = match &border {
            Some((value, index)) => body.load(*value, index),
            None => body.integer(0, dtype),
        };
        let source = source(index);
        let inside = |body: &mut Body| vec![body.load(op.input, &source).value];
        Number { value: body.guard(&within(&source, shape), &[border.value], inside)[0], dtype }
    })
}

/// The result of a pad whose element at each index is that of `input` at `source`. Each axis starts
/// with `before` new elements. Along the last that grows, the input's own are a plain copy.
fn pad_by_repeating(
    lowerer: &mut Lowerer,
    input: Value,
    source: impl Fn(&[Expr]) -> Vec<Expr>,
    before: &[Expr],
) -> Result<Value> {
    let (shape, result) = (lowerer.shape(input), lowerer.result_shape());
    let Some(last) = (0..shape.len()).rfind(|&axis| shape[axis] != result[axis]) else {
        return lowerer.rearranged(input, source);
    };
    let before = before[last];
    lowerer.require_sizes(result)?;
    // Negative padding cuts elements off.
    let clamped = |position: Expr| position.minimum(result[last]).maximum(0);
    let (first, end) = (clamped(before), clamped(before + shape[last]));
    let (ty, mut init) = (lowerer.result_type(), None);
    for (start, end, is_inside) in
        [(first, end, true), (Expr::ZERO, first, false), (end, result[last], false)]
    {
        if start == end && !is_inside {
            continue;
        }
        let extents = replaced(result, last, end - start);
        init = Some(lowerer.written(Output { ty, init }, &extents, |body, index, output| {
            let target = replaced(index, last, start + index[last]);
            let mut from = source(&target);
            if is_inside {
                from[last] = target[last] - before;
            }
            let element = body.read(input, &from);
            body.write(element, output, &target);
        }));
    }
    Ok(init.expect("the inside has a nest"))
}

/// Which of `extent` elements is repeated at `position`, which may lie outside them.
fn padding_source(mode: PadMode, position: Expr, extent: Expr) -> Expr {
    let mirrored = |period: Expr, last: Expr| {
        let position = position.modulo(period.maximum(1));
        position.minimum(last - position)
    };
    match mode {
        PadMode::Constant => position,
        PadMode::Reflect => mirrored(extent * 2 - 2, extent * 2 - 2),
        PadMode::Symmetric => mirrored(extent * 2, extent * 2 - 1),
        PadMode::Edge => position.minimum(extent - 1).maximum(0),
        PadMode::Wrap => position.modulo(extent.maximum(1)),
    }
}
