//! From the vector stage to LLVM IR, and on to machine code in this process.
//!
//! The vector stage has made every decision but instruction selection and register allocation, so
//! the translation is one to one. The code follows [`rt_runtime::abi`]: each function takes the
//! host first and returns a status, and weights, memory and threads all come from the host.

mod arithmetic;
mod control;
#[expect(unsafe_code, reason = "inkwell lacks two instructions, and leaves addresses unchecked")]
mod emitter;
mod entry;
mod function;
mod host;
#[expect(unsafe_code, reason = "calls LLVM's C API")]
mod jit;
mod legality;
mod machine;
mod math;
mod memory;
mod parallel;
mod plan;
mod transcendental;
mod types;
mod vector;

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::thread;

use inkwell::context::Context as LlvmContext;
use rt_dialects::func;
use rt_ir::{Diagnostic, Module, Op, Result};
use rt_runtime::abi::Entry;
use rt_runtime::{Context, Manifest, Program, RunError, Tensor};

use self::emitter::Emitter;
use self::jit::Jit;
use self::machine::Machine;
pub(crate) use self::machine::host_has;
use self::plan::Plan;
use crate::Target;

/// The LLVM IR of a module at the vector stage, as it goes to the code generator.
pub fn print(module: &Module) -> Result<String, Vec<Diagnostic>> {
    legality::check(module)?;
    let print = || {
        let plan = Plan::new(module, false)?;
        let (context, machine) = (LlvmContext::create(), Machine::new(&Target::of(module)?));
        let emitter = translate(&context, &machine, &plan, &plan.functions)?;
        Ok(emitter.module.to_string())
    };
    print().map_err(|error| vec![error])
}

/// How to compile.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Time each call that `@main` makes, for [`Context::kernel_times`].
    pub profile: bool,
}

/// Compiles `@main` of a module at the vector stage, on all cores, for the module's [`Target`].
pub fn compile(module: &Module, options: Options) -> Result<Executable, Vec<Diagnostic>> {
    legality::check(module)?;
    Executable::new(module, options).map_err(|error| vec![error])
}

/// A compiled model. It needs nothing more from its module.
pub struct Executable {
    program: Program,
    /// One for each of [`Program::failures`].
    failures: Vec<Diagnostic>,
}

impl Executable {
    #[expect(unsafe_code, reason = "vouches for the generated code")]
    fn new(module: &Module, options: Options) -> Result<Executable> {
        let target = Target::of(module)?;
        machine::check_host_runs(&target)?;
        let signature = func::signature(module)?;
        let plan = Plan::new(module, options.profile)?;
        let weights = plan.load_weights()?;

        let jit = Jit::new(&generate_objects(&target, &plan)?).map_err(link_error)?;
        let address = jit.address(entry::SYMBOL).map_err(link_error)?;
        let Plan { failures, kernels, .. } = plan;
        let messages = failures.iter().map(|failure| failure.message().to_owned()).collect();
        let manifest = Manifest { signature, weights, failures: messages, kernels };
        // SAFETY: `entry::define` gave the symbol this type and the module's signature, and the
        // plan numbered all that the code refers to. That the vector stage stays within its
        // memrefs is that stage's contract, which its interpreter checks.
        let program = unsafe {
            Program::new(std::mem::transmute::<*const (), Entry>(address), manifest, Box::new(jit))
        };
        Ok(Executable { program, failures })
    }

    /// The code and its weights.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Runs the model. A failed check is reported at the op that made it.
    pub fn run(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        context.run(&self.program, inputs).map_err(|error| match error {
            RunError::Failed { failure, .. } => self.failures[failure].clone(),
            _ => Diagnostic::error("run::input", error.to_string()),
        })
    }
}

/// Translates and tidies some of the plan's `functions`. The others are only declared.
fn translate<'c>(
    context: &'c LlvmContext,
    machine: &Machine,
    plan: &Plan,
    functions: &[Op],
) -> Result<Emitter<'c>> {
    let emitter = Emitter::new(context, "model");
    machine.describe(&emitter.module);
    for &op in functions {
        function::define(&emitter, plan, op)?;
        if plan.main == Some(op) {
            entry::define(&emitter, plan.module)?;
        }
    }
    machine.optimise(&emitter.module);
    Ok(emitter)
}

/// One object file for each of the plan's units, in the units' order whichever thread made it.
fn generate_objects(target: &Target, plan: &Plan) -> Result<Vec<Vec<u8>>> {
    let units = plan.units();
    let mut objects = vec![Vec::new(); units.len()];
    let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(units.len());
    let queue = Mutex::new(units.iter().zip(&mut objects));
    let work = || {
        let machine = Machine::new(target);
        let next = || queue.lock().ok()?.next();
        while let Some((functions, object)) = next() {
            let context = LlvmContext::create();
            *object = machine.object(&translate(&context, &machine, plan, functions)?.module);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let join = |helper: thread::ScopedJoinHandle<_>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        work().and(helpers.into_iter().try_for_each(join))
    })?;
    Ok(objects)
}

fn link_error(message: String) -> Diagnostic {
    Diagnostic::error("run::failed", format!("cannot load the compiled code: {}", message.trim()))
}
