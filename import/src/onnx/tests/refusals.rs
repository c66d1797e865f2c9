//! What a model that cannot be imported is told.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn refusal_of(bytes: &[u8], options: &Options, beside: &[(&str, &[u8])]) -> String {
    let folder = tempfile::tempdir().unwrap();
    beside
        .iter()
        .for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let Err(diagnostics) = import_in(folder.path(), bytes, options) else {
        panic!("it was imported")
    };
    let prefix = format!("{}/", folder.path().display());
    let line = |d: &Diagnostic| {
        format!(
            "{}: {}\n  help: {}\n",
            d.code(),
            d.message(),
            Vec::from_iter(d.help().iter().map(ToString::to_string)).join("\n  help: ")
        )
    };
    diagnostics.iter().map(line).collect::<String>().replace(&prefix, "").replace("  help: \n", "")
}

fn refusal(model: &proto::Model) -> String {
    refusal_of(&model.encode_to_vec(), &Options::default(), &[])
}

#[test]
fn all_unsupported_operators_are_reported_together() {
    let hidden = graph(&[], &[node("inner = org.example.Twiddle(x)")], &["inner"]);
    let nodes = [
        node("a = org.example.Frobnicate(x)"),
        node("b = org.example.Frobnicate(a)"),
        node("c = Sofmax(b)"),
        node("d = FastGelu(c)"),
        node("y = If(d)").graph("then_branch", hidden),
    ];
    assert_snapshot!(refusal(&x_to_y(&nodes, &[])));
}

#[test]
fn independent_bad_nodes_are_all_reported_and_like_ones_grouped() {
    let nodes = [
        node("a = LeakyRelu(x)").float("alpah", 0.1),
        node("b = LeakyRelu(x)").float("alpah", 0.2),
        node("after = Concat(a)"),
        node("c = Softmax(x)").float("axis", 1.0),
        node("d = Gelu(x)").string("approximate", "tahn"),
        node("e = Add(x, weigth)"),
        node("f = Neg(x, x)"),
        node("g = Cast(x)").int("to", 8),
        node("h = Add(x, short)"),
        node("y = Sum(weight, after, b, c, d, e, f, g, h)"),
    ];
    let weights = [weight("weight", &[], &[1.0]), weight("short", &[2], &[1.0])];
    assert_snapshot!(refusal(&x_to_y(&nodes, &weights)));
}

#[test]
fn a_cycle_names_its_nodes() {
    assert_snapshot!(refusal(&x_to_y(&[node("y = Add(x, back)"), node("back = Relu(y)")], &[])));
}

#[test]
fn a_function_may_not_call_itself() {
    let nodes = [node("y = local.Again(x)")];
    let (inputs, outputs) = (vec!["x".into()], vec!["y".into()]);
    let again = proto::Function {
        name: "Again".into(),
        domain: "local".into(),
        inputs,
        outputs,
        nodes: nodes.to_vec(),
        ..Default::default()
    };
    assert_snapshot!(refusal(&proto::Model { functions: vec![again], ..x_to_y(&nodes, &[]) }));
}

#[test]
fn an_opset_out_of_range_is_refused() {
    let in_opset = |version| {
        refusal(&proto::Model { opsets: opsets(version), ..x_to_y(&[node("y = Add(x, x)")], &[]) })
    };
    assert_snapshot!(in_opset(0) + &in_opset(99));
}

#[test]
fn misspelt_names_get_a_guess() {
    let bytes =
        model(graph(&[input("image", FLOAT, "2")], &[node("logits = Neg(image)")], &["logits"]))
            .encode_to_vec();
    let output = Options { outputs: vec!["logit".into()], ..Options::default() };
    let input = Options { input_shapes: vec![("imgae".into(), Vec::new())], ..Options::default() };
    assert_snapshot!(refusal_of(&bytes, &output, &[]) + &refusal_of(&bytes, &input, &[]));
}

