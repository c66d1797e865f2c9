//! Models as IR. Each call works on a copy, so a failure spoils nothing.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rt_compiler::APPLY_PATTERNS;
use rt_compiler::parser::{PrintOptions, print_op};
use rt_compiler::passes::ExtensionPoint;
use rt_compiler::{
    Cache, CompileOptions, Engine, Extensions, Library, Listener, LoadOptions, Model, Result,
    Stage, Target, Toolkit,
};

use crate::arrays::{self, Input, Output};
use crate::compiled::Compiled;
use crate::editor::Editor;
use crate::errors::{raised, unlocked};
use crate::notices::Notices;
use crate::passes::{self, Checking, Raised, Step, Watcher};
use crate::ports::{Port, Size, extent, ports};
use rt_compiler::schedules::Schedules;
use rt_compiler::semantics::Semantics;

/// What a model is loaded from: an object with one of these attributes.
#[derive(FromPyObject)]
pub enum Origin {
    Path { path: PathBuf },
    Bytes { data: PyBackedBytes },
    Text { text: String },
}

impl Origin {
    pub fn open(self, toolkit: &Toolkit) -> Result<rt_compiler::Input> {
        match self {
            Origin::Path { path } => rt_compiler::Input::open(path, toolkit),
            Origin::Bytes { data } => rt_compiler::Input::from_bytes(data, toolkit),
            Origin::Text { text } => Ok(rt_compiler::Input::from_text(text)),
        }
    }
}

/// The keyword arguments of `rtir.load`.
#[derive(FromPyObject)]
struct Loading {
    shapes: Vec<(String, Vec<Option<Size>>)>,
    values: Vec<Input>,
    fixed: Vec<Input>,
    make_batch_symbolic: bool,
    outputs: Vec<String>,
    states: Vec<(String, String)>,
    types: Vec<(String, String)>,
    signature: Option<String>,
    seed: u64,
    target: Option<String>,
    precision: Option<String>,
    schedules: Option<PathBuf>,
    plugins: Vec<PathBuf>,
    allow_unregistered: bool,
}

/// The keyword arguments of `Module.compile` that are not about passes.
#[derive(FromPyObject)]
struct Compiling {
    threads: Option<NonZeroUsize>,
    device: Option<String>,
    profile: bool,
    cache: bool,
    shared_libs: Vec<PathBuf>,
}

/// Changes to the default pipeline, and how its passes are checked.
#[derive(Default, FromPyObject)]
struct Changes {
    skip_pass: Vec<String>,
    pass_at: Vec<(String, Vec<Step>)>,
    checking: Option<Checking>,
}

#[pyclass(frozen, module = "rtir._native")]
pub struct Ir(Model);

#[pymethods]
impl Ir {
    #[staticmethod]
    fn load(py: Python, origin: Origin, loading: Loading) -> PyResult<(Ir, Notices)> {
        let mut options = LoadOptions::default();
        for (name, sizes) in loading.shapes {
            options
                .input_shapes
                .push((name, sizes.into_iter().map(extent).collect::<PyResult<_>>()?));
        }
        options.input_values = arrays::borrowed(loading.values)?;
        options.fixed_inputs = arrays::borrowed(loading.fixed)?;
        options.make_batch_symbolic = loading.make_batch_symbolic;
        options.outputs = loading.outputs;
        if let Some(name) = &loading.precision {
            let unknown =
                || PyValueError::new_err(format!("the precisions are full and bf16, not {name:?}"));
            options.precision = Some(rt_compiler::Precision::named(name).ok_or_else(unknown)?);
        }
        options.states = loading.states;
        options.seed = loading.seed;
        options.signature = loading.signature;
        for (name, dtype) in loading.types {
            let unknown = || PyValueError::new_err(format!("no model takes an array of {dtype}"));
            options
                .input_types
                .push((name, rt_compiler::DType::from_name(&dtype).ok_or_else(unknown)?));
        }
        options.allow_unregistered = loading.allow_unregistered;
        unlocked(py, || {
            let mut toolkit = Toolkit::default();
            for path in &loading.plugins {
                toolkit.load_plugin(path)?;
            }
            if let Some(name) = &loading.target {
                options.target = Some(Target::named(name, &toolkit.dialects)?);
            }
            options.schedules = loading.schedules.as_ref().map(Schedules::read).transpose()?;
            let mut watcher = Watcher { notices: Default::default(), semantics: None };
            let model =
                Model::load_with(&toolkit, &origin.open(&toolkit)?, &options, &mut watcher)?;
            let notices = Notices::new(watcher.notices, model.module().source().cloned());
            Ok((Ir(model), notices))
        })
    }

