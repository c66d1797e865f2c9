//! The rules for `arith`, `math` and the index arithmetic of `affine`.

use std::cmp::Ordering;
use std::f64::consts::{LN_2, LN_10};

use rt_dialects::graph::{self, BinaryKind, CompareKind, UnaryKind};
use rt_dialects::{arith, math};
use rt_import::compose::angle::atan2;
use rt_import::{Builder, invalid, unsupported};
use rt_ir::definition::Fields;
use rt_ir::{AffineExpr, AffineOperator, Attribute, AttributeKind, Value};
use rt_tensor::{Blob, DType, Tensor};

use super::functions::{self, as_signed, as_unsigned, bitcast, saturate, truncate, unsigned_type};
use super::lazy::{Lazy, constant_number};
use super::rules::Rules;
use super::scope::{Node, Result};
use crate::scalar;

pub fn add_rules(rules: &mut Rules) {
    rules.add(|b, node, op: arith::Constant| constant(b, node, op.value));
    rules.function::<arith::Select, 3>(|b, [condition, x, y], _| b.select(condition, x, y));
    rules.elementwise(compare_integers);
    rules.elementwise(compare_floats);
    add_float_rules(rules);
    add_integer_rules(rules);
    add_cast_rules(rules);
    add_math_rules(rules);
    rules.elementwise(|b, node, op: scalar::Apply| {
        apply(b, node, op.map, &op.operands, BinaryKind::Min)
    });
    rules.elementwise(|b, node, op: scalar::Min| {
        apply(b, node, op.map, &op.operands, BinaryKind::Min)
    });
    rules.elementwise(|b, node, op: scalar::Max| {
        apply(b, node, op.map, &op.operands, BinaryKind::Max)
    });
}

fn add_float_rules(rules: &mut Rules) {
    rules.binary::<arith::AddF>(|b, x, y| b.add(x, y));
    rules.binary::<arith::SubF>(|b, x, y| b.sub(x, y));
    rules.binary::<arith::MulF>(|b, x, y| b.mul(x, y));
    rules.binary::<arith::DivF>(|b, x, y| b.div(x, y));
    rules.binary::<arith::RemF>(|b, x, y| b.binary(BinaryKind::Rem, x, y));
    rules.binary::<arith::MaximumF>(|b, x, y| functions::combine(b, BinaryKind::Max, x, y));
    rules.binary::<arith::MinimumF>(|b, x, y| functions::combine(b, BinaryKind::Min, x, y));
    rules.binary::<arith::MaxNumF>(|b, x, y| ignoring_nan(b, BinaryKind::Max, x, y));
    rules.binary::<arith::MinNumF>(|b, x, y| ignoring_nan(b, BinaryKind::Min, x, y));
    rules.same_as::<arith::NegF>(UnaryKind::Neg);
}

fn add_integer_rules(rules: &mut Rules) {
    use BinaryKind::*;

    rules.binary::<arith::AndI>(|b, x, y| b.and(x, y));
    rules.binary::<arith::OrI>(|b, x, y| b.or(x, y));
    rules.binary::<arith::XOrI>(|b, x, y| b.binary(Xor, x, y));
    integer::<arith::AddI>(rules, as_signed, Add);
    integer::<arith::SubI>(rules, as_signed, Sub);
    integer::<arith::MulI>(rules, as_signed, Mul);
    integer::<arith::DivSI>(rules, as_signed, Div);
    integer::<arith::DivUI>(rules, as_unsigned, Div);
    integer::<arith::FloorDivSI>(rules, as_signed, FloorDiv);
    integer::<arith::RemSI>(rules, as_signed, Rem);
    integer::<arith::RemUI>(rules, as_unsigned, Rem);
    integer::<arith::MinSI>(rules, as_signed, Min);
    integer::<arith::MinUI>(rules, as_unsigned, Min);
    integer::<arith::MaxSI>(rules, as_signed, Max);
    integer::<arith::MaxUI>(rules, as_unsigned, Max);
    integer::<arith::ShLI>(rules, as_unsigned, Shl);
    integer::<arith::ShRSI>(rules, as_signed, Shr);
    integer::<arith::ShRUI>(rules, as_unsigned, Shr);
    integer::<math::IPowI>(rules, as_signed, Pow);
    rules.function::<arith::CeilDivSI, 2>(|b, operands, to| {
        let [x, y] = operands.map(|operand| as_signed(b, operand));
        let quotient = ceil_div(b, x, y);
        truncate(b, quotient, to)
    });
    rules.function::<arith::CeilDivUI, 2>(|b, operands, to| {
        let [x, y] = operands.map(|operand| as_unsigned(b, operand));
        let quotient = ceil_div(b, x, y);
        truncate(b, quotient, to)
    });
}

