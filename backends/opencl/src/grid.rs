//! The shape of a kernel, and how its grid lies on the three dimensions of a launch.

use std::ops::Range;

use rt_dialects::func::{Func, Return};
use rt_dialects::{arith, scf};
use rt_ir::definition::AttributeField;
use rt_ir::{Advice, Fix};
use rt_ir::{Module, Op, Result, Traits, Value};

use crate::illegal;

const DIMENSIONS: usize = 3;

/// The `scf.parallel` that a kernel consists of.
pub struct Grid {
    pub op: Op,
    /// How many points there are along each axis, from outermost to innermost.
    pub counts: Vec<Value>,
    /// The size of a work-group along each axis.
    group: Vec<usize>,
    /// The work-items that share each point, each with some lanes of every vector.
    pub team: usize,
}

impl Grid {
    /// The grid of `function`, which must be pure ops and then one `scf.parallel`.
    pub fn of(module: &Module, function: Op) -> Result<Grid> {
        let malformed = || {
            illegal(module, function, "a kernel must be one `scf.parallel`, from 0 in steps of 1")
                .with_help(Advice::new(
                    "lower it from the graph or tloop stage, with ",
                    Fix::Target("opencl"),
                    "",
                ))
        };
        let body = module.view::<Func>(function).ok_or_else(malformed)?.body;
        let &[block] = module.blocks(body) else { return Err(malformed()) };
        let ops: Vec<_> = module.ops(block).collect();
        let [ref prelude @ .., op, exit] = ops[..] else { return Err(malformed()) };
        let parallel = module.view::<scf::Parallel>(op).ok_or_else(malformed)?;
        let are_all = |values: &[Value], number| {
            values.iter().all(|&value| arith::Constant::integer_of(module, value) == Some(number))
        };
        if !(prelude.iter().all(|&op| module.has_traits(op, Traits::PURE))
            && module.view::<Return>(exit).is_some_and(|it| it.values.is_empty())
            && are_all(&parallel.lower, 0)
            && are_all(&parallel.step, 1))
        {
            return Err(malformed());
        }

        let axes = parallel.upper.len();
        let group = module.attribute(op, "rt.group").map_or(Some(vec![1; axes]), |attribute| {
            let sizes = Vec::<i64>::from_attribute(attribute).filter(|it| it.len() == axes)?;
            sizes.into_iter().map(|size| usize::try_from(size).ok().filter(|&it| it > 0)).collect()
        });
        let group = group
            .ok_or_else(|| illegal(module, op, "`rt.group` needs a positive size for each axis"))?;
        let team = module.attribute(op, "rt.team").map_or(Some(1), |attribute| {
            usize::try_from(attribute.as_integer()?).ok().filter(|it| it.is_power_of_two())
        });
        let team = team.ok_or_else(|| {
            illegal(module, op, "the group that shares a reduction must be a power of two")
        })?;
        Ok(Grid { op, counts: parallel.upper, group, team })
    }

    /// The axes that each dimension of the launch counts through. A team takes the first dimension,
    /// then the innermost axes take one each, and all the others share the last.
    pub fn dimensions(&self) -> Vec<Range<usize>> {
        let mut dimensions = Vec::from_iter((self.team > 1).then_some(0..0));
        let mut end = self.counts.len();
        while end > 0 {
            let start = if dimensions.len() + 1 == DIMENSIONS { 0 } else { end - 1 };
            dimensions.push(start..end);
            end = start;
        }
        dimensions
    }

    /// The size of a work-group in each dimension, cut down to at most `total` work-items and to
    /// `each` in each dimension. A team is a whole group, and is never cut.
    pub fn local_sizes(&self, total: usize, each: &[usize]) -> Vec<usize> {
        let wanted = |axes: Range<usize>| match self.team {
            1 => self.group[axes].iter().copied().fold(1, usize::saturating_mul),
            team if axes.is_empty() => team,
            _ => 1,
        };
        let mut sizes: Vec<_> = self.dimensions().into_iter().map(wanted).collect();
        if self.team == 1 {
            sizes.iter_mut().zip(each).for_each(|(size, &most)| *size = most.clamp(1, *size));
            while sizes.iter().copied().fold(1, usize::saturating_mul) > total.max(1) {
                let largest = sizes.iter_mut().max().expect("a grid has an axis");
                *largest = largest.div_ceil(2);
            }
        }
        sizes
    }

    /// The work-items in each dimension, in whole groups, unless they are too many to count.
    pub fn global_sizes(&self, counts: &[usize], local: &[usize]) -> Option<Vec<usize>> {
        let size = |(axes, &group): (Range<usize>, &usize)| {
            counts[axes]
                .iter()
                .copied()
                .try_fold(1, usize::checked_mul)?
                .checked_next_multiple_of(group)
        };
        self.dimensions().into_iter().zip(local).map(size).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(group: &[usize], team: usize) -> Grid {
        let counts = vec![Value::from_index(0); group.len()];
        Grid { op: Op::from_index(0), counts, group: group.to_vec(), team }
    }

    #[test]
    fn outer_axes_share_the_last_dimension() {
        let grid = grid(&[1, 2, 4, 8], 1);
        let local = grid.local_sizes(256, &[256; 3]);
        assert_eq!(local, [8, 4, 2]);
        assert_eq!(grid.global_sizes(&[3, 5, 6, 9], &local).unwrap(), [16, 8, 16]);
    }

    #[test]
    fn a_group_is_cut_down_to_the_device() {
        // 16x7x8 is cut to 16x7x2, and then its largest side is halved until it fits.
        assert_eq!(grid(&[8, 7, 16], 1).local_sizes(64, &[256, 256, 2]), [4, 7, 2]);
        assert_eq!(grid(&[8, 7, 16], 1).local_sizes(1, &[1, 1, 1]), [1, 1, 1]);
    }

    #[test]
    fn a_team_is_the_first_dimension() {
        let grid = grid(&[4, 4, 4], 16);
        let local = grid.local_sizes(256, &[256; 3]);
        assert_eq!(local, [16, 1, 1]);
        assert_eq!(grid.global_sizes(&[3, 5, 6], &local).unwrap(), [16, 6, 15]);
    }
}
