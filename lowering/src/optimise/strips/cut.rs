//! Dividing a nest's points among strips.

use rt_dialects::tloop::{Nest, Schedule};
use rt_ir::expr::Atom;
use rt_ir::{Expr, Module};

use super::STRIP;
use crate::nests::{Access, Copier, Loop, NestView};

/// The part of each of a nest's loops that one strip runs.
pub struct Cut {
    /// Where each loop starts, in terms of the strip's number.
    starts: Vec<Expr>,
    pub extents: Vec<Expr>,
    /// What the access that the cut follows then touches.
    pub part: Part,
}

/// Neighbouring elements of a tensor.
#[derive(Clone, Copy)]
pub struct Part {
    /// The offset of the first, in terms of the strip's number.
    pub origin: Expr,
    pub length: i64,
}

impl Part {
    pub fn holds(self, other: Part) -> bool {
        let start = (other.origin - self.origin).as_constant();
        start.is_some_and(|start| start >= 0 && start + other.length <= self.length)
    }

    /// The least that holds both, if they move together from strip to strip.
    pub fn union(self, other: Part) -> Option<Part> {
        let start = (other.origin - self.origin).as_constant()?;
        let (first, end) = (start.min(0), self.length.max(start + other.length));
        Some(Part { origin: self.origin + first, length: end - first })
    }
}

impl Cut {
    /// The cut under which `access` touches one contiguous part of its tensor in each strip.
    pub fn following(
        module: &Module,
        view: &NestView,
        access: &Access,
        strips: i64,
    ) -> Option<Cut> {
        let size: Expr = module.ty(access.tensor).shape()?.iter().copied().product();
        let length = size.exact_div(strips.into())?.as_constant().filter(|&length| length > 0)?;
        let part = Part { origin: Expr::symbol(STRIP) * length, length };
        let schedule = module.view::<Nest>(view.op)?.schedule?;
        let mut cut =
            Cut { starts: vec![Expr::ZERO; view.loops.len()], extents: view.extents(), part };
        let mut pieces = 1;
        for (position, each) in view.loops.iter().enumerate() {
            let stride = access.stride(each)?.as_constant()?;
            if stride.checked_mul(each.size())? <= length {
                continue;
            }
            // The loop gives one digit of the strip's number.
            let (extent, weight) = ((length / stride).max(1), (stride / length).max(1));
            let base = each.size() / extent;
            let digit = Expr::symbol(STRIP).floor_div(weight);
            cut.starts[position] =
                if weight * base == strips { digit } else { digit.modulo(base) } * extent;
            cut.extents[position] = extent.into();
            pieces *= base;
            // Operands are packed for whole vector tiles, and a short tile wastes registers.
            if base * extent != each.size()
                || schedule.vector == Some(position as i64)
                || extent < schedule.tile[position]
            {
                return None;
            }
        }
        if pieces == strips && part.holds(cut.reach(view, access)?) { Some(cut) } else { None }
    }

    /// The cut along one loop under which `view` writes at least what exists of `wanted`. Every
    /// strip has the same length, so the first and the last move inwards.
    pub fn overlapping(module: &Module, view: &NestView, wanted: Part) -> Option<Cut> {
        let (write, schedule) = (&view.writes[0], module.view::<Nest>(view.op)?.schedule?);
        let size: Expr = module.ty(write.tensor).shape()?.iter().copied().product();
        let is_outermost =
            |each: &Loop| write.stride(each).is_some_and(|it| it * each.extent == size);
        let position = view.loops.iter().position(is_outermost)?;
        let (each, stride) =
            (view.loops[position], write.stride(&view.loops[position])?.as_constant()?);
        let (step, start) = wanted.origin.linear_in(Atom::Symbol(STRIP.into()))?;
        let (step, start) = (step.exact_div(stride.into())?.as_constant()?, start.as_constant()?);
        let first = start.div_euclid(stride);
        let extent = (start + wanted.length - 1).div_euclid(stride) - first + 1;

        let start = (Expr::symbol(STRIP) * step + first).minimum(each.size() - extent).maximum(0);
        let part = Part { origin: start * stride, length: extent * stride };
        let mut cut =
            Cut { starts: vec![Expr::ZERO; view.loops.len()], extents: view.extents(), part };
        (cut.starts[position], cut.extents[position]) = (start, extent.into());
        let is_whole = Loop::points(&view.loops) == size.as_constant()? as f64;
        let is_usable = (schedule.tile[position].max(2)..each.size()).contains(&extent)
            && schedule.vector != Some(position as i64);
        if is_whole && is_usable && part.holds(cut.reach(view, write)?) { Some(cut) } else { None }
    }

