//! The vector stage as OpenCL C, and running it on a device.
//!
//! A module that was lowered for a GPU has a function for each nest, whose `scf.parallel` is a grid
//! of work-items, and a `@main` that allocates buffers and calls them. [`print()`] translates the
//! kernels op by op, so it knows no operator of any model. An [`Executable`] builds them, and walks
//! through `@main` on the host while the tensors stay on the device.
//!
//! The system's OpenCL library is loaded by the first call of [`Device::all`], and never linked.
//!
//! This crate serves the tools, and is not a stable interface.

mod device;
#[expect(unsafe_code, reason = "calls the OpenCL driver")]
mod driver;
mod executable;
mod grid;
mod host;
mod memory;
mod source;

use rt_ir::{Diagnostic, Module, Op};

pub use device::Device;
pub use executable::{Executable, Options, Place};
pub use source::print;

/// The error for an op that has no translation.
fn illegal(module: &Module, op: Op, why: impl Into<String>) -> Diagnostic {
    let message = format!("`{}` cannot be lowered to OpenCL", module.op_name(op));
    Diagnostic::error("lower::illegal", message).with_label(module.location(op), why)
}
