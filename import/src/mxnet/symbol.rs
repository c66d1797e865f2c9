//! Reads the JSON of a graph, as any version of MXNet wrote it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value as Json;

use crate::file;
use crate::identify::Content;
use crate::refusal::{Reason, Refusal, Result};

const VARIABLE: &str = "null";

/// Each node reads only from earlier ones.
pub struct Symbol {
    pub nodes: Vec<Node>,
    pub heads: Vec<Entry>,
}

pub struct Node {
    pub name: String,
    pub operator: String,
    /// Each is text, as Python prints its value.
    pub attributes: BTreeMap<String, String>,
    pub inputs: Vec<Entry>,
}

/// One output of one node.
#[derive(Clone, Copy)]
pub struct Entry {
    pub node: usize,
    pub output: usize,
}

impl Node {
    pub fn is_variable(&self) -> bool {
        self.operator == VARIABLE
    }
}

impl Symbol {
    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self> {
        let name = path.display();
        let content = Content::of(bytes);
        if content != Content::Json {
            file::check_content(path, content)?;
        }
        let json: Json = serde_json::from_slice(bytes).map_err(|error| {
            if error.is_eof() {
                Refusal::new(Reason::CutShort, format!("{name} is cut short: {error}"))
                    .help("a download or a copy stopped early; get the file again")
            } else {
                Refusal::new(Reason::NotAModel, format!("{name} is not valid JSON: {error}"))
            }
        })?;
        let (Some(nodes), Some(heads)) = (json["nodes"].as_array(), json["heads"].as_array())
        else {
            return Err(file::not_a_model(path, Content::Json));
        };
        let damaged =
            |what: String| Refusal::new(Reason::Malformed, format!("{name} is damaged: {what}"));

        let mut symbol = Self { nodes: Vec::new(), heads: Vec::new() };
        // The place in `symbol` of each node of the file.
        let mut places = Vec::new();
        for (number, written) in nodes.iter().enumerate() {
            let mut node = node(written, &places).ok_or_else(|| {
                damaged(format!(
                    "node {number} is incomplete, or reads a node that is not before it"
                ))
            })?;
            symbol.add_implied_statistics(&mut node);
            places.push(symbol.nodes.len());
            symbol.nodes.push(node);
        }
        symbol.heads =
            entries(heads, &places).ok_or_else(|| damaged("a head is no node".into()))?;
        Ok(symbol)
    }

    /// What to call an output of the model.
    pub fn name_of(&self, entry: Entry) -> String {
        match (&self.nodes[entry.node].name, entry.output) {
            (name, 0) => name.clone(),
            (name, output) => format!("{name}_output{output}"),
        }
    }

    /// Before version 0.9, a batch norm's statistics were not among its inputs.
    fn add_implied_statistics(&mut self, node: &mut Node) {
        if !node.operator.contains("BatchNorm") || node.inputs.len() != 3 {
            return;
        }
        for statistic in ["moving_mean", "moving_var"] {
            node.inputs.push(Entry { node: self.nodes.len(), output: 0 });
            self.nodes.push(Node {
                name: format!("{}_{statistic}", node.name),
                operator: VARIABLE.into(),
                attributes: BTreeMap::new(),
                inputs: Vec::new(),
            });
        }
    }
}

fn node(written: &Json, places: &[usize]) -> Option<Node> {
    let groups = ["param", "attr", "attrs"].into_iter().filter_map(|key| written.get(key));
    let mut attributes = BTreeMap::new();
    for group in groups {
        for (name, value) in group.as_object()? {
            attributes.insert(name.clone(), value.as_str()?.to_owned());
        }
    }
    Some(Node {
        name: written["name"].as_str()?.into(),
        operator: written["op"].as_str()?.into(),
        attributes,
        inputs: entries(written["inputs"].as_array()?, places)?,
    })
}

fn entries(written: &[Json], places: &[usize]) -> Option<Vec<Entry>> {
    let entry = |entry: &Json| {
        let [node, output] = [0, 1].map(|index| entry[index].as_u64().map(|at| at as usize));
        Some(Entry { node: *places.get(node?)?, output: output? })
    };
    written.iter().map(entry).collect()
}
