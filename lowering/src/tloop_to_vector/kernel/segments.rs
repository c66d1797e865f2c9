//! Cutting a tiled loop into an interior, where no condition can fail, and its borders.
//!
//! A partial last tile and a window that hangs over the edge are the same problem. The interior
//! needs no masks. A short border is emitted tile by tile, so that its conditions are constants
//! and its idle rows and taps vanish.

use rt_dialects::tloop::Schedule;
use rt_ir::Expr;
use rt_ir::expr::Atom;

use super::facts::{Condition, Facts};
use super::point::Point;
use crate::nests::Loop;
use crate::tloop_to_vector::code::LANE;

/// A border of more tiles than this gets one masked loop instead of a copy for each.
const MAX_PEELED_TILES: i64 = 3;

/// Stands for the number of a tile, before its loop exists.
const TILE: Atom = Atom::Variable(LANE - 1);
/// Stands for any iteration within a tile.
const WITHIN_TILE: u32 = LANE - 2;

/// One loop of a nest or a reduction, with its schedule.
#[derive(Clone, Copy)]
pub struct Level {
    pub of: Loop,
    pub tile: i64,
    /// The lanes, if this is the vector loop.
    pub lanes: Option<i64>,
    /// The tiles in one iteration, where that divides their number.
    pub unroll: i64,
    /// The tiles that run here, if not all: the first, and one past the last.
    pub window: Option<(Expr, Expr)>,
}

/// Consecutive tiles that share one copy of the code.
pub struct Segment {
    pub first: Expr,
    /// One past the last tile.
    pub end: Expr,
    pub is_interior: bool,
    ensured: Vec<Condition>,
}

impl Level {
    /// `loops` in the order of `schedule`.
    pub fn list(loops: &[Loop], schedule: &Schedule) -> Vec<Level> {
        let level = |&position: &i64| Level {
            of: loops[position as usize],
            tile: schedule.tile[position as usize],
            lanes: (schedule.vector == Some(position)).then_some(schedule.lanes),
            unroll: if schedule.order.last() == Some(&position) { schedule.unroll } else { 1 },
            window: None,
        };
        schedule.order.iter().map(level).collect()
    }

    pub fn tile_count(&self) -> Expr {
        self.of.extent.ceil_div(self.tile)
    }

    /// That the loop's index is not past its end, as it may be in the last tile.
    pub fn in_range(&self) -> Condition {
        self.of.extent - 1 - self.of.index()
    }

    /// That the loop does not end within the tile whose number is [`TILE`].
    fn is_whole_tile(&self) -> Condition {
        self.of.extent - (Expr::from(TILE) + 1) * self.tile
    }

    /// The loop's index in each copy of the body within the tile that starts at `first`.
    pub fn indices(&self, first: Expr) -> Vec<Expr> {
        let lane = self.lanes.map_or(Expr::ZERO, |_| Expr::variable(LANE));
        let starts = (0..self.tile).step_by(self.lanes.unwrap_or(1) as usize);
        starts.map(|start| first + lane + start).collect()
    }

    /// Narrows the window to the iterations at which `condition` holds, if it depends on no other
    /// index that still varies. Gives whether it could.
    pub fn clamp_to(&mut self, condition: Condition) -> bool {
        let Some((first, end)) = solve(condition, self.of.atom()) else { return false };
        let (old_first, old_end) = self.window.unwrap_or((Expr::ZERO, self.of.extent));
        self.window = Some((
            first.map_or(old_first, |first| first.maximum(old_first)),
            end.map_or(old_end, |end| end.minimum(old_end)),
        ));
        true
    }

    /// The same loop and `border` of it, in tiles of one vector, if its extent is symbolic. Such a
    /// border may need only a few lanes, and masks cost as much as the work that they hide.
    pub fn in_single_vectors(&self, border: &Segment) -> Option<(Level, Segment)> {
        let lanes = self.lanes.filter(|&lanes| lanes < self.tile)?;
        if border.is_interior || self.of.extent.as_constant().is_some() {
            return None;
        }
        let vectors = self.tile / lanes;
        let window = self.window.map(|(first, end)| (first * vectors, end * vectors));
        let level = Level { tile: lanes, window, ..*self };
        let end = (border.end * vectors).minimum(level.tile_count());
        let mut border = Segment::plain(border.first * vectors, end);
        if self.of.extent.modulo(lanes) == Expr::ZERO {
            border.ensured.push(level.is_whole_tile());
        }
        Some((level, border))
    }

