//! Sending a message across the boundary, and getting its reply.

use std::ffi::c_void;
use std::marker::PhantomData;

use rt_runtime::Blob;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::plugin::abi::{Bytes, Header, Loan, Slice};

/// What `rt_dialect_plugin` gives.
#[repr(C)]
pub struct Guest {
    pub header: Header,
    /// Answers a request. One that has text to read comes with the host's parser.
    pub answer: extern "C" fn(request: Bytes, parser: Option<&mut Callback>) -> Loan,
}

impl Guest {
    pub fn ask<R: DeserializeOwned>(
        &self,
        request: &impl Serialize,
        parser: Option<&mut Callback>,
    ) -> R {
        decode((self.answer)(Slice::new(&encode(request)), parser).as_ref())
    }
}

/// A closure of the other side, from a message to its reply.
#[repr(C)]
pub struct Callback<'a> {
    closure: *mut c_void,
    call: unsafe extern "C" fn(*mut c_void, Bytes) -> Loan,
    lifetime: PhantomData<&'a mut ()>,
}

impl<'a> Callback<'a> {
    pub fn new<F: FnMut(&[u8]) -> Vec<u8>>(closure: &'a mut F) -> Callback<'a> {
        unsafe extern "C" fn call<F: FnMut(&[u8]) -> Vec<u8>>(
            closure: *mut c_void,
            message: Bytes,
        ) -> Loan {
            // SAFETY: it is the closure below, which the callback still borrows.
            let closure = unsafe { &mut *closure.cast::<F>() };
            Loan::new(Blob::new(closure(message.items())))
        }
        let closure = std::ptr::from_mut(closure).cast();
        Callback { closure, call: call::<F>, lifetime: PhantomData }
    }

    pub fn ask<R: DeserializeOwned>(&mut self, message: &impl Serialize) -> R {
        // SAFETY: `call` was made for this closure, and `&mut self` keeps other calls out.
        let reply = unsafe { (self.call)(self.closure, Slice::new(&encode(message))) };
        decode(reply.as_ref())
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(message).expect("every message is plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("both sides are of one release")
}
