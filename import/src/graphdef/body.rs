//! The nodes of a graph or a function, and the edges between them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::checks::is_check;
use super::proto::{Attribute, Node};
use crate::order::{Dependencies, order};
use crate::refusal::{Reason, Refusal, Result, invalid};

/// An output of a node: `node`, `node:1` or, inside a function, `node:values:0`.
#[derive(Clone, Copy, Debug)]
pub struct Port<'a> {
    pub node: &'a str,
    /// The name of the output, which may be a list.
    pub output: Option<&'a str>,
    pub index: usize,
}

impl<'a> Port<'a> {
    pub fn is_first_of(self, node: &str) -> bool {
        self.node == node && self.index == 0
    }

    pub fn parse(text: &'a str) -> Self {
        let numbered =
            text.rsplit_once(':').and_then(|(rest, index)| Some((rest, index.parse().ok()?)));
        let (rest, index) = numbered.unwrap_or((text, 0));
        match rest.split_once(':') {
            Some((node, output)) if numbered.is_some() => {
                Self { node, output: Some(output), index }
            }
            _ => Self { node: rest, output: None, index },
        }
    }
}

pub fn data_inputs(node: &Node) -> impl Iterator<Item = Port<'_>> {
    node.inputs.iter().filter(|input| !input.starts_with('^')).map(|input| Port::parse(input))
}

pub fn control_inputs(node: &Node) -> impl Iterator<Item = &str> {
    node.inputs.iter().filter_map(|input| input.strip_prefix('^'))
}

/// The op of `node`. Those that pass references on do the same as those that pass values.
pub fn op_name(node: &Node) -> &str {
    node.op.strip_prefix("Ref").unwrap_or(&node.op)
}

pub struct Body<'a> {
    nodes: &'a [Node],
    indices: HashMap<&'a str, usize>,
    /// The `Enter` nodes of each loop, by its frame's name.
    entries: HashMap<&'a [u8], Vec<&'a Node>>,
    /// The nodes that may stop a run.
    pub(super) checks: HashSet<&'a str>,
}

impl<'a> Body<'a> {
    pub fn new(nodes: &'a [Node], checking_functions: &HashSet<&str>) -> Result<Self> {
        let checks = nodes.iter().filter(|node| is_check(node, checking_functions));
        let checks = checks.map(|node| node.name.as_str()).collect();
        let mut body = Self { nodes, indices: HashMap::new(), entries: HashMap::new(), checks };
        for (index, node) in nodes.iter().enumerate() {
            if body.indices.insert(&node.name, index).is_some() {
                let message = format!("two nodes are called `{}`", node.name);
                return Err(Refusal::new(Reason::Malformed, message));
            }
            if let Some(frame) = frame_name(node) {
                body.entries.entry(frame).or_default().push(node);
            }
        }
        Ok(body)
    }

