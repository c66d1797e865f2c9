//! Which nests use the memory of a work-group, on a device where that is on the chip.

use rt_dialects::tloop::Schedule;
use rustc_hash::FxHashSet;

use super::Planner;
use crate::Gpu;
use crate::nests::Loop;
use crate::nests::staging::Staged;

/// The steps of a stage. Each costs two barriers, and a row of 16 floats is half a line of cache.
const STAGE_STEPS: i64 = 16;
/// With this much, two groups fit on any device, and one computes while the other waits.
const MAX_STAGE_BYTES: i64 = Gpu::LOCAL_BYTES / 2;
/// A smaller group runs in step anyway, and shares its loads without help.
const MIN_STAGING_ITEMS: i64 = 32;

/// The steps in a stage of the only reduction, whose schedule is `own`, if it is a product whose
/// operands are both shared.
pub fn stage_steps(planner: &Planner, nest: &Schedule, own: &Schedule) -> Option<i64> {
    let Planner { module, view, gpu, .. } = planner;
    let [reduction] = &view.reductions[..] else { return None };
    let innermost = *own.order.last()? as usize;
    let can_stage = gpu.has_local_memory
        && module.parent_block(reduction.op) == Some(view.block)
        && own.vector.is_none()
        && STAGE_STEPS % own.tile[innermost] == 0
        && reduction.loops[innermost].size() >= STAGE_STEPS
        && nest.group.iter().product::<i64>() >= MIN_STAGING_ITEMS;
    if !can_stage {
        return None;
    }
    let mut trial = own.clone();
    trial.stage = Some(STAGE_STEPS);
    let operands = Staged::list(view, nest, reduction, &trial);
    let bytes: i64 = operands.iter().map(|operand| operand.bytes(module)).sum();
    if operands.len() >= 2 && bytes <= MAX_STAGE_BYTES { trial.stage } else { None }
}

/// Whether a team should share each point of the ordered nest. Some part must have work for all its
/// members, and the steps between parts must be few, since they all wait for each.
pub fn wants_team(planner: &Planner) -> bool {
    let Planner { module, view, gpu, .. } = planner;
    let parts = view.parts(module);
    let in_parts: FxHashSet<_> =
        parts.iter().flat_map(|part| part.accesses()).map(|it| it.op).collect();
    let (mut shared, mut alone) = (0.0, 0.0);
    for access in view.accesses() {
        if in_parts.contains(&access.op) {
            shared += view.trips(access);
        } else if view.is_memory(access.tensor) {
            alone += view.trips(access);
        }
    }
    let team = gpu.team_items as f64;
    gpu.has_local_memory
        && shared >= team * alone
        && parts.iter().any(|part| Loop::points(&part.loops) >= team)
}
