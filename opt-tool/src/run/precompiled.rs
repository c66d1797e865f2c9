//! Running a library that `rt-compile` wrote.

use rt_compiler::{CompiledModel, Tensor};
use rt_ir::{Diagnostic, Result};

use super::flags::RunFlags;
use crate::inputs;
use crate::session::Session;
use crate::status::Outcome;

/// The library, and one tensor for each of its inputs.
#[expect(unsafe_code, reason = "runs the machine code that the user names")]
pub fn load(
    session: &mut Session,
    flags: &RunFlags,
    given: &[(String, Tensor)],
) -> Outcome<(CompiledModel, Vec<Tensor>)> {
    check_flags(flags).map_err(|error| session.misused(error))?;
    // SAFETY: to name a library is to ask for its code to be run.
    let model =
        session.check(unsafe { CompiledModel::load_library(&flags.model, flags.threads) })?;
    let inputs =
        session.check(inputs::for_library(model.signature(), &flags.common.model, given))?;
    Ok((model, inputs))
}

fn check_flags(flags: &RunFlags) -> Result<()> {
    let (model, extensions) = (&flags.common.model, &flags.common.extensions);
    let needing_ir = [
        ("--interpret", flags.interpret.is_some()),
        ("--backend", flags.backend.as_ref().is_some_and(|name| name != "llvm")),
        ("--device", flags.device.is_some()),
        ("--profile", flags.profile),
        ("--report", flags.report.is_some()),
        ("--target", !model.targets.is_empty()),
        ("--output", !model.outputs.is_empty()),
        ("--set", !model.fixed_inputs.is_empty()),
        ("--precision", model.precision.is_some()),
        ("--state", !model.states.is_empty()),
        ("--make-batch-symbolic", model.make_batch_symbolic),
        ("--pass-at", !extensions.pass_at.is_empty()),
        ("--skip-pass", !extensions.skip_pass.is_empty()),
        ("a pass", !extensions.passes.0.is_empty()),
        ("--verify-semantics", flags.common.semantics.verify_semantics.is_some()),
    ];
    needing_ir.iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(flag, _)| {
        let message = format!("{flag} needs the model itself: a library is already compiled");
        Err(Diagnostic::error("run::usage", message))
    })
}
