//! Recurrent layers.
//!
//! Every product may be hybrid and has a scale of its own, and an LSTM may normalise, clip and
//! project. So these do not go through `compose::recurrent`, which multiplies all gates at once.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use super::linear::product;
use super::{Operator, multi, op};
use crate::builder::{Builder, Iteration, Over, extents};
use crate::compose::normalize::standardize;
use crate::node::Inputs;
use crate::refusal::{Result, unsupported};
use crate::tflite::node::{Argument, Node};
use crate::tflite::product::hybrid_weight;
use crate::tflite::quantized::Fused;

const INTEGER: &str = "quantised activations";
const AUXILIARY: &str = "quantised activations, and an auxiliary input";

pub const OPERATORS: &[Operator] = &[
    op("RNN", |b, node| one_step(b, node, RNN))
        .with("fused_activation_function asymmetric_quantize_inputs")
        .limits(INTEGER)
        .exact(),
    op("UNIDIRECTIONAL_SEQUENCE_RNN", |b, node| sequence(b, node, RNN, false))
        .with("time_major fused_activation_function asymmetric_quantize_inputs")
        .limits(INTEGER)
        .exact(),
    multi("BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn)
        .with("time_major fused_activation_function merge_outputs asymmetric_quantize_inputs")
        .limits(AUXILIARY)
        .exact(),
    op("LSTM", lstm)
        .with(
            "fused_activation_function cell_clip proj_clip kernel_type asymmetric_quantize_inputs",
        )
        .limits("quantised activations, and the basic kernel")
        .exact(),
    op("UNIDIRECTIONAL_SEQUENCE_LSTM", unidirectional_lstm)
        .with(
            "fused_activation_function cell_clip proj_clip time_major asymmetric_quantize_inputs \
             diagonal_recurrent_tensors",
        )
        .limits("quantised activations, and diagonal recurrent weights")
        .exact(),
    multi("BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm)
        .with(
            "fused_activation_function cell_clip proj_clip merge_outputs time_major \
             asymmetric_quantize_inputs",
        )
        .limits(AUXILIARY)
        .exact(),
];

/// One direction of a layer, as the positions at which its groups of inputs start.
#[derive(Clone, Copy)]
enum Cell {
    /// Input weight, hidden weight, bias, state.
    Plain {
        inputs: usize,
    },
    Lstm {
        weights: usize,
        states: usize,
        norms: Option<usize>,
    },
}

const RNN: Cell = Cell::Plain { inputs: 1 };
const LSTM: Cell = Cell::Lstm { weights: 1, states: 18, norms: Some(20) };

/// The groups of an LSTM's weights. Gates are in the order input, forget, candidate, output; the
/// candidate has no peephole.
const HIDDEN_WEIGHTS: usize = 4;
const PEEPHOLES: [Option<usize>; 4] = [Some(8), Some(9), None, Some(10)];
const BIASES: usize = 11;
const PROJECTION: usize = 15;

const NORM_EPSILON: f64 = 1e-8;

fn lstm(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.choice("kernel_type")? != 0 {
        return Err(unsupported("it has the basic kernel"));
    }
    one_step(b, node, LSTM)
}

fn unidirectional_lstm(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.flag("diagonal_recurrent_tensors")? {
        return Err(unsupported("it has diagonal recurrent weights"));
    }
    sequence(b, node, LSTM, false)
}

fn bidirectional_rnn(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    both_ways(b, node, [RNN, Cell::Plain { inputs: 5 }], 9)
}

fn bidirectional_lstm(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let cell = |(weights, states)| Cell::Lstm { weights, states, norms: None };
    both_ways(b, node, [(1, 35), (18, 37)].map(cell), 39)
}

fn both_ways(
    b: &mut Builder,
    node: &Node,
    cells: [Cell; 2],
    auxiliary: usize,
) -> Result<Vec<Value>> {
    if node.optional(auxiliary).is_some() {
        return Err(unsupported("it has an auxiliary input"));
    }
    let outputs = vec![sequence(b, node, cells[0], false)?, sequence(b, node, cells[1], true)?];
    Ok(if node.flag("merge_outputs")? { vec![b.concat(&outputs, -1)] } else { outputs })
}

fn one_step(b: &mut Builder, node: &Node, cell: Cell) -> Result<Value> {
    let x = node.input(0)?;
    let (driven, states) = (cell.drive(b, node, x)?, cell.initial_states(b, node, x)?);
    Ok(cell.step(b, node, &driven, &states)?[0])
}

fn sequence(b: &mut Builder, node: &Node, cell: Cell, backward: bool) -> Result<Value> {
    // Only this operator's schema makes the default true.
    let default = u8::from(node.operator.name == "BIDIRECTIONAL_SEQUENCE_LSTM");
    let perm =
        if node.option("time_major")?.unwrap_or(default) != 0 { [0, 1, 2] } else { [1, 0, 2] };
    let in_order = |b: &mut Builder, x| if backward { b.reverse(x, 0) } else { x };
    let x = b.transpose(node.input(0)?, &perm);
    let x = in_order(b, x);
    let (driven, states) = (cell.drive(b, node, x)?, cell.initial_states(b, node, x)?);
    let steps = b.extent(x, 0);
    let ran = b.repeat(Some(steps), None, &states, &mut |b, time, states| {
        let now = Vec::from_iter(driven.iter().map(|all| all.map(|all| b.pick(all, 0, time))));
        let states = cell.step(b, node, &now, states)?;
        Ok(Iteration { proceed: None, outputs: vec![states[0]], states })
    })?;
    let y = in_order(b, ran.outputs[0]);
    Ok(b.transpose(y, &perm))
}

/// `x` times the weight at input `index`, which has a row for each result.
fn times(b: &mut Builder, node: &Node, x: Value, index: usize) -> Result<Value> {
    let weight = node.argument(index)?.transposed(b, &[1, 0]);
    product(node, Argument::plain(x), weight, None)?.reals(b)
}

fn clip(b: &mut Builder, node: &Node, x: Value, option: &str) -> Result<Value> {
    let bound = node.float(option)?;
    Ok(if bound > 0.0 { b.clamp(x, -bound, bound) } else { x })
}

impl Cell {
    /// What the input adds to each gate. A coupled LSTM has no input gate.
    fn drive(self, b: &mut Builder, node: &Node, x: Value) -> Result<Vec<Option<Value>>> {
        if node.argument(0)?.quantization.is_some() {
            return Err(unsupported("it has quantised activations"));
        }
        let weights = match self {
            Self::Plain { inputs } => inputs..inputs + 1,
            Self::Lstm { weights, .. } => weights..weights + 4,
        };
        weights
            .map(|index| node.optional(index).map(|_| times(b, node, x, index)).transpose())
            .collect()
    }

    /// The model sizes its states for one batch size, and they start as zeros for any.
    fn initial_states(self, b: &mut Builder, node: &Node, x: Value) -> Result<Vec<Value>> {
        let states = match self {
            Self::Plain { inputs } => inputs + 3..inputs + 4,
            Self::Lstm { states, .. } => states..states + 2,
        };
        let batch = b.extent(x, -2);
        states.map(|index| Ok(b.broadcast(node.input(index)?, extents![batch, 1]))).collect()
    }

    /// The next states, of which the first is the output.
    fn step(
        self,
        b: &mut Builder,
        node: &Node,
        driven: &[Option<Value>],
        states: &[Value],
    ) -> Result<Vec<Value>> {
        let activation = Fused::any(node)?;
        let (weights, norms) = match self {
            Self::Lstm { weights, norms, .. } => (weights, norms),
            Self::Plain { inputs } => {
                let remembered = times(b, node, states[0], inputs + 1)?;
                let sum = b.add_optional(remembered, driven[0]);
                let sum = b.add(sum, node.input(inputs + 2)?);
                return Ok(vec![activation.apply(b, sum)]);
            }
        };
        let excite = |b: &mut Builder, gate: usize, cell: Value| -> Result<Value> {
            let remembered = times(b, node, states[0], weights + HIDDEN_WEIGHTS + gate)?;
            let mut sum = b.add_optional(remembered, driven[gate]);
            if let Some(peephole) =
                PEEPHOLES[gate].and_then(|at| node.optional_argument(weights + at))
            {
                let peephole = hybrid_weight(b, peephole)?.reals(b)?;
                let seen = b.mul(cell, peephole);
                sum = b.add(sum, seen);
            }
            if let Some(gain) = norms.and_then(|norms| node.optional(norms + gate)) {
                let standard = standardize(b, sum, Over::Axes(&[-1]), NORM_EPSILON);
                sum = b.mul(standard, gain);
            }
            Ok(b.add_optional(sum, node.optional(weights + BIASES + gate)))
        };
        let open = |b: &mut Builder, gate, cell| {
            excite(b, gate, cell).map(|sum| b.unary(UnaryKind::Sigmoid, sum))
        };
        let (keep, proposal) = (open(b, 1, states[1])?, excite(b, 2, states[1])?);
        let admit = if driven[0].is_some() { open(b, 0, states[1])? } else { b.sub(1, keep) };
        let proposal = activation.apply(b, proposal);
        let (kept, admitted) = (b.mul(keep, states[1]), b.mul(admit, proposal));
        let cell = b.add(kept, admitted);
        let cell = clip(b, node, cell, "cell_clip")?;
        let (show, squashed) = (open(b, 3, cell)?, activation.apply(b, cell));
        let mut hidden = b.mul(show, squashed);
        if node.optional(weights + PROJECTION).is_some() {
            let projected = times(b, node, hidden, weights + PROJECTION)?;
            let biased = b.add_optional(projected, node.optional(weights + PROJECTION + 1));
            hidden = clip(b, node, biased, "proj_clip")?;
        }
        Ok(vec![hidden, cell])
    }
}
