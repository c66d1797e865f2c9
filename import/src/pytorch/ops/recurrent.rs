//! Recurrent layers.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use super::{Operator, multi};
use crate::builder::Builder;
use crate::compose::activation::Activation;
use crate::compose::recurrent::{Cell, Layer};
use crate::compose::split;
use crate::pytorch::node::Node;
use crate::refusal::{Result, invalid, unsupported};

const SIGMOID: Activation = Activation::Unary(UnaryKind::Sigmoid);
const TANH: Activation = Activation::Unary(UnaryKind::Tanh);
const LIMITS: &str = "packed sequences, projections, and dropout in training";

pub const OPERATORS: &[Operator] = &[
    multi("gru", |b, n| {
        layers(b, n, || Cell::Gru { gate: SIGMOID, candidate: TANH, reset_after: true }, &[1, 0, 2])
    })
    .limits(LIMITS),
    multi("lstm", |b, n| {
        let cell = || Cell::Lstm {
            gate: SIGMOID,
            candidate: TANH,
            output: TANH,
            peepholes: None,
            coupled: false,
        };
        layers(b, n, cell, &[0, 3, 1, 2])
    })
    .limits(LIMITS),
    multi("rnn_relu", |b, n| {
        layers(b, n, || Cell::Plain(Activation::Unary(UnaryKind::Relu)), &[0])
    })
    .limits(LIMITS),
    multi("rnn_tanh", |b, n| layers(b, n, || Cell::Plain(TANH), &[0])).limits(LIMITS),
];

/// `gates` has PyTorch's number for each gate of the `cell`, in our order.
fn layers(b: &mut Builder, n: &Node, cell: fn() -> Cell, gates: &[usize]) -> Result<Vec<Value>> {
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
    if initial.len() != 1 + usize::from(gates.len() == 4) {
        return Err(invalid("it lacks its initial states"));
    }
    let batch_axis = i64::from(n.flag("batch_first", false)?);
    let mut x = b.move_axis(n.x()?, batch_axis, 0)?;
    let mut last = vec![Vec::new(); initial.len()];
    for layer in parameters.chunks(directions * each) {
        let mut outputs = Vec::new();
        for (direction, own) in layer.chunks(each).enumerate() {
            let mut reordered = Vec::new();
            for &parameter in own {
                let parts = split::evenly(b, parameter, 0, gates.len() as i64);
                let joined = b.concat(&Vec::from_iter(gates.iter().map(|&gate| parts[gate])), 0);
                reordered.push(b.move_axis(joined, 0, -1)?);
            }
            let (input_bias, hidden_bias) = (reordered.get(2).copied(), reordered.get(3).copied());
            let layer = Layer {
                cell: cell(),
                input_weight: reordered[0],
                hidden_weight: reordered[1],
                input_bias,
                hidden_bias,
                clip: None,
                backward: direction == 1,
            };
            let states: Vec<Value> =
                initial.iter().map(|&all| b.pick(all, 0, last[0].len() as i64)).collect();
            let (hidden, states) = layer.run(b, x, &states, None)?;
            outputs.push(hidden);
            last.iter_mut().zip(states).for_each(|(all, state)| all.push(state));
        }
        x = b.concat(&outputs, 2);
    }
    let mut results = vec![b.move_axis(x, 0, batch_axis)?];
    results.extend(last.iter().map(|states| b.stack(states, 0)));
    Ok(results)
}
