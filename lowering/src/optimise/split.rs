//! `--split-sums`.
//!
//! ```text
//! partial = sum of the first block of terms
//! partial = partial + sum of the next block      in place
//! result  = the nest's own end, from partial + sum of the last block
//! ```

use std::ops::Range;

use rt_dialects::arith;
use rt_dialects::tloop::{self, Nest, Reduce, ReduceKind, Strips};
use rt_ir::{Block, Builder, Expr, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};

use crate::nests::{Body, Copier, Loop, NestView, Verbatim, compute, nests_in, rebuild};
use crate::unsupported;

pub const PASS: PassInfo = PassInfo {
    name: "split-sums",
    doc: "Adds up each long sum in as many `blocks` as its nest's schedule asks for.\n\n\
          Each block becomes a nest that adds to the partial results of the one before, so that a \
          panel of weights is short enough to stay in cache while every row uses it. Results round \
          differently.",
    options: &[],
    create: |_| Ok(Box::new(SplitSums)),
};

struct SplitSums;

impl Pass for SplitSums {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in nests_in(module, root) {
            let schedule = module.view::<Nest>(op).and_then(|nest| nest.schedule);
            let Some(blocks) = schedule.and_then(|it| it.blocks) else { continue };
            let view = NestView::of(module, op).expect("it is a nest");
            let why =
                "`blocks` needs a nest that opens with its one sum, of floats and of fixed size";
            let sum = Sum::recognise(module, &view).ok_or_else(|| unsupported(module, op, why))?;
            sum.split(module, blocks);
        }
        Ok(())
    }
}

/// A nest that adds up floats before it does anything else that matters.
pub struct Sum<'v> {
    view: &'v NestView,
    op: Op,
    terms: Block,
    loops: &'v [Loop],
    /// The position of the longest of `loops`, which is the one to divide.
    longest: usize,
}

impl<'v> Sum<'v> {
    pub fn recognise(module: &Module, view: &'v NestView) -> Option<Sum<'v>> {
        let [reduction] = &view.reductions[..] else { return None };
        let (op, loops) = (reduction.op, &reduction.loops[..]);
        let reduce = module.view::<Reduce>(op).filter(|it| it.kind == ReduceKind::Add)?;
        // What comes before the sum is repeated in every block.
        let is_repeatable = |op| module.regions(op).is_empty() && module.results(op).len() > 0;
        let is_plain = !view.is_ordered
            && module.parent_op(op) == Some(view.op)
            && module.ty(module.result(op)).is_float()
            && tloop::bounds_of(module, view.block).is_empty()
            && module.ops(view.block).take_while(|&other| other != op).all(is_repeatable)
            && loops.iter().all(|each| each.extent.as_constant().is_some_and(|it| it > 0))
            && !module.parent_op(view.op).is_some_and(|it| module.is::<Strips>(it));
        let longest = (0..loops.len()).max_by_key(|&it| loops[it].size()).filter(|_| is_plain)?;
        Some(Sum { view, op, terms: module.entry_block(reduce.body), loops, longest })
    }

    fn split(&self, module: &mut Module, blocks: i64) {
        let (view, length) = (self.view, self.loops[self.longest].size());
        let size = (length + blocks - 1) / blocks;
        let last = (length - 1) / size * size;
        let ty = Type::tensor(view.extents(), module.ty(module.result(self.op)));
        let mut partial = None;
        for first in (0..last).step_by(size as usize) {
            let next = compute(&mut Builder::before(module, view.op), ty, |body, indices| {
                self.add_block(body, &mut Copier::default(), indices, first..first + size, partial)
            });
            module.set_value_name(next, Some("partial".into()));
            partial = Some(next);
        }
        let after = module.ops(view.block).skip_while(|&op| op != self.op).skip(1);
        let (after, result): (Vec<_>, _) = (after.collect(), module.result(self.op));
        rebuild(module, view, &view.extents(), |body, indices, mut copier| {
            let total = self.add_block(body, &mut copier, indices, last..length, partial);
            copier.map_values(&[result], &[total]);
            after.iter().for_each(|&op| copier.copy_op(body, op, &mut Verbatim));
        });
    }

    /// The sum of the terms in `block` at the nest's point `indices`, and of `partial` there.
    fn add_block(
        &self,
        body: &mut Body,
        copier: &mut Copier,
        indices: &[Expr],
        block: Range<i64>,
        partial: Option<Value>,
    ) -> Value {
        copier.map_indices(self.view.variables(), indices);
        let before = body.module.ops(self.view.block).take_while(|&op| op != self.op);
        for op in before.collect::<Vec<_>>() {
            copier.copy_op(body, op, &mut Verbatim);
        }
        let mut extents: Vec<_> = self.loops.iter().map(|each| each.extent).collect();
        extents[self.longest] = (block.end - block.start).into();
        let sum = body.reduce(ReduceKind::Add, &extents, |body, within| {
            let mut whole = within.to_vec();
            whole[self.longest] = whole[self.longest] + block.start;
            copier.map_indices(self.loops.iter().map(|each| each.variable), &whole);
            body.require(&copier.bounds(body.module, self.terms));
            copier.copy(body, self.terms, &mut Verbatim)[0]
        });
        partial.map_or(sum, |partial| {
            let so_far = body.read(partial, indices);
            body.value(arith::AddF::new(so_far, sum))
        })
    }
}
