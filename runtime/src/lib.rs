//! Tensors, the thread pool, and running compiled code. Knows no IR.
//!
//! A [`Program`] is compiled code with its weights. A [`Context`] holds the threads and memory
//! that run one.

pub mod abi;
mod blob;
#[expect(unsafe_code, reason = "calls compiled code, and is called by it")]
mod context;
mod dtype;
mod error;
mod heap;
mod mapped;
#[expect(unsafe_code, reason = "the standard library has no aligned buffer")]
mod memory;
#[expect(unsafe_code, reason = "lends a closure to threads that outlive it")]
mod pool;
#[expect(unsafe_code, reason = "holds the addresses that compiled code reads")]
mod program;
mod signature;
mod tensor;

pub use blob::Blob;
pub use context::Context;
pub use dtype::{DType, Element};
pub use error::RunError;
pub use program::{Kernel, Manifest, Program};
pub use signature::{Extent, Port, Signature};
pub use tensor::Tensor;
