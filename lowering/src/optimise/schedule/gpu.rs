//! `--schedule-gpu`.

mod groups;
mod sharing;
mod tile;

use rt_dialects::tloop::{Reduce, Schedule};
use rt_ir::{Advice, Fix};
use rt_ir::{Diagnostic, Expr, Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo, PassOption};

use super::{move_innermost, order_by_stride};
use crate::Gpu;
use crate::nests::{Access, Loop, NestView, Reduction, nests_in};
use crate::optimise::pack;
use crate::optimise::vector_loop::{self, VectorLoop};
use crate::schedules::{NodeSettings, pending};

pub const PASS: PassInfo = PassInfo {
    name: "schedule-gpu",
    doc: "Chooses how a GPU runs each nest, and records that in `schedule` attributes.\n\n\
          Each work-item gets a register tile of the result, and neighbouring tiles make up a \
          work-group. A long reduction with few results is shared by a whole group instead. Where \
          a group's memory is fast, the operands of a product pass through it, and a group shares \
          each point of an ordered nest that has enough work. A nest that already has a schedule \
          keeps it.",
    options: &[PassOption {
        name: "naive",
        default: "false",
        doc: "Replace every schedule with one work-item for each element, as a baseline.",
    }],
    create: |options| Ok(Box::new(ScheduleGpu { is_naive: options.get("naive")? })),
};

/// An innermost reduction loop of at most this many steps, such as a window's width, is unrolled.
const MAX_UNROLLED_STEPS: i64 = 3;
/// A team's barriers are repaid once each of its members has this many elements to combine.
const MIN_ELEMENTS_PER_MEMBER: i64 = 2;
/// With this many times fewer results than resident work-items, and a reduction at least this
/// long, teams gain more than their scattered loads and their barriers cost.
const STARVED_DIVISOR: f64 = 4.0;
const MIN_STARVED_LENGTH: i64 = 512;
/// The lanes of a team's vector, which are the most that a schedule can have.
const TEAM_LANES: i64 = 64;

struct ScheduleGpu {
    is_naive: bool,
}

impl Pass for ScheduleGpu {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let gpu = &Gpu::of(module).ok_or_else(|| {
            Diagnostic::error("target::kind", "`--schedule-gpu` needs a GPU as the target")
                .with_help(Advice::new("compile with ", Fix::Target("opencl"), ""))
        })?;
        pending::apply(cx, module)?;
        for op in nests_in(module, root) {
            NodeSettings::check(module, op)?;
            let is_open = self.is_naive || module.attribute(op, "schedule").is_none();
            let Some(view) = NestView::of(module, op).filter(|_| is_open) else { continue };
            let planner = Planner::new(module, &view, gpu);
            let plan = if self.is_naive {
                planner.naive()
            } else if view.is_ordered {
                planner.plan_ordered()
            } else {
                planner.plan()
            };
            super::record(module, plan);
        }
        Ok(())
    }
}

/// What every choice for one nest is made from.
struct Planner<'a> {
    module: &'a Module,
    view: &'a NestView,
    gpu: &'a Gpu,
    lanes: i64,
}

