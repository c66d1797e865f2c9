//! A kernel's code, cut at its barriers.
//!
//! Between two barriers the work-items of a group may run in any order, and so one after the other.
//! The interpreter and the passes that give a work-item the work of several both rely on that.

use rt_ir::{Block, Module, Op, Traits, Value};
use rustc_hash::FxHashSet;

use super::Barrier;

/// A part of a block.
#[derive(Clone, Debug)]
pub enum Phase {
    /// Ops that each work-item can run through without waiting.
    Alone(Vec<Op>),
    /// A barrier, or a loop or branch that has one inside. The group runs it as a whole.
    Together(Op),
}

/// The ops of `block` but for its terminator.
pub fn phases(module: &Module, block: Block) -> Vec<Phase> {
    let mut phases = Vec::new();
    for op in module.ops(block).filter(|&op| !module.has_traits(op, Traits::TERMINATOR)) {
        if module.walk(op).into_iter().any(|inner| module.is::<Barrier>(inner)) {
            phases.push(Phase::Together(op));
        } else if let Some(Phase::Alone(ops)) = phases.last_mut() {
            ops.push(op);
        } else {
            phases.push(Phase::Alone(vec![op]));
        }
    }
    phases
}

/// The results of the phase `ops` that later ops use.
pub fn results_of_phase(module: &Module, ops: &[Op]) -> Vec<Value> {
    let own: FxHashSet<Op> = ops.iter().copied().collect();
    let is_inside = |user: Op| module.ancestors(user).any(|op| own.contains(&op));
    let results = ops.iter().flat_map(|&op| module.results(op));
    results.filter(|&value| !module.uses(value).all(|user| is_inside(user.op))).collect()
}
