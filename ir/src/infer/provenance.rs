//! Walking a dimension back to where it came from.

use rustc_hash::FxHashSet;

use super::dim::{Derivation, Origin};
use super::{Dim, Shapes, inputs, naming};
use crate::{Location, Module, Traits, Type, Value};

/// How many steps of a walk a diagnostic shows: the nearest ones, and the very first.
const SHOWN_STEPS: usize = 4;

/// How many of a walk's origins it shows.
const SHOWN_ORIGINS: usize = 4;

/// How many values [`inputs_behind`] looks through. It may be asked about every op of a model.
const MAX_SEARCHED_VALUES: usize = 256;

/// Everything that some dimensions were computed from.
#[derive(Default)]
pub(super) struct Trail {
    /// Indices of steps, the latest first.
    pub steps: Vec<u32>,
    /// The dimensions that no op computed; those of inputs come first, then those of weights.
    pub origins: Vec<Dim>,
}

impl Shapes<'_> {
    pub(super) fn step(&self, index: u32) -> &Derivation {
        &self.cx.steps.as_ref().expect("only a tracing analysis makes steps")[index as usize]
    }

    pub(super) fn trail(&self, dims: &[Dim]) -> Trail {
        let (mut trail, mut seen) = (Trail::default(), FxHashSet::default());
        let mut pending: Vec<Dim> = dims.iter().rev().copied().collect();
        while let Some(dim) = pending.pop() {
            match dim.origin {
                origin if origin == Origin::None || !seen.insert(origin) => {}
                Origin::Derivation(index) => {
                    trail.steps.push(index);
                    pending.extend(self.step(index).sources.iter().rev());
                }
                _ => trail.origins.push(dim),
            }
        }
        trail.steps.sort_unstable_by(|a, b| b.cmp(a));
        trail.origins.sort_by_key(|dim| match dim.origin {
            Origin::Axis(value, _) if naming::as_input(self.cx.module, value).is_some() => 0,
            Origin::Axis(..) => 1,
            _ => 2,
        });
        trail
    }

    /// Labels that tell, briefly, where each of `sides` came from.
    pub(super) fn origin_labels(&self, sides: &[Dim]) -> Vec<(Location, String)> {
        let (mut labels, mut shown, mut origins) = (Vec::new(), Vec::new(), Vec::<Dim>::new());
        for &side in sides {
            let Trail { mut steps, origins: found } = self.trail(&[side]);
            let left_out = steps.len().saturating_sub(SHOWN_STEPS);
            if left_out > 0 {
                steps.drain(SHOWN_STEPS - 1..steps.len() - 1);
            }
            for (position, &step) in steps.iter().enumerate().rev() {
                if !shown.contains(&step) {
                    shown.push(step);
                    let (location, mut text) = self.step_label(step);
                    if left_out > 0 && position == SHOWN_STEPS - 1 {
                        let noun = if left_out == 1 { "step" } else { "steps" };
                        text += &format!("\n... and {left_out} more {noun}");
                    }
                    labels.push((location, text));
                }
            }
            // A number that an importer spelt out is already in its node's arithmetic.
            let is_spelt_out = |dim: &Dim| match (dim.origin, self.cx.module) {
                (Origin::Element(value, _), module) if !steps.is_empty() => {
                    module.defining_op(value).is_some_and(|op| naming::is_helper(module, op))
                }
                _ => false,
            };
            for dim in found.into_iter().filter(|dim| !is_spelt_out(dim)).take(SHOWN_ORIGINS) {
                if origins.iter().all(|other| other.origin != dim.origin) {
                    origins.push(dim);
                }
            }
        }
        labels.extend(self.labels_of_origins(&origins));
        labels
    }

    pub(super) fn step_label(&self, index: u32) -> (Location, String) {
        let (module, step) = (self.cx.module, self.step(index));
        let location = module.location(step.op);
        let subject = match location.node_names().first() {
            Some(node) if naming::is_helper(module, step.op) => format!("node `{node}`"),
            _ => naming::subject(module, step.op),
        };
        (location, format!("{subject}: {}", step.text))
    }

    /// One label for each value or attribute that `origins` lie in.
    pub(super) fn labels_of_origins(&self, origins: &[Dim]) -> Vec<(Location, String)> {
        let module = self.cx.module;
        let mut groups: Vec<(Value, [&str; 2], Vec<_>)> = Vec::new();
        let mut labels = Vec::new();
        for &dim in origins {
            let (value, nouns, index) = match dim.origin {
                Origin::Axis(value, axis) => (value, ["axis", "axes"], axis),
                Origin::Element(value, index) => (value, ["element", "elements"], index),
                Origin::Attribute(op, name) => {
                    let text = format!("{} sets {dim} in `{name}`", naming::subject(module, op));
                    labels.push((naming::Part::Attribute(name).locate(module, op), text));
                    continue;
                }
                Origin::None | Origin::Derivation(_) => continue,
            };
            match groups.iter_mut().find(|group| (group.0, group.1) == (value, nouns)) {
                Some((.., members)) => members.push((index, dim)),
                None => groups.push((value, nouns, vec![(index, dim)])),
            }
        }
        for (value, [one, many], mut members) in groups {
            members.sort_by_key(|&(index, _)| index);
            let dims = naming::list(members.iter().map(|(_, dim)| dim.to_string()));
            let indices = naming::list(members.iter().map(|(index, _)| index.to_string()));
            let (verb, noun) = if members.len() == 1 { ("is", one) } else { ("are", many) };
            let mut text = format!("{dims} {verb} {noun} {indices} of {}", describe(module, value));
            if one == "axis" {
                text += inputs::override_note(module, value);
            }
            labels.push((module.value_location(value), text));
        }
        labels
    }

    /// The earliest value that handed `value` whatever `aspect` picks out of a type.
    pub(super) fn source_of<T: PartialEq>(&self, value: Value, aspect: fn(Type) -> T) -> Value {
        let (module, wanted) = (self.cx.module, aspect(self.ty(value)));
        let mut seen = FxHashSet::default();
        let earlier = |&value: &Value| {
            let mut operands = module.operands(module.defining_op(value)?).iter().copied();
            operands
                .find(|&operand| aspect(self.ty(operand)) == wanted)
                .filter(|&it| seen.insert(it))
        };
        std::iter::successors(Some(value), earlier).last().unwrap_or(value)
    }
}

