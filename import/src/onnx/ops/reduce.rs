//! Reductions.

use rt_dialects::graph::{ArgKind, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over};
use crate::compose::normalize::finite_peak;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

macro_rules! reduction {
    ($name:literal, $reduce:expr) => {
        op($name, 2, |b, node| reduce(b, node, $reduce)).with("axes keepdims noop_with_empty_axes")
    };
}

const ARG_ATTRIBUTES: &str = "axis keepdims select_last_index";

pub const OPERATORS: &[Operator] = &[
    op("ArgMax", 1, |b, node| arg_reduce(b, node, ArgKind::Max)).with(ARG_ATTRIBUTES),
    op("ArgMin", 1, |b, node| arg_reduce(b, node, ArgKind::Min)).with(ARG_ATTRIBUTES),
    reduction!("ReduceL1", |b, x, over, keep| lp_norm(b, x, 1, over, keep)),
    reduction!("ReduceL2", |b, x, over, keep| lp_norm(b, x, 2, over, keep)),
    reduction!("ReduceLogSum", log_sum),
    reduction!("ReduceLogSumExp", log_sum_exp),
    reduction!("ReduceMax", |b, x, over, keep| b.reduce(ReduceKind::Max, x, over, keep)),
    reduction!("ReduceMean", |b, x, over, keep| b.reduce(ReduceKind::Mean, x, over, keep)),
    reduction!("ReduceMin", |b, x, over, keep| b.reduce(ReduceKind::Min, x, over, keep)),
    reduction!("ReduceProd", |b, x, over, keep| b.reduce(ReduceKind::Prod, x, over, keep)),
    reduction!("ReduceSum", |b, x, over, keep| b.sum(x, over, keep)),
    reduction!("ReduceSumSquare", sum_square),
];

fn arg_reduce(b: &mut Builder, node: &Node, kind: ArgKind) -> Result<Value> {
    let (axis, keep_dims) = (node.get_or("axis", 0)?, node.get_or("keepdims", true)?);
    Ok(b.arg_reduce(kind, node.input(0)?, axis, keep_dims, node.flag("select_last_index")?))
}

fn reduce(
    b: &mut Builder,
    node: &Node,
    apply: fn(&mut Builder, Value, Over, bool) -> Value,
) -> Result<Value> {
    let axes = node.ints_or_input(b, "axes", 1)?.unwrap_or_default();
    let means_all = axes.is_empty() && !node.flag("noop_with_empty_axes")?;
    let over = if means_all { Over::ALL } else { Over::Axes(&axes) };
    Ok(apply(b, node.input(0)?, over, node.get_or("keepdims", true)?))
}

fn sum_square(b: &mut Builder, x: Value, over: Over, keep_dims: bool) -> Value {
    let powers = magnitude_power(b, x, 2);
    b.sum(powers, over, keep_dims)
}

pub fn lp_norm(b: &mut Builder, x: Value, p: i64, over: Over, keep_dims: bool) -> Value {
    let norm = |b: &mut Builder, x| {
        let powers = magnitude_power(b, x, p);
        let sum = b.sum(powers, over, keep_dims);
        root(b, sum, p)
    };
    // A root of integers may fit their type though the sum under it does not.
    if p == 1 { norm(b, x) } else { as_float(b, x, norm) }
}

pub fn magnitude_power(b: &mut Builder, x: Value, p: i64) -> Value {
    if p == 2 {
        return b.mul(x, x);
    }
    let magnitude = b.unary(UnaryKind::Abs, x);
    if p == 1 { magnitude } else { b.pow(magnitude, p) }
}

pub fn root(b: &mut Builder, x: Value, p: i64) -> Value {
    match p {
        1 => x,
        2 => b.unary(UnaryKind::Sqrt, x),
        _ => b.pow(x, 1.0 / p as f64),
    }
}

fn log_sum(b: &mut Builder, x: Value, over: Over, keep_dims: bool) -> Value {
    as_float(b, x, |b, x| {
        let sum = b.sum(x, over, keep_dims);
        b.unary(UnaryKind::Log, sum)
    })
}

fn log_sum_exp(b: &mut Builder, x: Value, over: Over, keep_dims: bool) -> Value {
    as_float(b, x, |b, x| {
        let peak = finite_peak(b, x, over);
        let lowered = b.sub(x, peak);
        let powers = b.unary(UnaryKind::Exp, lowered);
        let log = log_sum(b, powers, over, keep_dims);
        let peak = if keep_dims { peak } else { b.sum(peak, over, false) };
        b.add(log, peak)
    })
}

/// Applies a function of floats to integers too, through f64.
fn as_float(b: &mut Builder, x: Value, apply: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
    let float = if b.dtype(x).is_float() { x } else { b.cast(x, DType::F64) };
    let result = apply(b, float);
    b.cast_like(result, x)
}
