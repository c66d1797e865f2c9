//! `--schedule`: deciding how a CPU runs each nest.
//!
//! A nest says what to compute, and its points have no order. This pass records an order in
//! attributes, and changes nothing else. Later passes obey them, so a schedule can be edited between.
//!
//! ```text
//! nest (%i < 2, %j < 8) { %y[%i, %j] = reduce add (%k < 8) { %x[%i, %k] * %w[%k, %j] } }
//!
//! nest (%i < 2, %j < 8) {schedule = {vector = 1, lanes = 8, tile = [2, 8], order = [1, 0]}} { .. }
//! ```
//!
//! There `%j` runs across eight lanes, and two rows are summed at once, so that one load of `%w`
//! serves both. Each choice depends on those before it:
//!
//! | Module | Chooses | To suit |
//! |---|---|---|
//! | `vector_loop` | The loop that runs across lanes | The strides of the accesses |
//! | [`registers`] | The rows and vectors of the register tile | The number of registers, and the real extents |
//! | [`tasks`] | The loop order, and each thread's share | The caches |
//! | [`prefetch`] | What to fetch ahead | Operands that do not stay in cache |
//! | [`algorithm`] | Winograd's method, or the direct sum | Their estimated cycles |
//! | [`blocks`] | Into how many parts a long sum is cut | The size of a panel of weights |
//!
//! The points of an [`ordered`] nest run one at a time, so there each inner loop without order gets
//! these choices instead.
//!
//! Every valid schedule gives the same result, but for the rounding of reordered sums. The choices
//! depend on shapes and on the [`Cpu`] alone: nothing is timed, and no name is read.

mod algorithm;
mod blocks;
pub mod gpu;
mod ordered;
mod prefetch;
mod registers;
pub mod search;
mod tasks;

use crate::Target;
use rt_dialects::tloop::{Reduce, Schedule};
use rt_ir::definition::AttributeField;
use rt_ir::{Diagnostic, Expr, Module, Op, Result, Severity};
use rt_passes::{Pass, PassContext, PassInfo};

use self::registers::RegisterTile;
use super::pack;
use super::vector_loop::{self, VectorLoop};
use crate::nests::{Access, Loop, NestView, Reduction, nests_in};
use crate::schedules::{NodeSettings, pending};
use crate::{Cpu, Precision};

pub const PASS: PassInfo = PassInfo {
    name: "schedule",
    doc: "Chooses how the target runs each nest, and records that in `schedule` attributes.\n\n\
          It picks the vector loop, a register tile that fits the real extents, a loop order, \
          tasks whose data stay in cache, and for a convolution the algorithm. \
          The choice follows from shapes and the target alone. A \
          nest that already has a schedule keeps it, unless `--schedules` has another for it.",
    options: &[],
    create: |_| Ok(Box::new(ChooseSchedule)),
};

/// The widest window whose taps are unrolled, so that neighbouring outputs share their loads.
const MAX_UNROLLED_TAPS: i64 = 7;

/// A product's step nearly fills the four or so instructions that a core starts in a cycle, so a long
/// sum takes two steps for each count and branch.
const MIN_UNROLLED_STEPS: i64 = 16;

/// A block of 32 codes of 4 bits is four steps of dot products, which do not repay a loop.
const MAX_BLOCK_STEPS: i64 = 4;

/// The windows of a transposed convolution are often this short.
const MAX_SHORT_WINDOW: i64 = 2;

/// A byte holds at most this many codes.
const MAX_FIELDS: i64 = 4;

struct ChooseSchedule;

impl Pass for ChooseSchedule {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let target = Cpu::of(module, "`--schedule`")?;
        Target::Cpu(target.clone()).record(module);
        pending::apply(cx, module)?;
        for op in nests_in(module, root) {
            NodeSettings::check(module, op)?;
            if module.attribute(op, "schedule").is_some() {
                continue;
            }
            let Some(view) = NestView::of(module, op) else { continue };
            let plan = if view.is_ordered {
                ordered::plan(module, &view, &target)
            } else {
                Planner::new(module, &view, &target).plan()
            };
            let has_sum = plan.len() > 1;
            let tile = plan.iter().find_map(|(_, schedule)| schedule.winograd);
            record(module, plan);
            let wanted = NodeSettings::take_winograd(module, op);
            if has_sum && wanted.is_some_and(|wanted| wanted != 0) && tile.is_none() {
                cx.emit(unsuited_to_winograd(module, op));
            }
        }
        Ok(())
    }
}

