//! Short ways to build arithmetic on scalars or vectors of one shape.

use std::ops::{Deref, DerefMut};

use rt_dialects::arith::{CmpF, CmpI, Constant, FloatPredicate, IntPredicate, Select};
use rt_ir::definition::Fields;
use rt_ir::{Builder, Definition, Module, Op, Type, TypeKind, Value};

/// More lanes than this are refused by every back end.
const MAX_LANES: i64 = 1 << 16;

/// A builder whose constants have the lanes of the op that is being expanded.
pub struct Lanewise<'a> {
    builder: Builder<'a>,
    lanes: Option<i64>,
}

/// Whether the result of `op` is a scalar or a one-dimensional vector, of at most 64 bits a lane.
pub fn is_expandable(module: &Module, op: Op) -> bool {
    let ty = module.ty(module.result(op));
    let is_shaped_well = match ty.kind() {
        TypeKind::Vector { shape, .. } => {
            matches!(shape[..], [lanes] if lanes.as_constant().is_some_and(|it| (1..=MAX_LANES).contains(&it)))
        }
        _ => ty.element() == ty,
    };
    is_shaped_well && ty.element().bit_width().is_some_and(|width| (1..=64).contains(&width))
}

impl<'a> Lanewise<'a> {
    /// Builds before `op`, which [`is_expandable`].
    pub fn before(module: &'a mut Module, op: Op) -> Lanewise<'a> {
        let lanes = module.ty(module.result(op)).shape().and_then(|shape| shape[0].as_constant());
        Lanewise { builder: Builder::before(module, op), lanes }
    }

    pub fn lanes(&self) -> Option<i64> {
        self.lanes
    }

    /// The type with these lanes of `element`.
    pub fn shaped(&self, element: Type) -> Type {
        self.lanes.map_or(element, |lanes| Type::vector(lanes, element))
    }

    /// `value`, in the type of `like`.
    pub fn integer(&mut self, value: i64, like: Value) -> Value {
        let ty = self.module.ty(like);
        self.value(Constant::integer(value, ty))
    }

    /// `make(a, b)`, where `b` is a constant.
    pub fn with_integer<T: Definition + Fields>(
        &mut self,
        make: fn(Value, Value) -> T,
        a: Value,
        b: i64,
    ) -> Value {
        let b = self.integer(b, a);
        self.value(make(a, b))
    }

    pub fn compare_integer(&mut self, predicate: IntPredicate, a: Value, b: i64) -> Value {
        let b = self.integer(b, a);
        self.value(CmpI::new(predicate, a, b))
    }

    /// `value`, in the type of `like`.
    pub fn float(&mut self, value: impl Into<f64>, like: Value) -> Value {
        let ty = self.module.ty(like);
        self.value(Constant::float(value.into(), ty))
    }

    /// `make(a, b)`, where `b` is a constant.
    pub fn with_float<T: Definition + Fields>(
        &mut self,
        make: fn(Value, Value) -> T,
        a: Value,
        b: impl Into<f64>,
    ) -> Value {
        let b = self.float(b, a);
        self.value(make(a, b))
    }

    pub fn compare_float(
        &mut self,
        predicate: FloatPredicate,
        a: Value,
        b: impl Into<f64>,
    ) -> Value {
        let b = self.float(b, a);
        self.value(CmpF::new(predicate, a, b))
    }

    /// `on_true` where `a` stands in `predicate` to the constant `b`, and `on_false` elsewhere.
    pub fn select_by(
        &mut self,
        (a, predicate, b): (Value, FloatPredicate, f64),
        on_true: Value,
        on_false: Value,
    ) -> Value {
        let holds = self.compare_float(predicate, a, b);
        self.select(holds, on_true, on_false)
    }

    pub fn select(&mut self, condition: Value, on_true: Value, on_false: Value) -> Value {
        self.value(Select::new(condition, on_true, on_false))
    }

    /// The cast `op`, to these lanes of `element`.
    pub fn cast<T: Fields>(&mut self, op: T, element: Type) -> Value {
        let ty = self.shaped(element);
        self.value_typed(op, ty)
    }
}

impl<'a> Deref for Lanewise<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a> DerefMut for Lanewise<'a> {
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}
