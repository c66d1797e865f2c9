//! Reading the JSON of an exported program. PyTorch's `_export/serde/schema.py` defines it.

use std::collections::HashSet;

use rt_ir::{Location, LocationKind};
use rt_runtime::DType;
use serde_json::Value as Json;

use crate::refusal::{Result, invalid, unsupported};

/// The items of a list, of which there are none if it is missing.
pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string, which is empty if it is missing.
pub fn text(string: &Json) -> &str {
    string.as_str().unwrap_or_default()
}

/// The one field of a union, and its value.
pub fn union(json: &Json) -> Result<(&str, &Json)> {
    let field = json.as_object().and_then(|fields| fields.iter().next());
    field
        .map(|(name, value)| (name.as_str(), value))
        .ok_or_else(|| invalid("the program has a malformed argument"))
}

/// The element type that `ScalarType` gives the number `code`.
pub fn dtype(code: &Json) -> Result<DType> {
    Ok(match code.as_i64().unwrap_or(0) {
        1 => DType::U8,
        2 => DType::I8,
        3 => DType::I16,
        4 => DType::I32,
        5 => DType::I64,
        6 => DType::F16,
        7 => DType::F32,
        8 => DType::F64,
        12 => DType::Bool,
        13 => DType::BF16,
        28 => DType::U16,
        34 => DType::U32,
        35 => DType::U64,
        9..=11 => return Err(unsupported("it uses complex numbers")),
        29..=33 => return Err(unsupported("it uses 8-bit floats")),
        other => return Err(invalid(format!("it has the unknown element type {other}"))),
    })
}

/// The type that holds a symbolic argument of this `kind`.
pub fn scalar_dtype(kind: &str) -> Option<DType> {
    match kind {
        "as_sym_int" => Some(DType::I64),
        "as_sym_float" => Some(DType::F64),
        "as_sym_bool" => Some(DType::Bool),
        _ => None,
    }
}

/// Whether these extents and strides are those of a dense tensor in the usual order.
pub fn is_row_major(axes: impl DoubleEndedIterator<Item = (i64, i64)>) -> bool {
    let mut expected: i64 = 1;
    axes.rev().filter(|&(extent, _)| extent != 1).all(|(extent, stride)| {
        let is_next = stride == expected;
        expected = expected.saturating_mul(extent);
        is_next
    })
}

/// Whether the tensor that `meta` describes was contiguous in the example.
pub fn is_contiguous(meta: &Json) -> bool {
    let example = |size: &Json| {
        size["as_int"].as_i64().or(size["as_expr"]["hint"]["as_int"].as_i64()).unwrap_or(1)
    };
    is_row_major(
        items(&meta["sizes"]).iter().map(example).zip(items(&meta["strides"]).iter().map(example)),
    )
}

/// The graphs among the arguments of `node`.
pub fn subgraphs(node: &Json) -> impl Iterator<Item = &Json> {
    items(&node["inputs"])
        .iter()
        .filter_map(|input| input["arg"].get("as_graph"))
        .map(|graph| &graph["graph"])
}

/// The nodes of `graph` and of the graphs in it.
pub fn all_nodes(graph: &Json) -> Vec<&Json> {
    let mut nodes = Vec::new();
    for node in items(&graph["nodes"]) {
        nodes.push(node);
        nodes.extend(subgraphs(node).flat_map(all_nodes));
    }
    nodes
}

/// The names of the tensors and symbolic numbers in `argument`.
pub fn names(argument: &Json) -> Vec<&str> {
    match argument {
        Json::Array(items) => items.iter().flat_map(names).collect(),
        Json::Object(fields) => match fields.get("name").or(fields.get("as_name")) {
            _ if fields.contains_key("as_graph") => Vec::new(),
            Some(name) => vec![text(name)],
            None => fields.values().flat_map(names).collect(),
        },
        _ => Vec::new(),
    }
}

/// The names that the nodes of `graph` read, or that it returns.
pub fn names_read(graph: &Json) -> HashSet<&str> {
    let inputs = items(&graph["nodes"]).iter().flat_map(|node| items(&node["inputs"]));
    inputs.flat_map(|input| names(&input["arg"])).chain(names(&graph["outputs"])).collect()
}

/// Where in the user's Python a node comes from.
pub struct Origin<'a> {
    /// The path of its module, and then its own name.
    pub name: String,
    /// The file, the number and the text of the innermost line that is not PyTorch's own.
    line: Option<(&'a str, u32, &'a str)>,
}

impl<'a> Origin<'a> {
    pub fn of(node: &'a Json) -> Self {
        let own = node["name"]
            .as_str()
            .or(names(&node["outputs"]).first().copied())
            .unwrap_or(text(&node["target"]));
        let innermost =
            text(&node["metadata"]["nn_module_stack"]).rsplit(';').next().unwrap_or_default();
        let name = match innermost.split(',').nth(1) {
            None | Some("") => own.to_owned(),
            Some(path) => format!("{path}/{own}"),
        };
        let frame = |frame: &'a str| {
            let (file, rest) = frame.split_once("\", line ")?;
            let number = rest.split(',').next()?.parse().ok()?;
            Some((file, number, rest.lines().nth(1).unwrap_or_default().trim()))
        };
        let mut frames = text(&node["metadata"]["stack_trace"]).rsplit("File \"").filter_map(frame);
        Origin {
            name,
            line: frames.find(|(file, ..)| !file.replace('\\', "/").contains("-packages/torch/")),
        }
    }

    pub fn location(&self) -> Location {
        let Some((file, line, source)) = self.line else { return Location::named(&self.name) };
        let place = Location::new(LocationKind::File {
            file: file.into(),
            start: (line, 0),
            end: (line, 0),
        });
        let line = Location::new(LocationKind::NamedAt(source.into(), place));
        Location::new(LocationKind::NamedAt(self.name.as_str().into(), line))
    }
}
