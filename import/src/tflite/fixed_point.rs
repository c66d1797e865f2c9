//! Multiplying integers by a real factor as TFLite does: by a 31-bit fraction, keeping the rounded
//! high half, and then by a rounding shift.

use rt_dialects::graph::BinaryKind::{Shl, Shr};
use rt_ir::Value;
use rt_runtime::{DType, Tensor};

use crate::builder::{Builder, Over};
use crate::refusal::{Result, invalid};

/// `significand * 2^(exponent - 31)`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factor {
    pub significand: i64,
    pub exponent: i64,
}

impl Factor {
    pub fn new(real: f64) -> Result<Self> {
        if !(0.0..f64::from(1 << 30)).contains(&real.abs()) {
            return Err(invalid(format!("its scales have the ratio {real}")));
        }
        let exponent = (real.abs().to_bits() >> 52) as i64 - 1022;
        let significand = (real * 2_f64.powi(31 - exponent.max(-32) as i32)).round() as i64;
        let carry = i64::from(significand.abs() == 1 << 31);
        Ok(match exponent + carry {
            ..-31 => Self { significand: 0, exponent: 0 },
            exponent => Self { significand: significand >> carry, exponent },
        })
    }

    /// The significand, rounded to 15 bits.
    pub fn short_significand(self) -> i64 {
        ((self.significand + (1 << 15)) >> 16).min(i16::MAX.into())
    }
}

/// `x * factor` as i32, with one factor or one for each position of the last axis.
pub fn scale(b: &mut Builder, x: Value, factors: &[f64]) -> Result<Value> {
    scale_with(b, x, factors, Negatives::Exact)
}

/// What the caller needs of results under zero.
#[derive(Clone, Copy, PartialEq)]
pub enum Negatives {
    Exact,
    /// They are clamped to zero or more, so it does not matter which way their ties go.
    Clamped,
}

/// Like [`scale`].
pub fn scale_with(
    b: &mut Builder,
    x: Value,
    factors: &[f64],
    negatives: Negatives,
) -> Result<Value> {
    let factors = factors.iter().map(|&real| Factor::new(real)).collect::<Result<Vec<_>>>()?;
    let column = |b: &mut Builder, entry: &dyn Fn(&Factor) -> i64| {
        per_channel(b, &Vec::from_iter(factors.iter().map(entry)))
    };
    // The sums of 16-bit activations have 48 bits, which leaves 15 for the significand.
    if b.dtype(x) == DType::I64 {
        if factors.iter().any(|factor| factor.exponent >= 15) {
            return Err(invalid("the ratio of its scales is over 16384"));
        }
        let significand = column(b, &|factor| factor.short_significand());
        let half = column(b, &|factor| 1 << (14 - factor.exponent));
        let shift = column(b, &|factor| 15 - factor.exponent);
        let product = b.mul(x, significand);
        let nudged = b.add(product, half);
        let shifted = b.binary(Shr, nudged, shift);
        return Ok(b.cast(shifted, DType::I32));
    }
    let half = |factor: &Factor| (1 << (-factor.exponent).max(0)) >> 1;
    // Both roundings of a small factor can be added at once, and the high half needs no more.
    if factors.iter().all(|it| it.significand >= 0 && (it.exponent < 0 || it.significand == 0)) {
        let significand = column(b, &|factor| factor.significand);
        let mut nudge = column(b, &|factor| (1 << 30) + (half(factor) << 31));
        if negatives == Negatives::Exact {
            let under = column(b, &|factor| (1 << 30) + ((half(factor) - 1).max(0) << 31));
            let is_negative = b.less(x, 0);
            nudge = b.select(is_negative, under, nudge);
        }
        let wide = b.cast(x, DType::I64);
        let product = b.mul(wide, significand);
        let nudged = b.add(product, nudge);
        let (high, rest) = (b.binary(Shr, nudged, 32), column(b, &|it| (-it.exponent - 1).max(0)));
        let (high, rest) = (b.cast(high, DType::I32), b.cast(rest, DType::I32));
        return Ok(b.binary(Shr, high, rest));
    }
    let steps = Steps {
        significand: column(b, &|factor| factor.significand << factor.exponent.max(0)),
        shift: column(b, &|factor| (-factor.exponent).max(0)),
        half: column(b, &half),
        under_half: column(b, &|factor| (half(factor) - 1).max(0)),
    };
    Ok(steps.apply(b, x))
}

/// `sum * factor / count` as i32. TFLite divides the significand, and not the sum.
pub fn scale_mean(b: &mut Builder, sum: Value, factor: f64, count: Value) -> Result<Value> {
    let Factor { significand, exponent } = Factor::new(factor)?;
    let powers = b.ints(&Vec::from_iter((1..=(31 + exponent).min(31)).map(|bits| 1 << bits)));
    let reached = b.at_most(powers, count);
    let reached = b.cast(reached, DType::I64);
    let bits = b.sum(reached, Over::ALL, false);
    let raised = b.binary(Shl, significand, bits);
    let (significand, excess) = (b.div(raised, count), b.sub(bits, exponent));
    let shift = b.max(excess, 0);
    let (boost, whole) = (b.sub(shift, excess), b.binary(Shl, 1, shift));
    let (significand, half) = (b.binary(Shl, significand, boost), b.div(whole, 2));
    let under_half = b.sub(half, 1);
    Ok(Steps { significand, shift, half, under_half: b.max(under_half, 0) }.apply(b, sum))
}

/// A scalar if all `numbers` are equal, and else a vector.
pub fn per_channel<T: rt_runtime::Element + PartialEq>(b: &mut Builder, numbers: &[T]) -> Value {
    b.constant(match numbers {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => {
            Tensor::from_elements(&[], &numbers[..1])
        }
        _ => Tensor::from_elements(&[numbers.len()], numbers),
    })
}

/// A factor's parts, as i64 values.
struct Steps {
    /// With any shift to the left already applied.
    significand: Value,
    shift: Value,
    /// What is added before the shift to a positive number and to a negative one, so that ties
    /// round away from zero.
    half: Value,
    under_half: Value,
}

impl Steps {
    fn apply(&self, b: &mut Builder, x: Value) -> Value {
        let wide = b.cast(x, DType::I64);
        let product = b.mul(wide, self.significand);
        let nudged = b.add(product, 1 << 30);
        let high = b.binary(Shr, nudged, 31);
        let is_negative = b.less(high, 0);
        let nudge = b.select(is_negative, self.under_half, self.half);
        let nudged = b.add(high, nudge);
        let shifted = b.binary(Shr, nudged, self.shift);
        b.cast(shifted, DType::I32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_has_a_significand_from_a_half_to_under_one() {
        let parts = |real| Factor::new(real).map(|f| (f.significand, f.exponent)).ok();
        assert_eq!(parts(1.0), Some((1 << 30, 1)));
        assert_eq!(parts(0.375), Some((3 << 29, -1)));
        assert_eq!(parts(1.0 - 1e-12), Some((1 << 30, 1)));
        assert_eq!(parts(0.0), Some((0, 0)));
        assert_eq!(parts(1e-12), Some((0, 0)));
        assert_eq!(parts(f64::INFINITY), None);
        assert_eq!(parts(f64::NAN), None);
    }
}
