//! From graph through tloop and vector to LLVM.

mod target;

pub use target::Target;
