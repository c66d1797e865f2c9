//! Finds everything that a model needs and the operator table lacks, before anything is built.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use rt_ir::did_you_mean;

use super::ops::{self, NEWEST_OPSET};
use super::proto;
use super::scope::{Model, domain, node_name, opset};
use crate::missing;
use crate::refusal::{Reason, Refusal};

/// The operators of the standard domain that are not supported, by reason.
pub const REFUSED: &[(&str, &str)] = &[
    ("it works on text", "RegexFullMatch StringConcat StringNormalizer StringSplit"),
    ("it decodes an image file", "ImageDecoder"),
];

/// Checks `nodes`, their subgraphs and the functions that they call.
pub fn check<'a>(
    model: &Model<'a>,
    opsets: &'a [proto::Opset],
    nodes: &[&'a proto::Node],
) -> Vec<Refusal> {
    let (mut uses, mut remarks) = (Vec::new(), HashMap::new());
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
        } else if ops::find(domain, &node.op_type).is_some() {
            let version = opset(opsets, domain).unwrap_or(1);
            if !(1..=NEWEST_OPSET).contains(&version) {
                bad_opsets.insert(version);
            }
        } else {
            let name = full_name(domain, &node.op_type);
            remarks.entry(name.clone()).or_insert_with(|| remark(domain, &node.op_type));
            uses.push((name, node_name(node)));
        }
    }
    let uses = uses.iter().map(|(operator, node)| (operator.as_str(), *node));
    let operators = missing::check(uses, "docs/onnx.md", |name| remarks[name].clone()).err();
    bad_opsets.into_iter().map(bad_opset).chain(operators).collect()
}

fn bad_opset(version: i64) -> Refusal {
    let message =
        format!("the model uses opset {version}, but only 1 to {NEWEST_OPSET} are supported");
    Refusal::new(Reason::UnsupportedOpset, message)
        .help("export it for one of those, or convert it with onnx.version_converter")
}

/// Why the standard's own operator `name` is missing, or else what may have been meant.
fn remark(domain: &str, name: &str) -> Option<String> {
    if domain == "com.microsoft.nchwc" {
        return Some(
            "its weights are laid out for one processor; save the model with ORT_ENABLE_EXTENDED"
                .into(),
        );
    }
    let is_listed = |(_, names): &&(&str, &str)| names.split(' ').any(|listed| listed == name);
    if let Some((reason, _)) = REFUSED.iter().find(is_listed).filter(|_| domain.is_empty()) {
        return Some((*reason).to_owned());
    }
    let neighbours = ops::all().filter(|operator| operator.domain() == domain);
    let guess = match ops::all().find(|operator| operator.name == name) {
        Some(operator) if operator.domain().is_empty() => format!("the standard domain's {name}"),
        Some(operator) => full_name(operator.domain(), name),
        None => did_you_mean(name, neighbours.map(|operator| operator.name))?.to_owned(),
    };
    Some(format!("did you mean {guess}?"))
}

fn full_name(domain: &str, name: &str) -> String {
    if domain.is_empty() { name.to_owned() } else { format!("{domain}.{name}") }
}
