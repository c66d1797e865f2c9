//! Whether a product should add up its sum in blocks.
//!
//! Every row tile walks the whole of a panel of weights. If that panel, the next one and the rows
//! outgrow the cache together, each row tile fetches the panel again.

use rt_dialects::tloop::Schedule;

use super::Planner;
use super::registers::RegisterTile;
use crate::nests::Loop;
use crate::optimise::split::Sum;

/// A panel may take one part in this many of the second-level cache. Rows whose length is a power of
/// two crowd into some of its sets, so it holds less than its size.
const CACHE_SHARE: f64 = 8.0;
/// A shorter block would spend too much of its time on loading and storing partial results.
const MIN_TERMS: f64 = 512.0;
/// With fewer row tiles, the first fetch of a panel is most of the cost anyway.
const MIN_ROW_TILES: f64 = 4.0;
/// Each block is a kernel to compile.
const MAX_BLOCKS: f64 = 16.0;

/// The `blocks` of `schedule`, whose tile and algorithm are chosen.
pub fn choose(planner: &Planner, tile: &RegisterTile, schedule: &Schedule) -> Option<i64> {
    let (module, view) = (planner.module, planner.view);
    let ((weights, _), vector) = (planner.operands(tile)?, schedule.vector? as usize);
    let (terms, cache) = (Loop::points(&weights.inner_loops), planner.target.l2_bytes as f64);
    let bytes = |columns: i64| terms * (columns * weights.element_bytes(module)) as f64;
    let count = (bytes(schedule.tile[vector]) * CACHE_SHARE / cache).ceil();
    let count = count.min(terms / MIN_TERMS).min(MAX_BLOCKS) as i64;
    let gains = count > 1
        && schedule.winograd.is_none()
        // A block might end within a group.
        && view.reductions.iter().all(|it| planner.dot(it).is_none())
        && weights.is_constant(module)
        && bytes(view.loops[vector].size()) > cache
        && view.repeats(weights) >= MIN_ROW_TILES * tile.rows as f64
        // Partial results lie in the order of the loops.
        && vector + 1 == view.loops.len();
    Sum::recognise(module, view).filter(|_| gains).map(|_| count)
}
