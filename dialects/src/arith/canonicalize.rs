//! The simplifications of `arith` that look past one op, as upstream has them.
//!
//! They apply to scalars and vectors. A new op promises nothing about overflow.

use rt_ir::interfaces::Canonicalize;
use rt_ir::{Builder, Module, Op, Rewriter, Type, Value};

use super::IntPredicate::{Eq, Ne};
use super::{
    AddI, AndI, Bitcast, CmpF, CmpI, Constant, DivF, ExtSI, ExtUI, IndexCast, IndexCastUI, MaxSI,
    MinSI, MulF, MulI, NegF, OrI, Select, SubI, TruncI, XOrI,
};
use crate::support::scalar::{Scalar, constant_splat, lane_count};

/// Implements `Canonicalize` for each op, by trying its rules in order. A rule gives the value that
/// replaces the op, and builds nothing unless it applies.
macro_rules! rules {
    ($($name:ident: $($rule:expr),+;)*) => {$(
        impl Canonicalize for $name {
            fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
                let ty = rewriter.module().ty(rewriter.module().result(op));
                if Scalar::of(ty).is_none() || lane_count(ty).is_none() {
                    return false;
                }
                let rules: &[fn(&mut Builder, &$name, Type) -> Option<Value>] = &[$($rule),+];
                let value = rules.iter().find_map(|rule| rule(&mut rewriter.before(op), self, ty));
                rewriter.replace_if_some(op, value)
            }
        }
    )*};
}

rules! {
    AddI: cancel_in_sum, add_constants, add_negation;
    SubI: cancel_in_difference, subtract_constants;
    MulI: multiply_constants;
    AndI: and_with_itself, |b, op, ty| narrow_bitwise(b, op.lhs, op.rhs, ty, AndI::new);
    OrI: or_with_complement, |b, op, ty| narrow_bitwise(b, op.lhs, op.rhs, ty, OrI::new);
    XOrI: cancel_xor, negate_comparison, |b, op, ty| narrow_bitwise(b, op.lhs, op.rhs, ty, XOrI::new);
    MinSI: |b, op, ty| bound_by_extreme(b.module, op.lhs, op.rhs, ty, false);
    MaxSI: |b, op, ty| bound_by_extreme(b.module, op.lhs, op.rhs, ty, true);
    NegF: |b, op, _| Some(b.module.producer::<NegF>(op.operand)?.operand);
    MulF: |b, op, _| negated(b.module, op.lhs, op.rhs).map(|(lhs, rhs)| b.value(MulF { lhs, rhs, ..*op }));
    DivF: |b, op, _| negated(b.module, op.lhs, op.rhs).map(|(lhs, rhs)| b.value(DivF { lhs, rhs, ..*op }));
    CmpI: compare_constant_last, compare_before_extension;
    Select: select_by_equality, select_of_flags, select_of_select, select_by_negation;
    ExtSI: |b, op, ty| Some(Extension::of(b.module, op.operand)?.widen(b, ty));
    ExtUI: |b, op, ty| Some(Extension::unsigned(b.module, op.operand)?.widen(b, ty));
    TruncI: truncate_cast;
    IndexCast: |b, op, ty| b.module.producer(op.operand).map(|ExtSI { operand }| b.value_typed(IndexCast::new(operand), ty));
    IndexCastUI: |b, op, ty| b.module.producer(op.operand).map(|ExtUI { operand }| b.value_typed(IndexCastUI::new(operand), ty));
    Bitcast: |b, op, ty| b.module.producer(op.operand).map(|Bitcast { operand }| b.value_typed(Bitcast::new(operand), ty));
}

/// The signed integer in every lane of `value`, if it is such a constant.
fn integer(module: &Module, value: Value) -> Option<i64> {
    let scalar @ Scalar::Int(_) = Scalar::of(module.ty(value))? else { return None };
    Some(scalar.signed(constant_splat(module, value)?))
}

/// `constant + x` or `constant - x`.
#[derive(Clone, Copy)]
struct Offset {
    constant: i64,
    is_negated: bool,
    x: Value,
}

impl Offset {
    fn of(module: &Module, value: Value) -> Option<Offset> {
        if let Some(AddI { lhs, rhs, .. }) = module.producer(value) {
            return Some(Offset { constant: integer(module, rhs)?, is_negated: false, x: lhs });
        }
        let SubI { lhs, rhs, .. } = module.producer(value)?;
        if let Some(constant) = integer(module, rhs) {
            return Some(Offset { constant: constant.checked_neg()?, is_negated: false, x: lhs });
        }
        Some(Offset { constant: integer(module, lhs)?, is_negated: true, x: rhs })
    }

