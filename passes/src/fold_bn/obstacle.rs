//! What keeps a batch norm from being folded.

use rt_ir::{Module, Value};
use rt_runtime::Tensor;

use rt_dialects::graph::known::evaluate;

/// Why a batch norm stays.
pub struct Obstacle {
    pub reason: String,
    /// What is in the way, and what to say at its definition.
    pub culprit: Option<(Value, &'static str)>,
}

pub type Decision<T> = std::result::Result<T, Obstacle>;

pub fn blame(value: Value, reason: impl Into<String>, label: &'static str) -> Obstacle {
    Obstacle { reason: reason.into(), culprit: Some((value, label)) }
}

/// The contents of `value`, which the batch norm needs as its `name`.
pub fn constant(module: &Module, value: Value, name: &str) -> Decision<Tensor> {
    let is_elided = module.constant(value).is_some();
    let why = if is_elided { "is not in this file" } else { "is not a constant" };
    let tensor = evaluate(module, value);
    tensor.ok_or_else(|| blame(value, format!("its {name} {why}"), "this one"))
}
