//! The meaning of the bits in one lane.

use half::{bf16, f16};
use rt_ir::eval::Lanes;
use rt_ir::{Attribute, AttributeKind, FloatKind, Module, Type, TypeKind, Value};

use super::rules::MAX_LANES;
use crate::arith::Constant;

/// An element type that the interpreter computes with. `index` has 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Int(u32),
    F16,
    BF16,
    F32,
    F64,
}

impl Scalar {
    /// The element of `ty`.
    #[inline]
    pub fn of(ty: Type) -> Option<Scalar> {
        Some(match ty.element().kind() {
            TypeKind::Index => Scalar::Int(64),
            &TypeKind::Integer { width: width @ 1..=64, .. } => Scalar::Int(width),
            TypeKind::Float(FloatKind::F16) => Scalar::F16,
            TypeKind::Float(FloatKind::BF16) => Scalar::BF16,
            TypeKind::Float(FloatKind::F32) => Scalar::F32,
            TypeKind::Float(FloatKind::F64) => Scalar::F64,
            _ => return None,
        })
    }

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Scalar::Int(width) => width,
            Scalar::F16 | Scalar::BF16 => 16,
            Scalar::F32 => 32,
            Scalar::F64 => 64,
        }
    }

    /// The bytes that one takes in memory.
    #[inline]
    pub fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// Drops the bits beyond the width.
    #[inline]
    pub fn wrap(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.width())
    }

    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.width();
        (bits << unused) as i64 >> unused
    }

    #[inline]
    pub fn float(self, bits: u64) -> f64 {
        match self {
            Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
            Scalar::BF16 => bf16::from_bits(bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            Scalar::F64 | Scalar::Int(_) => f64::from_bits(bits),
        }
    }

    /// The bits of the float nearest to `value`. A `bf16` goes by way of `f32`, as in hardware.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        match self {
            Scalar::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
            Scalar::BF16 => bf16::from_f32(value as f32).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            Scalar::F64 | Scalar::Int(_) => value.to_bits(),
        }
    }

    /// The lanes that `bytes` hold.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Lanes {
        let lane = |element: &[u8]| {
            element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        match self {
            Scalar::F32 => {
                bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into()).collect()
            }
            _ => bytes.chunks_exact(self.size()).map(|element| self.wrap(lane(element))).collect(),
        }
    }

    /// The inverse of [`Scalar::decode`].
    #[inline]
    pub fn encode(self, lanes: &[u64], bytes: &mut [u8]) {
        for (element, lane) in bytes.chunks_exact_mut(self.size()).zip(lanes) {
            element.copy_from_slice(&lane.to_le_bytes()[..element.len()]);
        }
    }
}

/// An `f32` that rounds to any narrower float as `value` itself would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

/// How many lanes a scalar or a vector of a sensible size has.
pub(crate) fn lane_count(ty: Type) -> Option<usize> {
    match ty.kind() {
        TypeKind::Vector { shape, .. } => {
            let lanes =
                shape.iter().try_fold(1, |lanes, dim| dim.as_constant()?.checked_mul(lanes));
            lanes.filter(|lanes| (1..=MAX_LANES).contains(lanes)).map(|lanes| lanes as usize)
        }
        TypeKind::Integer { .. } | TypeKind::Index | TypeKind::Float(_) => Some(1),
        _ => None,
    }
}

/// Every lane of a scalar or vector constant.
pub(crate) fn lanes_of(attribute: Attribute) -> Option<Lanes> {
    let ty = attribute.ty()?;
    let (scalar, count) = (Scalar::of(ty)?, lane_count(ty)?);
    let lanes = match attribute.kind() {
        &AttributeKind::Integer { value, .. } => {
            return Some(Lanes::from_elem(scalar.wrap(value as u64), 1));
        }
        AttributeKind::Dense { data, .. } => scalar.decode(data),
        _ => return Some(Lanes::from_elem(scalar.round(attribute.as_float()?), 1)),
    };
    match lanes[..] {
        [splat] => Some(Lanes::from_elem(splat, count)),
        _ => {
            if lanes.len() == count {
                Some(lanes)
            } else {
                None
            }
        }
    }
}

/// The inverse of [`lanes_of`]. One lane is a splat.
pub(crate) fn attribute_of(ty: Type, lanes: &[u64]) -> Option<Attribute> {
    let scalar = Scalar::of(ty)?;
    if ![1, lane_count(ty)?].contains(&lanes.len()) {
        return None;
    }
    Some(match (ty.kind(), scalar) {
        (TypeKind::Vector { .. }, _) => {
            let lanes =
                if lanes.iter().all(|&lane| lane == lanes[0]) { &lanes[..1] } else { lanes };
            let mut data = vec![0; lanes.len() * scalar.size()];
            scalar.encode(lanes, &mut data);
            Attribute::new(AttributeKind::Dense { ty, data })
        }
        (_, Scalar::Int(1)) => Attribute::integer(lanes[0] as i64, ty),
        (_, Scalar::Int(_)) => Attribute::integer(scalar.signed(lanes[0]), ty),
        _ => Attribute::float(scalar.float(lanes[0]), ty),
    })
}

/// The lanes of `value`, if it is a constant.
pub(crate) fn constant_lanes(module: &Module, value: Value) -> Option<Lanes> {
    lanes_of(module.producer::<Constant>(value)?.value)
}

/// The bits in every lane of `value`, if it is a constant whose lanes are all alike.
pub(crate) fn constant_splat(module: &Module, value: Value) -> Option<u64> {
    let lanes = constant_lanes(module, value)?;
    if lanes.iter().all(|&lane| lane == lanes[0]) { Some(lanes[0]) } else { None }
}

/// IEEE 754's `minimum`, which every dialect means by the smaller of two floats: NaN if either is,
/// and -0 is below +0.
pub(crate) fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

/// The counterpart of [`minimum`].
pub(crate) fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}
