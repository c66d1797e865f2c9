//! Why a run gave no result.

use std::fmt;

use crate::device::DeviceError;

/// Why a run gave no result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum RunError {
    /// The model takes another number of inputs.
    InputCount {
        /// How many it takes.
        expected: usize,
        /// How many it got.
        given: usize,
    },
    /// An input has the wrong type or shape.
    Input {
        /// Which input, counted from 0.
        position: usize,
        /// What is wrong.
        message: String,
    },
    /// A check in the compiled code failed, or it ran out of memory.
    Failed {
        /// The position in [`Program::failures`](crate::Program::failures).
        failure: usize,
        /// The text at that position, with the values that the run reported.
        message: String,
    },
    /// There was no memory for a copy of a misaligned input, or of an output that is not new.
    NoMemoryForCopy,
    /// The program's device could not be opened, or failed.
    Device {
        /// The position in [`Program::failures`](crate::Program::failures) of the step that failed.
        failure: Option<usize>,
        /// What went wrong.
        error: DeviceError,
    },
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RunError::InputCount { expected, given } => {
                write!(
                    f,
                    "wrong number of inputs: the model takes {expected}, but was given {given}"
                )
            }
            RunError::Input { message, .. } | RunError::Failed { message, .. } => {
                f.write_str(message)
            }
            RunError::Device { error, .. } => f.write_str(&error.message),
            RunError::NoMemoryForCopy => {
                f.write_str("out of memory for a copy of an input or output")
            }
        }
    }
}

impl std::error::Error for RunError {}
