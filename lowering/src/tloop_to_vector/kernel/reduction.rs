//! Reductions: one set of loops that carries an accumulator for each point of the tile.

use std::borrow::Cow;

use rt_dialects::tloop::{self, Reduce, ReduceKind, Schedule};
use rt_ir::{Block, Expr, Op, Value};

use super::Kernel;
use super::facts::Condition;
use super::group::share_reduction;
use super::point::Point;
use super::segments::Level;
use super::stage::Stages;

/// What every level of one reduction needs to know.
struct Plan<'v> {
    kind: ReduceKind,
    block: Block,
    term: Term,
    /// How many loops it has, not counting `fields`.
    depth: usize,
    /// Whether it is inside another reduction.
    is_nested: bool,
    /// The reduction, if its schedule asks for dot products.
    dots: Option<Op>,
    /// A loop that is unrolled into each dot product's step, so that its copies share their loads.
    fields: Option<Level>,
    stages: Option<Stages<'v>>,
}

/// What the body adds to an accumulator.
#[derive(Clone, Copy)]
enum Term {
    Value(Value),
    /// A product that is not rounded before it is added.
    Product(Value, Value),
}

impl Kernel<'_, '_> {
    pub(super) fn emit_reduction(&mut self, op: Op, reduce: Reduce, points: &mut [Point]) {
        let module = &*self.code.module;
        let (block, result) = (module.entry_block(reduce.body), module.result(op));
        let reduction =
            self.view.reductions.iter().find(|it| it.op == op).expect("it is in the nest");
        let loops = &reduction.loops;
        let schedule = reduce.schedule.unwrap_or_else(|| Schedule::serial(loops.len()));
        let Some(any_point) = points.first() else { return };
        let mut levels = self.levels_at(loops, &schedule, any_point);
        let team = if op == self.view.op { self.ordered_team() } else { None };
        if let (Some(team), Some(outermost)) = (&team, levels.first_mut()) {
            share_reduction(outermost, team);
        }
        let is_nested = module.ancestors(op).skip(1).any(|outer| module.is::<Reduce>(outer));
        let full_tile = self.schedule.tile.iter().product::<i64>() / self.schedule.lanes;
        // Tiles at the edges run too seldom to repay the time that unrolling takes to compile. But
        // a sum over one block is short, and a language model's single row is all edge.
        if (points.len() as i64) < full_tile && !is_nested {
            levels.iter_mut().for_each(|level| level.unroll = 1);
        }
        let is_dot = schedule.dot
            && levels.iter().all(|level| level.lanes.is_none())
            && tloop::bounds_of(module, block).is_empty();
        let is_unrolled = |level: &Level| level.tile > 1 && level.of.extent == level.tile.into();
        let has_fields = is_dot && levels.len() == 2 && is_unrolled(&levels[0]);
        let fields = if has_fields && !self.is_on_gpu() { Some(levels.remove(0)) } else { None };
        let mut conditions = super::conditions(&tloop::bounds_of(module, block));
        conditions.extend(levels.iter().filter(|level| level.tile > 1).map(Level::in_range));

        let yielded = module.operands(module.last_op(block).expect("it yields"))[0];
        let term = match self.code.as_product(yielded).filter(|_| reduce.kind == ReduceKind::Add) {
            Some((multiply, lhs, rhs))
                if module.single_use(yielded).is_some()
                    && module.parent_block(multiply) == Some(block) =>
            {
                self.absorbed.push(multiply);
                Term::Product(lhs, rhs)
            }
            _ => Term::Value(yielded),
        };
        let identity = reduce.kind.identity(module.ty(result));
        let own_lanes = levels.iter().find_map(|level| level.lanes);
        own_lanes.inspect(|&lanes| self.use_lanes(lanes));
        let mut start = self.code.constant(identity);
        if own_lanes.is_some() || points.iter().any(|point| self.uses_lanes(op, point)) {
            start = self.code.splat(start);
        }

        let depth = levels.len();
        let dots = if is_dot { Some(op) } else { None };
        let stages = self.prepare_stages(reduction, &schedule);
        let plan = Plan { kind: reduce.kind, block, term, depth, is_nested, dots, fields, stages };
        let starts = vec![start; points.len()];
        let has_terms = self.nonempty_conditions(block);
        let branch = self.code.all_hold(&has_terms).map(|test| self.code.open_if(test));
        let mut totals = self.assuming(has_terms, |kernel| {
            kernel.accumulate(&plan, &levels, &conditions, points, starts.clone())
        });
        if let Some(branch) = branch {
            totals = self.code.close_if(branch, totals, &starts);
        }
        for (point, total) in points.iter_mut().zip(totals) {
            let mut total = own_lanes.map_or(total, |_| self.code.reduce_lanes(reduce.kind, total));
            match &team {
                Some(_) if levels.is_empty() => self.code.barrier(),
                Some(team) => total = self.code.reduce_team(team, reduce.kind, total),
                None => {}
            }
            point.set_data(result, total);
        }
    }

    /// That no axis is empty along which a window of `block` may hang over the edge. Without that
    /// there are no terms, and with it a load that is not needed can be clamped, and needs no branch.
    fn nonempty_conditions(&self, block: Block) -> Vec<Condition> {
        let module = &*self.code.module;
        if tloop::bounds_of(module, block).is_empty() || self.is_on_gpu() {
            return Vec::new();
        }
        let mut conditions = Vec::new();
        for read in self.view.reads.iter().filter(|it| module.parent_block(it.op) == Some(block)) {
            let shape = module.ty(read.tensor).shape().unwrap_or_default();
            for (&index, &extent) in read.indices.iter().zip(shape) {
                if !self.facts.proves(extent - 1) && !self.view.is_always_within(index, extent) {
                    conditions.push(extent - 1);
                }
            }
        }
        conditions
    }

