//! The shape of a kernel, and how its grid lies on the three dimensions of a launch.

use std::ops::Range;

use rt_dialects::func::{Func, Return};
use rt_dialects::{arith, scf};
use rt_ir::definition::AttributeField;
use rt_ir::{Advice, Fix};
use rt_ir::{Module, Op, Result, Traits, Value};

use crate::illegal;

pub const DIMENSIONS: usize = 3;
/// No device has a longer side, and a product of three such cannot overflow.
const MAX_GROUP_SIDE: usize = 1 << 16;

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

    /// The size of a work-group in each dimension, before the runtime cuts it down to the device. A
    /// team is a whole group.
    pub fn group_sizes(&self) -> Vec<usize> {
        let side = |axes: Range<usize>| match self.team {
            1 => {
                self.group[axes].iter().copied().fold(1, usize::saturating_mul).min(MAX_GROUP_SIDE)
            }
            team if axes.is_empty() => team,
            _ => 1,
        };
        self.dimensions().into_iter().map(side).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(group: &[usize], team: usize) -> Grid {
        let counts = vec![Value::from_index(0); group.len()];
        Grid { op: Op::from_index(0), counts, group: group.into(), team }
    }

    #[test]
    fn outer_axes_share_the_last_dimension() {
        let grid = grid(&[1, 2, 4, 8], 1);
        assert_eq!(grid.dimensions(), [3..4, 2..3, 0..2]);
        assert_eq!(grid.group_sizes(), [8, 4, 2]);
    }

    #[test]
    fn a_team_is_the_first_dimension() {
        let grid = grid(&[2, 4, 8], 16);
        assert_eq!(grid.dimensions(), [0..0, 2..3, 0..2]);
        assert_eq!(grid.group_sizes(), [16, 1, 1]);
    }
}
