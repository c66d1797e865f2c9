//! Walks a graph or a function's body, and keeps what each node gave.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use rt_ir::Value;
use rt_runtime::Blob;

use super::body::{Body, Port, data_inputs, op_name};
use super::branches::Postponed;
use super::checks::checking_functions;
use super::node::Node;
use super::{frame, ops, proto};
use crate::builder::Builder;
use crate::container::Containers;
use crate::node::Inputs;
use crate::refusal::{Reason, Refusal, Result, invalid, unsupported};

/// How deeply calls and loops may nest. A function that calls itself reaches it.
pub const MAX_DEPTH: usize = 32;

/// The ops that the walk itself carries out, since they decide which nodes run.
pub const FLOW_OPS: &[&str] = &["Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"];

/// What all the scopes of a model share.
pub struct Model<'a> {
    pub file: &'a Blob,
    functions: HashMap<&'a str, &'a proto::Function>,
    /// The functions that may stop a run.
    pub checking_functions: HashSet<&'a str>,
    pub list_writes: RefCell<ops::Writes>,
    /// The lists that grow.
    pub containers: Containers,
    /// The values that hold [complex numbers](crate::compose::complex).
    pub complex: RefCell<HashSet<Value>>,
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
            containers: Containers::default(),
            complex: RefCell::default(),
            missing: RefCell::default(),
        }
    }

    /// `values`, which a branch or a loop passes on. It would forget that any are complex.
    pub fn only_reals(&self, values: Vec<Value>) -> Result<Vec<Value>> {
        if values.iter().any(|value| self.complex.borrow().contains(value)) {
            return Err(unsupported("it passes complex numbers on"));
        }
        Ok(values)
    }

    pub fn function_nodes(&self) -> impl Iterator<Item = &'a proto::Node> {
        self.functions.values().flat_map(|function| &function.nodes)
    }

    pub fn function(&self, name: &str) -> Option<&'a proto::Function> {
        self.functions.get(name).copied()
    }
}

/// What a node gave. `None` is a branch that is not taken, and such a node has no outputs at all.
pub type Outputs = Vec<Option<Value>>;

pub struct Scope<'a> {
    pub model: &'a Model<'a>,
    pub body: &'a Body<'a>,
    values: HashMap<&'a str, Outputs>,
    postponed: Postponed<'a>,
    /// The predicates of the branches that this scope is in, and their values there.
    decided: Vec<(Value, bool)>,
    /// The names of the calling nodes, each followed by a slash.
    prefix: String,
    depth: usize,
}

impl<'a> Scope<'a> {
    pub fn top_level(model: &'a Model<'a>, body: &'a Body<'a>) -> Self {
        Self {
            model,
            body,
            values: HashMap::new(),
            postponed: Postponed::default(),
            decided: Vec::new(),
            prefix: String::new(),
            depth: 0,
        }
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
        Ok(Scope {
            model: self.model,
            body,
            values: HashMap::new(),
            postponed: Postponed::default(),
            decided: Vec::new(),
            prefix,
            depth: self.depth + 1,
        })
    }

    pub fn define(&mut self, name: &'a str, outputs: Outputs) {
        self.values.insert(name, outputs);
    }

    /// Builds `nodes`. After a refusal it goes on with those that do not depend on the refused one.
    pub fn run(&mut self, b: &mut Builder, nodes: &[&'a proto::Node]) -> Result<(), Vec<Refusal>> {
        let (mut refusals, mut lost) = (Vec::new(), HashSet::new());
        for &node in nodes {
            if self.values.contains_key(node.name.as_str()) || self.postponed.contains(&node.name) {
                continue;
            }
            let name = format!("{}{}", self.prefix, node.name);
            if self.is_skipped(node) {
                self.define(&node.name, Vec::new());
                continue;
            }
            for source in self.body.reads(node) {
                if let Some(predicate) = self.postponed.awaited_by(source) {
                    self.build_branch(b, predicate)
                        .map_err(|refusal| [refusals.clone(), vec![refusal]].concat())?;
                }
            }
            if self.postponed.add(self.body, node) {
                continue;
            }
            if !self.is_supported(node) {
                let mut missing = self.model.missing.borrow_mut();
                let names = missing.entry(node.op.clone()).or_default();
                if !names.contains(&name) {
                    names.push(name);
                }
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
        if !refusals.is_empty() {
            return Err(refusals);
        }
        while let Some(predicate) = self.postponed.next_predicate() {
            self.build_branch(b, predicate)?;
        }
        Ok(())
    }

    /// Builds the merges and the checks that have been put off until `predicate` is decided.
    fn build_branch(&mut self, b: &mut Builder, predicate: Value) -> Result<()> {
        let ends = self.postponed.take_ends(predicate);
        let targets = Vec::from_iter(ends.iter().map(|node| Port::parse(&node.name)));
        let merges = Vec::from_iter(ends.iter().filter(|node| op_name(node) == "Merge"));
        let name = format!("{}{}", self.prefix, ends[0].name);
        let results = b.node(&name, |b| {
            self.model.containers.choose(b, predicate, &mut |b, holds| {
                let mut side = self.nested(self.body, None)?;
                side.values = self.values.clone();
                side.decided = [&self.decided[..], &[(predicate, holds)]].concat();
                side.build_needed(b, &targets)?;
                let ports = merges.iter().flat_map(|merge| {
                    [0, 1].map(|index| Port { index, ..Port::parse(&merge.name) })
                });
                self.model.only_reals(ports.map(|port| side.value(port)).collect::<Result<_>>()?)
            })
        });
        let results = results.map_err(|refusal| refusal.about("Merge node", &name))?;
        for (merge, outputs) in merges.into_iter().zip(results.chunks(2)) {
            self.define(&merge.name, outputs.iter().copied().map(Some).collect());
        }
        Ok(())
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
            _ if self.postponed.contains(node) => Err(invalid(format!(
                "it needs `{node}`, which is in a branch that a run may not take"
            ))),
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
        match op_name(node) {
            "Merge" => data_inputs(node).all(|port| self.is_untaken(port)),
            _ => self.body.conditions(node).into_iter().any(|port| self.is_untaken(port)),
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
                let decided =
                    self.decided.iter().find(|(own, _)| *own == predicate).map(|&(_, holds)| holds);
                let Some(holds) = decided.or_else(|| Some(b.known_int(predicate)? != 0)) else {
                    self.postponed.add_switch(proto, predicate);
                    return Ok(());
                };
                if holds { vec![None, Some(data)] } else { vec![Some(data), None] }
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
