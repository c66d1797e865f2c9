//! Tests on graphs that are built here. Each op's arithmetic is tested against TensorFlow by
//! `opt-tool/tests/model_cases.rs`.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use proptest::prelude::*;
use prost::Message;
use rt_ir::{Diagnostic, Module};
use rt_runtime::Tensor;

use super::proto::{self, Attribute};
use super::{ops, scope};
use crate::Options;
use crate::case_files::cases;
use crate::testing::{check_generated, data, describe, import_bytes};

const FLOAT: Attribute = Attribute::Type(1);

/// A node written as `name = Op(inputs)`.
fn node(text: &str) -> proto::Node {
    let (name, call) = text.split_once(" = ").unwrap();
    let (op, inputs) = call.strip_suffix(')').unwrap().split_once('(').unwrap();
    let inputs = inputs.split_terminator(", ").map(Into::into).collect();
    proto::Node { name: name.into(), op: op.into(), inputs, attributes: Vec::new() }
}

impl proto::Node {
    fn with(mut self, name: &str, attribute: Attribute) -> Self {
        let value = Some(proto::AttributeValue { attribute: Some(attribute) });
        self.attributes.push(proto::NamedAttribute { name: name.into(), value });
        self
    }
}

fn shape(sizes: &[i64]) -> proto::Shape {
    let dims = sizes.iter().map(|&size| proto::Dimension { size }).collect();
    proto::Shape { dims, unknown_rank: false }
}

/// A graph of `nodes` and the input `x`, an f32 vector of 2 elements.
fn graph(nodes: impl IntoIterator<Item = proto::Node>) -> proto::Graph {
    let x = node("x = Placeholder()").with("dtype", FLOAT);
    let x = x.with("shape", Attribute::Shape(shape(&[2])));
    proto::Graph { nodes: nodes.into_iter().chain([x]).collect(), ..Default::default() }
}

fn import(graph: &proto::Graph, outputs: &[&str]) -> Result<Module, Vec<Diagnostic>> {
    let outputs = outputs.iter().map(|&name| name.into()).collect();
    import_bytes("model.pb", &graph.encode_to_vec(), &Options { outputs, ..Options::default() })
}

/// The outputs for `x = [1, -2]`.
fn run(module: &Module) -> Vec<Vec<f32>> {
    let outputs =
        rt_dialects::func::interpret(module, &[Tensor::from_elements(&[2], &[1_f32, -2.0])]);
    outputs.unwrap().iter().map(|output| output.elements().into_owned()).collect()
}

#[test]
fn the_sinks_are_the_outputs() {
    let nodes = ["a = Neg(x:0)", "b = IdentityN(a, x, ^first)", "c = Abs(x)", "first = NoOp(^a)"];
    let module = import(&graph(nodes.map(node).into_iter().chain([node("init = NoOp()")])), &[]);
    assert_eq!(run(&module.unwrap()), [[-1.0, 2.0], [1.0, -2.0], [1.0, 2.0]]);
}

#[test]
fn a_placeholder_that_nothing_reads_is_no_input() {
    let left_by_freezing = node("unused = Placeholder()").with("dtype", Attribute::Type(21));
    let module = import(&graph([node("y = Neg(x)"), left_by_freezing]), &[]);
    assert_eq!(run(&module.unwrap()), [[-1.0, 2.0]]);
}

#[test]
fn choosing_outputs_prunes_before_anything_is_checked() {
    let nodes = ["y = Neg(x, ^train)", "w = VariableV2()", "train = ApplyAdam(w, gone)"];
    let labels = node("labels = Placeholder()").with("dtype", Attribute::Type(7));
    let graph = graph(nodes.map(node).into_iter().chain([labels]));
    assert_eq!(run(&import(&graph, &["y:0"]).unwrap()), [[-1.0, 2.0]]);
}

#[test]
fn an_input_may_be_named_as_a_tensor_and_replaces_its_default() {
    let nodes = [node("d = Unheard()"), node("y = PlaceholderWithDefault(d)").with("dtype", FLOAT)];
    let options = Options {
        input_shapes: vec![("y:0".into(), vec![2.into()])],
        outputs: vec!["y".into()],
        ..Options::default()
    };
    let module = import_bytes("model.pb", &graph(nodes).encode_to_vec(), &options);
    assert_eq!(run(&module.unwrap()), [[1.0, -2.0]]);
}

