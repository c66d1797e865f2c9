//! A nest's own loops: tasks, then tiles, then the points of one tile.

use rt_dialects::tloop::{self, Schedule};
use rt_ir::{Expr, Value};

use super::Kernel;
use super::facts::Condition;
use super::point::Point;
use super::segments::{Level, Segment};
use crate::nests::Loop;

impl Kernel<'_, '_> {
    pub(super) fn emit_nest(&mut self, schedule: &Schedule) {
        let mut levels = Level::list(&self.view.loops, schedule);
        if let Some(lanes) = levels.iter().find_map(|level| level.lanes) {
            self.use_lanes(lanes);
        }
        let sizes: Vec<_> =
            schedule.order.iter().map(|&position| schedule.task[position as usize]).collect();
        let pieces = |(level, &size): (&Level, &i64)| match size {
            0 => Expr::ONE,
            _ => level.tile_count().ceil_div(size),
        };
        let pieces: Vec<_> = levels.iter().zip(&sizes).map(pieces).collect();
        let task_count: Expr = pieces.iter().copied().product();
        if task_count == Expr::ONE {
            self.allocate_scratch();
            return self.emit_levels(&levels, vec![Point::default()]);
        }

        let parallel = self.code.open_parallel(task_count);
        self.allocate_scratch();
        let mut rest = self.declare(parallel.index, Expr::ZERO, task_count);
        for ((level, &size), &count) in levels.iter_mut().zip(&sizes).zip(&pieces).rev() {
            if count != Expr::ONE {
                let piece = self.code.index(self.facts.ranges.simplify(rest.modulo(count)));
                let first = self.declare(piece, Expr::ZERO, count) * size;
                level.window = Some((first, first + size));
                rest = rest.floor_div(count);
            }
        }
        self.emit_levels(&levels, vec![Point::default()]);
        self.code.close_parallel(parallel);
    }

    /// `loops` in the order of `schedule`, with the extents that they have at `point`.
    pub(super) fn levels_at(
        &self,
        loops: &[Loop],
        schedule: &Schedule,
        point: &Point,
    ) -> Vec<Level> {
        let mut levels = Level::list(loops, schedule);
        for level in levels.iter_mut().filter(|level| level.of.has_varying_extent()) {
            level.of.extent = self.facts.ranges.simplify(point.expr(level.of.extent));
        }
        levels
    }

    pub(super) fn emit_levels(&mut self, levels: &[Level], mut points: Vec<Point>) {
        let Some((level, inner)) = levels.split_first() else {
            return self.emit_block(self.view.block, &mut points, &mut |_, _, _| {});
        };
        // Along a loop that is not unrolled, all points of a tile agree on a window's conditions,
        // so the window's own loop can be shortened instead.
        let mut conditions = vec![level.in_range()];
        if level.tile > 1 {
            conditions.extend(super::conditions(&self.view.bounds));
        }
        if level.tile > 1 && level.lanes.is_none() && level.of.extent.as_constant().is_none() {
            return self.emit_runs(level, &conditions, inner, &points);
        }
        for segment in level.segments(&conditions, &points, &self.facts) {
            let (level, segment) = level.in_single_vectors(&segment).unwrap_or((*level, segment));
            self.emit_segment(&level, &segment, Vec::new(), |kernel, counter, _| {
                let tile = kernel.unroll(&level, counter * level.tile, &points);
                kernel.emit_levels(inner, tile);
                Vec::new()
            });
        }
    }

