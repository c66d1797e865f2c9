//! The casts of `arith`.

use super::code::{Code, Scalar, Ty};
use super::helpers::Helpers;
use super::soft_f64;

/// Rounds to nearest even. A NaN could otherwise round to infinity.
const TO_BF16: &str = "const $U bits = as_$U(a);
    return convert_$R(a != a ? ($U)0x7fc0 : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);";

/// The cast `name`, without its dialect.
pub fn apply(helpers: &mut Helpers, name: &str, operand: &Code, to: Ty) -> Option<Code> {
    let computed = to.with(if to.scalar == Scalar::F64 { Scalar::F64 } else { Scalar::F32 });
    Some(match name {
        "extsi" | "index_cast" => resize(operand, to, true),
        "extui" | "trunci" | "index_castui" => resize(operand, to, false),
        "bitcast" => operand.reinterpret(to),
        "extf" | "truncf" => {
            let wide = widen(helpers, operand);
            narrow(helpers, &wide, to)
        }
        "sitofp" | "uitofp" => {
            let is_signed = name == "sitofp";
            let integer = resize(operand, operand.ty.unsigned(), is_signed);
            let integer =
                if is_signed { integer.reinterpret(integer.ty.signed()) } else { integer };
            if to.scalar == Scalar::SoftF64 {
                return Some(soft_f64::from(helpers, &integer.convert(long(to, is_signed))));
            }
            narrow(helpers, &integer.convert(computed), to)
        }
        "fptosi" | "fptoui" => {
            let integer = if name == "fptosi" { to.signed() } else { to.unsigned() };
            let function = format!("convert_{integer}_sat");
            let number = if operand.ty.scalar == Scalar::SoftF64 {
                soft_f64::to(helpers, operand, long(to, name == "fptosi"))
            } else {
                widen(helpers, operand)
            };
            resize(&Code::call(&function, &[&number], integer), to, false)
        }
        _ => return None,
    })
}

/// `long` or `ulong`, with the lanes of `like`.
fn long(like: Ty, is_signed: bool) -> Ty {
    like.with(if is_signed { Scalar::Signed(64) } else { Scalar::Unsigned(64) })
}

/// The integer or bool `operand` as a `to`: extended by its sign or by zeros, or cut.
pub fn resize(operand: &Code, to: Ty, is_signed: bool) -> Code {
    let from = operand.ty;
    match (from.scalar, to.scalar) {
        _ if from == to => operand.clone(),
        // True is 1 in a scalar and -1 in a vector.
        (Scalar::Bool, _) if from.is_vector() == is_signed => operand.convert(to),
        (Scalar::Bool, _) => operand.convert(from.signed()).prefix("-").convert(to),
        (_, Scalar::Bool) => {
            let word = operand.convert(from.with(Scalar::Unsigned(32)));
            let [zero, one] = [0, 1].map(|bits| Code::constant(bits, word.ty));
            word.infix("&", &one).infix("!=", &zero).into_truth()
        }
        _ if is_signed && to.bits() > from.bits() => operand.reinterpret(from.signed()).convert(to),
        _ => operand.convert(to),
    }
}

/// A half as a `float`; any other float as it is.
pub fn widen(helpers: &mut Helpers, operand: &Code) -> Code {
    let (single, suffix) = (operand.ty.with(Scalar::F32), operand.ty.suffix());
    let (stem, body) = match operand.ty.scalar {
        Scalar::F16 => ("from_f16", format!("return vload_half{suffix}(0, (const half *)&a);")),
        Scalar::BF16 => ("from_bf16", format!("return as_$R(convert_uint{suffix}(a) << 16);")),
        _ => return operand.clone(),
    };
    helpers.call(stem, &[operand], single, &body)
}

/// The `float` or `double` `operand`, rounded to the nearest `to`.
pub fn narrow(helpers: &mut Helpers, operand: &Code, to: Ty) -> Code {
    match to.scalar {
        _ if operand.ty.scalar == Scalar::SoftF64 => soft_f64::to(helpers, operand, to),
        Scalar::SoftF64 => soft_f64::from(helpers, operand),
        Scalar::F16 => {
            let store = format!("vstore_half{}_rte(a, 0, (half *)&bits);", to.suffix());
            helpers.call("to_f16", &[operand], to, &format!("$R bits;\n{store}\nreturn bits;"))
        }
        Scalar::BF16 => {
            helpers.call("to_bf16", &[&operand.convert(to.with(Scalar::F32))], to, TO_BF16)
        }
        _ => operand.convert(to),
    }
}