/// Adds the op `T`, which is `kind` of its operands when they are read by `interpret`.
fn integer<T: Fields + 'static>(
    rules: &mut Rules,
    interpret: fn(&mut Builder, Value) -> Value,
    kind: BinaryKind,
) {
    rules.function::<T, 2>(move |b, operands, to| {
        let [x, y] = operands.map(|operand| interpret(b, operand));
        let result = b.binary(kind, x, y);
        truncate(b, result, to)
    });
}

fn add_cast_rules(rules: &mut Rules) {
    let from_signed = |b: &mut Builder, [x]: [Value; 1], to: DType| {
        let number = as_signed(b, x);
        if to.is_float() { b.explicit_cast(number, to) } else { truncate(b, number, to) }
    };
    let from_unsigned = |b: &mut Builder, [x]: [Value; 1], to: DType| {
        let number = if b.dtype(x) == DType::Bool { x } else { as_unsigned(b, x) };
        if to.is_float() { b.explicit_cast(number, to) } else { truncate(b, number, to) }
    };
    rules.function::<arith::ExtSI, 1>(from_signed);
    rules.function::<arith::IndexCast, 1>(from_signed);
    rules.function::<arith::SIToFP, 1>(from_signed);
    rules.function::<arith::ExtUI, 1>(from_unsigned);
    rules.function::<arith::IndexCastUI, 1>(from_unsigned);
    rules.function::<arith::UIToFP, 1>(from_unsigned);
    rules.function::<arith::TruncI, 1>(|b, [x], to| truncate(b, x, to));
    rules.function::<arith::ExtF, 1>(|b, [x], to| b.explicit_cast(x, to));
    rules.function::<arith::TruncF, 1>(|b, [x], to| {
        // torch-mlir writes each Python number as an f64. Patterns look for plain constants.
        let narrow = b.explicit_cast(x, to);
        if constant_number(b, x).is_some() { b.fold(narrow) } else { narrow }
    });
    rules.function::<arith::Bitcast, 1>(|b, [x], to| bitcast(b, x, to));
    rules.function::<arith::FPToSI, 1>(|b, [x], to| {
        if to == DType::Bool { b.at_most(x, -1) } else { saturate(b, x, to) }
    });
    rules.function::<arith::FPToUI, 1>(|b, [x], to| {
        if to == DType::Bool {
            return b.at_most(1, x);
        }
        let number = saturate(b, x, unsigned_type(to));
        b.cast(number, to)
    });
}

