//! From the vector stage to LLVM IR, and on to machine code.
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
#[expect(unsafe_code, reason = "sets an option of LLVM's")]
mod masks;
mod math;
mod memory;
#[expect(unsafe_code, reason = "sets handlers of LLVM's and of C++'s")]
mod out_of_memory;
mod parallel;
mod plan;
mod transcendental;
mod types;
mod vector;

use std::borrow::Borrow;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use inkwell::GlobalVisibility;
use inkwell::context::Context as LlvmContext;
use inkwell::module::Module as LlvmModule;
use rt_ir::{Diagnostic, Module, Op, Result};
use rt_runtime::abi::Entry;
use rt_runtime::{Context, Manifest, Program, RunError, Tensor};

use self::emitter::Emitter;
use self::jit::Jit;
use self::machine::Machine;
pub use self::out_of_memory::on_out_of_memory;
use self::plan::Plan;
use crate::Target;

/// The LLVM IR of a module at the vector stage, as it goes to the code generator.
pub fn print(module: &Module) -> Result<String, Vec<Diagnostic>> {
    print_with(module, |_, translated| translated.to_string())
}

/// The assembly code of a module at the vector stage.
pub fn print_assembly(module: &Module) -> Result<String, Vec<Diagnostic>> {
    print_with(module, Machine::assembly)
}

fn print_with(
    module: &Module,
    printer: fn(&Machine, &LlvmModule) -> String,
) -> Result<String, Vec<Diagnostic>> {
    legality::check(module)?;
    let print = || {
        let plan = Plan::new(module, false)?;
        let (context, machine) = (LlvmContext::create(), Machine::new(&Target::of(module)?));
        let emitter = translate(&context, &machine, &plan, &plan.functions)?;
        Ok(printer(&machine, &emitter.module))
    };
    print().map_err(|error| vec![error])
}

/// How to compile.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Time each call that `@main` makes, for [`Context::kernel_times`].
    pub profile: bool,
    /// Is told how many units have been compiled, and of how many, on the thread that finished one.
    pub progress: Option<&'a (dyn Fn(usize, usize) + Sync)>,
}

/// Compiles `@main` of a module at the vector stage, on all cores, for the module's [`Target`].
///
/// The weights are moved into place. A module that is given by value is dropped first, so that
/// there are never two copies of them.
pub fn compile(
    module: impl Borrow<Module>,
    options: Options,
) -> Result<Executable, Vec<Diagnostic>> {
    legality::check(module.borrow())?;
    Executable::new(module, options).map_err(|error| vec![error])
}

/// Object files for a library. They define only hidden symbols.
#[non_exhaustive]
#[doc(hidden)]
pub struct Objects {
    /// The contents of each file.
    pub files: Vec<Vec<u8>>,
    /// The symbol of the [`Entry`].
    pub entry: String,
    /// What the code was compiled for.
    pub target: Target,
    /// What the numbers in the code stand for. A failure names its nodes.
    pub manifest: Manifest,
}

/// Compiles as [`compile`] does, but for any target. Every symbol starts with `prefix`, so that
/// several models can be linked together.
#[doc(hidden)]
pub fn compile_objects(
    module: &Module,
    prefix: &str,
    options: Options,
) -> Result<Objects, Vec<Diagnostic>> {
    legality::check(module)?;
    let compile = || {
        let (target, plan) = (Target::of(module)?, Plan::new(module, options.profile)?);
        let manifest = plan.manifest(with_node_names)?;
        let files = generate_objects(&target, &plan, Some(prefix), options)?;
        Ok(Objects { files, entry: format!("{prefix}_{}", entry::SYMBOL), target, manifest })
    };
    compile().map_err(|error| vec![error])
}

/// The message of `failure`, for a reader who has no IR to see its place in.
fn with_node_names(failure: &Diagnostic) -> String {
    let nodes = failure.labels().iter().flat_map(|label| label.location.node_names());
    let nodes = nodes.filter(|name| !failure.message().starts_with(&format!("{name} ")));
    match nodes.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => failure.message().to_owned(),
        names => format!("{}, in {names}", failure.message()),
    }
}

