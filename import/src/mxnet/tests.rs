//! Results are compared with MXNet's in `opt-tool/tests/model_cases.rs`.

use rt_dialects::func::interpret;
use rt_runtime::Tensor;

use super::ops;
use crate::Options;
use crate::case_files::{Files, cases, import, import_damaged};
use crate::testing::check_generated;

const GRAPH: &str = "model-symbol.json";
const WEIGHTS: &str = "model-0000.params";

fn refusal(files: &Files, model: &str) -> String {
    import(files, model, &Options::default()).err().unwrap()
}

/// A graph of the variable `x` and then `nodes`, whose last is the output.
fn graph(nodes: &[&str]) -> Files {
    let x = r#"{"op": "null", "name": "x", "attrs": {"__shape__": "(1, 1, 4, 4)"}, "inputs": []}"#;
    let json =
        format!(r#"{{"nodes": [{x}, {}], "heads": [[{}, 0]]}}"#, nodes.join(","), nodes.len());
    Files::from([(GRAPH.into(), json.into())])
}

#[test]
fn every_operator_has_a_recorded_case() {
    let cases = cases("mxnet");
    for operator in ops::all() {
        let is_its =
            |case: &String| operator.names().any(|name| case.split('.').next() == Some(name));
        assert!(cases.keys().any(is_its), "{:?} has no case", operator.names().next());
    }
}

#[test]
fn what_cannot_be_imported_is_named() {
    let one = |operator: &str, attributes: &str| {
        let node = format!(
            r#"{{"op": "{operator}", "name": "y", "attrs": {{{attributes}}}, "inputs": [[0, 0]]}}"#
        );
        refusal(&graph(&[&node]), GRAPH)
    };
    let full = r#""kernel": "(1, 1)", "stride": "(2, 2)", "pooling_convention": "full""#;
    let refusals = [
        one("Custom", r#""op_type": "proposal""#),
        one("Pooling", r#""kernal": "(2, 2)""#),
        one("Pooling", r#""kernel": "two""#),
        one("Pooling", r#""kernel": "(2, 2)", "layout": "NHWC""#),
        one("Pooling", full),
        one("Reshape", r#""shape": "(0, -4, 2)""#),
        refusal(&graph(&[r#"{"op": "relu", "name": "y", "inputs": [[1, 0]]}"#]), GRAPH),
        refusal(&Files::from([(GRAPH.into(), b"{\"nodes\": [".into())]), GRAPH),
        refusal(&Files::from([(GRAPH.into(), b"{\"layers\": 12}".into())]), GRAPH),
    ];
    insta::assert_snapshot!(refusals.concat());
}

#[test]
fn the_weights_must_be_present_and_unambiguous() {
    let cases = cases("mxnet");
    let whole = &cases["FullyConnected"];
    let changed = |change: &dyn Fn(&mut Files)| {
        let mut files = whole.clone();
        change(&mut files);
        files
    };
    let several =
        changed(&|files| _ = files.insert("model-0010.params".into(), whole[WEIGHTS].clone()));
    assert!(import(&several, "model-0010.params", &Options::default()).is_ok());
    let other = &cases["BatchNorm"][WEIGHTS];
    let refusals = [
        refusal(&several, GRAPH),
        refusal(&changed(&|files| _ = files.remove(WEIGHTS)), GRAPH),
        refusal(&changed(&|files| _ = files.remove(GRAPH)), WEIGHTS),
        refusal(&changed(&|files| _ = files.insert(WEIGHTS.into(), other.clone())), GRAPH),
    ];
    insta::assert_snapshot!(refusals.concat());
}

#[test]
fn the_oldest_formats_are_read() {
    let variable =
        |name| format!(r#"{{"op": "null", "param": {{}}, "name": "{name}", "inputs": []}}"#);
    let norm = r#"{"op": "BatchNorm", "name": "n", "param": {"eps": "0", "fix_gamma": "False"},
                   "attr": {"lr_mult": "2"}, "inputs": [[0, 0], [1, 0], [2, 0]]}"#;
    let mut files = graph(&[&variable("n_gamma"), &variable("n_beta"), norm]);

    let weights = [
        ("arg:n_gamma", 3_f32),
        ("arg:n_beta", 1.0),
        ("aux:n_moving_mean", 2.0),
        ("aux:n_moving_var", 4.0),
    ];
    let mut bytes = [0x112_u64, 0, 4].map(u64::to_le_bytes).concat();
    for (_, value) in weights {
        // The rank, the extent, the device's type and number, the element type, the element.
        bytes.extend([1, 1, 1, 0, 0, value.to_bits()].map(u32::to_le_bytes).concat());
    }
    bytes.extend(4_u64.to_le_bytes());
    for (name, _) in weights {
        bytes.extend([&name.len().to_le_bytes(), name.as_bytes()].concat());
    }
    files.insert(WEIGHTS.into(), bytes);

    let module = import(&files, GRAPH, &Options::default()).unwrap();
    let outputs =
        interpret(&module, &[Tensor::from_elements(&[1, 1, 4, 4], &[6_f32; 16])]).unwrap();
    assert_eq!(*outputs[0].elements::<f32>(), [7.0; 16]);
}

#[test]
fn weights_that_are_cut_anywhere_are_refused() {
    let mut files = cases("mxnet").remove("BatchNorm").unwrap();
    while files.get_mut(WEIGHTS).unwrap().pop().is_some() {
        let code =
            if files[WEIGHTS].len() < 8 { "import::not_a_model" } else { "import::cut_short" };
        assert!(refusal(&files, GRAPH).contains(code));
    }
}

#[test]
fn damage_never_panics() {
    import_damaged("mxnet", GRAPH, GRAPH, b"0123459-, ");
    import_damaged("mxnet", GRAPH, WEIGHTS, &[0, 1, 2, 7, 0x7f, 0x80, 0xff]);
}

#[test]
fn the_support_page_lists_every_operator() {
    let mut rows = Vec::from_iter(ops::all().map(|operator| {
        let names = Vec::from_iter(operator.names().map(|name| format!("`{name}`"))).join(", ");
        let attributes = Vec::from_iter(operator.attributes()).join(", ");
        format!("| {names} | {attributes} | {} |\n", operator.limits)
    }));
    rows.sort_by_key(|row| row.to_lowercase());
    let header = "| Operator, and its other names | Attributes | Refused |\n|---|---|---|";
    let text = format!("\n{} operators are supported.\n\n{header}\n{}", rows.len(), rows.concat());
    check_generated("mxnet.md", &text);
}

#[test]
fn either_file_finds_the_other_in_upper_case() {
    let has_weights = |files: &Files| files.contains_key(WEIGHTS);
    let files = cases("mxnet").into_values().find(has_weights).unwrap();
    let weights = import(&files, GRAPH, &Options::default()).unwrap().weights().count();
    let shouted: Files = files.into_iter().map(|(name, it)| (name.to_uppercase(), it)).collect();
    for name in [GRAPH, WEIGHTS] {
        let module = import(&shouted, &name.to_uppercase(), &Options::default()).unwrap();
        assert_eq!(module.weights().count(), weights);
    }
}
