//! Gives the variables of a graph their values from a checkpoint.
//!
//! One that the model only reads is a constant, and its handle is that constant.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rt_ir::Value;

use super::body::{Body, Port, data_inputs};
use super::checkpoint::Checkpoint;
use super::proto::{Attribute, Function, Node};
use super::scope::{MAX_DEPTH, Model};
use super::tensor;
use crate::builder::Builder;
use crate::refusal::{Reason, Refusal, Result, list};

pub fn is_variable(node: &Node) -> bool {
    match node.op.as_str() {
        "Placeholder" => node.attribute("dtype") == Some(&Attribute::Type(tensor::RESOURCE)),
        op => matches!(op, "VarHandleOp" | "Variable" | "VariableV2"),
    }
}

/// The handle of each variable among `nodes`. `saved` is the path of the SavedModel, if it is one.
pub fn load<'a>(
    b: &mut Builder,
    model: &Model<'a>,
    body: &Body<'a>,
    nodes: &[&'a Node],
    saved: Option<&Path>,
) -> Result<Vec<(&'a str, Value)>> {
    let names = Vec::from_iter(
        nodes.iter().filter(|node| is_variable(node)).map(|node| node.name.as_str()),
    );
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let keys = if saved.is_some() { restored(model, body) } else { HashMap::new() };
    let lacking = Vec::from_iter(names.iter().copied().filter(|name| !keys.contains_key(name)));
    let Some(path) = saved.filter(|_| lacking.is_empty()) else {
        return Err(Refusal::new(
            Reason::NotFrozen,
            format!("the graph has no values for {}", list(lacking)),
        )
        .help(
            "save a SavedModel, and name its folder; or freeze a TensorFlow 1 session with \
             tf.compat.v1.graph_util.convert_variables_to_constants",
        ));
    };

    let assigned =
        Assignments { model, by_function: HashMap::new() }.among(nodes.iter().copied(), 0);
    let (mut checkpoint, mut handles) = (Checkpoint::open(path)?, Vec::new());
    for name in names {
        let tensor =
            checkpoint.tensor(keys[name]).map_err(|refusal| refusal.about("variable", name))?;
        let handle = b.node(name, |b| {
            let initial = b.constant(tensor);
            Ok(vec![if assigned.contains(name) { b.variable(name, initial)? } else { initial }])
        })?;
        handles.push((name, handle[0]));
    }
    Ok(handles)
}

/// The key that the graph restores each variable from. TensorFlow 2 does that in a function.
fn restored<'a>(model: &Model<'a>, body: &Body<'a>) -> HashMap<&'a str, &'a [u8]> {
    let mut keys = restored_in(body);
    for call in body.nodes() {
        let Some(function) = callee(model, call) else { continue };
        let Ok(inner) = Body::new(&function.nodes, &HashSet::new()) else { continue };
        let inner_keys = restored_in(&inner);
        for (parameter, argument) in function.signature.inputs.iter().zip(data_inputs(call)) {
            keys.extend(inner_keys.get(parameter.name.as_str()).map(|&key| (argument.node, key)));
        }
    }
    keys
}

fn restored_in<'a>(body: &Body<'a>) -> HashMap<&'a str, &'a [u8]> {
    let strings = |port: Port<'a>| match body.past_identities(port)?.0.attribute("value")? {
        Attribute::Tensor(tensor) => Some(&tensor.strings),
        _ => None,
    };
    let restoration = |assignment: &'a Node| {
        let mut inputs = data_inputs(assignment);
        let (variable, (source, port)) = (inputs.next()?, body.past_identities(inputs.next()?)?);
        if source.op != "RestoreV2" {
            return None;
        }
        Some((variable.node, &strings(data_inputs(source).nth(1)?)?.get(port.index)?[..]))
    };
    body.nodes()
        .iter()
        .filter(|node| matches!(node.op.as_str(), "Assign" | "AssignVariableOp"))
        .filter_map(restoration)
        .collect()
}

fn callee<'a>(model: &Model<'a>, call: &Node) -> Option<&'a Function> {
    match call.attribute("f") {
        Some(Attribute::Function(function)) => model.function(&function.name),
        _ => model.function(&call.op),
    }
}

/// Finds the handles that are assigned through, directly or in calls.
struct Assignments<'a, 'm> {
    model: &'m Model<'a>,
    by_function: HashMap<&'a str, HashSet<&'a str>>,
}

impl<'a> Assignments<'a, '_> {
    fn among(&mut self, nodes: impl Iterator<Item = &'a Node>, depth: usize) -> HashSet<&'a str> {
        let mut assigned = HashSet::new();
        for node in nodes {
            if node.op.starts_with("Assign") {
                assigned.extend(data_inputs(node).next().map(|handle| handle.node));
            }
            let Some(function) = callee(self.model, node).filter(|_| depth < MAX_DEPTH) else {
                continue;
            };
            let name = function.signature.name.as_str();
            if !self.by_function.contains_key(name) {
                // A function that calls itself finds this.
                self.by_function.insert(name, HashSet::new());
                let inner = self.among(function.nodes.iter(), depth + 1);
                self.by_function.insert(name, inner);
            }
            let pairs = function.signature.inputs.iter().zip(data_inputs(node));
            assigned.extend(
                pairs
                    .filter(|(parameter, _)| {
                        self.by_function[name].contains(parameter.name.as_str())
                    })
                    .map(|(_, argument)| argument.node),
            );
        }
        assigned
    }
}
