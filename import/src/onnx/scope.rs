//! Walks a graph, a subgraph or a function's body, and keeps what each name stands for.

use std::collections::{HashMap, HashSet};

use rt_ir::Value;

use super::files::Files;
use super::node::Node;
use super::{legacy, ops, proto, tensor};
use crate::builder::Builder;
use crate::compose::codes::Codes;
use crate::container::{Container, Containers};
use crate::node::Inputs;
use crate::operator::check_input_count;
use crate::order::{Dependencies, order};
use crate::refusal::{Reason, Refusal, Result, invalid};

/// How deeply functions may call each other. A function that calls itself reaches it.
const MAX_CALL_DEPTH: usize = 48;

/// What all the scopes of a model share.
pub struct Model<'a> {
    files: &'a Files,
    containers: Containers,
    functions: HashMap<[&'a str; 3], &'a proto::Function>,
}

impl<'a> Model<'a> {
    pub fn new(model: &'a proto::Model, files: &'a Files) -> Self {
        let entry = |f: &'a proto::Function| ([domain(&f.domain), &f.name, &f.overload], f);
        Self {
            files,
            containers: Containers::default(),
            functions: model.functions.iter().map(entry).collect(),
        }
    }

    /// The model's own function that `node` calls, if it calls one.
    pub fn function(&self, node: &'a proto::Node) -> Option<&'a proto::Function> {
        self.functions.get(&[domain(&node.domain), &node.op_type, &node.overload]).copied()
    }
}

/// The standard domain has two spellings.
pub fn domain(written: &str) -> &str {
    if written == "ai.onnx" { "" } else { written }
}

pub fn opset(opsets: &[proto::Opset], wanted: &str) -> Option<i64> {
    opsets
        .iter()
        .filter(|opset| domain(&opset.domain) == domain(wanted))
        .map(|opset| opset.version)
        .max()
}

/// What to call `node`: many exporters name only its outputs.
pub fn node_name(node: &proto::Node) -> &str {
    let mut names = [&node.name].into_iter().chain(&node.outputs);
    names.find(|name| !name.is_empty()).unwrap_or(&node.op_type)
}

pub fn initializer_names(graph: &proto::Graph) -> impl Iterator<Item = &str> {
    let sparse = graph.sparse_initializers.iter().flat_map(|sparse| &sparse.values);
    graph.initializers.iter().chain(sparse).map(|tensor| tensor.name.as_str())
}

/// The names that `node` reads, with those that its subgraphs take from outside.
pub fn reads(node: &proto::Node) -> Vec<&str> {
    let mut names: Vec<&str> = node.inputs.iter().map(String::as_str).collect();
    for graph in node.attributes.iter().filter_map(|attribute| attribute.graph.as_deref()) {
        let written = graph.nodes.iter().flat_map(|node| &node.outputs);
        let own = graph.inputs.iter().map(|input| &input.name).chain(written).map(String::as_str);
        let own: HashSet<&str> = own.chain(initializer_names(graph)).collect();
        let results = graph.outputs.iter().map(|output| output.name.as_str());
        names.extend(
            graph.nodes.iter().flat_map(reads).chain(results).filter(|name| !own.contains(name)),
        );
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The contents of a graph or a function.
pub struct Body<'a> {
    nodes: &'a [proto::Node],
    weights: HashMap<&'a str, Weight<'a>>,
    pub outputs: Vec<&'a str>,
}

enum Weight<'a> {
    Dense(&'a proto::Tensor),
    Sparse(&'a proto::SparseTensor),
}

impl<'a> Body<'a> {
    pub fn of_graph(graph: &'a proto::Graph) -> Self {
        let sparse = graph.sparse_initializers.iter().filter(|sparse| sparse.values.is_some());
        let weights =
            graph.initializers.iter().map(Weight::Dense).chain(sparse.map(Weight::Sparse));
        Self {
            nodes: &graph.nodes,
            weights: initializer_names(graph).zip(weights).collect(),
            outputs: graph.outputs.iter().map(|output| output.name.as_str()).collect(),
        }
    }

    /// The nodes that the outputs depend on, each after those it reads from.
    pub fn needed_nodes(&self) -> Result<Vec<&'a proto::Node>> {
        let step = |node: &'a proto::Node| Dependencies {
            name: node_name(node),
            reads: reads(node),
            writes: node
                .outputs
                .iter()
                .map(String::as_str)
                .filter(|name| !name.is_empty())
                .collect(),
        };
        let steps: Vec<Dependencies> = self.nodes.iter().map(step).collect();
        Ok(order(&steps, &self.outputs)?.into_iter().map(|index| &self.nodes[index]).collect())
    }
}

pub struct Scope<'a> {
    model: &'a Model<'a>,
    opsets: &'a [proto::Opset],
    /// `None` for an optional argument that the caller left out.
    values: HashMap<&'a str, Option<Value>>,
    /// The weights of types that no value can have, but that an operator may dequantise.
    narrow: HashMap<&'a str, &'a proto::Tensor>,
    /// The graph around a subgraph. A function sees nothing around it.
    outer: Option<&'a Scope<'a>>,
    call: &'a Call<'a>,
}

