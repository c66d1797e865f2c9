//! The integer ops of `arith` and `math`.

use rt_dialects::arith::IntPredicate;

use super::code::{Code, Scalar};
use super::convert::resize;
use super::helpers::Helpers;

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
            let is_signed = name.ends_with("si");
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
    let as_signed = |operator| {
        let [a, b] = [a, b].map(|operand| operand.reinterpret(ty.signed()));
        a.infix(operator, &b).reinterpret(ty)
    };
    Some(match name {
        "addi" => a.infix("+", b),
        "subi" => a.infix("-", b),
        "muli" => a.infix("*", b),
        "andi" => a.infix("&", b),
        "ori" => a.infix("|", b),
        "xori" => a.infix("^", b),
        "minui" | "maxui" => Code::call(&name[..3], &[a, b], ty),
        "minsi" | "maxsi" => {
            let [a, b] = [a, b].map(|operand| operand.reinterpret(ty.signed()));
            Code::call(&name[..3], &[&a, &b], ty.signed()).reinterpret(ty)
        }
        // Compilers have taken the `abs` of the least number to be undefined.
        "absi" => helpers.call(name, &[a], ty, "return as_$S(a) < ($S)0 ? -a : a;"),
        // Expansion has guarded each of these that needs it.
        "shli" => a.infix("<<", b),
        "shrui" => a.infix(">>", b),
        "shrsi" => as_signed(">>"),
        "divui" => a.infix("/", b),
        "remui" => a.infix("%", b),
        "divsi" => as_signed("/"),
        "remsi" => as_signed("%"),
        _ => return None,
    })
}
