//! Recurrent layers.

use rt_ir::Value;

use super::{Operator, multi};
use crate::builder::Builder;
use crate::compose::recurrent_stack::{Kind, Stack};
use crate::pytorch::node::Node;
use crate::refusal::{Result, unsupported};

const LIMITS: &str = "packed sequences, projections, and dropout in training";

pub const OPERATORS: &[Operator] = &[
    multi("gru", |b, n| layers(b, n, Kind::Gru)).limits(LIMITS),
    multi("lstm", |b, n| layers(b, n, Kind::Lstm)).limits(LIMITS),
    multi("rnn_relu", |b, n| layers(b, n, Kind::Relu)).limits(LIMITS),
    multi("rnn_tanh", |b, n| layers(b, n, Kind::Tanh)).limits(LIMITS),
];

fn layers(b: &mut Builder, n: &Node, kind: Kind) -> Result<Vec<Value>> {
    let (parameters, initial) = (n.tensors("params")?, n.tensors("hx")?);
    let (directions, each) = (
        1 + usize::from(n.flag("bidirectional", false)?),
        if n.flag("has_biases", true)? { 4 } else { 2 },
    );
    let is_dropping = n.flag("train", false)? && n.float("dropout", 0.0)? > 0.0;
    if n.has("batch_sizes")
        || is_dropping
        || parameters.len() as i64 != n.int("num_layers", 1)? * (directions * each) as i64
    {
        return Err(unsupported("it has a packed sequence, a projection or dropout"));
    }
    let batch_axis = i64::from(n.flag("batch_first", false)?);
    let (x, weights) = (
        b.move_axis(n.x()?, batch_axis, 0)?,
        Vec::from_iter(parameters.chunks(each).map(<[_]>::to_vec)),
    );
    let mut results = Stack { kind, directions, weights }.run(b, x, &initial)?;
    results[0] = b.move_axis(results[0], 0, batch_axis)?;
    Ok(results)
}
