//! Where the samples of a batch lie in each tensor of a graph that is typed for one sample.

use rt_dialects::graph::known::is_elementwise;
use rt_dialects::graph::{
    ArgReduce, ArgSort, Assert, Attention, AvgPool, BatchNorm, Bitcast, Broadcast, Concat, Conv,
    ConvTranspose, Cumulative, Flatten, Gather, If, Loop, MatMul, MaxPool, Normalize, Pad, Reduce,
    Reshape, Shape, Slice, Softmax, Squeeze, Tile, TopK, Transpose, Unsqueeze,
};
use rt_ir::infer::{Shapes, describe_op};
use rt_ir::{Block, Diagnostic, Expr, Module, Op, Result, Traits, Value};
use rustc_hash::FxHashMap;

use super::edits::{Edit, Extent};

/// The axis that holds the samples. Its extent for one sample is `outer * inner`, and for a batch
/// `outer * batch * inner`, in that order.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Place {
    axis: usize,
    outer: Expr,
}

/// The edits that let `function` take a batch on the first axis of `inputs`.
pub fn trace(shapes: &Shapes, function: Op, inputs: &[Value]) -> Result<Vec<(Op, Edit)>> {
    let module = shapes.module();
    let places = inputs.iter().map(|&input| (input, Place { axis: 0, outer: Expr::ONE })).collect();
    let mut tracer = Tracer { shapes, module, places, edits: Vec::new() };
    let &[body] = module.blocks(module.regions(function)[0]) else {
        return Err(refusal(module, function, "it has several blocks"));
    };
    for &output in tracer.block(body)? {
        let is_own_axis =
            |place: &Place| tracer.shape(output).is_some_and(|it| it[place.axis] == Expr::ONE);
        if !tracer.places.get(&output).is_none_or(is_own_axis) {
            let op = module.defining_op(output).unwrap_or(function);
            return Err(refusal(module, op, "this output has no axis that counts samples"));
        }
    }
    Ok(tracer.edits)
}

fn refusal(module: &Module, op: Op, why: &str) -> Diagnostic {
    let message =
        format!("the batch cannot be made symbolic, because of {}", describe_op(module, op));
    Diagnostic::error("pass::batch", message)
        .with_label(module.location(op), why)
        .with_help("run one sample at a time, or export the model with a dynamic batch")
}

struct Tracer<'s, 'm> {
    shapes: &'s Shapes<'m>,
    module: &'m Module,
    /// A value that is not here is the same for all samples.
    places: FxHashMap<Value, Place>,
    edits: Vec<(Op, Edit)>,
}

