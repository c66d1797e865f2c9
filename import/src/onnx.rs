//! The ONNX importer.

mod describe;
mod files;
mod legacy;
mod node;
mod ops;
mod proto;
mod scope;
mod support;
mod tensor;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rt_ir::{Advice, Expr, Fix, Location, Value};
use rt_runtime::Blob;

pub use self::describe::describe;
use self::scope::{Body, Model, Scope};
use crate::builder::{Builder, Input};
use crate::compose::list::List;
use crate::container::{Container, Containers};
use crate::refusal::{Reason, Refusal, Result, invalid, list, unsupported};

/// Translates the model in `file`, which was read from `path`.
pub fn translate(b: &mut Builder, path: &Path, file: Blob) -> Result<(), Vec<Refusal>> {
    let (proto, graph, files) = files::decode(path, file)?;
    let model = Model::new(&proto, &files);
    let options = b.options();
    let mut body = Body::of_graph(&graph);
    if !options.outputs.is_empty() {
        body.outputs =
            options.outputs.iter().map(|name| find_output(&graph, name)).collect::<Result<_>>()?;
    }
    if body.outputs.is_empty() {
        return Err(Refusal::new(Reason::Malformed, "the model has no outputs")
            .help(Advice::new("choose some with ", Fix::ChooseOutputs, ""))
            .into());
    }
    let nodes = body.needed_nodes()?;
    let mut scope = Scope::top_level(&model, &proto.opsets);
    let mut refusals = support::check(&model, &proto.opsets, &nodes);

    // An input that has an initialiser is a weight, unless the user gives it.
    let weights: HashSet<&str> = scope::initializer_names(&graph).collect();
    let read: HashSet<&str> =
        nodes.iter().flat_map(|node| scope::reads(node)).chain(body.outputs.clone()).collect();
    let is_wanted = |name: &str| {
        options.input_names().any(|given| given == name)
            || (!weights.contains(name) && (options.outputs.is_empty() || read.contains(name)))
    };
    let mut inputs = Vec::new();
    for declared in graph.inputs.iter().filter(|declared| is_wanted(&declared.name)) {
        match input(declared) {
            Ok(input) => inputs.push(input),
            Err(refusal) => refusals.push(refusal.about("input", &declared.name)),
        }
    }
    if !refusals.is_empty() {
        return Err(refusals);
    }
    for (input, value) in inputs.iter().zip(b.inputs(&inputs)?) {
        scope.define(input.name, value);
    }

    let results = scope.run(b, &body, &nodes)?;
    let names = if options.outputs.is_empty() {
        body.outputs
    } else {
        options.outputs.iter().map(String::as_str).collect()
    };
    let declared: HashMap<&str, _> =
        graph.outputs.iter().map(|it| (it.name.as_str(), it)).collect();
    for (name, value) in names.into_iter().zip(results) {
        let shape = declared.get(name).and_then(|output| input(output).ok()?.shape);
        add_output(b, scope.containers(), name, value, shape)
            .map_err(|refusal| refusal.about("output", name))?;
    }
    Ok(())
}

/// A sequence becomes an output for each of its items.
fn add_output(
    b: &mut Builder,
    containers: &Containers,
    name: &str,
    value: Value,
    declared: Option<Vec<Expr>>,
) -> Result<()> {
    let rank = declared.as_ref().map(|shape| shape.len() as i64);
    let value = b.at(name, Location::named(name), |b| Ok(containers.settle(b, value, rank)))?;
    match containers.get(value) {
        None => b.declared_output(name, value, &declared.unwrap_or_default()),
        Some(Container::Sequence(List { packed: None, items, .. })) => {
            for (position, item) in items.into_iter().enumerate() {
                b.output(&format!("{name}.{position}"), item);
            }
        }
        Some(Container::Sequence(_)) => {
            return Err(unsupported("it is a sequence whose length only a run can tell")
                .help("join its items into one tensor, with ConcatFromSequence"));
        }
        Some(_) => return Err(unsupported("it is an empty optional")),
    }
    Ok(())
}

/// The value that `--output NAME` means: a tensor's name, or else a node's.
fn find_output<'a>(graph: &'a proto::Graph, name: &str) -> Result<&'a str> {
    let written = graph.nodes.iter().flat_map(|node| &node.outputs).map(String::as_str);
    let inputs = graph.inputs.iter().map(|input| input.name.as_str());
    let values: Vec<&str> = written.chain(inputs).chain(scope::initializer_names(graph)).collect();
    let by_node = || {
        graph
            .nodes
            .iter()
            .find(|node| node.name == name)?
            .outputs
            .iter()
            .find(|output| !output.is_empty())
    };
    let found = values
        .iter()
        .copied()
        .find(|value| *value == name)
        .or_else(|| by_node().map(String::as_str));
    found.filter(|_| !name.is_empty()).ok_or_else(|| {
        let outputs = list(graph.outputs.iter().map(|output| output.name.as_str()));
        Refusal::new(
            Reason::UnknownName,
            format!("`{name}` cannot be an output: the model has no such tensor or node"),
        )
        .help(format!("the model's own outputs are {outputs}"))
        .suggest(
            name,
            values.iter().copied().chain(graph.nodes.iter().map(|node| node.name.as_str())),
        )
    })
}

fn input(declared: &proto::ValueInfo) -> Result<Input<'_>> {
    let ty = declared.ty.as_ref().ok_or_else(|| invalid("it has no type"))?;
    // An optional input must be given.
    let ty = ty.optional.as_ref().and_then(|optional| optional.element.as_ref()).unwrap_or(ty);
    let ty = ty.tensor.as_ref().ok_or_else(|| unsupported("it is a sequence or a map"))?;
    let shape = ty.shape.as_ref().map(|shape| shape.dims.iter().map(dimension).collect());
    Ok(Input { name: &declared.name, dtype: tensor::dtype(ty.element.into())?, shape })
}

fn dimension(dimension: &proto::Dimension) -> Expr {
    match (dimension.value, dimension.name.as_str()) {
        (Some(extent @ 0..), _) => extent.into(),
        // Exporters write these for "unknown", so two alike need not be equal.
        (Some(_), _) | (None, "" | "?" | "-1" | "None") => Expr::UNKNOWN,
        (None, name) => Expr::symbol(name),
    }
}
