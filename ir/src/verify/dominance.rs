//! Every value is defined before it is used, and no use crosses into an isolated op.

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::{Block, Diagnostic, Module, Op, Region, Result, Traits, Value, ValueDef};

pub struct Checker<'m> {
    module: &'m Module,
    root: Op,
    /// Each op's place in the order of printing, from the op with the index `first`. Verifying one
    /// function of many must not cost a table for them all.
    order: Vec<u32>,
    first: usize,
    /// When a walk of its region's dominator tree enters and leaves each block, in regions of
    /// several. A block that cannot be reached has `None`.
    intervals: FxHashMap<Block, Option<(u32, u32)>>,
}

impl<'m> Checker<'m> {
    /// A checker for `ops`, which are `root` and all inside it.
    pub fn new(module: &'m Module, root: Op, ops: &[Op]) -> Checker<'m> {
        let indices = ops.iter().map(|op| op.index());
        let (first, last) = (indices.clone().min().unwrap_or(0), indices.max().unwrap_or(0));
        let mut order = vec![0; last - first + 1];
        for (position, op) in ops.iter().enumerate() {
            order[op.index() - first] = position as u32;
        }
        let mut checker = Checker { module, root, order, first, intervals: FxHashMap::default() };
        for &region in ops.iter().flat_map(|&op| module.regions(op)) {
            if module.blocks(region).len() > 1 {
                checker.number_blocks(region);
            }
        }
        checker
    }

    /// Checks the operands of `op`.
    pub fn check(&self, op: Op) -> Result<()> {
        let module = self.module;
        // As upstream, say nothing of code that cannot run.
        let is_dead = |block| self.intervals.get(&block) == Some(&None);
        if op == self.root || module.parent_block(op).is_some_and(is_dead) {
            return Ok(());
        }
        for (index, &value) in module.operands(op).iter().enumerate() {
            let Err(fault) = self.check_use(op, value) else { continue };
            let name = module.written_name(value);
            let name =
                name.map_or_else(|| format!("operand #{index}"), |name| format!("`%{name}`"));
            let error = match fault {
                Fault::Dominance => Diagnostic::error(
                    "verify::dominance",
                    format!("{name} does not dominate this use"),
                ),
                Fault::Erased => Diagnostic::error(
                    "verify::dominance",
                    format!("the op that defined {name} is gone"),
                ),
                Fault::Isolation(wall) => Diagnostic::error(
                    "verify::isolation",
                    format!(
                        "`{}` cannot use {name}, which is defined outside it",
                        module.op_name(wall)
                    ),
                ),
            };
            return Err(error
                .with_label(module.operand_location(op, index), "used here")
                .with_label(module.value_location(value), "defined here"));
        }
        Ok(())
    }

    fn check_use(&self, user: Op, value: Value) -> Result<(), Fault> {
        let module = self.module;
        let (definer, home) = match module.def(value) {
            ValueDef::Result(op, _) if module.is_erased(op) => return Err(Fault::Erased),
            ValueDef::Result(op, _) => (Some(op), module.parent_block(op).ok_or(Fault::Erased)?),
            ValueDef::Argument(block, _) => (None, block),
        };
        let region = module.parent_region(home).ok_or(Fault::Dominance)?;
        // The op that holds the use, in the region of the definition.
        let mut holder = user;
        let block = loop {
            let block = module.parent_block(holder).ok_or(Fault::Dominance)?;
            if module.parent_region(block) == Some(region) {
                break block;
            }
            holder = module.block_owner(block).ok_or(Fault::Dominance)?;
            if module.has_traits(holder, Traits::ISOLATED) {
                return Err(Fault::Isolation(holder));
            }
            if holder == self.root && module.parent_block(holder).is_some() {
                return Ok(());
            }
        };
        let dominates = if block == home {
            let place = |op: Op| self.order[op.index() - self.first];
            definer.is_none_or(|definer| place(definer) < place(holder)) || self.is_graph(region)
        } else {
            match (self.intervals[&home], self.intervals[&block]) {
                (Some(outer), Some(inner)) => outer.0 < inner.0 && inner.1 < outer.1,
                (_, inner) => inner.is_none(),
            }
        };
        if dominates { Ok(()) } else { Err(Fault::Dominance) }
    }

    /// Whether the order of the ops in `region` does not matter, or might not.
    fn is_graph(&self, region: Region) -> bool {
        let info = self.module.region_owner(region).and_then(|op| self.module.kind(op).info());
        self.module.blocks(region).len() == 1
            && info.is_none_or(|info| info.traits.contains(Traits::GRAPH_REGIONS))
    }

    fn number_blocks(&mut self, region: Region) {
        let module = self.module;
        let blocks = module.blocks(region);
        let mut flow = DiGraph::<(), ()>::new();
        let nodes: FxHashMap<_, _> = blocks.iter().map(|&b| (b, flow.add_node(()))).collect();
        let mut tree = flow.clone();
        for block in blocks {
            let targets = module.last_op(*block).map_or(&[][..], |last| module.successors(last));
            flow.extend_with_edges(
                targets.iter().filter_map(|t| Some((nodes[block], *nodes.get(t)?))),
            );
        }
        let entry = NodeIndex::new(0);
        let dominators = dominators::simple_fast(&flow, entry);
        let parents =
            flow.node_indices().filter_map(|n| Some((dominators.immediate_dominator(n)?, n)));
        tree.extend_with_edges(parents);

        self.intervals.extend(blocks.iter().map(|&block| (block, None)));
        let mut pending = vec![(entry, None)];
        let mut clock = 0;
        while let Some((node, entered)) = pending.pop() {
            clock += 1;
            match entered {
                Some(entered) => {
                    _ = self.intervals.insert(blocks[node.index()], Some((entered, clock)))
                }
                None => {
                    pending.push((node, Some(clock)));
                    pending.extend(tree.neighbors(node).map(|child| (child, None)));
                }
            }
        }
    }
}

enum Fault {
    Dominance,
    Erased,
    Isolation(Op),
}
