//! Fixes that keep an input's data, and only move, add or remove axes.

use super::fixes::suspects;
use super::layouts::{self, Layout, Likelihood};
use super::provenance::describe;
use super::trial::{Demand, Remedy, Trials};
use super::{inputs, naming};
use crate::{Fix, InputChange, Module, Op, Type, Value};

/// The first arrangement of this `likelihood` that clears the fault `target`.
pub(super) fn search(
    trials: &mut Trials,
    target: usize,
    function: Op,
    likelihood: Likelihood,
) -> Option<Remedy> {
    if likelihood == Likelihood::Declared
        && let Some(remedy) = add_batch_axes(trials, target, function)
    {
        return Some(remedy);
    }
    let shapes = trials.shapes;
    let (module, fault) = (shapes.cx.module, &shapes.cx.faults[target]);
    let demand = if likelihood == Likelihood::Remote { Demand::KeepOutputs } else { Demand::Fit };
    for input in suspects(shapes, fault) {
        for layout in candidates(module, input, fault.fault.misranked.is_some(), likelihood) {
            let changes = vec![(input, rearranged(module, input, &layout.axes))];
            if let Some(remedy) = trials.change_inputs(target, changes, demand, &layout.reason) {
                return Some(remedy);
            }
        }
    }
    None
}

/// The arrangements of this `likelihood` for `value`, if it is an input.
pub(super) fn candidates(
    module: &Module,
    value: Value,
    is_misranked: bool,
    likelihood: Likelihood,
) -> Vec<Layout> {
    let (Some(_), Some(given)) = (naming::as_input(module, value), module.ty(value).shape()) else {
        return Vec::new();
    };
    let declared = inputs::declared_type(module, value).and_then(Type::shape);
    let all = layouts::of(module).flat_map(|it| it.input_layouts(given, declared, is_misranked));
    all.filter(|layout| layout.likelihood == likelihood).collect()
}

/// The change that moves the data of `input` onto `axes`.
pub(super) fn rearranged(module: &Module, input: Value, axes: &[Option<usize>]) -> InputChange {
    let given = module.ty(input).shape().unwrap_or_default();
    InputChange::rearranged(naming::model_name(module, input), given, axes)
}

/// Whether `remedy` takes what was given as the first axis for something else than the batch.
pub(super) fn moves_first_axis(remedy: &Remedy) -> bool {
    let Some(Fix::Inputs(changes)) = remedy.help.fix() else { return false };
    changes.iter().any(|change| change.axes.first() != Some(&Some(0)))
}

/// A batch axis for every input that was given one axis fewer than it declares. Ops that
/// broadcast let such inputs pass, so the fault may be far away and blame none of them.
fn add_batch_axes(trials: &mut Trials, target: usize, function: Op) -> Option<Remedy> {
    let shapes = trials.shapes;
    let module = shapes.cx.module;
    let mut changes = Vec::new();
    for input in inputs::inputs(module, function) {
        let declared = inputs::declared_type(module, input).and_then(Type::shape);
        if let (Some(given), Some(declared)) = (module.ty(input).shape(), declared)
            && given.len() + 1 == declared.len()
        {
            let axes: Vec<_> = [None].into_iter().chain((0..given.len()).map(Some)).collect();
            changes.push((input, rearranged(module, input, &axes)));
        }
    }
    let first = changes.first()?.0;
    let mut remedy =
        trials.change_inputs(target, changes, Demand::Fit, "the batch axis is missing")?;
    if shapes.cx.faults[target].fault.misranked.is_none() {
        let text =
            format!("{} was given an axis fewer than the model declares", describe(module, first));
        remedy.label = Some((module.value_location(first), text));
    }
    Some(remedy)
}
