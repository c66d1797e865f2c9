//! The floating-point ops of `arith` and `math`. Halves are computed as `float`.

use rt_dialects::arith::FloatPredicate;

use super::code::{Code, Scalar};
use super::convert::{narrow, widen};
use super::helpers::Helpers;
use super::soft_f64;

/// The functions that `math` and OpenCL call the same.
const FUNCTIONS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos",
    "cosh", "erf", "erfc", "exp", "exp2", "expm1", "floor", "fma", "log", "log10", "log1p", "log2",
    "round", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh", "trunc",
];

// `fmin` and `fmax` drop a NaN, and may take either zero. Of two equal numbers only zeros differ.
const MINIMUM: &str = "return a == b ? as_$T(as_$U(a) | as_$U(b)) : a < b || a != a ? a : b;";
const MAXIMUM: &str = "return a == b ? as_$T(as_$U(a) & as_$U(b)) : a > b || a != a ? a : b;";
/// `fma` is emulated where the device lacks it, and `mad` may have any accuracy.
const MULTIPLY_ADD: &str = "#pragma OPENCL FP_CONTRACT ON\nreturn a * b + c;";

/// The op `name`, without its dialect, on `operands`. `multiply_add` stands for `vector.fma`.
pub fn apply(helpers: &mut Helpers, name: &str, operands: &[Code]) -> Option<Code> {
    if operands[0].ty.scalar == Scalar::SoftF64 {
        return apply_soft(helpers, name, operands);
    }
    let wide: Vec<_> = operands.iter().map(|operand| widen(helpers, operand)).collect();
    let (arguments, ty) = (Vec::from_iter(&wide), wide[0].ty);
    let function = |function| Code::call(function, &arguments, ty);
    let result = match (name, &wide[..]) {
        ("addf", [a, b]) => a.infix("+", b),
        ("subf", [a, b]) => a.infix("-", b),
        ("mulf", [a, b]) => a.infix("*", b),
        ("divf", [a, b]) => a.infix("/", b),
        ("negf", [a]) => a.prefix("-"),
        ("remf", _) => function("fmod"),
        ("minnumf", _) => function("fmin"),
        ("maxnumf", _) => function("fmax"),
        ("absf", _) => function("fabs"),
        ("powf", _) => function("pow"),
        ("roundeven", _) => function("rint"),
        ("minimumf", _) => helpers.call("minimum", &arguments, ty, MINIMUM),
        ("maximumf", _) => helpers.call("maximum", &arguments, ty, MAXIMUM),
        ("multiply_add", _) => helpers.call(name, &arguments, ty, MULTIPLY_ADD),
        _ => function(FUNCTIONS.iter().find(|&&known| known == name)?),
    };
    Some(narrow(helpers, &result, operands[0].ty))
}

/// The few functions that have no version in integers still take the device's own `f64`.
fn apply_soft(helpers: &mut Helpers, name: &str, operands: &[Code]) -> Option<Code> {
    if let Some(result) = soft_f64::apply(helpers, name, &Vec::from_iter(operands)) {
        return Some(result);
    }
    helpers.needs_f64 = true;
    let ty = operands[0].ty;
    let native: Vec<_> = operands.iter().map(|it| it.reinterpret(ty.with(Scalar::F64))).collect();
    Some(apply(helpers, name, &native)?.reinterpret(ty))
}

pub fn compare(helpers: &mut Helpers, predicate: FloatPredicate, a: &Code, b: &Code) -> Code {
    use FloatPredicate::*;
    let [a, b] = if a.ty.scalar == Scalar::SoftF64 {
        [soft_f64::compare(helpers, a, b), Code::constant(0, a.ty.with(Scalar::F32))]
    } else {
        [a, b].map(|operand| widen(helpers, operand))
    };
    let function = |name| Code::call(name, &[&a, &b], a.ty);
    let result = match predicate {
        Oeq => a.infix("==", &b),
        Ogt => a.infix(">", &b),
        Oge => a.infix(">=", &b),
        Olt => a.infix("<", &b),
        Ole => a.infix("<=", &b),
        One => function("islessgreater"),
        Ord => function("isordered"),
        Ueq => function("islessgreater").prefix("!"),
        Ugt => a.infix("<=", &b).prefix("!"),
        Uge => a.infix("<", &b).prefix("!"),
        Ult => a.infix(">=", &b).prefix("!"),
        Ule => a.infix(">", &b).prefix("!"),
        Une => a.infix("!=", &b),
        Uno => function("isunordered"),
        False | True => {
            return Code::constant((predicate == True).into(), a.ty.with(Scalar::Bool));
        }
    };
    result.into_truth()
}