    /// Constants must not wrap in 64 bits, since compiled code takes indices not to overflow.
    fn plus(self, constant: i64) -> Option<Offset> {
        Some(Offset { constant: self.constant.checked_add(constant)?, ..self })
    }

    fn negated(self) -> Option<Offset> {
        Some(Offset {
            constant: self.constant.checked_neg()?,
            is_negated: !self.is_negated,
            ..self
        })
    }

    fn build(self, b: &mut Builder, ty: Type) -> Value {
        let constant = b.value(Constant::integer(self.constant, ty));
        if self.is_negated {
            b.value(SubI::new(constant, self.x))
        } else {
            b.value(AddI::new(self.x, constant))
        }
    }
}

/// `(a - b) + b` is `a`.
fn cancel_in_sum(b: &mut Builder, op: &AddI, _: Type) -> Option<Value> {
    [(op.lhs, op.rhs), (op.rhs, op.lhs)].into_iter().find_map(|(difference, term)| {
        let SubI { lhs, rhs, .. } = b.module.producer(difference)?;
        if rhs == term { Some(lhs) } else { None }
    })
}

/// `(x + 1) + 2` is `x + 3`.
fn add_constants(b: &mut Builder, op: &AddI, ty: Type) -> Option<Value> {
    let constant = integer(b.module, op.rhs)?;
    Some(Offset::of(b.module, op.lhs)?.plus(constant)?.build(b, ty))
}

/// `a + b * -1` is `a - b`.
fn add_negation(b: &mut Builder, op: &AddI, _: Type) -> Option<Value> {
    for (kept, product) in [(op.lhs, op.rhs), (op.rhs, op.lhs)] {
        if let Some(MulI { lhs, rhs, .. }) = b.module.producer(product)
            && integer(b.module, rhs) == Some(-1)
        {
            return Some(b.value(SubI::new(kept, lhs)));
        }
    }
    None
}

/// `(a + b) - b` and `b - (b - a)` are `a`, and `(a - b) - a` is `0 - b`.
fn cancel_in_difference(b: &mut Builder, op: &SubI, ty: Type) -> Option<Value> {
    match b.module.producer(op.lhs) {
        Some(AddI { lhs, rhs, .. }) if rhs == op.rhs => return Some(lhs),
        Some(AddI { lhs, rhs, .. }) if lhs == op.rhs => return Some(rhs),
        _ => {}
    }
    if let Some(SubI { lhs, rhs, .. }) = b.module.producer(op.rhs)
        && lhs == op.lhs
    {
        return Some(rhs);
    }
    let SubI { lhs, rhs, .. } = b.module.producer(op.lhs)?;
    if lhs != op.rhs {
        return None;
    }
    Some(Offset { constant: 0, is_negated: true, x: rhs }.build(b, ty))
}

/// `(x + 3) - 1` is `x + 2`, and `3 - (x + 1)` is `2 - x`.
fn subtract_constants(b: &mut Builder, op: &SubI, ty: Type) -> Option<Value> {
    if let Some(constant) = integer(b.module, op.lhs) {
        return Some(Offset::of(b.module, op.rhs)?.negated()?.plus(constant)?.build(b, ty));
    }
    let constant = integer(b.module, op.rhs)?;
    let offset = Offset::of(b.module, op.lhs)?.plus(constant.checked_neg()?)?;
    // Two subtractions stay a subtraction.
    if !offset.is_negated && b.module.producer::<SubI>(op.lhs).is_some() {
        let total = b.value(Constant::integer(offset.constant.checked_neg()?, ty));
        return Some(b.value(SubI::new(offset.x, total)));
    }
    Some(offset.build(b, ty))
}

/// `(x * 2) * 3` is `x * 6`.
fn multiply_constants(b: &mut Builder, op: &MulI, ty: Type) -> Option<Value> {
    let outer = integer(b.module, op.rhs)?;
    let inner: MulI = b.module.producer(op.lhs)?;
    let factor = b.value(Constant::integer(integer(b.module, inner.rhs)?.checked_mul(outer)?, ty));
    Some(b.value(MulI::new(inner.lhs, factor)))
}

/// The `x` of `xori x, -1`.
fn complemented(module: &Module, value: Value) -> Option<Value> {
    let XOrI { lhs, rhs } = module.producer(value)?;
    if integer(module, rhs)? == -1 { Some(lhs) } else { None }
}

