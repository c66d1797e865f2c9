//! Reports together all the operators that a model needs and its importer lacks.

use std::collections::BTreeMap;

use crate::refusal::{Reason, Refusal, Result, list};
use rt_ir::Advice;
use rt_ir::Fix;

/// Fails if there are any `uses`, each an operator and a node. `page` lists what is supported.
pub fn check<'a>(
    uses: impl Iterator<Item = (&'a str, &'a str)>,
    page: &str,
    remark: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let mut missing: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    uses.for_each(|(operator, node)| missing.entry(operator).or_default().push(node));
    let mut message = match missing.len() {
        0 => return Ok(()),
        1 => "the model uses an operator that is not supported:".to_owned(),
        count => format!("the model uses {count} operators that are not supported:"),
    };
    for (operator, nodes) in missing {
        let plural = if nodes.len() == 1 { "" } else { "s" };
        message += &format!("\n{operator}, in {} node{plural}: {}", nodes.len(), list(nodes));
        message.extend(remark(operator).map(|remark| format!(" ({remark})")));
    }
    let after = format!(" cuts the graph at an earlier tensor; {page} lists what is supported");
    Err(Refusal::new(Reason::UnsupportedOperator, message).help(Advice::new(
        "",
        Fix::ChooseOutputs,
        after,
    )))
}
