//! The ops that work on the bits of their elements.

use rt_dialects::graph::{BinaryKind, UnaryKind};
use rt_import::{Builder, Over, invalid, unsupported};
use rt_ir::Value;
use rt_tensor::DType;

use crate::to_graph::functions::{
    as_signed, as_unsigned, bit_count, bitcast, copy_sign, sign_bit, signed_type, unsigned_type,
};
use crate::to_graph::lazy::{Extent, Lazy};
use crate::to_graph::rules::Rules;
use crate::to_graph::scope::{Node, Result};
use crate::{chlo, stablehlo as hlo};

pub fn add_rules(rules: &mut Rules) {
    rules
        .binary::<hlo::ShiftLeft>(|b, x, count| shift(b, BinaryKind::Shl, as_unsigned, [x, count]));
    rules.binary::<hlo::ShiftRightLogical>(|b, x, count| {
        shift(b, BinaryKind::Shr, as_unsigned, [x, count])
    });
    rules.binary::<hlo::ShiftRightArithmetic>(|b, x, count| {
        shift(b, BinaryKind::Shr, as_signed, [x, count])
    });
    rules.unary::<hlo::Popcnt>(count_ones);
    rules.unary::<hlo::CountLeadingZeros>(count_leading_zeros);
    rules.binary::<chlo::NextAfter>(next_after);
    rules.elementwise(reduce_precision);
    rules.in_lanes(bitcast_convert);
}

fn shift(
    b: &mut Builder,
    kind: BinaryKind,
    interpret: fn(&mut Builder, Value) -> Value,
    operands: [Value; 2],
) -> Value {
    let [x, count] = operands.map(|operand| interpret(b, operand));
    let shifted = b.binary(kind, x, count);
    b.cast_like(shifted, operands[0])
}

/// Adds neighbouring fields of 1 bit, then of 2, and so on.
fn count_ones(b: &mut Builder, x: Value) -> Value {
    let mut counts = as_unsigned(b, x);
    for width in field_widths(b.dtype(x)) {
        let low_fields = (u64::MAX / ((1 << width) + 1)) as i64;
        let shifted = b.binary(BinaryKind::Shr, counts, width);
        let (low, high) = (b.and(counts, low_fields), b.and(shifted, low_fields));
        counts = b.add(low, high);
    }
    b.cast_like(counts, x)
}

/// Sets every bit below the first that is set, and counts the others.
fn count_leading_zeros(b: &mut Builder, x: Value) -> Value {
    let mut smeared = as_unsigned(b, x);
    for width in field_widths(b.dtype(x)) {
        let shifted = b.binary(BinaryKind::Shr, smeared, width);
        smeared = b.or(smeared, shifted);
    }
    let leading = b.unary(UnaryKind::Not, smeared);
    let count = count_ones(b, leading);
    b.cast_like(count, x)
}

fn field_widths(dtype: DType) -> impl Iterator<Item = i64> {
    (0..bit_count(dtype).ilog2()).map(|power| 1 << power)
}

fn next_after(b: &mut Builder, x: Value, target: Value) -> Value {
    let (float, integer) = (b.dtype(x), signed_type(b.dtype(x)));
    let (bits, is_rising, is_negative) =
        (bitcast(b, x, integer), b.less(x, target), sign_bit(b, x));
    let (larger, smaller) = (b.add(bits, 1), b.sub(bits, 1));
    let grows = b.binary(BinaryKind::Xor, is_rising, is_negative);
    let moved = b.select(grows, larger, smaller);
    let moved = bitcast(b, moved, float);

    let one = b.value(1, integer);
    let least = bitcast(b, one, float);
    let (from_zero, is_zero) = (copy_sign(b, least, target), b.equal(x, 0));
    let moved = b.select(is_zero, from_zero, moved);
    let is_there = b.equal(x, target);
    let result = b.select(is_there, target, moved);
    let [first, second] = [x, target].map(|operand| b.unary(UnaryKind::IsNan, operand));
    let is_nan = b.or(first, second);
    b.select(is_nan, f64::NAN, result)
}