impl<'a> Planner<'a> {
    fn new(module: &'a Module, view: &'a NestView, gpu: &'a Gpu) -> Planner<'a> {
        // Narrow integers and halves are widened to 32 bits for arithmetic.
        let widest = view.accesses().map(|access| access.element_bytes(module)).fold(4, i64::max);
        Planner { module, view, gpu, lanes: gpu.vector_bytes / widest }
    }

    fn naive(&self) -> Vec<(Op, Schedule)> {
        let mut nest = Schedule::serial(self.view.loops.len());
        nest.order = order_by_stride(&self.view.loops, self.view.writes.first());
        groups::choose(self, &mut nest);
        let serial = |it: &Reduction| (it.op, Schedule::serial(it.loops.len()));
        self.view.reductions.iter().map(serial).chain([(self.view.op, nest)]).collect()
    }

    /// One work-item for each point, or else a team with a schedule for each part.
    fn plan_ordered(&self) -> Vec<(Op, Schedule)> {
        if !sharing::wants_team(self) {
            return self.naive();
        }
        let mut nest = Schedule::serial(self.view.loops.len());
        nest.team = Some(self.gpu.team_items);
        let mut plan = vec![(self.view.op, nest)];
        // The tiles of a part must keep the team busy, as those of a nest must the device.
        let team = Gpu { resident_items: self.gpu.team_items, ..self.gpu.clone() };
        for part in self.view.parts(self.module) {
            if self.module.attribute(part.op, "schedule").is_none() {
                plan.extend(Planner::new(self.module, &part, &team).plan());
            }
        }
        plan
    }

    /// A schedule for the nest or part, and for each of its reductions.
    fn plan(&self) -> Vec<(Op, Schedule)> {
        let mut nest = Schedule::serial(self.view.loops.len());
        nest.order = order_by_stride(&self.view.loops, self.view.writes.first());
        let vector = self.starved_reduction().or_else(|| self.vector_loop());
        if let Some(VectorLoop::Parallel(position)) = vector {
            vectorise(&mut nest, position, self.lanes);
        }
        let mut reductions: Vec<_> = (self.view.reductions.iter().enumerate())
            .map(|(number, it)| (it.op, self.plan_reduction(number, vector)))
            .collect();
        let has_team = reductions.iter().any(|(_, it)| it.group.iter().any(|&items| items > 1));
        if !has_team {
            tile::choose(self, &mut nest);
        }
        if !has_team && !self.view.is_ordered {
            groups::choose(self, &mut nest);
            if let [(_, only)] = &mut reductions[..] {
                only.stage = sharing::stage_steps(self, &nest, only);
            }
        }
        // A part that is one reduction has no loops of its own.
        if !self.module.is::<Reduce>(self.view.op) {
            reductions.push((self.view.op, nest));
        }
        reductions
    }

    /// A long loop of a reduction, if results are so few that only teams can occupy the device. A
    /// norm over a channels-last image is like that, though its channels would make better vectors.
    fn starved_reduction(&self) -> Option<VectorLoop> {
        let loops = &self.view.reductions.first()?.loops;
        let (position, longest) = loops.iter().enumerate().max_by_key(|(_, each)| each.size())?;
        let results = Loop::points(&self.view.loops);
        let is_starved = results * STARVED_DIVISOR <= self.gpu.resident_items as f64;
        if is_starved && !self.view.is_ordered && longest.size() >= MIN_STARVED_LENGTH {
            Some(VectorLoop::Reduction { reduction: 0, position })
        } else {
            None
        }
    }

    /// A GPU has no gathers, so a vector is only worth having if some access is contiguous.
    fn vector_loop(&self) -> Option<VectorLoop> {
        let chosen = vector_loop::choose(self.module, self.view, &self.view.writes, self.lanes)?;
        let (each, can_pack) = match chosen {
            VectorLoop::Parallel(position) => (&self.view.loops[position], true),
            VectorLoop::Reduction { reduction, position } => {
                (&self.view.reductions[reduction].loops[position], false)
            }
        };
        let is_contiguous = |access: &Access| {
            access.stride(each) == Some(Expr::ONE)
                || (can_pack && pack::is_worth_packing(self.module, self.view, access, each))
        };
        if each.size() >= self.lanes && self.view.accesses().any(is_contiguous) {
            Some(chosen)
        } else {
            None
        }
    }

    fn plan_reduction(&self, number: usize, vector: Option<VectorLoop>) -> Schedule {
        let loops = &self.view.reductions[number].loops;
        let mut schedule = Schedule::serial(loops.len());
        let streamed = self.inner_reads().find(|read| !read.is_constant(self.module));
        schedule.order = order_by_stride(loops, streamed);
        // A window's loops go outside, so that the mask of a border is applied once for each tap.
        schedule.order.sort_by_key(|&position| !self.is_bounded(&loops[position as usize]));

        if let Some(VectorLoop::Reduction { reduction, position }) = vector
            && self.are_alike(reduction, number)
        {
            let has_team = self.wants_team(&loops[position]);
            vectorise(&mut schedule, position, if has_team { TEAM_LANES } else { self.lanes });
            schedule.group[position] = if has_team { self.gpu.team_items } else { 1 };
        } else if let Some(&innermost) = schedule.order.last() {
            schedule.tile[innermost as usize] =
                self.unrolling(&loops[innermost as usize], streamed);
        }
        schedule
    }

    /// Whether two reductions are one, or stand side by side over equal loops.
    fn are_alike(&self, first: usize, second: usize) -> bool {
        let [first, second] = [first, second].map(|number| &self.view.reductions[number]);
        let extents = |it: &Reduction| it.loops.iter().map(|each| each.extent).collect::<Vec<_>>();
        self.module.parent_block(first.op) == self.module.parent_block(second.op)
            && extents(first) == extents(second)
    }

    /// Whether a group should share each reduction along `each`. That keeps the device busy when
    /// results are few; and where work-items run in step, it makes their loads neighbours.
    fn wants_team(&self, each: &Loop) -> bool {
        let is_idle = Loop::points(&self.view.loops) < self.gpu.resident_items as f64;
        let mut reads = self.inner_reads().filter(|read| read.depends_on(each));
        let reads_once = reads.all(|read| self.view.repeats(read) < 2.0);
        !self.view.is_ordered
            && each.size() >= TEAM_LANES * MIN_ELEMENTS_PER_MEMBER
            && (is_idle || (self.gpu.has_local_memory && reads_once))
    }

    /// How many steps of a reduction's innermost loop are unrolled. Steps that read neighbouring
    /// scalars get them in one load.
    fn unrolling(&self, each: &Loop, streamed: Option<&Access>) -> i64 {
        let is_contiguous = streamed.is_some_and(|read| read.stride(each) == Some(Expr::ONE));
        match each.extent.as_constant() {
            _ if self.view.arithmetic > tile::MAX_REPEATED_OPS => 1,
            Some(steps @ 1..=MAX_UNROLLED_STEPS) => steps,
            Some(steps) if is_contiguous && steps % self.lanes == 0 => self.lanes,
            _ => 1,
        }
    }

    fn is_bounded(&self, each: &Loop) -> bool {
        self.view.bounds.iter().any(|bound| bound.index.mentions(each.atom()))
    }

    fn inner_reads(&self) -> impl Iterator<Item = &'a Access> + use<'a> {
        self.view.reads.iter().filter(|read| !read.inner_loops.is_empty())
    }
}

/// Makes the loop at `position` one vector wide, and innermost.
fn vectorise(schedule: &mut Schedule, position: usize, lanes: i64) {
    schedule.vector = Some(position as i64);
    schedule.lanes = lanes;
    schedule.tile[position] = lanes;
    move_innermost(&mut schedule.order, position);
}
