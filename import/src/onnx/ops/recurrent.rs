//! RNN, GRU and LSTM.

use rt_dialects::graph::UnaryKind::{Relu, Sigmoid, Softplus, Tanh};
use rt_ir::Value;

use super::{Operator, multi};
use crate::builder::{Builder, extents};
use crate::compose::activation::Activation;
use crate::compose::quantize::to_reals;
use crate::compose::recurrent::{Cell, Layer};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Refusal, Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    multi("DynamicQuantizeLSTM", 12, quantized_lstm)
        .with("activation_alpha activation_beta activations clip direction hidden_size input_forget")
        .in_domain(super::microsoft::DOMAIN),
    multi("GRU", 6, |b, node| layers(b, node, Kind::Gru, false))
        .with("activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset")
        .in_f32(),
    multi("LSTM", 8, |b, node| layers(b, node, Kind::Lstm, false))
        .with("activation_alpha activation_beta activations clip direction hidden_size input_forget layout")
        .in_f32(),
    multi("RNN", 6, |b, node| layers(b, node, Kind::Plain, false))
        .with("activation_alpha activation_beta activations clip direction hidden_size layout")
        .in_f32(),
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Gru,
    Lstm,
}

/// The weights are codes, with their gates last, and each has a scale and a zero point.
fn quantized_lstm(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let mut plain = node.clone();
    for (weight, first) in [(1, 8), (2, 10)] {
        let mut parameter = |index| {
            let parameter = node.input(index)?;
            let axes: &[i64] = if b.rank(parameter)? == 1 { &[1, 2] } else { &[1] };
            Ok::<_, Refusal>(b.unsqueeze(parameter, axes))
        };
        let (scale, zero_point) = (parameter(first)?, parameter(first + 1)?);
        let reals = to_reals(b, node.input(weight)?, scale, Some(zero_point));
        plain.inputs[weight] = Some(b.transpose(reals, &[0, 2, 1]));
    }
    layers(b, &plain, Kind::Lstm, true)
}

fn layers(b: &mut Builder, node: &Node, kind: Kind, rounds_operands: bool) -> Result<Vec<Value>> {
    let directions: [(_, &[bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let directions = node.choice("direction", &directions)?;
    let activations = activations(node, kind, directions.len())?;
    let is_batch_first = node.flag("layout")?;
    let swap_batch =
        |b: &mut Builder, x| if is_batch_first { b.transpose(x, &[1, 0, 2]) } else { x };

    let [x, input_weights, hidden_weights] = node.first()?;
    let x = swap_batch(b, x);
    let hidden_weights = b.expect_extent(hidden_weights, 0, directions.len() as i64);
    let hidden_weights = match node.get::<i64>("hidden_size")? {
        Some(size) => b.expect_extent(hidden_weights, 2, size),
        None => hidden_weights,
    };
    let (batch, features) = (b.extent(x, 1), b.extent(hidden_weights, 2));
    let zeros = b.zeros(extents![batch, features], b.dtype(x));
    let state_inputs = if kind == Kind::Lstm { 5..7 } else { 5..6 };

    let mut outputs = vec![Vec::new(); 1 + state_inputs.len()];
    for ((index, &backward), activations) in (0..).zip(directions).zip(activations) {
        let own = |b: &mut Builder, input| node.optional(input).map(|all| b.pick(all, 0, index));
        let [input_weight, hidden_weight] = [input_weights, hidden_weights].map(|all| {
            let weight = b.pick(all, 0, index);
            b.transpose(weight, &[1, 0])
        });
        let biases = own(b, 3).map(|both| b.split_axis(both, 0, 2));
        let [input_bias, hidden_bias] =
            [0, 1].map(|half| biases.map(|biases| b.pick(biases, 0, half)));
        let cell = match activations[..] {
            [gate, candidate, output] => Cell::Lstm {
                gate,
                candidate,
                output,
                peepholes: own(b, 7),
                coupled: node.flag("input_forget")?,
            },
            [gate, candidate] => {
                Cell::Gru { gate, candidate, reset_after: node.flag("linear_before_reset")? }
            }
            _ => Cell::Plain(activations[0]),
        };
        let layer = Layer {
            cell,
            input_weight,
            hidden_weight,
            input_bias,
            hidden_bias,
            clip: node.get("clip")?,
            backward,
            rounds_operands,
        };
        let initial = |input| {
            node.optional(input).map_or(zeros, |all| b.pick(all, is_batch_first.into(), index))
        };
        let states: Vec<Value> = state_inputs.clone().map(initial).collect();
        let (sequence, states) = layer.run(b, x, &states, node.optional(4))?;
        for (output, value) in outputs.iter_mut().zip([sequence].into_iter().chain(states)) {
            output.push(value);
        }
    }

    let sequence = b.stack(&outputs[0], 1);
    let sequence = if is_batch_first { b.transpose(sequence, &[2, 0, 1, 3]) } else { sequence };
    let states = outputs[1..].iter().map(|states| b.stack(states, is_batch_first.into()));
    Ok([sequence].into_iter().chain(states).collect())
}

/// The activations of each direction. Those that have parameters take the next from the lists.
fn activations(node: &Node, kind: Kind, directions: usize) -> Result<Vec<Vec<Activation>>> {
    let defaults: &[&str] = match kind {
        Kind::Plain => &["Tanh"],
        Kind::Gru => &["Sigmoid", "Tanh"],
        Kind::Lstm => &["Sigmoid", "Tanh", "Tanh"],
    };
    let names = node.get_or("activations", defaults.repeat(directions))?;
    if names.len() < defaults.len() * directions {
        return Err(invalid(format!("it needs {} activations for each direction", defaults.len())));
    }
    let mut alphas = node.get_or("activation_alpha", Vec::<f64>::new())?.into_iter();
    let mut betas = node.get_or("activation_beta", Vec::<f64>::new())?.into_iter();
    let mut alpha = |default| alphas.next().unwrap_or(default);
    let mut beta = |default| betas.next().unwrap_or(default);
    let mut all = Vec::new();
    for name in names {
        all.push(match &*name.to_ascii_lowercase() {
            "relu" => Activation::Unary(Relu),
            "sigmoid" => Activation::Unary(Sigmoid),
            "softplus" => Activation::Unary(Softplus),
            "tanh" => Activation::Unary(Tanh),
            "affine" => Activation::Affine { scale: alpha(1.0), shift: beta(0.0) },
            "elu" => Activation::Elu { alpha: alpha(1.0), gain: 1.0 },
            "hardsigmoid" => Activation::HardSigmoid { scale: alpha(0.2), shift: beta(0.5) },
            "leakyrelu" => Activation::LeakyRelu { slope: alpha(0.01) },
            "scaledtanh" => Activation::ScaledTanh { outer: alpha(1.0), inner: beta(1.0) },
            "softsign" => Activation::Softsign,
            "thresholdedrelu" => Activation::ThresholdedRelu { threshold: alpha(1.0) },
            _ => return Err(unsupported(format!("it has the activation `{name}`"))),
        });
    }
    Ok(all.chunks(defaults.len()).map(<[_]>::to_vec).collect())
}
