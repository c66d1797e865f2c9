//! Walks a graph or a function's body, and keeps what each node gave.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use rt_ir::Value;
use rt_runtime::Blob;

use super::body::{Body, Port, data_inputs, op_name};
use super::checks::checking_functions;
use super::node::Node;
use super::{frame, ops, proto};
use crate::builder::Builder;
use crate::node::Inputs;
use crate::refusal::{Reason, Refusal, Result, invalid};

/// How deeply calls and loops may nest. A function that calls itself reaches it.
const MAX_DEPTH: usize = 32;

/// The ops that the walk itself carries out, since they decide which nodes run.
pub const FLOW_OPS: &[&str] = &["Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"];

/// What all the scopes of a model share.
pub struct Model<'a> {
    pub file: &'a Blob,
    functions: HashMap<&'a str, &'a proto::Function>,
    /// The functions that may stop a run.
    pub checking_functions: HashSet<&'a str>,
    pub list_writes: RefCell<ops::Writes>,
    /// The nodes of each op that has no translation, to be reported together.
    pub missing: RefCell<BTreeMap<String, Vec<String>>>,
}

impl<'a> Model<'a> {
    pub fn new(graph: &'a proto::Graph, file: &'a Blob) -> Self {
        let functions = graph.library.iter().flat_map(|library| &library.functions);
        let functions = functions.map(|function| (function.signature.name.as_str(), function));
        let functions = functions.collect();
        Self {
            file,
            checking_functions: checking_functions(&functions),
            functions,
            list_writes: RefCell::default(),
            missing: RefCell::default(),
        }
    }
}

/// What a node gave. `None` is a branch that is not taken, and such a node has no outputs at all.
pub type Outputs = Vec<Option<Value>>;

pub struct Scope<'a> {
    pub model: &'a Model<'a>,
    pub body: &'a Body<'a>,
    values: HashMap<&'a str, Outputs>,
    /// The names of the calling nodes, each followed by a slash.
    prefix: String,
    depth: usize,
}

impl<'a> Scope<'a> {
    pub fn top_level(model: &'a Model<'a>, body: &'a Body<'a>) -> Self {
        Self { model, body, values: HashMap::new(), prefix: String::new(), depth: 0 }
    }

    /// An empty scope for `body`, inside this one.
    pub fn nested<'b>(&self, body: &'b Body<'b>, prefix: Option<&str>) -> Result<Scope<'b>>
    where
        'a: 'b,
    {
        if self.depth == MAX_DEPTH {
            let message =
                format!("a function calls itself, or calls and loops nest over {MAX_DEPTH} deep");
            return Err(Refusal::new(Reason::Cycle, message));
        }
        let prefix = prefix.map_or_else(|| self.prefix.clone(), |name| format!("{name}/"));
        Ok(Scope { model: self.model, body, values: HashMap::new(), prefix, depth: self.depth + 1 })
    }

    pub fn define(&mut self, name: &'a str, outputs: Outputs) {
        self.values.insert(name, outputs);
    }

