//! The operands of a reduction that a work-group copies to its own memory.
//!
//! Each work-item has one tile of the result, so a group has a block of it. The items along one side
//! of that block need the same elements of an operand. With `stage = N` in the reduction's schedule,
//! the group fetches what `N` steps of its innermost loop need, and each element only once.

use rt_dialects::tloop::Schedule;
use rt_ir::{Expr, Module};

use super::{Access, Loop, NestView, Reduction};

/// The part of one operand that a group holds at a time.
pub struct Staged<'v> {
    pub read: &'v Access,
    /// The loops along which it lies, each with how many iterations it covers. The last has
    /// neighbouring elements.
    pub axes: Vec<(Loop, i64)>,
}

impl<'v> Staged<'v> {
    /// Those of `reduction`, whose schedule is `own`, in the nest `view` with the schedule `nest`.
    pub fn list(
        view: &'v NestView,
        nest: &Schedule,
        reduction: &Reduction,
        own: &Schedule,
    ) -> Vec<Staged<'v>> {
        let (Some(steps), Some(&innermost)) = (own.stage, own.order.last()) else {
            return Vec::new();
        };
        let stepping = reduction.loops[innermost as usize];
        let vector = nest.vector.map(|position| view.loops[position as usize]);

        let mut staged = Vec::new();
        for read in &view.reads {
            let mut sides = view.loops.iter().zip(&nest.group);
            let is_shared = sides.any(|(each, &items)| items > 1 && !read.depends_on(each));
            let is_operand = read.inner_loops == reduction.loops && read.depends_on(&stepping);
            if !is_shared || !is_operand || view.is_indirect(read) {
                continue;
            }
            let spans = nest.tile.iter().zip(&nest.group).map(|(tile, items)| tile * items);
            let mut axes: Vec<_> = view.loops.iter().copied().zip(spans).collect();
            axes.retain(|(each, _)| read.depends_on(each));
            axes.push((stepping, steps));
            // A work-item loads its vectors whole. Otherwise the order is the operand's own.
            axes.sort_by_key(|(each, _)| {
                (Some(*each) == vector, read.stride(each) == Some(Expr::ONE))
            });
            staged.push(Staged { read, axes });
        }
        staged
    }

    pub fn element_count(&self) -> i64 {
        self.axes.iter().map(|&(_, span)| span).product()
    }

    pub fn bytes(&self, module: &Module) -> i64 {
        self.element_count() * self.read.element_bytes(module)
    }
}
