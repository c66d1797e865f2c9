//! What follows from the form of a nest's indices, at any size.

use rt_dialects::tloop;
use rt_ir::expr::Atom;
use rt_ir::{Expr, Module, Value};

use super::points::Site;
use crate::nests::{Access, Loop};

/// The variable that stands for the number of a strip. No value has it.
const STRIP: u32 = u32::MAX;

pub fn is_in_bounds(module: &Module, site: &Site, access: &Access) -> bool {
    let mut ranges = site.view.ranges.clone();
    ranges.insert(STRIP, Expr::ZERO, site.strip_count() - 1);
    let symbol = site.strips.as_ref().map(|(_, strips)| Atom::Symbol(strips.symbol));
    let with_variable = |expr: Expr| {
        let variable = Expr::variable(STRIP);
        expr.substitute(&mut |atom| if Some(atom) == symbol { Some(variable) } else { None })
    };

    // Each of these is never negative where the access happens.
    let mut facts = vec![Expr::ZERO];
    for block in site.blocks_around(module, access.op) {
        for bound in tloop::bounds_of(module, block) {
            facts.extend([bound.index, bound.extent - 1 - bound.index]);
        }
    }
    let varying = access.inner_loops.iter().filter(|each| each.has_varying_extent());
    for each in varying {
        let limits = match each.extent.as_atom() {
            Some(Atom::Min(a, b)) => vec![a, b],
            _ => vec![each.extent],
        };
        facts.extend(limits.into_iter().map(|limit| limit - 1 - each.index()));
    }
    let holds = |condition: Expr| {
        facts.iter().any(|&fact| ranges.is_never_negative(with_variable(condition - fact)))
    };
    let shape = module.ty(access.tensor).shape().unwrap_or_default();
    access
        .indices
        .iter()
        .zip(shape)
        .all(|(&index, &extent)| holds(index) && holds(extent - 1 - index))
}

/// Whether `writes`, which are in bounds, write every element of `result` exactly once.
pub fn fills_once(module: &Module, site: &Site, result: Value, writes: &[&Access]) -> bool {
    let &[write] = writes else { return false };
    let is_unconditional = module.parent_block(write.op) == Some(site.view.block);
    let points: Expr = site.view.loops.iter().map(|each| each.extent).product();
    let elements: Expr = module.ty(result).shape().unwrap_or_default().iter().copied().product();
    is_unconditional
        && points.is_known()
        && points == elements
        && is_one_to_one(module, site, result, writes)
}

/// Whether `writes`, which are in bounds, write no element of `result` twice.
pub fn is_one_to_one(module: &Module, site: &Site, result: Value, writes: &[&Access]) -> bool {
    let &[write] = writes else { return writes.is_empty() };
    let is_shared_by_strips = site.strips.is_some() && !site.is_local(module, result);
    if is_shared_by_strips || site.view.is_indirect(write) {
        return false;
    }
    let loops: Vec<Loop> = site.view.loops.iter().chain(&write.inner_loops).copied().collect();
    let offset = site.view.ranges.simplify(write.offset());
    let is_told_by_an_axis =
        |each: &Loop| write.indices.iter().any(|&index| tells(index, each, &loops));
    loops.iter().all(is_told_by_an_axis) || counts_points(offset, loops)
}

/// Whether `index` differs for each iteration of `each`, and depends on no other of `loops`.
fn tells(index: Expr, each: &Loop, loops: &[Loop]) -> bool {
    let step = each.step_in(index).and_then(Expr::as_constant);
    step.is_some_and(|step| step != 0)
        && loops.iter().all(|other| other == each || !index.mentions(other.atom()))
}

/// Whether `offset` numbers the points of `loops` one by one, in some order of the loops.
fn counts_points(offset: Expr, mut loops: Vec<Loop>) -> bool {
    let mut stride = Expr::ONE;
    while let Some(next) = loops.iter().position(|each| each.step_in(offset) == Some(stride)) {
        stride = stride * loops.swap_remove(next).extent;
    }
    loops.is_empty()
}