    pub fn nodes(&self) -> &'a [Node] {
        self.nodes
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.nodes.iter().map(|node| node.name.as_str())
    }

    pub fn node(&self, name: &str) -> Option<&'a Node> {
        self.indices.get(name).map(|&index| &self.nodes[index])
    }

    /// The node that feeds `node` and has the op `op`.
    pub fn source(&self, node: &Node, op: &str) -> Option<&'a Node> {
        data_inputs(node).filter_map(|port| self.node(port.node)).find(|node| op_name(node) == op)
    }

    /// The `Enter` nodes of the loop that `exit` leaves.
    pub fn entries(&self, exit: &Node) -> Option<&[&'a Node]> {
        let enter = self.source(self.source(self.source(exit, "Switch")?, "Merge")?, "Enter")?;
        self.entries.get(frame_name(enter)?).map(Vec::as_slice)
    }

    /// The nodes that decide whether `node` runs: those that mark a branch, among its control inputs
    /// and those of any `NoOp` that it waits for.
    pub fn pivots(&self, node: &'a Node) -> Vec<&'a str> {
        // A guard's predicate is part of the condition, so its branch need not be decided.
        if self.guard(node).is_some() {
            return Vec::new();
        }
        let (mut pending, mut seen, mut pivots) =
            (Vec::from_iter(control_inputs(node)), HashSet::new(), Vec::new());
        while let Some(name) = pending.pop() {
            match self.node(name) {
                Some(control) if self.is_pivot(control) => pivots.push(name),
                Some(control) if control.op == "NoOp" && seen.insert(name) => {
                    pending.extend(control_inputs(control))
                }
                _ => {}
            }
        }
        pivots
    }

    /// The outputs that must all be live for `node` to run. A loop's exits stand for the whole loop.
    pub fn conditions(&self, node: &'a Node) -> Vec<Port<'a>> {
        match self.entries(node).filter(|_| op_name(node) == "Exit") {
            Some(entries) => entries.iter().flat_map(|enter| self.conditions(enter)).collect(),
            None => self
                .inputs(node)
                .into_iter()
                .chain(self.pivots(node).into_iter().map(Port::parse))
                .collect(),
        }
    }

    fn is_pivot(&self, node: &Node) -> bool {
        node.op == "Identity" && self.source(node, "Switch").is_some()
    }

    /// The values that the translation of `node` takes. An `Assert` needs only its condition, and
    /// then the predicate of its [guard](Body::guard). The rest is what it would print.
    pub fn inputs(&self, node: &'a Node) -> Vec<Port<'a>> {
        match self.guard(node) {
            Some(guard) => vec![guard.condition, guard.predicate],
            None if node.op == "Assert" => data_inputs(node).take(1).collect(),
            None => data_inputs(node).collect(),
        }
    }

    /// The nodes that `node` waits for. A loop's exits stand for the whole loop.
    pub fn reads(&self, node: &'a Node) -> Vec<&'a str> {
        match self.entries(node).filter(|_| op_name(node) == "Exit") {
            Some(entries) => entries.iter().flat_map(|enter| self.reads(enter)).collect(),
            None => {
                let sources = self.inputs(node).into_iter().map(|port| port.node);
                let checks = self.checks_behind(control_inputs(node));
                sources.chain(self.pivots(node)).chain(checks).collect()
            }
        }
    }

    /// The nodes that `targets` depend on, each after those it reads. The search ends at `given` ones.
    pub fn needed(&self, targets: &[Port], given: impl Fn(&str) -> bool) -> Result<Vec<&'a Node>> {
        let targets = Vec::from_iter(targets.iter().map(|port| port.node));
        let mut pending = Vec::from_iter(targets.iter().map(|&name| (None::<&Node>, name)));
        let mut found = BTreeSet::new();
        while let Some((reader, name)) = pending.pop() {
            if given(name) {
                continue;
            }
            let &index = self.indices.get(name).ok_or_else(|| {
                let refusal = invalid(format!("it reads `{name}`, which no node defines"));
                let refusal = refusal.suggest(name, self.names());
                match reader {
                    Some(node) => refusal.about(&format!("{} node", node.op), &node.name),
                    None => refusal,
                }
            })?;
            if found.insert(index) {
                let node = &self.nodes[index];
                pending.extend(self.reads(node).into_iter().map(|name| (Some(node), name)));
            }
        }
        let nodes = Vec::from_iter(found.into_iter().map(|index| &self.nodes[index]));
        let step = |&node: &&'a Node| Dependencies {
            name: &node.name,
            reads: self.reads(node),
            writes: vec![&node.name],
        };
        let ordered = order(&Vec::from_iter(nodes.iter().map(step)), &targets)?;
        Ok(ordered.into_iter().map(|index| nodes[index]).collect())
    }

    /// The nodes that compute something which no other node reads.
    pub fn sinks(&self) -> Vec<&'a Node> {
        let inputs = self.nodes.iter().flat_map(|node| &node.inputs);
        let read: HashSet<&str> =
            inputs.map(|input| Port::parse(input.trim_start_matches('^')).node).collect();
        let is_sink = |node: &&Node| {
            !read.contains(node.name.as_str())
                && !matches!(op_name(node), "Assert" | "Const" | "NoOp" | "Placeholder")
                && !self.is_pivot(node)
        };
        let sinks = Vec::from_iter(self.nodes.iter().filter(is_sink));
        // A loop has an exit for each variable, wanted or not.
        let is_spare = |node: &&Node| op_name(node) == "Exit";
        if sinks.iter().all(is_spare) {
            return sinks;
        }
        sinks.into_iter().filter(|node| !is_spare(node)).collect()
    }
}

fn frame_name(node: &Node) -> Option<&[u8]> {
    match node.attribute("frame_name") {
        Some(Attribute::String(name)) if op_name(node) == "Enter" => Some(name),
        _ => None,
    }
}
