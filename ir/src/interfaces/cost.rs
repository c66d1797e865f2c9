//! How much arithmetic an op does.

use crate::infer::Shapes;
use crate::{Expr, Module, Op, Type, Value};

/// An op that does enough arithmetic to matter. `--summary` shows it, and `--fold-constants` leaves
/// an op that would take too long.
pub trait Cost {
    /// The floating-point operations of one run, where a multiply-add counts as two.
    fn flops(&self, sizes: &Sizes) -> Expr;
}

/// The types around the op whose [`Cost`] is asked.
pub struct Sizes<'a> {
    op: Op,
    module: &'a Module,
    type_of: &'a dyn Fn(Value) -> Type,
}

impl Sizes<'_> {
    /// The op's first result.
    pub fn result(&self) -> Value {
        self.module.result(self.op)
    }

    /// The extents of `value`, if its rank is known.
    pub fn shape(&self, value: Value) -> Option<&'static [Expr]> {
        (self.type_of)(value).shape()
    }

    /// The extent of `axis`, which counts from the last if it is negative.
    pub fn extent(&self, value: Value, axis: isize) -> Expr {
        let shape = self.shape(value).unwrap_or_default();
        let position =
            if axis < 0 { shape.len().checked_add_signed(axis) } else { Some(axis as usize) };
        position.and_then(|position| shape.get(position).copied()).unwrap_or(Expr::UNKNOWN)
    }

    /// The number of elements of `value`.
    pub fn elements(&self, value: Value) -> Expr {
        self.elements_of_axes(value, |_, _| true)
    }

    /// The product of the extents of the axes that `is_counted`, given each axis and the rank.
    pub fn elements_of_axes(
        &self,
        value: Value,
        is_counted: impl Fn(usize, usize) -> bool,
    ) -> Expr {
        let Some(shape) = self.shape(value) else { return Expr::UNKNOWN };
        let axes = (0..shape.len()).filter(|&axis| is_counted(axis, shape.len()));
        axes.map(|axis| shape[axis]).product()
    }
}

impl Module {
    /// The [`Cost`] of `op`, if it states one, where `type_of` gives the type of each value.
    pub fn flops(&self, op: Op, type_of: &dyn Fn(Value) -> Type) -> Option<Expr> {
        let cost = self.interface::<dyn Cost>(op)?;
        Some(cost.flops(&Sizes { op, module: self, type_of }))
    }
}

impl Shapes<'_> {
    /// The [`Cost`] of `op` for the inferred types, if it states one.
    pub fn flops(&self, op: Op) -> Option<Expr> {
        self.module().flops(op, &|value| self.ty(value))
    }
}
