//! Making `gpu.launch`, and changing how many work-items one has.
//!
//! A kernel whose work-items are independent, or only share a reduction, is first an `scf.parallel`.
//! [`grid`] makes a launch of that. [`merge`] goes the other way: it gives one work-item the work of
//! several, for a device with small groups, or of a whole group, for a CPU.

mod grid;
mod indices;
mod merge;
mod slots;
mod team;

use rt_ir::{Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo};

pub use self::grid::form_launches;
pub use self::merge::{launches_to_loops, limit_groups};
pub(crate) use self::team::Team;

/// The largest group that devices commonly run.
pub(crate) const MAX_GROUP_ITEMS: i64 = 1024;

pub(crate) const FORM_LAUNCHES: PassInfo = PassInfo {
    name: "form-launches",
    doc: "Rewrites each kernel that is one `scf.parallel` as a `gpu.launch`.\n\n\
          Each point is a work-item, and `rt.group` is the size of a group along each axis. With \
          `rt.team`, each point is a group of that size instead: its work-items divide the lanes of \
          every vector, and combine a `vector.reduction` in the group's memory.",
    options: &[],
    create: |_| Ok(Box::new(Rewrite(form_launches))),
};

pub(crate) const LAUNCHES_TO_LOOPS: PassInfo = PassInfo {
    name: "launches-to-loops",
    doc: "Rewrites each `gpu.launch` as an `scf.parallel` over its groups, for a CPU.\n\n\
          The code between two barriers becomes a loop over the work-items. A value that lasts past \
          a barrier is kept in memory. The back end for CPUs does this itself.",
    options: &[],
    create: |_| Ok(Box::new(Rewrite(launches_to_loops))),
};

struct Rewrite(fn(&mut Module, Op) -> Result<()>);

impl Pass for Rewrite {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        (self.0)(module, root)
    }
}
