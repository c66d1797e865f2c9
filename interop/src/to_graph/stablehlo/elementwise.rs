//! Arithmetic, comparisons and conversions.

use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_import::compose::angle::atan2;
use rt_import::{Builder, invalid, unsupported};
use rt_ir::Value;
use rt_tensor::DType;

use crate::stablehlo::chosen;
use crate::to_graph::functions::{self, as_unsigned, combine, saturate, total_order};
use crate::to_graph::lazy::constant_number;
use crate::to_graph::rules::Rules;
use crate::to_graph::scope::{Node, Result};
use crate::to_graph::special;
use crate::{chlo, stablehlo as hlo};

pub fn add_rules(rules: &mut Rules) {
    use UnaryKind::*;

    rules.same_as::<hlo::Abs>(Abs);
    rules.same_as::<hlo::Ceil>(Ceil);
    rules.same_as::<hlo::Cosine>(Cos);
    rules.same_as::<hlo::Exponential>(Exp);
    rules.same_as::<hlo::ExponentialMinusOne>(Expm1);
    rules.same_as::<hlo::Floor>(Floor);
    rules.same_as::<hlo::Log>(Log);
    rules.same_as::<hlo::LogPlusOne>(Log1p);
    rules.same_as::<hlo::Logistic>(Sigmoid);
    rules.same_as::<hlo::Negate>(Neg);
    rules.same_as::<hlo::Not>(Not);
    rules.same_as::<hlo::RoundNearestEven>(Round);
    rules.same_as::<hlo::Sine>(Sin);
    rules.same_as::<hlo::Sqrt>(Sqrt);
    rules.same_as::<hlo::Tan>(Tan);
    rules.same_as::<hlo::Tanh>(Tanh);
    rules.unary::<hlo::Cbrt>(functions::cube_root);
    rules.unary::<hlo::Imag>(|b, x| b.value(0, b.dtype(x)));
    rules.unary::<hlo::IsFinite>(functions::is_finite);
    rules.unary::<hlo::Real>(|_, x| x);
    rules.unary::<hlo::RoundNearestAfz>(functions::round_away);
    rules.unary::<hlo::Rsqrt>(functions::rsqrt);
    rules.unary::<hlo::Sign>(sign);

    rules.binary::<hlo::Add>(|b, x, y| combine(b, BinaryKind::Add, x, y));
    rules.binary::<hlo::Multiply>(|b, x, y| combine(b, BinaryKind::Mul, x, y));
    rules.binary::<hlo::Maximum>(|b, x, y| combine(b, BinaryKind::Max, x, y));
    rules.binary::<hlo::Minimum>(|b, x, y| combine(b, BinaryKind::Min, x, y));
    rules.binary::<hlo::Subtract>(|b, x, y| b.sub(x, y));
    rules.binary::<hlo::Power>(|b, x, y| b.pow(x, y));
    rules.binary::<hlo::Atan2>(|b, y, x| atan2(b, [y, x]));
    rules.binary::<hlo::And>(|b, x, y| {
        if b.dtype(x) == DType::Bool { combine(b, BinaryKind::Min, x, y) } else { b.and(x, y) }
    });
    rules.binary::<hlo::Or>(|b, x, y| b.or(x, y));
    rules.binary::<hlo::Xor>(|b, x, y| b.binary(BinaryKind::Xor, x, y));
    rules.binary::<hlo::Divide>(|b, x, y| {
        let all_ones = b.value(-1, b.dtype(x));
        divide(b, BinaryKind::Div, [x, y], all_ones)
    });
    rules.binary::<hlo::Remainder>(|b, x, y| divide(b, BinaryKind::Rem, [x, y], x));
    rules.function::<hlo::Clamp, 3>(|b, [low, x, high], _| {
        let raised = combine(b, BinaryKind::Max, x, low);
        combine(b, BinaryKind::Min, raised, high)
    });
    rules.function::<hlo::Select, 3>(|b, [condition, x, y], _| b.select(condition, x, y));
    rules.function::<hlo::Convert, 1>(|b, [x], to| convert(b, x, to));
    rules.elementwise(compare);

    rules.same_as::<chlo::Acos>(Acos);
    rules.same_as::<chlo::Acosh>(Acosh);
    rules.same_as::<chlo::Asin>(Asin);
    rules.same_as::<chlo::Asinh>(Asinh);
    rules.same_as::<chlo::Atan>(Atan);
    rules.same_as::<chlo::Atanh>(Atanh);
    rules.same_as::<chlo::Cosh>(Cosh);
    rules.same_as::<chlo::Erf>(Erf);
    rules.same_as::<chlo::Erfc>(Erfc);
    rules.same_as::<chlo::IsInf>(IsInf);
    rules.same_as::<chlo::Sinh>(Sinh);
    rules.same_as::<chlo::Tan>(Tan);
    rules.unary::<chlo::Conj>(|_, x| x);
    rules.unary::<chlo::Digamma>(special::digamma);
    rules.unary::<chlo::Lgamma>(special::log_gamma);
    rules.unary::<chlo::Square>(|b, x| b.mul(x, x));
    rules.elementwise(|b, node, op: chlo::ErfInv| match node.dtype()? {
        DType::F64 => Err(unsupported("it is in f64")),
        _ => Ok(special::erf_inv(b, node.raw(op.operand)?)),
    });
}

fn convert(b: &mut Builder, x: Value, to: DType) -> Value {
    let converted = if b.dtype(x).is_float() && !to.is_float() {
        saturate(b, x, to)
    } else {
        b.explicit_cast(x, to)
    };
    // JAX converts each Python number to the type of its use. Patterns look for plain constants.
    if constant_number(b, x).is_some() { b.fold(converted) } else { converted }
}

fn sign(b: &mut Builder, x: Value) -> Value {
    let sign = b.unary(UnaryKind::Sign, x);
    if !b.dtype(x).is_float() {
        return sign;
    }
    let is_zero = b.equal(x, 0);
    b.select(is_zero, x, sign)
}

/// An integer over zero gives `by_zero`.
fn divide(b: &mut Builder, kind: BinaryKind, [x, y]: [Value; 2], by_zero: Value) -> Value {
    let result = b.binary(kind, x, y);
    if b.dtype(x).is_float() || constant_number(b, y).is_some_and(|divisor| divisor.value() != 0.0)
    {
        return result;
    }
    let is_zero = b.equal(y, 0);
    b.select(is_zero, by_zero, result)
}

fn compare(b: &mut Builder, node: Node, op: hlo::Compare) -> Result<Value> {
    let kind = match chosen(op.comparison_direction) {
        Some("EQ") => CompareKind::Eq,
        Some("NE") => CompareKind::Ne,
        Some("LT") => CompareKind::Lt,
        Some("LE") => CompareKind::Le,
        Some("GT") => CompareKind::Gt,
        Some("GE") => CompareKind::Ge,
        _ => return Err(invalid("its direction must be EQ, NE, LT, LE, GT or GE")),
    };
    let is_total = op.compare_type.and_then(chosen) == Some("TOTALORDER");
    let [x, y] = [node.raw(op.lhs)?, node.raw(op.rhs)?].map(|side| match b.dtype(side) {
        DType::Bool => as_unsigned(b, side),
        dtype if is_total && dtype.is_float() => total_order(b, side),
        _ => side,
    });
    Ok(b.compare(kind, x, y))
}
