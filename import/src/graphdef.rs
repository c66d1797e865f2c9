//! The importer of TensorFlow's frozen graphs and SavedModels.

mod body;
mod branches;
mod checkpoint;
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
mod variables;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use rt_ir::{Advice, Expr, Fix, Location};
use rt_runtime::{Blob, DType};

use self::body::{Body, Port};
use self::proto::Attribute;
use self::scope::{Model, Scope};
use crate::builder::{Builder, Input};
use crate::identify::Content;
use crate::refusal::{Reason, Refusal, Result, invalid, list, unsupported};
use crate::signature::{self, Signature};

/// The last version of the format in which a placeholder's empty shape meant "unknown".
const LAST_WITHOUT_SCALAR_INPUTS: i32 = 21;

/// Translates the graph in `file`, which was read from `path`.
pub fn translate(b: &mut Builder, path: &Path, file: Blob) -> Result<(), Vec<Refusal>> {
    let proto::MetaGraph { graph, signatures, .. } = files::decode(path, &file)?;
    let model = Model::new(&graph, &file);
    let body = Body::new(&graph.nodes, &model.checking_functions)?;
    let (options, signatures) = (b.options(), listed(&signatures));
    let signature = signature::choose(&signatures, options)?;
    let (own_inputs, own_outputs) =
        signature.map_or((&[][..], &[][..]), |it| (&it.inputs, &it.outputs));
    let mut names = options.outputs.clone();
    if names.is_empty() {
        names.extend(own_outputs.iter().map(|&(name, _)| name.to_owned()));
    }
    let tensors = Vec::from_iter(names.iter().map(|name| tensor_for(own_outputs, name)));
    let targets = targets(&body, &tensors)?;

    // The user may feed any node's first output, as `name` or as `name:0`.
    let given = |node: &str| {
        let is_meant = |name: &&str| Port::parse(tensor_for(own_inputs, name)).is_first_of(node);
        options.input_names().find(is_meant)
    };
    let nodes = body.needed(&targets, |name| given(name).is_some())?;
    let needed: HashSet<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
    let is_input = |node: &&proto::Node| {
        given(&node.name).is_some()
            || (node.op == "Placeholder"
                && !variables::is_variable(node)
                && needed.contains(node.name.as_str()))
    };
    let fed = Vec::from_iter(graph.nodes.iter().filter(is_input));
    let version = graph.versions.as_ref().map_or(0, |versions| versions.producer);
    let mut inputs = Vec::new();
    for node in &fed {
        let own = own_inputs.iter().find(|(_, tensor)| Port::parse(tensor).is_first_of(&node.name));
        let name = given(&node.name).or(own.map(|&(name, _)| name)).unwrap_or(&node.name);
        let declared = declared_type(node, version, options.input_type(name));
        let (dtype, shape) = declared.map_err(|refusal| refusal.about("input", name))?;
        inputs.push(Input { name, dtype, shape });
    }
    let mut scope = Scope::top_level(&model, &body);
    for (node, value) in fed.iter().zip(b.inputs(&inputs)?) {
        scope.define(&node.name, vec![Some(value)]);
    }
    let saved = if Content::of(&file) == Content::SavedModel { Some(path) } else { None };
    for (name, handle) in variables::load(b, &model, &body, &nodes, saved)? {
        scope.define(name, vec![Some(handle)]);
    }
    scope.run(b, &nodes).map_err(|mut refusals| {
        refusals.retain(|refusal| refusal.reason != Reason::UnsupportedOperator);
        let missing = support::check_operators(&model.missing.borrow()).err();
        Vec::from_iter(missing.into_iter().chain(refusals))
    })?;

    let mut outputs = Vec::from_iter(names.iter().cloned().zip(targets.iter().copied()));
    for &sink in targets.iter().filter(|_| names.is_empty()) {
        outputs.push((sink.node.to_owned(), sink));
        outputs.extend(
            (1..scope.output_count(sink.node))
                .map(|index| (format!("{}:{index}", sink.node), Port { index, ..sink })),
        );
    }
    for (name, port) in outputs {
        let value = scope.value(port).map_err(|why| why.about("output", &name))?;
        let value =
            b.at(&name, Location::named(&name), |b| Ok(model.containers.settle(b, value, None)))?;
        if model.containers.get(value).is_some() || model.complex.borrow().contains(&value) {
            return Err(unsupported("it is a list, or holds complex numbers")
                .about("output", &name)
                .into());
        }
        b.output(&name, value);
    }
    Ok(())
}

/// The signatures that can be called, the default one first.
fn listed(signatures: &BTreeMap<String, proto::Ports>) -> Vec<Signature<'_, &str>> {
    fn ports(ports: &BTreeMap<String, proto::Named>) -> Vec<(&str, &str)> {
        ports.iter().map(|(name, tensor)| (name.as_str(), tensor.name.as_str())).collect()
    }
    let callable = signatures.iter().filter(|(name, _)| !name.starts_with("__saved_model"));
    let mut listed = Vec::from_iter(callable.map(|(name, it)| Signature {
        name,
        inputs: ports(&it.inputs),
        outputs: ports(&it.outputs),
    }));
    listed.sort_by_key(|signature| signature.name != "serving_default");
    listed
}

/// The tensor that `name` means: that of a signature's port, or else the one that is called so.
fn tensor_for<'a>(ports: &[(&'a str, &'a str)], name: &'a str) -> &'a str {
    ports.iter().find(|(own, _)| *own == name).map_or(name, |&(_, tensor)| tensor)
}

/// What to compute: what the user `chose`, or else the sinks.
fn targets<'a>(body: &Body<'a>, chose: &[&'a str]) -> Result<Vec<Port<'a>>> {
    let sinks = || body.sinks().into_iter().map(|node| node.name.as_str());
    let names: Vec<&str> = if chose.is_empty() { sinks().collect() } else { chose.to_vec() };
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

/// What a placeholder declares. Any other `node` has the type that it is `given`, if any.
fn declared_type(
    node: &proto::Node,
    version: i32,
    given: Option<DType>,
) -> Result<(DType, Option<Vec<Expr>>)> {
    if !node.op.starts_with("Placeholder") {
        let help = "give it an array, or its type with --input-type";
        return Ok((
            given.ok_or_else(|| {
                invalid("it is a node, whose element type is not known").help(help)
            })?,
            None,
        ));
    }
    let Some(&Attribute::Type(code)) = node.attribute("dtype") else {
        return Err(invalid("it has no element type"));
    };
    let extent =
        |dim: &proto::Dimension| if dim.size < 0 { Expr::UNKNOWN } else { dim.size.into() };
    let shape = match node.attribute("shape") {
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
