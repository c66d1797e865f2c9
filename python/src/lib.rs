//! `rtir._native`. The interface that users see is Python, in `rtir/`, and `_native.pyi` has the
//! types of this one. Nothing slow here holds the interpreter's lock.

mod arrays;
mod compiled;
mod description;
mod editor;
mod errors;
mod ir;
mod notices;
mod passes;
mod ports;
mod session;

use std::ffi::OsString;
use std::process::ExitCode;

use pyo3::prelude::*;
use rt_compiler::Toolkit;
use rt_compiler::opencl::Device;

#[global_allocator]
static ALLOCATOR: rt_tools::Allocator = rt_tools::Allocator;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(run_tool, module)?)?;
    module.add_function(wrap_pyfunction!(description::describe, module)?)?;
    module.add_class::<ir::Ir>()?;
    module.add_class::<editor::Editor>()?;
    module.add_class::<compiled::Compiled>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<notices::Notices>()?;
    module.add_class::<arrays::Output>()
}

/// A description of each OpenCL device, in the order of their numbers.
#[pyfunction]
fn devices(py: Python) -> PyResult<Vec<String>> {
    errors::unlocked(py, || Ok(Device::all()?.iter().map(Device::to_string).collect()))
}

/// Runs the command-line tool called `name`, and gives its exit status. The tool takes over the
/// process's signal handlers.
#[pyfunction]
fn run_tool(py: Python, name: &str, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| rt_tools::run_tool(&Toolkit::default(), name, arguments));
    // An `ExitCode` can be compared, but not read.
    (0..=u8::MAX).find(|&number| ExitCode::from(number) == status).unwrap_or(1)
}
