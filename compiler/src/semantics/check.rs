//! Judging one pass, and saying what it did wrong.

use std::collections::HashSet;

use rt_dialects::func;
use rt_ir::{Diagnostic, Location, Module, Result};
use rt_lowering::Stage;
use rt_runtime::Tensor;

use super::compiled::{self, Verdict};
use super::trace::Trace;
use super::{Accepted, Reference, locate, weak};

const MAX_QUOTED_REMARKS: usize = 3;

/// The check of one pass.
pub(super) struct Check<'a> {
    pub pass: &'a str,
    pub module: &'a Module,
    pub notices: &'a [Diagnostic],
    pub reference: &'a Reference,
}

impl Check<'_> {
    /// If the pass is right, gives the program's run if that was interpreted, and perhaps a warning.
    pub fn run(
        &self,
        before: &mut Accepted,
        may_compile: bool,
    ) -> Result<(Option<Trace>, Option<Diagnostic>)> {
        let (pass, Reference { inputs, .. }) = (self.pass, self.reference);
        let is_right = |found: &[Tensor]| self.reference.agrees_with(found);
        let stage = Stage::of(self.module);
        let verdict = if may_compile && stage > Stage::Graph {
            compiled::run_in_child(self.module, inputs, is_right)
        } else {
            Verdict::Unavailable
        };
        if verdict == Verdict::Right {
            return Ok((None, None));
        }
        let trace = match Trace::record(self.module, inputs, before.trace.as_ref()) {
            Ok(trace) => trace,
            Err(error) if error.code() == "eval::undefined" => {
                return Ok((
                    None,
                    Some(weak(format!("`--{pass}` is not checked: {}", error.message()))),
                ));
            }
            Err(error) => {
                let message = format!("after `--{pass}` the program fails: {}", error.message());
                return Err(error.restated("semantics::changed", message));
            }
        };
        if !is_right(&trace.outputs) {
            return Err(self.blame_pass(before, &trace));
        }
        let doubt = match (verdict, stage) {
            (Verdict::Wrong | Verdict::Crashed, Stage::Vector) => {
                let premise = format!("the IR is right after `--{pass}`");
                return Err(blame_llvm(self.module, self.reference, verdict, &premise));
            }
            (Verdict::Wrong | Verdict::Crashed, _) => Some(
                weak(format!(
                    "the IR is right after `--{pass}`, but goes wrong when it is compiled"
                ))
                .with_help("checking the passes up to --lower-to=vector finds the one at fault"),
            ),
            _ => None,
        };
        Ok((Some(trace), doubt))
    }

    fn blame_pass(&self, before: &mut Accepted, after: &Trace) -> Diagnostic {
        let (pass, Reference { inputs, outputs, tolerance }) = (self.pass, self.reference);
        let wrong = self.reference.first_wrong(&after.outputs);
        let Some((position, difference)) = wrong.filter(|_| after.outputs.len() == outputs.len())
        else {
            let (old, new) = (outputs.len(), after.outputs.len());
            let message = format!("`--{pass}` changes the number of outputs from {old} to {new}");
            return Diagnostic::error("semantics::changed", message);
        };
        let output = format!("the output `{}` {difference}", output_name(&before.module, position));
        let old = before.trace.take().or_else(|| Trace::record(&before.module, inputs, None).ok());
        let change =
            old.as_ref().and_then(|old| locate::first_change(old, after, position, tolerance));
        let Some((value, difference)) = change else {
            return Diagnostic::error("semantics::changed", format!("after `--{pass}`, {output}"));
        };
        let message = format!("`--{pass}` changes the value of {}", value.describe());
        let error = Diagnostic::error("semantics::changed", message)
            .with_label(value.location, format!("the first value to change: it {difference}"));
        self.with_own_words(error, value.location).with_help(format!("as a result, {output}"))
    }

    /// `error`, with what the pass said that it did at `place`: for one, which pattern it applied.
    fn with_own_words(&self, mut error: Diagnostic, place: Location) -> Diagnostic {
        let is_about = |notice: &&Diagnostic| {
            notice.code() == "remark::passed"
                && notice.labels().first().is_some_and(|it| locate::overlap(it.location, place))
        };
        let mut said = HashSet::new();
        let remarks = self.notices.iter().filter(is_about).filter(|it| said.insert(it.message()));
        for remark in remarks.take(MAX_QUOTED_REMARKS) {
            error = error.with_help(format!("`--{}` says: {}", self.pass, remark.message()));
            for label in remark.labels() {
                if let Some((source, span)) = label.source.as_ref().zip(label.location.span()) {
                    error = error.with_label_in(source, span, &label.text);
                }
            }
        }
        error
    }
}

/// Checks the compiled code of `module`, which is at the vector stage, against its own `reference`.
pub(super) fn compiled_code(module: &Module, reference: &Reference) -> Result<()> {
    match compiled::run_in_child(module, &reference.inputs, |found| reference.agrees_with(found)) {
        Verdict::Right | Verdict::Unavailable => Ok(()),
        verdict => Err(blame_llvm(module, reference, verdict, "the IR runs in the interpreter")),
    }
}

/// The interpreter has found the vector stage right, so only code generation is left.
fn blame_llvm(
    module: &Module,
    reference: &Reference,
    verdict: Verdict,
    premise: &str,
) -> Diagnostic {
    let run = if verdict == Verdict::Wrong {
        compiled::run(module.clone(), &reference.inputs)
    } else {
        None
    };
    let outcome = match run {
        None => "the compiled code crashes or does not end".to_owned(),
        Some(Err(error)) => {
            format!("the compiled code fails: {}", error.diagnostics()[0].message())
        }
        Some(Ok(outputs)) => match reference.first_wrong(&outputs) {
            Some((at, how)) => {
                format!("when compiled, the output `{}` {how}", output_name(module, at))
            }
            None => "the compiled code is wrong in some runs".to_owned(),
        },
    };
    Diagnostic::error("semantics::changed", format!("{premise}, but {outcome}")).with_help(
        "the fault is in the step to LLVM, in tasks that share memory, or in memory that is read \
         before it is written",
    )
}

fn output_name(module: &Module, position: usize) -> String {
    let port = func::signature(module).ok().and_then(|it| it.outputs.into_iter().nth(position));
    port.map(|port| port.name).unwrap_or_default()
}
