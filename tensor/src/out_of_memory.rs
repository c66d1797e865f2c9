//! Running out of memory for a tensor.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// The system refused the memory for a tensor.
///
/// Tensors are made deep inside passes, and none of those could do anything but give up. So this
/// unwinds, without the message of a panic, to whoever started the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory {
    /// How much was asked for.
    pub bytes: usize,
}

impl OutOfMemory {
    /// What `work` gives, unless it runs out of memory. What it was changing is then half changed,
    /// and must be dropped.
    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast() {
            Ok(error) => *error,
            Err(panic) => resume_unwind(panic),
        })
    }

    /// Unwinds to the nearest [`OutOfMemory::catch`].
    pub fn unwind(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "out of memory: the system refused {} more bytes", self.bytes)
    }
}

impl std::error::Error for OutOfMemory {}
