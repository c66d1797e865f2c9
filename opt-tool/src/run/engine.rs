//! The ways to run a module.

use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use clap::ValueEnum;
use rt_dialects::func;
use rt_ir::{Diagnostic, Module, Result};
use rt_lowering::{Stage, llvm};
use rt_runtime::{Context, Kernel, Tensor};

use super::{RunFlags, device};
use crate::progress::Progress;
use crate::session::{Outcome, Session};

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Backend {
    /// Our own lowering to LLVM
    #[default]
    Llvm,
    /// Upstream MLIR's lowering and execution engine, on one thread, as a check of ours
    Upstream,
}

impl Backend {
    /// Refuses what this backend cannot do, before any work is done.
    pub fn check(self, profile: bool) -> Result<()> {
        match self {
            Backend::Upstream if profile => {
                Err(Diagnostic::error("run::usage", "--profile needs our own backend"))
            }
            Backend::Upstream => rt_upstream::check_available(),
            Backend::Llvm => Ok(()),
        }
    }
}

/// A context of so many threads, or else of one for each core.
pub fn start_threads(threads: Option<NonZeroUsize>) -> Result<(Context, NonZeroUsize)> {
    let threads =
        threads.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    Context::new(threads).map(|context| (context, threads)).map_err(|error| {
        Diagnostic::error("run::failed", format!("cannot start {threads} threads: {error}"))
    })
}

pub enum Engine {
    Interpreter(Box<Module>),
    Compiled { executable: Box<llvm::Executable>, context: Context, threads: NonZeroUsize },
    Upstream(rt_upstream::Executable),
    OpenCl(Box<rt_opencl::Executable>),
}

impl Engine {
    /// Lowers and compiles `module` as far as the flags ask.
    pub fn new(
        session: &mut Session,
        mut module: Module,
        inputs: &[Tensor],
        flags: &RunFlags,
    ) -> Outcome<Engine> {
        let (present, goal) = (Stage::of(&module), flags.interpret.unwrap_or(Stage::Vector));
        if present > goal {
            let [present, goal] = [present, goal].map(Stage::name);
            let message =
                format!("this file is at the {present} stage, and cannot be raised to {goal}");
            let error = Diagnostic::error("run::stage", message);
            return Err(session.refuse([error.with_help(format!("use --interpret={present}"))]));
        }
        let device = device::choose(session, &module, flags)?;
        session.lower(&mut module, goal)?;
        if let Some(device) = device {
            if session.is_unchecked {
                rehearse_on_cpu(session, module.clone(), inputs, flags)?;
            }
            return device::compile(session, &module, device, flags).map(Engine::OpenCl);
        }
        // At the vector stage, the interpreter checks each access itself.
        if flags.interpret != Some(Stage::Vector) {
            session.check_accesses(&mut module)?;
        }
        if flags.interpret.is_some() {
            return Ok(Engine::Interpreter(Box::new(module)));
        }
        if flags.backend == Backend::Upstream {
            let executable = session.timed("Upstream", |_| rt_upstream::compile(&module));
            return executable.map(Engine::Upstream).map_err(|errors| session.refuse(errors));
        }

        let mut options = llvm::Options::default();
        options.profile = flags.profile;
        let executable = session.timed("LLVM", |_| {
            Progress::generating_code(options, |options| llvm::compile(module, options))
        });
        let executable = executable.map_err(|errors| session.refuse(errors))?;
        session.check(Engine::compiled(executable, flags))
    }

    pub fn compiled(executable: llvm::Executable, flags: &RunFlags) -> Result<Engine> {
        let (context, threads) = start_threads(flags.threads)?;
        Ok(Engine::Compiled { executable: Box::new(executable), context, threads })
    }

    pub fn run(&mut self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        match self {
            Engine::Interpreter(module) => func::interpret(module, inputs),
            Engine::Compiled { executable, context, .. } => executable.run(context, inputs),
            Engine::Upstream(executable) => executable.run(inputs),
            Engine::OpenCl(executable) => executable.run(inputs),
        }
    }

    pub fn threads(&self) -> usize {
        match self {
            Engine::Compiled { threads, .. } => threads.get(),
            _ => 1,
        }
    }

    /// The kernels that are being profiled.
    pub fn kernels(&self) -> &[Kernel] {
        match self {
            Engine::Compiled { executable, .. } => executable.program().kernels(),
            Engine::OpenCl(executable) => executable.steps(),
            _ => &[],
        }
    }

    /// What runs on an OpenCL device, if anything does.
    pub fn on_device(&self) -> Option<&rt_opencl::Executable> {
        if let Engine::OpenCl(executable) = self { Some(executable) } else { None }
    }

    /// How long each of them took in the last run.
    pub fn kernel_times(&self) -> Vec<Duration> {
        match self {
            Engine::Compiled { context, .. } => context.kernel_times(),
            Engine::OpenCl(executable) => executable.times().to_vec(),
            _ => Vec::new(),
        }
    }
}

/// A kernel on a device cannot stop with a diagnostic, so its accesses are checked in a run here.
fn rehearse_on_cpu(
    session: &mut Session,
    mut module: Module,
    inputs: &[Tensor],
    flags: &RunFlags,
) -> Outcome {
    session.check_accesses(&mut module)?;
    let executable = llvm::compile(module, llvm::Options::default());
    let executable = executable.map_err(|errors| session.refuse(errors))?;
    let outputs = Engine::compiled(executable, flags).and_then(|mut engine| engine.run(inputs));
    session.check(outputs).map(drop)
}
