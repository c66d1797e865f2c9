//! Dividing a nest's points among strips.

use rt_dialects::tloop::{Nest, Schedule};
use rt_ir::expr::Atom;
use rt_ir::{Expr, Module};

use super::{STRIP, strip_length};
use crate::nests::{Access, Copier, Loop, NestView};

/// The part of each of a nest's loops that one strip runs.
pub struct Cut {
    strips: i64,
    /// Where each loop starts, in terms of the strip's number.
    starts: Vec<Expr>,
    pub extents: Vec<Expr>,
}

impl Cut {
    /// The cut under which `access` touches one contiguous part of its tensor in each strip.
    pub fn following(
        module: &Module,
        view: &NestView,
        access: &Access,
        strips: i64,
    ) -> Option<Cut> {
        let length = strip_length(module, access.tensor, strips)
            .as_constant()
            .filter(|&length| length > 0)?;
        let schedule = module.view::<Nest>(view.op)?.schedule?;
        let mut cut =
            Cut { strips, starts: vec![Expr::ZERO; view.loops.len()], extents: view.extents() };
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
        (pieces == strips && cut.stays_in_strip(module, view, access)).then_some(cut)
    }

    /// Whether `access` touches only the strip's own part of its tensor.
    pub fn stays_in_strip(&self, module: &Module, view: &NestView, access: &Access) -> bool {
        let mut ranges = view.ranges.clone();
        for (each, &extent) in view.loops.iter().zip(&self.extents) {
            ranges.insert(each.variable.index() as u32, Expr::ZERO, extent - 1);
        }
        let indices: Vec<_> = view.loops.iter().map(Loop::index).collect();
        let length = strip_length(module, access.tensor, self.strips);
        let offset = ranges.simplify(self.copier(view, &indices).expr(access.offset))
            - Expr::symbol(STRIP) * length;
        !offset.mentions(Atom::Symbol(STRIP.into()))
            && ranges.is_never_negative(offset)
            && ranges.is_never_negative(length - 1 - offset)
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
        Schedule {
            order: whole.order.iter().filter_map(renumber).collect(),
            tile: kept.iter().map(tile).collect(),
            vector: whole.vector.as_ref().and_then(renumber),
            lanes: whole.lanes,
            ..Schedule::serial(kept.len())
        }
    }
}
