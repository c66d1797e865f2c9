//! The range of each integer op's result, given those of its operands.
//!
//! Ranges are signed. An unsigned op is bounded only where its operands are not negative, and an
//! op that might wrap may give anything.

use rt_ir::analysis::IntRange;
use rt_ir::interfaces::InferRange;
use rt_ir::{Module, Op, Type};

use super::{
    AddI, AndI, CeilDivSI, CeilDivUI, CmpI, Constant, DivSI, DivUI, ExtSI, ExtUI, FloorDivSI,
    IndexCast, IndexCastUI, MaxSI, MaxUI, MinSI, MinUI, MulI, OrI, RemSI, RemUI, Select, ShLI,
    ShRSI, ShRUI, SubI, TruncI, XOrI,
};
use crate::support::scalar::Scalar;

const TRUE: IntRange = IntRange { min: -1, max: -1 };
const FALSE: IntRange = IntRange { min: 0, max: 0 };

/// Implements `InferRange` for binary ops. A rule gets the operands' ranges and the result's type.
macro_rules! binary_rules {
    ($($($name:ident)|+ => $rule:expr;)*) => {$($(
        impl InferRange for $name {
            fn range(&self, module: &Module, _: Op, operands: &[IntRange]) -> Option<IntRange> {
                let rule: fn(IntRange, IntRange, Type) -> Option<IntRange> = $rule;
                rule(operands[0], operands[1], module.ty(self.lhs))
            }
        }
    )+)*};
}

binary_rules! {
    AddI => |a, b, ty| corners(a, b, ty, |a, b| a + b);
    SubI => |a, b, ty| corners(a, b, ty, |a, b| a - b);
    MulI => |a, b, ty| corners(a, b, ty, |a, b| a * b);
    MinSI => |a, b, ty| corners(a, b, ty, i128::min);
    MaxSI => |a, b, ty| corners(a, b, ty, i128::max);
    MinUI => unsigned_minimum;
    MaxUI => |a, b, ty| corners(natural(a)?, natural(b)?, ty, i128::max);
    ShLI => |a, b, ty| corners(a, shift_count(b, ty)?, ty, |a, b| a << b);
    ShRSI => |a, b, ty| corners(a, shift_count(b, ty)?, ty, |a, b| a >> b);
    ShRUI => |a, b, ty| corners(unsigned(a, ty)?, shift_count(b, ty)?, ty, |a, b| a >> b);
    DivSI => |a, b, ty| corners(a, positive(b)?, ty, |a, b| a / b);
    DivUI => |a, b, ty| corners(unsigned(a, ty)?, positive(b)?, ty, |a, b| a / b);
    FloorDivSI => |a, b, ty| corners(a, positive(b)?, ty, i128::div_euclid);
    CeilDivSI => |a, b, ty| corners(a, positive(b)?, ty, ceil_divide);
    CeilDivUI => |a, b, ty| corners(unsigned(a, ty)?, positive(b)?, ty, ceil_divide);
    RemSI => |a, b, _| Some(remainder(a, positive(b)?));
    RemUI => |a, b, _| Some(remainder(natural(a).unwrap_or(up_to(i64::MAX)), positive(b)?));
    AndI => bitwise_and;
    OrI | XOrI => bitwise_or;
}

/// The range of `compute`, which is monotonic in each operand while the other is fixed.
fn corners(
    a: IntRange,
    b: IntRange,
    ty: Type,
    compute: fn(i128, i128) -> i128,
) -> Option<IntRange> {
    let corners = [(a.min, b.min), (a.min, b.max), (a.max, b.min), (a.max, b.max)];
    IntRange::spanning(corners.map(|(a, b)| compute(a.into(), b.into())), ty)
}

fn up_to(max: i64) -> IntRange {
    IntRange { min: 0, max }
}

fn natural(range: IntRange) -> Option<IntRange> {
    if range.min >= 0 { Some(range) } else { None }
}

fn positive(range: IntRange) -> Option<IntRange> {
    if range.min > 0 { Some(range) } else { None }
}

