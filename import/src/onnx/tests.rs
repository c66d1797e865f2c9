//! Tests on models that are built here. Each operator's arithmetic is tested by the Python
//! scripts in `import/tests`, against the standard's own cases and against ONNX Runtime.

mod refusals;
mod structure;
mod support_page;

use std::path::Path;

use prost::Message;
use rt_ir::{Diagnostic, Module};
use rt_runtime::Tensor;

use super::proto::{self, AttributeKind};
use crate::Options;

const FLOAT: i32 = 1;
const INT64: i32 = 7;
const BOOL: i32 = 9;

/// A node written as `outputs = domain.Type(inputs)`, and named after its first output.
fn node(text: &str) -> proto::Node {
    let (outputs, call) = text.split_once(" = ").unwrap();
    let (operator, inputs) = call.strip_suffix(')').unwrap().split_once('(').unwrap();
    let (domain, op_type) = operator.rsplit_once('.').unwrap_or(("", operator));
    let names =
        |list: &str| -> Vec<String> { list.split_terminator(", ").map(Into::into).collect() };
    proto::Node {
        name: format!("{}_node", names(outputs)[0]),
        inputs: names(inputs),
        outputs: names(outputs),
        op_type: op_type.into(),
        domain: domain.into(),
        ..Default::default()
    }
}

impl proto::Node {
    fn with(mut self, name: &str, kind: AttributeKind, value: proto::Attribute) -> Self {
        self.attributes.push(proto::Attribute { name: name.into(), kind: kind.into(), ..value });
        self
    }

    fn int(self, name: &str, int: i64) -> Self {
        self.with(name, AttributeKind::Int, proto::Attribute { int, ..Default::default() })
    }

    fn float(self, name: &str, float: f32) -> Self {
        self.with(name, AttributeKind::Float, proto::Attribute { float, ..Default::default() })
    }

    fn string(self, name: &str, text: &str) -> Self {
        self.with(
            name,
            AttributeKind::String,
            proto::Attribute { string: text.into(), ..Default::default() },
        )
    }

    fn graph(self, name: &str, graph: proto::Graph) -> Self {
        self.with(
            name,
            AttributeKind::Graph,
            proto::Attribute { graph: Some(graph.into()), ..Default::default() },
        )
    }
}

/// `dims` is like `N 3 -1`.
fn input(name: &str, element: i32, dims: &str) -> proto::ValueInfo {
    let dim = |text: &str| match text.parse() {
        Ok(value) => proto::Dimension { value: Some(value), name: String::new() },
        Err(_) => proto::Dimension { value: None, name: text.into() },
    };
    let shape = Some(proto::Shape { dims: dims.split_whitespace().map(dim).collect() });
    proto::ValueInfo {
        name: name.into(),
        ty: Some(proto::Type {
            tensor: Some(proto::TensorType { element, shape }),
            optional: None,
        }),
    }
}

fn weight(name: &str, dims: &[i64], values: &[f32]) -> proto::Tensor {
    let raw_data = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    proto::Tensor {
        name: name.into(),
        dims: dims.to_vec(),
        data_type: FLOAT,
        raw_data,
        ..Default::default()
    }
}

fn external(name: &str, length: i64, entries: &[(&str, &str)]) -> proto::Tensor {
    let entry =
        |&(key, value): &(&str, &str)| proto::Entry { key: key.into(), value: value.into() };
    proto::Tensor {
        is_external: true,
        external_data: entries.iter().map(entry).collect(),
        ..weight(name, &[length], &[])
    }
}

fn graph(inputs: &[proto::ValueInfo], nodes: &[proto::Node], outputs: &[&str]) -> proto::Graph {
    let outputs =
        outputs.iter().map(|&name| proto::ValueInfo { name: name.into(), ty: None }).collect();
    proto::Graph { inputs: inputs.to_vec(), nodes: nodes.to_vec(), outputs, ..Default::default() }
}

fn opsets(version: i64) -> Vec<proto::Opset> {
    vec![proto::Opset { domain: String::new(), version }]
}

fn model(graph: proto::Graph) -> proto::Model {
    proto::Model { ir_version: 8, graph: Some(graph), opsets: opsets(17), ..Default::default() }
}

/// A model from the f32 vector `x`, of 2 elements, to `y`.
fn x_to_y(nodes: &[proto::Node], weights: &[proto::Tensor]) -> proto::Model {
    model(proto::Graph {
        initializers: weights.to_vec(),
        ..graph(&[input("x", FLOAT, "2")], nodes, &["y"])
    })
}

fn import_in(folder: &Path, bytes: &[u8], options: &Options) -> Result<Module, Vec<Diagnostic>> {
    let path = folder.join("model.onnx");
    std::fs::write(&path, bytes).unwrap();
    crate::import(&path, options).inspect(|module| rt_ir::verify(module).unwrap())
}

fn import(model: &proto::Model, options: &Options) -> Result<Module, Vec<Diagnostic>> {
    import_in(tempfile::tempdir().unwrap().path(), &model.encode_to_vec(), options)
}

fn vector(values: &[f32]) -> Tensor {
    Tensor::from_elements(&[values.len()], values)
}

/// The elements of the module's first output.
fn run(module: &Module, inputs: &[Tensor]) -> Vec<f32> {
    rt_dialects::func::interpret(module, inputs).unwrap()[0].elements().into_owned()
}
