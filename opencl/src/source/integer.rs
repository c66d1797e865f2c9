//! The integer ops of `arith` and `math`.

use rt_dialects::arith::IntPredicate;

use super::code::{Code, Scalar};
use super::convert::resize;
use super::helpers::Helpers;

// OpenCL takes the count of a shift modulo the width, and leaves unspecified a division by 0 and
// one of the least number by -1. Both arms of a vector's `?:` run, so no arm may do either.
const SHIFT_LEFT: &str = "return b < ($T)$BITS ? a << b : ($T)0;";
const SHIFT_RIGHT: &str = "return b < ($T)$BITS ? a >> b : ($T)0;";
const SHIFT_RIGHT_SIGNED: &str = "return as_$T(as_$S(a) >> as_$S(min(b, ($T)($BITS - 1))));";
const DIVIDE: &str = "return b == ($T)0 ? b : a / max(b, ($T)1);";
const REMAINDER: &str = "return a % max(b, ($T)1);";
const DIVIDE_UP: &str = "const $T divisor = max(b, ($T)1);
    return b == ($T)0 ? b : a / divisor + min(a % divisor, ($T)1);";
const SIGNED_DIVISION: &str = "const $S is_special = b + ($T)1 <= ($T)1;
    const $S divisor = is_special ? ($S)1 : as_$S(b);
    const $T quotient = is_special ? a * b : as_$T(as_$S(a) / divisor);
    const $T remainder = as_$T(as_$S(a) % divisor);";
const POWER: &str = "$T power = ($T)1;
    for (int bit = $BITS - 1; bit >= 0; bit--) power *= power * ((b >> ($T)bit & ($T)1) != ($T)0 ? a : ($T)1);
    return as_$S(b) >= ($S)0 || a == ($T)1 || a + ($T)1 == ($T)0 ? power : ($T)0;";

/// The op `name`, without its dialect, on `operands`.
pub fn apply(helpers: &mut Helpers, name: &str, operands: &[Code]) -> Option<Code> {
    let ty = operands[0].ty;
    let is_bitwise = matches!(name, "andi" | "ori" | "xori");
    match ty.scalar {
        Scalar::Bool if is_bitwise => wide(helpers, name, operands),
        Scalar::Signed(_) => match (name, operands) {
            ("addi" | "subi" | "muli", _) => wide(helpers, name, operands),
            ("minsi" | "maxsi", [a, b]) => Some(Code::call(&name[..3], &[a, b], ty)),
            _ => {
                let unsigned: Vec<_> =
                    operands.iter().map(|it| it.reinterpret(ty.unsigned())).collect();
                Some(wide(helpers, name, &unsigned)?.reinterpret(ty))
            }
        },
        _ => {
            let is_signed = name.ends_with("si") || name == "ipowi";
            let operands: Vec<_> = operands.iter().map(|it| promote(it, is_signed)).collect();
            Some(resize(&wide(helpers, name, &operands)?, ty, false))
        }
    }
}

pub fn compare(predicate: IntPredicate, a: &Code, b: &Code) -> Code {
    use IntPredicate::*;
    let operator = match predicate {
        Eq => "==",
        Ne => "!=",
        Slt | Ult => "<",
        Sle | Ule => "<=",
        Sgt | Ugt => ">",
        Sge | Uge => ">=",
    };
    let is_signed = matches!(predicate, Slt | Sle | Sgt | Sge);
    let [a, b] = [a, b].map(|operand| match operand.ty.scalar {
        Scalar::Bool => promote(operand, is_signed),
        _ => operand.clone(),
    });
    let ty = match predicate {
        Eq | Ne => a.ty,
        _ if is_signed => a.ty.signed(),
        _ => a.ty.unsigned(),
    };
    a.reinterpret(ty).infix(operator, &b.reinterpret(ty)).into_truth()
}

/// C would promote a narrow scalar to a signed `int`, which may overflow, and would not promote a
/// vector at all. So both are extended to `uint` here.
fn promote(operand: &Code, is_signed: bool) -> Code {
    resize(operand, operand.ty.with(Scalar::Unsigned(operand.ty.bits().max(32))), is_signed)
}

/// The op `name` on operands that C does not promote.
fn wide(helpers: &mut Helpers, name: &str, operands: &[Code]) -> Option<Code> {
    let (a, b, ty) = (&operands[0], operands.last()?, operands[0].ty);
    let signed = |result: &str| format!("{SIGNED_DIVISION}\nreturn {result};");
    let rounded = |sign: &str, step: &str| {
        signed(&format!(
            "remainder != ($T)0 && as_$S(a ^ b) {sign} ($S)0 ? quotient {step} ($T)1 : quotient"
        ))
    };
    let body = match name {
        "addi" => return Some(a.infix("+", b)),
        "subi" => return Some(a.infix("-", b)),
        "muli" => return Some(a.infix("*", b)),
        "andi" => return Some(a.infix("&", b)),
        "ori" => return Some(a.infix("|", b)),
        "xori" => return Some(a.infix("^", b)),
        "minui" | "maxui" => return Some(Code::call(&name[..3], &[a, b], ty)),
        "minsi" | "maxsi" => {
            let [a, b] = [a, b].map(|operand| operand.reinterpret(ty.signed()));
            return Some(Code::call(&name[..3], &[&a, &b], ty.signed()).reinterpret(ty));
        }
        // Compilers have taken the `abs` of the least number to be undefined.
        "absi" => return Some(helpers.call(name, &[a], ty, "return as_$S(a) < ($S)0 ? -a : a;")),
        "shli" => SHIFT_LEFT.into(),
        "shrui" => SHIFT_RIGHT.into(),
        "shrsi" => SHIFT_RIGHT_SIGNED.into(),
        "divui" => DIVIDE.into(),
        "remui" => REMAINDER.into(),
        "ceildivui" => DIVIDE_UP.into(),
        "divsi" => signed("quotient"),
        "remsi" => signed("remainder"),
        "floordivsi" => rounded("<", "-"),
        "ceildivsi" => rounded(">=", "+"),
        "ipowi" => POWER.into(),
        _ => return None,
    };
    Some(helpers.call(name, &[a, b], ty, &body))
}
