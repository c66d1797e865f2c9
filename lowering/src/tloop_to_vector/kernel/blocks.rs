//! Strided reads and writes that the points of a tile make side by side, as transposed blocks.

use rt_dialects::tloop::Write;
use rt_ir::{Expr, Op, Value};

use super::Kernel;
use super::point::Point;
use crate::nests::Access;

/// Points whose vectors are neighbours in memory.
struct Run {
    /// The points' positions, in the order of their offsets.
    points: Vec<usize>,
    first: Expr,
    stride: Expr,
}

impl Kernel<'_, '_> {
    /// Gives the read `op` its value at each of `points` that is in a block.
    pub(super) fn read_blocks(&mut self, op: Op, points: &mut [Point]) {
        let Some(read) = self.view.reads.iter().find(|read| read.op == op) else { return };
        let (buffer, ty) = (self.buffers[&read.tensor], self.code.module.ty(read.tensor));
        for Run { points: run, first, stride } in self.runs(read, points) {
            let columns = self.code.load_columns(buffer, first, stride, run.len() as i64);
            for (position, column) in run.into_iter().zip(columns) {
                let value = self.code.widen_stored(column, ty);
                points[position].set_data(self.code.module.result(op), value);
            }
        }
    }

    /// Whether `op` is a write that some of `points` make as a block.
    pub(super) fn writes_blocks(&self, op: Op, points: &[Point]) -> bool {
        let write = self.view.writes.iter().find(|write| write.op == op);
        write.is_some_and(|write| !self.runs(write, points).is_empty())
    }

    /// Emits such a write for all of `points`, which have their values.
    pub(super) fn write_blocks(&mut self, op: Op, points: &[Point]) {
        let write = self.view.writes.iter().find(|write| write.op == op).expect("it is a write");
        let written = self.code.module.view::<Write>(op).expect("it is a write").value;
        let mut values: Vec<Option<Value>> =
            points.iter().map(|point| Some(self.value(point, written))).collect();
        for Run { points: run, first, stride } in self.runs(write, points) {
            let columns = run.into_iter().filter_map(|position| values[position].take());
            let columns: Vec<_> = columns.map(|column| self.code.as_stored(column)).collect();
            self.code.store_columns(&columns, self.buffers[&write.tensor], first, stride);
        }
        for (point, value) in points.iter().zip(values) {
            value.inspect(|&value| self.emit_write(op, value, point));
        }
    }

    /// The blocks that `access` has among those of `points` that are sure to count.
    fn runs(&self, access: &Access, points: &[Point]) -> Vec<Run> {
        let is_usable = points.len() > 1 && self.can_shuffle() && !self.view.is_indirect(access);
        let strided = |(position, point): (usize, &Point)| {
            let offset = self.facts.ranges.simplify(point.expr(access.offset()));
            let (stride, first) = self.code.along_lanes(offset)?;
            let is_strided = stride != Expr::ZERO && stride != Expr::ONE;
            if is_strided && point.pending.is_empty() {
                Some((position, first, stride))
            } else {
                None
            }
        };
        let mut left: Vec<_> =
            points.iter().filter(|_| is_usable).enumerate().filter_map(strided).collect();
        left.sort_by_key(|(_, first, _)| first.constant_term());

        let mut runs = Vec::new();
        while let Some(&(_, first, stride)) = left.first() {
            let at = |step: i64| left.iter().find(|it| (it.1, it.2) == (first + step, stride));
            let mut points: Vec<_> = (0..self.code.lanes).map_while(at).map(|it| it.0).collect();
            points.truncate(1 << points.len().ilog2());
            left.retain(|(position, ..)| !points.contains(position));
            if points.len() > 1 {
                runs.push(Run { points, first, stride });
            }
        }
        runs
    }

    /// A GPU's vectors are separate registers, and so its gathers cost nothing more.
    pub(super) fn can_shuffle(&self) -> bool {
        self.code.lanes > 1 && self.code.lanes.count_ones() == 1 && !self.is_on_gpu()
    }
}
