//! Recurrent layers.

use rt_ir::Value;
use rt_runtime::DType;

use super::activation::Named;
use super::{Kind, layer, multi};
use crate::builder::{Builder, Iteration, extents};
use crate::compose::recurrent::{self, Cell};
use crate::keras::call::{Argument, Call, Masked};
use crate::keras::layer::Layer;
use crate::refusal::{Result, invalid, unsupported};

const WEIGHTS: &str = "kernel recurrent_kernel bias?use_bias";
const OPTIONS: &str = "activation cell go_backwards implementation initial_state \
                       recurrent_activation reset_after return_sequences return_state sequences \
                       unit_forget_bias units unroll use_bias use_cudnn zero_output_for_mask";
const LIMITS: &str = "`stateful`, `time_major`";

pub const KINDS: &[Kind] = &[
    multi("Bidirectional", bidirectional)
        .positional(2)
        .with("backward_layer initial_state layer merge_mode sequences"),
    multi("GRU LSTM SimpleRNN", one_way)
        .positional(2)
        .with(OPTIONS)
        .weights(WEIGHTS)
        .limits(LIMITS),
    layer("GRUCell LSTMCell SimpleRNNCell", outside_a_layer)
        .with(OPTIONS)
        .weights(WEIGHTS)
        .limits("Use outside RNN"),
    multi("RNN", one_way).positional(2).with(OPTIONS).limits(LIMITS),
    layer("StackedRNNCells", outside_a_layer).with("cells").limits("Use outside RNN"),
];

fn outside_a_layer(_: &mut Builder, _: &Call) -> Result<Value> {
    Err(unsupported("it is a cell that is called directly"))
}

type Merge = fn(&mut Builder, Value, Value) -> Value;

/// How a layer passes over its sequences.
#[derive(Clone, Copy)]
struct Sweep {
    is_backward: bool,
    /// Whether a masked step gives zeros, and not the output before it.
    zeroes_masked: bool,
}

fn one_way(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let sweep = Sweep {
        is_backward: call.config.flag("go_backwards")?,
        zeroes_masked: call.config.flag("zero_output_for_mask")?,
    };
    run(b, call, call.masked()?, &initial_states(call), sweep)
}

/// Keras 2 may list them after the input.
fn initial_states(call: &Call) -> Vec<Value> {
    let named = call.argument(1, "initial_state").map(Argument::tensors);
    let states = named.unwrap_or_else(|| call.inputs().into_iter().skip(1).collect());
    states.into_iter().map(|state| state.value).collect()
}

fn bidirectional(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let (x, initial) = (call.masked()?, initial_states(call));
    let (forward_states, backward_states) = initial.split_at(initial.len() / 2);
    let (mut outputs, mut states) = (Vec::new(), Vec::new());
    for (layer, initial) in call.layer.children().zip([forward_states, backward_states]) {
        let (inner, is_second) = (call.inner(layer, &[x]), !outputs.is_empty());
        layer.kind.map_or(Ok(()), |kind| kind.check_options(&inner))?;
        // Without a layer of its own, the second direction mirrors the first.
        let is_mirrored = is_second && call.config.0["backward_layer"].is_null();
        let is_whole = inner.config.flag("return_sequences")?;
        let is_backward = inner.config.flag("go_backwards")? != is_mirrored;
        let mut results =
            run(b, &inner, x, initial, Sweep { is_backward, zeroes_masked: is_whole })?;
        states.extend(results.split_off(1));
        if is_whole && is_second {
            results[0].value = b.reverse(results[0].value, 1);
        }
        outputs.push(results[0]);
    }
    if !call.config.0["merge_mode"].is_null() {
        let modes: [(&str, Merge); 4] = [
            ("concat", |b, x, y| b.concat(&[x, y], -1)),
            ("sum", |b, x, y| b.add(x, y)),
            ("mul", |b, x, y| b.mul(x, y)),
            ("ave", |b, x, y| {
                let sum = b.add(x, y);
                b.mul(sum, 0.5)
            }),
        ];
        let value =
            call.config.choice("merge_mode", &modes)?(b, outputs[0].value, outputs[1].value);
        outputs = vec![Masked { value, ..outputs[0] }];
    }
    Ok([outputs, states].concat())
}

