//! What the tools do, as calls that print nothing. This is for the Python package, and is not
//! a stable interface.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use clap::{Args, Command, FromArgMatches};
use rt_dialects::func;
use rt_ir::{Diagnostic, Expr, Location, Module, Source};
use rt_lowering::llvm::{self, Executable};
use rt_lowering::{Stage, Target};
use rt_parser::{ParseOptions, PrintOptions};
use rt_passes::{Observer, PassReport, PassRun, Pipeline};
use rt_runtime::{Context, OutOfMemory, RunError, Signature, Tensor};

use crate::Toolkit;
use crate::arrays::{self, Origin};
use crate::compile::library::{Library, Linkage, misuse, require_cpu};
use crate::flags::ModelFlags;
use crate::load::Request;
use crate::run;

/// Why a call was refused.
#[derive(Debug)]
pub struct Refusal {
    /// The code of the first diagnostic.
    pub code: &'static str,
    /// All the diagnostics, as the tools draw them.
    pub text: String,
}

type Result<T> = std::result::Result<T, Refusal>;

fn refusal(errors: impl IntoIterator<Item = Diagnostic>, source: Option<&Arc<Source>>) -> Refusal {
    let errors = Vec::from_iter(errors);
    let text: String = errors.iter().map(|it| it.render(source.map(Arc::as_ref), false)).collect();
    Refusal { code: errors.first().map_or("", Diagnostic::code), text: text.trim_end().into() }
}

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Refusal {
        refusal([error], None)
    }
}

impl From<OutOfMemory> for Refusal {
    fn from(error: OutOfMemory) -> Refusal {
        crate::memory::diagnostic(error).into()
    }
}

/// How to load a model: the flags of the same names.
#[derive(Default)]
pub struct LoadOptions {
    /// `--input-shape`.
    pub input_shapes: Vec<(String, Vec<Expr>)>,
    /// What inputs will hold, for an importer to read where a shape depends on it.
    pub input_values: Vec<(String, Tensor)>,
    /// `--output`.
    pub outputs: Vec<String>,
    /// `--target`.
    pub target: Option<String>,
}

/// A verified module. Passes give a new one, so a failure spoils nothing.
#[derive(Clone)]
pub struct Ir {
    module: Module,
    /// Whether it is from a text with loops or buffers, whose accesses have not been checked.
    is_unchecked: bool,
    /// The warnings of the passes that made it, as the tools draw them.
    pub warnings: Vec<String>,
}

impl Ir {
    /// Imports or parses the file at `path`.
    pub fn load(path: &Path, options: LoadOptions) -> Result<Ir> {
        let no_flags = ModelFlags::augment_args(Command::new("")).get_matches_from([""]);
        let mut flags = ModelFlags::from_arg_matches(&no_flags).expect("every flag has a default");
        (flags.input_shapes, flags.outputs) = (options.input_shapes, options.outputs);
        flags.target = options.target.as_deref().map(Target::named).transpose()?;
        let mut request = Request::open(path)?;
        request.input_values = options.input_values;
        let read = request.read(&Toolkit::default(), &flags);
        let mut ir =
            Ir::verified(read.map_err(|errors| refusal(errors, request.source().as_ref()))?)?;
        request.adapt(&mut ir.module, &flags).map_err(|error| ir.refuse([error]))?;
        Ok(ir)
    }

    /// Parses MLIR `text`.
    pub fn parse(text: String) -> Result<Ir> {
        let source = Arc::new(Source { name: "<text>".into(), text });
        let parsed =
            rt_parser::parse(&source, &Toolkit::default().dialects, &ParseOptions::default());
        Ir::verified(parsed.map_err(|errors| refusal(errors, Some(&source)))?)
    }

    fn verified(module: Module) -> Result<Ir> {
        let ir =
            Ir { is_unchecked: rt_lowering::has_accesses(&module), module, warnings: Vec::new() };
        rt_ir::verify(&ir.module).map_err(|errors| ir.refuse(errors))?;
        Ok(ir)
    }

