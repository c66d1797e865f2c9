//! The trigonometric functions and their inverses. Each series is Taylor's, cut where its terms fall
//! below the last place.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, SQRT_2};

use rt_dialects::arith::FloatPredicate::{Oeq, Oge, Ogt};
use rt_dialects::arith::{
    AddF, AddI, AndI, CmpF, DivF, ExtF, IntPredicate, MulF, NegF, SubF, TruncF, TruncI,
};
use rt_dialects::math::{self, AbsF, CopySign, Sqrt};
use rt_ir::definition::Fields;
use rt_ir::{Type, Value};

use super::super::lanewise::Lanewise;
use super::floats::{Format, inverse_factorial, multiply_add, polynomial, scale_and_add, to_bits};
use super::unless_unusual;

/// Below this, the number of quarter turns has at most 20 bits.
const MAX_ANGLE: f64 = (1 << 20) as f64;
/// What [`FRAC_PI_2`] lacks of a true quarter turn, as a sum.
const QUARTER_TURN_TAIL: [f64; 2] = [6.123233995736766e-17, -1.4973849048591698e-33];

/// `x` as a sum of two parts, whose products with the number of quarter turns are exact.
fn exact_parts(x: f64) -> [f64; 2] {
    let high = f64::from_bits(x.to_bits() >> 20 << 20);
    [high, x - high]
}

/// A quarter turn as a sum, with as many digits as can cancel in an angle of this `format`.
fn quarter_turn(format: Format) -> Vec<f64> {
    let [tail, last] = QUARTER_TURN_TAIL;
    let rest = format.pick(vec![tail], [&exact_parts(tail)[..], &[last]].concat());
    [&exact_parts(FRAC_PI_2)[..], &rest].concat()
}

/// An angle as whole quarter turns, and the sine and cosine of the rest.
struct Angle {
    /// An `i32`.
    quarters: Value,
    sin: Value,
    cos: Value,
}

impl Angle {
    /// The turns are taken off in `f64`, since nearly all digits may cancel.
    fn of(b: &mut Lanewise, x: Value) -> Angle {
        let (format, double) = (Format::of(b, x), Format::Double);
        let mut rest = if format == double { x } else { b.cast(ExtF::new(x), double.element()) };
        let rounder = b.float(double.rounder(), rest);
        let rounded = scale_and_add(b, rest, FRAC_2_PI, rounder);
        let count = b.value(SubF::new(rounded, rounder));
        for part in quarter_turn(format) {
            rest = scale_and_add(b, count, -part, rest);
        }
        if format != double {
            rest = b.cast(TruncF::new(rest), format.element());
        }

        let square = b.value(MulF::new(rest, rest));
        let term = |n: u32| inverse_factorial(n) * if n % 4 < 2 { 1.0 } else { -1.0 };
        let terms = |first: u32| -> Vec<f64> {
            (first..=format.pick(10, 17)).step_by(2).map(term).collect()
        };
        let (series, cube) = (polynomial(b, &terms(3), square), b.value(MulF::new(square, rest)));
        let sin = multiply_add(b, series, cube, rest);
        let bits = to_bits(b, rounded);
        Angle {
            quarters: b.cast(TruncI::new(bits), Type::int(32)),
            // The sums lose the sign of a zero.
            sin: b.select_by((x, Oeq, 0.0), x, sin),
            cos: polynomial(b, &terms(0), square),
        }
    }

    /// The sine of the angle plus `more` quarter turns.
    fn sin_after(&self, b: &mut Lanewise, more: i64) -> Value {
        let quarters = b.with_integer(AddI::new, self.quarters, more);
        let [is_odd, is_opposite] = [1, 2].map(|bit| {
            let masked = b.with_integer(AndI::new, quarters, bit);
            b.compare_integer(IntPredicate::Ne, masked, 0)
        });
        let value = b.select(is_odd, self.cos, self.sin);
        let negated = b.value(NegF::new(value));
        b.select(is_opposite, negated, value)
    }
}