pub(super) fn is_constant(module: &Module, value: Value) -> bool {
    module.defining_op(value).is_some_and(|op| module.has_traits(op, Traits::CONSTANT))
}

/// `value` as a noun: "input `image`", "weight `w`", "the result of conv `stem`".
pub fn describe(module: &Module, value: Value) -> String {
    let (ty, name) = (module.ty(value), naming::model_name(module, value));
    let is_weight = ty.element().is_float() && ty.shape().is_some_and(|shape| !shape.is_empty());
    match module.defining_op(value) {
        None if naming::as_input(module, value).is_some() => format!("input `{name}`"),
        None => match module.defining_block(value).and_then(|block| module.block_owner(block)) {
            // An importer's region has no names of its own for the user to know.
            Some(op) if !module.location(op).node_names().is_empty() => {
                format!("a state of {}", naming::subject(module, op))
            }
            _ => format!("argument `{name}`"),
        },
        Some(_) if is_constant(module, value) && is_weight => format!("weight `{name}`"),
        Some(_) if is_constant(module, value) => format!("constant `{name}`"),
        Some(op) => format!("the result of {}", naming::subject(module, op)),
    }
}

/// The inputs of the function that `value` is computed from, the nearest first. The search is
/// bounded, so it may miss those that are far away.
pub fn inputs_behind(module: &Module, value: Value) -> Vec<Value> {
    let mut values = vec![value];
    let mut seen = FxHashSet::from_iter([value]);
    let mut next = 0;
    while next < values.len().min(MAX_SEARCHED_VALUES) {
        let operands = module.defining_op(values[next]).map_or(&[][..], |op| module.operands(op));
        values.extend(operands.iter().filter(|&&operand| seen.insert(operand)));
        next += 1;
    }
    values.retain(|&value| naming::as_input(module, value).is_some());
    values
}
