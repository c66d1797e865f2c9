//! The steps of an ordered nest.
//!
//! Outside its parts there is a single point with no pending conditions, since the nest has no
//! tiles and every guard is a branch. So its loops and branches are plain scalar ones.

use rt_dialects::tloop::{self, For, ForAll, Guard, Schedule};
use rt_ir::{Block, Expr, Module, Op, Value};

use super::Kernel;
use super::point::Point;
use super::segments::Level;
use crate::nests::NestView;

/// One of [`NestView::parts`], with its schedule.
pub struct Part {
    view: NestView,
    schedule: Schedule,
}

impl Part {
    pub fn list(module: &Module, nest: &NestView) -> Vec<Part> {
        let with_schedule = |view: NestView| {
            let schedule = module.view::<ForAll>(view.op).and_then(|inner| inner.schedule);
            Part { schedule: schedule.unwrap_or_else(|| Schedule::serial(view.loops.len())), view }
        };
        nest.parts(module).into_iter().map(with_schedule).collect()
    }

    /// The reads that fetch the same elements of another tensor, each with that tensor.
    pub fn twins(&self, module: &Module) -> Vec<(Op, Value)> {
        if !self.schedule.prefetch {
            return Vec::new();
        }
        let reads = self.view.reads.iter();
        reads.filter_map(|read| Some((read.op, self.view.later_twin(module, read)?))).collect()
    }
}

impl Kernel<'_, '_> {
    /// Whether the ops that are being emitted belong to an ordered nest, outside its parts.
    pub(super) fn is_between_parts(&self) -> bool {
        self.view.is_ordered && self.code.module.is::<tloop::Nest>(self.view.op)
    }

    /// Allocates the nest's scratch, which the points that follow use one after the other.
    pub(super) fn allocate_scratch(&mut self) {
        for &scratch in &self.view.scratch {
            let buffer = self.code.scratch(self.code.module.ty(scratch));
            self.buffers.insert(scratch, buffer);
        }
    }

    /// Emits `op`, which has a region and lies between parts.
    pub(super) fn emit_step(&mut self, op: Op, point: &mut Point) {
        let module = &*self.code.module;
        let results = if let Some(inner) = module.view::<For>(op) {
            self.emit_for(&inner, point)
        } else if let Some(guard) = module.view::<Guard>(op) {
            self.emit_if(&guard, point)
        } else {
            return self.emit_part(op, point);
        };
        for (original, result) in self.code.module.results(op).zip(results) {
            point.set_data(original, result);
        }
    }

    fn emit_part(&mut self, op: Op, point: &mut Point) {
        let part = self.parts.iter().find(|part| part.view.op == op).expect("it is in the nest");
        let outer = (self.view, self.schedule);
        (self.view, self.schedule) = (&part.view, &part.schedule);
        if let Some(reduce) = self.code.module.view(op) {
            self.emit_reduction(op, reduce, std::slice::from_mut(point));
        } else {
            let levels = self.levels_at(&part.view.loops, &part.schedule, point);
            if let Some(lanes) = levels.iter().find_map(|level: &Level| level.lanes) {
                self.use_lanes(lanes);
            }
            if let Some(team) = self.ordered_team() {
                self.emit_shared_tiles(&team, &levels, point);
                self.code.barrier();
            } else {
                self.emit_levels(&levels, vec![point.clone()]);
            }
        }
        (self.view, self.schedule) = outer;
    }

    fn emit_if(&mut self, guard: &Guard, point: &Point) -> Vec<Value> {
        let block = self.code.module.entry_block(guard.body);
        let otherwise = self.values(point, &guard.otherwise);
        let Some(mut inside) = point.under(&self.conditions_of(block), &self.facts) else {
            return otherwise;
        };
        let conditions = std::mem::take(&mut inside.pending);
        let branch = self.code.all_hold(&conditions).map(|test| self.code.open_if(test));
        let values = self.assuming(conditions, |kernel| kernel.emit_yielding(block, inside));
        match branch {
            Some(branch) => self.code.close_if(branch, values, &otherwise),
            None => values,
        }
    }

    fn emit_for(&mut self, inner: &For, point: &Point) -> Vec<Value> {
        let module = &*self.code.module;
        let (block, variable) = (module.entry_block(inner.body), inner.variable(module));
        let extent = self.facts.ranges.simplify(point.expr(inner.extent(module)));
        let (originals, initial) = (inner.carried(module).to_vec(), inner.initial(module).to_vec());
        let initial = self.values(point, &initial);
        let iteration = |index: Expr, carried: &[Value]| {
            let mut inside = point.with_index(variable, index);
            originals.iter().zip(carried).for_each(|(&old, &new)| inside.set_data(old, new));
            inside
        };
        let conditions = self.conditions_of(block);
        if conditions.is_empty() {
            let open = self.code.open_for(Expr::ZERO, extent, &initial);
            let index = self.declare(open.index, Expr::ZERO, extent);
            let next = self.emit_yielding(block, iteration(index, &open.carried));
            return self.code.close_for(open, next);
        }

        // The index is carried too, before the other values.
        let first = [vec![self.code.index(Expr::ZERO)], initial].concat();
        let (mut open, values) = self.code.open_while(first);
        let index = self.declare(values[0], Expr::ZERO, Expr::UNKNOWN);
        let tested = iteration(index, &values[1..]);
        let mut tests: Vec<Expr> = conditions.iter().map(|&it| tested.expr(it)).collect();
        tests.retain(|&test| !self.facts.proves(test));
        tests.push(extent - 1 - index);
        let goes_on = self.code.all_hold(&tests).expect("there is a test");

        let values = self.code.open_while_body(&mut open, goes_on, values);
        let index = self.declare(values[0], Expr::ZERO, extent);
        let next = self.emit_yielding(block, iteration(index, &values[1..]));
        let next = [vec![self.code.index(index + 1)], next].concat();
        self.code.close_while(open, next).split_off(1)
    }

    /// Emits `block` at `point`, and gives what it yields.
    fn emit_yielding(&mut self, block: Block, mut point: Point) -> Vec<Value> {
        self.emit_block(block, std::slice::from_mut(&mut point), &mut |_, _, _| {});
        let module = &*self.code.module;
        let yielded = module.operands(module.last_op(block).expect("it yields")).to_vec();
        self.values(&point, &yielded)
    }

    fn values(&mut self, point: &Point, originals: &[Value]) -> Vec<Value> {
        originals.iter().map(|&original| self.value(point, original)).collect()
    }

    fn conditions_of(&self, block: Block) -> Vec<Expr> {
        super::conditions(&tloop::bounds_of(self.code.module, block))
    }
}