/// The function `T` of `x`, which `usual` computes unless the angle is huge.
fn of_angle<T: Fields>(
    b: &mut Lanewise,
    x: Value,
    usual: fn(&mut Lanewise, Angle) -> Value,
) -> Value {
    let angle = Angle::of(b, x);
    let (result, magnitude) = (usual(b, angle), b.value(AbsF::new(x)));
    let is_huge = b.compare_float(Oge, magnitude, MAX_ANGLE);
    unless_unusual::<T>(b, is_huge, &[x], result)
}

pub fn sin(b: &mut Lanewise, x: Value) -> Value {
    of_angle::<math::Sin>(b, x, |b, angle| angle.sin_after(b, 0))
}

pub fn cos(b: &mut Lanewise, x: Value) -> Value {
    of_angle::<math::Cos>(b, x, |b, angle| angle.sin_after(b, 1))
}

pub fn tan(b: &mut Lanewise, x: Value) -> Value {
    of_angle::<math::Tan>(b, x, |b, angle| {
        let (sin, cos) = (angle.sin_after(b, 0), angle.sin_after(b, 1));
        b.value(DivF::new(sin, cos))
    })
}

pub fn atan(b: &mut Lanewise, x: Value) -> Value {
    let (magnitude, one) = (b.value(AbsF::new(x)), b.float(1.0, x));
    let result = slope_to_angle(b, magnitude, one);
    b.value(CopySign::new(result, x))
}

pub fn asin(b: &mut Lanewise, x: Value) -> Value {
    let (magnitude, one) = (b.value(AbsF::new(x)), b.float(1.0, x));
    let (below, above) = (b.value(SubF::new(one, x)), b.value(AddF::new(one, x)));
    let square = b.value(MulF::new(below, above));
    let run = b.value(Sqrt::new(square));
    let result = slope_to_angle(b, magnitude, run);
    b.value(CopySign::new(result, x))
}

/// `2 atan(sqrt(1 - x) / sqrt(1 + x))`.
pub fn acos(b: &mut Lanewise, x: Value) -> Value {
    let one = b.float(1.0, x);
    let (below, above) = (b.value(SubF::new(one, x)), b.value(AddF::new(one, x)));
    let (rise, run) = (b.value(Sqrt::new(below)), b.value(Sqrt::new(above)));
    let half = slope_to_angle(b, rise, run);
    b.value(AddF::new(half, half))
}

/// `atan(rise / run)`, where neither is negative. The direction is first turned back by 0, 45 or 90
/// degrees, whichever is nearest, so that the series is short.
fn slope_to_angle(b: &mut Lanewise, rise: Value, run: Value) -> Value {
    let (mut numerator, mut denominator, mut turned) = (rise, run, b.float(0.0, rise));
    let diagonal = [b.value(SubF::new(rise, run)), b.value(AddF::new(rise, run))];
    let upright = [b.value(NegF::new(run)), rise];
    for (least_slope, angle, [new_rise, new_run]) in
        [(SQRT_2 - 1.0, FRAC_PI_4, diagonal), (SQRT_2 + 1.0, FRAC_PI_2, upright)]
    {
        let least_rise = b.with_float(MulF::new, run, least_slope);
        let applies = b.value(CmpF::new(Ogt, rise, least_rise));
        let angle = b.float(angle, rise);
        numerator = b.select(applies, new_rise, numerator);
        denominator = b.select(applies, new_run, denominator);
        turned = b.select(applies, angle, turned);
    }
    let slope = b.value(DivF::new(numerator, denominator));
    let square = b.value(MulF::new(slope, slope));
    let term = |k: i32| (-1f64).powi(k) / f64::from(2 * k + 1);
    let terms: Vec<f64> = (1..=Format::of(b, rise).pick(8, 19)).map(term).collect();
    let (series, cube) = (polynomial(b, &terms, square), b.value(MulF::new(square, slope)));
    let rest = multiply_add(b, series, cube, slope);
    b.value(AddF::new(turned, rest))
}