impl<'m> Tracer<'_, 'm> {
    /// Traces the ops of `block`, and gives the operands of its terminator.
    fn block(&mut self, block: Block) -> Result<&'m [Value]> {
        let module = self.module;
        for op in module.ops(block) {
            if module.has_traits(op, Traits::TERMINATOR) {
                return Ok(module.operands(op));
            }
            let is_traced = if let Some(repeat) = module.view(op) {
                self.repeat(op, &repeat)?
            } else if let Some(branch) = module.view(op) {
                self.branch(op, &branch)?
            } else {
                self.op(op).is_some()
            };
            if !is_traced {
                return Err(refusal(module, op, "this may mix the samples of a batch"));
            }
        }
        Ok(&[])
    }

    fn op(&mut self, op: Op) -> Option<()> {
        let module = self.module;
        let operands = module.operands(op);
        if !module.regions(op).is_empty() {
            return None;
        }
        if operands.iter().all(|operand| !self.places.contains_key(operand))
            || module.is::<Assert>(op)
        {
            return Some(());
        }
        if let Some(Shape { input }) = module.view(op) {
            let (axis, shape) = (self.places[&input].axis, self.shape(input)?);
            self.edits.push((
                op,
                Edit::ShapeOfSample { axis, extent: shape[axis].as_constant(), rank: shape.len() },
            ));
            return Some(());
        }
        let result = module.results(op).next()?;
        let place = if is_elementwise(module, op) {
            self.broadcast(op, 0)?
        } else if module.view::<Attention>(op).is_some_and(|it| it.group == 1) {
            self.broadcast(op, 2)?
        } else if let Some(product) = module.view(op) {
            self.product(op, &product)?
        } else if let Some(Concat { axis, .. }) = module.view(op) {
            self.concat(op, axis)?
        } else if let Some(gather) = module.view(op) {
            self.gather(&gather)?
        } else if operands[1..].iter().all(|operand| !self.places.contains_key(operand)) {
            self.of_first_operand(op, operands[0], result)?
        } else {
            return None;
        };
        self.places.insert(result, place);
        Some(())
    }

    /// The place in the `result` of an op whose only batched operand is `input`.
    fn of_first_operand(&mut self, op: Op, input: Value, result: Value) -> Option<Place> {
        let module = self.module;
        let (place, from, to) = (self.places[&input], self.shape(input)?, self.shape(result)?);
        let (rank, batch) = (from.len(), place.axis);
        let position = |axis: i64| axis.rem_euclid(rank as i64) as usize;
        let on = |axis: usize| Some(Place { axis, ..place });
        let beside = |axes: &[usize]| if axes.contains(&batch) { None } else { Some(place) };
        // The place once `axes` have been removed, if they have been.
        let without = |axes: &[usize]| {
            let removed = if to.len() == rank {
                0
            } else {
                axes.iter().filter(|&&axis| axis < batch).count()
            };
            beside(axes).and_then(|_| on(batch - removed))
        };

        if is_windowed(module, op) {
            return if batch == 0 { Some(place) } else { None };
        }
        if let Some(axis) = working_axis(module, op) {
            return without(&[position(axis)]);
        }
        if let Some(Normalize { axes, .. }) = module.view(op) {
            return beside(&Vec::from_iter(axes.into_iter().map(position)));
        }
        if let Some(reduce) = module.view::<Reduce>(op) {
            return without(&reduce.reduced_axes(rank)?);
        }
        if let Some(transpose) = module.view::<Transpose>(op) {
            return on(transpose.permutation(rank)?.iter().position(|&axis| axis == batch)?);
        }
        if module.is::<Bitcast>(op) && from == to {
            return Some(place);
        }
        if let Some(Unsqueeze { axes, .. }) = module.view(op) {
            let is_new = |axis: &usize| {
                axes.iter().any(|new| new.rem_euclid(to.len() as i64) == *axis as i64)
            };
            return on((0..to.len()).filter(|axis| !is_new(axis)).nth(batch)?);
        }
        if let Some(Flatten { axis, .. }) = module.view(op) {
            let split = if axis == rank as i64 { rank } else { position(axis) };
            let (axis, start) = if batch < split { (0, 0) } else { (1, split) };
            return Some(Place { axis, outer: volume(&from[start..batch]) * place.outer });
        }
        if let Some(Squeeze { axes, .. }) = module.view(op) {
            let axes: Vec<usize> = axes.into_iter().map(position).collect();
            if !axes.is_empty() && !axes.contains(&batch) {
                return without(&axes);
            }
            let extents =
                to.iter().map(|it| it.as_constant().map(Extent::Fixed)).collect::<Option<_>>()?;
            return self.reshape(op, regrouped(from, place, to)?, extents);
        }
        if let Some(reshape) = module.view::<Reshape>(op) {
            let new = regrouped(from, place, to)?;
            let asked = self.shapes.ints(reshape.shape)?;
            let extent = |axis: usize| match (to[axis].as_constant(), asked[axis].as_constant()) {
                (Some(extent), _) => Some(Extent::Fixed(extent)),
                (None, Some(-1)) => Some(Extent::Rest),
                (None, Some(0)) if (axis == batch) == (axis == new.axis) => Some(Extent::Copied),
                (None, None) if asked[axis].is_known() => Some(Extent::Asked),
                _ => None,
            };
            return self.reshape(op, new, (0..to.len()).map(extent).collect::<Option<_>>()?);
        }
        self.along_other_axes(op, place, from, to)
    }

    /// The place in the result of an op that takes a list with an entry for each of some axes.
    fn along_other_axes(
        &mut self,
        op: Op,
        place: Place,
        from: &[Expr],
        to: &[Expr],
    ) -> Option<Place> {
        let module = self.module;
        let new = Place { axis: place.axis + to.len().checked_sub(from.len())?, ..place };
        if from[place.axis] != to[new.axis] {
            return None;
        }
        if let Some(Broadcast { shape, .. }) = module.view(op) {
            let length = self.shapes.ints(shape)?.len();
            if let Some(position) = (new.axis + length).checked_sub(to.len()) {
                self.edits.push((op, Edit::SetEntry { operand: 1, position, length, value: 1 }));
            }
        } else if let Some(pad) = module.view::<Pad>(op) {
            let axes = pad.padded_axes(from.len())?;
            if let Some(position) = axes.iter().position(|&axis| axis == place.axis)
                && self.shapes.ints(pad.pads)?[position] != Expr::ZERO
            {
                return None;
            }
        } else if let Some(Slice { starts, axes, steps, .. }) = module.view(op) {
            let length = self.shapes.ints(starts)?.len();
            let axes = if axes.is_empty() { (0..length as i64).collect() } else { axes };
            // A slice that keeps all of a sample's extent must keep all of the batch's.
            if let Some(position) =
                axes.iter().position(|axis| axis.rem_euclid(from.len() as i64) == place.axis as i64)
            {
                if steps.get(position).is_some_and(|&step| step != 1) {
                    return None;
                }
                self.edits.push((op, Edit::SetEntry { operand: 1, position, length, value: 0 }));
                self.edits.push((
                    op,
                    Edit::SetEntry { operand: 2, position, length, value: i32::MAX.into() },
                ));
            }
        } else if !module.is::<Tile>(op) {
            return None;
        }
        Some(new)
    }

    fn reshape(&mut self, op: Op, place: Place, extents: Vec<Extent>) -> Option<Place> {
        // A 0 would be taken to copy an axis.
        if extents.contains(&Extent::Fixed(0)) {
            return None;
        }
        self.edits.push((op, Edit::Reshape { axis: place.axis, extents }));
        Some(place)
    }

    /// The place in the result of an op whose operands broadcast, but for their last `inner` axes.
    fn broadcast(&mut self, op: Op, inner: usize) -> Option<Place> {
        let to = self.shape(self.module.result(op))?;
        let operands = self.module.operands(op);
        let aligned = |operand: &Value| {
            let place = self.places.get(operand)?;
            Some(Place {
                axis: place.axis + to.len().checked_sub(self.shape(*operand)?.len())?,
                ..*place
            })
        };
        let place = operands.iter().find_map(aligned).filter(|it| it.axis + inner < to.len())?;
        let mut edits = Vec::new();
        for (position, operand) in operands.iter().enumerate() {
            let shape = self.shape(*operand)?;
            let Some(axis) = (place.axis + shape.len()).checked_sub(to.len()) else {
                if self.places.contains_key(operand) {
                    return None;
                }
                continue;
            };
            let is_whole = shape[axis] == to[place.axis];
            if self.places.contains_key(operand) {
                if aligned(operand) != Some(place) || !is_whole {
                    return None;
                }
            } else if shape[axis] != Expr::ONE {
                if !is_whole || place.outer != Expr::ONE {
                    return None;
                }
                edits.push((op, Edit::Repeat { operand: position, axis, rank: shape.len() }));
            }
        }
        self.edits.extend(edits);
        Some(place)
    }

    fn product(&mut self, op: Op, &MatMul { lhs, rhs }: &MatMul) -> Option<Place> {
        let (left, right) = (self.shape(lhs)?.len(), self.shape(rhs)?.len());
        let rank = self.shape(self.module.result(op))?.len();
        match (self.places.get(&lhs), self.places.get(&rhs)) {
            // The samples are rows, or columns, of one product.
            (Some(&place), None) if place.axis + 2 == left => {
                Some(Place { axis: rank - right.min(2), ..place })
            }
            (None, Some(&place)) if right > 1 && place.axis + 1 == right => {
                Some(Place { axis: rank - 1, ..place })
            }
            _ if left > 1 && right > 1 => self.broadcast(op, 2),
            _ => None,
        }
    }

    fn concat(&mut self, op: Op, axis: i64) -> Option<Place> {
        let operands = self.module.operands(op);
        let rank = self.shape(self.module.result(op))?.len();
        let place = *operands.iter().find_map(|operand| self.places.get(operand))?;
        if axis.rem_euclid(rank as i64) == place.axis as i64 {
            return None;
        }
        for (position, operand) in operands.iter().enumerate() {
            self.make_alike(op, position, self.places.get(operand).copied(), place, rank)?;
        }
        Some(place)
    }

    /// Gives an operand that has its samples at `own` the place `wanted`, if that can be done.
    fn make_alike(
        &mut self,
        op: Op,
        operand: usize,
        own: Option<Place>,
        wanted: Place,
        rank: usize,
    ) -> Option<()> {
        match own {
            Some(own) if own == wanted => {}
            None if wanted.outer == Expr::ONE => {
                self.edits.push((op, Edit::Repeat { operand, axis: wanted.axis, rank }));
            }
            _ => return None,
        }
        Some(())
    }

    fn gather(&self, &Gather { input, indices, axis }: &Gather) -> Option<Place> {
        let axis = axis.rem_euclid(self.shape(input)?.len() as i64) as usize;
        let (place, axis) = match (self.places.get(&input), self.places.get(&indices)) {
            (Some(place), None) if place.axis < axis => (place, place.axis),
            (Some(place), None) if place.axis > axis => {
                (place, place.axis + self.shape(indices)?.len() - 1)
            }
            (None, Some(place)) => (place, axis + place.axis),
            _ => return None,
        };
        Some(Place { axis, ..*place })
    }

    /// A state that starts out the same for all samples, and then differs, is repeated at the start.
    fn repeat(&mut self, op: Op, repeat: &Loop) -> Result<bool> {
        let module = self.module;
        let body = module.entry_block(repeat.body);
        let states = &module.arguments(body)[1..];
        let initial: Vec<_> =
            repeat.initial.iter().map(|it| self.places.get(it).copied()).collect();
        let (mut places, edit_count) = (initial.clone(), self.edits.len());
        let yielded = loop {
            self.places.extend(
                states.iter().zip(&places).filter_map(|(&state, &place)| Some((state, place?))),
            );
            let yielded = self.block(body)?;
            let next = yielded
                .iter()
                .zip(&places)
                .map(|(next, &place)| place.or(self.places.get(next).copied()));
            let next: Vec<_> = next.collect();
            if next == places {
                break yielded;
            }
            places = next;
            self.edits.truncate(edit_count);
        };

        let decides_end = repeat.stops_early && places[0].is_some();
        if decides_end || self.places.contains_key(&repeat.limit) {
            return Ok(false);
        }
        for (position, (result, value)) in module.results(op).zip(yielded).enumerate() {
            let own = self.places.get(value).copied();
            let place = match places.get(position) {
                Some(&place) if place != own => return Ok(false),
                Some(&Some(place)) => {
                    let rank = self.shape(result).map_or(0, <[_]>::len);
                    if rank == 0
                        || self
                            .make_alike(op, position + 1, initial[position], place, rank)
                            .is_none()
                    {
                        return Ok(false);
                    }
                    Some(place)
                }
                Some(None) => None,
                // The iterations are stacked on a new first axis.
                None => own.map(|place| Place { axis: place.axis + 1, ..place }),
            };
            self.places.extend(place.map(|place| (result, place)));
        }
        Ok(true)
    }

    fn branch(&mut self, op: Op, branch: &If) -> Result<bool> {
        let module = self.module;
        let then_values = self.block(module.entry_block(branch.then_region))?;
        let else_values = self.block(module.entry_block(branch.else_region))?;
        for (result, (first, second)) in module.results(op).zip(then_values.iter().zip(else_values))
        {
            let place = self.places.get(first).copied();
            if place != self.places.get(second).copied() {
                return Ok(false);
            }
            self.places.extend(place.map(|place| (result, place)));
        }
        Ok(!self.places.contains_key(&branch.condition))
    }

    fn shape(&self, value: Value) -> Option<&'static [Expr]> {
        self.shapes.ty(value).shape()
    }
}

