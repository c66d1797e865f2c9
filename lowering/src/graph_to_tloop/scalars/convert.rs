//! From one element type to another.

use std::cmp::Ordering;

use half::{bf16, f16};
use rt_dialects::graph::CompareKind;
use rt_dialects::{arith, tloop};
use rt_ir::{AttributeKind, Value};
use rt_runtime::DType;

use super::{Number, Scalars, apply_as};
use crate::nests::Body;

pub fn convert(body: &mut Body, x: Number, to: DType) -> Number {
    let from = x.dtype;
    if from == to {
        return x;
    }
    if to == DType::Bool {
        let zero = body.integer(0, from);
        return body.compare(CompareKind::Ne, x, zero);
    }
    let widening =
        if from == DType::Bool { Ordering::Greater } else { to.size().cmp(&from.size()) };
    let cast = match (from.is_float(), to.is_float(), widening) {
        (true, true, Ordering::Greater) => apply_as::<arith::ExtF>,
        (true, true, Ordering::Less) => apply_as::<arith::TruncF>,
        (true, true, Ordering::Equal) => return through(body, x, DType::F32, to),
        // Runtimes wrap a float that is too large for a narrow integer, and models rely on that.
        (true, false, _) if to.size() < 4 => return through(body, x, DType::I32, to),
        (true, false, _) if to == DType::U32 => return through(body, x, DType::I64, to),
        (true, false, _) if to == DType::U64 => return float_to_u64(body, x),
        (true, false, _) => apply_as::<arith::FPToSI>,
        (false, true, _) if from.is_signed() => apply_as::<arith::SIToFP>,
        (false, true, _) => apply_as::<arith::UIToFP>,
        (false, false, Ordering::Greater) if from.is_signed() => apply_as::<arith::ExtSI>,
        (false, false, Ordering::Greater) => apply_as::<arith::ExtUI>,
        (false, false, Ordering::Less) => apply_as::<arith::TruncI>,
        (false, false, Ordering::Equal) => return Number { dtype: to, ..x },
    };
    cast(body, &[x], to)
}

fn float_to_u64(body: &mut Body, x: Number) -> Number {
    let zero = body.float(0.0, x.dtype);
    let is_negative = body.compare(CompareKind::Lt, x, zero);
    let wrapped = through(body, x, DType::I64, DType::U64);
    let saturated = apply_as::<arith::FPToUI>(body, &[x], DType::U64);
    body.select(is_negative, wrapped, saturated)
}

fn through(body: &mut Body, x: Number, middle: DType, to: DType) -> Number {
    let x = convert(body, x, middle);
    convert(body, x, to)
}

/// The value of all of `tensor`'s elements as a scalar constant, if it is a splat.
pub fn only_element(body: &mut Body, tensor: Value) -> Option<Number> {
    let constant = body.module.producer::<tloop::Constant>(tensor)?;
    let AttributeKind::Dense { ty, data } = constant.value.kind() else { return None };
    let dtype = ty.dtype().filter(|dtype| dtype.size() == data.len())?;
    let mut bytes = [0; 8];
    bytes[..data.len()].copy_from_slice(data);
    let bits = u64::from_le_bytes(bytes);
    Some(match dtype {
        DType::F16 => body.float(f16::from_bits(bits as u16).into(), DType::F32),
        DType::BF16 => body.float(bf16::from_bits(bits as u16).into(), DType::F32),
        DType::F32 => body.float(f32::from_bits(bits as u32).into(), dtype),
        DType::F64 => body.float(f64::from_bits(bits), dtype),
        _ => body.integer(bits as i64, dtype),
    })
}
