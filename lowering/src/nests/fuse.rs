//! Merging a nest that writes a tensor with one that reads it. There are two ways.
//!
//! [`inline`] computes an element where it is read. The producer must have no reduction, and write
//! one element at each point, so that the point follows from the element's indices:
//!
//! ```text
//! %t = nest (%i, %j) { %t[%i, %j] = exp(%x[%j, %i]) }
//! %y = nest (%a)     { %y[%a] = reduce add (%k) { %t[%a, %k] } }
//!
//! %y = nest (%a)     { %y[%a] = reduce add (%k) { exp(%x[%k, %a]) } }
//! ```
//!
//! [`sink`] computes the consumer where the element is written. The consumer must have no reduction,
//! and read each element exactly once. The merged nest keeps the producer's loops:
//!
//! ```text
//! %t = nest (%i, %j) { %t[%i, %j] = reduce add (%k) { %a[%i, %k] * %b[%k, %j] } }
//! %y = nest (%p, %q) { %y[%p, %q] = max(%t[%p, %q], 0) }
//!
//! %y = nest (%i, %j) { %y[%i, %j] = max(reduce add (%k) { %a[%i, %k] * %b[%k, %j] }, 0) }
//! ```

pub(crate) mod inline;
pub(crate) mod sink;

use rt_dialects::tloop::Nest;
use rt_ir::{Expr, Module, Op, Result, Value};

use super::transform::{refuse, view_of};
use super::{Access, Loop, NestView};
use crate::schedules::NodeSettings;

/// Fusion stops at bodies of this many ops, which bounds compile time on long chains.
const MAX_BODY_OPS: usize = 160;

const TOO_LARGE: Obstacle = "their bodies together would be too large";
const HAS_OTHER_USERS: Obstacle = "something else uses the tensor too";

/// Why two nests stay apart.
type Obstacle = &'static str;

/// Merges the nest `producer` into `consumer`, which reads its result, and gives the merged nest.
///
/// Unlike `--fuse`, this does so even where it repeats arithmetic. A producer that others read too
/// stays for their sake. The merged nest has no schedule. If there is no way, nothing is changed.
pub fn fuse(module: &mut Module, producer: Op, consumer: Op) -> Result<Op> {
    let first = view_of(module, producer)?;
    let second = view_of(module, consumer)?;
    let is_linked = |read: &&Access| module.defining_op(read.tensor) == Some(producer);
    let reads: Vec<Access> = second.reads.iter().filter(is_linked).cloned().collect();
    let Some(read) = reads.first() else {
        return Err(refuse(module, consumer, "it reads no result of the other nest"));
    };
    let apart = |module: &Module, obstacle: Obstacle| {
        refuse(module, consumer, obstacle)
            .with_label(module.location(producer), "this is the first nest")
    };
    if first.is_pointwise() {
        inline::inline_all(module, &second, &reads).map_err(|why| apart(module, why))?;
        module.set_properties(consumer, module.properties(consumer).without("schedule"));
        return Ok(consumer);
    }
    if !second.is_pointwise() {
        return Err(apart(module, "each has a reduction of its own"));
    }
    let host = sink::producer_to_join(module, &second, read).map_err(|why| apart(module, why))?;
    Ok(sink::join(module, &host, &second, read))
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

/// The nest that makes all of `tensor` and nothing else.
fn sole_producer(module: &Module, tensor: Value) -> Result<NestView, Obstacle> {
    let producer = NestView::defining(module, tensor).ok_or("no nest makes the tensor")?;
    require(module.results(producer.op).len() == 1, "the first has several results")?;
    require(module.operands(producer.op).is_empty(), "several nests fill the tensor")?;
    Ok(producer)
}

/// Checks that the nest `producer` is in the same block as `op`.
fn require_beside(module: &Module, producer: &NestView, op: Op) -> Result<(), Obstacle> {
    let is_beside = module.parent_block(producer.op) == module.parent_block(op);
    require(is_beside, "a loop or a branch lies between them")
}

/// Checks that the user has not asked for the nests `first` and `second` to stay apart.
fn require_permission(module: &Module, first: Op, second: Op) -> Result<(), Obstacle> {
    let is_kept_apart = |op| NodeSettings::of(module, op).fuse == Some(false);
    let is_one_node = module.location(first) == module.location(second);
    require(
        is_one_node || !(is_kept_apart(first) || is_kept_apart(second)),
        "`schedules.fuse` is false",
    )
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

/// How large the body of `view` may grow. Each part of an ordered nest is unrolled on its own.
fn room(view: &NestView) -> usize {
    if view.is_ordered { 4 * MAX_BODY_OPS } else { MAX_BODY_OPS }
}
