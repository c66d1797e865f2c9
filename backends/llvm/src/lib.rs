//! From the vector stage to LLVM IR, and on to machine code.
//!
//! The vector stage has made every decision but instruction selection and register allocation, so
//! the translation is one to one, once the ops that no CPU has are [expanded](rt_lowering::expand).
//! The code follows [`rt_runtime::abi`]: each function takes the
//! host first and returns a status, and weights, memory and threads all come from the host.

mod arithmetic;
mod control;
#[expect(unsafe_code, reason = "inkwell lacks two instructions, and leaves addresses unchecked")]
mod emitter;
mod entry;
#[expect(unsafe_code, reason = "vouches for the generated code")]
mod executable;
#[expect(unsafe_code, reason = "loads the user's libraries")]
mod external;
mod function;
mod host;
#[expect(unsafe_code, reason = "calls LLVM's C API")]
mod jit;
mod legality;
mod lines;
mod machine;
#[expect(unsafe_code, reason = "sets an option of LLVM's")]
mod masks;
mod math;
mod memory;
#[expect(unsafe_code, reason = "sets handlers of LLVM's and of C++'s")]
mod out_of_memory;
mod parallel;
mod perf_map;
mod plan;
mod scale;
mod types;
mod vector;

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use inkwell::GlobalVisibility;
use inkwell::context::Context as LlvmContext;
use inkwell::module::Module as LlvmModule;
use rt_ir::{Diagnostic, Module, Op, Result};
use rt_lowering::backend::{self, Backend, Options, SourceCode};
use rt_lowering::launches::launches_to_loops;
use rt_lowering::{Cpu, Target, expand};
use rt_runtime::Manifest;

use self::emitter::Emitter;
pub use self::executable::Executable;
use self::lines::LineTable;
use self::machine::Machine;
pub use self::out_of_memory::on_out_of_memory;
use self::plan::Plan;

/// What a diagnostic calls this back end.
const USER: &str = "the LLVM back end";

/// The back end for CPUs.
pub struct Llvm;

impl Backend for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn title(&self) -> &'static str {
        "LLVM"
    }

    fn is_default_for(&self, target: &Target) -> bool {
        matches!(target, Target::Cpu(_))
    }

    fn source(&self, module: &Module) -> Option<Result<SourceCode, Vec<Diagnostic>>> {
        Some(print(module).map(|text| SourceCode { language: "LLVM IR", text }))
    }

    fn compile(
        &self,
        module: Module,
        options: &Options,
    ) -> Result<Box<dyn backend::Executable>, Vec<Diagnostic>> {
        Ok(Box::new(compile(module, options)?))
    }

    fn cacheable(&self) -> Option<&dyn backend::Cacheable> {
        Some(self)
    }
}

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
    let (module, cpu) = prepare(module)?;
    let print = || {
        let plan = Plan::new(&module, &Options::default())?;
        let (context, machine) = (LlvmContext::create(), Machine::new(&cpu));
        let emitter = translate(&context, &machine, &plan, &plan.functions)?;
        Ok(printer(&machine, &emitter.module))
    };
    print().map_err(|error| vec![error])
}

/// Compiles `@main` of a module at the vector stage, on all cores, for the module's [`Cpu`].
///
/// The weights are moved into place. The module is dropped first, so that there are never two
/// copies of them.
pub fn compile(module: Module, options: &Options) -> Result<Executable, Vec<Diagnostic>> {
    Executable::compile(module, options)
}

/// Object files for a library. They define only hidden symbols.
#[non_exhaustive]
pub struct Objects {
    /// The contents of each file.
    pub files: Vec<Vec<u8>>,
    /// The symbol of the entry point.
    pub entry: String,
    /// What the code was compiled for.
    pub target: Cpu,
    /// What the numbers in the code stand for. A failure names its nodes.
    pub manifest: Manifest,
}

/// Compiles as [`compile`] does, but for any CPU. Every symbol starts with `prefix`, so that
/// several models can be linked together.
pub fn compile_objects(
    module: &Module,
    prefix: &str,
    options: &Options,
) -> Result<Objects, Vec<Diagnostic>> {
    let (module, target) = prepare(module)?;
    let compile = || {
        let plan = Plan::new(&module, options)?;
        let manifest = plan.manifest(with_node_names)?;
        let files = generate_objects(&target, &plan, Some(prefix), options)?;
        Ok(Objects { files, entry: format!("{prefix}_{}", entry::SYMBOL), target, manifest })
    };
    compile().map_err(|error| vec![error])
}

/// A copy of `module` in which every op has a translation, and the CPU to translate it for.
fn prepare(module: &Module) -> Result<(Module, Cpu), Vec<Diagnostic>> {
    let mut expanded = module.clone();
    launches_to_loops(&mut expanded, module.root()).map_err(|error| vec![error])?;
    legality::check(&expanded)?;
    let cpu = Cpu::of(module, USER).map_err(|error| vec![error])?;
    expand::in_place(&mut expanded, scale::scaling(&cpu))?;
    Ok((expanded, cpu))
}

/// The message of `failure`, for a reader who has no IR to see its place in.
fn with_node_names(failure: &Diagnostic) -> String {
    let nodes = failure.labels().iter().flat_map(|label| label.location.node_names());
    let is_named = |name: &rt_ir::Name| {
        let message = failure.message();
        message.starts_with(&format!("{name} ")) || message.contains(&format!("`{name}`"))
    };
    let nodes = nodes.filter(|name| !is_named(name));
    match nodes.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => failure.message().to_owned(),
        names => format!("{}, in {names}", failure.message()),
    }
}

/// Translates and tidies some of the plan's `functions`. The others are only declared.
fn translate<'c>(
    context: &'c LlvmContext,
    machine: &Machine,
    plan: &Plan,
    functions: &[Op],
) -> Result<Emitter<'c>> {
    let mut emitter = Emitter::new(context, "model");
    machine.describe(&emitter.module);
    emitter.line_table = plan.lines.as_ref().map(|lines| LineTable::new(&emitter, lines));
    for &op in functions {
        function::define(&emitter, plan, op)?;
        if plan.main == Some(op) {
            entry::define(&emitter, plan.module)?;
        }
    }
    if let Some(table) = emitter.line_table.take() {
        table.finish(&emitter);
    }
    machine.optimise(&emitter.module);
    masks::unmask_stores(&emitter);
    Ok(emitter)
}

/// One object file for each of the plan's units, in the units' order whichever thread made it.
fn generate_objects(
    target: &Cpu,
    plan: &Plan,
    prefix: Option<&str>,
    options: &Options,
) -> Result<Vec<Vec<u8>>> {
    let units = plan.units();
    let mut objects = vec![Vec::new(); units.len()];
    let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(units.len());
    let queue = Mutex::new(units.iter().zip(&mut objects));
    let finished = AtomicUsize::new(0);
    let work = || {
        let (optimising, unoptimising) = (Machine::new(target), Machine::unoptimising(target));
        let next = || queue.lock().ok()?.next();
        while let Some((unit, object)) = next() {
            let machine = if unit.is_glue { &unoptimising } else { &optimising };
            let context = LlvmContext::create();
            let emitter = translate(&context, machine, plan, &unit.functions)?;
            if let Some(prefix) = prefix {
                hide_symbols(&emitter.module, prefix);
            }
            *object = machine.object(&emitter.module);
            if let Some(progress) = &options.progress {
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
