//! Fetching a tile's results while its sums are added up.
//!
//! A tile touches its results, and any residual, only at its very end and in several short rows.
//! No hardware prefetcher foresees that. Asking for all the lines at once would fill the core's
//! queue of misses, so the sum's outermost loop runs in stretches, and each asks for its share.

use rt_ir::{Expr, Value};

use super::Kernel;
use super::point::Point;
use super::segments::{Level, Segment};
use crate::nests::{Access, Loop};
use crate::tloop_to_vector::code::{CACHE_LINE, Cache};

/// A shorter stretch would mostly be computing addresses.
const MIN_STRETCH_STEPS: i64 = 8;

impl<'v> Kernel<'_, 'v> {
    /// Like [`Kernel::emit_segment`], for the outermost `level` of a sum over `points`.
    pub(super) fn emit_stretches(
        &mut self,
        level: &Level,
        segment: &Segment,
        points: &[Point],
        totals: Vec<Value>,
        step: impl FnMut(&mut Self, Expr, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some(rows) = self.rows_to_fetch().filter(|_| segment.first == Expr::ZERO) else {
            return self.emit_segment(level, segment, totals, step);
        };
        let height = points.iter().map(|point| row_of(point, rows, points) + 1).max().unwrap_or(1);
        let tiles = segment.end.as_constant().filter(|&it| it > 0 && level.window.is_none());
        let steps = Loop::points(&self.view.reductions[0].loops) as i64 / level.tile;
        let most = height.min(steps / MIN_STRETCH_STEPS);
        let divides = |count: &i64| tiles.is_some_and(|it| it % (count * level.unroll) == 0);
        let Some((count, tiles)) = (2..=most).rfind(divides).zip(tiles) else {
            self.fetch_results(rows, points, height, Expr::ZERO);
            return self.emit_segment(level, segment, totals, step);
        };

        let stretches = self.code.open_for(Expr::ZERO, count.into(), &totals);
        let stretch = self.declare(stretches.index, Expr::ZERO, count.into());
        let (share, length) = ((height - 1) / count + 1, tiles / count);
        self.fetch_results(rows, points, share, (stretch * share).minimum(height - share));
        let level = Level { window: Some((stretch * length, (stretch + 1) * length)), ..*level };
        let totals = self.emit_segment(&level, segment, stretches.carried.clone(), step);
        self.code.close_for(stretches, totals)
    }

    /// The loop that is unrolled into rows, if the schedule asks to fetch those.
    fn rows_to_fetch(&self) -> Option<&'v Loop> {
        let schedule = Some(self.schedule).filter(|it| it.prefetch_results && !self.is_on_gpu())?;
        let is_rows = |&position: &usize| {
            schedule.tile[position] > 1 && schedule.vector != Some(position as i64)
        };
        (0..self.view.loops.len()).find(is_rows).map(|position| &self.view.loops[position])
    }

    /// Fetches what `count` of the tile's rows touch outside the sum, from row `first` on.
    fn fetch_results(&mut self, rows: &Loop, points: &[Point], count: i64, first: Expr) {
        let view = self.view;
        let is_outside = |it: &&Access| it.inner_loops.is_empty() && !view.is_indirect(it);
        for access in view.accesses().filter(is_outside) {
            let Some(stride) = access.stride(rows).filter(|&it| it != Expr::ZERO) else { continue };
            let line = CACHE_LINE / access.element_bytes(self.code.module);
            let mut fetched: Vec<Expr> = Vec::new();
            for point in points.iter().filter(|point| row_of(point, rows, points) < count) {
                let offset = self.facts.ranges.simplify(point.expr(access.offset()));
                let lanes = self.code.along_lanes(offset).filter(|&(step, _)| step == Expr::ONE);
                let Some((_, start)) = lanes else { continue };
                let is_in_line = |&other: &Expr| {
                    (start - other).as_constant().is_some_and(|gap| (0..line).contains(&gap))
                };
                if !fetched.iter().any(is_in_line) {
                    fetched.push(start);
                    let offset = start + point.expr(stride) * first;
                    self.code.prefetch(self.buffers[&access.tensor], offset, Cache::First);
                }
            }
        }
    }
}

/// Which row of the tile `points` has `point`.
fn row_of(point: &Point, rows: &Loop, points: &[Point]) -> i64 {
    (point.expr(rows.index()) - points[0].expr(rows.index())).as_constant().unwrap_or(0)
}
