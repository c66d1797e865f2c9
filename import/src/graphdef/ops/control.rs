//! Calls, branches and loops, and the ops that pass a value on, perhaps after checking it.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, multi, op};
use crate::builder::Builder;
use crate::graphdef::frame::repeat_while;
use crate::graphdef::node::Node;
use crate::graphdef::proto;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

const CALL: &str = "Tout config config_proto executor_type f";
const IF: &str = "Tout else_branch output_shapes then_branch";
const WHILE: &str = "body cond output_shapes parallel_iterations";

const fn identity(name: &'static str) -> Operator {
    op(name, 1, |_, node| node.input(0))
}

pub const OPERATORS: &[Operator] = &[
    multi("Assert", ANY, assert).with("summarize"),
    op("CheckNumerics", 1, check_numerics).with("message"),
    op("EnsureShape", 1, ensure_shape).with("shape"),
    identity("Identity"),
    identity("PlaceholderWithDefault").with("dtype shape"),
    identity("PreventGradient").with("message"),
    identity("Snapshot"),
    identity("StopGradient"),
    multi("IdentityN", ANY, |_, node| Ok(node.inputs.clone())),
    multi("If", ANY, branch).with(IF),
    multi("StatelessIf", ANY, branch).with(IF),
    multi("PartitionedCall", ANY, call).with(CALL),
    multi("StatefulPartitionedCall", ANY, call).with(CALL),
    multi("StatelessWhile", ANY, repeat).with(WHILE),
    multi("While", ANY, repeat).with(WHILE),
];

fn call(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    node.call(b, node.require("f")?, &node.inputs)
}

fn branch(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let condition = node.input(0)?;
    if b.rank(condition)? != 0 {
        return Err(unsupported("its condition is not a scalar"));
    }
    let condition = b.cast(condition, DType::Bool);
    let model = node.scope.model;
    model.containers.choose(b, condition, &mut |b, is_true| {
        let function = node.require(if is_true { "then_branch" } else { "else_branch" })?;
        model.only_reals(node.call(b, function, &node.inputs[1..])?)
    })
}

fn repeat(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (condition, body) = (node.require("cond")?, node.require("body")?);
    repeat_while(
        b,
        node.scope.model,
        &node.inputs,
        &|b, states| node.call(b, condition, states),
        &|b, states| node.call(b, body, states),
    )
}

/// The node has its condition, or what a `Switch` would make it from: see [`Body::inputs`].
///
/// [`Body::inputs`]: crate::graphdef::body::Body::inputs
fn assert(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let mut holds = node.input(0)?;
    if let Some(guard) = node.scope.body.guard(node.proto) {
        let predicate = node.input(1)?;
        let is_skipped = if guard.runs_if { b.unary(UnaryKind::Not, predicate) } else { predicate };
        holds = b.or(holds, is_skipped);
    }
    match node.scope.body.assertion_text(node.proto) {
        Some(text) => b.require(holds, &format!("its condition to hold: {text}")),
        None => b.require(holds, "its condition to hold"),
    }
    Ok(Vec::new())
}

fn check_numerics(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let magnitude = b.unary(UnaryKind::Abs, x);
    let is_finite = b.less(magnitude, f64::INFINITY);
    let message = node.get_or("message", "")?;
    b.require(is_finite, &format!("its input to hold no infinity and no NaN: {message}"));
    Ok(x)
}

fn ensure_shape(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, shape) = (node.input(0)?, node.require::<&proto::Shape>("shape")?);
    if shape.unknown_rank {
        return Ok(x);
    }
    let (rank, wanted) = (b.rank(x)?, shape.dims.len() as i64);
    if rank != wanted {
        return Err(invalid(format!("its input has rank {rank}, but must have rank {wanted}")));
    }
    for (axis, dim) in (0..).zip(&shape.dims).filter(|(_, dim)| dim.size >= 0) {
        let extent = b.extent(x, axis);
        let fits = b.equal(extent, dim.size);
        b.require(fits, &format!("axis {axis} of its input to have {} elements", dim.size));
    }
    Ok(x)
}
