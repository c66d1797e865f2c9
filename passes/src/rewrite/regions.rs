//! Simplifying the control-flow graph of a region, whatever ops it branches with.

use rt_ir::interfaces::Branch;
use rt_ir::{Block, Module, Op, Place, Region, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

/// Simplifies the regions of `ops`, and gives whether any changed.
pub(super) fn simplify(module: &mut Module, ops: &[Op]) -> bool {
    for_each_graph(module, ops, |module, region| {
        remove_unreachable(module, region)
            | merge_blocks(module, region)
            | remove_unused_arguments(module, region)
    })
}

/// Removes the blocks inside `root` that no path from their region's entry reaches.
pub(crate) fn remove_unreachable_blocks(module: &mut Module, root: Op) {
    for_each_graph(module, &module.walk(root), remove_unreachable);
}

/// Calls `change` on each region of `ops` that has several blocks.
fn for_each_graph(
    module: &mut Module,
    ops: &[Op],
    change: fn(&mut Module, Region) -> bool,
) -> bool {
    let mut has_changed = false;
    for &op in ops {
        // An unregistered op may enter its regions anywhere.
        if module.regions(op).is_empty() || module.is_erased(op) || module.kind(op).info().is_none()
        {
            continue;
        }
        for region in module.regions(op).to_vec() {
            if module.blocks(region).len() > 1 {
                has_changed |= change(module, region);
            }
        }
    }
    has_changed
}

fn remove_unreachable(module: &mut Module, region: Region) -> bool {
    let mut reached = FxHashSet::default();
    let mut pending = vec![module.entry_block(region)];
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(module.block_successors(block));
        }
    }
    let mut unreached = module.blocks(region).to_vec();
    unreached.retain(|block| !reached.contains(block));
    module.erase_blocks(region, &unreached);
    !unreached.is_empty()
}

/// The edges into each block: a terminator, and the number of its successor.
fn incoming_edges(module: &Module, region: Region) -> FxHashMap<Block, Vec<(Op, usize)>> {
    let mut edges: FxHashMap<Block, Vec<_>> = FxHashMap::default();
    for terminator in module.blocks(region).iter().filter_map(|&block| module.last_op(block)) {
        for (number, &successor) in module.successors(terminator).iter().enumerate() {
            edges.entry(successor).or_default().push((terminator, number));
        }
    }
    edges
}

/// Appends to each block the one that it jumps to, if nothing else leads there.
fn merge_blocks(module: &mut Module, region: Region) -> bool {
    let edges = incoming_edges(module, region);
    let mut merged = Vec::new();
    for block in module.blocks(region).to_vec() {
        while let Some(jump) = module.last_op(block)
            && let &[next] = module.successors(jump)
            && next != block
            && edges[&next].len() == 1
            && module.has_traits(jump, Traits::PURE)
            && let Some(branch) = module.interface::<dyn Branch>(jump)
        {
            let arguments = module.operands(jump)[branch.forwarded_operands(0)].to_vec();
            module.erase(jump);
            module.move_ops(next, Place::End(block), &arguments);
            merged.push(next);
        }
    }
    module.erase_blocks(region, &merged);
    !merged.is_empty()
}

fn remove_unused_arguments(module: &mut Module, region: Region) -> bool {
    let edges = incoming_edges(module, region);
    let mut has_changed = false;
    let later_blocks = module.blocks(region)[1..].to_vec();
    for block in later_blocks {
        let unused: Vec<bool> =
            module.arguments(block).iter().map(|&it| !module.is_used(it)).collect();
        let is_known =
            |&(terminator, _): &(Op, usize)| module.interface::<dyn Branch>(terminator).is_some();
        if !unused.contains(&true) || !edges[&block].iter().all(is_known) {
            continue;
        }
        for &(terminator, number) in &edges[&block] {
            let branch = module.interface::<dyn Branch>(terminator).expect("that was checked");
            let forwarded = branch.forwarded_operands(number);
            module.remove_operands(terminator, |index| {
                forwarded.contains(&index) && unused[index - forwarded.start]
            });
        }
        module.remove_arguments(block, |index| unused[index]);
        has_changed = true;
    }
    has_changed
}