/// A compiled model. It needs nothing more from its module.
pub struct Executable {
    program: Program,
    /// One for each of [`Program::failures`].
    failures: Vec<Diagnostic>,
}

impl Executable {
    #[expect(unsafe_code, reason = "vouches for the generated code")]
    fn new(module: impl Borrow<Module>, options: Options) -> Result<Executable> {
        let target = Target::of(module.borrow())?;
        machine::check_host_runs(&target)?;
        let plan = Plan::new(module.borrow(), options.profile)?;
        let manifest = plan.manifest(|failure| failure.message().to_owned())?;
        let jit =
            Jit::new(&generate_objects(&target, &plan, None, options)?).map_err(link_error)?;
        let address = jit.address(entry::SYMBOL).map_err(link_error)?;
        let failures = plan.failures;
        drop(module);
        // SAFETY: `entry::define` gave the symbol this type and the module's signature, and the
        // plan numbered all that the code refers to. That the vector stage stays within its
        // memrefs is that stage's contract, which `--check-accesses` enforces for a text.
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
        context.run(&self.program, inputs).map_err(|error| self.explain(&error))
    }

    /// The diagnostic for an `error` of this model's program.
    pub fn explain(&self, error: &RunError) -> Diagnostic {
        match error {
            &RunError::Failed { failure, .. } => self.failures[failure].clone(),
            RunError::NoMemoryForCopy => Diagnostic::error("run::failed", error.to_string()),
            _ => Diagnostic::error("run::input", error.to_string()),
        }
    }
}

/// For code that was compiled earlier, such as a library's. Its failures have no place.
impl From<Program> for Executable {
    fn from(program: Program) -> Executable {
        let failure = |message| Diagnostic::error("run::failed", message);
        Executable { failures: program.failures().iter().map(failure).collect(), program }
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
    masks::unmask_stores(&emitter);
    Ok(emitter)
}

/// One object file for each of the plan's units, in the units' order whichever thread made it.
fn generate_objects(
    target: &Target,
    plan: &Plan,
    prefix: Option<&str>,
    options: Options,
) -> Result<Vec<Vec<u8>>> {
    let units = plan.units();
    let mut objects = vec![Vec::new(); units.len()];
    let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(units.len());
    let queue = Mutex::new(units.iter().zip(&mut objects));
    let finished = AtomicUsize::new(0);
    let work = || {
        let machine = Machine::new(target);
        let next = || queue.lock().ok()?.next();
        while let Some((functions, object)) = next() {
            let context = LlvmContext::create();
            let emitter = translate(&context, &machine, plan, functions)?;
            if let Some(prefix) = prefix {
                hide_symbols(&emitter.module, prefix);
            }
            *object = machine.object(&emitter.module);
            if let Some(progress) = options.progress {
                progress(finished.fetch_add(1, Ordering::Relaxed) + 1, units.len());
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        // If a thread cannot be started, the others take its units.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads).map_while(start).collect();
        let join = |helper: thread::ScopedJoinHandle<_>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        work().and(helpers.into_iter().try_for_each(join))
    })?;
    Ok(objects)
}

/// Hides and prefixes the names by which units call each other. Those of libm stay as they are.
fn hide_symbols(module: &LlvmModule, prefix: &str) {
    for function in module.get_functions() {
        let name = function.get_name().to_string_lossy().into_owned();
        if name.starts_with("rt.") || name == entry::SYMBOL {
            function.as_global_value().set_name(&format!("{prefix}_{name}"));
            function.as_global_value().set_visibility(GlobalVisibility::Hidden);
        }
    }
}

fn link_error(message: String) -> Diagnostic {
    Diagnostic::error("run::failed", format!("cannot load the compiled code: {}", message.trim()))
}
