//! A reduction whose [shared operands](crate::nests::staging) pass through the group's memory.
//!
//! ```text
//! scf.for over the stages of the innermost loop      schedule.stage
//!   each member copies its share of the operands
//!   gpu.barrier
//!   scf.for over the steps of the stage              the totals stay in registers
//!   gpu.barrier
//! ```
//!
//! An element outside its tensor is copied as 0. Only idle points read that, as at a padded border.

use rt_dialects::tloop::Schedule;
use rt_ir::{Expr, Op, Value};

use super::Kernel;
use super::point::Point;
use super::segments::Level;
use crate::launches::Team;
use crate::nests::staging::Staged;
use crate::nests::{Reduction, flat_offset};
use crate::tloop_to_vector::code::{LANE, stored_type};

/// The operands of one reduction, each with the memory that holds it.
pub struct Stages<'v> {
    steps: i64,
    operands: Vec<(Staged<'v>, Value)>,
}

/// Where a read finds its element during a stage.
pub struct Redirect {
    pub read: Op,
    pub memory: Value,
    /// Over the indices of the nest and the reduction.
    pub offset: Expr,
}

impl<'v> Kernel<'_, 'v> {
    /// Allocates the memory for `reduction`, if its `schedule` has stages.
    pub(super) fn prepare_stages(
        &mut self,
        reduction: &Reduction,
        schedule: &Schedule,
    ) -> Option<Stages<'v>> {
        let (steps, team) = (schedule.stage?, self.group.as_ref()?.team);
        let mut operands = Vec::new();
        for staged in Staged::list(self.view, self.schedule, reduction, schedule) {
            let element = stored_type(self.code.module.ty(staged.read.tensor));
            let memory = self.code.group_memory(&team, staged.element_count(), element);
            operands.push((staged, memory));
        }
        Some(Stages { steps, operands })
    }

    /// Emits `level` stage by stage. `accumulate` gets the part of it that is one stage.
    pub(super) fn emit_stages(
        &mut self,
        stages: &Stages,
        level: &Level,
        point: &Point,
        totals: Vec<Value>,
        accumulate: impl FnOnce(&mut Self, &Level, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let count = level.of.extent.ceil_div(stages.steps);
        let open = self.code.open_for(Expr::ZERO, count, &totals);
        let stage = self.declare(open.index, Expr::ZERO, count);
        let group = self.group.as_ref().expect("stages need a group");
        let (team, mut starts) = (group.team, group.starts.clone());
        starts.insert(level.of.variable, stage * stages.steps);

        for (staged, memory) in &stages.operands {
            let starts: Vec<_> =
                staged.axes.iter().map(|(each, _)| starts[&each.variable]).collect();
            self.copy_operand(&team, staged, *memory, &starts, point);
            let within =
                staged.axes.iter().zip(starts).map(|((each, _), start)| each.index() - start);
            let offset = flat_offset(&spans(staged), &Vec::from_iter(within));
            self.redirects.push(Redirect { read: staged.read.op, memory: *memory, offset });
        }
        self.code.barrier();
        let tiles = stages.steps / level.tile;
        let level = Level { window: Some((stage * tiles, (stage + 1) * tiles)), ..*level };
        let totals = accumulate(self, &level, open.carried.clone());
        self.code.barrier();
        self.redirects.clear();
        self.code.close_for(open, totals)
    }

    /// Has `team` copy the part of an operand that begins at `starts`. `point` has the indices of
    /// the reduction's outer loops.
    fn copy_operand(
        &mut self,
        team: &Team,
        staged: &Staged,
        memory: Value,
        starts: &[Expr],
        point: &Point,
    ) {
        let (read, lanes) = (staged.read, self.code.lanes);
        let (last, span) = staged.axes[staged.axes.len() - 1];
        let is_contiguous = span % lanes == 0 && read.lane_stride(&last, lanes) == Some(Expr::ONE);
        let width = if is_contiguous { lanes } else { 1 };
        let mut counts = spans(staged);
        counts[staged.axes.len() - 1] = (span / width).into();

        self.for_own_share(team, &counts, |kernel, positions| {
            let mut within = positions.to_vec();
            if width > 1 {
                within[positions.len() - 1] =
                    positions[positions.len() - 1] * width + Expr::variable(LANE);
            }
            let mut point = point.clone();
            for (((each, _), &start), &position) in staged.axes.iter().zip(starts).zip(&within) {
                point.set_index(each.variable, start + position);
            }
            let shape = kernel.code.module.ty(read.tensor).shape().unwrap_or_default();
            let mut conditions = Vec::new();
            for (&index, &extent) in read.indices.iter().zip(shape) {
                let index = kernel.facts.ranges.simplify(point.expr(index));
                conditions.extend([index, extent - 1 - index]);
            }
            conditions.retain(|&condition| !kernel.facts.proves(condition));

            let (source, offset) = (
                kernel.buffers[&read.tensor],
                kernel.facts.ranges.simplify(point.expr(read.offset())),
            );
            let value = if conditions.is_empty() || kernel.code.varies(offset) {
                kernel.code.load(source, offset, &conditions)
            } else {
                kernel.code.load_if_any(source, offset, &conditions)
            };
            let target = kernel.facts.ranges.simplify(flat_offset(&spans(staged), &within));
            kernel.code.store(value, memory, target, &[]);
        });
    }
}

fn spans(staged: &Staged) -> Vec<Expr> {
    staged.axes.iter().map(|&(_, span)| span.into()).collect()
}
