//! A model as the calls of its layers, and the tensors that pass between them.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::call::{Argument, Arguments, Call, Masked};
use super::files::Saved;
use super::layer::Layer;
use super::schedule::in_running_order;
use crate::builder::Builder;
use crate::order::{Dependencies, order};
use crate::refusal::{Refusal, Result, invalid};

/// One output of one call of a layer.
#[derive(Clone, Copy, PartialEq)]
pub struct Port<'a> {
    pub layer: &'a str,
    pub call: u64,
    pub output: usize,
}

pub struct Node<'a> {
    pub layer: &'a Layer<'a>,
    /// Which of its layer's calls it is.
    pub call: u64,
    arguments: Arguments<'a, Port<'a>>,
}

pub struct Network<'a> {
    pub nodes: Vec<Node<'a>>,
    pub inputs: Vec<Port<'a>>,
    pub outputs: Vec<Port<'a>>,
}

/// What each call gave, by its layer's name and its number.
pub type Results<'a> = HashMap<(&'a str, u64), Vec<Masked>>;

impl<'a> Network<'a> {
    pub fn of(model: &'a Layer<'a>, saved: &Saved) -> Result<Self> {
        if model.class == "Sequential" {
            return Ok(Self::chain(model));
        }
        let mut nodes = Vec::new();
        for layer in model.children() {
            let calls = layer.entry["inbound_nodes"].as_array().into_iter().flatten();
            nodes.extend((0..).zip(calls).map(|(call, json)| Node {
                layer,
                call,
                arguments: arguments(json),
            }));
        }
        let ports = |key: &str| argument(&model.config.0[key]).tensors();
        let mut network =
            Self { nodes, inputs: ports("input_layers"), outputs: ports("output_layers") };
        if network.outputs.is_empty() {
            return Err(invalid("it has no outputs"));
        }
        network.renumber(model, saved.version);
        Ok(network)
    }

    /// A sequential model without an input layer reads a port that has no name.
    fn chain(model: &'a Layer<'a>) -> Self {
        let port = |layer| Port { layer, call: 0, output: 0 };
        let is_input = |layer: &&Layer| layer.class == "InputLayer";
        let input = port(model.children().find(is_input).map_or("", |layer| layer.name));
        let (mut nodes, mut last, mut calls) = (Vec::new(), input, HashMap::new());
        for layer in model.children().filter(|layer| !is_input(layer)) {
            let call = *calls.entry(layer.name).and_modify(|call| *call += 1).or_insert(0);
            nodes.push(Node { layer, call, arguments: vec![("", Argument::Tensor(last))] });
            last = Port { call, ..port(layer.name) };
        }
        Self { nodes, inputs: vec![input], outputs: vec![last] }
    }

    /// A nested model's own graph may count as its first call, though that is not listed. Keras 3
    /// counts it only among the outputs. Keras 2 does so everywhere or nowhere, and since every
    /// listed call is read, the lowest number in use tells which.
    fn renumber(&mut self, model: &Layer, version: u32) {
        if version >= 3 {
            let is_functional =
                |name| model.children().any(|l| l.name == name && l.class == "Functional");
            for port in self.outputs.iter_mut().filter(|port| is_functional(port.layer)) {
                port.call = port.call.saturating_sub(1);
            }
            return;
        }
        let ports = self.nodes.iter().flat_map(Node::reads).chain(self.outputs.clone());
        let from_zero: HashSet<&str> =
            ports.filter(|port| port.call == 0).map(|port| port.layer).collect();
        for node in &mut self.nodes {
            node.call +=
                u64::from(!node.layer.children.is_empty() && !from_zero.contains(node.layer.name));
        }
    }

    /// The calls that `targets` depend on, each after those it reads.
    pub fn needed(&self, targets: &[Port]) -> Result<Vec<&Node<'a>>> {
        let key = |layer: &str, call: u64| format!("{layer}[{call}]");
        let keys =
            |ports: &[Port]| Vec::from_iter(ports.iter().map(|port| key(port.layer, port.call)));
        let edges = Vec::from_iter(
            self.nodes.iter().map(|node| (keys(&node.reads()), key(node.layer.name, node.call))),
        );
        let steps = self.nodes.iter().zip(&edges).map(|(node, (reads, writes))| Dependencies {
            name: node.layer.name,
            reads: reads.iter().map(String::as_str).collect(),
            writes: vec![writes],
        });
        let wanted = keys(targets);
        let ordered =
            order(&Vec::from_iter(steps), &Vec::from_iter(wanted.iter().map(String::as_str)))?;
        let nodes = Vec::from_iter(ordered.into_iter().map(|index| &self.nodes[index]));
        // Only attention makes the order matter. Otherwise that of the file reads better.
        let mut layers = nodes.iter().flat_map(|node| node.layer.descendants());
        if layers.any(|layer| layer.class == "MultiHeadAttention") {
            return Ok(in_running_order(&nodes, targets));
        }
        Ok(nodes)
    }
}

impl<'a> Node<'a> {
    pub fn reads(&self) -> Vec<Port<'a>> {
        self.arguments.iter().flat_map(|(_, argument)| argument.tensors()).collect()
    }
}