    /// Whether anything inside `op` uses a value of `point` that differs between lanes.
    fn uses_lanes(&self, op: Op, point: &Point) -> bool {
        let module = &*self.code.module;
        module.walk(op).into_iter().flat_map(|inner| module.operands(inner)).any(|&operand| {
            point.index(operand).is_some_and(|index| self.code.varies(index))
                || point.data(operand).is_some_and(|value| self.code.is_vector(value))
        })
    }

    /// Adds to `totals` all that the loops `levels` give at `points`. Each condition is applied as
    /// soon as its last index is known, which keeps it out of the loops below.
    fn accumulate(
        &mut self,
        plan: &Plan,
        levels: &[Level],
        conditions: &[Condition],
        points: &[Point],
        mut totals: Vec<Value>,
    ) -> Vec<Value> {
        let (later, now): (Vec<_>, Vec<_>) =
            conditions.iter().partition(|it| needs_any(**it, levels));
        let survivor =
            |(number, point): (usize, &Point)| Some((number, point.under(&now, &self.facts)?));
        let (numbers, mut active): (Vec<_>, Vec<_>) =
            points.iter().enumerate().filter_map(survivor).unzip();
        if active.is_empty() {
            return totals;
        }

        let mut updated: Vec<_> = numbers.iter().map(|&number| totals[number]).collect();
        if levels.is_empty() {
            self.emit_block(plan.block, &mut active, &mut |kernel, position, point| {
                updated[position] = kernel.add_term(plan, point, updated[position]);
            });
        } else if let ([innermost], Some(stages)) = (levels, &plan.stages) {
            updated = self.emit_stages(
                stages,
                innermost,
                &active[0],
                updated,
                |kernel, stage, totals| {
                    kernel.accumulate_over(plan, &[*stage], later, &active, totals)
                },
            );
        } else {
            updated = self.accumulate_over(plan, levels, later, &active, updated);
        }
        for ((number, point), total) in numbers.into_iter().zip(&active).zip(updated) {
            let new_conditions = &point.pending[points[number].pending.len()..];
            totals[number] = self.code.select_if(new_conditions, total, totals[number]);
        }
        totals
    }

    /// Emits the first of `levels`.
    fn accumulate_over(
        &mut self,
        plan: &Plan,
        levels: &[Level],
        mut conditions: Vec<Condition>,
        points: &[Point],
        mut totals: Vec<Value>,
    ) -> Vec<Value> {
        let (mut level, inner) = (levels[0], &levels[1..]);
        // A condition that all points share shortens the loop, as at a convolution's top edge. But
        // all of a group must go through the same stages.
        let mut clamps = Vec::new();
        conditions.retain(|&condition| {
            let shared = self.facts.ranges.simplify(points[0].expr(condition));
            let is_clamp = level.tile == 1
                && plan.stages.is_none()
                && level.lanes.is_none()
                && !needs_any(condition, inner)
                && !self.code.varies(shared)
                && points
                    .iter()
                    .all(|point| self.facts.ranges.simplify(point.expr(condition)) == shared)
                && level.clamp_to(shared);
            if is_clamp {
                clamps.push(condition);
            }
            !is_clamp
        });

        // Work-items that took different copies of a loop would wait for each other.
        let borders = if self.is_on_gpu() { &[level.in_range()][..] } else { &conditions };
        for segment in level.segments(borders, points, &self.facts) {
            let step = |kernel: &mut Self, counter: Expr, mut totals: Vec<Value>| {
                let first = counter * level.tile;
                let copies = match &plan.fields {
                    Some(fields) => Cow::Owned(kernel.unroll(fields, Expr::ZERO, points)),
                    None => Cow::Borrowed(points),
                };
                for points in copies.chunks(points.len()) {
                    if inner.is_empty()
                        && let Some(op) = plan.dots
                        && let Some(sums) = kernel.add_dots(op, &level, first, points, &totals)
                    {
                        totals = sums;
                        continue;
                    }
                    for index in level.indices(first) {
                        let at_index = |point: &Point| point.with_index(level.of.variable, index);
                        let points: Vec<_> = points.iter().map(at_index).collect();
                        let ensured = clamps.iter().map(|&clamp| points[0].expr(clamp)).collect();
                        totals = kernel.assuming(ensured, |kernel| {
                            kernel.accumulate(plan, inner, &conditions, &points, totals)
                        });
                    }
                }
                totals
            };
            totals = if levels.len() == plan.depth && !plan.is_nested {
                self.emit_stretches(&level, &segment, points, totals, step)
            } else {
                self.emit_segment(&level, &segment, totals, step)
            };
        }
        totals
    }

    fn add_term(&mut self, plan: &Plan, point: &Point, total: Value) -> Value {
        match plan.term {
            Term::Product(lhs, rhs) => {
                let (lhs, rhs) = (self.value(point, lhs), self.value(point, rhs));
                self.code.multiply_add(lhs, rhs, total)
            }
            Term::Value(value) => {
                let value = self.value(point, value);
                self.code.combine(plan.kind, total, value)
            }
        }
    }
}

fn needs_any(condition: Condition, levels: &[Level]) -> bool {
    levels.iter().any(|level| condition.mentions(level.of.atom()))
}