    fn stage(&self) -> &'static str {
        self.0.stage().name()
    }

    fn ports(&self) -> PyResult<[Vec<Port>; 2]> {
        self.0.signature().map(|signature| ports(&signature)).map_err(raised)
    }

    fn text(&self, py: Python, with_weights: bool) -> String {
        let options = PrintOptions::default();
        let options = if with_weights { options } else { options.without_weights() };
        let module = self.0.module();
        py.detach(|| print_op(module, module.root(), &options))
    }

    fn editor(&self) -> Editor {
        Editor::new(self.0.module().clone(), None)
    }

    fn run_passes(
        &self,
        py: Python,
        steps: Vec<Step>,
        checking: Option<Checking>,
    ) -> PyResult<(Ir, Notices)> {
        let raised = Raised::default();
        let changes = Changes { checking, ..Changes::default() };
        let outcome = self.work(py, changes, |mut model, _, listener| {
            model.run_passes_with(&passes::pipeline(model.toolkit(), steps, &raised)?, listener)?;
            Ok(Ir::settled(model))
        });
        outcome.map_err(|error| passes::as_raised(py, &raised, error))
    }

    fn apply_patterns(&self, py: Python, path: &str) -> PyResult<(Ir, Notices)> {
        self.work(py, Changes::default(), |mut model, _, listener| {
            model.run_passes_with(
                &model.toolkit().one_pass(APPLY_PATTERNS.name, &format!("{{{path}}}"))?,
                listener,
            )?;
            Ok(Ir::settled(model))
        })
    }

    fn lower(&self, py: Python, stage: &str, changes: Changes) -> PyResult<(Ir, Notices)> {
        let stage = Stage::from_name(stage).ok_or_else(|| {
            PyValueError::new_err(format!("the stages are graph, tloop and vector, not {stage:?}"))
        })?;
        self.work(py, changes, |mut model, extensions, listener| {
            model.require_at_most(stage)?;
            model.lower_with(stage, extensions, listener)?;
            Ok(Ir::settled(model))
        })
    }

    fn llvm_ir(&self, py: Python) -> PyResult<(String, Notices)> {
        self.work(py, Changes::default(), Model::llvm_ir)
    }

    fn assembly(&self, py: Python) -> PyResult<(String, Notices)> {
        self.work(py, Changes::default(), Model::assembly)
    }

    fn interpret(&self, py: Python, inputs: Vec<Input>) -> PyResult<(Vec<Output>, Notices)> {
        let inputs = arrays::borrowed(inputs)?;
        let (outputs, notices) =
            self.work(py, Changes::default(), |model, extensions, listener| {
                let mut options = CompileOptions::default();
                options.engine = Engine::Interpreter(model.stage());
                model.compile_with(&options, extensions, listener)?.run_named(&inputs)
            })?;
        Ok((outputs.iter().map(Output::copied).collect::<PyResult<_>>()?, notices))
    }

    fn compile(
        &self,
        py: Python,
        compiling: Compiling,
        changes: Changes,
    ) -> PyResult<(Compiled, Notices)> {
        let mut options = CompileOptions::default();
        options.threads = compiling.threads;
        options.device = compiling.device;
        options.profile = compiling.profile;
        options.shared_libraries = compiling.shared_libs;
        // Cached code would spare the passes that are to be checked.
        if compiling.cache && changes.checking.is_none() {
            options.cache = Cache::for_user().map_err(raised)?;
        }
        self.work(py, changes, |model, extensions, listener| {
            model.compile_with(&options, extensions, listener).map(Compiled)
        })
    }

    fn write_library(
        &self,
        py: Python,
        path: PathBuf,
        name: Option<&str>,
        cc: Option<&str>,
        targets: Vec<String>,
    ) -> PyResult<Notices> {
        let targets = targets.iter().map(|name| Target::named(name, &self.0.toolkit().dialects));
        let targets = targets.collect::<Result<Vec<_>, _>>().map_err(raised)?;
        let library =
            Library::at(path, name).map_err(raised)?.with_c_compiler(cc).with_targets(&targets);
        let ((), notices) = self.work(py, Changes::default(), |model, extensions, listener| {
            model.write_library_with(&library, extensions, listener)
        })?;
        Ok(notices)
    }
}

impl Ir {
    /// Waits for the weights that passes pack on another thread, for which a forked child would
    /// wait for ever.
    fn settled(model: Model) -> Ir {
        for (_, weight) in model.module().weights() {
            _ = weight.first();
        }
        Ir(model)
    }

    /// Gives `work` a copy of the model, while other Python threads run.
    fn work<T: Send>(
        &self,
        py: Python,
        changes: Changes,
        work: impl FnOnce(Model, &mut Extensions, &mut dyn Listener) -> Result<T> + Send,
    ) -> PyResult<(T, Notices)> {
        let points = changes.pass_at.iter().map(|(name, _)| extension_point(name));
        let points = points.collect::<PyResult<Vec<_>>>()?;
        let semantics = changes.checking.map(Checking::options).transpose()?;
        let raised = Raised::default();
        let outcome = unlocked(py, || {
            let toolkit = self.0.toolkit();
            let mut extensions = Extensions::new(toolkit)?;
            for name in &changes.skip_pass {
                extensions.skip(name)?;
            }
            for (point, (_, steps)) in points.into_iter().zip(changes.pass_at) {
                extensions.place(point, passes::pipeline(toolkit, steps, &raised)?);
            }
            let semantics = semantics.map(Semantics::new);
            let mut watcher = Watcher { notices: Default::default(), semantics };
            let result = work(self.0.clone(), &mut extensions, &mut watcher)?;
            watcher.notices.warnings.extend(extensions.unreached());
            Ok((result, Notices::new(watcher.notices, self.0.module().source().cloned())))
        });
        outcome.map_err(|error| passes::as_raised(py, &raised, error))
    }
}

fn extension_point(name: &str) -> PyResult<ExtensionPoint> {
    ExtensionPoint::from_name(name).ok_or_else(|| {
        let names: Vec<_> = ExtensionPoint::ALL.iter().map(|point| point.name()).collect();
        PyValueError::new_err(format!("there is no point '{name}'; there are {}", names.join(", ")))
    })
}