/// Builds `nodes`. After a refusal it goes on with those that do not depend on the refused one.
pub fn run<'a>(
    b: &mut Builder,
    saved: &'a Saved,
    nodes: &[&Node<'a>],
    results: &mut Results<'a>,
) -> Result<(), Vec<Refusal>> {
    let (mut refusals, mut lost) = (Vec::new(), HashSet::new());
    for node in nodes {
        let Layer { class, name, .. } = *node.layer;
        if !node.reads().iter().any(|port| lost.contains(&(port.layer, port.call))) {
            let resolve = |(keyword, argument): &(&'a str, Argument<'a, Port>)| {
                Ok((*keyword, argument.map(&mut |&port| tensor(results, port))?))
            };
            let arguments: Result<_> = node.arguments.iter().map(resolve).collect();
            match arguments.and_then(|arguments| Call::new(saved, node.layer, arguments).run(b)) {
                Ok(outputs) => {
                    results.insert((name, node.call), outputs);
                    continue;
                }
                Err(refusal) => refusals.push(refusal.about(&format!("{class} layer"), name)),
            }
        }
        lost.insert((name, node.call));
    }
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

pub fn tensor<'a>(results: &Results<'a>, port: Port<'a>) -> Result<Masked> {
    let Port { layer, call, output } = port;
    let found = results.get(&(layer, call)).and_then(|outputs| outputs.get(output)).copied();
    found.ok_or_else(|| {
        invalid(format!("it reads output {output} of `{layer}`, which has none such"))
    })
}

/// Inlines a model that is a layer of another.
pub fn nested(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let (network, mut inputs) = (Network::of(call.layer, call.saved)?, call.inputs());
    let (expected, given) = (network.inputs.len(), inputs.len());
    if expected != given {
        return Err(invalid(format!("it takes {expected} inputs, but gets {given}")));
    }
    // A model that lists its inputs takes a dictionary by their names, but for in three releases.
    if let Some(Argument::Dictionary(items)) = call.argument(0, "inputs")
        && call.config.0["input_layers"].is_array()
        && !((3, 4)..=(3, 6)).contains(&call.version())
    {
        let named =
            |port: &Port| items.iter().find(|(key, _)| *key == port.layer)?.1.tensors().pop();
        inputs = network.inputs.iter().map(named).collect::<Option<_>>().unwrap_or(inputs);
    }
    if given == 1 {
        inputs[0] = call.masked()?;
    }
    let mut results = Results::new();
    for (port, mut input) in network.inputs.iter().zip(inputs) {
        if let Some(layer) = call.layer.children().find(|layer| layer.name == port.layer) {
            input.value = b.cast(input.value, super::input_dtype(layer)?);
        }
        results.insert((port.layer, port.call), vec![input]);
    }
    let nodes = network.needed(&network.outputs)?;
    run(b, call.saved, &nodes, &mut results).map_err(|mut refusals| refusals.swap_remove(0))?;
    network.outputs.iter().map(|&port| tensor(&results, port)).collect()
}

/// Keras 3 lists `args` and `kwargs`. Keras 2 gives the first argument, and appends the keyword
/// arguments to each of its tensors.
fn arguments(call: &Json) -> Arguments<'_, Port<'_>> {
    let (positional, keywords) = match call["args"].as_array() {
        Some(positional) => (positional.iter().map(argument).collect(), call["kwargs"].as_object()),
        None => (vec![argument(call)], appended_keywords(call)),
    };
    let keywords = keywords.into_iter().flatten().map(|(key, json)| (key.as_str(), argument(json)));
    positional.into_iter().map(|argument| ("", argument)).chain(keywords).collect()
}

fn appended_keywords(json: &Json) -> Option<&serde_json::Map<String, Json>> {
    match json {
        Json::Array(items) if json[0].is_string() => items.get(3)?.as_object(),
        Json::Array(items) => appended_keywords(items.first()?),
        Json::Object(fields) => appended_keywords(fields.values().next()?),
        _ => None,
    }
}

fn argument(json: &Json) -> Argument<'_, Port<'_>> {
    let history = json["config"].get("keras_history").unwrap_or(json);
    let items: Vec<_> = match (history[0].as_str(), history[1].as_u64(), history[2].as_u64()) {
        (Some("_CONSTANT_VALUE"), ..) => return Argument::Constant(&history[2]),
        (Some(layer), Some(call), Some(output)) => {
            return Argument::Tensor(Port { layer, call, output: output as usize });
        }
        _ => match json {
            Json::Array(items) => items.iter().map(argument).collect(),
            Json::Object(fields) => fields.values().map(argument).collect(),
            _ => Vec::new(),
        },
    };
    let is_constant = items.iter().all(|item| matches!(item, Argument::Constant(_)));
    match json {
        _ if is_constant => Argument::Constant(json),
        Json::Object(fields) => {
            Argument::Dictionary(fields.keys().map(String::as_str).zip(items).collect())
        }
        _ => Argument::List(items),
    }
}
