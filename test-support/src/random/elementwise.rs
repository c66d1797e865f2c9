//! Ops on each element.

use rt_dialects::graph::{
    Assert, Binary, BinaryKind, Bitcast, Cast, Compare, CompareKind, Select, Unary, UnaryKind,
};
use rt_ir::{Expr, Value};
use rt_runtime::DType;

use super::graph::{Graph, Theme};

impl Graph {
    pub(super) fn elementwise(&mut self, x: Value) -> Option<Value> {
        match self.rng.u8(..if self.theme == Theme::Anything { 10 } else { 6 }) {
            0..3 => self.unary(x),
            3..6 => self.binary(x),
            6 => self.select(x),
            7 => {
                // Which bits a NaN has is not specified.
                let input = Some(x).filter(|&it| !self.dtype_of(it).is_float())?;
                let to = self.one_of(&[DType::U8, DType::I16, DType::I32, DType::U64]).into();
                self.add(Bitcast { input, to })
            }
            8 if self.rng.u8(..4) == 0 => self.assert(x),
            _ => self.cast(x),
        }
    }

    fn unary(&mut self, input: Value) -> Option<Value> {
        use UnaryKind::*;
        let kind = if self.rng.u8(..4) == 0 { Relu } else { self.one_of(UnaryKind::ALL) };
        match kind {
            Neg | Abs | Relu => self.add(Unary { kind, input }),
            Sign | Floor | Ceil | Round | Not | IsNan | IsInf => {
                self.add(Unary { kind, input: self.exact(input)? })
            }
            Sigmoid | Tanh | Erf | Erfc | Gelu | GeluTanh | Softplus | Atan | Asinh => {
                self.add_rounding(Unary { kind, input })
            }
            _ => self.add_rounding(Unary { kind, input: self.exact(input)? }),
        }
    }

    fn binary(&mut self, x: Value) -> Option<Value> {
        use BinaryKind::*;
        let kind =
            if self.rng.bool() { self.one_of(&[Add, Mul]) } else { self.one_of(BinaryKind::ALL) };
        let other = self.partner(x, self.dtype_of(x))?;
        let (lhs, rhs) = if self.rng.bool() { (x, other) } else { (other, x) };
        match kind {
            // Which zero is the lesser is not specified.
            Min | Max => self.add_rounding(Binary { kind, lhs, rhs }),
            Add | Sub | Mul => self.add(Binary { kind, lhs, rhs }),
            _ => self.add_rounding(Binary { kind, lhs: self.exact(lhs)?, rhs: self.exact(rhs)? }),
        }
    }

    fn select(&mut self, on_true: Value) -> Option<Value> {
        let on_false = self.partner(on_true, self.dtype_of(on_true))?;
        let condition = match self.exact(on_true).zip(self.exact(on_false)) {
            Some((lhs, rhs)) => {
                let kind = self.one_of(CompareKind::ALL);
                self.add(Compare { kind, lhs, rhs })?
            }
            None => self.partner(on_true, DType::Bool)?,
        };
        self.add(Select { condition, on_true, on_false })
    }

    /// Stops the run if `x` has a NaN.
    fn assert(&mut self, x: Value) -> Option<Value> {
        let condition = self.add(Compare { kind: CompareKind::Eq, lhs: x, rhs: x })?;
        self.builder().build_typed(Assert { condition, message: "it has a NaN".into() }, &[]);
        None
    }

    fn cast(&mut self, x: Value) -> Option<Value> {
        let to = self.dtype();
        let input = if to.is_float() { x } else { self.exact(x)? };
        self.add(Cast { input, to: to.into() })
    }

    /// A tensor that broadcasts to `x`.
    pub(super) fn partner(&mut self, x: Value, dtype: DType) -> Option<Value> {
        let mut shape = self.shape(x).to_vec();
        if self.rng.bool() {
            shape.drain(..self.rng.usize(..=shape.len()));
            shape.iter_mut().filter(|_| self.rng.u8(..3) == 0).for_each(|it| *it = Expr::ONE);
        }
        self.operand(dtype, shape)
    }
}
