//! `f64` for devices without it: calls of the functions in `soft_f64.cl`, lane by lane.

use super::code::{Code, Scalar, Ty};
use super::helpers::Helpers;

/// The function for each op of `arith` and `math` that has one. Expansion has replaced most others.
const FUNCTIONS: &[(&str, &str)] = &[
    ("addf", "add"),
    ("subf", "subtract"),
    ("mulf", "multiply"),
    ("divf", "divide"),
    ("remf", "remainder"),
    ("negf", "negate"),
    ("absf", "abs"),
    ("copysign", "copysign"),
    ("fma", "fma"),
    ("multiply_add", "fma"),
    ("sqrt", "sqrt"),
    ("rsqrt", "rsqrt"),
    ("minimumf", "minimum"),
    ("maximumf", "maximum"),
    ("minnumf", "least_number"),
    ("maxnumf", "greatest_number"),
    ("trunc", "trunc"),
    ("floor", "floor"),
    ("ceil", "ceil"),
    ("round", "round"),
    ("roundeven", "round_even"),
    ("sin", "sin"),
    ("cos", "cos"),
    ("tan", "tan"),
];

/// The op `name`, without its dialect, on `operands`.
pub fn apply(helpers: &mut Helpers, name: &str, operands: &[&Code]) -> Option<Code> {
    let (_, function) = FUNCTIONS.iter().find(|(op, _)| *op == name)?;
    Some(call(helpers, function, operands, operands[0].ty))
}

/// A `float` that compares with 0 as `a` does with `b`.
pub fn compare(helpers: &mut Helpers, a: &Code, b: &Code) -> Code {
    call(helpers, "compare", &[a, b], a.ty.with(Scalar::F32))
}

/// The `float`, `long` or `ulong` `operand` as an `f64`.
pub fn from(helpers: &mut Helpers, operand: &Code) -> Code {
    let function = format!("from_{}", operand.ty.element());
    call(helpers, &function, &[operand], operand.ty.with(Scalar::SoftF64))
}

/// `operand` as a smaller float, a `long` or a `ulong`.
pub fn to(helpers: &mut Helpers, operand: &Code, ty: Ty) -> Code {
    let function = match ty.scalar {
        Scalar::F16 => "to_f16".to_owned(),
        Scalar::BF16 => "to_bf16".to_owned(),
        _ => format!("to_{}", ty.element()),
    };
    call(helpers, &function, &[operand], ty)
}

fn call(helpers: &mut Helpers, function: &str, operands: &[&Code], result: Ty) -> Code {
    helpers.include("soft_f64", include_str!("soft_f64.cl"));
    let function = format!("f64_{function}");
    if !result.is_vector() {
        return Code::call(&function, operands, result);
    }
    let parameter = |(operand, name): (&&Code, char)| Code::atom(name, operand.ty);
    let parameters: Vec<_> = operands.iter().zip('a'..).map(parameter).collect();
    let lane = |position| {
        let lanes: Vec<_> = parameters.iter().map(|parameter| parameter.lane(position)).collect();
        Code::call(&function, &Vec::from_iter(&lanes), result.element())
    };
    let body = format!("return {};", Code::vector((0..result.width).map(lane).collect()));
    helpers.call(&function, operands, result, &body)
}
