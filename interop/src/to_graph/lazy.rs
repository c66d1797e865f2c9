//! Tensors whose broadcasts have not been made yet.

use rt_import::{Builder, Operand};
use rt_ir::Value;
use rt_tensor::{DType, Number};

use super::scope::Result;

/// The size of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Fixed(i64),
    /// A scalar `i64`.
    Dynamic(Value),
}

/// A tensor of `shape`, which is `value` broadcast.
///
/// The value is a scalar, or has the same rank. An axis is repeated just where the value's extent
/// is the constant 1. The exception is a scalar inside [lanes](super::scope::Lanes), whose shape is
/// empty while its value has an element for each lane.
#[derive(Clone, Debug)]
pub struct Lazy {
    pub value: Value,
    pub shape: Vec<Extent>,
}

impl Extent {
    pub const ONE: Extent = Extent::Fixed(1);

    /// The number that the integer `scalar` holds.
    pub fn from_scalar(b: &mut Builder, scalar: Value) -> Extent {
        match b.known_int(scalar) {
            Some(number) => Extent::Fixed(number),
            None => Extent::Dynamic(b.cast(scalar, DType::I64)),
        }
    }

    pub fn of_axis(b: &mut Builder, tensor: Value, axis: usize) -> Extent {
        match b.known_extent(tensor, axis as i64) {
            Some(number) => Extent::Fixed(number),
            None => Extent::Dynamic(b.extent(tensor, axis as i64)),
        }
    }

    pub fn fixed(self) -> Option<i64> {
        match self {
            Extent::Fixed(number) => Some(number),
            Extent::Dynamic(_) => None,
        }
    }

    pub fn scalar(self, b: &mut Builder) -> Value {
        b.value(self, DType::I64)
    }

    pub fn plus(self, b: &mut Builder, other: Extent) -> Extent {
        match (self, other) {
            (Extent::Fixed(first), Extent::Fixed(second)) => {
                Extent::Fixed(first.saturating_add(second))
            }
            (Extent::Fixed(0), only) | (only, Extent::Fixed(0)) => only,
            _ => Extent::Dynamic(b.add(self, other)),
        }
    }

    pub fn minus(self, b: &mut Builder, other: Extent) -> Extent {
        match other {
            Extent::Fixed(number) => self.plus(b, Extent::Fixed(number.saturating_neg())),
            Extent::Dynamic(_) => Extent::Dynamic(b.sub(self, other)),
        }
    }

    pub fn times(self, b: &mut Builder, other: Extent) -> Extent {
        match (self, other) {
            (Extent::Fixed(first), Extent::Fixed(second)) => {
                Extent::Fixed(first.saturating_mul(second))
            }
            (Extent::ONE, only) | (only, Extent::ONE) => only,
            _ => Extent::Dynamic(b.mul(self, other)),
        }
    }

    pub fn product(b: &mut Builder, extents: &[Extent]) -> Extent {
        extents.iter().fold(Extent::ONE, |product, &extent| product.times(b, extent))
    }

    /// Whether the two are the same in every run.
    pub fn equals(self, b: &mut Builder, other: Extent) -> bool {
        if let (Extent::Fixed(_), Extent::Fixed(_)) = (self, other) {
            return self == other;
        }
        let (first, second) = (self.scalar(b), other.scalar(b));
        b.provably_equal(first, second)
    }
}

impl From<Extent> for Operand {
    fn from(extent: Extent) -> Operand {
        match extent {
            Extent::Fixed(number) => Operand::Int(number),
            Extent::Dynamic(scalar) => Operand::Value(scalar),
        }
    }
}

impl Lazy {
    /// `value` in its own shape.
    pub fn of(b: &mut Builder, value: Value) -> Result<Lazy> {
        let rank = b.rank(value)? as usize;
        Ok(Lazy { value, shape: (0..rank).map(|axis| Extent::of_axis(b, value, axis)).collect() })
    }

    pub fn scalar(value: Value) -> Lazy {
        Lazy { value, shape: Vec::new() }
    }

