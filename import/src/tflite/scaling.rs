//! `round(sum * factor)` as it comes out in `f64`, for devices that have none.
//!
//! An estimate in `f32` says which tie lies nearest. Which side of it the product falls on is then
//! decided in fixed point, where the whole part may wrap away.

use rt_dialects::graph::BinaryKind::{And, Or, Shl, Shr};
use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::fixed_point::per_channel;
use crate::builder::Builder;

/// Any larger result saturates 16 bits, whatever the zero point. Up to it, the estimate is good to
/// a sixteenth.
const MAX_STEPS: f64 = (1 << 17) as f64;
/// The bits after the point in the fixed-point product.
const POINT: i64 = 62;
/// The further bits of a factor. With these, any `f64` from 2^-41 up is held exactly.
const LOW_BITS: i64 = 31;
const LOW_MASK: i64 = (1 << LOW_BITS) - 1;

/// The integer `sums` times the `factors` of the last axis, rounded to an `f64` and then to an `i64`,
/// with a tie away from zero. A result beyond 2^17 is only sure to be beyond that.
pub fn scaled(b: &mut Builder, sums: Value, factors: &[f64]) -> Value {
    let factors: Vec<_> = factors.iter().map(|factor| factor.min(MAX_STEPS)).collect();
    let column = |b: &mut Builder, of: &dyn Fn(f64) -> i64| {
        per_channel(b, &Vec::from_iter(factors.iter().copied().map(of)))
    };
    let sums = b.cast(sums, DType::I64);
    let (sign, size) = (b.unary(UnaryKind::Sign, sums), b.unary(UnaryKind::Abs, sums));
    let saturating = column(b, &|factor| (MAX_STEPS / factor).ceil() as i64);
    let size = b.min(size, saturating);

    let narrow = per_channel(b, &Vec::from_iter(factors.iter().map(|&factor| factor as f32)));
    let estimate = b.cast(size, DType::F32);
    let estimate = b.mul(estimate, narrow);
    let whole = b.cast(estimate, DType::I64);

    let bits = |factor: f64| (factor * 2_f64.powi((POINT + LOW_BITS) as i32)) as u128;
    let high = column(b, &|factor| (bits(factor) >> LOW_BITS) as i64);
    let low = column(b, &|factor| bits(factor) as i64 & LOW_MASK);
    let product = fixed_product(b, size, high, low);

    let doubled = b.binary(Shl, whole, 1);
    let halves = b.add(doubled, 1);
    let tie = b.binary(Shl, halves, POINT - 1);
    let slack = rounding_slack(b, halves);
    let past_tie = b.sub(product, tie);
    let past_tie = b.add(past_tie, slack);
    // This is -1 before the tie, and 0 from it on.
    let correction = b.binary(Shr, past_tie, 63);
    let above = b.add(whole, 1);
    let steps = b.add(above, correction);
    b.mul(sign, steps)
}

/// `size * (high + low / 2^31)`, rounded down, and wrapped to 64 bits.
fn fixed_product(b: &mut Builder, size: Value, high: Value, low: Value) -> Value {
    let (upper, lower) = (b.binary(Shr, size, LOW_BITS), b.binary(And, size, LOW_MASK));
    let (large, middle, small) = (b.mul(size, high), b.mul(upper, low), b.mul(lower, low));
    let carried = b.binary(Shr, small, LOW_BITS);
    let rest = b.add(middle, carried);
    b.add(large, rest)
}

/// How far below a tie of so many `halves` a number still rounds to it in `f64`, in fixed point.
fn rounding_slack(b: &mut Builder, halves: Value) -> Value {
    let mut ones = halves;
    for distance in [1, 2, 4, 8, 16] {
        let moved = b.binary(Shr, ones, distance);
        ones = b.binary(Or, ones, moved);
    }
    // Four times the tie's leading bit. Half the gap between floats is 2^-53 of that bit.
    let power = b.add(ones, 1);
    // One half is a power of two itself, so the floats below it lie twice as close.
    let is_first = b.equal(halves, 1);
    let power = b.select(is_first, 1, power);
    b.binary(Shl, power, POINT - 55)
}

#[cfg(test)]
mod tests {
    use rt_runtime::Tensor;

    use super::*;

    #[test]
    fn it_rounds_as_f64_does() {
        let mut generator = fastrand::Rng::with_seed(1);
        // Ratios of small numbers put many products within a last bit of a tie.
        let mut factors: Vec<_> =
            (1..200).map(|n| f64::from(1 + n % 7) / f64::from(n * 2)).collect();
        factors.extend((0..200).map(|_| 2_f64.powf(generator.f64() * 40.0 - 36.0)));
        let mut sums = Vec::new();
        for row in 0..400 {
            let tie =
                if row < 200 { f64::from(row - 100) } else { generator.i32(-65536..65536).into() };
            sums.extend(factors.iter().map(|factor| ((tie + 0.5) / factor).round() as i64));
        }
        let expected = sums.iter().zip(factors.iter().cycle());
        let expected: Vec<_> =
            expected.map(|(&sum, factor)| (sum as f64 * factor).round()).collect();

        let options = crate::Options::default();
        let mut b = Builder::new(&options);
        let sums = b.constant(Tensor::from_elements(&[400, factors.len()], &sums));
        let steps = scaled(&mut b, sums, &factors);
        b.output("steps", steps);
        let found = rt_dialects::func::interpret(&b.finish(), &[]).unwrap();
        assert_eq!(Vec::from_iter(found[0].numbers().map(|it| it.value())), expected);
    }
}
