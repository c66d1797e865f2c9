//! Arithmetic on complex numbers in a nest's body.

use std::f64::consts::TAU;

use rt_dialects::graph::{BinaryKind, UnaryKind};
use rt_ir::{Expr, Value};
use rt_runtime::DType;

use super::super::scalars::{Number, Scalars};
use crate::nests::Body;

#[derive(Clone, Copy)]
pub struct Complex {
    pub real: Number,
    pub imaginary: Number,
}

impl Complex {
    /// `exp(-2 pi i steps / period)` in `f64`, from two integers.
    pub fn root(body: &mut Body, steps: Number, period: Number) -> Complex {
        let [steps, period] = [steps, period].map(|it| body.convert(it, DType::F64));
        let (turns, turn) =
            (body.binary(BinaryKind::Div, steps, period), body.float(-TAU, DType::F64));
        let angle = body.binary(BinaryKind::Mul, turns, turn);
        Complex {
            real: body.unary(UnaryKind::Cos, angle),
            imaginary: body.unary(UnaryKind::Sin, angle),
        }
    }

    /// The number at `index` of a tensor whose last axis has one part or both.
    pub fn load(body: &mut Body, tensor: Value, index: &[Expr]) -> Complex {
        let real = body.load(tensor, &[index, &[Expr::ZERO]].concat());
        let parts = body.module.ty(tensor).shape().and_then(<[_]>::last);
        if parts == Some(&Expr::ONE) {
            return Complex { real, imaginary: body.float(0.0, real.dtype) };
        }
        Complex { real, imaginary: body.load(tensor, &[index, &[Expr::ONE]].concat()) }
    }

    /// Writes each part to `memory`, at what `index` gives for the part's number.
    pub fn store(self, body: &mut Body, memory: Value, index: impl Fn(Expr) -> Vec<Expr>) {
        body.store(self.real, memory, &index(Expr::ZERO));
        body.store(self.imaginary, memory, &index(Expr::ONE));
    }

    pub fn conjugate(self, body: &mut Body) -> Complex {
        Complex { imaginary: body.unary(UnaryKind::Neg, self.imaginary), ..self }
    }

    /// The sum or the difference.
    pub fn combine(self, body: &mut Body, kind: BinaryKind, other: Complex) -> Complex {
        let real = body.binary(kind, self.real, other.real);
        Complex { real, imaginary: body.binary(kind, self.imaginary, other.imaginary) }
    }

    pub fn times(self, body: &mut Body, other: Complex) -> Complex {
        let mut product = |a, b| body.binary(BinaryKind::Mul, a, b);
        let alike = [product(self.real, other.real), product(self.imaginary, other.imaginary)];
        let mixed = [product(self.real, other.imaginary), product(self.imaginary, other.real)];
        let real = body.binary(BinaryKind::Sub, alike[0], alike[1]);
        Complex { real, imaginary: body.binary(BinaryKind::Add, mixed[0], mixed[1]) }
    }

    pub fn divided_by(self, body: &mut Body, count: Expr) -> Complex {
        let count = body.position(count);
        let count = body.convert(count, self.real.dtype);
        self.combine(body, BinaryKind::Div, Complex { real: count, imaginary: count })
    }
}
