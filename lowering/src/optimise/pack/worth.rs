//! Whether packing an operand gains more than it costs.

use rt_dialects::tloop;
use rt_ir::{Expr, Module};

use crate::Target;
use crate::nests::{Access, Loop, NestView};
use crate::schedules::NodeSettings;

/// Packing at run time is a gather and a store, which a few uses of each element repay.
const MIN_USES_TO_GATHER: f64 = 3.0;
/// Closing the gaps between contiguous rows only helps the caches, so it must be nearly free.
const MIN_USES_TO_COPY: f64 = 256.0;

/// Rows must take this many times their own room before a copy gains enough.
const MIN_CROWDING: i64 = 4;

/// Weights that are read through overlapping windows would be stored many times over.
const MAX_GROWTH: i64 = 2;

/// Whether `access` should be packed if the nest's loop `vector` is vectorised.
pub fn is_worth_packing(module: &Module, view: &NestView, access: &Access, vector: &Loop) -> bool {
    if !can_be_packed(module, view, access, vector) {
        return false;
    }
    let is_gathered = access.stride(vector) != Some(Expr::ONE);
    let is_summed = !access.inner_loops.is_empty();
    if access.is_constant(module) {
        return is_gathered || is_summed;
    }
    let is_wanted = NodeSettings::of(module, view.op).pack == Some(true);
    let has_gaps = access
        .inner_loops
        .iter()
        .any(|each| access.depends_on(each) && access.stride(each) != Some(vector.extent));
    let uses = view.repeats(access);
    (is_wanted && is_summed)
        || (is_gathered && uses >= MIN_USES_TO_GATHER)
        || (has_gaps && uses >= MIN_USES_TO_COPY)
}

/// Whether a panel of `access` that is `width` elements wide should be packed because its rows evict
/// each other. Rows that lie a multiple of a large power of two apart fall into a few of the cache's
/// sets, so each takes as much room as that power.
pub fn crowds_the_cache(
    module: &Module,
    view: &NestView,
    access: &Access,
    vector: &Loop,
    width: i64,
) -> bool {
    let [row] = &access.inner_loops[..] else { return false };
    let Some(stride @ 1..) = access.stride(row).and_then(Expr::as_constant) else { return false };
    let room: i64 = 1 << stride.trailing_zeros();
    if room < MIN_CROWDING * width || view.repeats(access) < MIN_USES_TO_COPY {
        return false;
    }
    let Ok(Target::Cpu(cpu)) = Target::of(module) else { return false };
    let panel_bytes = row.size() as f64 * room as f64 * access.element_bytes(module) as f64;
    panel_bytes > cpu.l1_bytes as f64 && can_be_packed(module, view, access, vector)
}

fn can_be_packed(module: &Module, view: &NestView, access: &Access, vector: &Loop) -> bool {
    if !access.depends_on(vector)
        || NodeSettings::of(module, view.op).pack == Some(false)
        || view.is_ordered
        || view.is_indirect(access)
        || !module.is::<tloop::Read>(access.op)
    {
        return false;
    }
    if !access.is_constant(module) {
        // The packing nest reads every point, even those that a condition keeps this one from.
        return view.bounds.is_empty() || view.is_always_in_range(module, access);
    }
    let used = || view.loops.iter().chain(&access.inner_loops).filter(|it| access.depends_on(it));
    let is_regular = used()
        .all(|each| access.stride(each).is_some_and(|it| it.as_constant().is_some()))
        && !access.mentions_symbols();
    let shape = module.ty(access.tensor).shape().unwrap_or_default();
    let visited = used().map(|each| each.extent).product::<Expr>().as_constant();
    let limit = (shape.iter().copied().product::<Expr>() * MAX_GROWTH).as_constant();
    let grows = visited.is_none_or(|visited| visited == 0 || Some(visited) > limit);
    is_regular && !grows
}
