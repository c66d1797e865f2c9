//! Explains the ops that a graph needs, and that have no translation.

use std::collections::BTreeMap;

use rt_ir::did_you_mean;

use super::ops;
use crate::refusal::Result;

/// One refusal for all the `missing` ops, each with its nodes.
pub fn check_operators(missing: &BTreeMap<String, Vec<String>>) -> Result<()> {
    let uses =
        missing.iter().flat_map(|(op, nodes)| nodes.iter().map(move |node| (&**op, &**node)));
    crate::missing::check(uses, "docs/tensorflow.md", remark)
}

/// Why `op` is missing, or else what may have been meant.
fn remark(op: &str) -> Option<String> {
    let reason = match op {
        _ if op.contains("PyFunc") => "it runs Python code",
        _ if op.starts_with("Stateless") => "it promises TensorFlow's own random numbers",
        _ if ["Apply", "Assign", "Backprop", "Grad"].iter().any(|part| op.contains(part)) => {
            "it is for training"
        }
        _ => {
            return Some(format!(
                "did you mean {}?",
                did_you_mean(op, ops::all().map(|o| o.name))?
            ));
        }
    };
    Some(reason.to_owned())
}
