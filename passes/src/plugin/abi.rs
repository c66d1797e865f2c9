//! `include/rt_plugin.h` in Rust. The header says what each field means, and each lifetime here is
//! a promise that it makes.

use std::borrow::Cow;
use std::ffi::c_void;
use std::marker::PhantomData;

use rt_ir::Severity;
use rt_runtime::Blob;

pub const VERSION: u32 = 1;
pub const ENTRY_SYMBOL: &[u8] = b"rt_pass_plugin";
pub const DIALECT_SYMBOL: &[u8] = b"rt_dialect_plugin";

/// What each number in [`Diagnostic::severity`] stands for.
pub const SEVERITIES: [Severity; 3] = [Severity::Error, Severity::Warning, Severity::Remark];

/// A `&'a [T]` with a layout that C knows.
#[repr(C)]
pub struct Slice<'a, T> {
    data: *const T,
    len: usize,
    lifetime: PhantomData<&'a [T]>,
}

pub type Bytes<'a> = Slice<'a, u8>;

impl<'a, T> Slice<'a, T> {
    pub const fn new(items: &'a [T]) -> Self {
        Slice { data: items.as_ptr(), len: items.len(), lifetime: PhantomData }
    }

    pub fn items(&self) -> &'a [T] {
        if self.data.is_null() {
            return &[];
        }
        // SAFETY: it was made by `new`, or by the other side under the header's promise.
        unsafe { std::slice::from_raw_parts(self.data, self.len) }
    }
}

impl<'a> Bytes<'a> {
    pub fn text(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.items())
    }
}

impl<'a> From<&'a str> for Bytes<'a> {
    fn from(text: &'a str) -> Bytes<'a> {
        Slice::new(text.as_bytes())
    }
}

// SAFETY: it stands for a shared slice.
unsafe impl<T: Sync> Send for Slice<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Slice<'_, T> {}

/// Bytes that are valid until this is dropped.
#[repr(C)]
pub struct Loan {
    pub bytes: Bytes<'static>,
    pub owner: *mut c_void,
    pub release: unsafe extern "C" fn(*mut c_void),
}

impl Loan {
    /// Lends `blob` to the other side.
    pub fn new(blob: Blob) -> Loan {
        unsafe extern "C" fn release(owner: *mut c_void) {
            // SAFETY: it is the box below, and a loan is released once.
            drop(unsafe { Box::from_raw(owner.cast::<Blob>()) });
        }
        let owner = Box::into_raw(Box::new(blob));
        // SAFETY: the box, and so its bytes, live until the loan is released.
        Loan { bytes: Slice::new(unsafe { &*owner }), owner: owner.cast(), release }
    }
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self.bytes.items()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: a loan cannot be copied, so this is its one release.
        unsafe { (self.release)(self.owner) }
    }
}

// SAFETY: the bytes never change, and their owner is a `Blob`, which any thread may drop.
unsafe impl Send for Loan {}
// SAFETY: as above.
unsafe impl Sync for Loan {}

#[repr(C)]
pub struct Label<'a> {
    pub location: Bytes<'a>,
    pub text: Bytes<'a>,
}

#[repr(C)]
pub struct Diagnostic<'a> {
    pub severity: u32,
    pub code: Bytes<'a>,
    pub message: Bytes<'a>,
    pub labels: Slice<'a, Label<'a>>,
    pub help: Slice<'a, Bytes<'a>>,
}

#[repr(C)]
pub struct Call<'a> {
    pub host: *const c_void,
    pub release: Bytes<'a>,
    pub options: Slice<'a, Bytes<'a>>,
    pub ir: Bytes<'a>,
    pub root: usize,
    pub source_name: Bytes<'a>,
    pub source: Bytes<'a>,
    pub weights: Slice<'a, Bytes<'a>>,
    pub borrow_weight: unsafe extern "C" fn(*const c_void, usize) -> Loan,
    pub set_ir: unsafe extern "C" fn(*const c_void, Bytes),
    pub set_weight: unsafe extern "C" fn(*const c_void, Bytes, Bytes),
    pub report: unsafe extern "C" fn(*const c_void, &Diagnostic),
    pub count: unsafe extern "C" fn(*const c_void, Bytes, usize),
}

#[repr(C)]
pub struct PassOption {
    pub name: Bytes<'static>,
    pub default: Bytes<'static>,
    pub doc: Bytes<'static>,
}

pub type Entry = unsafe extern "C" fn(*const c_void, &Call);

#[repr(C)]
pub struct Pass {
    pub name: Bytes<'static>,
    pub doc: Bytes<'static>,
    pub point: Bytes<'static>,
    pub options: Slice<'static, PassOption>,
    pub data: *const c_void,
    pub check: Option<Entry>,
    pub run: Option<Entry>,
}

// SAFETY: it never changes, and `data` is only ever handed back.
unsafe impl Sync for Pass {}

/// The part of [`Plugin`] that every version has.
#[repr(C)]
pub struct Header {
    pub version: u32,
    pub release: Bytes<'static>,
}

#[repr(C)]
pub struct Plugin {
    pub header: Header,
    pub passes: Slice<'static, Pass>,
}
