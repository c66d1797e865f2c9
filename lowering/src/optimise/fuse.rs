//! `--fuse`.

mod inline;
mod sink;
mod widen;

use rt_dialects::tloop::Nest;
use rt_ir::{Diagnostic, Expr, Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rustc_hash::FxHashSet;

use self::inline::Reach;
pub(super) use self::sink::sink_into_producer;
use crate::nests::{Access, Loop, NestView, nests_in};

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

/// Fusion stops at bodies of this many ops, which bounds compile time on long chains.
const MAX_BODY_OPS: usize = 160;

const TOO_LARGE: Obstacle = "their bodies together would be too large";
const HAS_OTHER_USERS: Obstacle = "something else uses the tensor too";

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

/// Why two nests stay apart.
type Obstacle = &'static str;

/// Remarks on each tensor that the nest `op` still reads from another.
fn explain_leftovers(cx: &mut PassContext, module: &Module, op: Op) {
    let Some(consumer) = NestView::of(module, op) else { return };
    let mut seen = FxHashSet::default();
    for read in consumer.reads.iter().filter(|read| seen.insert(read.tensor)) {
        let Some(producer) = NestView::defining(module, read.tensor) else { continue };
        let obstacle = match (producer.reductions.is_empty(), consumer.reductions.is_empty()) {
            (true, _) => inline::obstacle(module, &consumer, read),
            (false, true) => sink::producer_to_join(module, &consumer, read).err(),
            (false, false) => Some("each has a reduction of its own"),
        };
        let Some(obstacle) = obstacle else { continue };
        let remark = Diagnostic::missed(PASS.name, format!("two nests stay apart: {obstacle}"))
            .with_label(module.location(consumer.op), "this reads a tensor from memory")
            .with_label(module.location(producer.op), "this writes it");
        cx.emit(remark);
    }
}

fn require(condition: bool, otherwise: Obstacle) -> Result<(), Obstacle> {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Whether `access` visits every element of its tensor once, with each of `loops` as an index.
fn is_permutation(module: &Module, access: &Access, loops: &[Loop]) -> bool {
    let shape = module.ty(access.tensor).shape().unwrap_or_default();
    let axes = || access.indices.iter().zip(shape).filter(|(_, extent)| **extent != Expr::ONE);
    let is_an_axis = |each: &Loop| axes().any(|axis| axis == (&each.index(), &each.extent));
    access.inner_loops.is_empty() && axes().count() == loops.len() && loops.iter().all(is_an_axis)
}

/// The nest that `user` is, or is inside.
fn enclosing_nest(module: &Module, user: Op) -> Option<Op> {
    module.ancestors(user).find(|&op| module.is::<Nest>(op))
}

/// Whether nothing but reads inside `consumer` uses `tensor`.
fn is_only_read_by(module: &Module, tensor: Value, consumer: &NestView) -> bool {
    let is_inside = |user| user != consumer.op && enclosing_nest(module, user) == Some(consumer.op);
    module.uses(tensor).all(|user| is_inside(user.op))
}

/// The nest that makes all of `tensor` and nothing else, beside `consumer`.
fn sole_producer(
    module: &Module,
    tensor: Value,
    consumer: &NestView,
) -> Result<NestView, Obstacle> {
    let producer = NestView::defining(module, tensor).ok_or("no nest makes the tensor")?;
    require(module.results(producer.op).len() == 1, "the first has several results")?;
    require(module.operands(producer.op).is_empty(), "several nests fill the tensor")?;
    let is_beside = module.parent_block(producer.op) == module.parent_block(consumer.op);
    require(is_beside, "a loop or a branch lies between them")?;
    Ok(producer)
}

/// Erases `producer`, which is now part of `fused`. A dump names kernels by their results, so a
/// result that has no name takes the producer's.
fn retire(module: &mut Module, producer: Op, fused: Op) {
    let name = module.value_name(module.result(producer));
    for result in module.results(fused) {
        module.set_value_name(result, module.value_name(result).or(name));
    }
    module.erase(producer);
}

fn body_size(view: &NestView) -> usize {
    view.arithmetic + view.reads.len()
}
