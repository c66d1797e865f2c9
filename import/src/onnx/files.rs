//! Decodes a model's file, and lends out the bytes of its tensors, from there or from side files.

use std::collections::HashMap;
use std::path::Path;

use prost::Message;
use prost::bytes::Bytes;
use rt_runtime::Blob;

use super::proto;
use crate::file::Shared;
use crate::refusal::{Reason, Refusal, Result, invalid, unsupported};
use crate::side_file;

pub struct Files {
    model: Blob,
    /// By location. One that failed to open matters only once a weight in it is needed.
    side_files: HashMap<String, Result<Blob>>,
}

/// Decodes `file`, which was read from `path`.
pub fn decode(path: &Path, file: Blob) -> Result<(proto::Model, proto::Graph, Files)> {
    let name = path.display();
    let cut_short = |evidence: String| {
        Refusal::new(Reason::CutShort, format!("{name} is cut short: {evidence}"))
            .help("a download or a copy stopped early; get the file again")
    };
    let not_onnx = |evidence: &str| {
        Refusal::new(
            Reason::NotAModel,
            format!("{name} is not an ONNX model, or is damaged: {evidence}"),
        )
    };
    let mut model =
        proto::Model::decode(Bytes::from_owner(Shared(file.clone()))).map_err(|error| {
            match promised_length(&file) {
                Some(length) => cut_short(format!(
                    "it has {} bytes, but its contents need at least {length}",
                    file.len()
                )),
                None if error.to_string().ends_with("recursion limit reached") => {
                    unsupported(format!("the subgraphs of {name} are nested too deep"))
                }
                None => not_onnx(&error.to_string()),
            }
        })?;
    // Writers put the version first, then the graph, then the opsets, which IR version 3 added.
    let graph = match (model.graph.take(), model.ir_version) {
        (None, 0) => return Err(not_onnx("it holds no graph")),
        (None, _) => return Err(cut_short("it ends before its graph".into())),
        (Some(_), 3..) if model.opsets.is_empty() => {
            return Err(cut_short("it ends before its list of opsets".into()));
        }
        (Some(graph), _) => graph,
    };

    let mut tensors = Vec::new();
    find_tensors_in_graph(&graph, &mut tensors);
    for function in &model.functions {
        find_tensors(
            function.nodes.iter().flat_map(|node| &node.attributes).chain(&function.defaults),
            &mut tensors,
        );
    }
    let mut side_files = HashMap::new();
    for location in tensors.into_iter().filter_map(|tensor| entry(tensor, "location")) {
        side_files.entry(location.to_owned()).or_insert_with(|| side_file::open(path, location));
    }
    Ok((model, graph, Files { model: file, side_files }))
}

/// Where the last field of a model that is cut short would end. `None` if it is not cut short.
fn promised_length(file: &[u8]) -> Option<usize> {
    const IR_VERSION_KEY: u8 = 1 << 3;
    if file.first() != Some(&IR_VERSION_KEY) {
        return None;
    }
    let mut rest = file;
    while !rest.is_empty() {
        // A key and a number, or a key and a length: models have no other fields.
        let mut varint = || prost::decode_length_delimiter(&mut rest).ok();
        let Some((key, number)) = varint().and_then(|key| Some((key, varint()?))) else {
            return if rest.len() < 10 { Some(file.len() + 1) } else { None };
        };
        match key & 7 {
            0 => {}
            2 if number > rest.len() => return number.checked_add(file.len() - rest.len()),
            2 => rest = &rest[number..],
            _ => return None,
        }
    }
    None
}

fn find_tensors_in_graph<'a>(graph: &'a proto::Graph, found: &mut Vec<&'a proto::Tensor>) {
    found.extend(&graph.initializers);
    found.extend(graph.sparse_initializers.iter().flat_map(parts));
    find_tensors(graph.nodes.iter().flat_map(|node| &node.attributes), found);
}

fn find_tensors<'a>(
    attributes: impl Iterator<Item = &'a proto::Attribute>,
    found: &mut Vec<&'a proto::Tensor>,
) {
    for attribute in attributes {
        found.extend(attribute.tensor.as_deref());
        found.extend(attribute.sparse_tensor.as_deref().into_iter().flat_map(parts));
        attribute.graph.iter().for_each(|graph| find_tensors_in_graph(graph, found));
    }
}

fn parts(sparse: &proto::SparseTensor) -> impl Iterator<Item = &proto::Tensor> {
    sparse.values.iter().chain(&sparse.indices)
}

fn entry<'a>(tensor: &'a proto::Tensor, key: &str) -> Option<&'a str> {
    let entry = tensor.external_data.iter().find(|entry| entry.key == key);
    entry.filter(|_| tensor.is_external).map(|entry| entry.value.as_str())
}

impl Files {
    /// `bytes`, which the decoder took from the model's file, as a part of that file.
    pub fn embedded(&self, bytes: &Bytes) -> Blob {
        let start = bytes.as_ptr().addr().wrapping_sub(self.model.as_ptr().addr());
        let part = self.model.slice(start..start.saturating_add(bytes.len()));
        part.unwrap_or_else(|| Blob::new(bytes.clone()))
    }

    /// The bytes of `tensor`, whose shape needs `size` of them, in its side file.
    pub fn external(&self, tensor: &proto::Tensor, size: usize) -> Result<Blob> {
        let location =
            entry(tensor, "location").ok_or_else(|| invalid("it does not name its side file"))?;
        let file = self.side_files[location].clone()?;
        let number = |key, default| match entry(tensor, key) {
            Some(text) => {
                text.parse().map_err(|_| invalid(format!("its {key} `{text}` is not a size")))
            }
            None => Ok(default),
        };
        let (offset, length): (usize, usize) = (number("offset", 0)?, number("length", size)?);
        file.slice(offset..offset.saturating_add(length)).ok_or_else(|| {
            let message = format!(
                "`{location}` is cut short: the model's weights reach past its {} bytes",
                file.len()
            );
            Refusal::new(Reason::CutShort, message)
                .help("get the file again, from the same export as the model")
        })
    }
}
