//! Which tensors share a buffer, and for how long each buffer is in use.

use std::ops::RangeInclusive;

use rt_dialects::func::Return;
use rt_ir::{Expr, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::nests::NestView;

/// The buffers behind the results of a function's nests.
#[derive(Default)]
pub struct Storage {
    pub buffers: Vec<Buffer>,
    numbers: FxHashMap<Value, usize>,
}

pub struct Buffer {
    /// The type of the last tensor that it holds.
    pub ty: Type,
    /// The first and last step at which it is in use.
    pub live: RangeInclusive<usize>,
    /// Whether the caller gets it.
    pub is_returned: bool,
}

impl Storage {
    /// Plans for `steps`, which are the ops of a function's body.
    pub fn plan(module: &Module, steps: &[Op]) -> Storage {
        let positions: FxHashMap<Op, usize> = steps.iter().copied().zip(0..).collect();
        let step_of = |user| module.ancestors(user).find_map(|op| positions.get(&op).copied());
        let mut storage = Storage::default();
        for (step, &op) in steps.iter().enumerate() {
            let Some(view) = NestView::of(module, op) else { continue };
            for (position, result) in module.results(op).enumerate() {
                let last =
                    module.uses(result).filter_map(|user| step_of(user.op)).fold(step, usize::max);
                let is_returned = module.uses(result).any(|user| module.is::<Return>(user.op));
                let reused = match module.operands(op).get(position) {
                    Some(&init) => storage.dying_init(module, &view, init, step),
                    // The caller's buffer holds one tensor only, so that the arena stays warm.
                    None => storage.dying_input(module, &view, step).filter(|_| !is_returned),
                };
                let number = reused.unwrap_or(storage.buffers.len());
                let first = reused.map_or(step, |number| *storage.buffers[number].live.start());
                let buffer = Buffer { ty: module.ty(result), live: first..=last, is_returned };
                match reused {
                    Some(number) => storage.buffers[number] = buffer,
                    None => storage.buffers.push(buffer),
                }
                storage.numbers.insert(result, number);
            }
        }
        storage
    }

    /// The position in `buffers` of the one behind `tensor`, if a nest makes that.
    pub fn number(&self, tensor: Value) -> Option<usize> {
        self.numbers.get(&tensor).copied()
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
        let is_last_op = module.last_op(view.block) == Some(write.op);
        let is_in_step = |tensor| {
            let mut reads = view.reads.iter().filter(|read| read.tensor == tensor);
            reads.all(|read| read.offset == write.offset)
        };
        let layout = |tensor| (module.ty(tensor).element(), element_count(module.ty(tensor)));
        let mut candidates = view.reads.iter().map(|read| read.tensor).filter(|_| is_last_op);
        candidates.find_map(|tensor| {
            self.dying(tensor, step)
                .filter(|_| layout(tensor) == layout(write.tensor) && is_in_step(tensor))
        })
    }
}

pub fn element_count(tensor: Type) -> Expr {
    tensor.shape().map_or(Expr::UNKNOWN, |shape| shape.iter().copied().product())
}
