//! The pool and the heap, as compiled code meets them. The programs here are written by hand.

#![expect(unsafe_code, reason = "stands in for compiled code, and for the C library's allocator")]

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, Mutex};
use std::time::Duration;
use std::{ptr, thread};

use rt_runtime::abi::{Buffer, Host};
use rt_runtime::{Blob, Context, DType, Extent, Manifest, Port, Program, Signature, Tensor};

/// What compiled code can do on one thread.
#[derive(Clone, Copy)]
struct Code(*const Host);

type Body<'a> = &'a (dyn Fn(Code, u64) -> u32 + Sync);

impl Code {
    fn parallel(self, count: u64, body: Body) -> u32 {
        unsafe extern "C" fn task(host: *const Host, body: *const c_void, index: u64) -> u32 {
            // SAFETY: `parallel` passed a body, and is waiting.
            unsafe { (*body.cast::<Body>())(Code(host), index) }
        }
        // SAFETY: the host is that of the run in progress.
        unsafe { ((*self.0).parallel)(self.0, task, ptr::from_ref(&body).cast(), count) }
    }

    fn allocate(self, bytes: u64) -> *mut u8 {
        // SAFETY: as above.
        unsafe { ((*self.0).allocate)(self.0, bytes) }
    }

    fn release(self, start: *mut u8) {
        // SAFETY: as above.
        unsafe { ((*self.0).release)(self.0, start) }
    }
}

/// Given its input's data, gives that of three outputs, each an `i32[4]`.
type Main<'a> = &'a dyn Fn(Code, *mut u8) -> [*mut u8; 3];

/// A program whose first input is an `i32[4]`, and whose second is the address of a [`Main`].
fn program() -> Program {
    unsafe extern "C" fn entry(
        host: *const Host,
        inputs: *const Buffer,
        outputs: *mut Buffer,
    ) -> u32 {
        // SAFETY: these are the buffers of the signature below, and `inputs` made the address.
        unsafe {
            let main = ptr::with_exposed_provenance::<Main>(*(*inputs.add(1)).data.cast());
            for (position, data) in (*main)(Code(host), (*inputs).data).into_iter().enumerate() {
                let output = &mut *outputs.add(position);
                (output.data, *output.shape) = (data, 4);
            }
        }
        0
    }
    let port =
        |dtype, shape: &[Extent]| Port { name: "x".into(), dtype, shape: Some(shape.into()) };
    let vector = port(DType::I32, &[Extent::Fixed(4)]);
    let signature = Signature {
        inputs: vec![vector.clone(), port(DType::U64, &[])],
        outputs: vec![vector; 3],
        ..Signature::default()
    };
    // SAFETY: the entry fits the signature.
    unsafe { Program::new(entry, Manifest { signature, ..Manifest::default() }, Box::new(())) }
}

fn vector() -> Tensor {
    Tensor::from_elements(&[4], &[1, 2, 3, 4])
}

fn inputs(first: Tensor, main: &Main) -> [Tensor; 2] {
    [first, Tensor::from_elements(&[], &[ptr::from_ref(main).expose_provenance() as u64])]
}

fn context(threads: usize) -> Context {
    Context::new(NonZeroUsize::new(threads).unwrap()).unwrap()
}

fn run(context: &mut Context, work: impl Fn(Code)) {
    let main = |code, input| {
        work(code);
        [input; 3]
    };
    context.run(&program(), &inputs(vector(), &(&main as Main))).unwrap();
}

thread_local! {
    /// How often this thread has asked the C library for memory, and how many bytes it has mapped.
    static REQUESTS: Cell<usize> = const { Cell::new(0) };
    static MAPPED: Cell<isize> = const { Cell::new(0) };
}

unsafe extern "C" {
    fn __libc_malloc(size: usize) -> *mut c_void;
    fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(old: *mut c_void, size: usize) -> *mut c_void;
    fn __libc_memalign(alignment: usize, size: usize) -> *mut c_void;
    fn mmap64(
        at: *mut c_void,
        len: usize,
        a: c_int,
        b: c_int,
        fd: c_int,
        offset: i64,
    ) -> *mut c_void;
    fn __munmap(at: *mut c_void, len: usize) -> c_int;
}

