//! A bridge to upstream MLIR's passes and execution engine.

mod absent;

pub use absent::{Executable, check_available, compile};
