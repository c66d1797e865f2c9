//! Finding the assertions that a node waits for.
//!
//! An `Assert` has no output. A node waits for it through a control input, often by way of a
//! `NoOp`, a call, or the branch that TensorFlow wraps it in to spare computing its message.
//! The uses of a variable are ordered in the same way, and so count as checks. Other control inputs
//! change no result.

use std::collections::{HashMap, HashSet};

use super::body::{Body, Port, control_inputs, data_inputs, op_name};
use super::proto::{Attribute, Function, Node};

/// The `Switch` that an `Assert` takes its condition from.
pub struct Guard<'a> {
    pub condition: Port<'a>,
    pub predicate: Port<'a>,
    /// The value of the predicate for which the `Assert` runs.
    pub runs_if: bool,
}

/// The names of the `functions` that hold a check, or call one that does.
pub fn checking_functions<'a>(functions: &HashMap<&'a str, &'a Function>) -> HashSet<&'a str> {
    let mut callers: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut pending = Vec::new();
    for (&name, function) in functions {
        for node in &function.nodes {
            if is_check(node, &HashSet::new()) {
                pending.push(name);
            }
            for callee in callees(node) {
                callers.entry(callee).or_default().push(name);
            }
        }
    }
    let mut checking = HashSet::new();
    while let Some(name) = pending.pop() {
        if checking.insert(name) {
            pending.extend(callers.remove(name).unwrap_or_default());
        }
    }
    checking
}

/// Whether `node` may stop a run or uses a variable, by itself or through one of `checking_functions`.
pub fn is_check(node: &Node, checking_functions: &HashSet<&str>) -> bool {
    matches!(node.op.as_str(), "Assert" | "CheckNumerics")
        || node.op.ends_with("VariableOp")
        || node.op.starts_with("Resource")
        || callees(node).any(|callee| checking_functions.contains(callee))
}

/// The functions that `node` may call. Its op can be one too.
fn callees(node: &Node) -> impl Iterator<Item = &str> {
    let named = node.attributes.iter().filter_map(|entry| match node.attribute(&entry.name)? {
        Attribute::Function(function) => Some(function.name.as_str()),
        _ => None,
    });
    named.chain([node.op.as_str()])
}

impl<'a> Body<'a> {
    /// The checks that are among the nodes called `names`, or that those only pass on.
    pub fn checks_behind(&self, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        if self.checks.is_empty() {
            return Vec::new();
        }
        let mut pending = Vec::from_iter(names);
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(name) = pending.pop() {
            let Some(node) = self.node(name) else { continue };
            if !seen.insert(name) {
                continue;
            }
            if self.checks.contains(name) {
                found.push(name);
            } else if matches!(op_name(node), "Identity" | "IdentityN" | "Merge" | "NoOp") {
                pending.extend(data_inputs(node).map(|port| port.node).chain(control_inputs(node)));
            }
        }
        found
    }

    /// The guard of `node`, if that is an `Assert` whose condition enters its branch from outside.
    pub fn guard(&self, node: &'a Node) -> Option<Guard<'a>> {
        if node.op != "Assert" {
            return None;
        }
        let (switch, port) = self.past_identities(data_inputs(node).next()?)?;
        if op_name(switch) != "Switch" || self.source(switch, "LoopCond").is_some() {
            return None;
        }
        let mut inputs = data_inputs(switch);
        Some(Guard {
            condition: inputs.next()?,
            predicate: inputs.next()?,
            runs_if: port.index == 1,
        })
    }

    /// The text that the `Assert` `node` would print first, if that is a constant.
    pub fn assertion_text(&self, node: &'a Node) -> Option<String> {
        let (constant, _) = self.past_identities(data_inputs(node).nth(1)?)?;
        let Attribute::Tensor(tensor) = constant.attribute("value")? else { return None };
        let text = String::from_utf8_lossy(tensor.strings.first()?);
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The node that gives `port` its value, and its own port, behind any `Identity` nodes.
    pub fn past_identities(&self, mut port: Port<'a>) -> Option<(&'a Node, Port<'a>)> {
        // A damaged graph may have a cycle of them.
        for _ in self.nodes() {
            let node = self.node(port.node)?;
            if node.op != "Identity" {
                return Some((node, port));
            }
            port = data_inputs(node).next()?;
        }
        None
    }
}
