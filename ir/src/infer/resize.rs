//! Fixes that give the inputs the sizes that the model was made for.

use super::dim::Origin;
use super::fixes::suspects;
use super::layouts::Likelihood;
use super::provenance::{describe, is_constant};
use super::size_rules::{BakedBatch, Fit, Given, Kind, fits};
use super::trial::{Demand, Remedy, Trials};
use super::{inputs, naming, rearrange};
use crate::{Expr, Fix, InputChange, Op, Type, Value};

/// Networks that halve an image several times need its sides to be a multiple of one of these.
const MULTIPLES: [i64; 7] = [2, 4, 8, 16, 32, 64, 128];

/// A remedy that changes sizes.
pub(super) struct Resized {
    pub remedy: Remedy,
    /// Whether each sample stays as it is.
    pub changes_only_batch: bool,
    /// Whether it is only a little padding, or a cut to a limit, in a model that takes many sizes.
    pub is_one_of_many: bool,
}

/// Other sizes for the inputs of `function`, at which the fault `target` goes away.
pub(super) fn search(trials: &mut Trials, target: usize, function: Op) -> Option<Resized> {
    let shapes = trials.shapes;
    let module = shapes.cx.module;
    let mut as_given = Vec::new();
    for input in inputs::inputs(module, function) {
        if let Some(shape) = module.ty(input).shape() {
            as_given
                .push((input, InputChange::new(naming::model_name(module, input), shape, shape)));
        }
    }

    let solved = solve(trials, target, function, &as_given, None);
    if solved.as_ref().is_some_and(|it| it.changes_only_batch) {
        return solved;
    }
    let keeps_channels = |resized: &Resized| match resized.remedy.help.fix() {
        Some(Fix::Inputs(changes)) => changes.iter().all(keeps_smallest_axis),
        _ => true,
    };
    if !solved.as_ref().is_some_and(keeps_channels)
        && let Some(resized) = rearranged_and_resized(trials, target, function, &as_given)
    {
        return Some(resized);
    }
    if let Some(remedy) = as_declared(trials, target, &as_given) {
        return Some(Resized { remedy, changes_only_batch: false, is_one_of_many: false });
    }
    solved.or_else(|| {
        let remedy = rounded_up(trials, target, &as_given)?;
        Some(Resized { remedy, changes_only_batch: false, is_one_of_many: true })
    })
}

/// An image that has its channels on the wrong axis often has the wrong size too.
fn rearranged_and_resized(
    trials: &mut Trials,
    target: usize,
    function: Op,
    as_given: &[(Value, InputChange)],
) -> Option<Resized> {
    let shapes = trials.shapes;
    let (module, suspects) = (shapes.cx.module, suspects(shapes, &shapes.cx.faults[target]));
    for (position, &(input, _)) in
        as_given.iter().enumerate().filter(|(_, it)| suspects.contains(&it.0))
    {
        let mut layouts = rearrange::candidates(module, input, false, Likelihood::Declared);
        let common = rearrange::candidates(module, input, false, Likelihood::Common);
        layouts.extend(common.into_iter().filter(|layout| layout.axes.len() > 3));
        for layout in layouts {
            let mut start = as_given.to_vec();
            start[position].1 = rearrange::rearranged(module, input, &layout.axes);
            if let Some(resized) = solve(trials, target, function, &start, Some(&layout.reason)) {
                return Some(resized);
            }
        }
    }
    None
}

/// The sizes that the model's rules lead to from `start`. If that has been rearranged, `layout`
/// says why, and only the sides of images may change, or any arrangement could be made to fit.
fn solve(
    trials: &mut Trials,
    target: usize,
    function: Op,
    start: &[(Value, InputChange)],
    layout: Option<&str>,
) -> Option<Resized> {
    let module = trials.shapes.cx.module;
    if !trials.start_size_search() {
        return None;
    }
    let has_given_shapes = inputs::has_given_shapes(module, function);
    let given = |(input, change): &(Value, InputChange)| {
        let declared = match inputs::declared_type(module, *input) {
            None if has_given_shapes => module.ty(*input).shape(),
            declared => declared.and_then(Type::shape),
        };
        Given { input: *input, shape: change.shape.clone(), declared }
    };
    let given: Vec<Given> = start.iter().map(given).collect();

    for fit in fits(module, function, &given, &mut trials.size_lookups) {
        let mut changes = start.to_vec();
        for ((_, change), shape) in changes.iter_mut().zip(&fit.shapes) {
            change.shape = shape.clone();
        }
        changes.retain(|(_, change)| change.shape != change.given);
        let mut reasons = Vec::from_iter(layout.map(str::to_owned));
        if layout.is_some() && !changes.iter().all(|(_, change)| keeps_smallest_axis(change)) {
            continue;
        }
        let baked = fit.batch.map(|batch| baked_label(trials, target, batch));
        reasons.extend(baked.iter().zip(fit.batch).map(|((_, text), batch)| match batch.size {
            1 => format!("{text}, so run one sample at a time"),
            size => format!("{text}, so run {size} samples at a time"),
        }));
        reasons.extend(size_reason(&fit).map(str::to_owned));
        let Some(mut remedy) =
            trials.change_inputs(target, changes, Demand::Fit, &reasons.join(", and "))
        else {
            continue;
        };
        remedy.label = baked;
        remedy.rules = fit.broken_rules;
        let changes_only_batch = fit.kind.is_none() && layout.is_none();
        let is_one_of_many = matches!(fit.kind, Some(Kind::Padded | Kind::Limited));
        return Some(Resized { remedy, changes_only_batch, is_one_of_many });
    }
    None
}

