//! Changes the schedules that rt has chosen: no loop of a nest is unrolled more than a few times.

use rt_dialects::tloop::Nest;
use rt_ir::definition::AttributeField;
use rt_ir::{Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo, PassOption};

const PASS: PassInfo = PassInfo {
    name: "cap-unrolling",
    doc: "Limits the register tile of each nest.",
    options: &[PassOption { name: "copies", default: "2", doc: "The most copies along one loop." }],
    create: |options| Ok(Box::new(CapUnrolling { copies: options.get("copies")? })),
};

rt_passes::export_plugin!(PASS at TloopEnd);

struct CapUnrolling {
    copies: std::num::NonZeroU8,
}

impl Pass for CapUnrolling {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            let Some(Nest { schedule: Some(mut schedule), .. }) = module.view(op) else { continue };
            for position in 0..schedule.tile.len() {
                // One copy along the vector loop covers a whole vector.
                let most = i64::from(self.copies.get()) * schedule.width(position);
                schedule.tile[position] = schedule.tile[position].min(most);
            }
            module.set_attribute(op, "schedule", schedule.to_attribute().expect("it is stored"));
        }
        Ok(())
    }
}
