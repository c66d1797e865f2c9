//! If, Loop and Scan.

use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, multi};
use crate::builder::{Builder, Iteration};
use crate::container::carry;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::onnx::proto::Graph;
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    multi("If", 1, branch)
        .with("else_branch then_branch"),
    multi("Loop", ANY, repeat).with("body").on_containers(),
    multi("Scan", ANY, scan)
        .with("body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions")
        .limits("the sequence lengths of opset 8"),
];

fn branch(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    node.scope.containers().choose(b, node.input(0)?, &mut |b, holds| {
        node.scope.inline(b, node.require(if holds { "then_branch" } else { "else_branch" })?, &[])
    })
}

fn repeat(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (body, states): (&Graph, _) = (node.require("body")?, node.rest(2)?);
    if body.outputs.len() <= states.len() {
        return Err(invalid("its body must return a condition and each carried value"));
    }
    let [limit, condition] =
        [0, 1].map(|index| node.optional(index).map(|input| b.only_element(input)));
    // With neither, only its body can end it.
    let condition = condition.or_else(|| limit.is_none().then(|| b.value(1, DType::Bool)));
    let ran = carry::repeat(
        b,
        node.scope.containers(),
        [limit, condition],
        &states,
        &mut |b, index, states| {
            let mut arguments = [&[index, b.value(1, DType::Bool)], states].concat();
            // ONNX Runtime gives these two the rank that the body declares.
            for (scalar, declared) in arguments[..2].iter_mut().zip(&body.inputs) {
                let tensor = declared.ty.as_ref().and_then(|ty| ty.tensor.as_ref());
                if tensor.and_then(|it| it.shape.as_ref()).is_some_and(|it| it.dims.len() == 1) {
                    *scalar = b.unsqueeze(*scalar, &[0]);
                }
            }
            let mut results = node.scope.inline(b, body, &arguments)?;
            let outputs = results.split_off(1 + states.len());
            let verdict = node.scope.containers().settle(b, results.remove(0), None);
            // A loop that was given only a limit ignores its body's condition.
            Ok(Iteration {
                proceed: condition.map(|_| b.only_element(verdict)),
                states: results,
                outputs,
            })
        },
    )?;
    Ok([ran.states, ran.outputs].concat())
}

fn scan(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    if node.opset >= 9 {
        return scan_sequences(b, node, &node.rest(0)?, &node.ints("scan_input_directions")?);
    }
    // In opset 8 everything has a batch axis in front.
    if node.optional(0).is_some() {
        return Err(unsupported("it has sequence lengths, which only opset 8 had"));
    }
    let (inputs, batch) = (node.rest(1)?, b.extent(node.input(1)?, 0));
    let ran = b.repeat(Some(batch), None, &[], &mut |b, index, _| {
        let inputs: Vec<Value> = inputs.iter().map(|&input| b.pick(input, 0, index)).collect();
        let outputs = scan_sequences(b, node, &inputs, &node.ints("directions")?)?;
        Ok(Iteration { proceed: None, states: Vec::new(), outputs })
    })?;
    Ok(ran.outputs)
}

fn scan_sequences(
    b: &mut Builder,
    node: &Node,
    inputs: &[Value],
    directions: &[i64],
) -> Result<Vec<Value>> {
    let body: &Graph = node.require("body")?;
    let carried = inputs.len().checked_sub(node.positive("num_scan_inputs")? as usize);
    let Some(carried) = carried.filter(|&carried| carried <= body.outputs.len()) else {
        return Err(invalid(
            "its `num_scan_inputs` does not fit its inputs and its body's outputs",
        ));
    };
    let entry = |list: &[i64], index: usize| list.get(index).copied().unwrap_or(0);

    let axes = node.ints("scan_input_axes")?;
    let steps = b.extent(inputs[carried], entry(&axes, 0));
    let mut sequences = Vec::new();
    for (index, &input) in inputs[carried..].iter().enumerate() {
        let axis = entry(&axes, index);
        let input = b.expect_extent(input, axis, steps);
        sequences.push((
            if entry(directions, index) == 0 { input } else { b.reverse(input, axis) },
            axis,
        ));
    }
    let ran = b.repeat(Some(steps), None, &inputs[..carried], &mut |b, step, states| {
        let mut arguments = states.to_vec();
        arguments.extend(sequences.iter().map(|&(sequence, axis)| b.pick(sequence, axis, step)));
        let results = node.scope.inline(b, body, &arguments)?;
        let mut states = results
            .into_iter()
            .map(|result| carry::tensor(b, node.scope.containers(), result))
            .collect::<Result<Vec<_>>>()?;
        let outputs = states.split_off(carried);
        Ok(Iteration { proceed: None, states, outputs })
    })?;

    let (axes, directions) = (node.ints("scan_output_axes")?, node.ints("scan_output_directions")?);
    let mut results = ran.states;
    for (index, output) in ran.outputs.into_iter().enumerate() {
        let output = if entry(&directions, index) == 0 { output } else { b.reverse(output, 0) };
        results.push(b.move_axis(output, 0, entry(&axes, index))?);
    }
    Ok(results)
}
