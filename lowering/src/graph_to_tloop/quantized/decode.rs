//! From a stored byte to the number that one of its codes stands for.

use rt_dialects::arith::{AddI, AndI, Bitcast, OrI, ShLI, ShRSI, ShRUI};
use rt_dialects::graph::{BinaryKind, CompareKind, Encoding, SmallFloat};
use rt_ir::definition::Fields;
use rt_ir::{Expr, Type};
use rt_runtime::DType;

use super::super::scalars::{Number, Scalars};
use crate::nests::Body;

const F32_FRACTION_BITS: i64 = 23;
const F32_BIAS: i64 = 127;

/// Code number `field` of `byte`, as an `f32`.
pub fn value(body: &mut Body, encoding: Encoding, byte: Number, field: Expr) -> Number {
    if encoding == Encoding::I8 {
        return body.convert(Number { dtype: DType::I8, ..byte }, DType::F32);
    }
    // Widening comes first, since the codes of a byte then share it.
    let (word, bits) = (body.convert(byte, DType::I32), encoding.bits());
    if encoding.is_signed_integer() {
        let at_top = with::<ShLI>(body, word, Expr::from(32 - bits) - field * bits);
        let code = with::<ShRSI>(body, at_top, 32 - bits);
        return body.convert(code, DType::F32);
    }
    let code = extract(body, encoding, word, field);
    match encoding.float() {
        Some(float) => small_float(body, float, bits, code),
        None => body.convert(code, DType::F32),
    }
}

/// The bits of code number `field` of `byte`, which may have been widened.
pub fn extract(body: &mut Body, encoding: Encoding, byte: Number, field: Expr) -> Number {
    if encoding.per_byte() == 1 {
        return byte;
    }
    let at_bottom = with::<ShRUI>(body, byte, field * encoding.bits());
    with::<AndI>(body, at_bottom, (1 << encoding.bits()) - 1)
}

fn small_float(body: &mut Body, float: SmallFloat, bits: i64, code: Number) -> Number {
    let sign_bit = 1 << (bits - 1);
    let magnitude = with::<AndI>(body, code, sign_bit - 1);

    let aligned = with::<ShLI>(body, magnitude, F32_FRACTION_BITS - float.fraction_bits);
    let rebiased = with::<AddI>(body, aligned, (F32_BIAS - float.bias) << F32_FRACTION_BITS);
    let normal = bitcast(body, rebiased, DType::F32);

    let steps = body.convert(magnitude, DType::F32);
    let step = body.float(2f64.powi((1 - float.bias - float.fraction_bits) as i32), DType::F32);
    let subnormal = body.binary(BinaryKind::Mul, steps, step);
    let is_subnormal = compare(body, CompareKind::Lt, magnitude, 1 << float.fraction_bits);
    let mut size = body.select(is_subnormal, subnormal, normal);

    let minus_zero = if float.minus_zero_is_nan { Some(sign_bit) } else { None };
    let special_cases = [
        (magnitude, CompareKind::Eq, float.infinity, f64::INFINITY),
        (magnitude, CompareKind::Ge, float.first_nan, f64::NAN),
        (code, CompareKind::Eq, minus_zero, f64::NAN),
    ];
    for (tested, kind, limit, special) in special_cases {
        let Some(limit) = limit else { continue };
        let (applies, special) =
            (compare(body, kind, tested, limit), body.float(special, DType::F32));
        size = body.select(applies, special, size);
    }

    let sign = with::<AndI>(body, code, sign_bit);
    let sign = with::<ShLI>(body, sign, 32 - bits);
    let size = bitcast(body, size, DType::I32);
    let value = body.apply::<OrI>(&[size.value, sign.value], Type::int(32));
    bitcast(body, Number { value, ..size }, DType::F32)
}

/// The integer op `T` on `x` and `operand`.
pub fn with<T: Fields>(body: &mut Body, x: Number, operand: impl Into<Expr>) -> Number {
    let operand = operand.into();
    let operand = match operand.as_constant() {
        Some(constant) => body.integer(constant, x.dtype),
        None => {
            let position = body.position(operand);
            body.convert(position, x.dtype)
        }
    };
    let ty = body.module.ty(x.value);
    Number { value: body.apply::<T>(&[x.value, operand.value], ty), ..x }
}

fn compare(body: &mut Body, kind: CompareKind, x: Number, constant: i64) -> Number {
    let constant = body.integer(constant, x.dtype);
    body.compare(kind, x, constant)
}

pub fn bitcast(body: &mut Body, x: Number, dtype: DType) -> Number {
    Number { value: body.value_typed(Bitcast::new(x.value), dtype.into()), dtype }
}
