//! The threads and memory that a program runs with.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::io;
use std::num::NonZeroUsize;
use std::ptr;
use std::time::{Duration, Instant};

use crate::abi::{Buffer, Host, Task};
use crate::heap::Heap;
use crate::pool::Pool;
use crate::{Blob, Port, Program, RunError, Tensor};

/// Threads and memory for one run at a time. Keep it between runs: once it has seen a program's
/// shapes, the compiled code gets all its memory from earlier runs and from dropped outputs.
pub struct Context {
    pool: RefCell<Pool>,
    threads: Box<[Thread]>,
    buffers: Vec<Buffer>,
    extents: Vec<u64>,
}

// SAFETY: the raw pointers inside are set afresh by each run, and not used between runs.
unsafe impl Send for Context {}

/// What one thread of the pool owns. Compiled code knows it by its first field.
#[repr(C, align(128))]
struct Thread {
    host: Host,
    heap: RefCell<Heap>,
    /// Null while the thread is inside a parallel loop, since inner loops run serially.
    context: Cell<*const Context>,
    clocks: RefCell<Vec<Clock>>,
}

#[derive(Clone, Default)]
struct Clock {
    started: Option<Instant>,
    total: Duration,
}

impl Context {
    /// A context that computes on the calling thread and `threads - 1` of its own.
    pub fn new(threads: NonZeroUsize) -> io::Result<Context> {
        let pool = RefCell::new(Pool::new(threads)?);
        let threads = (0..threads.get()).map(|_| Thread::new()).collect();
        Ok(Context { pool, threads, buffers: Vec::new(), extents: Vec::new() })
    }

    /// Runs `program`. The outputs are the memory that it wrote, not copies.
    pub fn run(&mut self, program: &Program, inputs: &[Tensor]) -> Result<Vec<Tensor>, RunError> {
        let signature = program.signature();
        signature.check(inputs)?;
        for thread in &mut self.threads {
            thread.prepare(program);
        }
        let _realigned = self.describe_buffers(inputs, &signature.outputs);

        let buffers = self.buffers.as_mut_ptr();
        let caller = &self.threads[0];
        caller.context.set(self);
        // SAFETY: the inputs fit the signature, and `Program::new` was promised the rest.
        let status =
            unsafe { (program.entry)(caller.as_host(), buffers, buffers.add(inputs.len())) };
        caller.context.set(ptr::null());

        match (status as usize).checked_sub(1) {
            Some(failure) => {
                Err(RunError::Failed { failure, message: program.failures()[failure].clone() })
            }
            None => Ok(self.take_outputs(inputs.len(), &signature.outputs)),
        }
    }

    /// How long the last run spent in each of [`Program::kernels`].
    pub fn kernel_times(&self) -> Vec<Duration> {
        self.threads[0].clocks.borrow().iter().map(|clock| clock.total).collect()
    }

    /// Fills `buffers`. Returns copies of any misaligned inputs, which must outlive the run.
    fn describe_buffers(&mut self, inputs: &[Tensor], outputs: &[Port]) -> Vec<Blob> {
        self.extents.clear();
        self.extents.extend(inputs.iter().flat_map(Tensor::shape).map(|&extent| extent as u64));
        self.extents.extend(outputs.iter().flat_map(|port| (0..rank(port)).map(|_| 0)));

        let mut realigned = Vec::new();
        let inputs = inputs.iter().map(|input| {
            let mut data = input.data().as_ptr();
            if !data.addr().is_multiple_of(input.dtype().size()) {
                let copy = input.data().aligned(Blob::ALIGNMENT);
                data = copy.as_ptr();
                realigned.push(copy);
            }
            (data, input.shape().len())
        });
        let mut shape = self.extents.as_mut_ptr();
        self.buffers.clear();
        for (data, rank) in inputs.chain(outputs.iter().map(|port| (ptr::null(), rank(port)))) {
            self.buffers.push(Buffer { data: data.cast_mut(), shape });
            shape = shape.wrapping_add(rank);
        }
        realigned
    }