#[test]
fn refusals_name_what_is_wrong() {
    let refuse = |nodes: &[&str], outputs| {
        describe(import(&graph(nodes.iter().copied().map(node)), outputs))
    };
    let refuse_node = |node| describe(import(&graph([node]), &[]));
    let tensor = |sizes: &[i64], content: &'static [u8]| {
        let (shape, content) = (Some(shape(sizes)), content.into());
        let tensor = proto::Tensor { dtype: 1, shape, content, ..Default::default() };
        let constant = node("c = Const()").with("value", Attribute::Tensor(tensor.into()));
        describe(import(&graph([constant]), &["c"]))
    };
    let endless = proto::Function {
        signature: proto::Signature {
            name: "f".into(),
            inputs: Vec::new(),
            outputs: vec![proto::Named { name: "out".into() }],
        },
        nodes: vec![node("again = f()")],
        returns: vec![proto::Return { output: "out".into(), source: "again:out:0".into() }],
        control_returns: Vec::new(),
    };
    let library = Some(proto::Library { functions: vec![endless] });
    let refusals = [
        refuse(&["w = VarHandleOp()", "r = ReadVariableOp(w)", "y = Mul(x, r)"], &[]),
        refuse(&["a = PyFunc(x)", "b = Relu7(a)", "c = Relu7(b)", "d = RandomGamma(x)"], &[]),
        refuse(&["logits = Neg(x)"], &["logit"]),
        refuse(&["y = Neg(x)"], &["y:1"]),
        refuse(&["y = Neg(z)"], &[]),
        refuse(&["y = Neg(x)", "y = Abs(x)"], &[]),
        refuse(&["a = Neg(b)", "b = Neg(a)"], &["b"]),
        refuse(&["y = Add(x)", "z = Neg(x, x)"], &[]),
        refuse(&["s = Switch(x, x)", "y = Neg(s:1)"], &[]),
        refuse(&["y = Exit(x)"], &[]),
        refuse_node(node("y = LeakyRelu(x)").with("alfa", Attribute::Float(0.1))),
        refuse_node(node("y = LeakyRelu(x)").with("alpha", Attribute::Int(1))),
        refuse_node(
            node("y = BiasAdd(x, x)").with("data_format", Attribute::String("HWNC".into())),
        ),
        tensor(&[2], b"1234"),
        tensor(&[1 << 40, 1 << 40], b""),
        describe(import(&proto::Graph { library, ..graph([node("y = f()")]) }, &[])),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn other_files_are_called_what_they_are() {
    let whole = graph([node("y = Neg(x)")]).encode_to_vec();
    let files: [&[u8]; 4] =
        [b"\x08\x01\x12\x00", b"node {\n  name: \"x\"\n}", &whole[..whole.len() - 3], b"\xff\xff"];
    let refuse = |bytes| describe(import_bytes("model.pb", bytes, &Options::default()));
    insta::assert_snapshot!(files.map(refuse).join("\n"));

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("saved_model.pb"), files[0]).unwrap();
    let file = crate::ModelFile::at(folder.path());
    assert!(crate::built_in().iter().any(|importer| importer.claims(&file)));
    assert!(
        describe(crate::import(folder.path(), &Options::default())).contains("import::malformed")
    );
}

fn recorded() -> proto::Graph {
    proto::Graph::decode(&data("graphdef.pb")[..]).unwrap()
}

#[test]
fn every_op_has_a_recorded_case() {
    let mut graphs = vec![recorded()];
    for files in cases("saved_model").values() {
        let model = proto::SavedModel::decode(&files["saved_model.pb"][..]).unwrap();
        graphs.extend(model.graphs.into_iter().map(|meta| meta.graph));
    }
    let libraries = graphs.iter().flat_map(|graph| &graph.library);
    let inner =
        libraries.flat_map(|library| &library.functions).flat_map(|function| &function.nodes);
    let nodes = graphs.iter().flat_map(|graph| &graph.nodes).chain(inner);
    let used: HashSet<&str> = nodes.map(|node| node.op.as_str()).collect();
    let names = ops::all().map(|op| op.name).chain(scope::FLOW_OPS.iter().copied());
    assert_eq!(Vec::from_iter(names.filter(|name| !used.contains(name))), [""; 0]);
}

#[test]
fn damaged_graphs_never_panic() {
    let whole = recorded();
    let mut cases: BTreeMap<&str, Vec<proto::Node>> = BTreeMap::new();
    for node in &whole.nodes {
        cases.entry(node.name.split('/').next().unwrap()).or_default().push(node.clone());
    }
    let encode = |nodes: Vec<proto::Node>| {
        let calls = |node: &proto::Node| {
            ["f", "body", "then_branch"].map(|key| node.attribute(key).is_some())
        };
        let library = whole.library.clone().filter(|_| nodes.iter().flat_map(calls).any(|is| is));
        proto::Graph { nodes, library, versions: whole.versions.clone() }.encode_to_vec()
    };
    let files = Vec::from_iter(cases.into_values().map(encode));
    let damage = (any::<prop::sample::Index>(), any::<prop::sample::Index>(), damaging_byte());
    proptest!(crate::testing::seeded(3000), |((file, place, byte) in damage)| {
        let mut bytes = file.get(&files).clone();
        *place.get_mut(&mut bytes) = byte;
        _ = import_bytes("model.pb", &bytes, &Options::default());
    });
}

/// Small numbers leave a file readable more often, and so reach further.
fn damaging_byte() -> impl Strategy<Value = u8> {
    prop_oneof![0..12_u8, any::<u8>()]
}

#[test]
fn the_support_page_lists_every_op() {
    let by_name = BTreeMap::from_iter(ops::all().map(|op| (op.name, op)));
    assert_eq!(by_name.len(), ops::all().count(), "an op is listed twice");
    let mut text =
        format!("\n{} ops, with Placeholder and those of control flow.\n\n", by_name.len());
    text += "| Op | Attributes | Refused |\n|---|---|---|\n";
    for (name, op) in by_name {
        let attributes = Vec::from_iter(op.attributes()).join(", ");
        writeln!(text, "| {name} | {attributes} | {} |", op.limits).unwrap();
    }
    check_generated("tensorflow.md", &text);
}