#[test]
fn what_must_be_known_is_named() {
    let mut unranked = input("pixels", FLOAT, "");
    unranked.ty.as_mut().unwrap().tensor.as_mut().unwrap().shape = None;
    let nodes = [node("y = Hardmax(pixels)"), node("z = Unsqueeze(pixels, axes)")];
    assert_snapshot!(refusal(&model(graph(
        &[unranked, input("axes", INT64, "1")],
        &nodes,
        &["y", "z"]
    ))));
}

#[test]
fn side_files_must_be_present_whole_and_inside_the_folder() {
    let pointer: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
    let beside = [("short.bin", &[0_u8; 7][..]), ("pointer.bin", pointer)];
    let refusals = ["missing.bin", "short.bin", "pointer.bin", "../w.bin"].map(|location| {
        let weights = ["v", "w"].map(|name| external(name, 2, &[("location", location)]));
        let model =
            x_to_y(&[node("a = Neg(v)"), node("b = Neg(w)"), node("y = Add(a, b)")], &weights);
        refusal_of(&model.encode_to_vec(), &Options::default(), &beside)
    });
    assert_snapshot!(refusals.concat());
}

#[test]
fn files_that_are_no_models_are_called_what_they_are() {
    let files: [&[u8]; 5] = [
        b"",
        b"<!doctype html>",
        b"PK\x03\x04\0\0m/data.pkl",
        b"version https://git-lfs",
        b"hello",
    ];
    assert_snapshot!(files.map(|bytes| refusal_of(bytes, &Options::default(), &[])).concat());
}

fn sample() -> Vec<u8> {
    let nodes = [
        node("sum = Add(x, w)"),
        node("a, b = Split(sum)").int("axis", 0),
        node("y = Gemm(a, b)").float("alpha", 2.0),
    ];
    x_to_y(&nodes, &[weight("w", &[2], &[1.0, 2.0])]).encode_to_vec()
}

#[test]
fn every_prefix_of_a_model_is_called_cut_short() {
    let bytes = sample();
    for length in 1..bytes.len() {
        let refusal = refusal_of(&bytes[..length], &Options::default(), &[]);
        assert!(refusal.starts_with("import::cut_short"), "{length} bytes: {refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_model_is_imported_or_refused(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes = sample();
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        let outcome = import_in(tempfile::tempdir().unwrap().path(), &bytes, &Options::default());
        prop_assert!(outcome.err().is_none_or(|diagnostics| !diagnostics.is_empty()));
    }

    /// Most such nodes are invalid, in every way that a translation could trip over.
    #[test]
    fn any_operator_on_any_inputs_is_imported_or_refused(
        operator in prop::sample::select(Vec::from_iter(crate::onnx::ops::all().map(|op| (op.domain(), op.name)))),
        inputs in prop::collection::vec(prop::sample::select(&["", "scalar", "list", "matrix", "image", "ids"][..]), 0..6),
        numbers in prop::collection::vec(prop::option::of(-2..4_i64), 12),
        opset in 7..30_i64,
    ) {
        let mut node = node("y, z = T()");
        (node.domain, node.op_type) = (operator.0.into(), operator.1.into());
        node.inputs = inputs.into_iter().map(Into::into).collect();
        for (name, number) in crate::onnx::ops::find(operator.0, operator.1).unwrap().attributes().zip(numbers) {
            node = number.into_iter().fold(node, |node, number| node.int(name, number));
        }
        let declared = [("scalar", INT64, ""), ("list", INT64, "2"), ("matrix", FLOAT, "N 4"), ("image", FLOAT, "1 4 2 2"), ("ids", INT64, "1 2")];
        let graph = graph(&declared.map(|(name, element, dims)| input(name, element, dims)), &[node], &["y"]);
        let outcome = import(&proto::Model { opsets: opsets(opset), ..model(graph) }, &Options::default());
        prop_assert!(outcome.err().is_none_or(|diagnostics| !diagnostics.is_empty()));
    }
}
