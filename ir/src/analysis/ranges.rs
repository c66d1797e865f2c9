//! The least and greatest value that each integer can have.

use super::{Analysis, ForwardAnalysis, Solution, solve};
use crate::{Attribute, Module, Op, Signedness, Type, TypeKind, Value};

/// Bounds on an integer, or on every lane of a vector, when it is read as signed. So a true `i1`
/// is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntRange {
    /// The least value.
    pub min: i64,
    /// The greatest value.
    pub max: i64,
}

/// An op that can bound its only result, given bounds on its operands.
pub trait InferRange {
    /// The bounds, or `None` if the result may be anything. The result is a signless integer, an
    /// index, or a vector of those. The range of an operand of any other type means nothing.
    fn range(&self, module: &Module, op: Op, operands: &[IntRange]) -> Option<IntRange>;
}

impl IntRange {
    const ANY: IntRange = IntRange { min: i64::MIN, max: i64::MAX };

    /// Just `value`.
    pub fn exactly(value: i64) -> IntRange {
        IntRange { min: value, max: value }
    }

    /// All values of `ty`, if its elements are indices or signless integers of at most 64 bits.
    pub fn of_type(ty: Type) -> Option<IntRange> {
        if !matches!(ty.kind(), TypeKind::Vector { .. }) && ty.element() != ty {
            return None;
        }
        match *ty.element().kind() {
            TypeKind::Index => Some(IntRange::ANY),
            TypeKind::Integer { width: width @ 1..=64, signedness: Signedness::Signless } => {
                Some(IntRange { min: i64::MIN >> (64 - width), max: i64::MAX >> (64 - width) })
            }
            _ => None,
        }
    }

    /// The smallest range that holds `values`, unless one of them would wrap in `ty`.
    pub fn spanning(values: impl IntoIterator<Item = i128>, ty: Type) -> Option<IntRange> {
        let mut span: Option<IntRange> = None;
        for value in values {
            let point = IntRange::exactly(value.try_into().ok()?);
            span = Some(span.map_or(point, |span| span.union(point)));
        }
        let span = span?;
        if IntRange::of_type(ty)?.contains(span) { Some(span) } else { None }
    }

    /// The only value, if there is just one.
    pub fn as_constant(self) -> Option<i64> {
        if self.min == self.max { Some(self.min) } else { None }
    }

    /// Whether every value of `other` is in this range.
    pub fn contains(self, other: IntRange) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    /// The smallest range that holds both.
    pub fn union(self, other: IntRange) -> IntRange {
        IntRange { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// The range of each integer inside a root, from the ops that implement [`InferRange`].
pub struct IntRanges(Solution<IntRange>);

impl Analysis for IntRanges {
    fn compute(module: &Module, root: Op) -> IntRanges {
        IntRanges(solve(module, root, &mut RangeAnalysis))
    }
}

impl IntRanges {
    /// The range of `value`, unless it is no integer or is never computed.
    pub fn of(&self, module: &Module, value: Value) -> Option<IntRange> {
        IntRange::of_type(module.ty(value)).and(self.0.fact(value).copied())
    }

    /// The constant that the scalar `value` always is.
    pub fn constant(&self, module: &Module, value: Value) -> Option<Attribute> {
        RangeAnalysis.constant(module, value, self.0.fact(value)?)
    }
}

struct RangeAnalysis;

impl ForwardAnalysis for RangeAnalysis {
    type Fact = IntRange;

    fn unknown(&self, module: &Module, value: Value) -> IntRange {
        IntRange::of_type(module.ty(value)).unwrap_or(IntRange::ANY)
    }

    fn join(&self, first: &IntRange, second: &IntRange) -> IntRange {
        first.union(*second)
    }

    fn transfer(
        &mut self,
        module: &Module,
        op: Op,
        operands: &[IntRange],
    ) -> Option<Vec<IntRange>> {
        if module.results(op).len() != 1 {
            return None;
        }
        IntRange::of_type(module.ty(module.result(op)))?;
        Some(vec![module.interface::<dyn InferRange>(op)?.range(module, op, operands)?])
    }

    fn constant(&self, module: &Module, value: Value, fact: &IntRange) -> Option<Attribute> {
        let ty = module.ty(value);
        IntRange::of_type(ty)?;
        let constant = fact.as_constant()?;
        if ty.element() != ty {
            return None;
        }
        // The attribute of a true `i1` holds 1.
        Some(Attribute::integer(if ty == Type::int(1) { -constant } else { constant }, ty))
    }

    fn counter(&self, lower: &IntRange, upper: &IntRange) -> Option<IntRange> {
        Some(IntRange { min: lower.min, max: upper.max.saturating_sub(1).max(lower.min) })
    }
}
