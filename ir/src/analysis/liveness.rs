//! Where each value may still be used.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use crate::{Block, Module, Op, Region, Value};

/// The values that are live at the edges of each block inside a root, and their last uses.
///
/// A use inside a region counts as a use by the op that owns the region. So a value from outside is
/// live throughout that op, however often the region runs.
pub struct Liveness {
    live_in: FxHashSet<(Block, Value)>,
    live_out: FxHashSet<(Block, Value)>,
    /// The last op of each block that uses each value, itself or in its regions.
    last_uses: FxHashMap<(Block, Value), Op>,
    /// The values that each region uses from outside itself.
    captures: FxHashSet<(Region, Value)>,
}

impl Analysis for Liveness {
    fn compute(module: &Module, root: Op) -> Liveness {
        let ops = module.walk(root);
        let mut predecessors: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
        for block in ops.iter().flat_map(|&op| module.inner_blocks(op)) {
            for &successor in module.block_successors(block) {
                predecessors.entry(successor).or_default().push(block);
            }
        }
        let mut liveness = Liveness {
            live_in: FxHashSet::default(),
            live_out: FxHashSet::default(),
            last_uses: FxHashMap::default(),
            captures: FxHashSet::default(),
        };
        for &op in &ops[1..] {
            for &value in module.operands(op) {
                liveness.add_use(module, root, op, value, &predecessors);
            }
        }
        liveness
    }
}

impl Liveness {
    /// Whether `value`, which is defined elsewhere, may be used from the start of `block` on.
    pub fn is_live_in(&self, block: Block, value: Value) -> bool {
        self.live_in.contains(&(block, value))
    }

    /// Whether `value` may be used after `block` has ended.
    pub fn is_live_out(&self, block: Block, value: Value) -> bool {
        self.live_out.contains(&(block, value))
    }

    /// The op of `block` after which `value` is dead, unless it is unused there or lives on.
    pub fn last_use(&self, block: Block, value: Value) -> Option<Op> {
        if self.is_live_out(block, value) {
            return None;
        }
        self.last_uses.get(&(block, value)).copied()
    }

    /// Uses must be added in the order of printing.
    fn add_use(
        &mut self,
        module: &Module,
        root: Op,
        user: Op,
        value: Value,
        predecessors: &FxHashMap<Block, Vec<Block>>,
    ) {
        let home = module.defining_block(value);
        let home_region = home.and_then(|block| module.parent_region(block));
        for holder in module.ancestors(user).take_while(|&op| op != root) {
            let block = module.parent_block(holder).expect("it is inside the root");
            self.last_uses.insert((block, value), holder);

            // The value is live on every path back from here to its definition.
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                if Some(block) == home || !self.live_in.insert((block, value)) {
                    continue;
                }
                for &predecessor in predecessors.get(&block).into_iter().flatten() {
                    self.live_out.insert((predecessor, value));
                    pending.push(predecessor);
                }
            }

            let region = module.parent_region(block).expect("it is inside the root");
            if Some(region) == home_region {
                return;
            }
            // The region may run again.
            if self.captures.insert((region, value)) {
                for &block in module.blocks(region) {
                    self.live_in.insert((block, value));
                    self.live_out.insert((block, value));
                }
            }
        }
    }
}
