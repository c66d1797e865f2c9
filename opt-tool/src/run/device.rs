//! Listing OpenCL devices, choosing one, and compiling for it.

use rt_ir::{Diagnostic, Module};
use rt_lowering::Gpu;
use rt_opencl::{Device, Executable, Options};

use super::RunFlags;
use super::engine::Backend;
use crate::output::write_whole;
use crate::session::{Outcome, Session};

pub fn list(session: &mut Session) -> Outcome {
    let devices = session.check(Device::all())?;
    session.check(write_whole(None, |out| {
        devices.iter().zip(0..).try_for_each(|(device, number)| writeln!(out, "{number}  {device}"))
    }))
}

/// The device that is to run `module`, if it is for a GPU. Only then is OpenCL loaded.
pub fn choose(session: &mut Session, module: &Module, flags: &RunFlags) -> Outcome<Option<Device>> {
    if Gpu::of(module).is_some() && flags.interpret.is_none() && flags.backend == Backend::Llvm {
        let device = session.timed("OpenCL", |_| Device::choose(flags.device.as_deref()));
        return session.check(device).map(Some);
    }
    flags.device.as_ref().map_or(Ok(None), |_| {
        let error = Diagnostic::error("run::usage", "--device needs a GPU as the target");
        Err(session.misused(&error.with_help("add --target opencl")))
    })
}

pub fn compile(
    session: &mut Session,
    module: &Module,
    device: Device,
    flags: &RunFlags,
) -> Outcome<Box<Executable>> {
    let mut options = Options::default();
    options.profile = flags.profile;
    let executable = session.timed("OpenCL", |_| Executable::new(module, device, options));
    session.check(executable).map(Box::new)
}