fn reduce_precision(b: &mut Builder, node: Node, op: hlo::ReducePrecision) -> Result<Value> {
    let x = node.raw(op.operand)?;
    let (float, integer) = (b.dtype(x), unsigned_type(b.dtype(x)));
    let (own_exponent, own_fraction) = match float {
        DType::F16 => (5, 10),
        DType::BF16 => (8, 7),
        DType::F32 => (8, 23),
        DType::F64 => (11, 52),
        _ => return Err(invalid("its operand must hold floats")),
    };
    let (exponent, fraction) = (i64::from(op.exponent_bits), i64::from(op.mantissa_bits));
    if exponent < 1 || fraction < 0 {
        return Err(invalid("its format must have an exponent"));
    }
    let mut bits = bitcast(b, x, integer);
    if fraction < own_fraction {
        // Rounds to the nearest, and a tie to the even one.
        let dropped = own_fraction - fraction;
        let kept = b.binary(BinaryKind::Shr, bits, dropped);
        let is_odd = b.and(kept, 1);
        let bias = b.add(is_odd, (1 << (dropped - 1)) - 1);
        let raised = b.add(bits, bias);
        bits = b.and(raised, -1 << dropped);
    }
    let mut result = bitcast(b, bits, float);
    if exponent < own_exponent {
        // The narrow format has no subnormal numbers.
        let bias = (1 << (exponent - 1)) - 1;
        let magnitude = b.unary(UnaryKind::Abs, result);
        let (overflows, underflows) =
            (b.at_most(2_f64.powi(bias + 1), magnitude), b.less(magnitude, 2_f64.powi(1 - bias)));
        let magnitude = b.select(overflows, f64::INFINITY, magnitude);
        let magnitude = b.select(underflows, 0, magnitude);
        result = copy_sign(b, magnitude, x);
    }
    let is_nan = b.unary(UnaryKind::IsNan, x);
    Ok(b.select(is_nan, x, result))
}

/// Between widths, the narrow elements lie along a last axis, with the low bits first.
fn bitcast_convert(b: &mut Builder, node: Node, op: hlo::BitcastConvert) -> Result<Lazy> {
    let (input, to) = (node.get(op.operand)?, node.dtype()?);
    let from = b.dtype(input.value);
    if from != to && [from, to].contains(&DType::Bool) {
        return Err(unsupported("it packs or unpacks bools"));
    }
    if from.size() == to.size() {
        return Ok(input.with(bitcast(b, input.value, to)));
    }
    if input.varies(b) {
        return Err(unsupported("it changes the width of a scalar inside a region"));
    }
    let (narrow, wide) = if from.size() < to.size() { (from, to) } else { (to, from) };
    let count = bit_count(wide) / bit_count(narrow);
    let offsets = b.ints(&Vec::from_iter((0..count).map(|part| part * bit_count(narrow))));
    let offsets = b.cast(offsets, unsigned_type(wide));
    let dense = input.dense(b);
    let bits = bitcast(b, dense, unsigned_type(from));
    let mut shape = input.shape.clone();
    let converted = if from == wide {
        shape.push(Extent::Fixed(count));
        let column = b.trailing_ones(bits, 1);
        let parts = b.binary(BinaryKind::Shr, column, offsets);
        b.cast(parts, unsigned_type(narrow))
    } else {
        if shape.pop() != Some(Extent::Fixed(count)) {
            return Err(invalid(format!(
                "the last axis of its operand must have {count} elements"
            )));
        }
        let parts = b.cast(bits, unsigned_type(wide));
        let placed = b.binary(BinaryKind::Shl, parts, offsets);
        b.sum(placed, Over::Axes(&[-1]), false)
    };
    Ok(Lazy { value: bitcast(b, converted, to), shape })
}