    fn take_outputs(&mut self, first: usize, ports: &[Port]) -> Vec<Tensor> {
        let heap = self.threads[0].heap.get_mut();
        let take = |(port, buffer): (&Port, &Buffer)| {
            // SAFETY: `describe_buffers` pointed this at `rank` extents.
            let shape = unsafe { std::slice::from_raw_parts(buffer.shape, rank(port)) };
            let shape: Vec<_> = shape.iter().map(|&extent| extent as usize).collect();
            let len = shape.iter().product::<usize>() * port.dtype.size();
            let lent = heap.lend(buffer.data).and_then(|loan| Blob::new(loan).slice(0..len));
            // An output may also be an input, a weight, part of a block, or an earlier output.
            let data = lent.unwrap_or_else(|| {
                // SAFETY: the program returns buffers that are live and as large as their shapes.
                let source = unsafe { std::slice::from_raw_parts(buffer.data, len) };
                Blob::filled(len, |bytes| bytes.copy_from_slice(source))
            });
            Tensor::new(port.dtype, shape, data).expect("the length came from the shape")
        };
        ports.iter().zip(&self.buffers[first..]).map(take).collect()
    }
}

fn rank(port: &Port) -> usize {
    port.shape.as_ref().map_or(0, Vec::len)
}

impl Thread {
    fn new() -> Thread {
        Thread {
            host: Host {
                weights: ptr::null(),
                parallel,
                allocate,
                release,
                enter_kernel,
                leave_kernel,
            },
            heap: RefCell::default(),
            context: Cell::new(ptr::null()),
            clocks: RefCell::default(),
        }
    }

    fn prepare(&mut self, program: &Program) {
        self.host.weights = program.weight_addresses.as_ptr();
        self.heap.get_mut().reclaim();
        self.clocks.get_mut().clear();
        self.clocks.get_mut().resize(program.kernels().len(), Clock::default());
    }

    fn as_host(&self) -> *const Host {
        ptr::from_ref(self).cast()
    }

    /// # Safety
    /// `host` came from [`Thread::as_host`], in the run that is in progress.
    unsafe fn of<'run>(host: *const Host) -> &'run Thread {
        // SAFETY: by the caller's promise.
        unsafe { &*host.cast() }
    }
}

/// A parallel loop, as every thread of the pool sees it.
struct Loop<'run> {
    threads: &'run [Thread],
    task: Task,
    captures: *const c_void,
}

// SAFETY: each thread uses only its own `Thread`, and the captures are only read.
unsafe impl Sync for Loop<'_> {}

impl Loop<'_> {
    fn run(&self, thread: usize, index: u64) -> u32 {
        // SAFETY: the compiled code gave us this task together with its captures.
        unsafe { (self.task)(self.threads[thread].as_host(), self.captures, index) }
    }
}

unsafe extern "C" fn parallel(
    host: *const Host,
    task: Task,
    captures: *const c_void,
    count: u64,
) -> u32 {
    // SAFETY: compiled code passes back the host that it was given.
    let thread = unsafe { Thread::of(host) };
    let owner = thread.context.replace(ptr::null());
    // SAFETY: `Context::run` set this pointer, and is still running.
    let Some(context) = (unsafe { owner.as_ref() }) else {
        let inner = Loop { threads: std::slice::from_ref(thread), task, captures };
        return (0..count)
            .map(|index| inner.run(0, index))
            .find(|&status| status != 0)
            .unwrap_or(0);
    };
    let outer = Loop { threads: &context.threads, task, captures };
    let status =
        context.pool.borrow_mut().run(count, &move |thread, index| outer.run(thread, index));
    thread.context.set(owner);
    status
}

unsafe extern "C" fn allocate(host: *const Host, bytes: u64) -> *mut u8 {
    // SAFETY: compiled code passes back the host that it was given.
    let mut heap = unsafe { Thread::of(host) }.heap.borrow_mut();
    usize::try_from(bytes).ok().and_then(|bytes| heap.allocate(bytes)).unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn release(host: *const Host, start: *mut u8) {
    // SAFETY: compiled code passes back the host that it was given.
    unsafe { Thread::of(host) }.heap.borrow_mut().release(start);
}

unsafe extern "C" fn enter_kernel(host: *const Host, kernel: u64) {
    // SAFETY: compiled code passes back the host that it was given.
    unsafe { Thread::of(host) }.clocks.borrow_mut()[kernel as usize].started = Some(Instant::now());
}

unsafe extern "C" fn leave_kernel(host: *const Host, kernel: u64) {
    // SAFETY: compiled code passes back the host that it was given.
    let clock = &mut unsafe { Thread::of(host) }.clocks.borrow_mut()[kernel as usize];
    clock.total += clock.started.take().map_or(Duration::ZERO, |started| started.elapsed());
}
