//! Recurrent layers: the plain cell, the GRU and the LSTM.

use rt_ir::Value;
use rt_runtime::DType;

use super::activation::Activation;
use super::indexing::reverse_sequences;
use super::quantize::{dynamic, to_reals};
use crate::builder::{Builder, Iteration};
use crate::refusal::Result;

/// One direction of a recurrent layer. Each weight holds its gates side by side.
pub struct Layer {
    pub cell: Cell,
    /// Input features by gates.
    pub input_weight: Value,
    /// Hidden features by gates.
    pub hidden_weight: Value,
    pub input_bias: Option<Value>,
    pub hidden_bias: Option<Value>,
    /// The bound on what a gate's activation is given.
    pub clip: Option<f64>,
    pub backward: bool,
    /// Whether what meets a weight is first rounded to 8 bits, over its own range.
    pub rounds_operands: bool,
}

#[derive(Clone, Copy)]
pub enum Cell {
    Plain(Activation),
    /// The gates are update, reset and candidate. The reset gate applies to the hidden state
    /// `reset_after` its product with the weight, or else before.
    Gru {
        gate: Activation,
        candidate: Activation,
        reset_after: bool,
    },
    /// The gates are input, output, forget and candidate; `peepholes` has the first three.
    /// If `coupled`, the forget gate is one less the input gate.
    Lstm {
        gate: Activation,
        candidate: Activation,
        output: Activation,
        peepholes: Option<Value>,
        coupled: bool,
    },
}

impl Layer {
    /// Runs over `x`, which is time by batch by feature, from `states`: the hidden state and, for
    /// an LSTM, the cell state. Returns every hidden state, and the last states.
    ///
    /// Past the end that `lengths` gives a sequence, its states stay and its outputs are zero.
    pub fn run(
        &self,
        b: &mut Builder,
        x: Value,
        states: &[Value],
        lengths: Option<Value>,
    ) -> Result<(Value, Vec<Value>)> {
        let x = self.in_order(b, x, lengths)?;
        let projected = self.product(b, x, self.input_weight);
        let projected = b.add_optional(projected, self.input_bias);
        let ends = lengths.map(|lengths| {
            let lengths = b.cast(lengths, DType::I64);
            b.trailing_ones(lengths, 1)
        });

        let steps = b.extent(x, 0);
        let ran = b.repeat(Some(steps), None, states, &mut |b, time, before| {
            let input = b.pick(projected, 0, time);
            let mut states = self.step(b, input, before);
            let mut output = states[0];
            if let Some(ends) = ends {
                let is_running = b.less(time, ends);
                output = b.select(is_running, output, 0);
                for (state, &before) in states.iter_mut().zip(before) {
                    *state = b.select(is_running, *state, before);
                }
            }
            Ok(Iteration { proceed: None, states, outputs: vec![output] })
        })?;
        Ok((self.in_order(b, ran.outputs[0], lengths)?, ran.states))
    }

    fn product(&self, b: &mut Builder, mut x: Value, weight: Value) -> Value {
        if self.rounds_operands {
            let [codes, scale, zero_point] = dynamic(b, x).expect("bytes can hold codes");
            x = to_reals(b, codes, scale, Some(zero_point));
        }
        b.matmul(x, weight)
    }

    /// Turns time around if the layer runs backward.
    fn in_order(&self, b: &mut Builder, x: Value, lengths: Option<Value>) -> Result<Value> {
        match (self.backward, lengths) {
            (false, _) => Ok(x),
            (true, None) => Ok(b.reverse(x, 0)),
            (true, Some(lengths)) => reverse_sequences(b, x, lengths, 0, 1),
        }
    }

    /// The next states, given the input's product with its weight.
    pub fn step(&self, b: &mut Builder, input: Value, states: &[Value]) -> Vec<Value> {
        let hidden = states[0];
        let recurrent = self.product(b, hidden, self.hidden_weight);
        let recurrent = b.add_optional(recurrent, self.hidden_bias);
        let sum = b.add(input, recurrent);
        match self.cell {
            Cell::Plain(activation) => vec![self.activate(b, activation, sum)],
            Cell::Gru { gate, candidate, reset_after } => {
                let [update, reset, _] = gates(b, sum);
                let [update, reset] = [update, reset].map(|x| self.activate(b, gate, x));
                let remembered = if reset_after {
                    let [.., recurrent] = gates::<3>(b, recurrent);
                    b.mul(reset, recurrent)
                } else {
                    let (kept, [.., weight]) =
                        (b.mul(reset, hidden), gates::<3>(b, self.hidden_weight));
                    let (product, bias) =
                        (b.matmul(kept, weight), self.hidden_bias.map(|x| gates::<3>(b, x)[2]));
                    b.add_optional(product, bias)
                };
                let [.., input] = gates::<3>(b, input);
                let proposal = b.add(input, remembered);
                let (proposal, share) = (self.activate(b, candidate, proposal), b.sub(1, update));
                vec![blend(b, (share, proposal), (update, hidden))]
            }
            Cell::Lstm { gate, candidate, output, peepholes, coupled } => {
                let [input_gate, output_gate, forget_gate, proposal] = gates(b, sum);
                let peepholes = peepholes.map(|peepholes| gates::<3>(b, peepholes));
                let open = |b: &mut Builder, x, index: usize, cell| {
                    let peek = peepholes.map(|peepholes| b.mul(peepholes[index], cell));
                    let x = b.add_optional(x, peek);
                    self.activate(b, gate, x)
                };
                let admit = open(b, input_gate, 0, states[1]);
                let keep =
                    if coupled { b.sub(1, admit) } else { open(b, forget_gate, 2, states[1]) };
                let proposal = self.activate(b, candidate, proposal);
                let cell = blend(b, (keep, states[1]), (admit, proposal));
                let (show, squashed) = (open(b, output_gate, 1, cell), output.apply(b, cell));
                vec![b.mul(show, squashed), cell]
            }
        }
    }

    fn activate(&self, b: &mut Builder, activation: Activation, x: Value) -> Value {
        let x = self.clip.map_or(x, |bound| b.clamp(x, -bound, bound));
        activation.apply(b, x)
    }
}

/// The `N` equal parts of the last axis.
fn gates<const N: usize>(b: &mut Builder, x: Value) -> [Value; N] {
    let split = b.split_axis(x, -1, N as i64);
    std::array::from_fn(|index| b.pick(split, -2, index as i64))
}

fn blend(b: &mut Builder, first: (Value, Value), second: (Value, Value)) -> Value {
    let (first, second) = (b.mul(first.0, first.1), b.mul(second.0, second.1));
    b.add(first, second)
}
