//! The rows and vectors of the result that one work-item computes.
//!
//! A larger tile loads less for each result, but takes more registers and leaves fewer work-items.
//! Unlike on a CPU, a partial tile costs as much as a whole one, since it is masked.

use rt_dialects::tloop::Schedule;

use super::Planner;
use crate::nests::{Access, Loop};

/// A body with more arithmetic than this is not unrolled: its loads no longer matter, and drivers
/// compile slowly.
pub const MAX_REPEATED_OPS: usize = 40;
const MAX_ROWS: i64 = 8;
const MAX_VECTORS: i64 = 2;
/// What loading a vector costs, in multiply-adds of one. GPUs have several times more arithmetic
/// than cache bandwidth.
const LOAD_COST: f64 = 4.0;

#[derive(Clone, Copy)]
struct Tile {
    /// The position of the loop that is unrolled into rows.
    row_loop: Option<usize>,
    rows: i64,
    vectors: i64,
}

/// Widens the tile of `nest`, whose vector loop has been chosen, and moves its rows next to that.
pub fn choose(planner: &Planner, nest: &mut Schedule) {
    if planner.view.reductions.is_empty() || planner.view.arithmetic > MAX_REPEATED_OPS {
        return;
    }
    let vector = nest.vector.map(|position| position as usize);
    let mut tiles = Vec::new();
    for vectors in 1..=vector.map_or(1, |_| MAX_VECTORS) {
        tiles.push(Tile { row_loop: None, rows: 1, vectors });
        // Among equals, the innermost loop comes first and wins.
        for &position in nest.order.iter().rev().filter(|&&it| Some(it) != nest.vector) {
            if planner.view.skips_along(&planner.view.loops[position as usize]) {
                continue;
            }
            let row_loop = Some(position as usize);
            tiles.extend((2..=MAX_ROWS).map(|rows| Tile { row_loop, rows, vectors }));
        }
    }
    let costed = tiles.into_iter().filter_map(|tile| Some((tile, cost(planner, vector, tile)?)));
    let Some((best, _)) = costed.min_by(|a, b| a.1.total_cmp(&b.1)) else { return };
    if let Some(position) = best.row_loop {
        nest.tile[position] = best.rows;
        super::move_innermost(&mut nest.order, position);
    }
    if let Some(position) = vector {
        nest.tile[position] *= best.vectors;
        super::move_innermost(&mut nest.order, position);
    }
}

/// The time that all work-items take for one step of their reductions, if the tile fits.
fn cost(planner: &Planner, vector: Option<usize>, tile: Tile) -> Option<f64> {
    let loops = &planner.view.loops;
    let varies =
        |read: &Access, at: Option<usize>| at.is_some_and(|at| read.depends_on(&loops[at]));
    let (mut loads, mut held) = (0.0, 0);
    for read in planner.inner_reads() {
        let rows = if varies(read, tile.row_loop) { tile.rows } else { 1 };
        if varies(read, vector) {
            loads += (rows * tile.vectors) as f64;
            held += tile.vectors;
        } else {
            // The scalars of several steps are loaded together.
            loads += rows as f64 / planner.lanes as f64;
            held += 1;
        }
    }
    let updates = tile.rows * tile.vectors;
    let tiles = |(position, each): (usize, &Loop)| {
        let side = match Some(position) {
            at if at == vector => tile.vectors * planner.lanes,
            at if at == tile.row_loop => tile.rows,
            _ => 1,
        };
        (each.size() as f64 / side as f64).ceil()
    };
    let items: f64 = loops.iter().enumerate().map(tiles).product();
    // With fewer work-items than fill the device, each still takes its own time.
    let items = items.max(planner.gpu.resident_items as f64);
    if updates + held <= planner.gpu.vector_registers {
        Some(items * (updates as f64 + loads * LOAD_COST))
    } else {
        None
    }
}
