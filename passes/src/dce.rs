//! `--dce`.

use rt_ir::{Block, Module, Op, Region, Result, Traits};
use rustc_hash::FxHashSet;

use crate::{Pass, PassContext, PassInfo};

/// `--dce`.
pub const DCE: PassInfo = PassInfo {
    name: "dce",
    doc: "Removes dead code.\n\n\
          That is each op whose results are unused and which has no effect, each block that no \
          branch reaches, and each weight that no op names. An unregistered op may have effects, \
          so it stays.",
    options: &[],
    create: |_| Ok(Box::new(Dce)),
};

struct Dce;

impl Pass for Dce {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        remove_unreachable_blocks(module, root);
        for op in module.walk(root).into_iter().skip(1).rev() {
            if !module.is_erased(op) && is_dead(module, op) {
                erase_with_dead_producers(module, op);
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}

/// Erases `op`, whose results are unused, and then whatever was computed only for it.
pub fn erase_with_dead_producers(module: &mut Module, op: Op) {
    let mut operands = module.operands(op).to_vec();
    module.erase(op);
    while let Some(value) = operands.pop() {
        let producer = module.defining_op(value).filter(|&producer| !module.is_erased(producer));
        if let Some(producer) = producer.filter(|&producer| is_dead(module, producer)) {
            operands.extend(module.operands(producer));
            module.erase(producer);
        }
    }
}

/// Whether erasing `op` changes nothing that the program does.
pub fn is_dead(module: &Module, op: Op) -> bool {
    module.results(op).all(|result| !module.is_used(result))
        && !module.kind(op).traits().intersects(Traits::TERMINATOR | Traits::SYMBOL)
        && has_no_effect(module, op)
}

fn has_no_effect(module: &Module, op: Op) -> bool {
    let traits = module.kind(op).traits();
    if traits.intersects(Traits::PURE | Traits::REMOVABLE) {
        return true;
    }
    let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
    let mut inner = blocks.flat_map(|&block| module.ops(block));
    traits.contains(Traits::RECURSIVELY_PURE)
        && inner.all(|op| module.has_traits(op, Traits::TERMINATOR) || has_no_effect(module, op))
}

/// Removes the blocks inside `root` that no path from their region's entry reaches.
pub fn remove_unreachable_blocks(module: &mut Module, root: Op) {
    for op in module.walk(root) {
        // An unregistered op may enter its regions anywhere.
        if module.is_erased(op) || module.kind(op).info().is_none() {
            continue;
        }
        for region in module.regions(op).to_vec() {
            for block in unreachable_blocks(module, region) {
                while let Some(last) = module.last_op(block) {
                    module.erase(last);
                }
                module.detach_block(block);
            }
        }
    }
}

fn unreachable_blocks(module: &Module, region: Region) -> Vec<Block> {
    let [entry, others @ ..] = module.blocks(region) else { return Vec::new() };
    let mut reached = FxHashSet::default();
    let mut pending = if others.is_empty() { Vec::new() } else { vec![*entry] };
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(module.last_op(block).map_or(&[][..], |last| module.successors(last)));
        }
    }
    others.iter().copied().filter(|block| !reached.contains(block)).collect()
}