    /// The same shape, with other elements.
    pub fn with(&self, value: Value) -> Lazy {
        Lazy { value, shape: self.shape.clone() }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// Whether every element is the one scalar.
    pub fn is_splat(&self, b: &Builder) -> bool {
        b.known_rank(self.value) == Some(0)
    }

    /// Whether it is a scalar that differs from lane to lane.
    pub fn varies(&self, b: &Builder) -> bool {
        self.shape.is_empty() && !self.is_splat(b)
    }

    /// The value with all the axes, of which the repeated ones still have the extent 1.
    pub fn ranked(&self, b: &mut Builder) -> Value {
        if self.is_splat(b) { b.trailing_ones(self.value, self.rank() as i64) } else { self.value }
    }

    /// Whether `axis` has yet to be repeated.
    pub fn repeats(&self, b: &Builder, axis: usize) -> bool {
        self.shape[axis] != Extent::ONE && (self.is_splat(b) || is_unit(b, self.value, axis))
    }

    /// The value with all its axes, of which those that `is_needed` are repeated in full.
    pub fn dense_along(&self, b: &mut Builder, is_needed: impl Fn(usize) -> bool) -> Value {
        let repeat = |axis| {
            if is_needed(axis) && self.repeats(b, axis) { self.shape[axis] } else { Extent::ONE }
        };
        let repeats: Vec<Extent> = (0..self.rank()).map(repeat).collect();
        if repeats.iter().all(|&extent| extent == Extent::ONE) {
            return self.ranked(b);
        }
        b.broadcast(self.value, &operands(&repeats))
    }

    /// The whole tensor.
    pub fn dense(&self, b: &mut Builder) -> Value {
        self.dense_along(b, |_| true)
    }

    /// The same elements in `shape`. Adding or removing axes of extent 1 repeats nothing.
    pub fn reshaped(&self, b: &mut Builder, shape: Vec<Extent>) -> Lazy {
        let is_fixed = |shape: &[Extent]| shape.iter().all(|extent| extent.fixed().is_some());
        let keeps_count = is_fixed(&shape)
            && is_fixed(&self.shape)
            && Extent::product(b, &shape) == Extent::product(b, &self.shape);
        if shape == self.shape || (keeps_count && self.is_splat(b)) {
            return Lazy { value: self.value, shape };
        }
        let long = |shape: &[Extent]| -> Vec<usize> {
            (0..shape.len()).filter(|&axis| shape[axis] != Extent::ONE).collect()
        };
        let (old, new) = (long(&self.shape), long(&shape));
        if !old.iter().map(|&axis| self.shape[axis]).eq(new.iter().map(|&axis| shape[axis])) {
            let dense = self.dense(b);
            return Lazy { value: b.reshape(dense, &operands(&shape)), shape };
        }
        let mut own = shape.clone();
        for (&from, &to) in old.iter().zip(&new) {
            if self.repeats(b, from) {
                own[to] = Extent::ONE;
            }
        }
        Lazy { value: b.reshape(self.value, &operands(&own)), shape }
    }
}

/// Whether `axis` of `value` has the constant extent 1.
pub fn is_unit(b: &Builder, value: Value, axis: usize) -> bool {
    b.known_extent(value, axis as i64) == Some(1)
}

pub fn operands(extents: &[Extent]) -> Vec<Operand> {
    extents.iter().map(|&extent| extent.into()).collect()
}

/// What `value` holds, if it is a constant of one element.
pub fn constant_number(b: &Builder, value: Value) -> Option<Number> {
    if b.module().ty(value).static_shape()?.iter().any(|&extent| extent != 1) {
        return None;
    }
    b.stored(value)?.numbers().next()
}

/// The `length` extents that the integer vector `list` holds.
pub fn listed_extents(b: &mut Builder, list: Value, length: usize) -> Vec<Extent> {
    let list = b.cast(list, DType::I64);
    let extent = |position| {
        let scalar = b.pick(list, 0, position as i64);
        Extent::from_scalar(b, scalar)
    };
    (0..length).map(extent).collect()
}