/// The values of `range` when they are read as unsigned, if an `i64` holds those.
fn unsigned(range: IntRange, ty: Type) -> Option<IntRange> {
    if range.min >= 0 {
        return Some(range);
    }
    let modulus = 1_i128 << ty.element().bit_width()?;
    let wrapped = |value: i64| i64::try_from(i128::from(value) + modulus).ok();
    if range.max < 0 {
        return Some(IntRange { min: wrapped(range.min)?, max: wrapped(range.max)? });
    }
    Some(up_to(wrapped(-1)?))
}

fn shift_count(range: IntRange, ty: Type) -> Option<IntRange> {
    let width = i64::from(ty.element().bit_width()?);
    if up_to(width - 1).contains(range) { Some(range) } else { None }
}

fn ceil_divide(a: i128, b: i128) -> i128 {
    -(-a).div_euclid(b)
}

fn remainder(a: IntRange, divisor: IntRange) -> IntRange {
    if a.min > -divisor.min && a.max < divisor.min {
        return a;
    }
    let largest = divisor.max - 1;
    IntRange { min: a.min.clamp(-largest, 0), max: a.max.clamp(0, largest) }
}

fn unsigned_minimum(a: IntRange, b: IntRange, ty: Type) -> Option<IntRange> {
    match (natural(a), natural(b)) {
        (Some(a), Some(b)) => corners(a, b, ty, i128::min),
        (only, other) => Some(up_to(only.or(other)?.max)),
    }
}

fn bitwise_and(a: IntRange, b: IntRange, _: Type) -> Option<IntRange> {
    if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
        return Some(IntRange::exactly(a & b));
    }
    [a, b].into_iter().filter_map(natural).map(|range| range.max).min().map(up_to)
}

/// Neither `or` nor `xor` sets a bit above the highest that an operand can have.
fn bitwise_or(a: IntRange, b: IntRange, _: Type) -> Option<IntRange> {
    let highest = natural(a)?.max | natural(b)?.max;
    Some(up_to(u64::MAX.unbounded_shr(highest.leading_zeros()) as i64))
}

impl InferRange for Constant {
    fn range(&self, module: &Module, op: Op, _: &[IntRange]) -> Option<IntRange> {
        let ty = module.ty(module.result(op));
        let scalar = Scalar::of(ty)?;
        IntRange::spanning(self.lanes()?.into_iter().map(|bits| scalar.signed(bits).into()), ty)
    }
}

impl InferRange for CmpI {
    fn range(&self, module: &Module, _: Op, operands: &[IntRange]) -> Option<IntRange> {
        let ty = module.ty(self.lhs);
        IntRange::of_type(ty)?;
        let (mut a, mut b) = (operands[0], operands[1]);
        if self.predicate.is_unsigned() {
            (a, b) = (unsigned(a, ty)?, unsigned(b, ty)?);
        }
        use std::cmp::Ordering::{Equal, Greater, Less};
        let orders = [
            (Less, a.min < b.max),
            (Equal, a.min <= b.max && b.min <= a.max),
            (Greater, a.max > b.min),
        ];
        let possible = orders.into_iter().filter(|&(_, is_possible)| is_possible);
        let answers =
            possible.map(|(order, _)| if self.predicate.holds(Some(order)) { TRUE } else { FALSE });
        answers.reduce(IntRange::union)
    }
}

impl InferRange for Select {
    fn range(&self, _: &Module, _: Op, operands: &[IntRange]) -> Option<IntRange> {
        Some(match operands[0] {
            TRUE => operands[1],
            FALSE => operands[2],
            _ => operands[1].union(operands[2]),
        })
    }
}

/// Implements `InferRange` for casts between integers. `$read` gives the numbers that the operand
/// stands for.
macro_rules! cast_rules {
    ($($($name:ident)|+ => $read:expr;)*) => {$($(
        impl InferRange for $name {
            fn range(&self, module: &Module, op: Op, operands: &[IntRange]) -> Option<IntRange> {
                let from = module.ty(self.operand);
                IntRange::of_type(from)?;
                let range: IntRange = $read(operands[0], from)?;
                IntRange::spanning([range.min.into(), range.max.into()], module.ty(module.result(op)))
            }
        }
    )+)*};
}

cast_rules! {
    ExtSI | TruncI | IndexCast => |range, _| Some(range);
    ExtUI | IndexCastUI => unsigned;
}
