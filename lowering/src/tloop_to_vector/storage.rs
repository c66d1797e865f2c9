//! Which tensors share a buffer, and for how long each buffer is in use.

use std::ops::RangeInclusive;

use rt_dialects::tloop::{External, If, Strips, While};
use rt_ir::Block;
use rt_ir::analysis::{Analysis, Liveness};
use rt_ir::{Expr, Module, Op, Traits, Type, Value};
use rustc_hash::FxHashMap;

use crate::nests::NestView;

/// The buffers behind the results of the ops of one block.
#[derive(Default)]
pub struct Storage {
    pub buffers: Vec<Buffer>,
    numbers: FxHashMap<Value, usize>,
    /// For each branch, the tensors in adopted buffers that die in it.
    handed: FxHashMap<Op, Vec<Value>>,
}

pub struct Buffer {
    /// The type of the last tensor that it holds.
    pub ty: Type,
    /// The first and last step at which it is in use.
    pub live: RangeInclusive<usize>,
    /// Whether the block gives it away at its end.
    pub is_returned: bool,
    /// Whether a branch or a loop has allocated it.
    pub is_adopted: bool,
}

impl Storage {
    /// Plans for `steps`, which are the ops of `block`. It owns the tensors `adopted`.
    pub fn plan(module: &Module, block: Block, steps: &[Op], adopted: &[Value]) -> Storage {
        let positions: FxHashMap<Op, usize> = steps.iter().copied().zip(0..).collect();
        let step_of = |user| module.ancestors(user).find_map(|op| positions.get(&op).copied());
        let liveness =
            Liveness::compute(module, module.block_owner(block).expect("it is in a function"));
        let buffer = |tensor: Value, step: usize, is_adopted: bool| {
            let last_use = if module.defining_block(tensor) == Some(block) {
                liveness.last_use(block, tensor)
            } else {
                // It was handed to this branch, and so is not used after it.
                let uses = module.uses(tensor).filter_map(|user| step_of(user.op));
                uses.max().map(|step| steps[step])
            };
            let last = last_use.map_or(step, |op| positions[&op]);
            Buffer {
                ty: module.ty(tensor),
                live: step..=last,
                is_returned: last_use.is_some_and(|op| module.has_traits(op, Traits::TERMINATOR)),
                is_adopted,
            }
        };
        let mut storage = Storage::default();
        adopted.iter().for_each(|&tensor| storage.add(tensor, buffer(tensor, 0, true), None));
        for (step, &op) in steps.iter().enumerate() {
            if module.is::<If>(op) {
                storage.hand_over(module, op, step);
            }
            if module.is::<If>(op) || module.is::<While>(op) {
                module.results(op).for_each(|it| storage.add(it, buffer(it, step, true), None));
            } else if module.is::<External>(op) {
                module.results(op).for_each(|it| storage.add(it, buffer(it, step, false), None));
            } else if let Some(strips) = module.view::<Strips>(op) {
                let is_read = |init| {
                    module.uses(init).any(|user| user.op != op && step_of(user.op) == Some(step))
                };
                let reused = strips
                    .init
                    .filter(|&init| !is_read(init))
                    .and_then(|init| storage.dying(init, step));
                storage.add(module.result(op), buffer(module.result(op), step, false), reused);
            }
            let Some(view) = NestView::of(module, op) else { continue };
            for (position, result) in module.results(op).enumerate() {
                let buffer = buffer(result, step, false);
                let reused = match module.operands(op).get(position) {
                    Some(&init) => storage.dying_init(module, &view, init, step),
                    // The caller's buffer holds one tensor only, so that the arena stays warm.
                    None => {
                        storage.dying_input(module, &view, step).filter(|_| !buffer.is_returned)
                    }
                };
                storage.add(result, buffer, reused);
            }
        }
        storage
    }

    /// Gives `tensor` a buffer of its own, or extends the life of the `reused` one.
    fn add(&mut self, tensor: Value, buffer: Buffer, reused: Option<usize>) {
        self.numbers.insert(tensor, reused.unwrap_or(self.buffers.len()));
        let Some(earlier) = reused.map(|number| &mut self.buffers[number]) else {
            return self.buffers.push(buffer);
        };
        let live = *earlier.live.start()..=*buffer.live.end();
        *earlier = Buffer { live, is_adopted: earlier.is_adopted, ..buffer };
    }

    /// The position in `buffers` of the one behind `tensor`, if this block owns that.
    pub fn number(&self, tensor: Value) -> Option<usize> {
        self.numbers.get(&tensor).copied()
    }

    /// The tensors that the regions of `branch` are to own.
    pub fn handed_to(&self, branch: Op) -> &[Value] {
        self.handed.get(&branch).map_or(&[], Vec::as_slice)
    }

    fn hand_over(&mut self, module: &Module, branch: Op, step: usize) {
        let inner_ops = module.walk(branch).into_iter().filter(|&inner| inner != branch);
        let mut tensors: Vec<Value> =
            inner_ops.flat_map(|inner| module.operands(inner)).copied().collect();
        tensors.retain(|&it| self.dying(it, step).is_some_and(|it| self.buffers[it].is_adopted));
        tensors.sort_by_key(|&tensor| self.number(tensor));
        tensors.dedup();
        self.handed.insert(branch, tensors);
    }

    fn dying(&self, tensor: Value, step: usize) -> Option<usize> {
        self.number(tensor).filter(|&number| *self.buffers[number].live.end() == step)
    }

    /// The buffer of `init`, if the nest may update it in place.
    fn dying_init(
        &self,
        module: &Module,
        view: &NestView,
        init: Value,
        step: usize,
    ) -> Option<usize> {
        let is_read = view.reads.iter().any(|read| read.tensor == init);
        let is_shared = module.operands(view.op).iter().filter(|&&other| other == init).count() > 1;
        self.dying(init, step).filter(|_| !is_read && !is_shared)
    }

    /// A buffer whose every element the nest reads just before it writes its one result there, as
    /// a residual connection's is. Writing to lines that were just read saves fetching others.
    fn dying_input(&self, module: &Module, view: &NestView, step: usize) -> Option<usize> {
        let ([write], [_]) = (&view.writes[..], &view.output_arguments[..]) else { return None };
        let is_last_op = !view.is_ordered && module.last_op(view.block) == Some(write.op);
        let is_in_step = |tensor| {
            let mut reads = view.reads.iter().filter(|read| read.tensor == tensor);
            reads.all(|read| read.offset() == write.offset())
        };
        let layout = |tensor| (module.ty(tensor).element(), element_count(module.ty(tensor)));
        let mut candidates = view.reads.iter().map(|read| read.tensor).filter(|_| is_last_op);
        candidates.find_map(|tensor| {
            // An adopted buffer was allocated with its shape, so it cannot take on another.
            self.dying(tensor, step)
                .filter(|&number| !self.buffers[number].is_adopted)
                .filter(|_| layout(tensor) == layout(write.tensor) && is_in_step(tensor))
        })
    }
}

pub fn element_count(tensor: Type) -> Expr {
    tensor.shape().map_or(Expr::UNKNOWN, |shape| shape.iter().copied().product())
}
