//! Views and in-place operators, for a graph whose tensors never change.
//!
//! Each tensor of the program has a slot, and a view's slot knows how it was taken of its parent's.
//! A write to a view rebuilds each parent in turn, up to the tensor that owns the storage. Any other
//! view of that storage is then stale, and is taken again when it is next read. What nobody reads is
//! dead code, so the common `relu_` of a fresh tensor costs nothing.

use std::collections::{HashMap, HashSet};

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;
use serde_json::Value as Json;

use super::node::Node;
use super::ops::{self, Aliasing, Operator};
use super::schema::{self, items, text};
use crate::builder::{Builder, END, extents};
use crate::refusal::Result;

#[derive(Clone, Copy, PartialEq)]
pub struct Slot(usize);

#[derive(Default)]
pub struct Memory<'a> {
    slots: Vec<Contents<'a>>,
}

struct Contents<'a> {
    value: Value,
    /// The slot that owns the storage.
    owner: Slot,
    /// How many writes the storage had seen when `value` was right.
    version: usize,
    view: Option<View<'a>>,
}

/// Result `output` of `operator`, on the tensor in `parent`.
#[derive(Clone)]
pub struct View<'a> {
    pub parent: Slot,
    pub operator: &'static Operator,
    pub node: Node<'a>,
    pub output: usize,
}

impl<'a> Memory<'a> {
    pub fn add(&mut self, value: Value, view: Option<View<'a>>) -> Slot {
        let slot = Slot(self.slots.len());
        let owner = view.as_ref().map_or(slot, |view| self.slots[view.parent.0].owner);
        let version = self.slots.get(owner.0).map_or(0, |owner| owner.version);
        self.slots.push(Contents { value, owner, version, view });
        slot
    }

    pub fn read(&mut self, b: &mut Builder, slot: Slot) -> Result<Value> {
        let version = self.slots[self.slots[slot.0].owner.0].version;
        let (mut stale, mut current) = (Vec::new(), slot);
        while let Contents { version: own, view: Some(view), .. } = &self.slots[current.0]
            && *own != version
        {
            stale.push((current, view.clone()));
            current = view.parent;
        }
        let mut value = self.slots[current.0].value;
        for (slot, view) in stale.into_iter().rev() {
            value = view.take(b, value)?;
            (self.slots[slot.0].value, self.slots[slot.0].version) = (value, version);
        }
        Ok(value)
    }

    pub fn write(&mut self, b: &mut Builder, slot: Slot, value: Value) -> Result<()> {
        let mut changed = vec![(slot, value)];
        while let Some(&(child, new)) = changed.last()
            && let Some(view) = self.slots[child.0].view.clone()
        {
            let old = self.read(b, view.parent)?;
            changed.push((view.parent, view.put(b, old, new)?));
        }
        let version = self.slots[self.slots[slot.0].owner.0].version + 1;
        for (slot, value) in changed {
            (self.slots[slot.0].value, self.slots[slot.0].version) = (value, version);
        }
        Ok(())
    }
}

impl View<'_> {
    fn take(&self, b: &mut Builder, parent: Value) -> Result<Value> {
        Ok(self.operator.apply(b, &self.node.on(parent))?[self.output])
    }

    /// `parent`, with `new` in the place of this view.
    fn put(&self, b: &mut Builder, parent: Value, new: Value) -> Result<Value> {
        match self.operator.particulars.aliasing {
            Aliasing::Reshape | Aliasing::ReshapeOrCopy => Ok(b.reshape_like(new, parent)),
            Aliasing::Part(put) => put(b, &self.node.on(parent), new),
            _ => put_anywhere(b, parent, new, |b, positions| self.take(b, positions)),
        }
    }
}

/// `parent`, with `new` in the place of the view that `take` gives. The same view of the elements'
/// positions says where each goes.
pub fn put_anywhere(
    b: &mut Builder,
    parent: Value,
    new: Value,
    take: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<Value> {
    let (total, count) = (b.volume(parent, 0, END), b.volume(new, 0, END));
    let positions = b.iota(total);
    let positions = b.reshape_like(positions, parent);
    let chosen = take(b, positions)?;
    let (chosen, new) = (b.reshape(chosen, extents![count]), b.reshape(new, extents![count]));
    let flat = b.reshape(parent, extents![total]);
    let updated = b.scatter(ScatterKind::Replace, flat, chosen, new);
    Ok(b.reshape_like(updated, parent))
}

/// The inputs of `graph` that it may write, directly or through a view.
pub fn written_inputs(graph: &Json) -> HashSet<&str> {
    let mut owners: HashMap<&str, &str> = HashMap::new();
    let mut written = HashSet::new();
    for node in items(&graph["nodes"]) {
        let owner = |name| owners.get(name).copied().unwrap_or(name);
        let arguments: Vec<&str> =
            items(&node["inputs"]).iter().flat_map(|input| schema::names(&input["arg"])).collect();
        for inner in schema::subgraphs(node) {
            let inner_written = written_inputs(inner);
            let parameters = schema::names(&inner["inputs"]);
            let pairs = parameters.iter().rev().zip(arguments.iter().rev());
            written.extend(
                pairs
                    .filter(|(parameter, _)| inner_written.contains(*parameter))
                    .map(|(_, &name)| owner(name)),
            );
        }
        let out = items(&node["inputs"]).iter().filter(|input| input["name"] == "out");
        written.extend(out.flat_map(|input| schema::names(&input["arg"])).map(owner));
        let (Some(found), Some(&first)) = (ops::find(text(&node["target"])), arguments.first())
        else {
            continue;
        };
        let first = owner(first);
        if found.is_in_place {
            written.insert(first);
        }
        if found.is_in_place || found.shares_memory(node, graph) {
            owners.extend(schema::names(&node["outputs"]).into_iter().map(|name| (name, first)));
        }
    }
    written
}