fn unsuited_to_winograd(module: &Module, nest: Op) -> Diagnostic {
    Diagnostic::new(
        Severity::Warning,
        "schedules::unmatched",
        "Winograd's method does not apply here",
    )
    .with_label(module.location(nest), "it was asked for this")
    .with_help("it needs a 3x3 convolution of `f32`, with stride 1 and constant weights")
}

/// Whether the nest `view` would gain more by Winograd's method than by this `speedup` of its sum.
pub(super) fn prefers_winograd(
    module: &Module,
    view: &NestView,
    target: &Cpu,
    speedup: f64,
) -> bool {
    algorithm::beats_faster_sum(&Planner::new(module, view, target), speedup)
}

fn record(module: &mut Module, plan: Vec<(Op, Schedule)>) {
    for (op, schedule) in plan {
        let attribute = schedule.to_attribute().expect("a schedule is always stored");
        module.set_attribute(op, "schedule", attribute);
    }
}

/// What every choice for one nest is made from.
struct Planner<'a> {
    module: &'a Module,
    view: &'a NestView,
    target: &'a Cpu,
    lanes: i64,
    vector: Option<VectorLoop>,
}

impl<'a> Planner<'a> {
    fn new(module: &'a Module, view: &'a NestView, target: &'a Cpu) -> Planner<'a> {
        // Narrow integers and halves are widened to 32 bits for arithmetic.
        // What comes after a sum may be wider, but is not worth half of the sum's lanes. Nor is an
        // index that all lanes share.
        let likely = vector_loop::choose(module, view, &view.writes, target.lanes(4));
        let is_major = |access: &&Access| {
            (view.reductions.is_empty() || !access.inner_loops.is_empty())
                && likely.is_none_or(|vector| access.depends_on(vector.of(view)))
        };
        let sizes = view.accesses().filter(is_major).map(|access| access.element_bytes(module));
        let sums = view.reductions.iter().map(|it| module.ty(module.result(it.op)).storage_bytes());
        let widest = sizes.chain(sums.flatten().map(|bytes| bytes as i64)).fold(4, i64::max);
        let lanes = target.lanes(widest);
        let vector = match widest {
            4 => likely,
            _ => vector_loop::choose(module, view, &view.writes, lanes),
        };
        Planner { module, view, target, lanes, vector }
    }

    /// A schedule for the nest and for each of its reductions.
    fn plan(&self) -> Vec<(Op, Schedule)> {
        self.plan_with(registers::choose(self))
    }

    /// Like [`Planner::plan`], for a given `tile`.
    fn plan_with(&self, tile: RegisterTile) -> Vec<(Op, Schedule)> {
        let mut nest = Schedule::serial(self.view.loops.len());
        if let Some(rows) = tile.row_loop {
            nest.tile[rows] = tile.rows;
        }
        if let Some(VectorLoop::Parallel(position)) = self.vector {
            self.vectorise(&mut nest, position, tile.vectors);
        } else if let Some(position) = self.column_position() {
            nest.tile[position] = tile.vectors;
        }
        tasks::choose(self, &tile, &mut nest);
        if self.view.is_ordered {
            prefetch::choose_for_part(self, &mut nest);
        } else if !self.view.has_skipped_reduction {
            // A sum that seldom runs does not repay the time that longer code takes to compile.
            prefetch::choose(self, &tile, &mut nest);
        }
        algorithm::choose(self, &mut nest);
        nest.blocks = blocks::choose(self, &tile, &nest);

        let reductions = self.view.reductions.iter().enumerate();
        let reductions =
            reductions.map(|(number, it)| (it.op, self.plan_reduction(number, it, &tile)));
        let mut plan: Vec<_> = reductions.collect();
        // A part that is one reduction has no loops of its own.
        if !self.module.is::<Reduce>(self.view.op) {
            plan.push((self.view.op, nest));
        }
        plan
    }

    fn plan_reduction(
        &self,
        number: usize,
        reduction: &Reduction,
        tile: &RegisterTile,
    ) -> Schedule {
        let mut schedule = Schedule::serial(reduction.loops.len());
        let streamed = self.inner_reads().find(|read| !self.is_packed(read));
        schedule.order = order_by_stride(&reduction.loops, streamed);
        if let Some(position) = self.loop_past_short_window(reduction, &schedule.order) {
            move_innermost(&mut schedule.order, position);
        }
        if let Some(VectorLoop::Reduction { reduction, position }) = self.vector
            && reduction == number
        {
            self.vectorise(&mut schedule, position, 1);
            move_innermost(&mut schedule.order, position);
        }
        let taps = tile.row_loop.and_then(|rows| self.shared_taps(&self.view.loops[rows]));
        if let Some(position) = reduction.loops.iter().position(|&each| Some(each) == taps) {
            schedule.tile[position] = reduction.loops[position].size();
            move_innermost(&mut schedule.order, position);
        }
        if let Some(position) = reduction.loops.iter().position(|each| self.selects_field(each))
            && schedule.vector != Some(position as i64)
        {
            schedule.tile[position] = reduction.loops[position].size();
        }
        if let Some((position, group)) = self.dot(reduction) {
            (schedule.tile[position], schedule.dot) = (group, true);
            move_innermost(&mut schedule.order, position);
        }
        let steps =
            |&last: &i64| reduction.loops[last as usize].size() / schedule.tile[last as usize];
        let is_long = schedule.order.last().map(steps) >= Some(MIN_UNROLLED_STEPS);
        let is_product = tile.row_loop.is_some() && self.operands(tile).is_some();
        let is_flat = self.reduction_depth() == 1;
        if is_long && is_product && is_flat && !self.view.has_skipped_reduction {
            schedule.unroll = 2;
        }
        if schedule.dot && !is_flat {
            let steps = schedule.order.last().map_or(1, steps);
            schedule.unroll = (1..=MAX_BLOCK_STEPS).rfind(|count| steps % count == 0).unwrap_or(1);
        }
        schedule
    }

    /// The position of a long loop of `reduction` to go innermost, if `order` ends in a very short
    /// window. Finding that window's bounds and masks would take longer than its steps.
    fn loop_past_short_window(&self, reduction: &Reduction, order: &[i64]) -> Option<usize> {
        let is_window =
            |each: &Loop| self.view.bounds.iter().any(|it| it.index.mentions(each.atom()));
        let innermost = &reduction.loops[*order.last()? as usize];
        if innermost.size() > MAX_SHORT_WINDOW || !is_window(innermost) {
            return None;
        }
        reduction
            .loops
            .iter()
            .position(|each| each.size() >= MIN_UNROLLED_STEPS && !is_window(each))
    }

    /// The position of the loop of `reduction` along which the target can take dot products, and
    /// their length.
    fn dot(&self, reduction: &Reduction) -> Option<(usize, i64)> {
        // It reads its operands in packed form only.
        let can_pack = NodeSettings::of(self.module, self.view.op).pack != Some(false);
        let vector = self.parallel_vector().filter(|_| can_pack)?;
        let mut factors = self.view.factors(self.module, reduction.op)?;
        factors.sort_by_key(|factor| factor.read.depends_on(vector));
        let [rows, columns] = factors;
        let dot = self.target.dot_of([rows.dtype(self.module)?, columns.dtype(self.module)?])?;
        // The instruction for floats takes subnormal numbers as zero.
        if dot.accumulator.is_float() && Precision::of(self.module) == Precision::Full {
            return None;
        }
        let group = dot.group;
        let is_grouped = |each: &Loop| {
            rows.read.stride(each) == Some(Expr::ONE) && each.extent.modulo(group) == Expr::ZERO
        };
        let position = reduction.loops.iter().position(is_grouped)?;
        let is_dot = factors.iter().all(|factor| factor.zero.is_none())
            && !rows.read.depends_on(vector)
            && columns.read.depends_on(vector);
        if is_dot { Some((position, group)) } else { None }
    }

    /// Whether `each` chooses among the few codes that one stored element holds. Unrolling it makes
    /// the shifts constants.
    fn selects_field(&self, each: &Loop) -> bool {
        let is_shared = |read: &Access| read.inner_loops.contains(each) && !read.depends_on(each);
        each.extent.as_constant().is_some_and(|fields| fields <= MAX_FIELDS)
            && self.view.index_data.iter().any(|index| index.mentions(each.atom()))
            && self.inner_reads().any(is_shared)
    }

    /// How many reductions are open at once, each with an accumulator for every point of a tile.
    fn reduction_depth(&self) -> usize {
        self.view.reductions.iter().map(|it| self.depth_of(it.op) + 1).max().unwrap_or(1)
    }

    /// How many reductions are around `op`.
    fn depth_of(&self, op: Op) -> usize {
        let around = self.module.ancestors(op).skip(1);
        around.filter(|&outer| self.view.reductions.iter().any(|it| it.op == outer)).count()
    }

    /// Whether a step of the reductions needs no register for its product.
    fn multiplies_and_adds_at_once(&self) -> bool {
        let is_integer = |it: &Reduction| !self.module.ty(self.module.result(it.op)).is_float();
        if self.view.reductions.iter().any(is_integer) {
            self.target.dots.iter().any(|dot| dot.is_fused)
        } else {
            self.target.has_fma
        }
    }

    fn vectorise(&self, schedule: &mut Schedule, position: usize, vectors: i64) {
        schedule.vector = Some(position as i64);
        schedule.lanes = self.lanes;
        schedule.tile[position] = self.lanes * vectors;
    }

    /// The nest's own loop that runs across lanes, if one does.
    fn parallel_vector(&self) -> Option<&'a Loop> {
        match self.vector? {
            VectorLoop::Parallel(position) => Some(&self.view.loops[position]),
            VectorLoop::Reduction { .. } => None,
        }
    }

