//! Finds everything that a model needs and the operator table lacks, before anything is built.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use rt_ir::did_you_mean;

use super::ops::{self, NEWEST_OPSET, OLDEST_OPSET};
use super::proto;
use super::scope::{Model, domain, node_name, opset};
use crate::refusal::{Reason, Refusal, list};

/// Checks `nodes`, their subgraphs and the functions that they call.
pub fn check<'a>(
    model: &Model<'a>,
    opsets: &'a [proto::Opset],
    nodes: &[&'a proto::Node],
) -> Vec<Refusal> {
    let mut missing: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    let mut bad_opsets = BTreeSet::new();
    let mut called = HashSet::new();
    let mut pending: VecDeque<_> = nodes.iter().map(|&node| (node, opsets)).collect();
    while let Some((node, opsets)) = pending.pop_front() {
        let subgraphs = node.attributes.iter().filter_map(|attribute| attribute.graph.as_deref());
        pending.extend(subgraphs.flat_map(|graph| &graph.nodes).map(|node| (node, opsets)));
        let domain = domain(&node.domain);
        if let Some(function) = model.function(node) {
            if called.insert(std::ptr::from_ref(function)) {
                pending.extend(function.nodes.iter().map(|node| (node, &function.opsets[..])));
            }
        } else if let Some(operator) = ops::find(domain, &node.op_type) {
            let version = opset(opsets, domain).unwrap_or(1);
            if !(operator.oldest_opset..=NEWEST_OPSET).contains(&version) {
                bad_opsets.insert(version);
            }
        } else {
            missing.entry((domain, &node.op_type)).or_default().push(node_name(node));
        }
    }
    let operators = (!missing.is_empty()).then(|| missing_operators(&missing));
    bad_opsets.into_iter().map(bad_opset).chain(operators).collect()
}

fn bad_opset(version: i64) -> Refusal {
    let message = format!(
        "the model uses opset {version}, but only {OLDEST_OPSET} to {NEWEST_OPSET} are supported"
    );
    Refusal::new(Reason::UnsupportedOpset, message)
        .help("export it for one of those, or convert it with onnx.version_converter")
}

fn missing_operators(missing: &BTreeMap<(&str, &str), Vec<&str>>) -> Refusal {
    let mut message = match missing.len() {
        1 => "the model uses an operator that is not supported:".to_owned(),
        count => format!("the model uses {count} operators that are not supported:"),
    };
    for (&(domain, name), nodes) in missing {
        let count =
            if nodes.len() == 1 { "1 node".into() } else { format!("{} nodes", nodes.len()) };
        message +=
            &format!("\n{}, in {count}: {}", full_name(domain, name), list(nodes.iter().copied()));
        let elsewhere = ops::all().find(|operator| operator.name == name);
        let names =
            ops::all().filter(|operator| operator.domain == domain).map(|operator| operator.name);
        match (elsewhere, did_you_mean(name, names)) {
            (Some(operator), _) if operator.domain.is_empty() => {
                message += " (the standard domain has one of this name)"
            }
            (Some(operator), _) => {
                message += &format!(" (did you mean {}?)", full_name(operator.domain, name))
            }
            (None, Some(guess)) => message += &format!(" (did you mean {guess}?)"),
            (None, None) => {}
        }
    }
    Refusal::new(Reason::UnsupportedOperator, message).help(
        "--output NAME cuts the graph at an earlier tensor; docs/onnx.md lists what is supported",
    )
}

fn full_name(domain: &str, name: &str) -> String {
    if domain.is_empty() { name.to_owned() } else { format!("{domain}.{name}") }
}
