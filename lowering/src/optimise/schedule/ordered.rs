//! Scheduling an ordered nest.
//!
//! Its points may each take their own way, so they are only shared among threads. Vectors and
//! register tiles come from its [parts](NestView::parts), each of which is planned as a nest.

use rt_dialects::tloop::Schedule;
use rt_ir::{Module, Op};

use super::registers::RegisterTile;
use super::{Planner, tasks};
use crate::Cpu;
use crate::nests::NestView;

/// A schedule for the nest `view`, and for each loop in it that has no order.
pub fn plan(module: &Module, view: &NestView, target: &Cpu) -> Vec<(Op, Schedule)> {
    let mut nest = Schedule::serial(view.loops.len());
    let planner = Planner { module, view, target, lanes: 1, vector: None };
    tasks::choose(&planner, &RegisterTile::SINGLE, &mut nest);

    let mut plan = vec![(view.op, nest)];
    for part in view.parts(module) {
        if module.attribute(part.op, "schedule").is_none() {
            plan.extend(Planner::new(module, &part, target).plan());
        }
    }
    plan
}
