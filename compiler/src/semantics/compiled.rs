//! Compiling and running a program that may be wrong in any way.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use crate::{Model, Result, Stage, Target, Toolkit};
use rt_ir::Module;
use rt_lowering::Cpu;
use rt_runtime::Tensor;

/// No model that the interpreter can run takes nearly so long to compile and run.
const PATIENCE_SECONDS: u32 = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Right,
    Wrong,
    /// It cannot be compiled, or not for this machine.
    Unavailable,
    Crashed,
}

/// Whether the outputs of the compiled `module` pass `is_right`. A wrong program may write anywhere,
/// so all of this happens in a copy of the process.
pub fn run_in_child(
    module: &Module,
    inputs: &[Tensor],
    is_right: impl Fn(&[Tensor]) -> bool,
) -> Verdict {
    // SAFETY: the child runs only the compiler and the runtime, which start threads of their own,
    // and leaves by `_exit`. If another thread held a lock that they need, the alarm ends it.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: these touch only the child's own timer, limits and descriptors. It is to be
        // silent, since the interpreter explains any failure better.
        unsafe {
            libc::alarm(PATIENCE_SECONDS);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::close(libc::STDERR_FILENO);
        }
        let verdict = match panic::catch_unwind(AssertUnwindSafe(|| run(module.clone(), inputs))) {
            Ok(Some(Ok(outputs))) if is_right(&outputs) => Verdict::Right,
            Ok(Some(_)) => Verdict::Wrong,
            Ok(None) | Err(_) => Verdict::Unavailable,
        };
        // SAFETY: it ends the child without running what belongs to the parent.
        unsafe { libc::_exit(verdict as i32) }
    }
    let mut status = 0;
    // SAFETY: `status` is ours to write.
    while child < 0 || unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        if child < 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return Verdict::Unavailable;
        }
    }
    let is_given =
        |&it: &Verdict| libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == it as i32;
    [Verdict::Right, Verdict::Wrong, Verdict::Unavailable]
        .into_iter()
        .find(is_given)
        .unwrap_or(Verdict::Crashed)
}

/// Finishes `module` by the default pipeline, and runs it. `None` if it cannot be compiled.
pub fn run(module: Module, inputs: &[Tensor]) -> Option<Result<Vec<Tensor>>> {
    let mut model = stateless(module)?;
    // The interpreter finds an access that is out of range, once this has crashed or gone wrong.
    model.trust_accesses();
    finish(model, inputs)
}

/// Like [`run`], with the checks of each access that make it safe in this process.
pub fn run_checked(module: Module, inputs: &[Tensor]) -> Option<Result<Vec<Tensor>>> {
    finish(stateless(module)?, inputs)
}

fn stateless(module: Module) -> Option<Model> {
    // A session would show neither the states that it is given nor their changes.
    if !rt_dialects::func::signature(&module).ok()?.states.is_empty() {
        return None;
    }
    let toolkit = Toolkit { dialects: module.registry().clone(), ..Toolkit::default() };
    Model::from_module(&toolkit, module).ok()
}

fn finish(mut model: Model, inputs: &[Tensor]) -> Option<Result<Vec<Tensor>>> {
    model.lower(Stage::Vector).ok()?;
    // A driver does not survive a fork, so kernels for a GPU run as loops on this CPU.
    if let Target::Gpu(_) = model.target().ok()? {
        let module = model.module_mut();
        Target::Cpu(Cpu::host()).record(module);
        rt_lowering::launches::launches_to_loops(module, module.root()).ok()?;
    }
    Some(model.compile().ok()?.run(inputs))
}
