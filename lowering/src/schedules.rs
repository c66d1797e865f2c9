//! Schedules as data: to store, to bring to another export of a model, and to search among.
//!
//! A kernel is a nest. Its schedules are a list, with one for the nest and then one for each
//! reduction and `tloop.forall` inside it.
//!
//! ```
//! # use rt_ir::{Module, Op, Result};
//! use rt_lowering::schedules::{candidates, estimate_cycles, set_schedules};
//!
//! /// Gives `nest` whichever candidate the cost model likes least.
//! fn pessimise(module: &mut Module, nest: Op) -> Result<()> {
//!     let cycles = |it: &Vec<_>| estimate_cycles(module, nest, it).map(|cycles| cycles as u64);
//!     match candidates(module, nest)?.into_iter().max_by_key(cycles) {
//!         Some(worst) => set_schedules(module, nest, &worst),
//!         None => Ok(()),
//!     }
//! }
//! ```

mod key;
pub(crate) mod pending;
mod settings;

use rt_dialects::tloop::Schedule;
use rt_ir::definition::AttributeField;
use rt_ir::{Diagnostic, Expr, Module, Op, Result};

pub use self::key::{kernel_key, target_key};
pub use self::pending::{KernelEntry, record_entries};
pub use self::settings::NodeSettings;
pub use crate::optimise::schedule::search::{candidates, estimate_cycles, neighbours};

const SCHEDULE: &str = "schedule";

/// The schedules of `nest`. A loop that has none gets the serial one.
pub fn schedules_of(module: &Module, nest: Op) -> Vec<Schedule> {
    let schedule = |op| {
        let extents = || module.attribute(op, "extents").and_then(Vec::<Expr>::from_attribute);
        let own = module.attribute(op, SCHEDULE).and_then(Schedule::from_attribute);
        own.unwrap_or_else(|| Schedule::serial(extents().map_or(0, |extents| extents.len())))
    };
    scheduled_ops(module, nest).into_iter().map(schedule).collect()
}

/// Gives `nest` these `schedules`. If they do not suit it, nothing is changed.
pub fn set_schedules(module: &mut Module, nest: Op, schedules: &[Schedule]) -> Result<()> {
    let ops = scheduled_ops(module, nest);
    if ops.len() != schedules.len() {
        let message = format!("this kernel takes {} schedules, not {}", ops.len(), schedules.len());
        return Err(Diagnostic::error("schedules::invalid", message)
            .with_label(module.location(nest), "one for it, and one for each reduction in it"));
    }
    let old: Vec<_> = ops.iter().map(|&op| module.properties(op)).collect();
    for (&op, schedule) in ops.iter().zip(schedules) {
        module.set_attribute(op, SCHEDULE, schedule.to_attribute().expect("it is always stored"));
    }
    let verdict = ops.iter().try_for_each(|&op| rt_ir::verify_rules(module, op));
    if verdict.is_err() {
        for (op, properties) in ops.into_iter().zip(old) {
            module.set_properties(op, properties);
        }
    }
    verdict
}

/// The ops of `nest` that can have a schedule.
pub(crate) fn scheduled_ops(module: &Module, nest: Op) -> Vec<Op> {
    let mut ops = module.walk(nest);
    ops.retain(|&op| module.kind(op).info().is_some_and(|info| info.has_property(SCHEDULE)));
    ops
}