    /// The stage that it is at.
    pub fn stage(&self) -> Stage {
        Stage::of(&self.module)
    }

    /// The inputs and outputs of `@main`.
    pub fn signature(&self) -> Result<Signature> {
        func::signature(&self.module).map_err(|error| self.refuse([error]))
    }

    /// The result of the passes in `pipeline`, which is written as for `--pass-pipeline`.
    pub fn run_passes(&self, pipeline: &str) -> Result<Ir> {
        let toolkit = Toolkit::default();
        let passes =
            Pipeline::parse(pipeline, &toolkit.passes, &toolkit.dialects).map_err(|error| {
                refusal(
                    [error],
                    Some(&Arc::new(Source { name: "pipeline".into(), text: pipeline.into() })),
                )
            })?;
        let (mut module, mut warnings) = (self.module.clone(), Warnings::default());
        passes.run(&mut module, &mut warnings).map_err(|errors| self.refuse(errors))?;
        // Passes pack weights on another thread, for which a forked child would wait for ever.
        module.weights().for_each(|(_, blob)| _ = blob.first());
        Ok(Ir { module, is_unchecked: self.is_unchecked, warnings: warnings.0 })
    }

    /// The module, with checks of any accesses that a text brought.
    fn checked(&self) -> Result<Cow<'_, Ir>> {
        if !self.is_unchecked {
            return Ok(Cow::Borrowed(self));
        }
        Ok(Cow::Owned(Ir { is_unchecked: false, ..self.run_passes("check-accesses")? }))
    }

    /// The module at `stage`.
    pub fn lower(&self, stage: Stage) -> Result<Ir> {
        if self.stage() > stage {
            let [present, goal] = [self.stage(), stage].map(Stage::name);
            let message =
                format!("this module is at the {present} stage, and cannot be raised to {goal}");
            return Err(Diagnostic::error("run::stage", message).into());
        }
        let pipeline = rt_lowering::pipeline(&self.module, stage);
        // Buffers no longer show which elements a nest had to write.
        if stage == Stage::Vector && self.stage() < stage {
            return self.checked()?.run_passes(&pipeline);
        }
        self.run_passes(&pipeline)
    }

    /// Its text, which can be read back if it has the weights.
    pub fn text(&self, with_weights: bool) -> String {
        let options = PrintOptions::default();
        let options = if with_weights { options } else { options.without_weights() };
        rt_parser::print_op(&self.module, self.module.root(), &options)
    }

    /// The LLVM IR of a module at the vector stage.
    pub fn llvm_ir(&self) -> Result<String> {
        llvm::print(&self.checked()?.module).map_err(|errors| self.refuse(errors))
    }

    /// The assembly code of a module at the vector stage.
    pub fn assembly(&self) -> Result<String> {
        llvm::print_assembly(&self.checked()?.module).map_err(|errors| self.refuse(errors))
    }

    /// Runs the module's own stage in the reference interpreter.
    pub fn interpret(&self, given: &[(String, Tensor)]) -> Result<Vec<Tensor>> {
        let inputs = self.places()?.arrange(&self.signature()?, given)?;
        func::interpret(&self.checked()?.module, &inputs).map_err(|error| self.refuse([error]))
    }

    /// Compiles a module at the vector stage. `None` asks for one thread for each core.
    pub fn compile(&self, threads: Option<NonZeroUsize>) -> Result<Compiled> {
        require_cpu(&self.module)?;
        let executable = llvm::compile(&self.checked()?.module, llvm::Options::default());
        Compiled::new(executable.map_err(|errors| self.refuse(errors))?, self.places()?, threads)
    }

    /// Writes a module at the vector stage as a library and a header, as `rt-compile` does.
    pub fn write_library(&self, path: &Path, name: Option<&str>, cc: Option<&str>) -> Result<()> {
        let linkage =
            Linkage::of(path).ok_or_else(|| misuse("a library's name ends in .so or .a"))?;
        let pending = Library::new(path, linkage, name, None)?.prepare(&self.module, cc)?;
        let objects = pending.compile(&self.checked()?.module, llvm::Options::default());
        Ok(pending.link(&objects.map_err(|errors| self.refuse(errors))?)?)
    }

    fn places(&self) -> Result<Places> {
        let module = &self.module;
        let (_, main) = func::main(module).map_err(|error| self.refuse([error]))?;
        let arguments = module.arguments(module.entry_block(main.body)).iter();
        let inputs = arguments.map(|&argument| module.value_location(argument)).collect();
        Ok(Places { source: module.source().cloned(), inputs })
    }

    fn refuse(&self, errors: impl IntoIterator<Item = Diagnostic>) -> Refusal {
        refusal(errors, self.module.source())
    }
}