    /// Rows of a symbolic extent. Masking them would cost as much as computing them, so the interior
    /// takes whole tiles while they fit, then smaller ones, and what is left goes row by row.
    fn emit_runs(
        &mut self,
        level: &Level,
        conditions: &[Condition],
        inner: &[Level],
        points: &[Point],
    ) {
        let (extent, rows) = (level.of.extent, Level { tile: 1, ..*level });
        let interior = rows.interior(conditions, points, &self.facts);
        let (first, end) = level.window.map_or((Expr::ZERO, extent), |(first, end)| {
            (first * level.tile, (end * level.tile).minimum(extent))
        });
        let single_rows = |kernel: &mut Self, first: Expr, end: Expr| {
            let rows = Level { window: Some((first, end)), ..rows };
            kernel.emit_segment(
                &rows,
                &Segment::plain(Expr::ZERO, extent),
                Vec::new(),
                |kernel, row, _| {
                    let tile = kernel.unroll(&rows, row, points);
                    kernel.emit_levels(inner, tile);
                    Vec::new()
                },
            );
        };

        let mut next = first;
        if interior.first != Expr::ZERO {
            next = self.code.opaque(first.maximum(interior.first).minimum(end));
            single_rows(self, first, next);
        }
        for tile in [level.tile, level.tile.isqrt()].into_iter().filter(|&tile| tile > 1) {
            let count =
                self.code.opaque((end.minimum(interior.end) - next).maximum(0).floor_div(tile));
            let run = self.code.open_for(Expr::ZERO, count, &[]);
            let row = self.code.index(next + tloop::variable(run.index) * tile);
            let row = self.declare(row, Expr::ZERO, extent - tile + 1);
            let ensured = interior.ensured(row).chain(interior.ensured(row + tile - 1)).collect();
            self.assuming(ensured, |kernel| {
                let tile = kernel.unroll(&Level { tile, ..*level }, row, points);
                kernel.emit_levels(inner, tile);
            });
            self.code.close_for(run, Vec::new());
            next = self.code.opaque(next + count * tile);
        }
        single_rows(self, next, end);
    }

    /// `points` at each iteration of the tile that starts at `first`. The vectors of a row stay neighbours, so that what
    /// the row loads is used up before the next row starts.
    pub(super) fn unroll(&self, level: &Level, first: Expr, points: &[Point]) -> Vec<Point> {
        let indices = level.indices(first);
        let pairs: Vec<_> = match level.lanes {
            Some(_) => {
                points.iter().flat_map(|point| indices.iter().map(move |i| (point, i))).collect()
            }
            None => {
                indices.iter().flat_map(|i| points.iter().map(move |point| (point, i))).collect()
            }
        };
        let place = |(point, &index): (&Point, &Expr)| {
            point.with_index(level.of.variable, index).under(&[level.in_range()], &self.facts)
        };
        pairs.into_iter().filter_map(place).collect()
    }

    /// A loop over the tiles of `segment` that are in the level's window. `tile` gets the tile's
    /// number and the `carried` values, and gives their next values.
    pub(super) fn emit_segment(
        &mut self,
        level: &Level,
        segment: &Segment,
        carried: Vec<Value>,
        mut tile: impl FnMut(&mut Self, Expr, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let (first, end) = level.window.unwrap_or((segment.first, segment.end));
        let first = self.facts.ranges.simplify(first.maximum(segment.first));
        let end = self.facts.ranges.simplify(end.minimum(segment.end));
        if self.facts.proves(first - end) {
            return carried;
        }
        let mut run = |kernel: &mut Self, counter: Expr, carried| {
            let counter = kernel.facts.ranges.simplify(counter);
            let ensured: Vec<Condition> = segment.ensured(counter).collect();
            kernel.assuming(ensured, |kernel| tile(kernel, counter, carried))
        };
        let count = (end - first).as_constant();
        if let Some(count) = count.filter(|&count| count == 1 || count == level.unroll) {
            return (0..count).fold(carried, |carried, number| run(self, first + number, carried));
        }
        let rounds = (end - first).exact_div(level.unroll.into());
        if let Some(rounds) = rounds.filter(|it| level.unroll > 1 && it.as_constant().is_some()) {
            let for_loop = self.code.open_for(Expr::ZERO, rounds, &carried);
            let start = first + self.declare(for_loop.index, Expr::ZERO, rounds) * level.unroll;
            let copy = |carried, number| run(self, start + number, carried);
            let next = (0..level.unroll).fold(for_loop.carried.clone(), copy);
            return self.code.close_for(for_loop, next);
        }
        let for_loop = self.code.open_for(first, end, &carried);
        let counter = self.declare(for_loop.index, segment.first, segment.end);
        let next = run(self, counter, for_loop.carried.clone());
        self.code.close_for(for_loop, next)
    }

    pub(super) fn assuming<T>(
        &mut self,
        conditions: Vec<Condition>,
        emit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.facts.ensured.len();
        let news = conditions.into_iter().filter(|&it| !self.facts.ranges.is_never_negative(it));
        self.facts.ensured.extend(news.collect::<Vec<_>>());
        let result = emit(self);
        self.facts.ensured.truncate(outer);
        result
    }

    /// Records that `index` lies in `first..end`.
    pub(super) fn declare(&mut self, index: Value, first: Expr, end: Expr) -> Expr {
        self.facts.ranges.insert(index.index() as u32, first, end - 1);
        tloop::variable(index)
    }
}
