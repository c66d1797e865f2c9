//! The vector stage as OpenCL C, and running it on a device.
//!
//! A module that was lowered for a GPU has a function for each nest, which is one
//! `gpu.launch`, and a `@main` that allocates buffers and calls them. [`print()`] translates the
//! kernels op by op, so it knows no operator of any model. `@main` becomes code for the CPU,
//! which drives the device through the runtime, in this process or in a library.
//!
//! The system's OpenCL library is loaded when a device is first needed, and never linked.

mod device;
mod host;
mod launch;
mod program;
mod source;

use rt_ir::{Diagnostic, Module, Op, Result};
use rt_lowering::backend::{self, Backend, Options, SourceCode};
use rt_lowering::{Cpu, Target, expand};

pub use self::device::Device;
use self::program::Program;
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
        let program = Program::new(&module, &Cpu::host())?;
        drop(module);
        Ok(Box::new(program.into_executable(options)?))
    }
}

/// Object files for a library that runs on `cpu`, and drives a device. Every symbol starts with
/// `prefix`.
pub fn compile_objects(
    module: &Module,
    cpu: &Cpu,
    prefix: &str,
    options: &Options,
) -> Result<rt_llvm::Objects, Vec<Diagnostic>> {
    let mut objects = Program::new(module, cpu)?.into_objects(prefix, options)?;
    objects.target.name = Target::of(module).map_err(|error| vec![error])?.name();
    Ok(objects)
}

/// The OpenCL C of every kernel that `@main` calls, in a module that was lowered for a GPU.
pub fn print(module: &Module) -> Result<String, Vec<Diagnostic>> {
    let module = expand::for_back_end(module, None)?;
    Ok(Source::new(&module).map_err(|error| vec![error])?.text)
}

/// The error for an op that has no translation.
fn illegal(module: &Module, op: Op, why: impl Into<String>) -> Diagnostic {
    let message = format!("`{}` cannot be lowered to OpenCL", module.op_name(op));
    Diagnostic::error("lower::illegal", message).with_label(module.location(op), why)
}
