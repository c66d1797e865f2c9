//! Seeing through the many ways to spell arithmetic with constants.

use rt_dialects::graph::{Binary, BinaryKind, UnaryKind};
use rt_ir::{Module, Value};
use rt_runtime::DType;

use crate::subgraph::{binary, commuted, unary};
use rt_dialects::graph::known::number;

/// The longest chain of ops that is looked through.
pub const MAX_DEPTH: usize = 8;

/// `value` as a constant times another value, if its last op makes it that.
pub fn scaled(module: &Module, value: Value) -> Option<(f64, Value)> {
    let product = commuted(module, BinaryKind::Mul, value, |x, c| Some((number(module, c)?, x)));
    let quotient = || {
        let (x, divisor) = binary(module, BinaryKind::Div, value)?;
        Some((1.0 / number(module, divisor)?, x))
    };
    product.or_else(quotient).filter(|(factor, _)| factor.is_normal())
}

/// Each way to see `value` as a constant times a value, starting with 1 times itself.
pub fn scalings(module: &Module, value: Value) -> impl Iterator<Item = (f64, Value)> {
    let further = |&(outer, value): &(f64, Value)| {
        scaled(module, value).map(|(inner, value)| (outer * inner, value))
    };
    std::iter::successors(Some((1.0, value)), further).take(MAX_DEPTH)
}

/// The base that `value` is the `exponent`th power of, for an exponent of 2, 0.5, -0.5 or -1.
pub fn base(module: &Module, value: Value, exponent: f64) -> Option<Value> {
    if let Some((base, power)) = binary(module, BinaryKind::Pow, value)
        && number(module, power) == Some(exponent)
    {
        return Some(base);
    }
    match exponent {
        2.0 => binary(module, BinaryKind::Mul, value).filter(|(a, b)| a == b).map(|(x, _)| x),
        0.5 => unary(module, UnaryKind::Sqrt, value),
        -1.0 => {
            let (one, x) = binary(module, BinaryKind::Div, value)?;
            if number(module, one)? == 1.0 { Some(x) } else { None }
        }
        -0.5 => [(-1.0, 0.5), (0.5, -1.0)]
            .into_iter()
            .find_map(|(outer, inner)| base(module, base(module, value, outer)?, inner)),
        _ => None,
    }
}

/// Whether a constant of `like`'s type is `wanted`, as far as people write such numbers out.
pub fn is_about(module: &Module, like: Value, found: f64, wanted: f64) -> bool {
    /// Lets six digits do for an `f32`, as in 1.41421.
    const UNITS_IN_THE_LAST_PLACE: f64 = 32.0;
    let is_single = module.ty(like).dtype() == Some(DType::F32);
    let unit = if is_single { f32::EPSILON.into() } else { f64::EPSILON };
    (found - wanted).abs() <= UNITS_IN_THE_LAST_PLACE * unit * wanted.abs()
}

/// The coefficients of a polynomial of degree 3 at most, from the constant up.
pub type Cubic = [f64; 4];

/// `value` as a polynomial in `x`.
pub fn cubic(module: &Module, value: Value, x: Value) -> Option<Cubic> {
    cubic_within(module, value, x, MAX_DEPTH)
}

fn cubic_within(module: &Module, value: Value, x: Value, depth: usize) -> Option<Cubic> {
    if value == x {
        return Some([0.0, 1.0, 0.0, 0.0]);
    }
    if let Some(constant) = number(module, value) {
        return Some([constant, 0.0, 0.0, 0.0]);
    }
    let within = |value| cubic_within(module, value, x, depth.checked_sub(1)?);
    if let Some(negated) = unary(module, UnaryKind::Neg, value) {
        return Some(within(negated)?.map(|term| -term));
    }
    let Binary { kind, lhs, rhs } = module.producer(value)?;
    let (a, b) = (within(lhs)?, within(rhs)?);
    match (kind, b) {
        (BinaryKind::Add, _) => Some(std::array::from_fn(|power| a[power] + b[power])),
        (BinaryKind::Sub, _) => Some(std::array::from_fn(|power| a[power] - b[power])),
        (BinaryKind::Mul, _) => product(a, b),
        (BinaryKind::Div, [divisor, 0.0, 0.0, 0.0]) => Some(a.map(|term| term / divisor)),
        (BinaryKind::Pow, [2.0, 0.0, 0.0, 0.0]) => product(a, a),
        (BinaryKind::Pow, [3.0, 0.0, 0.0, 0.0]) => product(product(a, a)?, a),
        _ => None,
    }
}

fn product(a: Cubic, b: Cubic) -> Option<Cubic> {
    let mut terms = [0.0; 7];
    for (i, a) in a.into_iter().enumerate() {
        b.into_iter().enumerate().for_each(|(j, b)| terms[i + j] += a * b);
    }
    let [cubic @ .., 0.0, 0.0, 0.0] = terms else { return None };
    Some(cubic)
}
