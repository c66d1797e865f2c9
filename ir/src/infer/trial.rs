//! Testing a fix by running inference as if it had been made.

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{Assumption, Settings};
use super::{Shapes, fault::Reported};
use crate::{Advice, Attribute, Location, Module, Op};

/// How many ops all the trials for one fault may visit, and those for a whole module. An op takes
/// a few microseconds, and nobody waits long for advice.
const EFFORT_PER_FAULT: usize = 500_000;
const TOTAL_EFFORT: usize = 1_000_000;

/// A change to the model.
pub(super) enum Change {
    /// Some values have other types.
    Types(Vec<Assumption>),
    /// An op has another attribute.
    Attribute(Op, &'static str, Attribute),
}

/// A fix that has been seen to work.
pub(super) struct Remedy {
    /// The faults that it clears, as indices in rising order.
    pub cleared: Vec<usize>,
    pub help: Advice,
    pub label: Option<(Location, String)>,
}

pub(super) struct Trials<'a, 'm> {
    /// The analysis that found the faults.
    pub shapes: &'a Shapes<'m>,
    root: Op,
    /// A copy of the module, whose attributes may be changed.
    scratch: Option<Module>,
    /// The faults that a trial also has when it changes nothing. Any other stems from a written
    /// type, which trials ignore, so its going away would prove nothing.
    reproducible: FxHashMap<(Op, String), usize>,
    effort: usize,
    effort_limit: usize,
}

impl<'a, 'm> Trials<'a, 'm> {
    pub fn new(shapes: &'a Shapes<'m>, root: Op) -> Trials<'a, 'm> {
        let settings = Settings { ignores_declared: true, ..Settings::default() };
        let control = Shapes::with(shapes.cx.module, root, settings);
        let control: FxHashSet<_> = control.cx.faults.iter().map(identity).collect();
        let faults = shapes.cx.faults.iter().map(identity).zip(0..);
        let reproducible = faults.filter(|(fault, _)| control.contains(fault)).collect();
        Trials { shapes, root, scratch: None, reproducible, effort: 0, effort_limit: 0 }
    }

    /// Starts the search for fixes to another fault.
    pub fn renew_effort(&mut self) {
        self.effort_limit = (self.effort + EFFORT_PER_FAULT).min(TOTAL_EFFORT);
    }

    /// Whether trials are still run. Once they are not, a failed trial proves nothing.
    pub fn has_effort_left(&self) -> bool {
        self.effort < self.effort_limit
    }

    /// The faults that `change` clears, if `target` is among them and no other is new or altered.
    pub fn run(&mut self, target: usize, change: Change) -> Option<Vec<usize>> {
        let (module, faults) = (self.shapes.cx.module, &self.shapes.cx.faults);
        if !self.has_effort_left() || !self.reproducible.contains_key(&identity(&faults[target])) {
            return None;
        }
        let others = faults.iter().enumerate().filter(|&(index, _)| index != target);
        let tolerated = Some(others.map(|(_, fault)| fault.op).collect());
        let settings = Settings { ignores_declared: true, tolerated, ..Settings::default() };
        let outcome = |trial: Shapes| {
            (trial.analysis().visited, trial.cx.faults.iter().map(identity).collect::<Vec<_>>())
        };
        let (visited, remaining) = match change {
            Change::Types(assumptions) => {
                outcome(Shapes::with(module, self.root, Settings { assumptions, ..settings }))
            }
            Change::Attribute(op, name, value) => {
                let scratch = self.scratch.get_or_insert_with(|| module.clone());
                scratch.set_attribute(op, name, value);
                let outcome = outcome(Shapes::with(scratch, self.root, settings));
                scratch.set_properties(op, module.properties(op));
                outcome
            }
        };
        // Setting a trial up costs a little for each value and fault, even if it stops at once.
        self.effort += visited + module.value_count() / 16 + faults.len();

        let remaining = remaining.iter().map(|fault| self.reproducible.get(fault).copied());
        let remaining: FxHashSet<usize> = remaining.collect::<Option<_>>()?;
        let cleared = self.reproducible.values().copied().filter(|it| !remaining.contains(it));
        let mut cleared: Vec<usize> = cleared.collect();
        cleared.sort_unstable();
        if cleared.contains(&target) { Some(cleared) } else { None }
    }

    /// How a sentence about a fix that clears `cleared` ends.
    pub fn verdict(&self, cleared: &[usize], noun: &str) -> String {
        if cleared.len() == self.shapes.cx.faults.len() {
            format!("every {noun} checks")
        } else {
            "this fault goes away".to_owned()
        }
    }
}

/// What tells a fault from others across runs of inference.
fn identity(reported: &Reported) -> (Op, String) {
    (reported.op, reported.fault.predicate.clone())
}
