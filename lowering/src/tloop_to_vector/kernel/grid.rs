//! A nest's own loops on a GPU: one work-item for each tile.
//!
//! ```text
//! scf.parallel over the tiles of each loop    schedule.order, schedule.group
//!   the body, once for each point             schedule.tile, schedule.vector
//! ```
//!
//! Work-items run in step, so all run the same code: a border is a mask, never a copy.
//!
//! The loop has two attributes for [`--form-launches`](crate::launches). `rt.group` is the size of a
//! work-group along each axis. `rt.team`, where a reduction has a `group`, is how many work-items
//! share each point by holding some lanes of every vector. A nest that needs more than that is a
//! [launch from the start](super::group).

use rt_dialects::scf;
use rt_dialects::tloop::{Reduce, Schedule};
use rt_ir::definition::AttributeField;
use rt_ir::{Expr, Type};

use super::Kernel;
use super::point::Point;
use super::segments::Level;
use crate::Gpu;

impl Kernel<'_, '_> {
    pub(super) fn emit_grid(&mut self, schedule: &Schedule) {
        let levels = Level::list(&self.view.loops, schedule);
        if let Some(lanes) = levels.iter().find_map(|level| level.lanes) {
            self.use_lanes(lanes);
        }
        let groups = schedule.order.iter().map(|&position| schedule.group[position as usize]);
        if let Some(team) = schedule.team {
            return self.emit_groups(&levels, &vec![1; levels.len()], team);
        }
        if self.reduction_schedules().any(|it| it.stage.is_some()) {
            return self.emit_groups(&levels, &Vec::from_iter(groups), 1);
        }
        let axes = levels.iter().map(Level::tile_count).zip(groups);
        let (mut counts, mut group): (Vec<_>, Vec<_>) =
            axes.filter(|&(count, _)| count != Expr::ONE).unzip();
        if counts.is_empty() {
            (counts, group) = (vec![Expr::ONE], vec![1]);
        }

        let upper: Vec<_> = counts.iter().map(|&count| self.code.index(count)).collect();
        let [lower, step] =
            [Expr::ZERO, Expr::ONE].map(|it| vec![self.code.index(it); upper.len()]);
        let (body, indices) = self.code.open_scope(&vec![Type::index(); upper.len()]);
        let (mut indices, mut points) = (indices.into_iter(), vec![Point::default()]);
        for level in &levels {
            let tile = match level.tile_count() {
                Expr::ONE => Expr::ZERO,
                count => self.declare(indices.next().expect("it has an axis"), Expr::ZERO, count),
            };
            points = self.unroll(level, tile * level.tile, &points);
        }
        self.emit_block(self.view.block, &mut points, &mut |_, _, _| {});
        self.code.here().build_typed(scf::Reduce {}, &[]);
        self.code.close_scope();

        let grid = scf::Parallel { lower, upper, step, initial: Vec::new(), body };
        let grid = self.code.here().build_typed(grid, &[]);
        let attributes =
            [("rt.group", group.to_attribute()), ("rt.team", self.team().to_attribute())];
        for (name, value) in attributes {
            value.inspect(|&value| self.code.module.set_attribute(grid, name, value));
        }
    }

    pub(super) fn is_on_gpu(&self) -> bool {
        Gpu::of(self.code.module).is_some()
    }

    /// The most work-items that any reduction asks for, if it is more than one.
    fn team(&self) -> Option<i64> {
        let sizes = self.reduction_schedules().filter_map(|it| Some(it.group[it.vector? as usize]));
        sizes.filter(|&size| size > 1).max()
    }

    fn reduction_schedules(&self) -> impl Iterator<Item = Schedule> {
        let reductions = self.view.reductions.iter();
        reductions.filter_map(|it| self.code.module.view::<Reduce>(it.op)?.schedule)
    }
}
