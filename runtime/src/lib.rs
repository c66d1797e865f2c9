//! Tensors, the thread pool, and running compiled code. Knows no IR.
//!
//! A [`Program`] is compiled code with its weights. A [`Context`] holds the threads and memory
//! that run one. [`library::load`] gives the program in a library that `rt-compile` wrote.

#[doc(hidden)]
pub mod abi;
mod blob;
#[expect(unsafe_code, reason = "calls compiled code")]
mod context;
#[expect(unsafe_code, reason = "declares the C core")]
mod core;
mod dtype;
mod error;
pub mod library;
mod loans;
#[expect(unsafe_code, reason = "owns memory from the C core")]
mod memory;
mod out_of_memory;
#[expect(unsafe_code, reason = "holds the addresses that compiled code reads")]
mod program;
mod signature;
mod tensor;

pub use blob::Blob;
pub use context::Context;
#[doc(hidden)]
pub use core::cpu_has;
pub use dtype::{DType, Element};
pub use error::RunError;
#[doc(hidden)]
pub use memory::Block;
pub use out_of_memory::OutOfMemory;
pub use program::{Kernel, Manifest, Program};
pub use signature::{Extent, Port, Signature};
pub use tensor::Tensor;
