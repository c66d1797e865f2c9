//! The ops of a body, once for each point of a tile.

use rt_dialects::tloop::{
    self, Guard, Index, Read, ReadBack, Reduce, Scratch, Where, Write, Yield,
};
use rt_ir::{Block, Op, Value};

use super::Kernel;
use super::facts::Condition;
use super::point::Point;
use crate::nests::Access;

impl Kernel<'_, '_> {
    /// Emits `block` for all of `points`, calling `finish` with each one's position when it is done.
    ///
    /// Plain ops go point by point, which keeps few values alive. An op with a region is emitted
    /// once for all points, so that they share its loops.
    pub(super) fn emit_block(
        &mut self,
        block: Block,
        points: &mut [Point],
        finish: &mut dyn FnMut(&mut Self, usize, &Point),
    ) {
        let mut plain = Vec::new();
        for op in self.code.module.ops(block).collect::<Vec<_>>() {
            if self.code.module.regions(op).is_empty() {
                plain.push(op);
                continue;
            }
            self.emit_plain(&plain, points, &mut |_, _, _| {});
            plain.clear();
            if self.is_between_parts() {
                points.iter_mut().for_each(|point| self.emit_step(op, point));
            } else if let Some(reduce) = self.code.module.view::<Reduce>(op) {
                self.emit_reduction(op, reduce, points);
            } else if let Some(guard) = self.code.module.view::<Guard>(op) {
                self.emit_guard(op, &guard, points);
            }
        }
        self.emit_plain(&plain, points, finish);
    }

    fn emit_plain(
        &mut self,
        ops: &[Op],
        points: &mut [Point],
        finish: &mut dyn FnMut(&mut Self, usize, &Point),
    ) {
        // Blocks are read before the other ops, and written after them.
        let movable: Vec<_> = ops.iter().filter(|&&op| self.can_reorder(op, ops)).collect();
        movable.iter().for_each(|&&op| self.read_blocks(op, points));
        let (together, apart): (Vec<_>, Vec<_>) =
            ops.iter().partition(|&op| movable.contains(&op) && self.writes_blocks(*op, points));
        for (position, point) in points.iter_mut().enumerate() {
            apart.iter().for_each(|&op| self.emit_op(op, point));
            finish(self, position, point);
        }
        together.into_iter().for_each(|op| self.write_blocks(op, points));
    }

    /// Whether `op` is an access that no other of `ops` can depend on through memory.
    fn can_reorder(&self, op: Op, ops: &[Op]) -> bool {
        let Some(access) = self.view.accesses().find(|access| access.op == op) else {
            return false;
        };
        let conflicts = |other: &Access| {
            other.op != op && other.tensor == access.tensor && ops.contains(&other.op)
        };
        !self.code.mutable.contains(&self.buffers[&access.tensor])
            || !self.view.accesses().any(conflicts)
    }

    /// What the nest's `original` is at `point`.
    pub(super) fn value(&mut self, point: &Point, original: Value) -> Value {
        match point.index(original) {
            Some(index) => self.code.index(index),
            None => point.data(original).expect("a body uses only its own scalars"),
        }
    }

    fn emit_op(&mut self, op: Op, point: &mut Point) {
        let module = &*self.code.module;
        self.code.location = module.location(op);
        let is_done = module.is::<Where>(op) || module.is::<Yield>(op) || module.is::<Scratch>(op);
        if is_done || self.absorbed.contains(&op) {
            return;
        }
        if let Some(write) = module.view::<Write>(op) {
            let value = self.value(point, write.value);
            return self.emit_write(op, value, point);
        }
        let result = module.result(op);
        if point.data(result).is_some() {
            return;
        }
        if let Some(index) = module.view::<Index>(op) {
            return point.set_index(result, self.facts.ranges.simplify(point.expr(index.expr())));
        }
        let value = if module.is::<Read>(op) || module.is::<ReadBack>(op) {
            self.emit_read(op, point)
        } else {
            let mut state = module.state(op);
            state.operands.iter_mut().for_each(|operand| *operand = self.value(point, *operand));
            self.code.elementwise(state)
        };
        point.set_data(result, value);
    }

    fn emit_guard(&mut self, op: Op, guard: &Guard, points: &mut [Point]) {
        let module = &*self.code.module;
        let block = module.entry_block(guard.body);
        let conditions = super::conditions(&tloop::bounds_of(module, block));
        let yielded = module.operands(module.last_op(block).expect("it yields")).to_vec();
        let results = module.results(op);
        let has_reduction = module.walk(op).into_iter().any(|inner| module.is::<Reduce>(inner));
        if has_reduction
            && results.len() == 0
            && let Some(shared) = self.shared_conditions(&conditions, points)
        {
            return self.emit_branch(block, shared, points);
        }
        for point in points {
            let mut inside = point.under(&conditions, &self.facts);
            self.emit_block(block, inside.as_mut_slice(), &mut |_, _, _| {});
            for (position, result) in results.clone().enumerate() {
                let mut value = self.value(point, guard.otherwise[position]);
                if let Some(inside) = &inside {
                    let passed = self.value(inside, yielded[position]);
                    value =
                        self.code.select_if(&inside.pending[point.pending.len()..], passed, value);
                }
                point.set_data(result, value);
            }
        }
    }

    /// `conditions` at `points`, if they are the same at all of those and in all lanes.
    fn shared_conditions(
        &self,
        conditions: &[Condition],
        points: &[Point],
    ) -> Option<Vec<Condition>> {
        let at = |point: &Point| -> Vec<Condition> {
            conditions.iter().map(|&it| self.facts.ranges.simplify(point.expr(it))).collect()
        };
        let (first, others) = points.split_first()?;
        let shared = at(first);
        if shared.iter().any(|&it| self.code.varies(it)) || others.iter().any(|it| at(it) != shared)
        {
            return None;
        }
        Some(shared)
    }

    /// Emits `block` behind a branch. Masks would cost as much as running its reductions.
    fn emit_branch(&mut self, block: Block, conditions: Vec<Condition>, points: &[Point]) {
        let test = self.code.all_hold(&conditions);
        let branch = test.map(|test| self.code.open_if(test));
        self.assuming(conditions, |kernel| {
            kernel.emit_block(block, &mut points.to_vec(), &mut |_, _, _| {});
        });
        if let Some(branch) = branch {
            self.code.close_if(branch, Vec::new(), &[]);
        }
    }
}
