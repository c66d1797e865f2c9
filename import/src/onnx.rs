//! The ONNX importer.

mod files;
mod node;
mod ops;
mod proto;
mod scope;
mod support;
mod tensor;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;

use rt_ir::Expr;
use rt_ir::{Advice, Fix};
use rt_runtime::Blob;
use std::collections::HashMap;

use self::scope::{Body, Model, Scope};
use crate::builder::{Builder, Input};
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
        b.declared_output(name, value, &shape.unwrap_or_default());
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
    let ty =
        ty.tensor.as_ref().ok_or_else(|| unsupported("it is a sequence, a map or an optional"))?;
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
