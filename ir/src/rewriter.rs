//! Changing the IR on behalf of a rewrite pattern.

use crate::infer::assume_input_shapes;
use crate::{Builder, Module, Op, Traits, Type, Value};

/// Edits a module, and notes which ops the edits may have given something new to simplify.
///
/// A driver lends one to each pattern, and afterwards visits those ops again, with all new ones.
pub struct Rewriter<'m> {
    module: &'m mut Module,
    affected: Vec<Op>,
}

impl<'m> Rewriter<'m> {
    /// A rewriter that has noted nothing.
    pub fn new(module: &'m mut Module) -> Rewriter<'m> {
        Rewriter { module, affected: Vec::new() }
    }

    /// The module, for deciding.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// The module, for an edit that has no method here. Unless [`Rewriter::revisit`] is told of
    /// them, the ops that it affects wait for the driver's next iteration.
    pub fn module_mut(&mut self) -> &mut Module {
        self.module
    }

    /// Creates ops just before `op`, with its location.
    pub fn before(&mut self, op: Op) -> Builder<'_> {
        Builder::before(self.module, op)
    }

    /// Records that a rewrite of `op` is right only for the present shapes of the function's inputs.
    pub fn assume_input_shapes(&mut self, op: Op) {
        for operand in self.module.operands(op).to_vec() {
            assume_input_shapes(self.module, operand);
        }
    }

    /// Replaces the results of `op` with `values`, and erases it.
    pub fn replace(&mut self, op: Op, values: &[Value]) {
        for result in self.module.results(op) {
            self.revisit_users(result);
        }
        self.revisit_producers(op);
        self.module.replace(op, values);
    }

    /// Replaces the only result of `op` with `value`, if there is one. Says whether there was.
    pub fn replace_if_some(&mut self, op: Op, value: Option<Value>) -> bool {
        let Some(value) = value else { return false };
        self.replace(op, &[value]);
        true
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.revisit_users(old);
        self.module.replace_uses(old, new);
    }

    /// Erases `op`, whose results are unused.
    pub fn erase(&mut self, op: Op) {
        self.revisit_producers(op);
        self.module.erase(op);
    }

    /// Replaces all the operands of `op` with as many others.
    pub fn set_operands(&mut self, op: Op, operands: &[Value]) {
        self.revisit_producers(op);
        self.module.set_operands(op, operands);
    }

    /// Makes `value` operand `index` of `op`.
    pub fn set_operand(&mut self, op: Op, index: usize, value: Value) {
        self.affected.extend(self.module.defining_op(self.module.operands(op)[index]));
        self.affected.push(op);
        self.module.set_operand(op, index, value);
    }

    /// Asks for `op` to be visited again.
    pub fn revisit(&mut self, op: Op) {
        self.affected.push(op);
    }

    /// Asks for the users of `value` to be visited again.
    pub fn revisit_users(&mut self, value: Value) {
        self.affected.extend(self.module.uses(value).map(|used| used.op));
    }

    /// Takes the ops that have been noted. Some may be repeated, or erased.
    pub fn take_affected(&mut self) -> impl Iterator<Item = Op> {
        self.affected.drain(..)
    }

    /// What `op` uses may be about to become dead.
    fn revisit_producers(&mut self, op: Op) {
        for user in self.module.walk(op) {
            let operands = self.module.operands(user).iter();
            self.affected.extend(operands.filter_map(|&value| self.module.defining_op(value)));
        }
    }
}

impl Module {
    /// Whether an equal value of type `ty` may replace `value`. A tensor's type may say more than
    /// before, but only if all its users are [shape polymorphic](Traits::SHAPE_POLYMORPHIC).
    pub fn can_replace(&self, value: Value, ty: Type) -> bool {
        let old = self.ty(value);
        if ty == old {
            return true;
        }
        let keeps_extents = match (old.shape(), ty.shape()) {
            (Some(old), Some(new)) => {
                old.len() == new.len()
                    && old.iter().zip(new).all(|(old, new)| old == new || !old.is_known())
            }
            (old, _) => old.is_none(),
        };
        ty.is_tensor()
            && ty.element() == old.element()
            && keeps_extents
            && self.uses(value).all(|used| self.has_traits(used.op, Traits::SHAPE_POLYMORPHIC))
    }
}
