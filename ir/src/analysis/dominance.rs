//! Which blocks and ops are passed on every path to which others.

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::Analysis;
use crate::{Block, Module, Op, Region, Traits, Value, ValueDef};

/// The dominator tree of every region inside a root, and the order of the ops in each block.
///
/// A query takes time in proportion to the nesting depth. The result stays right when ops are
/// erased, but does not know ops that are created or moved later.
pub struct Dominance {
    /// Each op's place in the order of printing, from the op with the index `first_op`. One
    /// function of many must not cost a table for them all.
    order: Vec<u32>,
    first_op: usize,
    /// The blocks of the regions that have several.
    nodes: FxHashMap<Block, Node>,
}

#[derive(Default)]
struct Node {
    parent: Option<Block>,
    children: Vec<Block>,
    /// When a walk of the tree enters and leaves the block, unless it cannot be reached.
    interval: Option<(u32, u32)>,
}

impl Analysis for Dominance {
    fn compute(module: &Module, root: Op) -> Dominance {
        Dominance::of_ops(module, &module.walk(root))
    }
}

impl Dominance {
    /// For `ops`, which are a root and all inside it, in the order of printing.
    pub(crate) fn of_ops(module: &Module, ops: &[Op]) -> Dominance {
        let indices = ops.iter().map(|op| op.index());
        let first_op = indices.clone().min().unwrap_or(0);
        let mut order = vec![0; indices.max().unwrap_or(0) - first_op + 1];
        for (position, op) in ops.iter().enumerate() {
            order[op.index() - first_op] = position as u32;
        }
        let mut dominance = Dominance { order, first_op, nodes: FxHashMap::default() };
        for &region in ops.iter().flat_map(|&op| module.regions(op)) {
            if module.blocks(region).len() > 1 {
                dominance.add_tree(module, region);
            }
        }
        dominance
    }

    /// Whether some path leads to `block` from the entry of its region.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes.get(&block).is_none_or(|node| node.interval.is_some())
    }

    /// The nearest other block of its region that dominates `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes.get(&block)?.parent
    }

    /// The blocks whose immediate dominator is `block`, in the order of their region.
    pub fn children(&self, block: Block) -> &[Block] {
        self.nodes.get(&block).map_or(&[], |node| &node.children)
    }

    /// Whether every path to `block` passes `dominator`, which is in the same region. A block
    /// dominates itself, and everything dominates a block that cannot be reached.
    pub fn block_dominates(&self, dominator: Block, block: Block) -> bool {
        let interval = |block| self.nodes.get(&block).and_then(|node| node.interval);
        match (interval(dominator), interval(block)) {
            _ if dominator == block => true,
            (Some(outer), Some(inner)) => outer.0 < inner.0 && inner.1 < outer.1,
            _ => !self.is_reachable(block),
        }
    }

    /// Whether `first` has always ended when `second` starts. Both are inside the root.
    pub fn op_dominates(&self, module: &Module, first: Op, second: Op) -> bool {
        module
            .parent_block(first)
            .is_some_and(|home| self.reaches(module, home, Some(first), second))
    }

    /// Whether `value` is always defined when `op` starts. Both are inside the root.
    pub fn value_dominates(&self, module: &Module, value: Value, op: Op) -> bool {
        match module.def(value) {
            ValueDef::Result(definer, _) => self.op_dominates(module, definer, op),
            ValueDef::Argument(block, _) => self.reaches(module, block, None, op),
        }
    }

    /// Whether the point after `definer`, or else the start of `home`, dominates `op`.
    fn reaches(&self, module: &Module, home: Block, definer: Option<Op>, op: Op) -> bool {
        let Some(region) = module.parent_region(home) else { return false };
        for holder in module.ancestors(op) {
            let Some(block) = module.parent_block(holder) else { return false };
            if block == home {
                let place = |op: Op| self.order[op.index() - self.first_op];
                let is_earlier = definer.is_none_or(|definer| place(definer) < place(holder));
                return is_earlier || is_graph_region(module, region);
            }
            if module.parent_region(block) == Some(region) {
                return self.block_dominates(home, block);
            }
        }
        false
    }

    fn add_tree(&mut self, module: &Module, region: Region) {
        let blocks = module.blocks(region);
        let mut flow = DiGraph::<(), ()>::new();
        let indices: FxHashMap<_, _> = blocks.iter().map(|&it| (it, flow.add_node(()))).collect();
        for &block in blocks {
            self.nodes.insert(block, Node::default());
            // In IR that is being verified, a branch may leave its region.
            for &target in module.block_successors(block).iter().filter_map(|it| indices.get(it)) {
                flow.add_edge(indices[&block], target, ());
            }
        }
        let dominators = dominators::simple_fast(&flow, NodeIndex::new(0));
        for &block in blocks {
            if let Some(parent) = dominators.immediate_dominator(indices[&block]) {
                let parent = blocks[parent.index()];
                self.nodes.entry(block).or_default().parent = Some(parent);
                self.nodes.entry(parent).or_default().children.push(block);
            }
        }

        let mut pending = vec![(blocks[0], None)];
        let mut clock = 0;
        while let Some((block, entered)) = pending.pop() {
            clock += 1;
            let node = self.nodes.entry(block).or_default();
            if let Some(entered) = entered {
                node.interval = Some((entered, clock));
            } else {
                pending.push((block, Some(clock)));
                pending.extend(node.children.iter().map(|&child| (child, None)));
            }
        }
    }
}

/// Whether the order of the ops in `region` does not matter, or might not.
pub(super) fn is_graph_region(module: &Module, region: Region) -> bool {
    let info = module.region_owner(region).and_then(|op| module.kind(op).info());
    module.blocks(region).len() == 1
        && info.is_none_or(|info| info.traits.contains(Traits::GRAPH_REGIONS))
}
