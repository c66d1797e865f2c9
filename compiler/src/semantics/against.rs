//! Comparing two programs that need not share a history, such as a dump and an edit of it.
//!
//! Their values are paired by name. One program may be a part of the other: its inputs are then
//! values that the other computes.

use std::collections::BTreeMap;

use rt_dialects::func;
use rt_ir::{Diagnostic, Module, Result};
use rt_lowering::Stage;
use rt_runtime::{Port, Signature, Tensor};

use super::compare::{Difference, Tolerance, default_rtol};
use super::trace::{Seen, Trace};
use super::{Options, as_it_runs, compiled};

const DIFFERS: &str = "semantics::differs";

/// Fails unless `candidate` gives the outputs of `reference`, and names the first value that differs.
pub fn compare(reference: &Module, candidate: &Module, options: &Options) -> Result<()> {
    let reference = Program::new(reference, options)?;
    let candidate = Program::new(candidate, options)?;
    let (inputs, expected) = run_reference(&reference, &candidate, options)?;
    let relative = options.rtol.unwrap_or_else(|| default_rtol(&expected));
    let tolerance = Tolerance { relative, absolute: options.atol };
    let comparison = Comparison { reference, candidate, expected, tolerance };
    comparison.judge(&inputs).map_err(|error| error.with_help(options.sample.describe()))
}

/// The candidate's inputs, and the reference's run on the same data.
fn run_reference(
    reference: &Program,
    candidate: &Program,
    options: &Options,
) -> Result<(Vec<Tensor>, Trace)> {
    let cannot_run = |error: Diagnostic| {
        let message = format!("the reference does not run: {}", error.message());
        Diagnostic::error("semantics::reference", message)
    };
    // A lowered candidate may have fixed the sizes that the reference leaves open.
    let ports = &candidate.signature.inputs;
    let run = options.sample.run_with(&reference.module, ports, &|inputs| reference.trace(inputs));
    let (given, trace) = run.map_err(cannot_run)?;

    let input = |(position, port): (usize, &Port)| {
        let own = reference.signature.inputs.iter().position(|it| it.name == port.name);
        let inner = || trace.values.iter().rfind(|it| it.name.as_ref() == Some(&port.name));
        let in_its_place = || given.get(position).filter(|_| given.len() == ports.len());
        let found = own.map(|at| &given[at]).or_else(|| inner().map(|it| &it.tensor));
        match found.or_else(in_its_place) {
            Some(it) if it.dtype() == port.dtype && port.allows(it.shape()) => Ok(it.clone()),
            _ => Err(unpaired(format!("no input or value `{}` of type {port}", port.name))),
        }
    };
    let inputs = ports.iter().enumerate().map(input).collect::<Result<_>>()?;
    Ok((inputs, trace))
}

fn unpaired(lack: String) -> Diagnostic {
    Diagnostic::error("semantics::unpaired", format!("the reference has {lack}"))
        .with_help("inputs and outputs are paired by name, or by position if they are as many")
}

struct Program {
    module: Module,
    signature: Signature,
    may_compile: bool,
}

impl Program {
    fn new(module: &Module, options: &Options) -> Result<Program> {
        let may_compile = !options.only_interprets && Stage::of(module) > Stage::Graph;
        Ok(Program { module: as_it_runs(module), signature: func::signature(module)?, may_compile })
    }

    /// The outputs of the program as it is written.
    fn outputs(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        match self.may_compile.then(|| compiled::run_checked(self.module.clone(), inputs)) {
            Some(Some(outputs)) => outputs.map_err(|error| error.diagnostics()[0].clone()),
            _ => func::interpret(&self.module, inputs),
        }
    }

    /// A run that shows the values inside.
    fn trace(&self, inputs: &[Tensor]) -> Result<Trace> {
        match self.may_compile.then(|| Trace::compile(&self.module, inputs)) {
            Some(Some(trace)) => Ok(trace),
            _ => Trace::record(&self.module, inputs, None),
        }
    }
}

struct Comparison {
    reference: Program,
    candidate: Program,
    /// The reference's run.
    expected: Trace,
    tolerance: Tolerance,
}

impl Comparison {
    fn judge(&self, inputs: &[Tensor]) -> Result<()> {
        let ports = &self.candidate.signature.outputs;
        if ports.is_empty() {
            return Err(unpaired("nothing to compare with, since there is no output".into()));
        }
        let wanted = (0..ports.len()).map(|at| self.wanted(at)).collect::<Result<Vec<_>>>()?;
        let outputs = self.candidate.outputs(inputs)?;
        for (position, ((tensor, was), found)) in wanted.into_iter().zip(&outputs).enumerate() {
            let Some(difference) = self.tolerance.difference(tensor, found) else { continue };
            let output = format!("the output `{}` {difference}", ports[position].name);
            let run = self.candidate.trace(inputs)?;
            let is = run.returned.get(position).copied().flatten();
            let first = self.first_difference(&run, was, is.or(run.values.len().checked_sub(1)));
            return Err(match first {
                Some(first) => self.blame(first).with_help(format!("as a result, {output}")),
                None => Diagnostic::error(DIFFERS, output),
            });
        }
        Ok(())
    }