fn add_math_rules(rules: &mut Rules) {
    use UnaryKind::*;

    rules.same_as::<math::AbsF>(Abs);
    rules.same_as::<math::Acos>(Acos);
    rules.same_as::<math::Acosh>(Acosh);
    rules.same_as::<math::Asin>(Asin);
    rules.same_as::<math::Asinh>(Asinh);
    rules.same_as::<math::Atan>(Atan);
    rules.same_as::<math::Atanh>(Atanh);
    rules.same_as::<math::Ceil>(Ceil);
    rules.same_as::<math::Cos>(Cos);
    rules.same_as::<math::Cosh>(Cosh);
    rules.same_as::<math::Erf>(Erf);
    rules.same_as::<math::Erfc>(Erfc);
    rules.same_as::<math::Exp>(Exp);
    rules.same_as::<math::ExpM1>(Expm1);
    rules.same_as::<math::Floor>(Floor);
    rules.same_as::<math::Log>(Log);
    rules.same_as::<math::Log1p>(Log1p);
    rules.same_as::<math::RoundEven>(Round);
    rules.same_as::<math::Sin>(Sin);
    rules.same_as::<math::Sinh>(Sinh);
    rules.same_as::<math::Sqrt>(Sqrt);
    rules.same_as::<math::Tan>(Tan);
    rules.same_as::<math::Tanh>(Tanh);
    rules.unary::<math::AbsI>(|b, x| if b.dtype(x) == DType::Bool { x } else { b.unary(Abs, x) });
    rules.unary::<math::Cbrt>(functions::cube_root);
    rules.unary::<math::Exp2>(|b, x| b.pow(2, x));
    rules.unary::<math::Log2>(|b, x| logarithm(b, x, LN_2));
    rules.unary::<math::Log10>(|b, x| logarithm(b, x, LN_10));
    rules.unary::<math::Round>(functions::round_away);
    rules.unary::<math::Rsqrt>(functions::rsqrt);
    rules.unary::<math::Trunc>(functions::round_towards_zero);
    rules.binary::<math::Atan2>(|b, y, x| atan2(b, [y, x]));
    rules.binary::<math::CopySign>(functions::copy_sign);
    rules.binary::<math::PowF>(|b, x, y| b.pow(x, y));
    rules.binary::<scalar::FPowI>(|b, x, count| {
        let count = as_signed(b, count);
        let exponent = b.cast_like(count, x);
        let exponent = if b.is_constant(count) { b.fold(exponent) } else { exponent };
        b.pow(x, exponent)
    });
    rules.function::<math::Fma, 3>(|b, operands, to| {
        // The product of two f32 is exact in f64.
        let [x, y, z] = operands.map(|operand| b.cast(operand, DType::F64));
        let product = b.mul(x, y);
        let sum = b.add(product, z);
        b.cast(sum, to)
    });
}

/// The constant `value`, which has the type of the node's result.
pub fn constant(b: &mut Builder, node: Node, value: Attribute) -> Result<Lazy> {
    let (dtype, shape) = (node.dtype()?, node.shape_with(b, &[])?);
    let tensor = |shape: Vec<usize>, data: Blob| {
        Tensor::new(dtype, shape, data)
            .ok_or_else(|| invalid("its data is not the size of its type"))
    };
    let value = match value.kind() {
        AttributeKind::Integer { value, .. } => b.value(*value, dtype),
        AttributeKind::Float { .. } => b.value(value.as_float().unwrap_or(f64::NAN), dtype),
        AttributeKind::Dense { data, .. } if data.len() == dtype.size() => {
            b.constant(tensor(Vec::new(), Blob::new(data.as_slice()))?)
        }
        AttributeKind::Dense { ty, data } => {
            b.constant(tensor(ty.static_shape().unwrap_or_default(), Blob::new(data.as_slice()))?)
        }
        AttributeKind::DenseResource { ty, .. } if ty.dtype().is_some() => {
            // A scalar is worth having inline, where rules can read it.
            match node.source().tensor(value) {
                Ok(small) if small.element_count() == 1 => {
                    b.constant(tensor(Vec::new(), small.data().clone())?)
                }
                _ => b.emit(graph::Constant::new(value)),
            }
        }
        _ => return Err(unsupported("its elements are not given as `dense` or `dense_resource`")),
    };
    Ok(Lazy { value, shape })
}

fn compare_integers(b: &mut Builder, node: Node, op: arith::CmpI) -> Result<Value> {
    use arith::IntPredicate::*;

    let is_unsigned = matches!(op.predicate, Ult | Ule | Ugt | Uge);
    let interpret = if is_unsigned { as_unsigned } else { as_signed };
    let [x, y] = [node.raw(op.lhs)?, node.raw(op.rhs)?].map(|operand| interpret(b, operand));
    let kind = match op.predicate {
        Eq => CompareKind::Eq,
        Ne => CompareKind::Ne,
        Slt | Ult => CompareKind::Lt,
        Sle | Ule => CompareKind::Le,
        Sgt | Ugt => CompareKind::Gt,
        Sge | Uge => CompareKind::Ge,
    };
    Ok(b.compare(kind, x, y))
}

