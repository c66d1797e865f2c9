//! Several recurrent layers in a row, with cuDNN's order of gates. PyTorch and MXNet have those.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use super::activation::Activation;
use super::recurrent::{Cell, Layer};
use super::split;
use crate::builder::{Builder, extents};
use crate::refusal::{Result, invalid};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Relu,
    Tanh,
    Gru,
    Lstm,
}

impl Kind {
    /// cuDNN's number for each gate, in the order of [`Cell`].
    pub fn gates(self) -> &'static [usize] {
        match self {
            Self::Relu | Self::Tanh => &[0],
            Self::Gru => &[1, 0, 2],
            Self::Lstm => &[0, 3, 1, 2],
        }
    }

    fn cell(self) -> Cell {
        let [gate, tanh, relu] =
            [UnaryKind::Sigmoid, UnaryKind::Tanh, UnaryKind::Relu].map(Activation::Unary);
        match self {
            Self::Relu => Cell::Plain(relu),
            Self::Tanh => Cell::Plain(tanh),
            Self::Gru => Cell::Gru { gate, candidate: tanh, reset_after: true },
            Self::Lstm => {
                Cell::Lstm { gate, candidate: tanh, output: tanh, peepholes: None, coupled: false }
            }
        }
    }
}

pub struct Stack {
    pub kind: Kind,
    pub directions: usize,
    /// For each direction of each layer: the input's and the hidden weight, each with a row for every
    /// unit of every gate, and perhaps their two biases.
    pub weights: Vec<Vec<Value>>,
}

impl Stack {
    /// Runs over `x`, which is time by batch by feature. Gives the last layer's outputs, and then the
    /// last states. Like the `initial` ones, those have a row for each of `weights`.
    pub fn run(&self, b: &mut Builder, mut x: Value, initial: &[Value]) -> Result<Vec<Value>> {
        if initial.len() != 1 + usize::from(self.kind == Kind::Lstm) || self.weights.is_empty() {
            return Err(invalid("it lacks its layers or its initial states"));
        }
        let (gates, batch) = (self.kind.gates(), b.extent(x, 1));
        let mut last = vec![Vec::new(); initial.len()];
        for layer in self.weights.chunks(self.directions) {
            let mut outputs = Vec::new();
            for (direction, own) in layer.iter().enumerate() {
                let mut reordered = Vec::new();
                for &parameter in own {
                    let parts = split::evenly(b, parameter, 0, gates.len() as i64);
                    let joined =
                        b.concat(&Vec::from_iter(gates.iter().map(|&gate| parts[gate])), 0);
                    reordered.push(b.move_axis(joined, 0, -1)?);
                }
                let layer = Layer {
                    cell: self.kind.cell(),
                    input_weight: reordered[0],
                    hidden_weight: reordered[1],
                    input_bias: reordered.get(2).copied(),
                    hidden_bias: reordered.get(3).copied(),
                    clip: None,
                    rounds_operands: false,
                    backward: direction == 1,
                };
                let mut states = Vec::new();
                for &all in initial {
                    let state = b.pick(all, 0, last[0].len() as i64);
                    states.push(b.broadcast(state, extents![batch, 1]));
                }
                let (hidden, states) = layer.run(b, x, &states, None)?;
                outputs.push(hidden);
                last.iter_mut().zip(states).for_each(|(all, state)| all.push(state));
            }
            x = b.concat(&outputs, 2);
        }
        Ok([x].into_iter().chain(last.iter().map(|states| b.stack(states, 0))).collect())
    }
}
