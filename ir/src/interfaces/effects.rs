//! What an op does besides computing its results.

use crate::{Module, Op, Value};

/// One thing that an op does to the memory behind a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Reads it.
    Read(Value),
    /// Changes it.
    Write(Value),
    /// Makes it. The value is one of the op's results, and overlaps no earlier memory.
    Allocate(Value),
    /// Ends its life.
    Free(Value),
    /// Anything else, such as writing to a file. It is for an op that is only sometimes pure.
    Unknown,
}

/// An op whose only side effects are on memory that it can name.
///
/// An op that has neither this nor [`Traits::PURE`](crate::Traits::PURE) may do anything.
pub trait MemoryEffects {
    /// All its effects.
    fn effects(&self, module: &Module, op: Op) -> Vec<Effect>;
}

/// An op whose result is another view of an operand's memory.
pub trait ViewLike {
    /// That operand.
    fn viewed(&self) -> Value;
}

/// A pure op that is safe to run, where the program would not have, only for some operands.
///
/// An op for which it is always safe has [`Traits::SPECULATABLE`](crate::Traits::SPECULATABLE).
pub trait Speculate {
    /// Whether this op can neither fail nor have undefined behaviour.
    fn is_speculatable(&self, module: &Module) -> bool;
}
