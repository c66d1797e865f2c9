//! The threads and memory that a program runs with.

use std::io;
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use crate::abi::Buffer;
use crate::device::{DeviceError, OpenDevice};
use crate::loans::Loans;
use crate::memory::Block;
use crate::state::Revision;
use crate::{Port, Program, RunError, Tensor, core};

/// Threads and memory for one run at a time. Keep it between runs: once it has seen a program's
/// shapes, the compiled code gets all its memory from earlier runs and from dropped outputs.
pub struct Context {
    core: *mut core::Context,
    loans: Loans,
    /// The inputs, then the outputs.
    buffers: Vec<Buffer>,
    /// Storage for the outputs' shapes.
    shapes: Vec<Vec<usize>>,
    /// The nanoseconds of each profiled kernel.
    clocks: Vec<u64>,
    /// That of the last program that had one.
    device: Option<OpenDevice>,
}

// SAFETY: the core belongs to no one thread, and each run sets the buffers afresh.
unsafe impl Send for Context {}

impl Context {
    /// A context that computes on the calling thread and `threads - 1` of its own.
    pub fn new(threads: NonZeroUsize) -> io::Result<Context> {
        let mut core = ptr::null_mut();
        // SAFETY: there is at least one thread.
        match unsafe { core::rt_context_new(threads.get(), &mut core) } {
            0 => Ok(Context {
                core,
                loans: Loans::default(),
                buffers: Vec::new(),
                shapes: Vec::new(),
                clocks: Vec::new(),
                device: None,
            }),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    /// Builds the kernels of a `program` for a GPU, and gives the name of the device. `wanted` is its
    /// number or a part of its name. Without this call, the first run takes the first GPU.
    pub fn open_device(
        &mut self,
        program: &Program,
        wanted: Option<&str>,
    ) -> Result<Option<String>, DeviceError> {
        let Some(kernels) = program.device_program() else { return Ok(None) };
        let has_clock = !program.kernels().is_empty();
        // SAFETY: `Program::new` was promised a manifest that agrees with the code.
        let device = unsafe { OpenDevice::open(kernels.clone(), wanted, has_clock) }?;
        // SAFETY: the core is live, and the device stays until another takes its place.
        unsafe { device.attach(self.core) };
        Ok(Some(self.device.insert(device).name()))
    }

    fn is_ready_for(&self, program: &Program) -> bool {
        let Some(wanted) = program.device_program() else { return true };
        self.device.as_ref().is_some_and(|device| Arc::ptr_eq(&device.program, wanted))
    }

    /// Runs `program`. The outputs are the memory that it wrote, not copies, and no two share any.
    pub fn run(&mut self, program: &Program, inputs: &[Tensor]) -> Result<Vec<Tensor>, RunError> {
        let mut outputs = Vec::new();
        self.run_into(program, inputs, &mut outputs).map(|()| outputs)
    }

    /// As [`Context::run`], but replaces the tensors in `outputs`, and leaves none on failure.
    /// Given the outputs of an earlier run at the same shapes, it allocates nothing at all.
    pub fn run_into(
        &mut self,
        program: &Program,
        inputs: &[Tensor],
        outputs: &mut Vec<Tensor>,
    ) -> Result<(), RunError> {
        self.step_into(program, inputs, &[], outputs)
    }

    /// As [`Context::run_into`], where a device may keep the states that have `revisions`.
    #[doc(hidden)]
    pub fn step_into(
        &mut self,
        program: &Program,
        inputs: &[Tensor],
        revisions: &[Revision],
        outputs: &mut Vec<Tensor>,
    ) -> Result<(), RunError> {
        let ports = &program.signature().outputs;
        self.shapes.clear();
        self.shapes.extend(outputs.drain(..).map(Tensor::into_shape));
        program.signature().check(inputs)?;
        if !self.is_ready_for(program) {
            let opened = self.open_device(program, None);
            opened.map_err(|error| RunError::Device { failure: None, error })?;
        }
        if let Some(device) = &mut self.device {
            // SAFETY: the run is below, and every run comes through here.
            unsafe { device.lend(revisions) };
        }
        self.describe_buffers(inputs, ports);
        self.clocks.clear();
        self.clocks.resize(program.kernels().len(), 0);

        let (input_buffers, output_buffers) = self.buffers.split_at_mut(inputs.len());
        let call = core::Call {
            entry: program.entry,
            weights: program.weight_addresses.as_ptr(),
            inputs: input_buffers.as_mut_ptr(),
            input_count: inputs.len(),
            outputs: output_buffers.as_mut_ptr(),
            output_count: ports.len(),
            clocks: self.clocks.as_mut_ptr(),
        };
        // SAFETY: the core is live.
        let heap = unsafe { core::rt_context_heap(self.core) };
        // SAFETY: we own the block, and no run is in progress.
        self.loans.recall(|block| unsafe { core::rt_heap_give(heap, block.into_raw()) });
        // SAFETY: the inputs fit the signature, and `Program::new` was promised the rest.
        match unsafe { core::rt_context_run(self.core, &call) } {
            0 => {}
            core::NO_MEMORY_FOR_COPY => return Err(RunError::NoMemoryForCopy),
            status => {
                let failure = status as usize - 1;
                let device = self.device.as_mut().filter(|_| program.has_device());
                if let Some(error) = device.and_then(OpenDevice::settle) {
                    return Err(RunError::Device { failure: Some(failure), error });
                }
                let mut count = 0;
                // SAFETY: the core is live, and keeps that many values until its next run.
                let values = unsafe {
                    let first = core::rt_context_values(self.core, &mut count);
                    std::slice::from_raw_parts(first, count)
                };
                let message = core::fill_message(&program.failures()[failure], values);
                return Err(RunError::Failed { failure, message });
            }
        }

        for ((port, buffer), shape) in ports.iter().zip(output_buffers).zip(self.shapes.drain(..)) {
            // SAFETY: the heap gives up the block that it returns.
            let block = unsafe { Block::from_raw(core::rt_heap_take(heap, buffer.data)) };
            let len = shape.iter().product::<usize>() * port.dtype.size();
            let data = self.loans.lend(block.expect("each output starts a block"), len);
            outputs.push(Tensor::new(port.dtype, shape, data).expect("the shape gave the length"));
        }
        Ok(())
    }

    /// Frees the memory that it keeps for later runs. They allocate it again.
    pub fn trim(&mut self) {
        self.loans.recall(drop);
        if let Some(device) = &mut self.device {
            device.trim();
        }
        // SAFETY: the core is live, and no run is in progress.
        unsafe { core::rt_context_trim(self.core) }
    }

    /// How long the last run spent in each of [`Program::kernels`].
    #[doc(hidden)]
    pub fn kernel_times(&self) -> Vec<Duration> {
        self.clocks.iter().copied().map(Duration::from_nanos).collect()
    }

    fn describe_buffers(&mut self, inputs: &[Tensor], outputs: &[Port]) {
        self.buffers.clear();
        self.buffers.extend(inputs.iter().map(|input| Buffer {
            dtype: input.dtype().code(),
            rank: input.shape().len(),
            shape: input.shape().as_ptr().cast_mut(),
            data: input.data().as_ptr().cast_mut(),
        }));
        self.shapes.resize_with(outputs.len(), Vec::new);
        self.buffers.extend(outputs.iter().zip(&mut self.shapes).map(|(port, shape)| {
            shape.resize(port.shape.as_ref().map_or(0, Vec::len), 0);
            let (dtype, rank) = (port.dtype.code(), shape.len());
            Buffer { dtype, rank, shape: shape.as_mut_ptr(), data: ptr::null_mut() }
        }));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: we own the core. Outputs own their blocks, and outlive it.
        unsafe { core::rt_context_free(self.core) }
    }
}
