//! Decodes a GraphDef's file, or a SavedModel's.

use std::path::Path;

use prost::Message;
use prost::bytes::Bytes;
use rt_runtime::Blob;

use super::proto;
use crate::archive::damaged;
use crate::file::Shared;
use crate::identify::Content;
use crate::refusal::{Reason, Refusal, Result};

/// The graph for serving in a SavedModel, or the only one in any other file.
pub fn decode(path: &Path, file: &Blob) -> Result<proto::MetaGraph> {
    let name = path.display();
    if Content::of(file) == Content::SavedModel {
        let saved = proto::SavedModel::decode(Bytes::from_owner(Shared(file.clone())));
        let graphs = saved.map_err(|error| damaged(&name.to_string(), error))?.graphs;
        let is_for_serving = |graph: &proto::MetaGraph| graph.info.tags == ["serve"];
        let chosen = graphs.into_iter().min_by_key(|graph| !is_for_serving(graph));
        return chosen.ok_or_else(|| damaged(&name.to_string(), "it holds no graph"));
    }
    let not_a_graph = |evidence: &str| {
        let message = format!("{name} is not a TensorFlow GraphDef, or is damaged: {evidence}");
        Refusal::new(Reason::NotAModel, message)
    };
    match proto::Graph::decode(Bytes::from_owner(Shared(file.clone()))) {
        Ok(graph) if graph.nodes.is_empty() => Err(not_a_graph("it holds no nodes")),
        Ok(graph) => Ok(proto::MetaGraph { graph, ..proto::MetaGraph::default() }),
        Err(_) if file.trim_ascii_start().starts_with(b"node {") => {
            Err(Refusal::new(Reason::NotAModel, format!("{name} is a GraphDef in text form"))
                .help("write it in binary form, with tf.io.write_graph(..., as_text=False)"))
        }
        Err(error) => Err(match promised_length(file) {
            Some(length) => Refusal::new(
                Reason::CutShort,
                format!(
                    "{name} is cut short: it has {} bytes, but its contents need at least {length}",
                    file.len()
                ),
            )
            .help("a download or a copy stopped early; get the file again"),
            None => not_a_graph(&error.to_string()),
        }),
    }
}

/// Where the last field of a graph that is cut short would end. `None` if it is not cut short.
fn promised_length(file: &[u8]) -> Option<usize> {
    let mut rest = file;
    // The keys of the nodes, the library, the versions and the debugging notes.
    while let [0x0a | 0x12 | 0x22 | 0x2a, field @ ..] = rest {
        rest = field;
        let Ok(length) = prost::decode_length_delimiter(&mut rest) else {
            return if field.len() < 10 { Some(file.len() + 1) } else { None };
        };
        match rest.get(length..) {
            Some(after) => rest = after,
            None => return length.checked_add(file.len() - rest.len()),
        }
    }
    None
}
