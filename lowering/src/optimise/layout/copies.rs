//! Copies that free a large product from the layout of a function's argument or result.
//!
//! With channels first, the elements that one sum reads or one vector writes lie whole images apart,
//! and often in one set of the cache. A transposing copy costs far less than those misses.

use rt_ir::{Builder, Expr, Module, Value};

use crate::nests::{Access, Loop, NestView, compute};

/// An element that feeds this many terms repays being copied.
const MIN_USES: f64 = 256.0;
/// A sum over fewer channels finds room for them in the ways of the caches.
const MIN_CHANNELS: i64 = 32;
/// Lines that are a multiple of this apart share a few sets of the first-level cache.
const CONFLICT_BYTES: i64 = 1024;
/// Rows of a register tile that have this many neighbours in the result are transposed in registers.
const MIN_NEIGHBOURS: i64 = 8;

/// The axis of the tensor behind `read` that should be last in a copy, if one is worth making.
pub fn scattered_axis(
    module: &Module,
    view: &NestView,
    read: &Access,
    vector: &Loop,
) -> Option<usize> {
    let channels = read.inner_loops.iter().max_by_key(|each| each.size())?;
    if read.depends_on(vector) || read.is_constant(module) || channels.size() < MIN_CHANNELS {
        return None;
    }
    let shape = module.ty(read.tensor).shape()?;
    let elements: f64 = shape.iter().map(|&extent| Loop::typical(extent) as f64).product();
    let bytes = read.stride(channels)? * read.element_bytes(module);
    let may_conflict = bytes.as_constant().is_none_or(|bytes| bytes % CONFLICT_BYTES == 0);
    let axis = read.indices.iter().position(|&it| channels.step_in(it) == Some(Expr::ONE))?;
    Some(axis).filter(|_| may_conflict && view.trips(read) >= MIN_USES * elements)
}

/// Has `read` take a copy of its tensor, and gives that.
pub fn copy_operand(module: &mut Module, view: &NestView, read: &Access) -> Value {
    let copy = copy(&mut Builder::before(module, view.op), read.tensor);
    module.set_operand(read.op, 0, copy);
    copy
}

/// Whether a sum would store the lanes of `write` one by one, as a transposed convolution does.
pub fn is_scattered(view: &NestView, write: &Access, vector: &Loop) -> bool {
    let has_neighbours =
        |each: &Loop| write.stride(each) == Some(Expr::ONE) && each.size() >= MIN_NEIGHBOURS;
    !view.reductions.is_empty()
        && write.stride(vector) != Some(Expr::ONE)
        && view.loops.iter().any(|each| each.size() >= MIN_NEIGHBOURS && each != vector)
        && !view.loops.iter().any(has_neighbours)
}

/// Has all that use `result` take a copy of it.
pub fn copy_result(module: &mut Module, view: &NestView, result: Value) {
    let users: Vec<_> = module.uses(result).collect();
    let place = module.place_after(view.op);
    let copy = copy(&mut Builder { place, ..Builder::before(module, view.op) }, result);
    for user in users {
        module.set_operand(user.op, user.index, copy);
    }
    module.set_value_name(copy, module.value_name(result));
    module.set_value_name(result, None);
}

fn copy(builder: &mut Builder, tensor: Value) -> Value {
    let ty = builder.module.ty(tensor);
    compute(builder, ty, |body, index| body.read(tensor, index))
}
