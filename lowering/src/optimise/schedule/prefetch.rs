//! What a product fetches before it is needed.

use rt_dialects::tloop::Schedule;

use super::Planner;
use super::registers::RegisterTile;
use crate::nests::{Access, Loop};

/// Eight steps of the widest tile, which outlast a load from the second-level cache several times.
const PANEL_LEAD_BYTES: i64 = 2048;

/// With more rows at once, the hardware no longer sees that a tensor is read in order.
const MAX_STREAMED_ROWS: i64 = 2;

/// Fills in the `prefetch` fields of `schedule`, whose tile is chosen.
pub fn choose(planner: &Planner, tile: &RegisterTile, schedule: &mut Schedule) {
    let (module, target) = (planner.module, planner.target);
    let operands = planner.operands(tile).filter(|_| tile.row_loop.is_some());
    let Some(((columns, _), vector)) = operands.zip(schedule.vector) else { return };
    schedule.prefetch = columns.is_constant(module);

    let step_bytes = schedule.tile[vector as usize] * columns.element_bytes(module);
    let panel_bytes = Loop::points(&columns.inner_loops) * step_bytes as f64;
    let stays = panel_bytes <= target.l1_bytes as f64 / 2.0;
    // A symbolic number of rows may be one, which reads each weight straight from memory.
    let is_symbolic = |rows: usize| planner.view.loops[rows].extent.as_constant().is_none();
    let may_stream = schedule.prefetch && tile.row_loop.is_some_and(is_symbolic);
    schedule.prefetch_steps =
        if !stays || may_stream { Some((PANEL_LEAD_BYTES / step_bytes).max(1)) } else { None };

    // Results that fit in the cache mostly reuse memory that is already there.
    let bytes = |write: &Access| planner.view.trips(write) * write.element_bytes(module) as f64;
    let written: f64 = planner.view.writes.iter().map(bytes).sum();
    // An image whose sides are both symbolic is likely to be large.
    let is_image = |write: &Access| {
        let shape = module.ty(write.tensor).shape().unwrap_or_default();
        shape.iter().skip(1).filter(|extent| extent.as_constant().is_none()).count() >= 2
    };
    schedule.prefetch_results =
        written > target.l2_bytes as f64 || planner.view.writes.iter().any(is_image);
}

/// Has a part of an ordered nest fetch what a later part reads, if it has too few rows to fill a
/// vector. It then waits for memory, which delivers two streams faster than one after the other.
pub fn choose_for_part(planner: &Planner, schedule: &mut Schedule) {
    if planner.parallel_vector().is_some() {
        return;
    }
    let has_twin = |read: &&Access| planner.view.later_twin(planner.module, read).is_some();
    let Some(streamed) = planner.inner_reads().find(has_twin) else { return };
    schedule.prefetch = true;
    for (each, tile) in planner.view.loops.iter().zip(&mut schedule.tile) {
        if streamed.depends_on(each) {
            *tile = MAX_STREAMED_ROWS.min(*tile);
        }
    }
}