    /// What the output at `position` should be, and which of the reference's values that is.
    fn wanted(&self, position: usize) -> Result<(&Tensor, Option<usize>)> {
        let Comparison { reference, candidate, expected, .. } = self;
        let output =
            |at: usize| (&expected.outputs[at], expected.returned.get(at).copied().flatten());
        let name = &candidate.signature.outputs[position].name;
        let (_, main) = func::main(&candidate.module)?;
        let is_named = main.res_attrs.get(position).is_some_and(|it| it.get("rt.name").is_some());
        let namesake = reference.signature.outputs.iter().position(|it| it.name == *name);
        if let Some(at) = namesake.filter(|_| is_named) {
            return Ok(output(at));
        }
        let exit = candidate.module.last_op(candidate.module.entry_block(main.body));
        let returned = exit.and_then(|exit| candidate.module.operands(exit).get(position));
        let value_name = returned.and_then(|&value| candidate.module.name_hint(value));
        let has_that_name = |it: &Seen| value_name.is_some() && it.name.as_deref() == value_name;
        let is_whole = candidate.signature.inputs.len() == reference.signature.inputs.len()
            && candidate.signature.outputs.len() == expected.outputs.len();
        match expected.values.iter().rposition(has_that_name) {
            Some(was) => Ok((&expected.values[was].tensor, Some(was))),
            None if is_whole => Ok(output(position)),
            None => Err(unpaired(format!("no output or value for the output `{name}`"))),
        }
    }

    /// The earliest value of `run` that leads to `last` and differs from its counterpart. The search
    /// stops at values that agree, so one that differs and is made up for later is not blamed.
    fn first_difference<'a>(
        &'a self,
        run: &'a Trace,
        wanted: Option<usize>,
        last: Option<usize>,
    ) -> Option<(&'a Seen, &'a Seen, Difference)> {
        let mut differing = BTreeMap::new();
        let mut pending = vec![(last?, wanted)];
        let mut is_visited = vec![false; run.values.len()];
        while let Some((index, guess)) = pending.pop() {
            if std::mem::replace(&mut is_visited[index], true) {
                continue;
            }
            let new = &run.values[index];
            let Some(old) = self.counterpart(new, guess) else {
                pending.extend(new.sources.iter().map(|&source| (source, None)));
                continue;
            };
            let Some(how) = self.tolerance.difference_in_any_layout(&old.tensor, &new.tensor)
            else {
                continue;
            };
            let is_same_op = (old.maker, old.sources.len()) == (new.maker, new.sources.len());
            for (position, &source) in new.sources.iter().enumerate() {
                pending.push((source, is_same_op.then(|| old.sources[position])));
            }
            differing.insert(index, (old, new, how));
        }
        differing.into_values().next()
    }

    /// The reference's value of the same name, or else of the same node. A value that has neither
    /// takes the `guess`, which its user's counterpart has in its place.
    fn counterpart(&self, new: &Seen, guess: Option<usize>) -> Option<&Seen> {
        // Lowering folds and packs weights, and they keep their names.
        let is_same_stage = Stage::of(&self.reference.module) == Stage::of(&self.candidate.module);
        if !new.is_computed && !is_same_stage {
            return None;
        }
        let is_alike = |old: &&Seen| {
            old.is_computed == new.is_computed && old.tensor.data().len() == new.tensor.data().len()
        };
        let mut alike = self.expected.values.iter().filter(is_alike);
        let nodes = new.location.node_names();
        let is_of_its_node = |old: &&Seen| {
            new.is_computed && old.location.node_names().iter().any(|it| nodes.contains(it))
        };
        let guessed = || guess.map(|at| &self.expected.values[at]).filter(is_alike);
        match &new.name {
            Some(name) => {
                let namesake = alike.clone().rfind(|old| old.name.as_ref() == Some(name));
                namesake.or_else(|| alike.rfind(is_of_its_node)).or_else(guessed)
            }
            None => guessed(),
        }
    }

    fn blame(&self, (old, new, how): (&Seen, &Seen, Difference)) -> Diagnostic {
        let error = Diagnostic::error(DIFFERS, format!("{} {how}", new.describe()))
            .with_label(new.location, "the first value that differs");
        match self.reference.module.source().zip(old.location.span()) {
            Some((source, span)) => error.with_label_in(source, span, "from this one"),
            None => error,
        }
    }
}
