//! The importer of Keras models, as `.keras` archives and as HDF5 files.
//!
//! A file only names its layers' classes. Code that it stores is never run.

mod call;
mod config;
mod files;
mod layer;
mod layers;
mod network;
mod promotion;
mod schedule;
mod store;
#[cfg(test)]
mod tests;

use std::path::Path;

use rt_ir::Expr;
use rt_runtime::{Blob, DType};
use serde_json::Value as Json;

use self::layer::{Layer, Origin, origin};
use self::network::{Network, Node, Port, Results};
use crate::builder::{Builder, Input};
use crate::missing;
use crate::refusal::{Reason, Refusal, Result, invalid, list, unsupported};

/// Translates the model in `file`, which was read from `path`.
pub fn translate(b: &mut Builder, path: &Path, file: Blob) -> Result<(), Vec<Refusal>> {
    let saved = files::open(path, file)?;
    let model = Layer::of_model(&saved);
    if model.kind.is_none() || !matches!(model.class, "Functional" | "Model" | "Sequential") {
        let message = format!("the model is a `{}`, whose Python code is never run", model.class);
        return Err(Refusal::new(Reason::UnsupportedOperator, message)
            .help("build it with the functional API, or export it as a frozen graph or to ONNX")
            .into());
    }
    let network = Network::of(&model, &saved).map_err(|why| why.about("model", model.name))?;
    let options = b.options();
    let outputs: Vec<(String, Port)> = if options.outputs.is_empty() {
        network.outputs.iter().map(|&port| (output_name(&network, port), port)).collect()
    } else {
        let find = |name: &String| Ok((name.clone(), find_output(&network, name)?));
        options.outputs.iter().map(find).collect::<Result<_>>()?
    };
    let targets = Vec::from_iter(outputs.iter().map(|&(_, port)| port));
    let nodes = network.needed(&targets)?;
    check_supported(&nodes)?;

    let read = Vec::from_iter(nodes.iter().flat_map(|node| node.reads()).chain(targets));
    let unnamed = format!("{}_input", model.children().next().map_or("", |first| first.name));
    let (mut ports, mut inputs) = (Vec::new(), Vec::new());
    for port in &network.inputs {
        let name = if port.layer.is_empty() { &unnamed } else { port.layer };
        if options.outputs.is_empty()
            || read.contains(port)
            || options.input_names().any(|n| n == name)
        {
            inputs.push(input(&model, port, name).map_err(|why| why.about("input", name))?);
            ports.push(port);
        }
    }
    let mut results = Results::new();
    for (port, value) in ports.into_iter().zip(b.inputs(&inputs)?) {
        results.insert((port.layer, port.call), vec![value.into()]);
    }
    network::run(b, &saved, &nodes, &mut results)?;
    for (name, port) in outputs {
        let tensor = network::tensor(&results, port).map_err(|why| why.about("output", &name))?;
        b.output(&name, tensor.value);
    }
    Ok(())
}

/// An output has its layer's name. Further outputs of that layer are numbered.
fn output_name(network: &Network, port: Port) -> String {
    let siblings = network.outputs.iter().filter(|other| other.layer == port.layer);
    match siblings.take_while(|&&other| other != port).count() {
        0 => port.layer.to_owned(),
        earlier => format!("{}:{earlier}", port.layer),
    }
}

/// What `--output NAME` means: an output of the model, or else one of a layer's last call.
fn find_output<'a>(network: &Network<'a>, name: &str) -> Result<Port<'a>> {
    let own = network.outputs.iter().find(|&&port| output_name(network, port) == name);
    let numbered =
        name.rsplit_once(':').and_then(|(layer, index)| Some((layer, index.parse().ok()?)));
    let (layer, output) = numbered.unwrap_or((name, 0));
    let call = network.nodes.iter().rfind(|node| node.layer.name == layer);
    let inner = call.map(|node| Port { layer: node.layer.name, call: node.call, output });
    own.copied().or(inner).ok_or_else(|| {
        let message = format!("`{name}` cannot be an output: the model has no such layer");
        Refusal::new(Reason::UnknownName, message)
            .help(format!(
                "its outputs are {}",
                list(network.outputs.iter().map(|port| port.layer))
            ))
            .suggest(layer, network.nodes.iter().map(|node| node.layer.name))
    })
}

fn check_supported(nodes: &[&Node]) -> Result<()> {
    let layers = nodes.iter().flat_map(|node| node.layer.descendants());
    let lacking = Vec::from_iter(layers.filter_map(|layer| Some((layers::lacking(layer)?, layer))));
    let remark = |class: &str| {
        let (_, layer) = lacking.iter().find(|(lacking, _)| lacking == class)?;
        Some(String::from(match origin(layer.entry) {
            _ if class == "Lambda" => "it is Python code, which is never run",
            Origin::Custom => "a custom layer, whose code is not in the file",
            Origin::Unknown if layers::is_impostor(class, layer.config) => {
                "a custom layer: it lacks options that Keras saves for its own of that name"
            }
            Origin::Unknown if layer.kind.is_none() => {
                "if it is a custom layer, its code is not in the file"
            }
            _ => return None,
        }))
    };
    let uses = lacking.iter().map(|(class, layer)| (class.as_str(), layer.name));
    missing::check(uses, "docs/keras.md", remark)
}

fn input<'a>(model: &Layer, port: &Port, name: &'a str) -> Result<Input<'a>> {
    // A sequential model may declare its input on its first layer, or remember how it was built.
    let layer = model.children().find(|layer| layer.name == port.layer || port.layer.is_empty());
    let layer = layer.ok_or_else(|| invalid("it is not a layer of the model"))?;
    if layer.config.flag("sparse")? || layer.config.flag("ragged")? {
        return Err(unsupported("it is sparse or ragged"));
    }
    let (config, built) = (layer.config.0, &model.config.0["build_input_shape"]);
    let declared = [&config["batch_shape"], &config["batch_input_shape"], built];
    let extent = |json: &Json| json.as_i64().filter(|&n| n >= 0).map_or(Expr::UNKNOWN, Expr::from);
    let shape = declared.into_iter().find_map(Json::as_array);
    let shape = shape.map(|extents| extents.iter().map(extent).collect());
    Ok(Input { name, dtype: input_dtype(layer)?, shape })
}

fn input_dtype(layer: &Layer) -> Result<DType> {
    layer.config.0["dtype"].as_str().map_or(Ok(DType::F32), call::dtype)
}
