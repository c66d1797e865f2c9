//! The steps of a reduction.

use rt_dialects::tloop::ReduceKind;
use rt_dialects::vector::Combiner;
use rt_dialects::{arith, vector};
use rt_ir::definition::{AttributeField, Fields};
use rt_ir::{Op, Value};

use super::Code;

impl Code<'_> {
    /// The op that gives `value` and its two operands, if it multiplies floats.
    pub fn as_product(&self, value: Value) -> Option<(Op, Value, Value)> {
        let op = self.module.defining_op(value)?;
        self.module.view::<arith::MulF>(op).map(|product| (op, product.lhs, product.rhs))
    }

    pub fn multiply_add(&mut self, lhs: Value, rhs: Value, total: Value) -> Value {
        if !self.is_vector(total) {
            let product = self.apply::<arith::MulF>(&[lhs, rhs]);
            return self.apply::<arith::AddF>(&[total, product]);
        }
        self.apply::<vector::Fma>(&[lhs, rhs, total])
    }

    /// `total` plus the dot product of each row of `lhs` with that of `rhs`.
    pub fn dot(&mut self, lhs: Value, rhs: Value, total: Value) -> Value {
        self.pure(vector::Contract::rows(lhs, rhs, total).into_state(&[self.module.ty(total)]))
    }

    pub fn combine(&mut self, kind: ReduceKind, total: Value, term: Value) -> Value {
        let op = match self.combiner(kind, total) {
            (Combiner::Add, true) => Self::apply::<arith::AddF>,
            (Combiner::Add, false) => Self::apply::<arith::AddI>,
            (Combiner::Mul, true) => Self::apply::<arith::MulF>,
            (Combiner::Mul, false) => Self::apply::<arith::MulI>,
            (Combiner::MinimumF, _) => Self::extreme::<arith::MinimumF>,
            (Combiner::MaximumF, _) => Self::extreme::<arith::MaximumF>,
            (Combiner::MinSI, _) => Self::apply::<arith::MinSI>,
            _ => Self::apply::<arith::MaxSI>,
        };
        op(self, &[total, term])
    }

    /// A reduction has no order, so of two zeros either will do. That halves the work on x86.
    fn extreme<T: Fields>(&mut self, operands: &[Value]) -> Value {
        let mut state = self.state_of::<T>(operands);
        let either_zero = arith::FastMath::NSZ.to_attribute().expect("a flag is set");
        state.properties = state.properties.with("fastmath", either_zero);
        self.elementwise(state)
    }

    /// Combines the lanes of `totals` into a scalar.
    pub fn reduce_lanes(&mut self, kind: ReduceKind, totals: Value) -> Value {
        let (combiner, is_float) = self.combiner(kind, totals);
        let mut reduction = vector::Reduction::new(combiner, totals);
        // A tloop reduction has no order, so the lanes may be combined as a tree.
        reduction.fastmath.set(arith::FastMath::REASSOC, is_float);
        self.pure(reduction.into_state(&[self.module.ty(totals).element()]))
    }

    pub(super) fn combiner(&self, kind: ReduceKind, total: Value) -> (Combiner, bool) {
        let is_float = self.module.ty(total).element().is_float();
        let combiner = match (kind, is_float) {
            (ReduceKind::Add, _) => Combiner::Add,
            (ReduceKind::Mul, _) => Combiner::Mul,
            (ReduceKind::Min, true) => Combiner::MinimumF,
            (ReduceKind::Max, true) => Combiner::MaximumF,
            (ReduceKind::Min, false) => Combiner::MinSI,
            (ReduceKind::Max, false) => Combiner::MaxSI,
        };
        (combiner, is_float)
    }
}
