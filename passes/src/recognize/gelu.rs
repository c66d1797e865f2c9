//! `x * (1 + curve(argument)) / 2`, with its products and constants arranged in any way.

use std::f64::consts::FRAC_1_SQRT_2;

use rt_dialects::graph::{Binary, BinaryKind, Unary, UnaryKind};
use rt_ir::{Module, Op, Value};

use super::algebra::{Cubic, MAX_DEPTH, cubic, is_about, scalings};
use crate::subgraph::{commuted, replace_subgraph, unary};
use rt_dialects::graph::known::{have_same_shape, number};

pub fn recognize(module: &mut Module, op: Op) -> Option<Value> {
    let result = module.result(op);
    let gelu = scalings(module, result).find_map(|(factor, product)| {
        commuted(module, BinaryKind::Mul, product, |linear, gate| {
            gated(module, factor, linear, gate)
        })
    })?;
    if have_same_shape(module, gelu.input, result) {
        Some(replace_subgraph(module, op, |b| b.value(gelu)))
    } else {
        None
    }
}

/// The gelu that `factor * linear * gate` is.
fn gated(module: &Module, factor: f64, linear: Value, gate: Value) -> Option<Unary> {
    let (curve, Unary { kind, input: argument }) = curve_under(module, gate)?;
    let [linear_term, cubic_term] = UnaryKind::GELU_TANH_TERMS;
    let (kind, wanted) = match kind {
        UnaryKind::Erf => (UnaryKind::Gelu, [0.0, FRAC_1_SQRT_2, 0.0, 0.0]),
        UnaryKind::Tanh => (UnaryKind::GeluTanh, [0.0, linear_term, 0.0, cubic_term]),
        _ => return None,
    };
    let gate = cubic(module, gate, curve)?;
    // Both curves are odd, so `1 - erf(-y)`, which is how `erfc` arrives, is `1 + erf(y)`.
    let sign = (gate[0] * gate[1]).signum();
    let agrees = |found: Cubic, factor: f64, wanted: Cubic| {
        found.into_iter().zip(wanted).all(|(a, b)| is_about(module, curve, a * factor, b))
    };
    scalings(module, linear).find_map(|(slope, x)| {
        if agrees(gate, factor * slope, [0.5, 0.5 * sign, 0.0, 0.0])
            && agrees(cubic(module, argument, x)?, sign, wanted)
        {
            Some(Unary { kind, input: x })
        } else {
            None
        }
    })
}

/// The function that `value` is made from by arithmetic with constants, and its result.
fn curve_under(module: &Module, value: Value) -> Option<(Value, Unary)> {
    let inner = |&value: &Value| {
        unary(module, UnaryKind::Neg, value).or_else(|| {
            let Binary { lhs, rhs, .. } = module.producer(value)?;
            number(module, rhs).map(|_| lhs).or_else(|| number(module, lhs).map(|_| rhs))
        })
    };
    let curve = std::iter::successors(Some(value), inner).take(MAX_DEPTH).last()?;
    Some((curve, module.producer(curve)?))
}
