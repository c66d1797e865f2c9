//! Linear quantisation: `real = (code - zero_point) * scale`.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, Over};
use crate::refusal::{Result, unsupported};
use rt_dialects::graph::ReduceKind;

/// Rounds `scaled` to the nearest integer, ties to even, then adds the zero point and saturates.
pub fn to_codes(
    b: &mut Builder,
    scaled: Value,
    zero_point: Option<Value>,
    dtype: DType,
) -> Result<Value> {
    let (low, high): (i64, i64) = match dtype {
        DType::U8 => (0, u8::MAX.into()),
        DType::I8 => (i8::MIN.into(), i8::MAX.into()),
        DType::U16 => (0, u16::MAX.into()),
        DType::I16 => (i16::MIN.into(), i16::MAX.into()),
        _ => return Err(unsupported(format!("it quantises to {dtype}"))),
    };
    let scaled = b.widen(scaled);
    let rounded = b.unary(UnaryKind::Round, scaled);
    let zero_point = zero_point.map(|zero_point| b.cast_like(zero_point, rounded));
    let shifted = b.add_optional(rounded, zero_point);
    let saturated = b.clamp(shifted, low, high);
    Ok(b.cast(saturated, dtype))
}

/// `codes - zero_point` as i32, the type in which products of codes are summed.
pub fn centered(b: &mut Builder, codes: Value, zero_point: Option<Value>) -> Value {
    let codes = b.cast(codes, DType::I32);
    zero_point.map_or(codes, |zero_point| {
        let zero_point = b.cast(zero_point, DType::I32);
        b.sub(codes, zero_point)
    })
}

/// The real numbers that `codes` stand for, computed in at least f32.
pub fn to_reals(b: &mut Builder, codes: Value, scale: Value, zero_point: Option<Value>) -> Value {
    let (centered, scale) = (centered(b, codes, zero_point), b.widen(scale));
    let centered = b.cast_like(centered, scale);
    b.mul(centered, scale)
}

/// Quantises `x` to u8 over its own range. Returns the codes, the scale and the zero point.
pub fn dynamic(b: &mut Builder, x: Value) -> Result<[Value; 3]> {
    let low = b.reduce(ReduceKind::Min, x, Over::ALL, false);
    let high = b.reduce(ReduceKind::Max, x, Over::ALL, false);
    let (low, high) = (b.min(low, 0), b.max(high, 0));
    let width = b.sub(high, low);
    let (is_flat, step) = (b.equal(width, 0), b.div(width, 255));
    let scale = b.select(is_flat, 1, step);

    let offset = b.div(low, scale);
    let offset = b.unary(UnaryKind::Neg, offset);
    let zero_point = to_codes(b, offset, None, DType::U8)?;
    let scaled = b.div(x, scale);
    Ok([to_codes(b, scaled, Some(zero_point), DType::U8)?, scale, zero_point])
}
