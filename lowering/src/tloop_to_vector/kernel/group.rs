//! Nests whose work-items share memory with their group.
//!
//! With `stage` on a reduction, a group has a block of tiles and [copies its operands](super::stage).
//! With `team` on an ordered nest, a group has one point: its members divide each part, and wait for
//! each other wherever memory may have changed hands.
//!
//! ```text
//! gpu.launch over the points                 schedule.team
//!   each step between parts                  by all members alike; only the first stores
//!   each tloop.forall                        a member takes every team-th tile, then a barrier
//!   each tloop.reduce                        a member takes a run of it, then a tree
//! ```
//!
//! Every member must reach every barrier, so none leaves early: those past the end of a loop go on
//! with their points masked.

use rt_dialects::tloop;
use rt_ir::{Expr, Value};
use rustc_hash::FxHashMap;

use super::Kernel;
use super::point::Point;
use super::segments::Level;
use crate::launches::Team;
use crate::tloop_to_vector::code::stored_type;
use crate::tloop_to_vector::storage::element_count;

/// The group of the launch that is being emitted.
pub struct Group {
    pub team: Team,
    /// The index at which its block starts, for each loop of the nest.
    pub starts: FxHashMap<Value, Expr>,
}

impl Kernel<'_, '_> {
    /// Emits the nest with `sides` work-items along each of `levels`, and `team` at each point.
    pub(super) fn emit_groups(&mut self, levels: &[Level], sides: &[i64], team: i64) {
        let counts: Vec<_> = levels
            .iter()
            .zip(sides)
            .map(|(level, &side)| level.tile_count().ceil_div(side))
            .collect();
        let groups: Expr = counts.iter().copied().product();
        let launch = self.code.open_launch(groups, team * sides.iter().product::<i64>());
        let number = self.declare(launch.number, Expr::ZERO, groups);
        let member = self.declare(launch.team.member, Expr::ZERO, launch.team.size.into());
        let blocks = self.unflatten(number, &counts);
        let places = self.unflatten(member, &Vec::from_iter(sides.iter().map(|&side| side.into())));

        let mut group = Group { team: launch.team, starts: FxHashMap::default() };
        let mut points = vec![Point::default()];
        for (axis, level) in levels.iter().enumerate() {
            let start = blocks[axis] * sides[axis] * level.tile;
            group.starts.insert(level.of.variable, start);
            points = self.unroll(level, start + places[axis] * level.tile, &points);
        }
        for &scratch in &self.view.scratch {
            let ty = self.code.module.ty(scratch);
            let count = element_count(ty).as_constant().expect("other scratch is an output");
            let memory = self.code.group_memory(&group.team, count, stored_type(ty));
            self.buffers.insert(scratch, memory);
        }
        self.group = Some(group);
        self.emit_block(self.view.block, &mut points, &mut |_, _, _| {});
        self.code.close_launch(launch);
    }

    /// The team that shares the point of an ordered nest, if one does.
    pub(super) fn ordered_team(&self) -> Option<Team> {
        if self.view.is_ordered { self.group.as_ref().map(|group| group.team) } else { None }
    }

    /// That team, if all its members are doing the same step.
    pub(super) fn team_between_parts(&self) -> Option<Team> {
        if self.is_between_parts() { self.ordered_team() } else { None }
    }

    /// Emits a `tloop.forall` over `levels`, whose tiles `team` divides.
    pub(super) fn emit_shared_tiles(&mut self, team: &Team, levels: &[Level], point: &Point) {
        let count = |level: &Level| self.facts.ranges.simplify(level.tile_count().maximum(0));
        let counts: Vec<_> = levels.iter().map(count).collect();
        self.for_own_share(team, &counts, |kernel, tiles| {
            let mut points = vec![point.clone()];
            for (level, &tile) in levels.iter().zip(tiles) {
                points = kernel.unroll(level, tile * level.tile, &points);
            }
            kernel.emit_block(kernel.view.block, &mut points, &mut |_, _, _| {});
        });
    }

    /// Has `emit` write the code for one point of a grid of `counts`. The members of `team` take the
    /// points in turn, so that neighbours touch neighbouring memory.
    pub(super) fn for_own_share(
        &mut self,
        team: &Team,
        counts: &[Expr],
        emit: impl FnOnce(&mut Self, &[Expr]),
    ) {
        let (member, total) =
            (tloop::variable(team.member), counts.iter().copied().product::<Expr>());
        // A loop that all run equally often can be unrolled.
        let (open, number) = match total.as_constant() {
            Some(total) if total % team.size == 0 => {
                let rounds = Expr::from(total / team.size);
                let open = self.code.open_for(Expr::ZERO, rounds, &[]);
                let round = self.declare(open.index, Expr::ZERO, rounds);
                (open, round * team.size + member)
            }
            _ => {
                let open = self.code.open_strided_for([member, total, team.size.into()], &[]);
                let number = self.declare(open.index, Expr::ZERO, total);
                (open, number)
            }
        };
        let positions = self.unflatten(number, counts);
        emit(self, &positions);
        self.code.close_for(open, Vec::new());
    }

    /// The position along each axis of the point `number`, in row-major order among `counts`.
    fn unflatten(&mut self, number: Expr, counts: &[Expr]) -> Vec<Expr> {
        let (mut positions, mut rest) = (vec![Expr::ZERO; counts.len()], number);
        for (position, &count) in positions.iter_mut().zip(counts).rev() {
            if count == Expr::ZERO || count == Expr::ONE {
                continue;
            }
            *position = self.facts.ranges.simplify(rest.modulo(count));
            if count.as_constant().is_none() && *position != number {
                let value = self.code.index(*position);
                *position = self.declare(value, Expr::ZERO, count);
            }
            rest = self.facts.ranges.simplify(rest.floor_div(count));
        }
        positions
    }
}

/// Narrows `level`, the outermost loop of a reduction, to one member's run of its tiles.
pub fn share_reduction(level: &mut Level, team: &Team) {
    let (member, length) = (tloop::variable(team.member), level.tile_count().ceil_div(team.size));
    level.window = Some((member * length, (member + 1) * length));
}
