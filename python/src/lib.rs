//! `rtir._native`. The interface that users see is Python, in `rtir/`, and `_native.pyi` has the
//! types of this one. Nothing slow here holds the interpreter's lock.

mod arrays;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rt_ir::Expr;
use rt_lowering::Stage;
use rt_runtime::{Extent, OutOfMemory, Signature};
use rt_tools::embed::{self, LoadOptions, Refusal};

use self::arrays::{Input, Output};

pyo3::import_exception!(rtir, Error);

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Ir>()?;
    module.add_class::<Compiled>()?;
    module.add_class::<Output>()
}

fn raised(refusal: impl Into<Refusal>) -> PyErr {
    let Refusal { code, text } = refusal.into();
    Error::new_err((text, code))
}

/// Runs `work` while other Python threads run.
fn unlocked<T: Send>(py: Python, work: impl FnOnce() -> Result<T, Refusal> + Send) -> PyResult<T> {
    py.detach(|| OutOfMemory::catch(work)?).map_err(raised)
}

/// One axis of a shape. `None` stands for one of any size.
#[derive(FromPyObject, IntoPyObject)]
enum Size {
    Number(i64),
    Name(String),
}

/// A name, an element type, and a shape if the rank is known.
type Port = (String, &'static str, Option<Vec<Option<Size>>>);

fn ports(signature: &Signature) -> [Vec<Port>; 2] {
    let size = |extent: &Extent| match extent {
        Extent::Fixed(size) => Some(Size::Number(*size as i64)),
        Extent::Named(name) => Some(Size::Name(name.clone())),
        Extent::Unknown => None,
    };
    let port = |port: &rt_runtime::Port| {
        let shape = port.shape.as_ref().map(|shape| shape.iter().map(size).collect());
        (port.name.clone(), port.dtype.name(), shape)
    };
    [&signature.inputs, &signature.outputs].map(|ports| ports.iter().map(port).collect())
}

fn dim(size: Option<Size>) -> PyResult<Expr> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match size {
        None | Some(Size::Number(-1)) => Ok(Expr::UNKNOWN),
        Some(Size::Number(number @ 0..)) => Ok(number.into()),
        Some(Size::Name(name)) if is_name(&name) => Ok(Expr::symbol(name.as_str())),
        _ => Err(PyValueError::new_err("a size is a number from 0 up, an identifier, or None")),
    }
}

#[pyclass(frozen, module = "rtir._native")]
struct Ir(embed::Ir);

#[pymethods]
impl Ir {
    #[staticmethod]
    fn load(
        py: Python,
        path: PathBuf,
        shapes: Vec<(String, Vec<Option<Size>>)>,
        values: Vec<Input>,
        outputs: Vec<String>,
        target: Option<String>,
    ) -> PyResult<Ir> {
        let shape = |(name, sizes): (_, Vec<_>)| {
            Ok((name, sizes.into_iter().map(dim).collect::<PyResult<_>>()?))
        };
        let input_shapes = shapes.into_iter().map(shape).collect::<PyResult<_>>()?;
        let input_values = arrays::borrowed(values)?;
        let options = LoadOptions { input_shapes, input_values, outputs, target };
        unlocked(py, || embed::Ir::load(&path, options)).map(Ir)
    }

    #[staticmethod]
    fn parse(py: Python, text: String) -> PyResult<Ir> {
        unlocked(py, || embed::Ir::parse(text)).map(Ir)
    }

    fn stage(&self) -> &'static str {
        self.0.stage().name()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings.clone()
    }

    fn ports(&self) -> PyResult<[Vec<Port>; 2]> {
        self.0.signature().map(|signature| ports(&signature)).map_err(raised)
    }

    fn run_passes(&self, py: Python, pipeline: &str) -> PyResult<Ir> {
        unlocked(py, || self.0.run_passes(pipeline)).map(Ir)
    }

    fn lower(&self, py: Python, stage: &str) -> PyResult<Ir> {
        let stage = Stage::from_name(stage).ok_or_else(|| {
            PyValueError::new_err(format!("the stages are graph, tloop and vector, not {stage:?}"))
        })?;
        unlocked(py, || self.0.lower(stage)).map(Ir)
    }

    fn text(&self, py: Python, with_weights: bool) -> String {
        py.detach(|| self.0.text(with_weights))
    }

    fn llvm_ir(&self, py: Python) -> PyResult<String> {
        unlocked(py, || self.0.llvm_ir())
    }

    fn assembly(&self, py: Python) -> PyResult<String> {
        unlocked(py, || self.0.assembly())
    }

    fn interpret(&self, py: Python, inputs: Vec<Input>) -> PyResult<Vec<Output>> {
        let inputs = arrays::borrowed(inputs)?;
        let outputs = unlocked(py, || self.0.interpret(&inputs))?;
        outputs.iter().map(Output::copied).collect()
    }

    fn compile(&self, py: Python, threads: Option<NonZeroUsize>) -> PyResult<Compiled> {
        unlocked(py, || self.0.compile(threads)).map(Compiled)
    }

    fn write_library(
        &self,
        py: Python,
        path: PathBuf,
        name: Option<&str>,
        cc: Option<&str>,
    ) -> PyResult<()> {
        unlocked(py, || self.0.write_library(&path, name, cc))
    }
}

#[pyclass(frozen, module = "rtir._native")]
struct Compiled(embed::Compiled);

#[pymethods]
impl Compiled {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, threads: Option<NonZeroUsize>) -> PyResult<Compiled> {
        unlocked(py, || embed::Compiled::load(&path, threads)).map(Compiled)
    }

    fn ports(&self) -> [Vec<Port>; 2] {
        ports(self.0.signature())
    }

    fn run(&self, py: Python, inputs: Vec<Input>) -> PyResult<Vec<Output>> {
        let inputs = arrays::borrowed(inputs)?;
        let outputs = unlocked(py, || self.0.run(&inputs))?;
        Ok(outputs.into_iter().map(Output::unshared).collect())
    }
}