/// The output of the layer that `call` calls, and then its last states if it returns them.
fn run(
    b: &mut Builder,
    call: &Call,
    x: Masked,
    initial: &[Value],
    sweep: Sweep,
) -> Result<Vec<Masked>> {
    let by_time = |b: &mut Builder, x: Value| {
        let x = b.move_axis(x, 1, 0)?;
        Result::<_>::Ok(if sweep.is_backward { b.reverse(x, 0) } else { x })
    };
    let input = b.cast(x.value, call.dtype);
    let (mut steps, batch) = (by_time(b, input)?, b.extent(input, 0));
    let mask = x.mask.map(|mask| {
        let mask = b.cast(mask, DType::Bool);
        let mask = b.trailing_ones(mask, 1);
        by_time(b, mask)
    });
    let mask = mask.transpose()?;

    // A stack of cells is the same as one layer after another.
    let is_cell = |layer: &&Layer| layer.children.is_empty();
    let (mut given, mut last_states) = (initial.iter().copied(), Vec::new());
    for layer in call.layer.descendants().into_iter().filter(is_cell) {
        let cell = cell(b, &call.inner(layer, &[]))?;
        let units = b.extent(cell.hidden_weight, 0);
        let zeros = b.zeros(extents![batch, units], call.dtype);
        let count = if matches!(cell.cell, Cell::Lstm { .. }) { 2 } else { 1 };
        let states = Vec::from_iter((0..count).map(|_| given.next().unwrap_or(zeros)));
        let ran = match mask {
            Some(mask) => run_masked(b, &cell, steps, &states, (mask, zeros), sweep)?,
            None => cell.run(b, steps, &states, None)?,
        };
        steps = ran.0;
        last_states.extend(ran.1);
    }
    if ![0, last_states.len()].contains(&initial.len()) {
        return Err(invalid(format!("it must have {} initial states", last_states.len())));
    }

    let mut outputs = vec![if call.config.flag("return_sequences")? {
        Masked {
            value: b.move_axis(steps, 0, 1)?,
            mask: x.mask.filter(|_| call.passes_sequence_masks()),
        }
    } else {
        b.pick(steps, 0, -1).into()
    }];
    if call.config.flag("return_state")? {
        outputs.extend(last_states.into_iter().map(Masked::from));
    }
    Ok(outputs)
}

/// Like [`recurrent::Layer::run`], where a masked step leaves the states as they are.
fn run_masked(
    b: &mut Builder,
    cell: &recurrent::Layer,
    steps: Value,
    states: &[Value],
    (mask, zeros): (Value, Value),
    sweep: Sweep,
) -> Result<(Value, Vec<Value>)> {
    let projected = b.matmul(steps, cell.input_weight);
    let (projected, count) = (b.add_optional(projected, cell.input_bias), b.extent(steps, 0));
    // The last output is carried in front of the states.
    let carried = [&[zeros], states].concat();
    let mut ran = b.repeat(Some(count), None, &carried, &mut |b, time, before| {
        let (input, is_live) = (b.pick(projected, 0, time), b.pick(mask, 0, time));
        let after = cell.step(b, input, &before[1..]);
        let output =
            b.select(is_live, after[0], if sweep.zeroes_masked { zeros } else { before[0] });
        let states =
            after.into_iter().zip(&before[1..]).map(|(new, &old)| b.select(is_live, new, old));
        let states = [output].into_iter().chain(states).collect();
        Ok(Iteration { proceed: None, states, outputs: vec![output] })
    })?;
    Ok((ran.outputs[0], ran.states.split_off(1)))
}

fn cell(b: &mut Builder, call: &Call) -> Result<recurrent::Layer> {
    let activation = |option| match Named::of(call, option)? {
        Named::Shared(activation) => Ok(activation),
        Named::Own(_) => Err(unsupported(format!("its {option} is {}", call.config.0[option]))),
    };
    let candidate = activation("activation")?;
    let cell = match call.layer.class.trim_end_matches("Cell") {
        "SimpleRNN" => Cell::Plain(candidate),
        "GRU" => {
            let reset_after = call.config.flag("reset_after")?;
            Cell::Gru { gate: activation("recurrent_activation")?, candidate, reset_after }
        }
        "LSTM" => {
            let gate = activation("recurrent_activation")?;
            Cell::Lstm { gate, candidate, output: candidate, peepholes: None, coupled: false }
        }
        class => return Err(unsupported(format!("its cell is a `{class}`"))),
    };
    let in_order = |b: &mut Builder, weight| match cell {
        // Keras has the gates as input, forget, candidate and output.
        Cell::Lstm { .. } => {
            let (gates, order) = (b.split_axis(weight, -1, 4), b.ints(&[0, 3, 1, 2]));
            let gates = b.gather(gates, -2, order);
            b.reshape_like(gates, weight)
        }
        _ => weight,
    };
    let (kernel, recurrent) = (call.weight(b, "kernel")?, call.weight(b, "recurrent_kernel")?);
    let (input_bias, hidden_bias) = match (call.optional_weight(b, "bias")?, cell) {
        (Some(bias), Cell::Gru { reset_after: true, .. }) => {
            (Some(b.pick(bias, 0, 0)), Some(b.pick(bias, 0, 1)))
        }
        (bias, _) => (bias.map(|bias| in_order(b, bias)), None),
    };
    Ok(recurrent::Layer {
        cell,
        input_weight: in_order(b, kernel),
        hidden_weight: in_order(b, recurrent),
        input_bias,
        hidden_bias,
        clip: None,
        rounds_operands: false,
        backward: false,
    })
}
