//! Operators that run other subgraphs.

use rt_ir::Value;

use super::{Operator, multi};
use crate::builder::{Builder, Iteration};
use crate::node::Inputs;
use crate::refusal::{Result, invalid};
use crate::tflite::node::Node;

pub const OPERATORS: &[Operator] = &[
    multi("IF", branch).with("then_subgraph_index else_subgraph_index").exact(),
    multi("WHILE", repeat).with("cond_subgraph_index body_subgraph_index").exact(),
    // The decomposition defines the result. The other options are for delegates.
    multi("STABLEHLO_COMPOSITE", composite).exact().with(
        "name decomposition_subgraph_index composite_attributes composite_attributes_format version",
    ),
];

fn branch(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let inputs = node.all()?;
    b.branch(inputs[0], &mut |b, holds| {
        let option = if holds { "then_subgraph_index" } else { "else_subgraph_index" };
        node.scope.call(b, node.int(option)?, &inputs[1..])
    })
}

fn repeat(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (test, body) = (node.int("cond_subgraph_index")?, node.int("body_subgraph_index")?);
    let test = |b: &mut Builder, states: &[Value]| match node.scope.call(b, test, states)?[..] {
        [verdict] => Ok(Some(b.only_element(verdict))),
        _ => Err(invalid("its condition does not have one output")),
    };
    let initial = node.all()?;
    let proceed = test(b, &initial)?;
    let ran = b.repeat(None, proceed, &initial, &mut |b, _, states| {
        let states = node.scope.call(b, body, states)?;
        if states.len() != initial.len() {
            return Err(invalid("its body does not have an output for each input"));
        }
        Ok(Iteration { proceed: test(b, &states)?, states, outputs: Vec::new() })
    })?;
    Ok(ran.states)
}

fn composite(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    node.scope.call(b, node.int("decomposition_subgraph_index")?, &node.all()?)
}
