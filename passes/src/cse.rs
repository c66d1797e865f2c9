//! `--cse`: common subexpression elimination.
//!
//! It walks each region down its dominator tree, with a table of the ops that dominate the present
//! one. An op that only reads memory is entered with the number of its *epoch*: a run of ops in one
//! block during which nothing is written. So two loads match only if no store lies between them.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rt_ir::analysis::{Dominance, Effects};
use rt_ir::{Block, Module, Op, Region, Result, Traits};
use rustc_hash::FxHasher;

use crate::{Pass, PassContext, PassInfo};

/// `--cse`.
pub const CSE: PassInfo = PassInfo {
    name: "cse",
    doc: "Eliminates common subexpressions.\n\n\
          A pure op without regions is replaced by an equal one that dominates it, also across \
          blocks and into regions that are not isolated. The operands of a commutative op match \
          in either order. An op that only reads memory is replaced by an equal one in its block, \
          if nothing between them may write. Ops that are already unused are erased.",
    options: &[],
    create: |_| Ok(Box::new(Cse)),
};

struct Cse;

impl Pass for Cse {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let dominance = cx.analysis::<Dominance>(module, root);
        let effects = cx.analysis::<Effects>(module, root);
        Available::new(&dominance, &effects).visit_regions(module, root);
        cx.preserve(module, root, dominance);
        Ok(())
    }
}

/// The ops that dominate the one being visited, and that it could be replaced by.
struct Available<'a> {
    dominance: &'a Dominance,
    effects: &'a Effects,
    table: HashTable<Candidate>,
    /// The table's entries in the order they came, so that a scope can take its own out again.
    log: Vec<Candidate>,
    /// It starts at 1, since pure ops have 0.
    epoch: u32,
}

/// The hash is kept, so that growing the table and most failed comparisons need not touch the op.
#[derive(Clone, Copy)]
struct Candidate {
    hash: u32,
    epoch: u32,
    op: Op,
}

impl Candidate {
    /// The table takes its buckets from the low bits and its tags from the high ones.
    fn wide_hash(&self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.hash)
    }
}

impl<'a> Available<'a> {
    fn new(dominance: &'a Dominance, effects: &'a Effects) -> Available<'a> {
        Available { dominance, effects, table: HashTable::new(), log: Vec::new(), epoch: 1 }
    }

    fn visit_regions(&mut self, module: &mut Module, op: Op) {
        // Nothing says that an unregistered op's regions may use values from outside.
        let is_isolated =
            module.has_traits(op, Traits::ISOLATED) || module.kind(op).info().is_none();
        for region in module.regions(op).to_vec() {
            if is_isolated {
                Available::new(self.dominance, self.effects).visit_region(module, region);
            } else {
                let outer = self.log.len();
                self.visit_region(module, region);
                self.forget_since(outer);
            }
        }
    }

    /// Visits the blocks of `region` down their dominator tree.
    fn visit_region(&mut self, module: &mut Module, region: Region) {
        let Some(&entry) = module.blocks(region).first() else { return };
        let mut pending = vec![(entry, self.log.len())];
        while let Some((block, dominating)) = pending.pop() {
            self.forget_since(dominating);
            self.visit_block(module, block);
            pending.extend(
                self.dominance.children(block).iter().map(|&child| (child, self.log.len())),
            );
        }
    }

    fn visit_block(&mut self, module: &mut Module, block: Block) {
        self.epoch += 1;
        let mut next = module.ops(block).next();
        while let Some(op) = next {
            next = module.next_op(op);
            if self.effects.of(op).may_write() {
                self.epoch += 1;
            }
            if module.is_dead(op) {
                module.erase(op);
            } else if !module.regions(op).is_empty() {
                let outer = self.epoch;
                self.visit_regions(module, op);
                // What the regions added has been forgotten, so their epochs can be used again.
                self.epoch = outer;
            } else if let Some(earlier) = self.find_or_add(module, op) {
                for (old, new) in module.results(op).zip(module.results(earlier)) {
                    module.replace_uses(old, new);
                }
                module.erase(op);
            }
        }
    }

    fn find_or_add(&mut self, module: &Module, op: Op) -> Option<Op> {
        let epoch = if module.has_traits(op, Traits::TERMINATOR) {
            return None;
        } else if module.has_traits(op, Traits::PURE) {
            0
        } else if self.effects.of(op).only_reads() {
            self.epoch
        } else {
            return None;
        };
        let new = Candidate { hash: hash(module, op, epoch), epoch, op };
        let is_equal = |old: &Candidate| {
            old.hash == new.hash && old.epoch == epoch && are_equal(module, old.op, op)
        };
        match self.table.entry(new.wide_hash(), is_equal, Candidate::wide_hash) {
            Entry::Occupied(old) => return Some(old.get().op),
            Entry::Vacant(slot) => slot.insert(new),
        };
        self.log.push(new);
        None
    }

    fn forget_since(&mut self, length: usize) {
        for gone in self.log.drain(length..) {
            if let Ok(entry) = self.table.find_entry(gone.wide_hash(), |other| other.op == gone.op)
            {
                entry.remove();
            }
        }
    }
}

fn hash(module: &Module, op: Op, epoch: u32) -> u32 {
    let mut hasher = FxHasher::default();
    (epoch, module.op_name(op), module.properties(op), module.attributes(op)).hash(&mut hasher);
    module.results(op).for_each(|result| module.ty(result).hash(&mut hasher));
    match *module.operands(op) {
        [a, b] if module.has_traits(op, Traits::COMMUTATIVE) => {
            [a.min(b), a.max(b)].hash(&mut hasher)
        }
        ref operands => operands.hash(&mut hasher),
    }
    hasher.finish() as u32
}

fn are_equal(module: &Module, first: Op, second: Op) -> bool {
    let types = |op| module.results(op).map(|result| module.ty(result));
    let have_same_operands = match (module.operands(first), module.operands(second)) {
        ([a, b], [c, d]) if (a, b) == (d, c) => {
            a == b || module.has_traits(first, Traits::COMMUTATIVE)
        }
        (first, second) => first == second,
    };
    have_same_operands
        && module.op_name(first) == module.op_name(second)
        && module.properties(first) == module.properties(second)
        && module.attributes(first) == module.attributes(second)
        && types(first).eq(types(second))
}
