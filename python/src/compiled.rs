//! Compiled models.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::prelude::*;
use rt_compiler::{CompiledModel, Placement, Run, inputs};

use crate::arrays::{self, Input, Output};
use crate::errors::unlocked;
use crate::ports::{Port, ports};
use crate::session::Session;

/// A kernel's name, its nodes, its FLOPs if they are known, and its time in seconds.
type KernelTime = (String, String, Option<u64>, f64);

#[pyclass(frozen, module = "rtir._native")]
pub struct Compiled(pub CompiledModel);

#[pymethods]
impl Compiled {
    #[staticmethod]
    #[expect(unsafe_code, reason = "runs the machine code that the user names")]
    fn load(py: Python, path: PathBuf, threads: Option<NonZeroUsize>) -> PyResult<Compiled> {
        // SAFETY: to name a library is to ask for its code to be run.
        unlocked(py, || unsafe { CompiledModel::load_library(&path, threads) }).map(Compiled)
    }

    fn ports(&self) -> [Vec<Port>; 2] {
        ports(self.0.signature())
    }

    fn device(&self) -> Option<String> {
        match self.0.placement() {
            Placement::Device { name, .. } => Some(name),
            Placement::Threads(_) => None,
        }
    }

    fn run(&self, py: Python, inputs: Vec<Input>) -> PyResult<Vec<Output>> {
        Output::of_run(self.run_once(py, inputs)?.outputs, &self.0.placement())
    }

    fn cache_use(&self) -> &'static str {
        self.0.cache_use().name()
    }

    fn trim(&self, py: Python) {
        py.detach(|| self.0.trim());
    }

    fn start(&self) -> Session {
        Session::new(self.0.start())
    }

    fn profile(&self, py: Python, inputs: Vec<Input>) -> PyResult<Vec<KernelTime>> {
        let times = self.run_once(py, inputs)?.kernel_times;
        let each = self.0.kernels().iter().zip(times);
        Ok(each
            .map(|(it, time)| (it.function.clone(), it.nodes.clone(), it.flops, time.as_secs_f64()))
            .collect())
    }
}

impl Compiled {
    fn run_once(&self, py: Python, given: Vec<Input>) -> PyResult<Run> {
        let given = arrays::borrowed(given)?;
        unlocked(py, || self.0.bind(&inputs::in_order(self.0.signature(), &given)?)?.run())
    }
}
