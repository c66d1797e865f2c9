//! Recurrent layers.
//!
//! Every product may be hybrid and has a scale of its own, and an LSTM may normalise, clip and
//! project. So these do not go through `compose::recurrent`, which multiplies all gates at once.
//!
//! With quantised activations a layer computes in f32, and rounds its states in each step.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::linear::product;
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Iteration, Over, extents};
use crate::compose::normalize::standardize;
use crate::node::Inputs;
use crate::refusal::{Result, unsupported};
use crate::tflite::node::{Argument, Node, Outcome};
use crate::tflite::product::hybrid_weight;
use crate::tflite::quantized::Fused;

const AUXILIARY: &str = "an auxiliary input";

pub const OPERATORS: &[Operator] = &[
    op("RNN", |b, node| one_step(b, node, RNN))
        .with("fused_activation_function asymmetric_quantize_inputs")
        .exact(),
    op("UNIDIRECTIONAL_SEQUENCE_RNN", |b, node| sequence(b, node, RNN, false))
        .with("time_major fused_activation_function asymmetric_quantize_inputs")
        .exact(),
    multi("BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn)
        .with("time_major fused_activation_function merge_outputs asymmetric_quantize_inputs")
        .limits(AUXILIARY)
        .exact(),
    op("SVDF", svdf).with("rank fused_activation_function asymmetric_quantize_inputs").exact(),
    op("LSTM", lstm)
        .with(
            "fused_activation_function cell_clip proj_clip kernel_type asymmetric_quantize_inputs",
        )
        .limits("the basic kernel")
        .exact(),
    op("UNIDIRECTIONAL_SEQUENCE_LSTM", unidirectional_lstm)
        .with(
            "fused_activation_function cell_clip proj_clip time_major asymmetric_quantize_inputs \
             diagonal_recurrent_tensors",
        )
        .limits("diagonal recurrent weights")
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
    Plain { inputs: usize },
    Lstm {
        weights: usize,
        states: usize,
        norms: Option<usize>,
        /// Whether the input gate stands in for the activation of the cell state.
        shows_input_gate: bool,
    },
}

const RNN: Cell = Cell::Plain { inputs: 1 };

/// The groups of an LSTM's weights. Gates are in the order input, forget, candidate, output; the
/// candidate has no peephole.
const HIDDEN_WEIGHTS: usize = 4;
const PEEPHOLES: [Option<usize>; 4] = [Some(8), Some(9), None, Some(10)];
const BIASES: usize = 11;
const PROJECTION: usize = 15;

const NORM_EPSILON: f64 = 1e-8;

/// LiteRT's integer kernels have no `tanh` for a cell state whose step is finer than this. They skip it,
/// and go on with what its buffer held before, which is the input gate.
const FINEST_CELL_STEP: f32 = 1.0 / 32768.0;

fn lstm_cell(node: &Node) -> Result<Cell> {
    let (weights, states) = (1, 18);
    let (cell, has_input_gate) = (node.argument(states + 1)?, node.optional(weights).is_some());
    let is_too_fine = cell.quantization.is_some() && cell.scale()? < FINEST_CELL_STEP;
    Ok(Cell::Lstm {
        weights,
        states,
        norms: Some(20),
        shows_input_gate: is_too_fine && has_input_gate,
    })
}

fn lstm(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.choice("kernel_type")? != 0 {
        return Err(unsupported("it has the basic kernel"));
    }
    one_step(b, node, lstm_cell(node)?)
}

fn unidirectional_lstm(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.flag("diagonal_recurrent_tensors")? {
        return Err(unsupported("it has diagonal recurrent weights"));
    }
    sequence(b, node, lstm_cell(node)?, false)
}

fn bidirectional_rnn(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    both_ways(b, node, [RNN, Cell::Plain { inputs: 5 }], 9)
}

fn bidirectional_lstm(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let cell =
        |(weights, states)| Cell::Lstm { weights, states, norms: None, shows_input_gate: false };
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
    let reals = in_reals(b, node)?;
    let x = reals.input(0)?;
    let (driven, states) = (cell.drive(b, &reals, x)?, States::of(b, node, cell, x)?);
    let before = states.read(b)?;
    let after = cell.step(b, &reals, &driven, &before)?;
    states.write(b, &after)?;
    node.output().encode(b, after[0])
}

fn sequence(b: &mut Builder, node: &Node, cell: Cell, backward: bool) -> Result<Value> {
    // Only this operator's schema makes the default true.
    let default = u8::from(node.operator.name == "BIDIRECTIONAL_SEQUENCE_LSTM");
    let perm =
        if node.option("time_major")?.unwrap_or(default) != 0 { [0, 1, 2] } else { [1, 0, 2] };
    let in_order = |b: &mut Builder, x| if backward { b.reverse(x, 0) } else { x };
    let reals = in_reals(b, node)?;
    let x = b.transpose(reals.input(0)?, &perm);
    let x = in_order(b, x);
    let (driven, states) = (cell.drive(b, &reals, x)?, States::of(b, node, cell, x)?);
    let (steps, first) = (b.extent(x, 0), states.read(b)?);
    let ran = b.repeat(Some(steps), None, &first, &mut |b, time, before| {
        let now = Vec::from_iter(driven.iter().map(|all| all.map(|all| b.pick(all, 0, time))));
        let after = cell.step(b, &reals, &now, before)?;
        let after = states.rounded(b, &after)?;
        Ok(Iteration { proceed: None, outputs: vec![after[0]], states: after })
    })?;
    states.write(b, &ran.states)?;
    let y = in_order(b, ran.outputs[0]);
    let y = b.transpose(y, &perm);
    node.output().encode(b, y)
}

/// `node` with all its inputs as reals, if its activations are quantised.
fn in_reals<'a>(b: &mut Builder, node: &Node<'a>) -> Result<Node<'a>> {
    let mut reals = node.clone();
    if node.argument(0)?.quantization.is_some() {
        for input in reals.inputs.iter_mut().flatten() {
            *input = Argument::plain(input.reals(b)?);
        }
    }
    Ok(reals)
}

