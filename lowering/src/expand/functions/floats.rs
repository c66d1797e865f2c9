//! The two formats of floats, and the arithmetic that all the functions share.

use rt_dialects::arith::FloatPredicate::{Ogt, Olt};
use rt_dialects::arith::{AddF, Bitcast, CmpF, DivF, FastMath, MulF};
use rt_dialects::vector::Fma;
use rt_ir::{Type, Value};
use rt_runtime::DType;

use super::super::lanewise::Lanewise;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Single,
    Double,
}

impl Format {
    pub fn of(b: &Lanewise, x: Value) -> Format {
        if b.module.ty(x).dtype() == Some(DType::F64) { Format::Double } else { Format::Single }
    }

    /// The value for this format.
    pub fn pick<T>(self, single: T, double: T) -> T {
        if self == Format::Single { single } else { double }
    }

    pub fn element(self) -> Type {
        self.pick(DType::F32, DType::F64).into()
    }

    pub fn fraction_bits(self) -> i64 {
        self.pick(23, 52)
    }

    pub fn exponent_bias(self) -> i64 {
        self.pick(127, 1023)
    }

    /// The least power of two at which floats are whole numbers.
    pub fn least_whole(self) -> f64 {
        (1i64 << self.fraction_bits()) as f64
    }

    /// Adding this rounds a small float to an integer, which then sits in the sum's low bits.
    pub fn rounder(self) -> f64 {
        1.5 * self.least_whole()
    }
}

/// `1 / n!`.
pub fn inverse_factorial(n: u32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}

/// `a / (x + shift)`.
pub fn over_shifted(b: &mut Lanewise, a: Value, x: Value, shift: f64) -> Value {
    let divisor = b.with_float(AddF::new, x, shift);
    b.value(DivF::new(a, divisor))
}

/// By Horner's rule. The lowest power comes first.
pub fn polynomial(b: &mut Lanewise, coefficients: &[f64], x: Value) -> Value {
    let (&highest, others) = coefficients.split_last().expect("tables are not empty");
    let mut sum = b.float(highest, x);
    for &coefficient in others.iter().rev() {
        let term = b.float(coefficient, x);
        sum = multiply_add(b, sum, x, term);
    }
    sum
}

/// `lhs * rhs + acc`, which is fused where the machine can.
pub fn multiply_add(b: &mut Lanewise, lhs: Value, rhs: Value, acc: Value) -> Value {
    if b.lanes().is_some() {
        return b.value(Fma { lhs, rhs, acc });
    }
    let product = b.value(MulF { lhs, rhs, fastmath: FastMath::CONTRACT });
    b.value(AddF { lhs: product, rhs: acc, fastmath: FastMath::CONTRACT })
}

pub fn scale_and_add(b: &mut Lanewise, x: Value, factor: f64, acc: Value) -> Value {
    let factor = b.float(factor, x);
    multiply_add(b, x, factor, acc)
}

/// Keeps NaN.
pub fn at_least(b: &mut Lanewise, x: Value, low: f64) -> Value {
    let low = b.float(low, x);
    let is_below = b.value(CmpF::new(Olt, x, low));
    b.select(is_below, low, x)
}

/// Keeps NaN.
pub fn at_most(b: &mut Lanewise, x: Value, high: f64) -> Value {
    let high = b.float(high, x);
    let is_above = b.value(CmpF::new(Ogt, x, high));
    b.select(is_above, high, x)
}

pub fn to_bits(b: &mut Lanewise, x: Value) -> Value {
    let element = Type::int(Format::of(b, x).pick(32, 64));
    b.cast(Bitcast::new(x), element)
}

pub fn from_bits(b: &mut Lanewise, bits: Value, format: Format) -> Value {
    b.cast(Bitcast::new(bits), format.element())
}
