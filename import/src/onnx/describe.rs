//! The [`Description`] of an ONNX model.

use std::collections::HashSet;

use prost::Message;
use prost::bytes::Bytes;
use rt_runtime::{Blob, Extent};

use super::{proto, scope, tensor};
use crate::description::{DeclaredPort, Description, MapKey};
use crate::file::Shared;

/// `None` if `file` cannot be decoded, which importing it explains.
pub fn describe(file: Blob) -> Option<Description> {
    let model = proto::Model::decode(Bytes::from_owner(Shared(file))).ok()?;
    let graph = model.graph.as_ref()?;
    let weights: HashSet<&str> = scope::initializer_names(graph).collect();
    let inputs = graph.inputs.iter().map(|declared| port(graph, declared));
    let (optional_inputs, inputs) = inputs.partition(|port| weights.contains(port.name.as_str()));
    Some(Description {
        producer: text(&model.producer),
        domain: text(&model.domain),
        version: model.version,
        doc: text(&model.doc),
        graph_name: text(&graph.name),
        graph_doc: text(&graph.doc),
        metadata: model.metadata.iter().map(|it| (text(&it.key), text(&it.value))).collect(),
        inputs,
        optional_inputs,
        outputs: graph.outputs.iter().map(|declared| port(graph, declared)).collect(),
    })
}

fn port(graph: &proto::Graph, declared: &proto::ValueInfo) -> DeclaredPort {
    let ty = declared.ty.as_ref().and_then(|ty| ty.tensor.as_ref());
    let extent = |dimension: &proto::Dimension| match dimension.value {
        Some(size @ 0..) => Extent::Fixed(size as usize),
        None if !dimension.name.is_empty() => Extent::Named(dimension.name.clone()),
        _ => Extent::Unknown,
    };
    DeclaredPort {
        name: declared.name.clone(),
        dtype: ty.and_then(|ty| tensor::dtype(ty.element.into()).ok()),
        shape: ty.and_then(|ty| ty.shape.as_ref()).map(|it| it.dims.iter().map(extent).collect()),
        keys: if ty.is_none() { map_keys(graph, &declared.name) } else { Vec::new() },
    }
}

/// The labels of the `ZipMap` that gives `output`, if one does.
fn map_keys<'a>(graph: &'a proto::Graph, mut output: &'a str) -> Vec<MapKey> {
    for node in graph.nodes.iter().rev() {
        if node.outputs.iter().all(|name| name != output) {
            continue;
        }
        match (node.op_type.as_str(), node.inputs.first()) {
            ("Identity", Some(input)) => output = input,
            ("ZipMap", _) => {
                let numbers = node.attributes.iter().flat_map(|it| &it.ints);
                let texts = node.attributes.iter().flat_map(|it| &it.strings);
                let texts = texts.map(|label| MapKey::Text(text(label)));
                return numbers.map(|&label| MapKey::Number(label)).chain(texts).collect();
            }
            _ => break,
        }
    }
    Vec::new()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
