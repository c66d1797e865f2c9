//! Running the vector stage through upstream's own lowering and execution engine.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};

use melior::ExecutionEngine;
use melior::ir::Module as TheirModule;
use melior::ir::operation::{OperationLike, WalkOrder, WalkResult};
use rt_dialects::func;
use rt_ir::{Diagnostic, Module, Name, Result, Severity};
use rt_lowering::backend::{self, Run};
use rt_runtime::{Blob, Port, Signature, Tensor};
use std::cell::{Cell, RefCell};

use super::crossing::Crossing;
use super::libraries;
use super::prepare::{CHECK, CHECK_STACK, Prepared, prepare};

/// For ops beyond our subset, which `--check-accesses` cannot see into: upstream adds the checks.
const CHECKING: &str = "func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf,\
    lower-affine,memref-expand,expand-realloc,generate-runtime-verification,expand-strided-metadata,\
    lower-affine,canonicalize";

/// `scf.parallel` becomes an ordinary loop, and the math that LLVM lacks becomes calls of libm.
const LOWERING: &str = "convert-complex-to-standard,arith-expand{include-bf16},convert-math-to-funcs,\
    convert-scf-to-cf,convert-math-to-llvm,convert-math-to-libm,convert-vector-to-llvm,convert-to-llvm,\
    reconcile-unrealized-casts";

/// LLVM's `-O1` for a check of our back end, where compile time matters more than speed.
const CHECK_LEVEL: usize = 1;
const PROGRAM_LEVEL: usize = 3;

/// The stack that a program runs on, and how much of it recursion must leave.
const STACK_BYTES: usize = 256 << 20;
const SPARE_STACK_BYTES: usize = 8 << 20;

/// The engine's wrapper, which takes an array of pointers to arguments, around the C interface.
const ENTRY: &str = "_mlir__mlir_ciface_main";

type PackedEntry = unsafe extern "C-unwind" fn(*const *const c_void);

/// Upstream describes a memref by its allocation, its first element and an offset; then come its
/// sizes and its strides. Each is one word.
const HEADER_WORDS: usize = 3;

unsafe extern "C" {
    fn free(allocation: *mut c_void);
    fn fflush(stream: *mut c_void) -> std::ffi::c_int;
}

/// A model that upstream has compiled.
struct Executable {
    entry: PackedEntry,
    signature: Signature,
    failures: Vec<Diagnostic>,
    _engine: ExecutionEngine,
    _weights: Vec<(Name, Blob)>,
}

// SAFETY: the engine only keeps the code alive. It is not called after linking, and MLIR lets any
// thread destroy it.
unsafe impl Send for Executable {}
// SAFETY: as above. The code writes only to memory that each run allocates for itself.
unsafe impl Sync for Executable {}

/// Compiles `@main` of a module at the vector stage, for this CPU.
pub fn compile(
    module: &Module,
    options: &backend::Options,
) -> Result<Box<dyn backend::Executable>, Vec<Diagnostic>> {
    let signature = func::signature(module).map_err(|error| vec![error])?;
    let libraries =
        libraries::for_module(module, &options.shared_libraries).map_err(|error| vec![error])?;
    let (mut module, is_program) = (module.clone(), crate::is_needed_for(module));
    if is_program {
        super::run_passes(&mut module, CHECKING)?;
    }
    let Prepared { module, weights, failures } = prepare(&module).map_err(|error| vec![error])?;
    let crossing = Crossing::new(module);
    let lowered =
        crossing.send(LOWERING).map_err(|error| vec![error])?.ok_or_else(|| crossing.errors())?;
    check_lowered(&crossing, &lowered).map_err(|error| vec![error])?;

    // MLIR's C interface ignores the length of a path, and reads up to a zero.
    let libraries: Vec<String> = libraries.into_iter().map(|path| path + "\0").collect();
    let libraries: Vec<&str> = libraries.iter().map(String::as_str).collect();
    let level = if is_program { PROGRAM_LEVEL } else { CHECK_LEVEL };
    let engine = ExecutionEngine::new(&lowered, level, &libraries, false, true);
    let errors = crossing.diagnostics();
    if errors.iter().any(|diagnostic| diagnostic.severity() == Severity::Error) {
        return Err(errors);
    }
    // SAFETY: each weight is as large as its global and outlives the engine, and the functions have
    // the types that they are declared with.
    unsafe {
        weights
            .iter()
            .for_each(|(name, data)| engine.register_symbol(name, data.as_ptr().cast_mut().cast()));
        engine.register_symbol(CHECK, check as *mut ());
        engine.register_symbol(CHECK_STACK, check_stack as *mut ());
        engine.register_symbol(func::Call::REPORT_VALUE, report_value as *mut ());
    }
    let address = engine.lookup(ENTRY);
    if address.is_null() {
        return Err(vec![Diagnostic::error(
            "upstream::said",
            "upstream's engine cannot link this module",
        )]);
    }
    // SAFETY: this is the type of all the engine's wrappers.
    let entry = unsafe { std::mem::transmute::<*mut (), PackedEntry>(address) };
    Ok(Box::new(Executable { entry, signature, failures, _engine: engine, _weights: weights }))
}

