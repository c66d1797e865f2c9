//! The order of a nest's loops, and how they are cut into tasks for threads.

use rt_dialects::tloop::{Nest, Schedule, Strips};
use rt_ir::Expr;
use rt_ir::expr::Atom;

use super::registers::RegisterTile;
use super::{Planner, order_by_stride};
use crate::nests::{Access, Loop, NestView};

/// Enough tasks that threads finish together even if one is slowed, on common core counts.
const WANTED_TASKS: i64 = 32;
/// A task of fewer vector operations than this is mostly the cost of handing it out.
const MIN_TASK_OPERATIONS: f64 = 2000.0;

/// Fills in the `order` and `task` of `schedule`, whose tiles are chosen.
pub fn choose(planner: &Planner, tile: &RegisterTile, schedule: &mut Schedule) {
    let view = planner.view;
    schedule.order = order_by_stride(&view.loops, view.writes.first());
    let tiles = |(each, &tile): (&Loop, &i64)| (each.size() + tile - 1) / tile;
    let counts: Vec<_> = view.loops.iter().zip(&schedule.tile).map(tiles).collect();
    let mut split = Split { planner, tile: schedule.tile.clone(), task: counts.clone(), counts };

    // A symbolic batch is often 1, so it cannot be relied on to make enough tasks.
    let mut to_cut = schedule.order.clone();
    if is_symbolic_batch(view) {
        split.counts[0] = 1;
        split.task[0] = 1;
    }
    let column_position = planner.column_position().map(|position| position as i64);
    if let Some((vector, (columns, rows))) = column_position.zip(planner.operands(tile)) {
        // One panel of the column operand serves every row of the task before the next is touched.
        // Loops on which both operands depend select another product altogether.
        let is_batch = |&position: &i64| {
            position != vector && columns.depends_on(&view.loops[position as usize])
        };
        let (batches, mut row_loops): (Vec<_>, Vec<_>) =
            schedule.order.iter().partition(|it| is_batch(it));
        row_loops.retain(|&position| position != vector);
        schedule.order = [&batches[..], &[vector], &row_loops].concat();

        let half_cache = planner.target.l2_bytes as f64 / 2.0;
        for &position in &batches {
            split.task[position as usize] = 1;
        }
        split.cut(&[vector], |split| split.footprint(columns) > half_cache);
        split.cut(&row_loops, |split| split.footprint(rows) > half_cache / 2.0);
        // Threads share the smaller operand, and divide the larger between them.
        let whole = Split { task: split.counts.clone(), ..split.clone() };
        to_cut = if whole.footprint(columns) > whole.footprint(rows) {
            [&[vector], &row_loops[..]].concat()
        } else {
            [&row_loops[..], &[vector]].concat()
        };
    }
    split.cut(&to_cut, |split| {
        split.task_count() < WANTED_TASKS && split.operations() > 2.0 * MIN_TASK_OPERATIONS
    });

    let first_rows: Vec<_> = to_cut
        .iter()
        .copied()
        .filter(|&it| Some(it) != schedule.vector || to_cut.len() == 1)
        .take(2)
        .collect();
    // Where the assumed extents make only one small task, the real ones are cut into larger ones.
    let mut growth = if split.task_count() == 1 {
        (MIN_TASK_OPERATIONS / split.operations().max(1.0)).max(1.0) as i64
    } else {
        1
    };
    for (position, each) in view.loops.iter().enumerate() {
        let is_whole = split.task[position] == split.counts[position];
        // A symbolic loop may turn out far longer than was assumed, so it is always cut.
        let is_cut = !is_whole
            || (each.extent.as_constant().is_none() && first_rows.contains(&(position as i64)));
        if is_cut {
            schedule.task[position] = (split.task[position] * growth).min(u32::MAX.into());
            growth = 1;
        } else {
            schedule.task[position] = 0;
        }
    }
    // A strip, or a point of an ordered nest, is one thread's already.
    let mut around = planner.module.ancestors(view.op).skip(1);
    if around.any(|op| planner.module.is::<Strips>(op) || planner.module.is::<Nest>(op)) {
        schedule.task.fill(0);
    }
}

fn is_symbolic_batch(view: &NestView) -> bool {
    let is_symbol = |each: &Loop| matches!(each.extent.as_atom(), Some(Atom::Symbol(_)));
    view.loops.len() > 2 && is_symbol(&view.loops[0])
}

/// A way to cut the loops into tasks.
#[derive(Clone)]
struct Split<'a> {
    planner: &'a Planner<'a>,
    /// The iterations in a tile, the tiles in a task and the tiles in all, for each loop.
    tile: Vec<i64>,
    task: Vec<i64>,
    counts: Vec<i64>,
}

impl Split<'_> {
    /// Makes tasks smaller along each of `loops` in turn, for as long as they are `too_large`.
    fn cut(&mut self, loops: &[i64], too_large: impl Fn(&Split) -> bool) {
        for position in loops.iter().map(|&position| position as usize) {
            while self.task[position] > 1 && too_large(self) {
                let pieces = self.pieces(position) * 2;
                let even = (self.counts[position] + pieces - 1) / pieces;
                self.task[position] = even.min(self.task[position] - 1);
            }
        }
    }

    fn pieces(&self, position: usize) -> i64 {
        (self.counts[position] + self.task[position] - 1) / self.task[position]
    }

    fn task_count(&self) -> i64 {
        (0..self.task.len()).map(|position| self.pieces(position)).fold(1, i64::saturating_mul)
    }

    /// About how many vector operations one task does.
    fn operations(&self) -> f64 {
        let view = self.planner.view;
        let total: f64 = view.accesses().map(|access| view.trips(access)).sum();
        let arithmetic = view.arithmetic as f64 * Loop::points(&view.loops);
        (total + arithmetic) / (self.planner.lanes * self.task_count()) as f64
    }

    /// About how many bytes of the tensor behind `read` one task touches.
    fn footprint(&self, read: &Access) -> f64 {
        let loops = self.planner.view.loops.iter().enumerate();
        let outer = loops.map(|(position, each)| {
            (each, each.size().min(self.task[position] * self.tile[position]))
        });
        let covered: Vec<_> =
            outer.chain(read.inner_loops.iter().map(|each| (each, each.size()))).collect();
        let shape = self.planner.module.ty(read.tensor).shape().unwrap_or_default();
        let visits =
            covered.iter().filter(|(each, _)| read.depends_on(each)).map(|&(_, n)| n as f64);
        // Windows overlap, so an axis has no more elements to touch than its indices span.
        let span = |(&index, extent): (&Expr, &Expr)| {
            let reach = |&(each, count): &(&Loop, i64)| {
                Some(each.step_in(index)?.as_constant()?.abs() * (count - 1))
            };
            let span = covered.iter().map(reach).sum::<Option<i64>>().map(|reach| reach + 1);
            span.or(extent.as_constant()).map_or(f64::INFINITY, |span| span as f64)
        };
        let elements =
            visits.product::<f64>().min(read.indices.iter().zip(shape).map(span).product());
        elements * read.element_bytes(self.planner.module) as f64
    }
}
