//! What each kernel of the vector stage costs.

use std::time::Duration;

use rt_dialects::func::{self, Call};
use rt_ir::{Attribute, Module};
use rt_runtime::Kernel;
use serde_json::{Value as Json, json};

use super::origins::Origins;
use super::picture;

/// A row for each call in `@main`, in order, with its time if that is among the `measured`.
pub fn kernels(
    module: &Module,
    measured: &[(&Kernel, Duration)],
    origins: &mut Origins,
) -> Vec<Json> {
    let Ok((main, _)) = func::main(module) else { return Vec::new() };
    let calls = module.walk(main).into_iter().filter_map(|op| Some((op, module.view::<Call>(op)?)));
    let calls: Vec<_> =
        calls.filter(|(op, call)| call.reported_value(module, *op).is_none()).collect();
    let mut measured = measured.to_vec();
    let mut rows = Vec::new();
    for (op, call) in &calls {
        let name = call.callee.0.as_str();
        let position = measured.iter().position(|(kernel, _)| kernel.function == name);
        let time = position.map(|position| measured.remove(position).1);
        let sharing = calls.iter().filter(|(_, other)| other.callee == call.callee);
        rows.push(json!({
            "name": name,
            "origin": origins.of(module.location(*op), &|| picture::label(module, *op)),
            "codeOrigin": origins.of_all(sharing.map(|&(op, _)| module.location(op))),
            "flops": module.attribute(*op, "rt.flops").and_then(Attribute::as_integer),
            "ms": time.map(|time| time.as_secs_f64() * 1e3),
        }));
    }
    rows
}
