//! Runs compiled code with an inaccessible page against every input, weight, arena and output, so
//! that a masked tail which reaches too far crashes the test.

use std::cell::RefCell;
use std::ffi::c_void;
use std::{ptr, slice};

use rt_ir::{Diagnostic, Module, Result};
use rt_llvm::{Executable, Llvm};
use rt_lowering::Target;
use rt_lowering::backend::{self, Backend, Options, Placement, Run};
use rt_runtime::abi::{Buffer, Host, Task};
use rt_runtime::{Blob, RunError, Tensor};

use crate::compare::assert_within;

/// Fresh memory holds this: NaN in every float type, so reading it spoils the answer.
const POISON: u8 = 0xFF;

/// The LLVM back end. Each run is repeated twice among guard pages, and must give the same results.
pub struct GuardedLlvm;

impl Backend for GuardedLlvm {
    fn name(&self) -> &'static str {
        "guarded-llvm"
    }

    fn is_default_for(&self, target: &Target) -> bool {
        Llvm.is_default_for(target)
    }

    fn compile(
        &self,
        module: Module,
        options: &Options,
    ) -> Result<Box<dyn backend::Executable>, Vec<Diagnostic>> {
        Ok(Box::new(GuardedExecutable(rt_llvm::compile(module, options)?)))
    }
}

struct GuardedExecutable(Executable);

impl backend::Executable for GuardedExecutable {
    fn run(&self, inputs: &[Tensor]) -> Result<Run> {
        let usual = self.0.run(inputs);
        for edge in [Edge::Start, Edge::End] {
            let context = format!("with guard pages at the {edge:?}");
            match (&usual, run(&self.0, inputs, edge)) {
                (Ok(usual), Ok(guarded)) => {
                    assert_within(&guarded, &usual.outputs, |_, _| 0.0, &context)
                }
                (Err(_), Err(_)) => {}
                (usual, guarded) => panic!("{usual:?} became {guarded:?} {context}"),
            }
        }
        usual
    }

    fn placement(&self) -> Placement {
        self.0.placement()
    }
}

/// The end of each buffer that touches the guard page.
#[derive(Clone, Copy, Debug)]
enum Edge {
    Start,
    End,
}

/// Runs `executable` on one thread, taking the tasks of a parallel loop last to first.
fn run(executable: &Executable, inputs: &[Tensor], edge: Edge) -> Result<Vec<Tensor>> {
    let program = executable.program();
    let copy = |bytes: &[u8], alignment| Guarded::copy_of(bytes, alignment, edge);
    let weights: Vec<_> = program.weights().iter().map(|it| copy(it, Blob::ALIGNMENT)).collect();
    let addresses: Vec<_> = weights.iter().map(|it| it.data.cast_const()).collect();
    let host = GuardedHost {
        abi: Host {
            weights: addresses.as_ptr(),
            parallel,
            allocate,
            release,
            enter_kernel: ignore_kernel,
            leave_kernel: ignore_kernel,
            report_value,
            request: refuse_request,
        },
        edge,
        blocks: RefCell::default(),
        values: RefCell::default(),
    };

    let buffer = |shape: *mut [usize], data| Buffer {
        dtype: 0,
        rank: shape.len(),
        shape: shape.cast(),
        data,
    };
    let copies: Vec<_> = inputs.iter().map(|it| copy(it.data(), it.dtype().size())).collect();
    let given: Vec<_> = (inputs.iter().zip(&copies))
        .map(|(input, copy)| buffer(ptr::from_ref(input.shape()).cast_mut(), copy.data))
        .collect();
    let ports = &program.signature().outputs;
    let mut shapes: Vec<_> =
        ports.iter().map(|it| vec![0; it.shape.as_ref().unwrap().len()]).collect();
    let mut results: Vec<_> =
        shapes.iter_mut().map(|shape| buffer(shape.as_mut_slice(), ptr::null_mut())).collect();

    program.signature().check(inputs).unwrap();
    // SAFETY: the inputs fit the signature, and the host follows the ABI.
    let status = unsafe {
        program.entry()(ptr::from_ref(&host).cast(), given.as_ptr(), results.as_mut_ptr())
    };

    let untouched = |copy: &Guarded, original: &[u8]| copy.bytes() == original;
    assert!(copies.iter().zip(inputs).all(|(copy, input)| untouched(copy, input.data())));
    assert!(weights.iter().zip(program.weights()).all(|(copy, weight)| untouched(copy, weight)));
    if let Some(failure) = (status as usize).checked_sub(1) {
        let message = rt_runtime::fill_message(&program.failures()[failure], &host.values.borrow());
        return Err(executable.explain(&RunError::Failed { failure, message }));
    }
    let outputs = ports.iter().zip(shapes).zip(results).map(|((port, shape), result)| {
        let len = shape.iter().product::<usize>() * port.dtype.size();
        // SAFETY: a result is in a block, an input or a weight, and all are still mapped.
        let bytes = unsafe { slice::from_raw_parts(result.data, len) };
        Tensor::new(port.dtype, shape, Blob::new(bytes.to_vec())).unwrap()
    });
    Ok(outputs.collect())
}