    /// Builds `nodes`. After a refusal it goes on with those that do not depend on the refused one.
    pub fn run(&mut self, b: &mut Builder, nodes: &[&'a proto::Node]) -> Result<(), Vec<Refusal>> {
        let (mut refusals, mut lost) = (Vec::new(), HashSet::new());
        for &node in nodes {
            if self.values.contains_key(node.name.as_str()) {
                continue;
            }
            let name = format!("{}{}", self.prefix, node.name);
            if self.is_skipped(node) {
                self.define(&node.name, Vec::new());
                continue;
            }
            if !self.is_supported(node) {
                let mut missing = self.model.missing.borrow_mut();
                let names = missing.entry(node.op.clone()).or_default();
                names.extend((!names.contains(&name)).then_some(name));
                refusals.push(Refusal::new(Reason::UnsupportedOperator, ""));
            } else if !self.body.reads(node).iter().any(|source| lost.contains(source)) {
                match self.build(b, node, &name) {
                    Ok(()) => continue,
                    Err(refusal) => {
                        refusals.push(refusal.about(&format!("{} node", node.op), &name))
                    }
                }
            }
            lost.insert(node.name.as_str());
        }
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    /// Builds what `targets` need, and gives their values.
    pub fn compute(&mut self, b: &mut Builder, targets: &[Port]) -> Result<Vec<Value>> {
        self.build_needed(b, targets)?;
        targets.iter().map(|&port| self.value(port)).collect()
    }

    fn build_needed(&mut self, b: &mut Builder, targets: &[Port]) -> Result<()> {
        let nodes = self.body.needed(targets, |name| self.values.contains_key(name))?;
        self.run(b, &nodes).map_err(|mut refusals| refusals.swap_remove(0))
    }

    /// Inlines `function` for the node `caller`.
    pub fn call(
        &self,
        b: &mut Builder,
        caller: &str,
        function: &str,
        arguments: &[Value],
    ) -> Result<Vec<Value>> {
        let absent = || invalid(format!("it calls `{function}`, which the file does not hold"));
        let proto::Function { signature, nodes, returns, control_returns } =
            self.model.functions.get(function).ok_or_else(absent)?;
        let (expected, given) = (signature.inputs.len(), arguments.len());
        if expected != given {
            return Err(invalid(format!("`{function}` takes {expected} inputs, but gets {given}")));
        }
        let source = |output: &proto::Named| {
            let entry = returns.iter().find(|entry| entry.output == output.name);
            let lacking = || invalid(format!("`{function}` does not return `{}`", output.name));
            entry.map(|entry| Port::parse(&entry.source)).ok_or_else(lacking)
        };
        let targets: Vec<Port> = signature.outputs.iter().map(source).collect::<Result<_>>()?;
        let body = Body::new(nodes, &self.model.checking_functions)?;
        let mut scope = self.nested(&body, Some(caller))?;
        for (parameter, &argument) in signature.inputs.iter().zip(arguments) {
            scope.define(&parameter.name, vec![Some(argument)]);
        }
        let effects = control_returns.iter().map(|entry| entry.source.as_str());
        let checks = Vec::from_iter(body.checks_behind(effects).into_iter().map(Port::parse));
        scope.build_needed(b, &checks)?;
        scope.compute(b, &targets)
    }

    pub fn output_count(&self, node: &str) -> usize {
        self.values.get(node).map_or(0, Vec::len)
    }

    pub fn value(&self, port: Port) -> Result<Value> {
        let Port { node, .. } = port;
        match self.values.get(node).and_then(|outputs| outputs.get(self.position(port)?)) {
            Some(&Some(value)) => Ok(value),
            _ if self.is_untaken(port) => {
                Err(invalid(format!("it needs `{node}`, which is in a branch that is not taken")))
            }
            _ => {
                let output = port.output.map_or(port.index.to_string(), |name| format!("`{name}`"));
                let message = format!("it needs output {output} of `{node}`, which is not built");
                Err(Refusal::new(Reason::Unsupported, message))
            }
        }
    }

    /// Where `port` is among all the outputs of its node.
    fn position(&self, port: Port) -> Option<usize> {
        let operator = self.body.node(port.node).and_then(|node| ops::find(op_name(node)));
        match port.output.zip(operator) {
            Some((name, operator)) => operator.output_position(name)?.checked_add(port.index),
            None => Some(port.index),
        }
    }

    fn is_untaken(&self, port: Port) -> bool {
        let is_untaken =
            |outputs: &Outputs| outputs.is_empty() || outputs.get(port.index) == Some(&None);
        self.values.get(port.node).is_some_and(is_untaken)
    }

    /// Whether `node` is in a branch that is not taken.
    fn is_skipped(&self, node: &'a proto::Node) -> bool {
        let is_cut_off = |node: &'a proto::Node| {
            let pivots = self.body.pivots(node).map(Port::parse);
            self.body.inputs(node).into_iter().chain(pivots).any(|port| self.is_untaken(port))
        };
        match op_name(node) {
            "Merge" => data_inputs(node).all(|port| self.is_untaken(port)),
            "Exit" => self.body.entries(node).is_some_and(|all| all.iter().any(|n| is_cut_off(n))),
            _ => is_cut_off(node),
        }
    }

    fn is_supported(&self, node: &proto::Node) -> bool {
        FLOW_OPS.contains(&op_name(node))
            || ops::find(op_name(node)).is_some()
            || self.model.functions.contains_key(node.op.as_str())
    }

    fn build(&mut self, b: &mut Builder, proto: &'a proto::Node, name: &str) -> Result<()> {
        if op_name(proto) == "Exit" {
            let exits = frame::translate(b, self, proto, name)?;
            exits.into_iter().for_each(|(exit, value)| self.define(exit, vec![Some(value)]));
            return Ok(());
        }
        let taken = self
            .body
            .inputs(proto)
            .into_iter()
            .enumerate()
            .filter(|&(_, port)| !self.is_untaken(port));
        let (positions, ports): (Vec<_>, Vec<_>) = taken.unzip();
        let inputs = ports.into_iter().map(|port| self.value(port)).collect::<Result<_>>()?;
        let node = Node { name, proto, inputs, scope: self };
        let outputs = match op_name(proto) {
            "Switch" => {
                let [data, predicate] = node.first()?;
                let is_true = b.known_int(predicate).ok_or_else(|| b.not_known("its condition"))?;
                vec![(is_true == 0).then_some(data), (is_true != 0).then_some(data)]
            }
            "Merge" => {
                let index = b.value(positions[0] as i64, rt_runtime::DType::I32);
                vec![Some(node.input(0)?), Some(index)]
            }
            op if FLOW_OPS.contains(&op) => return Err(invalid("it is read outside its loop")),
            op => {
                let values = b.node(name, |b| match ops::find(op) {
                    Some(operator) => operator.translate(b, &node),
                    None => self.call(b, name, &proto.op, &node.inputs),
                })?;
                values.into_iter().map(Some).collect()
            }
        };
        self.define(&proto.name, outputs);
        Ok(())
    }
}
