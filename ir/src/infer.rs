//! What an op's type rule works with.

use crate::{Location, Module, Op, Type, Value};

/// The context of one call to [`Definition::infer`](crate::Definition::infer).
pub struct Inference<'m> {
    module: &'m Module,
    op: Option<Op>,
    location: Location,
}

impl<'m> Inference<'m> {
    /// For an op that exists.
    pub fn of(module: &'m Module, op: Op) -> Inference<'m> {
        Inference { module, op: Some(op), location: module.location(op) }
    }

    /// For an op that is about to be built.
    pub fn detached(module: &'m Module, location: Location) -> Inference<'m> {
        Inference { module, op: None, location }
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// Where the op came from.
    pub fn location(&self) -> Location {
        self.location
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.module.ty(value)
    }

    /// The result types that the op was written with; none if it is being built.
    pub fn declared(&self) -> Vec<Type> {
        self.op.into_iter().flat_map(|op| self.module.results(op)).map(|v| self.ty(v)).collect()
    }
}
