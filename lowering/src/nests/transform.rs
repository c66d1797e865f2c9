//! Splitting, reordering and tiling the loops of a nest.
//!
//! Each function replaces the nest, and gives the new one. That has no schedule, so these belong
//! before `--schedule`, or else the caller sets one. Loops are named by position. A loop that would
//! run once is left out.

use rt_dialects::tloop::Bound;
use rt_ir::{Diagnostic, Expr, Module, Op, Result};

use super::{NestView, Verbatim, rebuild};

/// Splits loop `position` into an outer loop, and just after it an inner one of `size` iterations.
///
/// ```text
/// nest (%i < 10) { .. %i .. }
/// nest (%i0 < 3, %i1 < 4) { guard where (4*%i0 + %i1 within 10) { .. 4*%i0 + %i1 .. } }
/// ```
///
/// There is no guard if `size` divides the extent.
pub fn split(module: &mut Module, op: Op, position: usize, size: i64) -> Result<Op> {
    let view = view_of(module, op)?;
    if position >= view.loops.len() {
        return Err(refuse(module, op, format!("it has no loop {position}")));
    }
    let mut loops: Vec<NewLoop> =
        (0..view.loops.len()).map(|it| NewLoop::whole(&view, it)).collect();
    loops.splice(position..=position, NewLoop::split(module, &view, position, size)?);
    Ok(rewrite(module, &view, &loops))
}

/// Puts the loops in another order. `order` lists their old positions, from outermost to innermost.
pub fn interchange(module: &mut Module, op: Op, order: &[usize]) -> Result<Op> {
    let view = view_of(module, op)?;
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    if !sorted.into_iter().eq(0..view.loops.len()) {
        let problem =
            format!("{order:?} does not name each of its {} loops once", view.loops.len());
        return Err(refuse(module, op, problem));
    }
    let loops: Vec<NewLoop> = order.iter().map(|&it| NewLoop::whole(&view, it)).collect();
    Ok(rewrite(module, &view, &loops))
}

/// [Splits](split) each loop by its entry in `sizes`, and puts all the outer loops first.
pub fn tile(module: &mut Module, op: Op, sizes: &[i64]) -> Result<Op> {
    let view = view_of(module, op)?;
    if sizes.len() != view.loops.len() {
        let problem =
            format!("it has {} loops, and there are {} sizes", view.loops.len(), sizes.len());
        return Err(refuse(module, op, problem));
    }
    let (mut outer, mut inner) = (Vec::new(), Vec::new());
    for (position, &size) in sizes.iter().enumerate() {
        let [tiles, within] = NewLoop::split(module, &view, position, size)?;
        outer.push(tiles);
        inner.push(within);
    }
    outer.extend(inner);
    Ok(rewrite(module, &view, &outer))
}

/// A loop of the new nest. Each iteration adds `step` to the index of the old loop `source`.
struct NewLoop {
    source: usize,
    extent: Expr,
    step: i64,
}

impl NewLoop {
    fn whole(view: &NestView, source: usize) -> NewLoop {
        NewLoop { source, extent: view.loops[source].extent, step: 1 }
    }

    fn split(module: &Module, view: &NestView, source: usize, size: i64) -> Result<[NewLoop; 2]> {
        if !(1..=i64::from(i32::MAX)).contains(&size) {
            return Err(refuse(
                module,
                view.op,
                format!("a loop cannot be split into runs of {size}"),
            ));
        }
        let extent = view.loops[source].extent;
        let size = extent.as_constant().map_or(size, |extent| size.min(extent.max(1)));
        let count = (extent + (size - 1)).floor_div(Expr::from(size));
        Ok([
            NewLoop { source, extent: count, step: size },
            NewLoop { source, extent: size.into(), step: 1 },
        ])
    }
}

fn rewrite(module: &mut Module, view: &NestView, loops: &[NewLoop]) -> Op {
    let extents: Vec<Expr> = loops.iter().map(|each| each.extent).collect();
    rebuild(module, view, &extents, |body, new_indices, mut copier| {
        let mut indices = vec![Expr::ZERO; view.loops.len()];
        for (each, &index) in loops.iter().zip(new_indices) {
            indices[each.source] = indices[each.source] + index * each.step;
        }
        copier.map_indices(view.variables(), &indices);
        let in_range = |(&index, old): (&Expr, &super::Loop)| Bound { index, extent: old.extent };
        let bounds: Vec<Bound> = indices.iter().zip(&view.loops).map(in_range).collect();
        body.guard(&bounds, &[], |body| copier.copy(body, view.block, &mut Verbatim));
    })
}

pub(super) fn view_of(module: &Module, op: Op) -> Result<NestView> {
    NestView::of(module, op).ok_or_else(|| refuse(module, op, "it is no nest"))
}

pub(super) fn refuse(module: &Module, op: Op, why: impl Into<String>) -> Diagnostic {
    let message = format!("cannot transform this `{}`: {}", module.op_name(op), why.into());
    Diagnostic::error("lower::transform", message).with_label(module.location(op), "here")
}