/// Where the samples lie once the shape `from`, which has them at `place`, has become `to`.
fn regrouped(from: &[Expr], place: Place, to: &[Expr]) -> Option<Place> {
    // So many groups of elements come before the samples, in either shape.
    let before = volume(&from[..place.axis]) * place.outer;
    let fitting = |axis: usize| {
        let outer = before.exact_div(volume(&to[..axis]))?;
        to[axis].exact_div(outer)?;
        Some(Place { axis, outer })
    };
    let mut places: Vec<Place> = (0..to.len()).filter_map(fitting).collect();
    // At the border between two axes, either will do. An axis of its own is best. The last axis
    // is worst, since that is the one that a layer works along.
    places.sort_by_key(|it| {
        (to[it.axis] != Expr::ONE, it.axis + 1 == to.len(), it.outer != Expr::ONE)
    });
    let first = Place { axis: 0, outer: Expr::ONE };
    if before == Expr::ONE && places.contains(&first) {
        Some(first)
    } else {
        places.first().copied()
    }
}

fn volume(shape: &[Expr]) -> Expr {
    shape.iter().copied().product()
}

fn is_windowed(module: &Module, op: Op) -> bool {
    module.is::<Conv>(op)
        || module.is::<ConvTranspose>(op)
        || module.is::<MaxPool>(op)
        || module.is::<AvgPool>(op)
}

/// The one axis along which `op` combines elements, or looks up a parameter.
fn working_axis(module: &Module, op: Op) -> Option<i64> {
    (module.view::<Softmax>(op).map(|op| op.axis))
        .or_else(|| module.view::<BatchNorm>(op).map(|op| op.axis))
        .or_else(|| module.view::<ArgReduce>(op).map(|op| op.axis))
        .or_else(|| module.view::<ArgSort>(op).map(|op| op.axis))
        .or_else(|| module.view::<TopK>(op).map(|op| op.axis))
        .or_else(|| module.view::<Cumulative>(op).map(|op| op.axis))
}
