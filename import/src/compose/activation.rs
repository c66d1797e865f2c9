//! Activation functions.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use crate::builder::{Builder, Operand};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Unary(UnaryKind),
    Affine {
        scale: f64,
        shift: f64,
    },
    Celu {
        alpha: f64,
    },
    /// With a `gain`, this is SELU.
    Elu {
        alpha: f64,
        gain: f64,
    },
    Gelu,
    /// GELU's approximation by tanh.
    GeluTanh,
    HardSigmoid {
        scale: f64,
        shift: f64,
    },
    HardSwish,
    LeakyRelu {
        slope: f64,
    },
    Mish,
    ScaledTanh {
        outer: f64,
        inner: f64,
    },
    Softsign,
    Swish {
        alpha: f64,
    },
    ThresholdedRelu {
        threshold: f64,
    },
}

impl Activation {
    pub const SELU: Self = Self::Elu { alpha: 1.6732632423543772, gain: 1.0507009873554805 };

    pub fn apply(self, b: &mut Builder, x: Value) -> Value {
        match self {
            Self::Unary(kind) => b.unary(kind, x),
            Self::Affine { scale, shift } => b.affine(x, scale, shift),
            Self::Celu { alpha } => elu(b, x, alpha, 1.0 / alpha),
            Self::Elu { alpha, gain } => {
                let y = elu(b, x, alpha, 1.0);
                b.affine(y, gain, 0.0)
            }
            Self::Gelu => b.unary(UnaryKind::Gelu, x),
            Self::GeluTanh => b.unary(UnaryKind::GeluTanh, x),
            Self::HardSigmoid { scale, shift } => {
                let line = b.affine(x, scale, shift);
                b.clamp(line, 0, 1)
            }
            Self::HardSwish => {
                let gate = Self::HardSigmoid { scale: 1.0 / 6.0, shift: 0.5 }.apply(b, x);
                b.mul(x, gate)
            }
            Self::LeakyRelu { slope } => leaky_relu(b, x, slope.into()),
            Self::Mish => {
                let soft = b.unary(UnaryKind::Softplus, x);
                let gate = b.unary(UnaryKind::Tanh, soft);
                b.mul(x, gate)
            }
            Self::ScaledTanh { outer, inner } => {
                let scaled = b.affine(x, inner, 0.0);
                let tanh = b.unary(UnaryKind::Tanh, scaled);
                b.affine(tanh, outer, 0.0)
            }
            Self::Softsign => {
                let magnitude = b.unary(UnaryKind::Abs, x);
                let divisor = b.add(magnitude, 1);
                b.div(x, divisor)
            }
            Self::Swish { alpha } => {
                let scaled = b.affine(x, alpha, 0.0);
                let gate = b.unary(UnaryKind::Sigmoid, scaled);
                b.mul(x, gate)
            }
            Self::ThresholdedRelu { threshold } => {
                let passes = b.less(threshold, x);
                b.select(passes, x, 0)
            }
        }
    }
}

pub fn leaky_relu(b: &mut Builder, x: Value, slope: Operand) -> Value {
    let (negative, leak) = (b.less(x, 0), b.mul(x, slope));
    b.select(negative, leak, x)
}

/// `alpha * (exp(x * rate) - 1)` below zero, and `x` above.
fn elu(b: &mut Builder, x: Value, alpha: f64, rate: f64) -> Value {
    let exponent = b.affine(x, rate, 0.0);
    let curve = b.unary(UnaryKind::Expm1, exponent);
    let (negative, below) = (b.less(x, 0), b.affine(curve, alpha, 0.0));
    b.select(negative, below, x)
}
