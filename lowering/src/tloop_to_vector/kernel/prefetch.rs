//! Fetching the next panel of weights while this one is in use.
//!
//! The first row tile to use a panel would wait for memory, while the others find it in cache and
//! leave memory idle. So each row tile fetches its share of the next panel as it goes.

use rt_dialects::tloop::Schedule;
use rt_ir::{Expr, Module};

use crate::nests::{Access, NestView, flat_offset};

const CACHE_LINE: i64 = 64;

/// The offsets to prefetch along with `read`, if it walks through panels that several row tiles use.
pub fn offsets(
    module: &Module,
    view: &NestView,
    schedule: &Schedule,
    read: &Access,
) -> Option<Vec<Expr>> {
    let vector = schedule.vector? as usize;
    // A packed operand's last axis is one step's vectors, and those before it count the steps.
    let shape = module.ty(read.tensor).shape()?;
    let (width, last) = (shape.last()?.as_constant()?, shape.len() - 1);
    let is_step = |index: &Expr| read.inner_loops.iter().any(|each| index.mentions(each.atom()));
    let first_step = read.indices[..last].iter().position(is_step)?;
    let steps = shape[first_step..last].iter().copied().product::<Expr>().as_constant()?;
    let step = flat_offset(&shape[first_step..last], &read.indices[first_step..last]);
    let panel = flat_offset(&shape[..first_step], &read.indices[..first_step]) * steps * width;

    let (mut row_tile, mut row_tiles) = (Expr::ZERO, 1);
    for &position in
        schedule.order.iter().skip_while(|&&position| position != vector as i64).skip(1)
    {
        let (each, tile, task) = (
            view.loops[position as usize],
            schedule.tile[position as usize],
            schedule.task[position as usize],
        );
        // Tasks of one panel follow each other down its rows, and so share the next one too.
        let is_whole = task == 0 || schedule.task[vector] == 1;
        let count = if is_whole { (each.size() + tile - 1) / tile } else { task };
        row_tile = row_tile * count + each.index().floor_div(tile).modulo(count);
        row_tiles *= count;
    }
    let share = (width + row_tiles - 1) / row_tiles;
    let first = panel + steps * width + (row_tile * steps + step) * share;
    let lines = (0..share).step_by((CACHE_LINE / read.element_bytes(module)) as usize);
    let is_packed =
        read.is_constant(module) && read.indices[last].mentions(view.loops[vector].atom());
    (is_packed && steps > 1 && width <= 4 * schedule.tile[vector])
        .then(|| lines.map(|line| first + line).collect())
}