    /// The position of the loop that makes the columns of the register tile.
    fn column_position(&self) -> Option<usize> {
        match self.vector? {
            VectorLoop::Parallel(position) => Some(position),
            VectorLoop::Reduction { .. } => vector_loop::columns_of_dots(self.view),
        }
    }

    fn column_loop(&self) -> Option<&'a Loop> {
        self.column_position().map(|position| &self.view.loops[position])
    }

    fn inner_reads(&self) -> impl Iterator<Item = &'a Access> + Clone + use<'a> {
        self.view.reads.iter().filter(|read| !read.inner_loops.is_empty())
    }

    /// The two operands of a product: the one that gives each column, and the one that gives each row.
    fn operands(&self, tile: &RegisterTile) -> Option<(&'a Access, &'a Access)> {
        let vector = self.column_loop()?;
        let is_shared =
            |read: &Access| tile.row_loop.is_none_or(|it| !read.depends_on(&self.view.loops[it]));
        let columns = self.inner_reads().find(|read| read.depends_on(vector) && is_shared(read))?;
        Some((columns, self.inner_reads().find(|read| !read.depends_on(vector))?))
    }

    fn is_packed(&self, read: &Access) -> bool {
        let is_packed = |vector| pack::is_worth_packing(self.module, self.view, read, vector);
        self.parallel_vector().is_some_and(is_packed)
    }

    /// The loop of a small window that slides along `rows` over whole vectors, as the width of a
    /// depthwise convolution or a pooling does.
    fn shared_taps(&self, rows: &Loop) -> Option<Loop> {
        let vector = self.parallel_vector()?;
        self.inner_reads().filter(|read| read.depends_on(vector)).find_map(|read| {
            let axis = read.indices.iter().find(|index| index.mentions(rows.atom()))?;
            let is_small =
                |taps: &&Loop| taps.extent.as_constant().is_some_and(|n| n <= MAX_UNROLLED_TAPS);
            read.inner_loops
                .iter()
                .filter(is_small)
                .find(|taps| axis.mentions(taps.atom()))
                .copied()
        })
    }
}

/// `loops` from the one that takes the longest steps through `access` to the shortest.
fn order_by_stride(loops: &[Loop], access: Option<&Access>) -> Vec<i64> {
    let mut order: Vec<_> = (0..loops.len() as i64).collect();
    let Some(access) = access else { return order };
    let distance = |each: &Loop| {
        let stride = access.stride(each).filter(|&stride| stride != Expr::ZERO);
        stride.map_or(u64::MAX, |stride| Loop::typical(stride).unsigned_abs())
    };
    order.sort_by_key(|&position| std::cmp::Reverse(distance(&loops[position as usize])));
    order
}

fn move_innermost(order: &mut Vec<i64>, position: usize) {
    order.retain(|&other| other != position as i64);
    order.push(position as i64);
}
