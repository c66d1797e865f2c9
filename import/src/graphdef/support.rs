//! Explains what a graph needs and cannot get: its variables, or ops that have no translation.

use std::collections::BTreeMap;

use rt_ir::did_you_mean;

use super::files::HOW_TO_FREEZE;
use super::proto::{Attribute, Node};
use super::{ops, tensor};
use crate::refusal::{Reason, Refusal, Result, list};

/// Refuses `nodes` if they read weights that are not in the file.
pub fn check_frozen(nodes: &[&Node]) -> Result<()> {
    let is_variable = |node: &&&Node| match node.op.as_str() {
        "Placeholder" => node.attribute("dtype") == Some(&Attribute::Type(tensor::RESOURCE)),
        op => matches!(op, "VarHandleOp" | "Variable" | "VariableV2"),
    };
    let variables = Vec::from_iter(nodes.iter().filter(is_variable).map(|node| node.name.as_str()));
    if variables.is_empty() {
        return Ok(());
    }
    let message = format!("the graph is not frozen: it has no values for {}", list(variables));
    Err(Refusal::new(Reason::NotFrozen, message).help(format!(
        "{HOW_TO_FREEZE}\nfrom a TensorFlow 1 session, use \
         tf.compat.v1.graph_util.convert_variables_to_constants"
    )))
}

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
        _ if op.contains("Random") || op == "Multinomial" => "its result is random",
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
