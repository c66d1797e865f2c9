//! The calls of the driver that need care. One queue runs everything in order, so a buffer can be
//! used again as soon as its last use has been queued.

use std::ptr;
use std::time::Duration;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError,
};
pub use opencl3::event::Event;
pub use opencl3::kernel::Kernel;
use opencl3::memory::{CL_MEM_READ_WRITE, ClMem};
pub use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use rt_ir::{Diagnostic, Result};

use crate::Device;

/// A compiler that has lost its way can go on for pages.
const MAX_LOG_LINES: usize = 20;

pub type Buffer = opencl3::memory::Buffer<u8>;

pub enum Argument<'a> {
    Buffer(&'a Buffer),
    Size(i64),
}

pub struct Driver {
    pub device: Device,
    queue: CommandQueue,
    context: Context,
}

impl Driver {
    /// With `has_clock`, each event can tell its [`duration`](Driver::duration).
    pub fn open(device: Device, has_clock: bool) -> Result<Driver> {
        let failed = |error| failure(device.name(), "start", error);
        let context = Context::from_device(&device.handle).map_err(failed)?;
        let properties = if has_clock { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let queue = CommandQueue::create_default(&context, properties).map_err(failed)?;
        Ok(Driver { device, queue, context })
    }

    pub fn build(&self, text: &str) -> Result<Program> {
        let mut options = "-cl-std=CL1.2 -w".to_owned();
        if self.device.can_round_division {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        let program = Program::create_from_source(&self.context, text);
        let mut program = program.map_err(self.failed("take the kernels"))?;
        let Err(error) = program.build(&[self.device.handle.id()], &options) else {
            return Ok(program);
        };
        let log = program.get_build_log(self.device.handle.id()).unwrap_or_default();
        let log: Vec<_> = log.trim().lines().take(MAX_LOG_LINES).collect();
        let message =
            format!("the device `{}` cannot build the kernels: {error}", self.device.name());
        Err(Diagnostic::error("device::build", message)
            .with_help(format!("its compiler says:\n{}", log.join("\n")))
            .with_help("`rt-opt --emit=opencl` prints the kernels"))
    }

    /// The kernel `name`, and the most work-items that one of its groups can have.
    pub fn kernel(&self, program: &Program, name: &str) -> Result<(Kernel, usize)> {
        let (id, failed) = (self.device.handle.id(), self.failed("load a kernel"));
        let kernel = Kernel::create(program, name).map_err(&failed)?;
        let local_bytes = kernel.get_local_mem_size(id).map_err(&failed)?;
        if local_bytes > self.device.local_bytes {
            return Err(self.device.lacks(&format!("{local_bytes} bytes of local memory")));
        }
        let max_group = kernel.get_work_group_size(id).map_err(&failed)?;
        Ok((kernel, max_group.min(self.device.max_group)))
    }

    /// `bytes` must not be 0.
    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        // SAFETY: with these flags there is no host memory for the driver to use.
        unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut()) }
            .map_err(self.failed(&format!("allocate {bytes} bytes")))
    }

    pub fn write(&self, buffer: &mut Buffer, data: &[u8]) -> Result<Event> {
        // SAFETY: the call blocks, so `data` outlives its use. The driver checks the buffer's size.
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, data, &[]) }
            .map_err(self.failed("take a tensor"))
    }

    /// Waits for all that has been queued, and reads the bytes from `offset` on.
    pub fn read(&self, buffer: &Buffer, offset: usize, data: &mut [u8]) -> Result<Event> {
        // SAFETY: as in `write`.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, offset, data, &[]) }
            .map_err(self.failed("finish its work"))
    }

    pub fn copy(&self, source: &Buffer, target: &mut Buffer, bytes: usize) -> Result<Event> {
        // SAFETY: the driver checks the sizes, and keeps both buffers until it is done.
        unsafe { self.queue.enqueue_copy_buffer(source, target, 0, 0, bytes, &[]) }
            .map_err(self.failed("copy a tensor"))
    }

    /// Queues `kernel`, which was translated from a function that is called with `arguments`.
    pub fn launch(
        &self,
        kernel: &Kernel,
        arguments: &[Argument],
        global: &[usize],
        local: &[usize],
    ) -> Result<Event> {
        assert_eq!(global.len(), local.len());
        let failed = self.failed("start a kernel");
        for (position, argument) in (0..).zip(arguments) {
            // SAFETY: the verifier matched the call with the function, whose memrefs became
            // pointers and whose indices became `long`.
            let set = unsafe {
                match argument {
                    Argument::Buffer(buffer) => kernel.set_arg(position, &buffer.get()),
                    Argument::Size(size) => kernel.set_arg(position, size),
                }
            };
            set.map_err(&failed)?;
        }
        let (dimensions, global, local) = (global.len() as u32, global.as_ptr(), local.as_ptr());
        // SAFETY: both lists have a size for each dimension. That a kernel stays within its
        // buffers is the vector stage's contract, which its interpreter checks.
        unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                dimensions,
                ptr::null(),
                global,
                local,
                &[],
            )
        }
        .map_err(failed)
    }

    pub fn finish(&self) -> Result<()> {
        self.queue.finish().map_err(self.failed("finish its work"))
    }

    /// How long the device spent on `event`, which has finished.
    pub fn duration(&self, event: &Event) -> Result<Duration> {
        let failed = self.failed("tell the time");
        let start = event.profiling_command_start().map_err(&failed)?;
        let end = event.profiling_command_end().map_err(&failed)?;
        Ok(Duration::from_nanos(end.saturating_sub(start)))
    }

    fn failed<'a>(&'a self, action: &'a str) -> impl Fn(ClError) -> Diagnostic + 'a {
        move |error| failure(self.device.name(), action, error)
    }
}

/// Drivers allocate lazily, so any call can be the one that finds memory short.
fn failure(device: &str, action: &str, error: ClError) -> Diagnostic {
    let code = match error.0 {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => {
            "device::memory"
        }
        _ => "device::failed",
    };
    Diagnostic::error(code, format!("the device `{device}` cannot {action}: {error}"))
}

#[cfg(test)]
mod tests {
    use opencl3::error_codes::CL_OUT_OF_RESOURCES;

    use super::*;

    #[test]
    fn a_shortage_of_memory_is_told_from_other_failures() {
        let error = failure("Mali", "start a kernel", ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        assert_eq!(error.code(), "device::memory");
        let error = failure("Mali", "start a kernel", ClError(CL_OUT_OF_RESOURCES));
        assert_eq!(error.code(), "device::failed");
        assert_eq!(error.message(), "the device `Mali` cannot start a kernel: CL_OUT_OF_RESOURCES");
    }
}
