//! The importer of frozen TensorFlow graphs.

mod body;
mod checks;
mod files;
mod frame;
mod node;
mod ops;
mod proto;
mod scope;
mod support;
mod tensor;
#[cfg(test)]
mod tests;

use std::path::Path;

use rt_ir::Expr;
use rt_ir::{Advice, Fix};
use rt_runtime::Blob;

use self::body::{Body, Port};
pub use self::files::saved_model;
use self::proto::Attribute;
use self::scope::{Model, Scope};
use crate::builder::{Builder, Input};
use crate::refusal::{Reason, Refusal, Result, invalid, list};

/// The last version of the format in which a placeholder's empty shape meant "unknown".
const LAST_WITHOUT_SCALAR_INPUTS: i32 = 21;

/// Translates the graph in `file`, which was read from `path`.
pub fn translate(b: &mut Builder, path: &Path, file: Blob) -> Result<(), Vec<Refusal>> {
    let graph = files::decode(path, &file)?;
    let model = Model::new(&graph, &file);
    let body = Body::new(&graph.nodes, &model.checking_functions)?;
    let options = b.options();
    let targets = targets(&body, &options.outputs)?;

    // The user may write an input as `name` or as `name:0`.
    let given = |node: &str| {
        options.input_names().find(|name| name.strip_suffix(":0").unwrap_or(name) == node)
    };
    let is_fed =
        |node: &proto::Node| node.op.starts_with("Placeholder") && given(&node.name).is_some();
    let nodes = body.needed(&targets, |name| body.node(name).is_some_and(is_fed))?;
    support::check_frozen(&nodes)?;

    let is_needed = |node| nodes.iter().any(|&needed| std::ptr::eq(needed, node));
    let placeholders = Vec::from_iter(
        graph
            .nodes
            .iter()
            .filter(|&node| is_fed(node) || (node.op == "Placeholder" && is_needed(node))),
    );
    let version = graph.versions.as_ref().map_or(0, |versions| versions.producer);
    let input = |node: &&proto::Node| {
        declared_type(node, version).map_err(|refusal| refusal.about("input", &node.name))
    };
    let mut inputs = Vec::new();
    for node in &placeholders {
        let (dtype, shape) = input(node)?;
        inputs.push(Input { name: given(&node.name).unwrap_or(&node.name), dtype, shape });
    }

    let mut scope = Scope::top_level(&model, &body);
    for (node, value) in placeholders.iter().zip(b.inputs(&inputs)?) {
        scope.define(&node.name, vec![Some(value)]);
    }
    scope.run(b, &nodes).map_err(|mut refusals| {
        refusals.retain(|refusal| refusal.reason != Reason::UnsupportedOperator);
        let missing = support::check_operators(&model.missing.borrow()).err();
        Vec::from_iter(missing.into_iter().chain(refusals))
    })?;

    let mut names = options.outputs.clone();
    for sink in targets.iter().map(|port| port.node).filter(|_| options.outputs.is_empty()) {
        names.push(sink.to_owned());
        names.extend((1..scope.output_count(sink)).map(|index| format!("{sink}:{index}")));
    }
    for name in &names {
        b.output(name, scope.value(Port::parse(name)).map_err(|why| why.about("output", name))?);
    }
    Ok(())
}

/// What to compute: what the user `chose`, or else the sinks.
fn targets<'a>(body: &Body<'a>, chose: &'a [String]) -> Result<Vec<Port<'a>>> {
    let sinks = || body.sinks().into_iter().map(|node| node.name.as_str());
    let names: Vec<&str> = if chose.is_empty() {
        sinks().collect()
    } else {
        chose.iter().map(String::as_str).collect()
    };
    if names.is_empty() {
        return Err(Refusal::new(Reason::Malformed, "the graph has no node that ends it")
            .help(Advice::new("choose its outputs with ", Fix::ChooseOutputs, "")));
    }
    let find = |name: &'a str| {
        let port = Port::parse(name);
        body.node(port.node).map(|_| port).ok_or_else(|| {
            let message = format!("`{name}` cannot be an output: the graph has no such node");
            Refusal::new(Reason::UnknownName, message)
                .help(format!("the graph ends in {}", list(sinks())))
                .suggest(port.node, body.names())
        })
    };
    names.into_iter().map(find).collect()
}

fn declared_type(
    placeholder: &proto::Node,
    version: i32,
) -> Result<(rt_runtime::DType, Option<Vec<Expr>>)> {
    let Some(&Attribute::Type(code)) = placeholder.attribute("dtype") else {
        return Err(invalid("it has no element type"));
    };
    let extent =
        |dim: &proto::Dimension| if dim.size < 0 { Expr::UNKNOWN } else { dim.size.into() };
    let shape = match placeholder.attribute("shape") {
        Some(Attribute::Shape(shape))
            if !shape.unknown_rank
                && (!shape.dims.is_empty() || version > LAST_WITHOUT_SCALAR_INPUTS) =>
        {
            Some(shape.dims.iter().map(extent).collect())
        }
        _ => None,
    };
    Ok((tensor::dtype(code)?, shape))
}
