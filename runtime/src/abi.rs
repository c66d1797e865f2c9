//! The contract between compiled code and the runtime.
//!
//! Compiled code names no symbol of ours. All that it needs arrives through a [`Host`], so the
//! same machine code can run in any process that builds one.
//!
//! Every compiled function returns a status: 0 for success, or one more than an index into the
//! program's table of failures.

use std::ffi::c_void;

/// Changes with anything here, or with how a library describes its model (`core/library.h`).
pub const VERSION: u32 = 4;

/// The oldest version whose libraries can be loaded. Later ones only add fields at the end.
pub const OLDEST_VERSION: u32 = 1;

/// A compiled model. It reads one buffer per input, and fills in one per output.
pub type Entry =
    unsafe extern "C" fn(host: *const Host, inputs: *const Buffer, outputs: *mut Buffer) -> u32;

/// One iteration of a parallel loop. `captures` holds the values that the loop's body uses.
pub type Task = unsafe extern "C" fn(host: *const Host, captures: *const c_void, index: u64) -> u32;

/// The services of the thread that the code runs on. Each function takes this same `Host` first.
#[repr(C)]
pub struct Host {
    /// The address of each weight, a multiple of 64.
    pub weights: *const *const u8,
    /// Runs `count` tasks, and returns 0 or the status of one that failed.
    pub parallel:
        unsafe extern "C" fn(*const Host, Task, captures: *const c_void, count: u64) -> u32,
    /// Returns uninitialised memory at a multiple of 64, or null. What is not released is
    /// reclaimed before the next run, whether or not this one succeeds.
    pub allocate: unsafe extern "C" fn(*const Host, bytes: u64) -> *mut u8,
    /// Takes back memory that `allocate` gave to this thread.
    pub release: unsafe extern "C" fn(*const Host, *mut u8),
    /// Notes that a profiled kernel starts.
    pub enter_kernel: unsafe extern "C" fn(*const Host, kernel: u64),
    /// Notes that a profiled kernel has finished.
    pub leave_kernel: unsafe extern "C" fn(*const Host, kernel: u64),
    /// Gives a value for the next gap in the message of the failure that is about to be returned.
    pub report_value: unsafe extern "C" fn(*const Host, value: i64),
    /// Passes a [request](crate::device::Request) to the device, and returns 0 if it succeeded.
    pub request: unsafe extern "C" fn(*const Host, words: *mut u64, count: u64) -> u32,
}

/// A row-major tensor: the `rt_tensor` of the C API. Compiled code knows the type and the rank from
/// its signature, and does not read them.
#[repr(C)]
pub struct Buffer {
    /// One more than the element type's position in [`DType::ALL`](crate::DType::ALL).
    pub dtype: u32,
    /// The number of axes.
    pub rank: usize,
    /// One extent per axis. The caller provides this storage for outputs too.
    pub shape: *mut usize,
    /// The first element.
    pub data: *mut u8,
}