/// Takes the place of the C library's functions, so that the C core is counted as well as Rust.
macro_rules! counted {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty),*) -> $result {
            REQUESTS.set(REQUESTS.get() + 1);
            // SAFETY: the arguments go to the function that the caller meant.
            unsafe { $body }
        }
    )*};
}

counted! {
    malloc(size: usize) -> *mut c_void { __libc_malloc(size) }
    calloc(count: usize, size: usize) -> *mut c_void { __libc_calloc(count, size) }
    realloc(old: *mut c_void, size: usize) -> *mut c_void { __libc_realloc(old, size) }
    posix_memalign(made: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
        *made = __libc_memalign(alignment, size);
        c_int::from((*made).is_null())
    }
    mmap(at: *mut c_void, len: usize, a: c_int, b: c_int, fd: c_int, offset: i64) -> *mut c_void {
        MAPPED.set(MAPPED.get() + len as isize);
        mmap64(at, len, a, b, fd, offset)
    }
    munmap(at: *mut c_void, len: usize) -> c_int {
        MAPPED.set(MAPPED.get() - len as isize);
        __munmap(at, len)
    }
}

#[test]
fn a_repeated_run_allocates_nothing() {
    let main = |code: Code, input| {
        let arena = code.allocate(3 << 20);
        code.release(code.allocate(5000));
        code.parallel(9, &|_, _| 0);
        // One output is new, one is an input, and one is part of a block.
        [code.allocate(16), input, arena.wrapping_add(64)]
    };
    let main: Main = &main;
    let (program, inputs) = (program(), inputs(vector(), &main));
    for threads in [1, 2] {
        let (mut context, mut outputs) = (context(threads), Vec::new());
        let mut requests_in = |runs| {
            let before = REQUESTS.get();
            (0..runs).for_each(|_| context.run_into(&program, &inputs, &mut outputs).unwrap());
            REQUESTS.get() - before
        };
        assert_ne!(requests_in(1), 0);
        assert_eq!(requests_in(100), 0);
    }
}

#[test]
fn an_output_that_is_kept_is_not_reused_and_outlives_its_context() {
    let (program, mut context) = (program(), context(1));
    let main: Main = &|_, input| [input; 3];
    let numbered = |number| Tensor::from_elements(&[4], &[number; 4]);
    let run = |number| context.run(&program, &inputs(numbered(number), &main)).unwrap().remove(1);
    let kept: Vec<_> = (0..40).map(run).collect();
    drop(context);
    assert_eq!(kept, (0..40).map(numbered).collect::<Vec<_>>());
}

#[test]
fn a_misaligned_input_is_copied() {
    let data = Blob::filled(17, |bytes| bytes[1..].copy_from_slice(vector().data()));
    let input = Tensor::new(DType::I32, vec![4], data.slice(1..17).unwrap()).unwrap();
    let main: Main = &|_, input| {
        assert!(input.cast::<i32>().is_aligned());
        [input; 3]
    };
    assert_eq!(
        context(1).run(&program(), &inputs(input, &main)).unwrap(),
        [vector(), vector(), vector()]
    );
}

#[test]
fn a_growing_tensor_leaves_one_block_and_an_idle_block_is_given_back() {
    let mut context = context(1);
    let before = MAPPED.get();
    run(&mut context, |code| (1..=40).for_each(|step| code.release(code.allocate(step << 20))));
    assert!((40 << 20..50 << 20).contains(&(MAPPED.get() - before)));
    (0..20).for_each(|_| run(&mut context, |_| {}));
    assert_eq!(MAPPED.get(), before);
}

