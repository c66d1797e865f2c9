//! Arithmetic on integers and bools.
//!
//! `arith` leaves dividing by zero and shifting too far undefined, and the graph does not, so those
//! cases are spelt out here.

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_dialects::math;
use rt_dialects::tloop::ReduceKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Number, Scalars, apply};
use crate::nests::Body;

pub fn unary(body: &mut Body, kind: UnaryKind, x: Number) -> Number {
    use UnaryKind::*;
    match (kind, x.dtype.is_signed()) {
        (Floor | Ceil | Round, _) | (Abs | Relu, false) => x,
        (Abs, true) => apply::<math::AbsI>(body, &[x]),
        (Relu, true) => with_constant(body, BinaryKind::Max, x, 0),
        (Neg, _) => {
            let zero = body.integer(0, x.dtype);
            binary(body, BinaryKind::Sub, zero, x)
        }
        (Sign, false) => with_constant(body, BinaryKind::Min, x, 1),
        (Sign, true) => {
            let at_most_one = with_constant(body, BinaryKind::Min, x, 1);
            with_constant(body, BinaryKind::Max, at_most_one, -1)
        }
        (Not, _) => {
            with_constant(body, BinaryKind::Xor, x, if x.dtype == DType::Bool { 1 } else { -1 })
        }
        _ => unreachable!("the type rule refuses integers"),
    }
}

pub fn binary(body: &mut Body, kind: BinaryKind, a: Number, b: Number) -> Number {
    use BinaryKind::*;
    let op = match (kind, a.dtype.is_signed()) {
        (Add, _) => apply::<arith::AddI>,
        (Sub, _) => apply::<arith::SubI>,
        (Mul, _) => apply::<arith::MulI>,
        (And, _) => apply::<arith::AndI>,
        (Or, _) => apply::<arith::OrI>,
        (Xor, _) => apply::<arith::XOrI>,
        (Min, true) => apply::<arith::MinSI>,
        (Min, false) => apply::<arith::MinUI>,
        (Max, true) => apply::<arith::MaxSI>,
        (Max, false) => apply::<arith::MaxUI>,
        (Div | FloorDiv | Rem | Mod, _) => return divide(body, kind, a, b),
        (Shl | Shr, _) => return shift(body, kind, a, b),
        (Pow, true) => apply::<math::IPowI>,
        (Pow, false) => return unsigned_power(body, a, b),
        _ => unreachable!("the type rule refuses integers"),
    };
    op(body, &[a, b])
}

pub fn predicate(kind: CompareKind, dtype: DType) -> IntPredicate {
    use IntPredicate::*;
    let (signed, unsigned) = match kind {
        CompareKind::Eq => (Eq, Eq),
        CompareKind::Ne => (Ne, Ne),
        CompareKind::Lt => (Slt, Ult),
        CompareKind::Le => (Sle, Ule),
        CompareKind::Gt => (Sgt, Ugt),
        CompareKind::Ge => (Sge, Uge),
    };
    if dtype.is_signed() { signed } else { unsigned }
}

fn with_constant(body: &mut Body, kind: BinaryKind, x: Number, constant: i64) -> Number {
    let constant = body.integer(constant, x.dtype);
    binary(body, kind, x, constant)
}

fn divide(body: &mut Body, kind: BinaryKind, a: Number, b: Number) -> Number {
    use BinaryKind::*;
    let [zero, one] = [0, 1].map(|value| body.integer(value, a.dtype));
    let is_zero = body.compare(CompareKind::Eq, b, zero);
    let operands = [body.select(is_zero, zero, a), body.select(is_zero, one, b)];
    match (kind, a.dtype.is_signed()) {
        (Div, true) => apply::<arith::DivSI>(body, &operands),
        (FloorDiv, true) => apply::<arith::FloorDivSI>(body, &operands),
        (Rem, true) => apply::<arith::RemSI>(body, &operands),
        (_, true) => {
            let quotient = apply::<arith::FloorDivSI>(body, &operands);
            let whole = binary(body, Mul, quotient, operands[1]);
            binary(body, Sub, operands[0], whole)
        }
        (Div | FloorDiv, false) => apply::<arith::DivUI>(body, &operands),
        (_, false) => apply::<arith::RemUI>(body, &operands),
    }
}

fn shift(body: &mut Body, kind: BinaryKind, a: Number, count: Number) -> Number {
    let bits = 8 * a.dtype.size() as i64;
    let limited = match arith::Constant::integer_of(body.module, count.value) {
        Some(known) if (0..bits).contains(&known) => count,
        // Read as unsigned, a negative count is a huge one.
        _ => {
            let most = body.integer(bits - 1, a.dtype);
            apply::<arith::MinUI>(body, &[count, most])
        }
    };
    let shifted = match (kind, a.dtype.is_signed()) {
        (BinaryKind::Shr, true) => return apply::<arith::ShRSI>(body, &[a, limited]),
        (BinaryKind::Shr, false) => apply::<arith::ShRUI>(body, &[a, limited]),
        _ => apply::<arith::ShLI>(body, &[a, limited]),
    };
    let (is_in_range, zero) =
        (body.compare(CompareKind::Eq, limited, count), body.integer(0, a.dtype));
    body.select(is_in_range, shifted, zero)
}

/// `math.ipowi` takes a signed exponent, so it gets half of it.
fn unsigned_power(body: &mut Body, base: Number, exponent: Number) -> Number {
    let one = body.integer(1, base.dtype);
    let (half, odd) = (
        apply::<arith::ShRUI>(body, &[exponent, one]),
        binary(body, BinaryKind::And, exponent, one),
    );
    let square = binary(body, BinaryKind::Mul, base, base);
    let factors =
        [[square, half], [base, odd]].map(|operands| apply::<math::IPowI>(body, &operands));
    apply::<arith::MulI>(body, &factors)
}

/// The signed type in which a reduction holds values of `dtype`.
fn accumulator(dtype: DType) -> DType {
    if dtype.size() == 8 || dtype == DType::U32 { DType::I64 } else { DType::I32 }
}

pub fn to_accumulator(body: &mut Body, kind: ReduceKind, term: Number) -> Number {
    let wide = body.convert(term, accumulator(term.dtype));
    flip_if_ordered_u64(body, kind, wide, term.dtype)
}

pub fn from_accumulator(body: &mut Body, kind: ReduceKind, total: Value, dtype: DType) -> Number {
    let mut total =
        flip_if_ordered_u64(body, kind, Number { value: total, dtype: accumulator(dtype) }, dtype);
    if dtype.size() < total.dtype.size() {
        // With no terms, the accumulator's own extreme must become that of `dtype`.
        let bits = if dtype == DType::Bool {
            1
        } else {
            8 * dtype.size() - usize::from(dtype.is_signed())
        };
        let least = if dtype.is_signed() { -1 << bits } else { 0 };
        total = match kind {
            ReduceKind::Min => with_constant(body, BinaryKind::Min, total, (1 << bits) - 1),
            ReduceKind::Max => with_constant(body, BinaryKind::Max, total, least),
            ReduceKind::Add | ReduceKind::Mul => total,
        };
    }
    body.convert(total, dtype)
}

/// Flipping the top bit turns the order of `u64` into that of `i64`, and back.
fn flip_if_ordered_u64(body: &mut Body, kind: ReduceKind, x: Number, dtype: DType) -> Number {
    let is_needed = dtype == DType::U64 && matches!(kind, ReduceKind::Min | ReduceKind::Max);
    if is_needed { with_constant(body, BinaryKind::Xor, x, i64::MIN) } else { x }
}