/// The function call that a scope is part of.
struct Call<'a> {
    /// The names of the calling nodes, each followed by a slash.
    prefix: String,
    attributes: Vec<(&'a str, &'a proto::Attribute)>,
    depth: usize,
}

impl<'a> Scope<'a> {
    pub fn top_level(model: &'a Model<'a>, opsets: &'a [proto::Opset]) -> Self {
        static NO_CALL: Call = Call { prefix: String::new(), attributes: Vec::new(), depth: 0 };
        Self {
            model,
            opsets,
            values: HashMap::new(),
            narrow: HashMap::new(),
            outer: None,
            call: &NO_CALL,
        }
    }

    pub fn files(&self) -> &'a Files {
        self.model.files
    }

    pub fn containers(&self) -> &'a Containers {
        &self.model.containers
    }

    /// The codes of the weight `name`, if it has a narrow type.
    pub fn narrow_codes(&self, name: &str) -> Result<Option<Codes>> {
        let weight = self.narrow.get(name).filter(|_| self.lookup(name).is_none());
        let encoding = weight.and_then(|weight| tensor::narrow_encoding(weight.data_type));
        let codes =
            weight.zip(encoding).map(|(weight, it)| tensor::codes(weight, it, self.files()));
        codes.transpose().map_err(|refusal| refusal.about("weight", name))
    }

    pub fn define(&mut self, name: &'a str, value: Value) {
        self.values.insert(name, Some(value));
    }

    /// Builds the subgraph `graph` on `arguments`, and gives its outputs.
    pub fn inline(
        &self,
        b: &mut Builder,
        graph: &proto::Graph,
        arguments: &[Value],
    ) -> Result<Vec<Value>> {
        let body = Body::of_graph(graph);
        let parameters = graph.inputs.iter().map(|input| input.name.as_str());
        let expected = parameters.clone().filter(|name| !body.weights.contains_key(name)).count();
        if !(expected..=graph.inputs.len()).contains(&arguments.len()) {
            return Err(invalid(format!(
                "its subgraph has {expected} inputs, but is given {}",
                arguments.len()
            )));
        }
        let values = parameters.zip(arguments.iter().copied().map(Some)).collect();
        Scope { values, narrow: self.narrow.clone(), outer: Some(self), ..*self }
            .run_nested(b, &body)
    }

    /// Builds `nodes`, and gives the outputs of `body`. After a refusal it goes on with the nodes
    /// that do not depend on the refused one.
    pub fn run(
        &mut self,
        b: &mut Builder,
        body: &Body<'a>,
        nodes: &[&'a proto::Node],
    ) -> Result<Vec<Value>, Vec<Refusal>> {
        let mut refusals = Vec::new();
        let mut lost = HashSet::new();
        let read: HashSet<&str> =
            nodes.iter().flat_map(|node| reads(node)).chain(body.outputs.iter().copied()).collect();
        for &node in nodes {
            let (reads, name) = (reads(node), format!("{}{}", self.call.prefix, node_name(node)));
            if !reads.iter().any(|name| lost.contains(name)) {
                let built = reads.iter().try_for_each(|name| {
                    if self.keep_narrow(body, node, name) {
                        Ok(())
                    } else {
                        self.load_weight(b, body, name)
                    }
                });
                match built.and_then(|()| self.build(b, body, node, &name, &read)) {
                    Ok(()) => continue,
                    Err(refusal) => {
                        refusals.push(refusal.about(&format!("{} node", node.op_type), &name))
                    }
                }
            }
            lost.extend(node.outputs.iter().map(String::as_str));
        }
        if !refusals.is_empty() {
            return Err(refusals);
        }
        let mut results = Vec::new();
        for &name in &body.outputs {
            self.load_weight(b, body, name)?;
            let value = self.lookup(name).flatten();
            results.push(
                value.ok_or_else(|| self.undefined(body, "it is", name).about("output", name))?,
            );
        }
        Ok(results)
    }

    fn run_nested(mut self, b: &mut Builder, body: &Body<'a>) -> Result<Vec<Value>> {
        self.run(b, body, &body.needed_nodes()?).map_err(|mut refusals| refusals.swap_remove(0))
    }

    /// Notes the weight `name` if it is narrow and `reader` dequantises, and gives whether it did.
    fn keep_narrow(&mut self, body: &Body<'a>, reader: &proto::Node, name: &'a str) -> bool {
        let Some(&Weight::Dense(weight)) = body.weights.get(name) else { return false };
        let has_subgraphs = reader.attributes.iter().any(|attribute| attribute.graph.is_some());
        let is_kept = tensor::narrow_encoding(weight.data_type).is_some()
            && (has_subgraphs || ops::dequantizes(&reader.op_type));
        if is_kept {
            self.narrow.insert(name, weight);
        }
        is_kept
    }

    /// A weight is built at its first use, so one that is not needed is never read.
    fn load_weight(&mut self, b: &mut Builder, body: &Body<'a>, name: &'a str) -> Result<()> {
        let Some(weight) = body.weights.get(name).filter(|_| !self.values.contains_key(name))
        else {
            return Ok(());
        };
        let tensor = match weight {
            Weight::Dense(dense) => tensor::dense(dense, self.files()),
            Weight::Sparse(sparse) => tensor::sparse(sparse, self.files()),
        };
        let tensor = tensor.map_err(|refusal| refusal.about("weight", name))?;
        let value = b.node(name, |b| Ok(vec![b.constant(tensor)]))?[0];
        self.define(name, value);
        Ok(())
    }

    fn lookup(&self, name: &str) -> Option<Option<Value>> {
        self.values.get(name).copied().or_else(|| self.outer?.lookup(name))
    }

    fn undefined(&self, body: &Body, how: &str, name: &str) -> Refusal {
        let written = body.nodes.iter().flat_map(|node| &node.outputs).map(String::as_str);
        let mut known: Vec<&str> =
            self.values.keys().chain(body.weights.keys()).copied().chain(written).collect();
        known.sort_unstable();
        invalid(format!("{how} `{name}`, which no node, input or weight defines"))
            .suggest(name, known)
    }

    fn build(
        &mut self,
        b: &mut Builder,
        body: &Body,
        proto: &'a proto::Node,
        name: &str,
        read: &HashSet<&str>,
    ) -> Result<()> {
        let input = |name: &String| match self.lookup(name) {
            _ if name.is_empty() => Ok(None),
            None if self.narrow.contains_key(name.as_str()) => {
                if ops::dequantizes(&proto.op_type) {
                    return Ok(None);
                }
                tensor::dtype(self.narrow[name.as_str()].data_type.into()).map(|_| None)
            }
            found => found.ok_or_else(|| self.undefined(body, "it reads", name)),
        };
        let node = Node {
            opset: opset(self.opsets, &proto.domain).unwrap_or(1),
            inputs: proto.inputs.iter().map(input).collect::<Result<_>>()?,
            input_names: &proto.inputs,
            outputs: proto.outputs.iter().map(|name| read.contains(name.as_str())).collect(),
            attributes: proto
                .attributes
                .iter()
                .filter_map(|attribute| self.attribute(attribute))
                .collect(),
            scope: self,
        };
        let values = self.apply(b, proto, node, name)?;
        for (index, name) in
            proto.outputs.iter().enumerate().filter(|(_, name)| read.contains(name.as_str()))
        {
            let missing = || {
                Refusal::new(Reason::Unsupported, format!("its output {index} is not supported"))
            };
            self.define(name, *values.get(index).ok_or_else(missing)?);
        }
        Ok(())
    }

    /// The outputs of `node`. It is built for each of the things that its inputs may be.
    fn apply(
        &self,
        b: &mut Builder,
        proto: &proto::Node,
        node: Node,
        name: &str,
    ) -> Result<Vec<Value>> {
        let sides = |input: Option<Value>| match self.containers().get(input?)? {
            Container::Either { condition, values } => Some((condition, values)),
            _ => None,
        };
        b.node(name, |b| {
            let Some((condition, _)) = node.inputs.iter().find_map(|&input| sides(input)) else {
                return match self.model.function(proto) {
                    Some(function) => self.call(b, function, node, name),
                    None => translate(b, proto, node),
                };
            };
            self.containers().branch(b, condition, &mut |b, holds| {
                let mut node = node.clone();
                for input in &mut node.inputs {
                    if let Some((own, values)) = sides(*input)
                        && own == condition
                    {
                        *input = Some(values[usize::from(holds)]);
                    }
                }
                self.apply(b, proto, node, name)
            })
        })
    }

    /// `attribute`, or the caller's that it refers to. It is absent if the caller gave none.
    fn attribute(
        &self,
        attribute: &'a proto::Attribute,
    ) -> Option<(&'a str, &'a proto::Attribute)> {
        if attribute.reference.is_empty() {
            return Some((&attribute.name, attribute));
        }
        let &(_, given) =
            self.call.attributes.iter().find(|(name, _)| *name == attribute.reference)?;
        Some((&attribute.name, given))
    }

    fn call(
        &self,
        b: &mut Builder,
        function: &proto::Function,
        node: Node,
        name: &str,
    ) -> Result<Vec<Value>> {
        if self.call.depth == MAX_CALL_DEPTH {
            let message = format!(
                "the function `{}` calls itself, or calls nest over {MAX_CALL_DEPTH} deep",
                function.name
            );
            return Err(Refusal::new(Reason::Cycle, message));
        }
        check_input_count(node.input_count(), function.inputs.len())?;
        let arguments = (0..).map(|index| node.optional(index));
        let values = function.inputs.iter().map(String::as_str).zip(arguments).collect();
        let defaults = function.defaults.iter().map(|default| (default.name.as_str(), default));
        let attributes = node.attributes.iter().copied().chain(defaults).collect();
        let call = Call { prefix: format!("{name}/"), attributes, depth: self.call.depth + 1 };
        let outputs =
            function.outputs.iter().take(node.outputs.len()).map(String::as_str).collect();
        let body = Body { nodes: &function.nodes, weights: HashMap::new(), outputs };
        Scope {
            model: self.model,
            opsets: &function.opsets,
            values,
            narrow: HashMap::new(),
            outer: None,
            call: &call,
        }
        .run_nested(b, &body)
    }
}

fn translate(b: &mut Builder, proto: &proto::Node, mut node: Node) -> Result<Vec<Value>> {
    if domain(&proto.domain).is_empty() && node.opset < legacy::FIRST_MODERN_OPSET {
        legacy::upgrade(b, &proto.op_type, &mut node)?;
    }
    let operator = ops::find(domain(&proto.domain), &proto.op_type);
    let operator = operator
        .ok_or_else(|| Refusal::new(Reason::Unsupported, "its operator is not supported"))?;
    operator.translate(b, node)
}
