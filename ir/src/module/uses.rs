//! Operands, threaded into a doubly linked list for each value.

use std::iter;
use std::ops::Range;

use super::handles::{Slot, Table};
use super::{Module, Op, Value};

/// One use of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The op that uses it.
    pub op: Op,
    /// The operand's position.
    pub index: usize,
}

/// An op's operands are consecutive slots. `values` is kept apart from `links` so that they can
/// be lent as a slice.
#[derive(Clone, Default)]
pub(super) struct Uses {
    values: Vec<Value>,
    links: Table<Slot, Link>,
    heads: Table<Value, Option<Slot>>,
}

#[derive(Clone, Copy)]
struct Link {
    op: Op,
    previous: Option<Slot>,
    next: Option<Slot>,
}

impl Uses {
    pub fn edits(&self) -> u64 {
        self.links.edits()
    }

    pub fn add_value(&mut self) {
        self.heads.push(None);
    }

    pub fn allocate(&mut self, op: Op, operands: &[Value]) -> Range<u32> {
        let start = self.values.len() as u32;
        for &value in operands {
            self.values.push(value);
            let slot = self.links.push(Link { op, previous: None, next: None });
            self.link(slot);
        }
        start..self.values.len() as u32
    }

    pub fn release(&mut self, slots: Range<u32>) {
        for slot in slots {
            self.unlink(Slot::from_index(slot as usize));
        }
    }

    fn set(&mut self, slot: Slot, value: Value) {
        self.unlink(slot);
        self.values[slot.index()] = value;
        self.link(slot);
    }

    fn link(&mut self, slot: Slot) {
        let next = self.heads[self.values[slot.index()]].replace(slot);
        self.links[slot].previous = None;
        self.links[slot].next = next;
        if let Some(next) = next {
            self.links[next].previous = Some(slot);
        }
    }

    fn unlink(&mut self, slot: Slot) {
        let Link { previous, next, .. } = self.links[slot];
        match previous {
            Some(previous) => self.links[previous].next = next,
            None => self.heads[self.values[slot.index()]] = next,
        }
        if let Some(next) = next {
            self.links[next].previous = previous;
        }
    }
}

impl Module {
    /// The operands of `op`.
    #[inline]
    pub fn operands(&self, op: Op) -> &[Value] {
        let slots = &self.ops[op].operands;
        &self.uses.values[slots.start as usize..slots.end as usize]
    }

    /// The uses of `value`, newest first.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + '_ {
        iter::successors(self.uses.heads[value], |&slot| self.uses.links[slot].next).map(|slot| {
            let op = self.uses.links[slot].op;
            Use { op, index: slot.index() - self.ops[op].operands.start as usize }
        })
    }

    /// Whether anything uses `value`.
    pub fn is_used(&self, value: Value) -> bool {
        self.uses.heads[value].is_some()
    }

    /// The use of `value`, if there is exactly one.
    pub fn single_use(&self, value: Value) -> Option<Use> {
        let mut uses = self.uses(value);
        uses.next().filter(|_| uses.next().is_none())
    }

    /// Makes `value` operand `index` of `op`.
    pub fn set_operand(&mut self, op: Op, index: usize, value: Value) {
        let slot = self.ops[op].operands.clone().nth(index).expect("the operand exists");
        self.uses.set(Slot::from_index(slot as usize), value);
    }

    /// Replaces all the operands of `op`.
    pub fn set_operands(&mut self, op: Op, operands: &[Value]) {
        self.uses.release(self.ops[op].operands.clone());
        self.ops[op].operands = self.uses.allocate(op, operands);
    }

    /// Removes the operands of `op` whose positions are `is_removed`. Each must be in an optional or
    /// variadic group.
    pub fn remove_operands(&mut self, op: Op, is_removed: impl Fn(usize) -> bool) {
        crate::definition::shrink_operand_groups(self, op, &is_removed);
        let operands = self.operands(op).iter().enumerate();
        let kept: Vec<Value> =
            operands.filter(|&(index, _)| !is_removed(index)).map(|(_, &value)| value).collect();
        self.set_operands(op, &kept);
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        if old == new {
            return;
        }
        while let Some(slot) = self.uses.heads[old] {
            self.uses.set(slot, new);
        }
    }
}