#[test]
fn every_task_runs_exactly_once() {
    for threads in [1, 2, 5] {
        run(&mut context(threads), |code| {
            for round in 0..2000 {
                let runs: Vec<_> = (0..round % 37).map(|_| AtomicU32::new(0)).collect();
                let count = |_, task| runs[task as usize].fetch_add(1, Relaxed);
                assert_eq!(code.parallel(runs.len() as u64, &count), 0);
                assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
            }
        });
    }
}

#[test]
fn sleeping_workers_wake_and_start_on_their_own_share() {
    let mut context = context(3);
    thread::sleep(Duration::from_millis(50));
    let (all_started, hosts) = (Barrier::new(3), Mutex::new([0; 3]));
    run(&mut context, |code| {
        code.parallel(3, &|code, task| {
            all_started.wait();
            hosts.lock().unwrap()[task as usize] = code.0.addr();
            0
        });
    });
    assert!(hosts.lock().unwrap().is_sorted_by(|earlier, later| earlier < later));
}

/// Sets whether this thread flushes subnormal results to zero.
fn flush_to_zero(is_on: bool) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: only the flush-to-zero bit differs from the default, and the caller restores it.
    unsafe {
        let mode: u32 = 0x1f80 | u32::from(is_on) << 15;
        std::arch::asm!("ldmxcsr [{}]", in(reg) &mode);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("msr fpcr, {}", in(reg) u64::from(is_on) << 24);
    }
}

#[test]
fn workers_flush_to_zero_when_the_caller_does() {
    let mut context = context(3);
    for is_on in [true, false, true] {
        let (all_started, flushed) = (Barrier::new(3), AtomicU32::new(0));
        flush_to_zero(is_on);
        run(&mut context, |code| {
            code.parallel(3, &|_, _| {
                all_started.wait();
                let subnormal = std::hint::black_box(f32::MIN_POSITIVE) * 0.25;
                flushed.fetch_add(u32::from(subnormal.to_bits() == 0), Relaxed);
                0
            });
        });
        flush_to_zero(false);
        assert_eq!(flushed.into_inner(), if is_on { 3 } else { 0 });
    }
}

/// The quota of a process in `groups`, where the control groups' folder holds `files`.
fn cpu_quota(groups: &str, files: &[(&str, &str)]) -> Option<usize> {
    unsafe extern "C" {
        fn rt_cpu_quota(groups: *const c_char, mounts: *const c_char) -> usize;
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files.iter().chain(&[("groups", groups)]) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let [groups, mounts] = [folder.path().join("groups"), folder.path().into()]
        .map(|path| CString::new(path.to_str().unwrap()).unwrap());
    // SAFETY: both strings outlive the call.
    let quota = unsafe { rt_cpu_quota(groups.as_ptr(), mounts.as_ptr()) };
    if quota == usize::MAX { None } else { Some(quota) }
}

#[test]
fn the_cpu_quota_is_the_least_of_a_group_and_its_ancestors() {
    assert_eq!(cpu_quota("0::/\n", &[("cpu.max", "max 100000\n")]), None);
    assert_eq!(cpu_quota("0::/\n", &[("cpu.max", "250000 100000\n")]), Some(2));
    assert_eq!(cpu_quota("0::/\n", &[("cpu.max", "10000 100000\n")]), Some(1));
    let nested = [("pod/cpu.max", "300000 100000\n"), ("pod/job/cpu.max", "800000 100000\n")];
    assert_eq!(cpu_quota("0::/pod/job\n", &nested), Some(3));

    let groups = "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n";
    let period = ("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    let quota = |text| ("cpu,cpuacct/cpu.cfs_quota_us", text);
    assert_eq!(cpu_quota(groups, &[period, quota("400000\n")]), Some(4));
    assert_eq!(cpu_quota(groups, &[period, quota("-1\n")]), None);
}

#[test]
fn a_failure_is_reported_and_then_forgotten() {
    for threads in [1, 3] {
        run(&mut context(threads), |code| {
            assert_eq!(code.parallel(100, &|_, task| if task == 71 { 9 } else { 0 }), 9);
            assert_eq!(code.parallel(100, &|_, _| 0), 0);
        });
    }
}