/// The engine reports an op that it cannot translate by being null, which melior does not check.
fn check_lowered(crossing: &Crossing, lowered: &TheirModule) -> Result<()> {
    let mut result = Ok(());
    lowered.as_operation().walk(WalkOrder::PreOrder, |op| {
        let name = op.name();
        let name = name.as_string_ref().as_str().unwrap_or_default();
        if name.starts_with("llvm.") || name == "builtin.module" {
            return WalkResult::Advance;
        }
        let error =
            Diagnostic::error("lower::illegal", format!("upstream cannot lower `{name}` to LLVM"));
        result = Err(error.with_label(crossing.origin(op.location()), "it came from here"));
        WalkResult::Interrupt
    });
    result
}

/// The payload with which a failed check unwinds out of the compiled code.
struct Failure(usize);

thread_local! {
    /// The values for the message of the check that is about to fail.
    static REPORTED: RefCell<Vec<i64>> = const { RefCell::new(Vec::new()) };

    /// An address near the start of this thread's stack.
    static STACK_START: Cell<usize> = const { Cell::new(0) };
}

extern "C" fn report_value(value: i64) {
    REPORTED.with_borrow_mut(|values| values.push(value));
}

extern "C-unwind" fn check(holds: u64, failure: u64) {
    if holds == 0 {
        panic::resume_unwind(Box::new(Failure(failure as usize)));
    }
}

extern "C-unwind" fn check_stack(failure: u64) {
    let used = STACK_START.get().abs_diff(stack_address());
    check(u64::from(used < STACK_BYTES - SPARE_STACK_BYTES), failure);
}

fn stack_address() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

impl backend::Executable for Executable {
    /// Runs the model on a thread of its own, whose stack has a known size.
    fn run(&self, inputs: &[Tensor]) -> Result<Run> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || self.run_here(inputs));
            let thread = thread.map_err(|error| {
                Diagnostic::error("run::failed", format!("cannot start a thread: {error}"))
            })?;
            thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }
}

impl Executable {
    /// After a failed check, the run's memory is not freed.
    fn run_here(&self, inputs: &[Tensor]) -> Result<Run> {
        STACK_START.set(stack_address());
        self.signature
            .check(inputs)
            .map_err(|error| Diagnostic::error("run::input", error.to_string()))?;
        let data: Vec<_> =
            inputs.iter().map(|input| input.data().aligned(Blob::ALIGNMENT)).collect();
        let described: Vec<_> =
            data.iter().zip(inputs).map(|(data, input)| describe(data, input.shape())).collect();
        let mut results =
            vec![0; self.signature.outputs.iter().map(|port| HEADER_WORDS + 2 * rank(port)).sum()];

        // The C interface takes the address of each description, with one for all results first.
        let results_address =
            if !results.is_empty() { Some(results.as_mut_ptr().cast_const()) } else { None };
        let addresses: Vec<_> =
            results_address.into_iter().chain(described.iter().map(Vec::as_ptr)).collect();
        let packed: Vec<*const c_void> =
            addresses.iter().map(|address| std::ptr::from_ref(address).cast()).collect();
        // SAFETY: the inputs fit the signature, and `results` has room for every description.
        let outcome =
            panic::catch_unwind(AssertUnwindSafe(|| unsafe { (self.entry)(packed.as_ptr()) }));
        // SAFETY: null stands for all streams. What the program printed must come before our own output.
        unsafe { fflush(std::ptr::null_mut()) };
        let values = REPORTED.take();
        if let Err(payload) = outcome {
            let Failure(failure) =
                *payload.downcast().unwrap_or_else(|other| panic::resume_unwind(other));
            let failure = self.failures[failure].clone();
            let message = rt_runtime::fill_message(failure.message(), &values);
            return Err(failure.restated("run::failed", message));
        }
        Ok(Run::new(self.take_outputs(&results), Vec::new()))
    }

    fn take_outputs(&self, mut results: &[usize]) -> Vec<Tensor> {
        /// What upstream puts in the place of a global's allocation.
        const NOT_ALLOCATED: usize = 0xdead_beef;
        let mut allocations = BTreeSet::new();
        let take = |port: &Port| {
            let description =
                results.split_off(..HEADER_WORDS + 2 * rank(port)).expect("it was sized for all");
            let (&[allocation, first, _], axes) =
                description.split_first_chunk().expect("it has a header");
            let shape = axes[..rank(port)].to_vec();
            let len = shape.iter().product::<usize>() * port.dtype.size();
            let data = Blob::filled(len, |bytes| {
                // SAFETY: `@main` returned a live row-major memref of this shape.
                unsafe {
                    bytes.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(first), len)
                }
            });
            allocations.insert(allocation);
            Tensor::new(port.dtype, shape, data).expect("the length came from the shape")
        };
        let outputs = self.signature.outputs.iter().map(take).collect();
        for allocation in allocations.into_iter().filter(|&allocation| allocation != NOT_ALLOCATED)
        {
            // SAFETY: this is null for an input, and otherwise came from `malloc` and is now ours.
            unsafe { free(std::ptr::with_exposed_provenance_mut(allocation)) }
        }
        outputs
    }
}

fn describe(data: &[u8], shape: &[usize]) -> Vec<usize> {
    let header: [usize; HEADER_WORDS] = [0, data.as_ptr().expose_provenance(), 0];
    let strides = (1..=shape.len()).map(|next| shape[next..].iter().product());
    header.into_iter().chain(shape.iter().copied()).chain(strides).collect()
}

fn rank(port: &Port) -> usize {
    port.shape.as_ref().map_or(0, Vec::len)
}
