//! The worklist driver, which applies a rewrite until nothing changes.

use rt_ir::infer::assume_input_shapes;
use rt_ir::{Builder, Module, Op, Value};

use crate::dce::is_dead;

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
}

impl Default for Driver {
    fn default() -> Driver {
        Driver { max_iterations: 10, max_rewrites: usize::MAX, top_down: true }
    }
}

impl Driver {
    /// Runs `rewrite`, which says whether it changed the IR, on the ops inside `root`.
    /// Gives whether it converged: whether the last iteration changed nothing.
    pub fn run(
        &self,
        module: &mut Module,
        root: Op,
        rewrite: &mut dyn FnMut(&mut Rewriter, Op) -> bool,
    ) -> bool {
        let mut rewriter = Rewriter { module, root, pending: Vec::new(), is_pending: Vec::new() };
        (0..self.max_iterations).any(|_| !self.iterate(&mut rewriter, rewrite))
    }

    fn iterate(
        &self,
        rewriter: &mut Rewriter,
        rewrite: &mut dyn FnMut(&mut Rewriter, Op) -> bool,
    ) -> bool {
        let mut ops = rewriter.module.walk(rewriter.root);
        let mut budget = self.max_rewrites.min(ops.len() * REWRITES_PER_OP);
        if self.top_down {
            ops.reverse();
        }
        ops.into_iter().for_each(|op| rewriter.revisit(op));

        let mut changed = false;
        while let Some(op) = rewriter.next() {
            let first_new = rewriter.module.op_count();
            if is_dead(rewriter.module, op) {
                rewriter.erase(op);
                changed = true;
            } else if budget > 0 && rewrite(rewriter, op) {
                budget -= 1;
                changed = true;
                rewriter.revisit(op);
                // Handles are never reused, so the new ops are the ones at the end.
                for index in (first_new..rewriter.module.op_count()).rev() {
                    rewriter.revisit(Op::from_index(index));
                }
            }
        }
        changed
    }
}

/// Changes the IR on behalf of a rewrite, and remembers which ops to look at again.
pub struct Rewriter<'m> {
    module: &'m mut Module,
    root: Op,
    pending: Vec<Op>,
    is_pending: Vec<bool>,
}

impl Rewriter<'_> {
    /// The module, for deciding.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// Creates ops just before `op`, with its location.
    pub fn before(&mut self, op: Op) -> Builder<'_> {
        Builder::before(self.module, op)
    }

    /// Records that a rewrite of `op` is right only for the present shapes of the function's inputs.
    pub fn assume_input_shapes(&mut self, op: Op) {
        for operand in self.module.operands(op).to_vec() {
            assume_input_shapes(self.module, operand);
        }
    }

    /// Replaces the results of `op` with `values`, and erases it.
    pub fn replace(&mut self, op: Op, values: &[Value]) {
        for result in self.module.results(op) {
            let users: Vec<Op> = self.module.uses(result).map(|used| used.op).collect();
            users.into_iter().for_each(|user| self.revisit(user));
        }
        self.revisit_producers(op);
        self.module.replace(op, values);
    }

    /// Erases `op`, whose results are unused.
    pub fn erase(&mut self, op: Op) {
        self.revisit_producers(op);
        self.module.erase(op);
    }

    /// Replaces all the operands of `op`.
    pub fn set_operands(&mut self, op: Op, operands: &[Value]) {
        self.revisit_producers(op);
        self.module.set_operands(op, operands);
    }

    /// What `op` uses may be about to become dead.
    fn revisit_producers(&mut self, op: Op) {
        for user in self.module.walk(op) {
            for index in 0..self.module.operands(user).len() {
                if let Some(producer) = self.module.defining_op(self.module.operands(user)[index]) {
                    self.revisit(producer);
                }
            }
        }
    }

    fn revisit(&mut self, op: Op) {
        self.is_pending.resize(self.module.op_count(), false);
        if !std::mem::replace(&mut self.is_pending[op.index()], true) {
            self.pending.push(op);
        }
    }

    fn next(&mut self) -> Option<Op> {
        while let Some(op) = self.pending.pop() {
            self.is_pending[op.index()] = false;
            let mut around = self.module.ancestors(op).skip(1);
            if !self.module.is_erased(op) && around.any(|ancestor| ancestor == self.root) {
                return Some(op);
            }
        }
        None
    }
}
