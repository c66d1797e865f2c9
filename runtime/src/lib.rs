//! The thread pool, and running compiled code. Knows no IR.
//!
//! A [`Program`] is compiled code with its weights. A [`Context`] holds the threads and memory
//! that run one. [`library::load`] gives the program in a library that `rt-compile` wrote.

#[doc(hidden)]
pub mod abi;
#[expect(unsafe_code, reason = "calls compiled code")]
mod context;
#[expect(unsafe_code, reason = "declares the C core")]
mod core;
#[expect(unsafe_code, reason = "declares the C core")]
pub mod device;
mod error;
pub mod library;
mod loans;
#[expect(unsafe_code, reason = "owns memory from the C core")]
mod memory;
#[expect(unsafe_code, reason = "holds the addresses that compiled code reads")]
mod program;
mod signature;
pub mod state;

pub use context::Context;
#[doc(hidden)]
pub use core::cpu_has;
pub use core::fill_message;
pub use error::RunError;
pub use program::{Kernel, Manifest, Program};
pub use rt_tensor::{Blob, Comparison, DType, Element, Mismatch, Number, OutOfMemory, Tensor};
pub use signature::{Extent, Port, Signature};
