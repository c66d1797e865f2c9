//! Python functions as passes, and pipelines that mix them with rt's own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pyo3::prelude::*;
use rt_compiler::dialects::builtin::empty_module;
use rt_compiler::ir::{self, Diagnostic, Module, Name, Op};
use rt_compiler::passes::{Observer, Pass, PassContext, PassInfo, PassReport, PassRun, Pipeline};
use rt_compiler::semantics::{self, Semantics};
use rt_compiler::{Listener, Notices, Toolkit, lowering};

use crate::arrays::{self, Input};
use crate::editor::Editor;

/// One item of a pipeline.
#[derive(FromPyObject)]
pub enum Step {
    Text(String),
    /// `run` takes an [`Editor`].
    Python {
        name: String,
        run: Py<PyAny>,
    },
}

/// The exception that a Python pass has raised, which is to be raised again as it was.
pub type Raised = Arc<OnceLock<PyErr>>;

/// The exception behind `error`, if there is one.
pub fn as_raised(py: Python, raised: &Raised, error: PyErr) -> PyErr {
    raised.get().map_or(error, |exception| exception.clone_ref(py))
}

pub fn pipeline(
    toolkit: &Toolkit,
    steps: Vec<Step>,
    raised: &Raised,
) -> rt_compiler::Result<Pipeline> {
    let mut pipeline = Pipeline::default();
    for step in steps {
        match step {
            Step::Text(text) => pipeline.append(toolkit.parse_pipeline(&text)?),
            Step::Python { name, run } => {
                let info = info(Name::new(&name).as_str());
                let pass = PythonPass { name: info.name, run, raised: raised.clone() };
                pipeline.push_instance(info, Box::new(pass));
            }
        }
    }
    Ok(pipeline)
}

/// A description lives for ever, so there is only one for each name.
fn info(name: &'static str) -> &'static PassInfo {
    static INFOS: Mutex<BTreeMap<&str, &PassInfo>> = Mutex::new(BTreeMap::new());
    let create = |_: &_| Err(Diagnostic::error("pass::unknown", "a Python pass has no text"));
    let mut infos = INFOS.lock().unwrap_or_else(PoisonError::into_inner);
    infos
        .entry(name)
        .or_insert_with(|| Box::leak(Box::new(PassInfo { name, doc: "", options: &[], create })))
}

struct PythonPass {
    name: &'static str,
    run: Py<PyAny>,
    raised: Raised,
}

impl Pass for PythonPass {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> ir::Result<()> {
        let before = module.revision();
        let outcome = Python::attach(|py| {
            // Python may keep its handles for any time, so the editor owns the module meanwhile.
            let lent = std::mem::replace(module, empty_module());
            let editor = Bound::new(py, Editor::new(lent, Some(self.name)))?;
            let outcome = self.run.call1(py, (&editor,));
            let remarks;
            (*module, remarks) = editor.get().close();
            remarks.into_iter().for_each(|remark| cx.emit(remark));
            outcome.map(drop)
        });
        if let Err(exception) = outcome {
            _ = self.raised.set(exception);
            return Err(Diagnostic::error("run::failed", "a Python pass raised an exception"));
        }
        module.drop_unused_weights();

        // Loops that Python has edited must not corrupt the process when they run. Invalid IR is
        // left for the pass manager to report.
        let has_edited_loops = module.revision() != before && lowering::has_accesses(module);
        if has_edited_loops && ir::verify(module).is_ok() {
            lowering::check_accesses(module, root)?;
        }
        Ok(())
    }
}

/// The fields of `rtir.Semantics`.
#[derive(FromPyObject)]
pub struct Checking {
    rtol: Option<f64>,
    atol: f64,
    inputs: Vec<Input>,
    seed: u64,
    only_interprets: bool,
}

impl Checking {
    pub fn options(self) -> PyResult<semantics::Options> {
        let mut options = semantics::Options::default();
        options.rtol = self.rtol;
        options.atol = self.atol;
        options.sample.given = arrays::borrowed(self.inputs)?;
        options.sample.seed = self.seed;
        options.only_interprets = self.only_interprets;
        Ok(options)
    }
}

/// Collects what passes say, and checks them if that was asked for.
pub struct Watcher {
    pub notices: Notices,
    pub semantics: Option<Semantics>,
}

impl Observer for Watcher {
    fn before(&mut self, run: &PassRun, module: &Module) {
        if let Some(semantics) = &mut self.semantics {
            semantics.before(run, module);
        }
    }

    fn judge(&mut self, run: &PassRun, module: &Module, notices: &[Diagnostic]) -> Vec<Diagnostic> {
        match &mut self.semantics {
            Some(semantics) => semantics.judge(run, module, notices),
            None => Vec::new(),
        }
    }

    fn after(&mut self, run: &PassRun, module: &Module, report: &PassReport) {
        self.notices.after(run, module, report);
    }
}

impl Listener for Watcher {
    fn warn(&mut self, warning: Diagnostic) {
        self.notices.warn(warning);
    }
}
