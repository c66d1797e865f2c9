//! `--fuse`: which nests to merge, and in what order. [`nests::fuse`](crate::nests::fuse()) has the
//! two ways of merging, and shows the IR.
//!
//! Lowering gives each graph op its own nest, so every intermediate tensor would be written to memory
//! and read again. This pass merges wherever that repeats no arithmetic, so it needs no cost model.
//! A convolution, its bias and its activation become one nest, and a transpose becomes the indices
//! of whatever reads it. Two reductions are never merged, since the second would run the first again
//! for each of its terms.

mod widen;

use rt_dialects::tloop::Nest;
use rt_ir::{Diagnostic, Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo};
use rustc_hash::FxHashSet;

use crate::nests::fuse::inline::{self, Reach};
use crate::nests::fuse::sink;
use crate::nests::{NestView, nests_in};

pub const PASS: PassInfo = PassInfo {
    name: "fuse",
    doc: "Merges nests, so that fewer tensors reach memory.\n\n\
          A nest without a reduction is computed where it is read, if that repeats no arithmetic; \
          transposes, slices and broadcasts thus become index expressions. A nest that reads each \
          element of a tensor once is computed where that element is written, which puts bias, \
          residual and activation at the end of a convolution or a matrix product. A \
          quantised product widens its bytes itself.",
    options: &[],
    create: |_| Ok(Box::new(Fuse)),
};

struct Fuse;

impl Pass for Fuse {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in nests_in(module, root) {
            widen::widen_in_place(module, op);
        }
        // Elementwise chains find their producer first. Were a reshape inlined into one before
        // that, the chain would no longer match the producer's loops.
        for reach in [Reach::Elementwise, Reach::Anywhere] {
            for op in nests_in(module, root).into_iter().rev() {
                inline::inline_producers(module, op, reach);
            }
            for op in nests_in(module, root) {
                sink::sink_into_producer(module, op);
            }
        }
        for op in nests_in(module, root) {
            explain_leftovers(cx, module, op);
        }
        Ok(())
    }
}

/// Remarks on each tensor that the nest `op` still reads from another.
fn explain_leftovers(cx: &mut PassContext, module: &Module, op: Op) {
    let Some(consumer) = NestView::of(module, op) else { return };
    let mut seen = FxHashSet::default();
    for read in consumer.reads.iter().filter(|read| seen.insert(read.tensor)) {
        let Some(producer) = module.defining_op(read.tensor).filter(|&it| module.is::<Nest>(it))
        else {
            continue;
        };
        let is_pointwise =
            NestView::of_unordered(module, producer).is_some_and(|it| it.is_pointwise());
        let obstacle = match (is_pointwise, consumer.is_pointwise()) {
            (true, _) => inline::obstacle(module, &consumer, read),
            (false, true) => sink::producer_to_join(module, &consumer, read).err(),
            (false, false) => Some("each has a reduction of its own"),
        };
        let Some(obstacle) = obstacle else { continue };
        let remark = Diagnostic::missed(PASS.name, format!("two nests stay apart: {obstacle}"))
            .with_label(module.location(consumer.op), "this reads a tensor from memory")
            .with_label(module.location(producer), "this writes it");
        cx.emit(remark);
    }
}
