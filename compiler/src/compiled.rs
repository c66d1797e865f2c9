//! A model that is ready to run.

mod session;

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use rt_dialects::func;
use rt_ir::{Diagnostic, Module};
use rt_lowering::Stage;
use rt_lowering::backend::{Executable, Placement, Run};
use rt_runtime::library::{self, LoadError};
use rt_runtime::state::States;
use rt_runtime::{Kernel, Signature, Tensor};

use crate::cache::{Cache, CacheUse};
use crate::error::{Result, catch};
use crate::inputs;
use crate::interface::Interface;
use crate::library::Linkage;

pub use self::session::Session;

/// How to compile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// What runs the model.
    pub engine: Engine,
    /// How many threads each run computes on. The default is one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Whether to time each kernel.
    pub profile: bool,
    /// For a GPU target, the device: its number, or part of its name. The default is the first GPU.
    pub device: Option<String>,
    /// The libraries that have the external functions which a program calls. They must be trusted,
    /// and so must the program.
    pub shared_libraries: Vec<std::path::PathBuf>,
    /// A file to write the vector stage to. The code then has names in `perf` and `gdb`, and line
    /// tables that point into that file.
    pub debug_text: Option<std::path::PathBuf>,
    /// Where code for a CPU is looked for and kept. A listener sees no passes that a hit spares.
    pub cache: Option<Cache>,
}

/// What runs a model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The usual back end for the model's target.
    #[default]
    Default,
    /// The back end with this name.
    Backend(String),
    /// The reference interpreter, on the model at this stage.
    Interpreter(Stage),
}

/// Code with its weights. Any number of threads may run it at once, and clones share it.
#[derive(Clone)]
pub struct CompiledModel {
    executable: Arc<dyn Executable>,
    /// The same code for the CPU, with its accesses checked. It runs first, if the model is from a
    /// text that may have been edited, and its own kernels cannot stop with a diagnostic.
    checked: Option<Arc<dyn Executable>>,
    interface: Arc<Interface>,
    cache_use: CacheUse,
}

/// A model with inputs that have been found to fit it, to be run on them any number of times.
pub struct Bound<'a> {
    model: &'a CompiledModel,
    inputs: Cow<'a, [Tensor]>,
}

impl CompiledModel {
    pub(crate) fn new(
        interface: Interface,
        executable: Box<dyn Executable>,
        checked: Option<Box<dyn Executable>>,
    ) -> CompiledModel {
        let (executable, checked) = (executable.into(), checked.map(Arc::from));
        CompiledModel {
            executable,
            checked,
            interface: Arc::new(interface),
            cache_use: CacheUse::Off,
        }
    }

    pub(crate) fn with_cache_use(self, cache_use: CacheUse) -> CompiledModel {
        CompiledModel { cache_use, ..self }
    }

    /// Loads a shared library that rt wrote, to run on so many `threads`.
    ///
    /// # Safety
    /// This runs the library's code, which must be trusted.
    #[expect(unsafe_code, reason = "runs the machine code that the caller names")]
    pub unsafe fn load_library(
        path: &Path,
        threads: Option<NonZeroUsize>,
    ) -> Result<CompiledModel> {
        if Linkage::of(path) == Some(Linkage::Static) {
            let message = format!("cannot load `{}`: it is a static library", path.display());
            return Err(Diagnostic::error("file::read", message)
                .with_help("compile the model to a .so")
                .into());
        }
        // SAFETY: the caller trusts the library.
        let program = unsafe { library::load(path) }.map_err(|error| match error {
            LoadError::Cpu(message) => Diagnostic::error("run::target", message),
            _ => Diagnostic::error("file::read", error.to_string()),
        })?;
        let interface = Interface::default().with_ports(program.signature().clone());
        let executable = rt_llvm::Executable::of_program(program, threads)?;
        Ok(CompiledModel::new(interface, Box::new(executable), None))
    }

    /// The inputs and outputs, other than those for states.
    pub fn signature(&self) -> &Signature {
        &self.interface.own
    }

    /// A session, whose states are empty along any open axis, and else zeros.
    pub fn start(&self) -> Session {
        Session::new(self.clone())
    }

    /// Runs the model on `inputs`, which are in its order, and gives its outputs. With states,
    /// that is the first step of a session.
    pub fn run(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        Ok(self.bind(inputs)?.run()?.outputs)
    }

    /// Like [`CompiledModel::run`], for inputs that are given by name.
    pub fn run_named(&self, inputs: &[(impl AsRef<str>, Tensor)]) -> Result<Vec<Tensor>> {
        self.run(&inputs::in_order(self.signature(), inputs)?)
    }

    /// Checks `inputs` once, for runs that are repeated or profiled.
    pub fn bind<'a>(&'a self, inputs: &'a [Tensor]) -> Result<Bound<'a>> {
        self.interface.check_own(inputs)?;
        let (signature, mut inputs) = (&self.interface.step, Cow::Borrowed(inputs));
        if !signature.states.is_empty() {
            let mut arguments = Vec::new();
            catch(|| States::new(signature).lend(signature, &inputs, true, &mut arguments))?;
            inputs = Cow::Owned(arguments);
        }
        if let Some(checked) = &self.checked {
            self.execute(&**checked, &inputs)?;
        }
        Ok(Bound { model: self, inputs })
    }

    /// Whether its code came from the [`Cache`].
    pub fn cache_use(&self) -> CacheUse {
        self.cache_use
    }

    /// Frees the memory that it keeps for later runs. They allocate it again.
    pub fn trim(&self) {
        self.executable.trim();
    }

    /// Where it computes.
    pub fn placement(&self) -> Placement {
        self.executable.placement()
    }

    /// The kernels that are timed; none unless it was compiled with [`CompileOptions::profile`].
    pub fn kernels(&self) -> &[Kernel] {
        self.executable.kernels()
    }

    /// Runs `@main` on all its `arguments`, in the memory of earlier `results`.
    fn execute_into(
        &self,
        arguments: &[Tensor],
        states: &States,
        results: &mut Vec<Tensor>,
    ) -> Result<()> {
        self.interface.check_states(arguments)?;
        if let Some(checked) = &self.checked {
            self.execute(&**checked, arguments)?;
        }
        let outcome = catch(|| self.executable.step_into(arguments, states.revisions(), results));
        outcome.map_err(|error| self.interface.explain(error, arguments))
    }

    fn execute(&self, executable: &dyn Executable, inputs: &[Tensor]) -> Result<Run> {
        catch(|| executable.run(inputs)).map_err(|error| self.interface.explain(error, inputs))
    }
}

impl Bound<'_> {
    /// Runs the model once.
    pub fn run(&self) -> Result<Run> {
        let mut run = self.model.execute(&*self.model.executable, &self.inputs)?;
        run.outputs.truncate(self.model.signature().outputs.len());
        Ok(run)
    }
}

/// The reference interpreter, as something to run.
pub(crate) struct Interpreted(pub Module);

impl Executable for Interpreted {
    fn run(&self, inputs: &[Tensor]) -> rt_ir::Result<Run> {
        Ok(Run::new(func::interpret(&self.0, inputs)?, Vec::new()))
    }
}
