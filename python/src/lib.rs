//! `rtir._native`. The interface that users see is Python, in `rtir/`, and `_native.pyi` has the
//! types of this one. Nothing slow here holds the interpreter's lock.

mod arrays;
mod compiled;
mod errors;
mod ir;
mod notices;
mod ports;
mod session;

use pyo3::prelude::*;
use rt_compiler::opencl::Device;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_class::<ir::Ir>()?;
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