/// The variables that a layer keeps from run to run: each one's handle, and how it is stored.
struct States(Vec<(Value, Outcome)>);

impl States {
    fn of(b: &mut Builder, node: &Node, cell: Cell, x: Value) -> Result<States> {
        let inputs = match cell {
            Cell::Plain { inputs } => inputs + 3..inputs + 4,
            Cell::Lstm { states, .. } => states..states + 2,
        };
        inputs.map(|index| state(b, node, index, x)).collect::<Result<_>>().map(States)
    }

    fn read(&self, b: &mut Builder) -> Result<Vec<Value>> {
        self.0.iter().map(|(handle, stored)| decode(b, b.read_variable(*handle), stored)).collect()
    }

    /// What `reals` would be after they were stored.
    fn rounded(&self, b: &mut Builder, reals: &[Value]) -> Result<Vec<Value>> {
        let round = |((_, stored), &reals): (&(Value, Outcome), &Value)| {
            let codes = stored.encode(b, reals)?;
            decode(b, codes, stored)
        };
        self.0.iter().zip(reals).map(round).collect()
    }

    fn write(&self, b: &mut Builder, reals: &[Value]) -> Result<()> {
        for ((handle, stored), &reals) in self.0.iter().zip(reals) {
            let codes = stored.encode(b, reals)?;
            b.write_variable(*handle, codes)?;
        }
        Ok(())
    }
}

fn decode(b: &mut Builder, value: Value, stored: &Outcome) -> Result<Value> {
    Argument { value, quantization: stored.quantization.clone() }.reals(b)
}

/// The variable that is input `index`, with a row for each of the batch of `x`. The model sizes it for
/// one batch size, and it starts alike for any.
fn state(b: &mut Builder, node: &Node, index: usize, x: Value) -> Result<(Value, Outcome)> {
    let (argument, batch) = (node.argument(index)?, b.extent(x, -2));
    let name = node.operation.inputs[index]
        .map_or("", |tensor| node.scope.declaration(tensor).short_name());
    let initial = b.broadcast(argument.value, extents![batch, 1]);
    Ok((
        b.variable(name, initial)?,
        Outcome { dtype: b.dtype(initial), quantization: argument.quantization.clone() },
    ))
}

/// Each filter keeps its last products with the input, and weighs those over time.
fn svdf(b: &mut Builder, node: &Node) -> Result<Value> {
    let (input, features, timing) =
        (node.argument(0)?, node.argument(1)?.transposed(b, &[1, 0]), node.argument(2)?);
    let ((handle, stored), rank) = (state(b, node, 4, input.value)?, node.int("rank")?.max(1));
    let product = product(node, input.clone(), features, None)?;
    let newest = product.apply(b, &stored, Fused::NONE)?;
    let filters = b.extent(timing.value, 0);
    let memory = b.split_axis(b.read_variable(handle), 1, filters);
    let parts = [b.slice(memory, 2, 1, END), b.trailing_ones(newest, 1)];
    let memory = b.concat(&parts, 2);
    let flat = b.merge_axes(memory, 1, 2);
    b.write_variable(handle, flat)?;

    let (memory, weights) = if product.is_integer() {
        (b.cast(memory, DType::I32), b.cast(timing.value, DType::I32))
    } else {
        (memory, hybrid_weight(b, timing)?.reals(b)?)
    };
    let (terms, units) = (b.mul(memory, weights), b.floor_div(filters, rank));
    let terms = b.split_axis(terms, 1, units);
    let sums = b.sum(terms, Over::Axes(&[2, 3]), false);
    let sums = b.add_optional(sums, node.optional(3));
    if !product.is_integer() {
        return Ok(Fused::any(node)?.apply(b, sums));
    }
    // The integer kernel has no activation but its output's range.
    let factor = stored.scale()? * timing.scale()? / node.output().scale()?;
    node.output().rescale(b, sums, &[factor.into()], Fused::NONE)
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
        let weights = match self {
            Self::Plain { inputs } => inputs..inputs + 1,
            Self::Lstm { weights, .. } => weights..weights + 4,
        };
        weights
            .map(|index| node.optional(index).map(|_| times(b, node, x, index)).transpose())
            .collect()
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
        let (weights, norms, shows_input_gate) = match self {
            Self::Lstm { weights, norms, shows_input_gate, .. } => {
                (weights, norms, shows_input_gate)
            }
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
        let show = open(b, 3, cell)?;
        let squashed = if shows_input_gate { admit } else { activation.apply(b, cell) };
        let mut hidden = b.mul(show, squashed);
        if node.optional(weights + PROJECTION).is_some() {
            let projected = times(b, node, hidden, weights + PROJECTION)?;
            let biased = b.add_optional(projected, node.optional(weights + PROJECTION + 1));
            hidden = clip(b, node, biased, "proj_clip")?;
        }
        Ok(vec![hidden, cell])
    }
}