#[repr(C)]
struct GuardedHost {
    abi: Host,
    edge: Edge,
    blocks: RefCell<Vec<Guarded>>,
    values: RefCell<Vec<i64>>,
}

extern "C" fn refuse_request(_: *const Host, _: *mut u64, _: u64) -> u32 {
    1
}

unsafe extern "C" fn report_value(host: *const Host, value: i64) {
    // SAFETY: `run` passes the first field of a `GuardedHost`.
    unsafe { &*host.cast::<GuardedHost>() }.values.borrow_mut().push(value);
}

unsafe extern "C" fn parallel(
    host: *const Host,
    task: Task,
    captures: *const c_void,
    count: u64,
) -> u32 {
    // SAFETY: the code gave us the task with its own captures and count.
    let mut statuses = (0..count).rev().map(|index| unsafe { task(host, captures, index) });
    statuses.find(|&status| status != 0).unwrap_or(0)
}

unsafe extern "C" fn allocate(host: *const Host, bytes: u64) -> *mut u8 {
    // SAFETY: `run` passes the first field of a `GuardedHost`.
    let host = unsafe { &*host.cast::<GuardedHost>() };
    let block = Guarded::new(bytes as usize, Blob::ALIGNMENT, host.edge);
    let data = block.data;
    host.blocks.borrow_mut().push(block);
    data
}

unsafe extern "C" fn release(host: *const Host, data: *mut u8) {
    // SAFETY: as in `allocate`.
    let mut blocks = unsafe { &*host.cast::<GuardedHost>() }.blocks.borrow_mut();
    let position = blocks.iter().position(|block| block.data == data);
    blocks.swap_remove(position.expect("what is released was allocated"));
}

extern "C" fn ignore_kernel(_: *const Host, _: u64) {}

/// `len` bytes among accessible pages, between two that are not.
struct Guarded {
    accessible: *mut [u8],
    data: *mut u8,
    len: usize,
}

impl Guarded {
    fn new(len: usize, alignment: usize, edge: Edge) -> Guarded {
        let (page, size) = (page_size(), len.next_multiple_of(page_size()));
        let offset = match edge {
            Edge::Start => 0,
            Edge::End => size - len.next_multiple_of(alignment),
        };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and each pointer stays within it.
        unsafe {
            let mapping =
                libc::mmap(ptr::null_mut(), size + 2 * page, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            let start = mapping.cast::<u8>().add(page);
            assert_eq!(libc::mprotect(start.cast(), size, libc::PROT_READ | libc::PROT_WRITE), 0);
            start.write_bytes(POISON, size);
            let accessible = ptr::slice_from_raw_parts_mut(start, size);
            Guarded { accessible, data: start.add(offset), len }
        }
    }

    fn copy_of(bytes: &[u8], alignment: usize, edge: Edge) -> Guarded {
        let copy = Guarded::new(bytes.len(), alignment, edge);
        // SAFETY: there is room for just that many.
        unsafe { copy.data.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        copy
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: they are mapped and initialised, and no code is running.
        unsafe { slice::from_raw_parts(self.data, self.len) }
    }
}

/// Alignment keeps a buffer's end from the guard, so the gap is checked for writes.
impl Drop for Guarded {
    fn drop(&mut self) {
        let (start, page) = (self.accessible.cast::<u8>(), page_size());
        // SAFETY: the pages are still mapped, and initialised.
        let (before, rest) = unsafe { &*self.accessible }.split_at(self.data.addr() - start.addr());
        let is_clean = before.iter().chain(&rest[self.len..]).all(|&byte| byte == POISON);
        // SAFETY: this is the whole of the mapping that `new` made.
        unsafe { libc::munmap(start.sub(page).cast(), self.accessible.len() + 2 * page) };
        if !std::thread::panicking() {
            assert!(is_clean, "compiled code wrote outside a buffer of {} bytes", self.len);
        }
    }
}

fn page_size() -> usize {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