#[derive(Default)]
struct Warnings(Vec<String>);

impl Observer for Warnings {
    fn after(&mut self, _: &PassRun, module: &Module, report: &PassReport) {
        let warnings = report.notices.iter().filter(|notice| notice.pass().is_none());
        self.0.extend(warnings.map(|warning| refusal([warning.clone()], module.source()).text));
    }
}

/// What diagnostics quote once the module, and its copy of the weights, has gone.
#[derive(Default)]
struct Places {
    source: Option<Arc<Source>>,
    inputs: Vec<Location>,
}

impl Places {
    /// The `given` tensors in the model's order, if they fit it.
    fn arrange(&self, signature: &Signature, given: &[(String, Tensor)]) -> Result<Vec<Tensor>> {
        let inputs = arrays::in_order(signature, given, Origin::Python)?;
        let Err(error) = signature.check(&inputs) else { return Ok(inputs) };
        let mut diagnostic = Diagnostic::error("run::input", error.to_string());
        if let RunError::Input { position, .. } = error
            && let Some(&location) = self.inputs.get(position)
        {
            diagnostic = diagnostic.with_label(location, "this input");
        }
        let fix = arrays::fix(signature, &inputs, &error, Origin::Python);
        let diagnostic = fix.into_iter().fold(diagnostic, Diagnostic::with_help);
        Err(refusal([diagnostic], self.source.as_ref()))
    }
}

/// Machine code that any number of threads may run at once.
pub struct Compiled {
    executable: Executable,
    places: Places,
    threads: Option<NonZeroUsize>,
    /// There are as many contexts as there have been runs at one time.
    idle: Mutex<Vec<Context>>,
}

impl Compiled {
    /// Loads a shared library that `rt-compile` wrote. Like any library, it must be trusted.
    pub fn load(path: &Path, threads: Option<NonZeroUsize>) -> Result<Compiled> {
        Compiled::new(run::load_library(path)?, Places::default(), threads)
    }

    fn new(
        executable: Executable,
        places: Places,
        threads: Option<NonZeroUsize>,
    ) -> Result<Compiled> {
        let idle = Mutex::new(vec![run::start_threads(threads)?.0]);
        Ok(Compiled { executable, places, threads, idle })
    }

    /// The inputs and outputs.
    pub fn signature(&self) -> &Signature {
        self.executable.program().signature()
    }

    /// Runs the model. No two outputs share memory, and none shares an input's.
    pub fn run(&self, given: &[(String, Tensor)]) -> Result<Vec<Tensor>> {
        let inputs = self.places.arrange(self.signature(), given)?;
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let context = idle().pop();
        let mut context =
            context.map_or_else(|| run::start_threads(self.threads).map(|it| it.0), Ok)?;
        let outputs = self.executable.run(&mut context, &inputs);
        idle().push(context);
        outputs.map_err(|error| refusal([error], self.places.source.as_ref()))
    }
}
