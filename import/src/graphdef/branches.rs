//! Branches in their dataflow form, whose condition only a run can tell.
//!
//! A `Switch` sends its input to one of two outputs, and a `Merge` takes whichever input is live.
//! The nodes between them are put off. When a `Merge` is read, each side is built in its own region
//! of a `graph.if`, as if the condition were known.

use std::collections::HashMap;

use rt_ir::Value;

use super::body::{Body, Port, data_inputs, op_name};
use super::proto::Node;

/// The nodes of one scope that have been put off.
#[derive(Default)]
pub struct Postponed<'a> {
    places: HashMap<&'a str, Place>,
    /// The merges and checks, each with its branch's predicate.
    ends: Vec<(Value, &'a Node)>,
}

/// Where a node is in the outermost branch around it.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Switch { predicate: Value },
    Inside { predicate: Value, side: bool },
    Merge { predicate: Value },
}

impl<'a> Postponed<'a> {
    pub fn add_switch(&mut self, switch: &'a Node, predicate: Value) {
        self.places.insert(&switch.name, Place::Switch { predicate });
    }

    /// Puts `node` off, if it is in a branch or ends one. Gives whether it did.
    pub fn add(&mut self, body: &Body<'a>, node: &'a Node) -> bool {
        let is_merge = op_name(node) == "Merge";
        let ports = if is_merge { data_inputs(node).collect() } else { body.conditions(node) };
        let sides = Vec::from_iter(ports.into_iter().filter_map(|port| self.side(port)));
        let Some(&(predicate, side)) = sides.first() else { return false };
        let is_end = is_merge && sides.contains(&(predicate, !side));
        self.places.insert(
            &node.name,
            if is_end { Place::Merge { predicate } } else { Place::Inside { predicate, side } },
        );
        if is_end || body.checks.contains(node.name.as_str()) {
            self.ends.push((predicate, node));
        }
        true
    }

    /// The predicate under which `port` is live, and the value that it must have.
    fn side(&self, port: Port) -> Option<(Value, bool)> {
        match *self.places.get(port.node)? {
            Place::Switch { predicate } => Some((predicate, port.index == 1)),
            Place::Inside { predicate, side } => Some((predicate, side)),
            Place::Merge { .. } => None,
        }
    }

    /// The predicate of `name`, if that is a merge which has been put off.
    pub fn awaited_by(&self, name: &str) -> Option<Value> {
        match *self.places.get(name)? {
            Place::Merge { predicate } => Some(predicate),
            _ => None,
        }
    }

    /// The predicate of any branch that is still to be built.
    pub fn next_predicate(&self) -> Option<Value> {
        self.ends.first().map(|&(predicate, _)| predicate)
    }

    /// Removes the merges and checks of `predicate`, for building.
    pub fn take_ends(&mut self, predicate: Value) -> Vec<&'a Node> {
        let ends = Vec::from_iter(
            self.ends.extract_if(.., |(own, _)| *own == predicate).map(|(_, node)| node),
        );
        for merge in ends.iter().filter(|node| op_name(node) == "Merge") {
            self.places.remove(merge.name.as_str());
        }
        ends
    }

    pub fn contains(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }
}
