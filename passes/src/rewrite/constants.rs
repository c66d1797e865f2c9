//! Gathering constants at the start of their function, so that equal ones are one value.

use rt_ir::interfaces::RegionBranch;
use rt_ir::{Block, Module, Op, Place, Traits};
use rustc_hash::FxHashMap;

/// Hoists the constants among `ops`, which are a root and all inside it, in order. Gives whether
/// any moved or went.
///
/// Tensors stay where they are: a weight that is defined beside its user is easier to read.
pub(super) fn hoist(module: &mut Module, ops: &[Op]) -> bool {
    let mut kept = FxHashMap::default();
    let mut last_hoisted: FxHashMap<Block, Op> = FxHashMap::default();
    let mut has_changed = false;
    for &op in &ops[1..] {
        if !module.has_traits(op, Traits::CONSTANT) || module.is_erased(op) {
            continue;
        }
        let ty = module.ty(module.result(op));
        if ty.is_tensor() {
            continue;
        }
        let Some(home) = home(module, ops[0], op) else { continue };
        let key = (home, module.op_name(op), module.properties(op), module.attributes(op), ty);
        let first = *kept.entry(key).or_insert(op);
        if first != op {
            module.replace_uses(module.result(op), module.result(first));
            module.erase(op);
            has_changed = true;
            continue;
        }
        let next = match last_hoisted.insert(home, op) {
            Some(previous) => module.next_op(previous),
            None => module.ops(home).next(),
        };
        if next != Some(op) {
            module.insert(op, next.map_or(Place::End(home), Place::Before));
            has_changed = true;
        }
    }
    has_changed
}

/// The entry block of the function around `op`, if only structured control flow lies between them.
/// Any other op may need its regions to hold their own constants.
fn home(module: &Module, root: Op, mut op: Op) -> Option<Block> {
    loop {
        let parent = module.parent_op(op)?;
        if module.has_traits(parent, Traits::FUNCTION) {
            return Some(module.entry_block(module.parent_region(module.parent_block(op)?)?));
        }
        if parent == root || module.has_traits(parent, Traits::ISOLATED) {
            return None;
        }
        module.interface::<dyn RegionBranch>(parent)?;
        op = parent;
    }
}
