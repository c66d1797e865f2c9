//! Testing a fix by running inference as if it had been made.

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{Assumption, Settings};
use super::fault::Reported;
use super::{Shapes, inputs, naming};
use crate::{Advice, Attribute, Expr, Fix, InputChange, Location, Module, Op, Type, Value};

/// How many ops all the trials for one fault may visit, and those for a whole module. An op takes
/// a few microseconds, and nobody waits long for advice.
const EFFORT_PER_FAULT: usize = 500_000;
const TOTAL_EFFORT: usize = 1_000_000;

/// How often all the searches for sizes in a module may look one up. It is counted apart from the
/// effort, so that a long search leaves enough to try what it found.
const TOTAL_SIZE_LOOKUPS: usize = 1 << 26;

/// What a search for sizes costs beside its analysis, in ops.
const ANALYSIS_OVERHEAD: usize = 10_000;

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
    /// The rules that the given sizes break, which go before the fix.
    pub rules: Vec<String>,
}

impl Remedy {
    pub fn new(cleared: Vec<usize>, help: Advice) -> Remedy {
        Remedy { cleared, help, label: None, rules: Vec::new() }
    }
}

/// How much a trial demands, beyond that its fault goes away.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Demand {
    /// Nothing, since the change was found from what the model says of its inputs.
    Fit,
    /// The change is a guess, so the outputs must have their declared shapes, and the faulty op
    /// must not come to broadcast each operand along the other.
    KeepOutputs,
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
    pub size_lookups: usize,
}

impl<'a, 'm> Trials<'a, 'm> {
    pub fn new(shapes: &'a Shapes<'m>, root: Op) -> Trials<'a, 'm> {
        let settings = Settings { ignores_declared: true, evaluates: true, ..Settings::default() };
        let control = Shapes::with(shapes.cx.module, root, settings);
        let control: FxHashSet<_> = control.cx.faults.iter().map(identity).collect();
        let faults = shapes.cx.faults.iter().map(identity).zip(0..);
        let reproducible = faults.filter(|(fault, _)| control.contains(fault)).collect();
        Trials {
            shapes,
            root,
            scratch: None,
            reproducible,
            effort: 0,
            effort_limit: 0,
            size_lookups: 0,
        }
    }

    /// Starts the search for fixes to another fault.
    pub fn renew_effort(&mut self) {
        self.effort_limit = (self.effort + EFFORT_PER_FAULT).min(TOTAL_EFFORT);
    }

    /// Counts a search for sizes, which analyses the whole module. Gives whether it may be run.
    pub fn start_size_search(&mut self) -> bool {
        if self.size_lookups >= TOTAL_SIZE_LOOKUPS {
            return false;
        }
        let has_effort_left = self.effort < self.effort_limit;
        self.effort += self.shapes.analysis().visited + ANALYSIS_OVERHEAD;
        has_effort_left
    }

    /// The function that has the fault `target`.
    pub fn function(&self, target: usize) -> Option<Op> {
        let module = self.shapes.cx.module;
        module
            .ancestors(self.shapes.cx.faults[target].op)
            .find(|&op| naming::is_function(module, op))
    }

    /// The remedy that makes `changes` to the inputs, if that clears `target`.
    pub fn change_inputs(
        &mut self,
        target: usize,
        changes: Vec<(Value, InputChange)>,
        demand: Demand,
        reason: &str,
    ) -> Option<Remedy> {
        let module = self.shapes.cx.module;
        let assume = |(value, change): &(Value, InputChange)| {
            let ty = Type::tensor(change.shape.clone(), module.ty(*value).element());
            Assumption { value: *value, ty, user: None }
        };
        let cleared =
            self.run(target, Change::Types(changes.iter().map(assume).collect()), demand)?;
        let fix = Fix::Inputs(changes.into_iter().map(|(_, change)| change).collect());
        let verdict = self.verdict(&cleared, "shape");
        Some(Remedy::new(
            cleared,
            Advice::new(format!("{reason}: with "), fix, format!(" {verdict}")),
        ))
    }

    /// The faults that `change` clears, if `target` is among them and no other is new or altered.
    pub fn run(&mut self, target: usize, change: Change, demand: Demand) -> Option<Vec<usize>> {
        let (module, faults) = (self.shapes.cx.module, &self.shapes.cx.faults);
        if self.effort >= self.effort_limit
            || !self.reproducible.contains_key(&identity(&faults[target]))
        {
            return None;
        }
        let others = faults.iter().enumerate().filter(|&(index, _)| index != target);
        let tolerated = Some(others.map(|(_, fault)| fault.op).collect());
        let settings =
            Settings { ignores_declared: true, evaluates: true, tolerated, ..Settings::default() };
        let function = self.function(target);
        let outcome = |trial: Shapes| {
            let is_faithful = demand == Demand::Fit
                || (!broadcasts_both_ways(&trial, &faults[target])
                    && function.is_none_or(|function| keeps_outputs(&trial, function)));
            let remaining: Vec<_> = trial.cx.faults.iter().map(identity).collect();
            (trial.analysis().visited, remaining, is_faithful)
        };
        let (visited, remaining, is_faithful) = match change {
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
        if is_faithful && cleared.contains(&target) { Some(cleared) } else { None }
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

/// Whether the op of `fault`, which could not broadcast, now gives more than any operand holds.
fn broadcasts_both_ways(trial: &Shapes, fault: &Reported) -> bool {
    let module = trial.cx.module;
    let count =
        |value: Value| trial.ty(value).shape()?.iter().copied().product::<Expr>().as_constant();
    let Some(result) = module.results(fault.op).next().and_then(count) else { return false };
    let mut operands = module.operands(fault.op).iter();
    fault.fault.code == "shape::broadcast"
        && operands.all(|&it| count(it).is_some_and(|own| own < result))
}

/// Whether no output contradicts its declared shape. A given shape may change the batch.
fn keeps_outputs(trial: &Shapes, function: Op) -> bool {
    let module = trial.cx.module;
    let skipped = usize::from(inputs::has_given_shapes(module, function));
    inputs::declared_outputs(module, function).into_iter().all(|(value, declared)| {
        let Some(inferred) = trial.ty(value).shape() else { return true };
        let differs = |(a, b): (&Expr, &Expr)| {
            a.as_constant().zip(b.as_constant()).is_some_and(|(a, b)| a != b)
        };
        inferred.len() == declared.len()
            && !inferred.iter().zip(declared).skip(skipped).any(differs)
    })
}