fn size_reason(fit: &Fit) -> Option<&'static str> {
    Some(match fit.kind? {
        Kind::MadeFor => "the model was made for another size",
        Kind::Mask => "a mask must cover every position",
        Kind::Padded => "pad to the next size that works",
        Kind::Limited => "split the data into parts that are short enough",
    })
}

/// Whether the smallest axis after the batch, which holds an image's channels, keeps its size.
fn keeps_smallest_axis(change: &InputChange) -> bool {
    let Some(resized) = change.resized().filter(|_| change.shape.len() > 3) else { return true };
    let size = |axis: &usize| change.given[*axis].as_constant();
    let first = usize::from(change.axes[0].is_some());
    (first..change.given.len())
        .min_by_key(size)
        .is_none_or(|axis| resized[axis] == change.given[axis])
}

/// What has the constant batch: the weight that the fault was traced to, or else the op.
fn baked_label(trials: &Trials, target: usize, batch: BakedBatch) -> (crate::Location, String) {
    let shapes = trials.shapes;
    let (module, fault) = (shapes.cx.module, &shapes.cx.faults[target]);
    let mut owner = (module.location(batch.op), naming::subject(module, batch.op));
    if fault.op == batch.op && !batch.is_in_reshape {
        for dim in shapes.trail(&fault.fault.dims).origins {
            if let Origin::Axis(value, _) = dim.origin
                && is_constant(module, value)
                && dim.as_constant() == Some(batch.size)
            {
                owner = (module.value_location(value), describe(module, value));
                break;
            }
        }
    }
    (owner.0, format!("{} has the constant batch {}", owner.1, batch.size))
}

/// The given shapes, with each size that contradicts a declared one put back.
fn as_declared(
    trials: &mut Trials,
    target: usize,
    given: &[(Value, InputChange)],
) -> Option<Remedy> {
    let module = trials.shapes.cx.module;
    let mut changes = given.to_vec();
    for (input, change) in &mut changes {
        let Some(declared) = inputs::declared_type(module, *input).and_then(Type::shape) else {
            continue;
        };
        if declared.len() != change.given.len() {
            if declared.iter().all(|extent| extent.as_constant().is_some()) {
                *change = InputChange::new(&change.name, &change.given, declared);
            }
            continue;
        }
        for (size, &own) in change.shape.iter_mut().zip(declared) {
            if own.as_constant().is_some() {
                *size = own;
            }
        }
    }
    changes.retain(|(_, change)| change.shape != change.given);
    if changes.is_empty() {
        return None;
    }
    trials.change_inputs(target, changes, Demand::Fit, "the model declares another shape")
}

/// The sides that the fault was traced to, padded to a multiple of a power of two. This is for
/// models that compute their sizes in floats, of which the rules know nothing.
fn rounded_up(
    trials: &mut Trials,
    target: usize,
    given: &[(Value, InputChange)],
) -> Option<Remedy> {
    let shapes = trials.shapes;
    if shapes.analysis().evaluated.is_empty() {
        return None;
    }
    let mut blamed = Vec::new();
    for fault in &shapes.cx.faults[target..] {
        blamed.extend(shapes.trail(&fault.fault.dims).origins.into_iter().map(|dim| dim.origin));
    }
    MULTIPLES.into_iter().find_map(|multiple| {
        let mut changes = given.to_vec();
        for (input, change) in &mut changes {
            // The first two axes of an image are its batch and its channels.
            for (axis, size) in change.shape.iter_mut().enumerate().skip(2) {
                if blamed.contains(&Origin::Axis(*input, axis as u32)) {
                    *size = size.ceil_div(multiple) * Expr::from(multiple);
                }
            }
        }
        changes.retain(|(_, change)| change.shape != change.given);
        trials.change_inputs(
            target,
            changes,
            Demand::KeepOutputs,
            "pad to the next size that works",
        )
    })
}
