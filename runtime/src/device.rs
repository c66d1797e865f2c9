//! An OpenCL device, as `core/device.h` declares it.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use crate::core;
use crate::state::Revision;

/// What compiled code asks of a device. `core/device.h` has the words of each.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Request {
    Begin,
    Allocate,
    Release,
    Upload,
    Weight,
    Download,
    Copy,
    Read,
    Launch,
}

/// What kind of thing went wrong with a device.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum DeviceFault {
    /// No driver can be loaded, or none has a device.
    NoDriver,
    /// No device has the name or number that was asked for.
    Unknown,
    /// The device lacks something that the kernels need.
    Lacks,
    /// Its compiler refuses the kernels.
    CannotBuild,
    /// Its memory is too small.
    NoMemory,
    /// Any other call of the driver failed.
    CallFailed,
}

/// Why a device could not be used.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceError {
    /// What kind of thing went wrong.
    pub fault: DeviceFault,
    /// One line, and then any log of the driver's compiler.
    pub message: String,
}

#[repr(C)]
struct RawError {
    fault: u32,
    message: [u8; 2048],
}

unsafe extern "C" {
    fn rt_device_describe(
        wanted: *const c_char,
        text: *mut u8,
        size: usize,
        error: &mut RawError,
    ) -> bool;
    fn rt_device_open(
        program: *const c_char,
        wanted: *const c_char,
        has_clock: bool,
        keeps_binary: bool,
        error: &mut RawError,
    ) -> *mut c_void;
    fn rt_device_serve(
        device: *mut c_void,
        request: *mut u64,
        count: u64,
        clocks: *mut u64,
    ) -> bool;
    fn rt_device_lend(device: *mut c_void, revisions: *const Revision, count: usize);
    fn rt_device_name(device: *const c_void) -> *const c_char;
    fn rt_device_settle(device: *mut c_void) -> *const RawError;
    fn rt_device_trim(device: *mut c_void);
    fn rt_device_free(device: *mut c_void);
    fn rt_context_attach(context: *mut core::Context, device: *mut c_void, server: Server);
}

type Server = unsafe extern "C" fn(*mut c_void, *mut u64, u64, *mut u64) -> bool;

impl RawError {
    const NONE: RawError = RawError { fault: 0, message: [0; 2048] };

    fn read(&self) -> Option<DeviceError> {
        use DeviceFault::*;
        let faults = [NoDriver, Unknown, Lacks, CannotBuild, NoMemory, CallFailed];
        let fault = *faults.get(self.fault.checked_sub(1)? as usize)?;
        Some(DeviceError { fault, message: text_of(&self.message) })
    }
}

fn text_of(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

/// Calls `call` with `wanted` as a C string or null, and gives any error that it fills in.
fn with_name<T>(
    wanted: Option<&str>,
    call: impl FnOnce(*const c_char, &mut RawError) -> T,
) -> Result<T, DeviceError> {
    let wanted =
        wanted.map(|it| CString::new(it.replace('\0', "\\0")).expect("its zeros are gone"));
    let mut error = RawError::NONE;
    let result = call(wanted.as_deref().map_or(ptr::null(), CStr::as_ptr), &mut error);
    error.read().map_or(Ok(result), Err)
}

/// The name of the device that `wanted` stands for, and on a second line its limits.
#[doc(hidden)]
pub fn describe(wanted: Option<&str>) -> Result<String, DeviceError> {
    let mut text = [0; 1024];
    // SAFETY: the name ends in a zero, and the text comes with its length.
    with_name(wanted, |wanted, error| unsafe {
        rt_device_describe(wanted, text.as_mut_ptr(), text.len(), error)
    })?;
    Ok(text_of(&text))
}

/// A device on which one program's kernels have been built.
pub(crate) struct OpenDevice {
    raw: NonNull<c_void>,
    /// The kernels point into it.
    pub program: Arc<CStr>,
}

impl OpenDevice {
    /// # Safety
    /// `program` must have the form that `core/device.h` gives.
    pub unsafe fn open(
        program: Arc<CStr>,
        wanted: Option<&str>,
        has_clock: bool,
    ) -> Result<OpenDevice, DeviceError> {
        // SAFETY: the program is well formed, and is kept for as long as the device.
        let raw = with_name(wanted, |wanted, error| unsafe {
            rt_device_open(program.as_ptr(), wanted, has_clock, false, error)
        })?;
        Ok(OpenDevice { raw: NonNull::new(raw).expect("there was no error"), program })
    }

    /// # Safety
    /// `context` must be live, and must not run a device's program once this has been dropped.
    pub unsafe fn attach(&self, context: *mut core::Context) {
        // SAFETY: the caller has promised as much.
        unsafe { rt_context_attach(context, self.raw.as_ptr(), rt_device_serve) }
    }

    /// # Safety
    /// `revisions` must last until the end of the next run, unless this is called again before it.
    pub unsafe fn lend(&mut self, revisions: &[Revision]) {
        // SAFETY: the device is live, and the caller has promised the rest.
        unsafe { rt_device_lend(self.raw.as_ptr(), revisions.as_ptr(), revisions.len()) }
    }

    pub fn name(&self) -> String {
        // SAFETY: the device is live, and its name ends in a zero.
        unsafe { CStr::from_ptr(rt_device_name(self.raw.as_ptr())) }.to_string_lossy().into_owned()
    }

    /// After a failed run, waits for the device, and gives its error if it had one.
    pub fn settle(&mut self) -> Option<DeviceError> {
        // SAFETY: the device is live, and holds the error.
        unsafe { &*rt_device_settle(self.raw.as_ptr()) }.read()
    }

    pub fn trim(&mut self) {
        // SAFETY: the device is live, and no run is in progress.
        unsafe { rt_device_trim(self.raw.as_ptr()) }
    }
}

impl Drop for OpenDevice {
    fn drop(&mut self) {
        // SAFETY: we own the device.
        unsafe { rt_device_free(self.raw.as_ptr()) }
    }
}
