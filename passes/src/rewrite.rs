//! The greedy driver, which applies rewrite patterns until nothing changes.
//!
//! It keeps a worklist of ops. When a pattern changes the IR, the ops that the
//! [`Rewriter`] noted, and all new ones, go back on the list. So a chain of
//! simplifications is followed at once, and a second pass over the IR usually only confirms that
//! there is no more to do.

mod constants;
mod pattern_set;
mod regions;

use rt_ir::{Module, Op, Rewriter};

pub use self::pattern_set::PatternSet;
pub(crate) use self::pattern_set::PatternTable;
pub(crate) use self::regions::remove_unreachable_blocks;

/// How many rewrites of each op one iteration allows. Real rewrites need a few; two that undo
/// each other would go on for ever.
const REWRITES_PER_OP: usize = 64;

/// Applies a rewrite to every op inside a root, and again wherever that changed something.
/// Ops that become dead are erased on the way.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Driver {
    /// The most passes over all ops. Each also revisits the neighbours of what it changes.
    pub max_iterations: usize,
    /// The most rewrites in one iteration.
    pub max_rewrites: usize,
    /// Whether an iteration visits ops in the order in which they print, or else in reverse.
    pub top_down: bool,
    /// Whether each iteration also drops unreachable blocks and unused block arguments, and merges
    /// a block with its only predecessor.
    pub simplify_regions: bool,
    /// Whether each iteration also gathers equal scalar and vector constants into one, at the start
    /// of their function.
    pub hoist_constants: bool,
}

impl Default for Driver {
    fn default() -> Driver {
        Driver {
            max_iterations: 10,
            max_rewrites: usize::MAX,
            top_down: true,
            simplify_regions: false,
            hoist_constants: false,
        }
    }
}

impl Driver {
    /// Applies `patterns` to the ops inside `root`. Gives whether they converged: whether the last
    /// iteration changed nothing.
    pub fn apply(&self, module: &mut Module, root: Op, patterns: &PatternSet) -> bool {
        self.run(module, root, &mut |rewriter, op| patterns.rewrite(rewriter, op))
    }

    /// Like [`Driver::apply`], for one function that says whether it changed the IR.
    pub fn run(
        &self,
        module: &mut Module,
        root: Op,
        rewrite: &mut dyn FnMut(&mut Rewriter, Op) -> bool,
    ) -> bool {
        (0..self.max_iterations).any(|_| !self.iterate(module, root, rewrite))
    }

    /// Gives whether anything changed.
    fn iterate(
        &self,
        module: &mut Module,
        root: Op,
        rewrite: &mut dyn FnMut(&mut Rewriter, Op) -> bool,
    ) -> bool {
        let mut ops = module.walk(root);
        let mut has_changed = false;
        // This comes first, since an op in an unreachable block may use its own result.
        if self.simplify_regions {
            has_changed |= regions::simplify(module, &ops);
        }
        if self.hoist_constants {
            has_changed |= constants::hoist(module, &ops);
        }

        let mut budget = self.max_rewrites.min(ops.len() * REWRITES_PER_OP);
        if self.top_down {
            ops.reverse();
        }
        let mut worklist = Worklist { root, pending: Vec::new(), is_pending: Vec::new() };
        worklist.extend(ops);
        let mut rewriter = Rewriter::new(module);
        while let Some(op) = worklist.pop(rewriter.module()) {
            let first_new = rewriter.module().op_count();
            if rewriter.module().is_dead(op) {
                rewriter.erase(op);
            } else if budget > 0 && rewrite(&mut rewriter, op) {
                budget -= 1;
                rewriter.revisit(op);
            } else {
                continue;
            }
            has_changed = true;
            worklist.extend(rewriter.take_affected());
            // Handles are never reused, so the new ops are the ones at the end.
            worklist.extend((first_new..rewriter.module().op_count()).rev().map(Op::from_index));
        }
        has_changed
    }
}

/// A stack that holds each op at most once.
struct Worklist {
    root: Op,
    pending: Vec<Op>,
    is_pending: Vec<bool>,
}

impl Worklist {
    fn extend(&mut self, ops: impl IntoIterator<Item = Op>) {
        for op in ops {
            if op.index() >= self.is_pending.len() {
                self.is_pending.resize(op.index() + 1, false);
            }
            if !std::mem::replace(&mut self.is_pending[op.index()], true) {
                self.pending.push(op);
            }
        }
    }

    /// The next op that is still inside the root.
    fn pop(&mut self, module: &Module) -> Option<Op> {
        while let Some(op) = self.pending.pop() {
            self.is_pending[op.index()] = false;
            if !module.is_erased(op) && module.ancestors(op).skip(1).any(|it| it == self.root) {
                return Some(op);
            }
        }
        None
    }
}