    /// The segments of this loop, given the nest's `conditions` on `points`.
    pub fn segments(
        &self,
        conditions: &[Condition],
        points: &[Point],
        facts: &Facts,
    ) -> Vec<Segment> {
        let interior = self.interior(conditions, points, facts);
        let (before, after) =
            (border(Expr::ZERO, interior.first), border(interior.end, self.tile_count()));
        let all = before.into_iter().chain([interior]).chain(after);
        all.filter(|segment| !(segment.first - segment.end).is_never_negative()).collect()
    }

    /// The tiles in which none of `conditions` can fail at any of `points`.
    pub fn interior(&self, conditions: &[Condition], points: &[Point], facts: &Facts) -> Segment {
        let mut ranges = facts.ranges.clone();
        ranges.insert(WITHIN_TILE, Expr::ZERO, Expr::from(self.tile - 1));
        let index = Expr::from(TILE) * self.tile + Expr::variable(WITHIN_TILE);
        let mut ensured = Vec::new();
        for &condition in conditions.iter().filter(|it| it.mentions(self.of.atom())) {
            // The extent may depend on outer indices, which have their values by now.
            if condition == self.in_range() {
                keep_tightest(&mut ensured, self.is_whole_tile());
                continue;
            }
            let in_tile =
                condition.substitute(&mut |atom| (atom == self.of.atom()).then_some(index));
            for point in points {
                let Some((step, rest)) = point.expr(in_tile).linear_in(TILE) else { continue };
                let worst = step * Expr::from(TILE) + ranges.least(rest);
                if !facts.proves(point.expr(condition)) {
                    keep_tightest(&mut ensured, worst);
                }
            }
        }

        let count = self.tile_count();
        let (mut first, mut end) = (Expr::ZERO, count);
        ensured.retain(|&condition| {
            let Some((from, to)) = solve(condition, TILE) else { return false };
            first = from.map_or(first, |from| from.maximum(first));
            end = to.map_or(end, |to| to.minimum(end));
            true
        });
        if first != Expr::ZERO {
            first = first.minimum(count);
        }
        if end != count {
            end = end.maximum(first);
        }
        Segment { first, end, is_interior: true, ensured }
    }
}

impl Segment {
    /// Tiles of which nothing more is known.
    pub fn plain(first: Expr, end: Expr) -> Segment {
        Segment { first, end, is_interior: false, ensured: Vec::new() }
    }

    /// What holds in tile number `counter` of this segment.
    pub fn ensured(&self, counter: Expr) -> impl Iterator<Item = Condition> {
        self.ensured
            .iter()
            .map(move |it| it.substitute(&mut |atom| (atom == TILE).then_some(counter)))
    }
}

fn border(first: Expr, end: Expr) -> Vec<Segment> {
    match (first.as_constant(), end.as_constant()) {
        (Some(first), Some(end)) if end - first <= MAX_PEELED_TILES => {
            (first..end).map(|tile| Segment::plain(tile.into(), (tile + 1).into())).collect()
        }
        _ if first == end => Vec::new(),
        _ => vec![Segment::plain(first, end)],
    }
}

/// The values of `unknown` at which `condition` holds: the first, or one past the last.
fn solve(condition: Condition, unknown: Atom) -> Option<(Option<Expr>, Option<Expr>)> {
    let (step, rest) = condition.linear_in(unknown)?;
    match step.as_constant()? {
        0 => None,
        step @ 1.. => Some((Some((-rest).ceil_div(step)), None)),
        step => Some((None, Some(rest.floor_div(-step) + 1))),
    }
}

fn keep_tightest(conditions: &mut Vec<Condition>, new: Condition) {
    match conditions.iter_mut().find(|old| old.terms() == new.terms()) {
        Some(old) if new.constant_term() < old.constant_term() => *old = new,
        Some(_) => {}
        None => conditions.push(new),
    }
}
