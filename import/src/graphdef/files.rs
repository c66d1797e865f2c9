//! Decodes a GraphDef's file, and tells it from TensorFlow's other files.

use std::path::Path;

use prost::Message;
use prost::bytes::Bytes;
use rt_runtime::Blob;

use super::proto;
use crate::file::Shared;
use crate::identify::Content;
use crate::refusal::{Reason, Refusal, Result};

pub const HOW_TO_FREEZE: &str = "freeze it in Python, and import frozen.pb:\n\
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2\n\
    model = tf.saved_model.load(FOLDER)\n\
    frozen = convert_variables_to_constants_v2(model.signatures['serving_default'])\n\
    tf.io.write_graph(frozen.graph, '.', 'frozen.pb', as_text=False)";

pub fn saved_model(path: &Path) -> Refusal {
    let message = format!("{} is a TensorFlow SavedModel, not a frozen graph", path.display());
    Refusal::new(Reason::NotFrozen, message).help(HOW_TO_FREEZE)
}

pub fn decode(path: &Path, file: &Blob) -> Result<proto::Graph> {
    let name = path.display();
    if Content::of(file) == Content::SavedModel {
        return Err(saved_model(path));
    }
    let not_a_graph = |evidence: &str| {
        let message = format!("{name} is not a TensorFlow GraphDef, or is damaged: {evidence}");
        Refusal::new(Reason::NotAModel, message)
    };
    match proto::Graph::decode(Bytes::from_owner(Shared(file.clone()))) {
        Ok(graph) if graph.nodes.is_empty() => Err(not_a_graph("it holds no nodes")),
        Ok(graph) => Ok(graph),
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
