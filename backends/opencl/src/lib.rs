//! The vector stage as OpenCL C, and running it on a device.
//!
//! A module that was lowered for a GPU has a function for each nest, whose `scf.parallel` is a grid
//! of work-items, and a `@main` that allocates buffers and calls them. [`print()`] translates the
//! kernels op by op, so it knows no operator of any model. Compiling builds them, and walks
//! through `@main` on the host while the tensors stay on the device.
//!
//! The system's OpenCL library is loaded by the first call of [`Device::all`], and never linked.

mod device;
#[expect(unsafe_code, reason = "calls the OpenCL driver")]
mod driver;
mod executable;
mod grid;
mod host;
mod memory;
mod source;

use rt_ir::{Diagnostic, Module, Op, Result};
use rt_lowering::backend::{self, Backend, Options, SourceCode};
use rt_lowering::{Target, expand};

pub use self::device::Device;
use self::executable::{Executable, Place};
use self::source::Source;

/// The back end for GPUs.
pub struct OpenCl;

impl Backend for OpenCl {
    fn name(&self) -> &'static str {
        "opencl"
    }

    fn title(&self) -> &'static str {
        "OpenCL"
    }

    fn is_default_for(&self, target: &Target) -> bool {
        matches!(target, Target::Gpu(_))
    }

    fn can_stop_in_kernels(&self) -> bool {
        false
    }

    fn check(&self, options: &Options) -> Result<()> {
        Device::choose(options.device.as_deref()).map(drop)
    }

    fn source(&self, module: &Module) -> Option<Result<SourceCode, Vec<Diagnostic>>> {
        Some(print(module).map(|text| SourceCode { language: "OpenCL C", text }))
    }

    fn compile(
        &self,
        module: Module,
        options: &Options,
    ) -> Result<Box<dyn backend::Executable>, Vec<Diagnostic>> {
        let module = expand::for_back_end(&module, None)?;
        let device = Device::choose(options.device.as_deref());
        let executable =
            device.and_then(|device| Executable::new(&module, device, options.profile));
        Ok(Box::new(executable.map_err(|error| vec![error])?))
    }
}

/// The OpenCL C of every kernel that `@main` calls, in a module that was lowered for a GPU.
pub fn print(module: &Module) -> Result<String, Vec<Diagnostic>> {
    let module = expand::for_back_end(module, None)?;
    Ok(Source::new(&module, usize::MAX).map_err(|error| vec![error])?.text)
}

/// The error for an op that has no translation.
fn illegal(module: &Module, op: Op, why: impl Into<String>) -> Diagnostic {
    let message = format!("`{}` cannot be lowered to OpenCL", module.op_name(op));
    Diagnostic::error("lower::illegal", message).with_label(module.location(op), why)
}
