//! `--cse`.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::DiGraph;
use rt_ir::{Block, Module, Op, Region, Result, Traits};
use rustc_hash::{FxHashMap, FxHasher};

use crate::dce::is_dead;
use crate::{Pass, PassContext, PassInfo};

/// `--cse`.
pub const CSE: PassInfo = PassInfo {
    name: "cse",
    doc: "Eliminates common subexpressions.\n\n\
          A pure op without regions is replaced by an equal one that dominates it, also across \
          blocks and into regions that are not isolated. The operands of a commutative op match \
          in either order. Ops that are already unused are erased.",
    options: &[],
    create: |_| Ok(Box::new(Cse)),
};

struct Cse;

impl Pass for Cse {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        Available::default().visit_regions(module, root);
        Ok(())
    }
}

/// The pure ops that dominate the one being visited.
#[derive(Default)]
struct Available {
    table: HashTable<Candidate>,
    /// The table's entries in the order they came, so that a scope can take its own out again.
    log: Vec<Candidate>,
}

/// The hash is kept, so that growing the table and most failed comparisons need not touch the op.
#[derive(Clone, Copy)]
struct Candidate {
    hash: u32,
    op: Op,
}

impl Candidate {
    /// The table takes its buckets from the low bits and its tags from the high ones.
    fn wide_hash(&self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.hash)
    }
}

impl Available {
    fn visit_regions(&mut self, module: &mut Module, op: Op) {
        // Nothing says that an unregistered op's regions may use values from outside.
        let is_isolated =
            module.has_traits(op, Traits::ISOLATED) || module.kind(op).info().is_none();
        for region in module.regions(op).to_vec() {
            if is_isolated {
                Available::default().visit_region(module, region);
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
        let children = dominator_tree(module, region);
        let mut pending = vec![(entry, self.log.len())];
        while let Some((block, dominating)) = pending.pop() {
            self.forget_since(dominating);
            self.visit_block(module, block);
            let children = children.get(&block).into_iter().flatten();
            pending.extend(children.map(|&child| (child, self.log.len())));
        }
    }

    fn visit_block(&mut self, module: &mut Module, block: Block) {
        let mut next = module.ops(block).next();
        while let Some(op) = next {
            next = module.next_op(op);
            if is_dead(module, op) {
                module.erase(op);
            } else if !module.regions(op).is_empty() {
                self.visit_regions(module, op);
            } else if let Some(earlier) = self.find_or_add(module, op) {
                for (old, new) in module.results(op).zip(module.results(earlier)) {
                    module.replace_uses(old, new);
                }
                module.erase(op);
            }
        }
    }

    fn find_or_add(&mut self, module: &Module, op: Op) -> Option<Op> {
        if module.kind(op).traits() & (Traits::PURE | Traits::TERMINATOR) != Traits::PURE {
            return None;
        }
        let new = Candidate { hash: hash(module, op), op };
        let is_equal = |old: &Candidate| old.hash == new.hash && are_equal(module, old.op, op);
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

/// The blocks that each block of `region` immediately dominates.
fn dominator_tree(module: &Module, region: Region) -> FxHashMap<Block, Vec<Block>> {
    let mut children: FxHashMap<_, Vec<_>> = FxHashMap::default();
    let blocks @ [_, _, ..] = module.blocks(region) else { return children };
    let mut flow = DiGraph::<Block, ()>::new();
    let nodes: FxHashMap<_, _> =
        blocks.iter().map(|&block| (block, flow.add_node(block))).collect();
    for block in blocks {
        for successor in module.last_op(*block).map_or(&[][..], |last| module.successors(last)) {
            flow.add_edge(nodes[block], nodes[successor], ());
        }
    }
    let dominators = simple_fast(&flow, nodes[&blocks[0]]);
    for block in blocks {
        if let Some(parent) = dominators.immediate_dominator(nodes[block]) {
            children.entry(flow[parent]).or_default().push(*block);
        }
    }
    children
}

fn hash(module: &Module, op: Op) -> u32 {
    let mut hasher = FxHasher::default();
    (module.op_name(op), module.properties(op), module.attributes(op)).hash(&mut hasher);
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
