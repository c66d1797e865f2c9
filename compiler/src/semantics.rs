//! Checking that passes keep a program's meaning, by running it after each.
//!
//! The outputs decide whether a pass is wrong, since it may rightly change any value inside. The
//! interpreter is the judge, but it is slow on loops. So a program that has left the graph stage
//! is first compiled and run, and is interpreted only if that does not give the right outputs.

mod against;
mod check;
mod compare;
#[expect(unsafe_code, reason = "runs compiled code in a process of its own")]
mod compiled;
mod locate;
mod sample;
mod trace;

use rt_dialects::func;
use rt_ir::{Advice, Diagnostic, Fix, Module, Result, Severity};
use rt_lowering::Stage;
use rt_passes::{Observer, PassRun};
use rt_runtime::Tensor;

pub use self::against::compare;
use self::check::Check;
use self::compare::{Difference, Tolerance};
pub use self::sample::Sample;
pub use self::trace::{Seen, Trace};
use crate::fingerprint::fingerprint;

/// How to check.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether every stage is interpreted, which also checks each access to memory. Otherwise the
    /// stages after the graph are compiled.
    pub only_interprets: bool,
    /// A float may be off by this share of its own size plus its tensor's typical size. The default
    /// is 1e-3, or more with 16-bit floats.
    pub rtol: Option<f64>,
    /// Any number may be off by this much more.
    pub atol: f64,
    /// The inputs to run on.
    pub sample: Sample,
}

/// An [`Observer`] that fails the first pass which changes the outputs of one program.
pub struct Semantics {
    options: Options,
    /// The program as the last pass that was found right left it.
    accepted: Option<Accepted>,
    /// Made when a pass first changes something. Until then, that pass may have more to say.
    reference: Option<Reference>,
    has_warned: bool,
}

struct Accepted {
    module: Module,
    fingerprint: u64,
    /// Its run, if it was interpreted.
    trace: Option<Trace>,
}

/// What the program did before any pass.
struct Reference {
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    tolerance: Tolerance,
}

impl Semantics {
    /// A check that has seen no program yet.
    pub fn new(options: Options) -> Semantics {
        Semantics { options, accepted: None, reference: None, has_warned: false }
    }

    /// Takes `module` for the original, unless there is one.
    fn start(&mut self, module: &Module) {
        if self.accepted.is_none() {
            let fingerprint = fingerprint(module, module.root());
            self.accepted = Some(Accepted { module: as_it_runs(module), fingerprint, trace: None });
        }
    }

    /// Checks a text that has loops or buffers of its own, before any pass could be blamed for them.
    /// At the vector stage no pass may follow, so its compiled code is checked here too.
    pub fn judge_input(&mut self, module: &Module) -> Result<()> {
        self.start(module);
        let Some(accepted) = &mut self.accepted else { return Ok(()) };
        let reference = Reference::new(accepted, &self.options)?;
        if Stage::of(module) == Stage::Vector {
            let checked = check::compiled_code(module, &reference);
            checked.map_err(|error| error.with_help(self.options.sample.describe()))?;
        }
        self.reference = Some(reference);
        Ok(())
    }
}

impl Observer for Semantics {
    fn before(&mut self, _: &PassRun, module: &Module) {
        self.start(module);
    }

    fn judge(&mut self, run: &PassRun, module: &Module, notices: &[Diagnostic]) -> Vec<Diagnostic> {
        let Some(accepted) = &mut self.accepted else { return Vec::new() };
        let fingerprint = fingerprint(module, module.root());
        if fingerprint == accepted.fingerprint {
            return Vec::new();
        }
        // The interpreter trusts the verifier, which --verify-each=false leaves out.
        if let Err(faults) = rt_ir::verify(module) {
            return faults;
        }
        let mut findings = Vec::new();
        let reference = match self.reference.take() {
            Some(reference) => reference,
            None => match Reference::new(accepted, &self.options) {
                Ok(reference) => {
                    findings.extend(reference.weakness());
                    reference
                }
                Err(error) => return vec![error],
            },
        };
        let (module, reference) = (as_it_runs(module), self.reference.insert(reference));
        let check = Check { pass: run.info.name, module: &module, notices, reference };
        match check.run(accepted, !self.options.only_interprets) {
            Ok((trace, doubt)) => {
                *accepted = Accepted { module, fingerprint, trace };
                findings.extend(doubt.filter(|_| !std::mem::replace(&mut self.has_warned, true)));
            }
            Err(error) => findings.push(error.with_help(self.options.sample.describe())),
        }
        findings
    }
}

impl Reference {
    fn new(original: &mut Accepted, options: &Options) -> Result<Reference> {
        let sample = &options.sample;
        let run = || {
            let (inputs, trace) = sample.run(&original.module)?;
            check_nests(&original.module, &inputs)?;
            Ok((inputs, trace))
        };
        let (inputs, trace) = run().map_err(|error: Diagnostic| {
            let message = format!("the program does not run before any pass: {}", error.message());
            let advice = Advice::new("give it real data, with ", Fix::GiveSample, "");
            let is_about_inputs = error.code() == "run::failed" && sample.given.is_empty();
            let error = error.restated("semantics::reference", message);
            if is_about_inputs { error.with_help(advice) } else { error }
        })?;
        let relative = options.rtol.unwrap_or_else(|| compare::default_rtol(&trace));
        let tolerance = Tolerance { relative, absolute: options.atol };
        let outputs = original.trace.insert(trace).outputs.clone();
        Ok(Reference { inputs, outputs, tolerance })
    }

    /// A warning if the outputs could hardly show a fault.
    fn weakness(&self) -> Option<Diagnostic> {
        let is_telling =
            self.outputs.iter().flat_map(Tensor::numbers).any(|it| it.value().is_finite());
        if !is_telling {
            Some(weak("the outputs hold no finite number, so they prove little".into()))
        } else {
            None
        }
    }

    fn agrees_with(&self, outputs: &[Tensor]) -> bool {
        outputs.len() == self.outputs.len() && self.first_wrong(outputs).is_none()
    }

    /// The position of the first of `outputs` that is wrong, and how.
    fn first_wrong(&self, outputs: &[Tensor]) -> Option<(usize, Difference)> {
        let pairs = self.outputs.iter().zip(outputs).enumerate();
        let mut differences = pairs.filter_map(|(position, (expected, found))| {
            Some((position, self.tolerance.difference(expected, found)?))
        });
        differences.next()
    }
}

/// `module` with its 16-bit floats computed as every run computes them.
fn as_it_runs(module: &Module) -> Module {
    let mut copy = module.clone();
    rt_passes::compute_in_f32(&mut copy, module.root());
    copy
}

/// Finds the faults of nests that the interpreter does not see, such as an unwritten element.
fn check_nests(module: &Module, inputs: &[Tensor]) -> Result<()> {
    if Stage::of(module) == Stage::Vector {
        return Ok(());
    }
    let mut checked = module.clone();
    rt_lowering::check_accesses(&mut checked, module.root())?;
    if checked.walk(checked.root()).len() > module.walk(module.root()).len() {
        func::interpret(&checked, inputs)?;
    }
    Ok(())
}

fn weak(message: String) -> Diagnostic {
    Diagnostic::new(Severity::Warning, "semantics::unchecked", message)
}