    /// All that `access` could touch in one strip, were it under no condition.
    pub fn reach(&self, view: &NestView, access: &Access) -> Option<Part> {
        let mut ranges = view.ranges.clone();
        for (each, &extent) in view.loops.iter().zip(&self.extents) {
            ranges.insert(each.variable.index() as u32, Expr::ZERO, extent - 1);
        }
        let indices: Vec<_> = view.loops.iter().map(Loop::index).collect();
        let offset = ranges.simplify(self.copier(view, &indices).expr(access.offset()));
        let (origin, last) = (ranges.least(offset), ranges.greatest(offset));
        let length = (last - origin + 1).as_constant().filter(|_| !view.is_indirect(access))?;
        Some(Part { origin, length })
    }

    /// About how many bytes a strip reads that its neighbour reads too.
    pub fn shared_bytes(&self, module: &Module, view: &NestView) -> f64 {
        let loops = || view.loops.iter().zip(&self.extents);
        let is_shared = |read: &&Access| {
            loops().any(|(each, &extent)| extent != each.extent && !read.depends_on(each))
        };
        let bytes = |read: &Access| {
            let outer = loops()
                .filter(|(each, _)| read.depends_on(each))
                .filter_map(|(_, extent)| extent.as_constant());
            let inner =
                read.inner_loops.iter().filter(|each| read.depends_on(each)).map(Loop::size);
            outer.chain(inner).map(|extent| extent as f64).product::<f64>()
                * read.element_bytes(module) as f64
        };
        view.reads.iter().filter(is_shared).map(bytes).sum()
    }

    /// A copier that puts the loops of `view` at `indices` within the strip.
    pub fn copier(&self, view: &NestView, indices: &[Expr]) -> Copier {
        let mut copier = Copier::default();
        let whole: Vec<_> =
            self.starts.iter().zip(indices).map(|(&start, &index)| start + index).collect();
        copier.map_indices(view.variables(), &whole);
        copier
    }

    /// `whole` for one strip: on one thread, without the loops that now run once, and with rows
    /// shared evenly among tiles.
    pub fn reschedule(&self, whole: &Schedule) -> Schedule {
        let kept: Vec<_> = (0..self.extents.len())
            .filter(|&position| self.extents[position] != Expr::ONE)
            .collect();
        let renumber =
            |old: &i64| kept.iter().position(|&it| it as i64 == *old).map(|new| new as i64);
        let tile = |&position: &usize| match self.extents[position]
            .as_constant()
            .filter(|_| self.starts[position] != Expr::ZERO)
        {
            Some(extent) => (extent as u64)
                .div_ceil((extent as u64).div_ceil(whole.tile[position] as u64))
                as i64,
            None => whole.tile[position],
        };
        let mut strip = Schedule::serial(kept.len());
        strip.order = whole.order.iter().filter_map(renumber).collect();
        strip.tile = kept.iter().map(tile).collect();
        (strip.vector, strip.lanes) = (whole.vector.as_ref().and_then(renumber), whole.lanes);
        strip.prefetch_steps = whole.prefetch_steps;
        strip
    }
}
