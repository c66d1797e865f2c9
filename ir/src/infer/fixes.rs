//! The search for fixes that keep a model's meaning.
//!
//! Many changes make shapes agree, and most of them make the model wrong: four images of 11x11 hold
//! as many numbers as one of 22x22. So the candidates are tried in the order of how little they
//! assume, and the first kind that works ends the search:
//!
//! 1. the same data in another arrangement ([`rearrange`]);
//! 2. the sizes that the model was made for ([`resize`]);
//! 3. a change to the model ([`model_fixes`]), unless the shapes that the user gave are to blame.
//!
//! If the user gave no shape, the model's own are taken at their word, and 3 comes before 2.

use rustc_hash::FxHashSet;

use super::analysis::Assumption;
use super::dim::Origin;
use super::fault::Reported;
use super::layouts::Likelihood;
use super::trial::{Change, Demand, Remedy, Trials};
use super::{Shapes, inputs, model_fixes, rearrange, resize};
use crate::{Op, Type, Value};

/// More suggestions than this stop being advice.
const MAX_REMEDIES: usize = 3;

/// The fixes that clear the fault `target`, and with it as many others as any fix does.
pub(super) fn search(trials: &mut Trials, target: usize) -> Vec<Remedy> {
    trials.renew_effort();
    let shapes = trials.shapes;
    let is_about_shapes = shapes.cx.faults[target].fault.mistyped.is_empty();
    let mut found = match trials.function(target) {
        Some(function)
            if is_about_shapes && inputs::has_given_shapes(shapes.cx.module, function) =>
        {
            for_given_shapes(trials, target, function)
        }
        Some(function) if is_about_shapes => for_own_shapes(trials, target, function),
        _ => model_fixes::search(trials, target),
    };
    found.sort_by_key(|remedy| std::cmp::Reverse(remedy.cleared.len()));
    let best = found.first().map(|remedy| remedy.cleared.clone());
    found.retain(|remedy| Some(&remedy.cleared) == best.as_ref());
    found.truncate(MAX_REMEDIES);
    for remedy in found.iter_mut().skip(1) {
        remedy.help.make_alternative();
    }
    found
}

fn for_given_shapes(trials: &mut Trials, target: usize, function: Op) -> Vec<Remedy> {
    if let Some(remedy) = rearrange::search(trials, target, function, Likelihood::Declared) {
        return vec![remedy];
    }
    let resized = resize::search(trials, target, function);
    let rearranged = rearrange::search(trials, target, function, Likelihood::Common)
        .or_else(|| in_any_order(trials, target, function, resized.as_ref()));
    match (rearranged, resized) {
        // A column may be one sample's row, or a batch of samples with one element each.
        (Some(rearranged), Some(resized))
            if resized.changes_only_batch && rearrange::moves_first_axis(&rearranged) =>
        {
            Vec::new()
        }
        (_, Some(resized)) if resized.changes_only_batch => vec![resized.remedy],
        (Some(rearranged), _) => vec![rearranged],
        (None, Some(resized)) => vec![resized.remedy],
        (None, None) if given_shapes_are_to_blame(trials, target, function) => Vec::new(),
        (None, None) => model_fixes::search(trials, target),
    }
}

fn for_own_shapes(trials: &mut Trials, target: usize, function: Op) -> Vec<Remedy> {
    let fault_count = trials.shapes.cx.faults.len();
    let clears_all = |remedy: &Remedy| remedy.cleared.len() == fault_count;
    let mut found = Vec::from_iter(rearrange::search(trials, target, function, Likelihood::Common));
    // A wrong input that explains everything leaves no reason to doubt the model.
    if !found.iter().any(clears_all) {
        found.extend(model_fixes::search(trials, target));
    }
    if found.is_empty() {
        let resized = resize::search(trials, target, function);
        let rearranged = in_any_order(trials, target, function, resized.as_ref());
        found.extend(rearranged.or(resized.map(|it| it.remedy).filter(clears_all)));
    }
    found
}

/// An unusual order of an input's axes. In a model that takes many sizes, that may fit by chance.
fn in_any_order(
    trials: &mut Trials,
    target: usize,
    function: Op,
    resized: Option<&resize::Resized>,
) -> Option<Remedy> {
    if resized.is_some_and(|it| it.is_one_of_many) {
        return None;
    }
    rearrange::search(trials, target, function, Likelihood::Remote)
}

/// Whether the model does not have the fault at its declared shapes.
fn given_shapes_are_to_blame(trials: &mut Trials, target: usize, function: Op) -> bool {
    let module = trials.shapes.cx.module;
    let as_declared = |value: Value| {
        Some(Assumption { value, ty: inputs::declared_type(module, value)?, user: None })
    };
    let declared = inputs::inputs(module, function).into_iter().filter_map(as_declared).collect();
    trials.run(target, Change::Types(declared), Demand::Fit).is_some()
}

/// The values whose axes or rank `reported` was traced to.
pub(super) fn suspects(shapes: &Shapes, reported: &Reported) -> Vec<Value> {
    let mut values = Vec::new();
    for dim in shapes.trail(&reported.fault.dims).origins {
        if let Origin::Axis(value, _) = dim.origin {
            values.push(value);
        }
    }
    if let Some(operand) = reported.fault.misranked {
        values.push(shapes.source_of(operand, |ty: Type| ty.shape().map(<[_]>::len)));
    }
    let mut seen = FxHashSet::default();
    values.retain(|&value| seen.insert(value));
    values
}
