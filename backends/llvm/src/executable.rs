//! Machine code in this process, with the threads that run it.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use inkwell::targets::TargetMachine;
use rt_ir::{Diagnostic, Module, Result};
use rt_lowering::backend::{
    self, Cacheable, ObjectCode, Options, Placement, Run, device_diagnostic,
};
use rt_runtime::abi::Entry;
use rt_runtime::state::Revision;
use rt_runtime::{Context, Kernel, Program, RunError, Tensor};

use crate::jit::Jit;
use crate::plan::Plan;
use crate::{Llvm, entry, external, generate_objects, machine, perf_map, prepare};

/// A compiled model. It needs nothing more from its module.
pub struct Executable {
    program: Program,
    /// One for each of [`Program::failures`].
    failures: Vec<Diagnostic>,
    threads: NonZeroUsize,
    /// There are as many contexts as there have been runs at one time.
    idle: Mutex<Vec<Context>>,
    /// The name of the program's device. Only one context has it open, so runs take turns.
    device: Option<String>,
}

impl Executable {
    pub(crate) fn compile(
        module: Module,
        options: &Options,
    ) -> Result<Executable, Vec<Diagnostic>> {
        let code = Llvm.generate(module, options)?;
        // SAFETY: it has just been generated.
        unsafe { Executable::link(code, options) }.map_err(|error| vec![error])
    }

    /// # Safety
    /// As for [`Cacheable::link`].
    unsafe fn link(code: ObjectCode, options: &Options) -> Result<Executable> {
        let ObjectCode { files, manifest, failures } = code;
        let jit = Jit::new(&files, options).map_err(link_error)?;
        if options.debug_info {
            perf_map::write(&jit, &files).map_err(link_error)?;
        }
        drop(files);
        let address = jit.address(entry::SYMBOL).map_err(link_error)?;
        // SAFETY: `entry::define` gave the symbol this type and the module's signature, and the
        // plan numbered all that the code refers to. That the vector stage stays within its
        // memrefs is that stage's contract, which `--check-accesses` enforces for a text.
        let program = unsafe {
            Program::new(std::mem::transmute::<*const (), Entry>(address), manifest, Box::new(jit))
        };
        release_free_memory();
        Executable::new(program, failures, options.threads, options.device.as_deref())
    }

    /// For code that was compiled earlier, such as a library's. Its failures have no place.
    pub fn of_program(program: Program, threads: Option<NonZeroUsize>) -> Result<Executable> {
        let failure = |message| Diagnostic::error("run::failed", message);
        let failures = program.failures().iter().map(failure).collect();
        let device = std::env::var("RT_DEVICE").ok().filter(|name| !name.is_empty());
        Executable::new(program, failures, threads, device.as_deref())
    }

    fn new(
        program: Program,
        failures: Vec<Diagnostic>,
        threads: Option<NonZeroUsize>,
        device: Option<&str>,
    ) -> Result<Executable> {
        let threads = match threads {
            _ if program.has_device() => NonZeroUsize::MIN,
            Some(threads) => threads,
            None => thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
        };
        let mut context = start_threads(threads)?;
        let device = context.open_device(&program, device).map_err(|it| device_diagnostic(&it))?;
        Ok(Executable { program, failures, threads, idle: Mutex::new(vec![context]), device })
    }

    /// The code and its weights.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The diagnostic for an `error` of this model's program. A failed check is reported at the op
    /// that made it.
    pub fn explain(&self, error: &RunError) -> Diagnostic {
        match error {
            RunError::Failed { failure, message } => {
                self.failures[*failure].clone().restated("run::failed", message)
            }
            RunError::Device { failure, error } => {
                let labels = failure.iter().flat_map(|&it| self.failures[it].labels());
                labels
                    .fold(device_diagnostic(error), |all, it| all.with_label(it.location, &it.text))
            }
            RunError::NoMemoryForCopy => Diagnostic::error("run::failed", error.to_string()),
            _ => Diagnostic::error("run::input", error.to_string()),
        }
    }

    fn with_context<T>(&self, run: impl FnOnce(&mut Context) -> Result<T, RunError>) -> Result<T> {
        if self.device.is_some() {
            return run(&mut self.idle()[0]).map_err(|error| self.explain(&error));
        }
        let context = self.idle().pop();
        let mut context = match context {
            Some(context) => context,
            None => start_threads(self.threads)?,
        };
        let outcome = run(&mut context);
        self.idle().push(context);
        outcome.map_err(|error| self.explain(&error))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Context>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cacheable for Llvm {
    fn environment(&self) -> String {
        // Code for the host is tuned for the very CPU.
        let cpu = TargetMachine::get_host_cpu_name();
        format!("LLVM {:?} on {}", inkwell::support::get_llvm_version(), cpu.to_string())
    }

    fn generate(&self, module: Module, options: &Options) -> Result<ObjectCode, Vec<Diagnostic>> {
        let (expanded, cpu) = prepare(&module)?;
        drop(module);
        let generate = || {
            machine::check_host_runs(&cpu)?;
            external::check_defined(&expanded, &options.shared_libraries)?;
            let plan = Plan::new(&expanded, options)?;
            let manifest = plan.manifest(|failure| failure.message().to_owned())?;
            let files = generate_objects(&cpu, &plan, None, options)?;
            Ok(ObjectCode { files, manifest, failures: plan.failures })
        };
        generate().map_err(|error| vec![error])
    }

    unsafe fn link(
        &self,
        code: ObjectCode,
        options: &Options,
    ) -> Result<Box<dyn backend::Executable>> {
        // SAFETY: the caller has promised the same.
        Ok(Box::new(unsafe { Executable::link(code, options) }?))
    }
}

impl backend::Executable for Executable {
    fn run(&self, inputs: &[Tensor]) -> Result<Run> {
        self.with_context(|context| {
            Ok(Run::new(context.run(&self.program, inputs)?, context.kernel_times()))
        })
    }

    fn run_into(&self, inputs: &[Tensor], outputs: &mut Vec<Tensor>) -> Result<()> {
        self.with_context(|context| context.run_into(&self.program, inputs, outputs))
    }

    fn step_into(
        &self,
        inputs: &[Tensor],
        revisions: &[Revision],
        outputs: &mut Vec<Tensor>,
    ) -> Result<()> {
        self.with_context(|context| context.step_into(&self.program, inputs, revisions, outputs))
    }

    fn trim(&self) {
        let mut idle = self.idle();
        idle.truncate(1);
        idle.iter_mut().for_each(Context::trim);
        release_free_memory();
    }

    fn placement(&self) -> Placement {
        match self.device.clone() {
            Some(name) => Placement::Device { name, kernels: Vec::new() },
            None => Placement::Threads(self.threads.get()),
        }
    }

    fn kernels(&self) -> &[Kernel] {
        self.program.kernels()
    }
}

/// Compiling leaves much free memory between blocks that are still in use, which glibc would keep.
fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it changes no memory that is allocated.
    unsafe {
        libc::malloc_trim(0);
    }
}

fn start_threads(threads: NonZeroUsize) -> Result<Context> {
    Context::new(threads).map_err(|error| {
        Diagnostic::error("run::failed", format!("cannot start {threads} threads: {error}"))
    })
}

fn link_error(message: String) -> Diagnostic {
    Diagnostic::error("run::failed", format!("cannot load the compiled code: {}", message.trim()))
}
