//! Dense tensors, their element types, and the memory that holds them. The IR's weights and the
//! runtime's inputs are the same [`Tensor`], so neither has to depend on the other.

mod blob;
#[expect(unsafe_code, reason = "allocates, maps and frees memory")]
mod block;
mod compare;
mod dtype;
mod number;
mod out_of_memory;
mod tensor;

pub use blob::Blob;
pub use block::Block;
pub use compare::{Comparison, Mismatch};
pub use dtype::{DType, Element};
pub use number::Number;
pub use out_of_memory::OutOfMemory;
pub use tensor::Tensor;