fn are_complements(module: &Module, a: Value, b: Value) -> bool {
    complemented(module, a) == Some(b) || complemented(module, b) == Some(a)
}

/// `x & ~x` is 0, and `a & (a & b)` is `a & b`.
fn and_with_itself(b: &mut Builder, op: &AndI, ty: Type) -> Option<Value> {
    if are_complements(b.module, op.lhs, op.rhs) {
        return Some(b.value(Constant::integer(0, ty)));
    }
    [(op.lhs, op.rhs), (op.rhs, op.lhs)].into_iter().find_map(|(inner, other)| {
        let AndI { lhs, rhs } = b.module.producer(inner)?;
        if other == lhs || other == rhs { Some(inner) } else { None }
    })
}

/// `x | ~x` has every bit.
fn or_with_complement(b: &mut Builder, op: &OrI, ty: Type) -> Option<Value> {
    if !are_complements(b.module, op.lhs, op.rhs) {
        return None;
    }
    Some(b.value(Constant::integer(-1, ty)))
}

/// `(a ^ b) ^ b` is `a`.
fn cancel_xor(b: &mut Builder, op: &XOrI, _: Type) -> Option<Value> {
    [(op.lhs, op.rhs), (op.rhs, op.lhs)].into_iter().find_map(|(inner, other)| {
        match b.module.producer(inner)? {
            XOrI { lhs, rhs } if rhs == other => Some(lhs),
            XOrI { lhs, rhs } if lhs == other => Some(rhs),
            _ => None,
        }
    })
}

/// `~(a < b)` is `a >= b`.
fn negate_comparison(b: &mut Builder, op: &XOrI, _: Type) -> Option<Value> {
    if integer(b.module, op.rhs)? != -1 {
        return None;
    }
    if let Some(test) = b.module.producer::<CmpI>(op.lhs) {
        return Some(b.value(CmpI { predicate: test.predicate.negated(), ..test }));
    }
    let test: CmpF = b.module.producer(op.lhs)?;
    Some(b.value(CmpF { predicate: test.predicate.negated(), ..test }))
}

/// A narrower integer that has been widened.
#[derive(Clone, Copy)]
struct Extension {
    source: Value,
    is_signed: bool,
}

impl Extension {
    fn of(module: &Module, value: Value) -> Option<Extension> {
        match module.producer(value) {
            Some(ExtSI { operand }) => Some(Extension { source: operand, is_signed: true }),
            None => Extension::unsigned(module, value),
        }
    }

    fn unsigned(module: &Module, value: Value) -> Option<Extension> {
        Some(Extension { source: module.producer::<ExtUI>(value)?.operand, is_signed: false })
    }

    /// The extensions that `lhs` and `rhs` are, if they widen one type in one way.
    fn of_both(module: &Module, lhs: Value, rhs: Value) -> Option<(Extension, Extension)> {
        let (a, b) = (Extension::of(module, lhs)?, Extension::of(module, rhs)?);
        let are_alike = a.is_signed == b.is_signed && module.ty(a.source) == module.ty(b.source);
        if are_alike { Some((a, b)) } else { None }
    }

    fn widen(self, b: &mut Builder, ty: Type) -> Value {
        if self.is_signed {
            b.value_typed(ExtSI::new(self.source), ty)
        } else {
            b.value_typed(ExtUI::new(self.source), ty)
        }
    }
}

/// A bitwise op on two extensions is the extension of that op.
fn narrow_bitwise<T: rt_ir::Definition + rt_ir::definition::Fields>(
    b: &mut Builder,
    lhs: Value,
    rhs: Value,
    ty: Type,
    make: fn(Value, Value) -> T,
) -> Option<Value> {
    let (lhs, rhs) = Extension::of_both(b.module, lhs, rhs)?;
    let source = b.value(make(lhs.source, rhs.source));
    Some(Extension { source, ..lhs }.widen(b, ty))
}

/// A minimum or maximum with the least or greatest integer.
fn bound_by_extreme(
    module: &Module,
    x: Value,
    bound: Value,
    ty: Type,
    is_max: bool,
) -> Option<Value> {
    let greatest = i64::MAX >> (64 - Scalar::of(ty)?.width());
    let (wins, loses) = if is_max { (greatest, -greatest - 1) } else { (-greatest - 1, greatest) };
    match integer(module, bound)? {
        constant if constant == wins => Some(bound),
        constant if constant == loses => Some(x),
        _ => None,
    }
}

