//! Running a library that `rt-compile` wrote.

use std::path::Path;

use rt_ir::{Diagnostic, Result};
use rt_lowering::llvm::Executable;
use rt_runtime::library::{self, LoadError};
use rt_runtime::{Signature, Tensor};

use super::engine::{Backend, Engine};
use super::{RunFlags, inputs};
use crate::compile::library::Linkage;
use crate::session::{Outcome, Session};

/// Loads the library, and gives one tensor for each of its inputs.
pub(super) fn prepare(
    session: &mut Session,
    flags: &RunFlags,
    given: &[(String, Tensor)],
) -> Outcome<(Engine, Signature, Vec<Tensor>)> {
    check_flags(flags).map_err(|error| session.misused(&error))?;
    let executable = session.check(load(&flags.model))?;
    let signature = executable.program().signature().clone();
    let inputs = session.check(inputs::for_library(&signature, flags, given))?;
    Ok((session.check(Engine::compiled(executable, flags))?, signature, inputs))
}

#[expect(unsafe_code, reason = "runs the machine code that the user names")]
pub fn load(path: &Path) -> Result<Executable> {
    if Linkage::of(path) == Some(Linkage::Static) {
        let message = format!("cannot load `{}`: it is a static library", path.display());
        return Err(
            Diagnostic::error("file::read", message).with_help("compile the model to a .so")
        );
    }
    // SAFETY: to name a library is to ask for its code to be run.
    unsafe { library::load(path) }.map(Executable::from).map_err(|error| match error {
        LoadError::Cpu(message) => Diagnostic::error("run::target", message),
        _ => Diagnostic::error("file::read", error.to_string()),
    })
}

fn check_flags(flags: &RunFlags) -> Result<()> {
    let (model, extensions) = (&flags.common.model, &flags.common.extensions);
    let needing_ir = [
        ("--interpret", flags.interpret.is_some()),
        ("--backend", flags.backend != Backend::default()),
        ("--device", flags.device.is_some()),
        ("--profile", flags.profile),
        ("--target", model.target.is_some()),
        ("--output", !model.outputs.is_empty()),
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
