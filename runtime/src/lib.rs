//! Tensors, the thread pool, and running compiled code. Knows no IR.

mod blob;
mod dtype;
mod tensor;

pub use blob::Blob;
pub use dtype::{DType, Element};
pub use tensor::Tensor;
