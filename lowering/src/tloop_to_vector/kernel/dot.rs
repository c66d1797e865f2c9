//! Several steps of a sum of narrow products, as one `vector.contract`.

use rt_ir::{Expr, Op, Value};

use super::Kernel;
use super::point::Point;
use super::segments::Level;
use crate::nests::{Factor, bit_field_step, index_of};
use crate::tloop_to_vector::storage::element_count;

impl Kernel<'_, '_> {
    /// `totals` plus the terms of `reduction` in the tile of `level` that starts at `first`. `None`,
    /// with nothing emitted, if they are not dot products of operands that lie in groups.
    pub(super) fn add_dots(
        &mut self,
        reduction: Op,
        level: &Level,
        first: Expr,
        points: &[Point],
        totals: &[Value],
    ) -> Option<Vec<Value>> {
        let factors = self.view.factors(self.code.module, reduction)?;
        let fills_lane = |factor: &Factor| {
            let is_shared = |(_, operand): &(Op, Expr)| {
                !operand.mentions(level.of.atom())
                    && points.iter().all(|point| !self.code.varies(point.expr(*operand)))
            };
            factor.zero.is_none()
                && factor.read.element_bytes(self.code.module) * level.tile == 4
                && self.field_steps(factor).iter().all(is_shared)
        };
        let is_dot = factors.iter().all(fills_lane)
            && self.facts.proves(level.of.extent - first - level.tile)
            && totals.iter().all(|&total| self.code.is_vector(total));
        let offsets_at = |point| {
            let [lhs, rhs] = factors.map(|factor| self.group_offset(factor, level, first, point));
            Some([lhs?, rhs?]).filter(|_| is_dot)
        };
        let offsets: Vec<_> = points.iter().map(offsets_at).collect::<Option<_>>()?;

        let add = |((point, offsets), &total): ((&Point, [Expr; 2]), &Value)| {
            let [lhs, rhs] = [0, 1].map(|side| {
                let Factor { read, is_signed, .. } = factors[side];
                let buffer = self.buffers[&read.tensor];
                self.fetch_ahead(read.op, buffer, &point.with_index(level.of.variable, first));
                let mut groups = self.code.load_groups(buffer, offsets[side], level.tile);
                for (step, operand) in self.field_steps(&factors[side]) {
                    groups = self.code.apply_to_groups(step, groups, point.expr(operand));
                }
                self.code.widen_groups(groups, level.tile, is_signed)
            });
            self.code.dot(lhs, rhs, total)
        };
        Some(points.iter().zip(offsets).zip(totals).map(add).collect())
    }

    /// The ops that take the bit field of `factor` from its element, in order, each with its operand.
    fn field_steps(&self, factor: &Factor) -> Vec<(Op, Expr)> {
        let module = &*self.code.module;
        let (mut steps, mut value) = (Vec::new(), factor.narrow);
        while let Some(op) = bit_field_step(module, value) {
            let operand = index_of(module, module.operands(op)[1]).expect("a step has one");
            steps.insert(0, (op, operand));
            value = module.operands(op)[0];
        }
        steps
    }

    /// Where the elements that `factor` has in one tile start, if they are neighbours, all lanes
    /// share them or follow one another, and all can be loaded.
    fn group_offset(
        &self,
        factor: Factor,
        level: &Level,
        first: Expr,
        point: &Point,
    ) -> Option<Expr> {
        let offset_at = |step: i64| {
            let point = point.with_index(level.of.variable, first + step);
            self.facts.ranges.simplify(point.expr(factor.read.offset()))
        };
        let (offset, last) = (offset_at(0), level.tile - 1);
        let (stride, _) = self.code.along_lanes(offset)?;
        let size = element_count(self.code.module.ty(factor.read.tensor));
        // A vector that is partly idle still has a first lane, whose element the others may share.
        let is_needed = stride == Expr::ZERO
            && self.view.bounds.is_empty()
            && point.pending.iter().all(|&condition| {
                self.code.along_lanes(condition).is_some_and(|(_, first)| self.facts.proves(first))
            });
        let is_safe =
            point.pending.is_empty() || is_needed || self.facts.proves_within(offset, size - last);
        let is_grouped = (1..=last).all(|step| offset_at(step) == offset + step)
            && (stride == Expr::ZERO || stride == level.tile.into());
        if is_safe && is_grouped { Some(offset) } else { None }
    }
}