fn compare_floats(b: &mut Builder, node: Node, op: arith::CmpF) -> Result<Value> {
    let (x, y) = narrowed(b, node.raw(op.lhs)?, node.raw(op.rhs)?);

    // A predicate that holds of NaN is the negation of one that does not.
    let is_negated = op.predicate.holds(None);
    let holds = |order| op.predicate.holds(Some(order)) != is_negated;
    let ordered = match [Ordering::Less, Ordering::Equal, Ordering::Greater].map(holds) {
        [false, true, false] if is_negated => return Ok(b.compare(CompareKind::Ne, x, y)),
        [false, true, false] => b.equal(x, y),
        [true, false, false] => b.less(x, y),
        [true, true, false] => b.at_most(x, y),
        [false, false, true] => b.compare(CompareKind::Gt, x, y),
        [false, true, true] => b.compare(CompareKind::Ge, x, y),
        [true, false, true] => {
            let (below, above) = (b.less(x, y), b.less(y, x));
            b.or(below, above)
        }
        [true, true, true] => {
            let (first, second) = (b.equal(x, x), b.equal(y, y));
            b.and(first, second)
        }
        [false, false, false] => b.value(0, DType::Bool),
    };
    Ok(if is_negated { b.unary(UnaryKind::Not, ordered) } else { ordered })
}

/// The sides of a comparison in f32, if `x` was only widened to meet a constant that f32 can hold.
fn narrowed(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    if let Some(cast) = b.module().producer::<graph::Cast>(x)
        && (b.dtype(cast.input), b.dtype(x)) == (DType::F32, DType::F64)
        && let Some(number) = constant_number(b, y)
        && f64::from(number.value() as f32) == number.value()
    {
        return (cast.input, b.value(number.value(), DType::F32));
    }
    (x, y)
}

fn ignoring_nan(b: &mut Builder, kind: BinaryKind, x: Value, y: Value) -> Value {
    let [first, second] = [(x, y), (y, x)].map(|(own, other)| {
        let is_nan = b.unary(UnaryKind::IsNan, own);
        b.select(is_nan, other, own)
    });
    b.binary(kind, first, second)
}

/// In f64, so that a power of the base gives a whole number.
fn logarithm(b: &mut Builder, x: Value, of_base: f64) -> Value {
    let wide = b.cast(x, DType::F64);
    let natural = b.unary(UnaryKind::Log, wide);
    let scaled = b.div(natural, of_base);
    b.cast_like(scaled, x)
}

fn ceil_div(b: &mut Builder, x: Value, y: Value) -> Value {
    let (floor, rest) = (b.floor_div(x, y), b.modulo(x, y));
    let is_inexact = b.compare(CompareKind::Ne, rest, 0);
    let carry = b.cast_like(is_inexact, x);
    b.add(floor, carry)
}

/// The results of the affine `map` at `operands`, combined by `kind`.
fn apply(
    b: &mut Builder,
    node: Node,
    map: Attribute,
    operands: &[Value],
    kind: BinaryKind,
) -> Result<Value> {
    let map = scalar::map_of(map).expect("the op has been verified");
    let operands = operands.iter().map(|&operand| node.raw(operand)).collect::<Result<Vec<_>>>()?;
    let (dimensions, symbols) = operands.split_at(map.dimensions as usize);
    let results: Vec<Value> =
        map.results.iter().map(|result| affine(b, result, dimensions, symbols)).collect();
    Ok(results[1..].iter().fold(results[0], |best, &next| b.binary(kind, best, next)))
}

/// The value of `expr`, for tensors of `i64`.
pub fn affine(
    b: &mut Builder,
    expr: &AffineExpr,
    dimensions: &[Value],
    symbols: &[Value],
) -> Value {
    match expr {
        AffineExpr::Dimension(position) => dimensions[*position as usize],
        AffineExpr::Symbol(position) => symbols[*position as usize],
        AffineExpr::Constant(number) => b.value(*number, DType::I64),
        AffineExpr::Negate(operand) => {
            let operand = affine(b, operand, dimensions, symbols);
            b.sub(0, operand)
        }
        AffineExpr::Binary(operator, lhs, rhs) => {
            let (x, y) = (affine(b, lhs, dimensions, symbols), affine(b, rhs, dimensions, symbols));
            match operator {
                AffineOperator::Add => b.add(x, y),
                AffineOperator::Subtract => b.sub(x, y),
                AffineOperator::Multiply => b.mul(x, y),
                AffineOperator::FloorDiv => b.floor_div(x, y),
                AffineOperator::Mod => b.modulo(x, y),
                // An affine divisor is positive, and inference can follow this form.
                AffineOperator::CeilDiv => {
                    let raised = b.add(x, y);
                    let raised = b.sub(raised, 1);
                    b.floor_div(raised, y)
                }
            }
        }
    }
}
