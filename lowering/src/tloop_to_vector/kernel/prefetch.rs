//! Fetching a product's column operand before it is needed.
//!
//! The first row tile to use a panel would wait for memory, while the others find it in cache and
//! leave memory idle. So each row tile fetches its share of the next panel as it goes. A long panel
//! only fits in the second-level cache, from which each step also fetches a later one.

use rt_dialects::tloop::Schedule;
use rt_ir::{Expr, Module};

use crate::nests::{Access, NestView, flat_offset};
use crate::tloop_to_vector::code::{CACHE_LINE, Cache};

/// The offsets to prefetch along with `read`, and into which cache.
pub fn offsets(
    module: &Module,
    view: &NestView,
    schedule: &Schedule,
    read: &Access,
) -> Vec<(Expr, Cache)> {
    let Some(panels) = Panels::of(module, view, schedule, read) else { return Vec::new() };
    let line = (CACHE_LINE / read.element_bytes(module)) as usize;
    let lines = |(first, length): (Expr, i64), cache| {
        (0..length).step_by(line).map(move |offset| (first + offset, cache))
    };
    let later = schedule.prefetch_steps.map(|count| panels.later_step(count));
    let next = panels.share_of_next(view, schedule);
    let next = next.filter(|_| schedule.prefetch && read.is_constant(module));
    // The next panel would push everything else out of the first level.
    let next = next.into_iter().flat_map(|part| lines(part, Cache::Second));
    next.chain(later.into_iter().flat_map(|part| lines(part, Cache::First))).collect()
}

/// An operand whose last axis is one step's vectors, and whose axes before that count the steps.
struct Panels {
    /// The position of the vector loop.
    vector: usize,
    count: Expr,
    width: i64,
    steps: Expr,
    /// The numbers of the current panel, and of the step within it.
    panel: Expr,
    step: Expr,
}

impl Panels {
    fn of(module: &Module, view: &NestView, schedule: &Schedule, read: &Access) -> Option<Panels> {
        let (vector, shape) = (schedule.vector? as usize, module.ty(read.tensor).shape()?);
        let (width, last) = (shape.last()?.as_constant()?, shape.len() - 1);
        let is_step =
            |index: &Expr| read.inner_loops.iter().any(|each| index.mentions(each.atom()));
        let first = read.indices[..last].iter().position(is_step)?;
        let is_packed = read.indices[last].mentions(view.loops[vector].atom())
            && width <= 4 * schedule.tile[vector]
            && !view.is_indirect(read);
        if is_packed {
            Some(Panels {
                vector,
                count: shape[..first].iter().copied().product(),
                width,
                steps: shape[first..last].iter().copied().product(),
                panel: flat_offset(&shape[..first], &read.indices[..first]),
                step: flat_offset(&shape[first..last], &read.indices[first..last]),
            })
        } else {
            None
        }
    }

    /// The start and length of what the step `count` after this one reads.
    fn later_step(&self, count: i64) -> (Expr, i64) {
        ((self.panel * self.steps + self.step + count) * self.width, self.width)
    }

    /// The start and length of the part of the next panel that falls to this step of this row tile.
    fn share_of_next(&self, view: &NestView, schedule: &Schedule) -> Option<(Expr, i64)> {
        let steps =
            self.steps.as_constant().filter(|&steps| steps > 1 && self.count != Expr::ONE)?;
        let (mut row_tile, mut row_tiles) = (Expr::ZERO, 1i64);
        let order = schedule.order.iter().map(|&position| position as usize);
        for position in order.skip_while(|&position| position != self.vector).skip(1) {
            let (each, tile, task) =
                (view.loops[position], schedule.tile[position], schedule.task[position]);
            // Tasks of one panel follow each other down its rows, and so share the next one too.
            let is_whole = task == 0 || schedule.task[self.vector] == 1;
            let count = if is_whole { (each.size() + tile - 1) / tile } else { task };
            row_tile = row_tile * count + each.index().floor_div(tile).modulo(count);
            row_tiles = row_tiles.checked_mul(count).filter(|&tiles| tiles > 0)?;
        }
        let share = (self.width - 1) / row_tiles + 1;
        let start = ((self.panel + 1) * self.width + row_tile * share) * steps;
        // Past the end there may be no page, and each prefetch would walk the page tables in vain.
        let last_start = (self.count * self.width - share) * steps;
        Some((start.minimum(last_start) + self.step * share, share))
    }
}
