//! Reads and writes, as the cheapest loads and stores that stay inside their buffers.

use rt_dialects::tloop;
use rt_ir::{Expr, Op, Value};

use super::Kernel;
use super::facts::Condition;
use super::point::Point;
use crate::nests::{Access, flat_offset};
use crate::tloop_to_vector::code::{CACHE_LINE, Cache, LANE};

/// Up to here, loading all that lies between a vector's lanes is faster than gathering them.
const MAX_SHUFFLED_STRIDE: u64 = 8;

impl<'v> Kernel<'_, 'v> {
    pub(super) fn emit_read(&mut self, op: Op, point: &Point) -> Value {
        let (access, buffer, offset) = self.locate(op, point);
        let ty = self.code.module.ty(access.tensor);
        if let Some(redirect) = self.redirects.iter().find(|redirect| redirect.read == op) {
            let offset = self.facts.ranges.simplify(point.expr(redirect.offset));
            let stored = self.code.load(redirect.memory, offset, &[]);
            return self.code.widen_stored(stored, ty);
        }
        let shape = ty.shape().unwrap_or_default();
        let size: Expr = shape.iter().copied().product();
        self.fetch_ahead(op, buffer, point);
        self.fetch_twin(op, offset);
        // What an idle point loads is never used, so any address inside the buffer will do.
        let is_safe = point.pending.is_empty() || self.facts.proves_within(offset, size);
        let near = self.code.along_lanes(offset).and_then(|(stride, first)| {
            let stride = stride.as_constant().filter(|&it| it != 0 && it != 1)?;
            if stride.unsigned_abs() <= MAX_SHUFFLED_STRIDE { Some((first, stride)) } else { None }
        });
        let near = near.filter(|_| self.can_shuffle());
        let stored = if let Some((first, stride)) = near.filter(|_| is_safe) {
            self.code.load_every(buffer, first, stride, &[])
        } else if let Some((first, stride)) = near
            && let Some(inside) = self.row_conditions(access, point)
        {
            self.code.load_every(buffer, first, stride, &inside)
        } else if is_safe {
            self.code.load(buffer, offset, &[])
        } else if self.code.varies(offset) {
            self.code.load(buffer, offset, &point.pending)
        } else {
            self.load_clamped(access, buffer, point)
        };
        // No member may change the element before all have read it.
        if self.team_between_parts().is_some() && self.view.is_memory(access.tensor) {
            self.code.barrier();
        }
        self.code.widen_stored(stored, ty)
    }

    /// That the first lane's element of `access` is inside its tensor after a move along its row by
    /// the lane's number. The rows of a tile share these. `None` unless the lanes lie in one row.
    fn row_conditions(&self, access: &Access, point: &Point) -> Option<Vec<Condition>> {
        let shape = self.code.module.ty(access.tensor).shape()?;
        let at_point = |&index: &Expr| self.facts.ranges.simplify(point.expr(index));
        let mut indices: Vec<Expr> = access.indices.iter().map(at_point).collect();
        let (_, first) = self.code.along_lanes(indices.pop()?)?;
        if indices.iter().any(|&index| self.code.varies(index)) {
            return None;
        }
        let limits = |(&index, &extent): (&Expr, &Expr)| [index, extent - 1 - index];
        let mut conditions: Vec<_> = indices.iter().zip(shape).flat_map(limits).collect();
        conditions.retain(|&condition| !self.facts.proves(condition));
        conditions.extend(limits((&(first + Expr::variable(LANE)), shape.last()?)));
        Some(conditions)
    }

    /// Emits any prefetches that go with the read `op` of `buffer`.
    pub(super) fn fetch_ahead(&mut self, op: Op, buffer: Value, point: &Point) {
        let Some(prefetches) = self.prefetches.get(&op).filter(|it| !it.is_empty()) else { return };
        // The rows of a tile share the read, and the first fetches for all.
        let read = self.view.reads.iter().find(|read| read.op == op).expect("it is in the nest");
        if !self.fetched.insert((op, point.expr(read.offset()))) {
            return;
        }
        let line = CACHE_LINE / read.element_bytes(self.code.module);
        for &(ahead, cache) in prefetches {
            let ahead = self.facts.ranges.simplify(point.expr(ahead));
            // Unrolled steps that fall within one line then share a prefetch.
            let ahead = ahead - ahead.constant_term().rem_euclid(line);
            self.code.prefetch(buffer, ahead, cache);
        }
    }

    /// Fetches the element at `offset` of the tensor, if any, that goes with the read `op`.
    fn fetch_twin(&mut self, op: Op, offset: Expr) {
        if !self.is_on_gpu()
            && let Some(twin) = self.twins.get(&op)
            && let Some((_, first)) = self.code.along_lanes(offset)
        {
            self.code.prefetch(self.buffers[twin], first, Cache::Second);
        }
    }

    pub(super) fn emit_write(&mut self, op: Op, value: Value, point: &Point) {
        let (_, buffer, offset) = self.locate(op, point);
        self.code.may_repeat = self.is_on_gpu() && tloop::may_repeat(self.code.module, op);
        if let Some(team) = self.team_between_parts() {
            let is_first = -tloop::variable(team.member);
            self.code.store(value, buffer, offset, &[is_first]);
            self.code.barrier();
        } else {
            self.code.store(value, buffer, offset, &point.pending);
        }
        self.code.may_repeat = false;
    }

    /// Loads one scalar for a point that may be idle. Each index is clamped on its own, since the
    /// one at risk is seldom that of the innermost loop, and so its clamp moves out of it.
    fn load_clamped(&mut self, access: &Access, buffer: Value, point: &Point) -> Value {
        let shape = self.code.module.ty(access.tensor).shape().unwrap_or_default();
        let mut indices = Vec::new();
        for (&original, &extent) in access.indices.iter().zip(shape) {
            let index = self.facts.ranges.simplify(point.expr(original));
            // An axis that every point of the nest indexes is not empty.
            let has_element =
                self.facts.proves(extent - 1) || self.view.is_always_within(original, extent);
            indices.push(match self.facts.proves_within(index, extent) {
                true => index,
                false if has_element && !self.code.varies(index) => {
                    self.code.opaque(index.minimum(extent - 1).maximum(0))
                }
                false => {
                    let offset = self.facts.ranges.simplify(point.expr(access.offset()));
                    return self.code.load_if_any(buffer, offset, &point.pending);
                }
            });
        }
        self.code.load(buffer, flat_offset(shape, &indices), &[])
    }

    fn locate(&self, op: Op, point: &Point) -> (&'v Access, Value, Expr) {
        let access =
            self.view.accesses().find(|access| access.op == op).expect("it is in the nest");
        (
            access,
            self.buffers[&access.tensor],
            self.facts.ranges.simplify(point.expr(access.offset())),
        )
    }
}