/// The `a` and `b` of `-a` and `-b`.
fn negated(module: &Module, lhs: Value, rhs: Value) -> Option<(Value, Value)> {
    Some((module.producer::<NegF>(lhs)?.operand, module.producer::<NegF>(rhs)?.operand))
}

/// `1 < x` is `x > 1`.
fn compare_constant_last(b: &mut Builder, op: &CmpI, _: Type) -> Option<Value> {
    if b.module.constant(op.lhs).is_none() || b.module.constant(op.rhs).is_some() {
        return None;
    }
    Some(b.value(CmpI::new(op.predicate.swapped(), op.rhs, op.lhs)))
}

/// Equality survives an extension, and a widened flag differs from 0 if it is set.
fn compare_before_extension(b: &mut Builder, op: &CmpI, ty: Type) -> Option<Value> {
    if op.predicate == Ne
        && integer(b.module, op.rhs) == Some(0)
        && let Some(flag) = Extension::of(b.module, op.lhs)
        && b.module.ty(flag.source) == ty
    {
        return Some(flag.source);
    }
    if !matches!(op.predicate, Eq | Ne) {
        return None;
    }
    let (lhs, rhs) = Extension::of_both(b.module, op.lhs, op.rhs)?;
    Some(b.value(CmpI::new(op.predicate, lhs.source, rhs.source)))
}

/// `a == b ? a : b` is `b`, and `a != b ? a : b` is `a`.
fn select_by_equality(b: &mut Builder, op: &Select, _: Type) -> Option<Value> {
    let CmpI { lhs, rhs, predicate } = b.module.producer(op.condition)?;
    let compares_choices = [(lhs, rhs), (rhs, lhs)].contains(&(op.on_true, op.on_false));
    match predicate {
        Eq if compares_choices => Some(op.on_false),
        Ne if compares_choices => Some(op.on_true),
        _ => None,
    }
}

/// A choice between 1 and 0 is the condition itself, or its negation.
fn select_of_flags(b: &mut Builder, op: &Select, ty: Type) -> Option<Value> {
    let flag_type = b.module.ty(op.condition);
    if flag_type.shape() != ty.shape() || ty.element() == Type::index() {
        return None;
    }
    integer(b.module, op.on_true)?;
    let flag = match (constant_splat(b.module, op.on_true)?, constant_splat(b.module, op.on_false)?)
    {
        (1, 0) => op.condition,
        (0, 1) => not(b, op.condition),
        _ => return None,
    };
    Some(if flag_type == ty { flag } else { b.value_typed(ExtUI::new(flag), ty) })
}

/// The negation of the `i1`, or vector of them, `flag`.
pub(crate) fn not(b: &mut Builder, flag: Value) -> Value {
    let all = b.value(Constant::integer(1, b.module.ty(flag)));
    b.value(XOrI::new(flag, all))
}

/// An inner choice by the same condition is already made.
fn select_of_select(b: &mut Builder, op: &Select, _: Type) -> Option<Value> {
    let inner =
        |value| b.module.producer::<Select>(value).filter(|it| it.condition == op.condition);
    let on_true = inner(op.on_true).map_or(op.on_true, |inner| inner.on_true);
    let on_false = inner(op.on_false).map_or(op.on_false, |inner| inner.on_false);
    if on_true == op.on_true && on_false == op.on_false {
        return None;
    }
    Some(b.value(Select::new(op.condition, on_true, on_false)))
}

/// `~c ? a : b` is `c ? b : a`.
fn select_by_negation(b: &mut Builder, op: &Select, _: Type) -> Option<Value> {
    let condition = complemented(b.module, op.condition)?;
    Some(b.value(Select::new(condition, op.on_false, op.on_true)))
}

/// A truncation after another cast between integers can start from that one's operand.
fn truncate_cast(b: &mut Builder, op: &TruncI, ty: Type) -> Option<Value> {
    if let Some(TruncI { operand, .. }) = b.module.producer(op.operand) {
        return Some(b.value_typed(TruncI::new(operand), ty));
    }
    let extension = Extension::of(b.module, op.operand)?;
    let width = |ty: Type| ty.element().bit_width();
    Some(match width(b.module.ty(extension.source))?.cmp(&width(ty)?) {
        std::cmp::Ordering::Less => extension.widen(b, ty),
        std::cmp::Ordering::Equal => extension.source,
        std::cmp::Ordering::Greater => b.value_typed(TruncI::new(extension.source), ty),
    })
}
