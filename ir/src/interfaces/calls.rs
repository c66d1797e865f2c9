//! Functions and calls.

use crate::{BuildBranch, Module, Name, Op, Region, Value};

/// An op whose region can be called, as a function's can.
///
/// A call's arguments become those of the entry block. Its results are the operands of a terminator
/// that has no successors.
pub trait Callable {
    /// The code. A declaration has no blocks in it.
    fn body(&self) -> Region;

    /// Whether `--inline` must leave the calls of this op alone.
    fn forbids_inlining(&self) -> bool {
        false
    }

    /// How to jump between the blocks of the body. Only if there is a way can a callee that has
    /// several blocks be inlined into this op.
    fn branch_builder(&self) -> Option<BuildBranch> {
        None
    }
}

/// An op that calls a [`Callable`] symbol.
pub trait Call {
    /// The symbol.
    fn callee(&self) -> Name;

    /// The values that it passes.
    fn arguments(&self) -> &[Value];

    /// Whether `--inline` must leave this call alone.
    fn forbids_inlining(&self) -> bool {
        false
    }
}

impl Module {
    /// The [`Callable`] that `op` calls, if it is a [`Call`].
    pub fn callee(&self, op: Op) -> Option<Op> {
        let callee = self.lookup_symbol(op, &self.interface::<dyn Call>(op)?.callee())?;
        self.interface::<dyn Callable>(callee).and(Some(callee))
    }
}
