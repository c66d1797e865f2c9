//! The fused recurrent layer.

use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi};
use crate::builder::{Builder, Operand, extents};
use crate::compose::recurrent_stack::{Kind, Stack};
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

/// More layers than any model stacks.
const MAX_LAYERS: i64 = 256;

pub const OPERATORS: &[Operator] = &[multi("RNN", layers)
    .with("state_size num_layers bidirectional mode p state_outputs projection_size lstm_state_clip_min lstm_state_clip_max lstm_state_clip_nan use_sequence_length")
    .limits("projections, clipping and sequence lengths")];

/// The second input has all the weights in a row, and then all the biases.
fn layers(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    node.only("use_sequence_length", false)?;
    for name in ["projection_size", "lstm_state_clip_min", "lstm_state_clip_max"] {
        if node.get::<f64>(name)?.is_some() {
            return Err(unsupported(format!("it has a `{name}`")));
        }
    }
    let kind = node.choice(
        "mode",
        &[
            ("lstm", Kind::Lstm),
            ("gru", Kind::Gru),
            ("rnn_relu", Kind::Relu),
            ("rnn_tanh", Kind::Tanh),
        ],
    )?;
    let (units, layers): (i64, i64) = (node.require("state_size")?, node.require("num_layers")?);
    if units < 1 || !(1..=MAX_LAYERS).contains(&layers) {
        return Err(invalid(format!("it has {layers} layers of {units} units")));
    }
    let ([x, parameters], directions) = (node.first()?, 1 + i64::from(node.flag("bidirectional")?));
    let (rows, mut start) = (units * kind.gates().len() as i64, b.value(0, DType::I64));
    let mut take = |b: &mut Builder, columns: Operand| {
        let size = b.mul(rows, columns);
        let end = b.add(start, size);
        let part = b.slice(parameters, 0, start, end);
        start = end;
        b.reshape(part, extents![rows, columns])
    };
    let mut weights = Vec::new();
    for number in 0..layers * directions {
        let features = if number < directions {
            b.extent(x, 2).into()
        } else {
            Operand::Int(directions * units)
        };
        weights.push(vec![take(b, features), take(b, units.into())]);
    }
    for own in &mut weights {
        for _ in 0..2 {
            let column = take(b, 1.into());
            own.push(b.squeeze(column, &[1]));
        }
    }
    let total = b.extent(parameters, 0);
    let is_whole = b.equal(start, total);
    b.require(is_whole, "as many parameters as its layers have");

    let mut outputs =
        Stack { kind, directions: directions as usize, weights }.run(b, x, &node.rest(2)?)?;
    if !node.flag("state_outputs")? {
        outputs.truncate(1);
    }
    Ok(outputs)
}
