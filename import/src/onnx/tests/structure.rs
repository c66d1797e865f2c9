//! How a model's graph, functions and weights become a module.

use rt_dialects::func::signature;
use rt_ir::Expr;
use rt_runtime::{Blob, DType};

use super::*;

fn plain(model: &proto::Model) -> Module {
    import(model, &Options::default()).unwrap()
}

fn input_types(module: &Module) -> Vec<String> {
    rt_dialects::func::main(module).unwrap().1.inputs().iter().map(ToString::to_string).collect()
}

#[test]
fn nodes_may_be_out_of_order_and_keep_their_names() {
    let nodes = [node("y = Mul(sum, x)"), node("sum = Add(x, w)")];
    let module = plain(&x_to_y(&nodes, &[weight("w", &[2], &[10.0, 20.0])]));
    assert_eq!(run(&module, &[vector(&[1.0, 2.0])]), [11.0, 44.0]);
    let names =
        module.walk(module.root()).into_iter().flat_map(|op| module.location(op).node_names());
    assert_eq!(Vec::from_iter(names.map(|name| name.as_str())), ["w", "sum_node", "y_node"]);
}

#[test]
fn unknown_extents_are_never_numbers_and_names_are_symbols() {
    let module = plain(&model(graph(&[input("x", FLOAT, "-1 ? ? 0 N")], &[], &["x"])));
    assert_eq!(input_types(&module), ["tensor<?x?x?x0x?xf32, #graph.dims<?, ?, ?, 0, N>>"]);
}

#[test]
fn a_given_shape_replaces_the_declared_one() {
    let options =
        Options { input_shapes: vec![("x".into(), vec![Expr::from(3)])], ..Options::default() };
    let module = import(&x_to_y(&[node("y = Neg(x)")], &[]), &options).unwrap();
    assert_eq!(run(&module, &[vector(&[1.0, 2.0, 3.0])]), [-1.0, -2.0, -3.0]);
}

#[test]
fn a_shape_fault_is_left_for_inference_to_explain() {
    let mut module = plain(&x_to_y(
        &[node("sum = Add(x, w)"), node("y = Relu(sum)")],
        &[weight("w", &[3], &[0.0; 3])],
    ));
    let root = module.root();
    let faults = rt_ir::infer::infer_types(&mut module, root).unwrap_err();
    assert!(faults[0].message().contains("sum_node"), "{faults:?}");
}

#[test]
fn chosen_outputs_drop_what_they_do_not_need() {
    let nodes = [node("half = Neg(x)"), node("y = org.example.Train(half, labels)")];
    let model =
        model(graph(&[input("x", FLOAT, "2"), input("labels", INT64, "2")], &nodes, &["y"]));
    for name in ["half", "half_node"] {
        let module =
            import(&model, &Options { outputs: vec![name.into()], ..Options::default() }).unwrap();
        assert_eq!(signature(&module).unwrap().outputs[0].name, name);
        assert_eq!(run(&module, &[vector(&[1.0, 2.0])]), [-1.0, -2.0]);
    }
}

#[test]
fn an_initialised_input_is_a_weight_unless_it_is_given() {
    let mut model = x_to_y(&[node("y = Add(x, w)")], &[weight("w", &[2], &[10.0, 20.0])]);
    model.graph.as_mut().unwrap().inputs.push(input("w", FLOAT, "2"));
    let x = vector(&[1.0, 2.0]);
    assert_eq!(run(&plain(&model), std::slice::from_ref(&x)), [11.0, 22.0]);
    let options = Options { input_values: vec![("w".into(), x.clone())], ..Options::default() };
    assert_eq!(run(&import(&model, &options).unwrap(), &[x, vector(&[5.0, 5.0])]), [6.0, 7.0]);
}

#[test]
fn weights_may_be_listed_sparse_or_in_a_side_file() {
    let listed = proto::Tensor { float_data: vec![1.0, 2.0], ..weight("listed", &[2], &[]) };
    let beside = external("beside", 2, &[("location", "w.bin"), ("offset", "3")]);
    let mut model = x_to_y(&[node("y = Sum(x, listed, beside, sparse)")], &[listed, beside]);
    let indices =
        Some(proto::Tensor { data_type: INT64, int64_data: vec![1], ..weight("", &[1], &[]) });
    let sparse = proto::SparseTensor {
        values: Some(weight("sparse", &[1], &[100.0])),
        indices,
        dims: vec![2],
    };
    model.graph.as_mut().unwrap().sparse_initializers.push(sparse);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("w.bin"),
        [&b"pad"[..], &weight("", &[], &[10.0, 20.0]).raw_data].concat(),
    )
    .unwrap();
    let module = import_in(folder.path(), &model.encode_to_vec(), &Options::default()).unwrap();
    assert_eq!(run(&module, &[vector(&[0.0, 0.0])]), [11.0, 122.0]);
}

#[test]
fn a_side_file_and_a_weight_may_pass_the_limits_of_32_bits() {
    use std::os::unix::fs::FileExt;

    // The file has holes, so it takes no room, and only its last page is ever read.
    let (offset, count) = (5_u64 << 30, 3_i64 << 28);
    let table = external("table", count, &[("location", "w.bin"), ("offset", &offset.to_string())]);
    let last =
        proto::Tensor { data_type: INT64, int64_data: vec![-1], ..weight("last", &[1], &[]) };
    let model =
        x_to_y(&[node("row = Gather(table, last)"), node("y = Add(x, row)")], &[table, last]);

    let folder = tempfile::tempdir().unwrap();
    let file = std::fs::File::create(folder.path().join("w.bin")).unwrap();
    file.write_all_at(&7_f32.to_le_bytes(), offset + 4 * (count as u64 - 1)).unwrap();
    let module = import_in(folder.path(), &model.encode_to_vec(), &Options::default()).unwrap();
    assert_eq!(run(&module, &[vector(&[1.0, 2.0])]), [8.0, 9.0]);
}

#[test]
fn raw_weights_are_parts_of_the_file_and_not_copies() {
    let file = Blob::new(x_to_y(&[], &[weight("w", &[64], &[1.0; 64])]).encode_to_vec());
    let (_, graph, files) =
        crate::onnx::files::decode(Path::new("model.onnx"), file.clone()).unwrap();
    let tensor = crate::onnx::tensor::dense(&graph.initializers[0], &files).unwrap();
    assert!(file.as_ptr_range().contains(&tensor.data().as_ptr()));
}

#[test]
fn functions_are_inlined_with_their_callers_attributes_or_their_defaults() {
    let reference = proto::Attribute { reference: "slope".into(), ..Default::default() };
    let leak = proto::Function {
        name: "Leak".into(),
        domain: "local".into(),
        inputs: vec!["x".into(), "floor".into()],
        outputs: vec!["y".into()],
        nodes: vec![
            node("t = LeakyRelu(x)").with("alpha", AttributeKind::Float, reference),
            node("y = Clip(t, floor)"),
        ],
        defaults: node("y = Leak()").float("slope", 0.5).attributes,
        opsets: opsets(17),
        ..Default::default()
    };
    let nodes = [node("t = local.Leak(x)"), node("y = local.Leak(t, low)").float("slope", 0.25)];
    let model =
        proto::Model { functions: vec![leak], ..x_to_y(&nodes, &[weight("low", &[], &[-2.0])]) };
    assert_eq!(run(&plain(&model), &[vector(&[-8.0, -80.0])]), [-1.0, -2.0]);
}

#[test]
fn a_branch_that_is_not_taken_may_be_broken() {
    let branch = node("y = If(flag)")
        .graph("then_branch", graph(&[], &[node("negated = Neg(x)")], &["negated"]))
        .graph("else_branch", graph(&[], &[node("broken = Add(x, three)")], &["broken"]));
    let flag = proto::Tensor { data_type: BOOL, int32_data: vec![1], ..weight("flag", &[], &[]) };
    let module = plain(&x_to_y(&[branch], &[flag, weight("three", &[3], &[0.0; 3])]));
    assert_eq!(run(&module, &[vector(&[1.0, 2.0])]), [-1.0, -2.0]);
}

#[test]
fn a_given_value_is_relied_on_only_where_a_constant_is_needed() {
    let inputs = [input("x", FLOAT, "2"), input("axes", INT64, "1")];
    let nodes = [node("sum = ReduceSum(x, axes)"), node("y = Add(sum, x)")];
    let axes = Tensor::from_elements(&[1], &[0_i64]);
    let input_values = vec![("x".into(), vector(&[1.0, 2.0])), ("axes".into(), axes.clone())];
    let module = import(
        &model(graph(&inputs, &nodes, &["y"])),
        &Options { input_values, ..Options::default() },
    )
    .unwrap();
    assert_eq!(run(&module, &[vector(&[10.0, 20.0]), axes]), [40.0, 50.0]);
    assert_eq!(signature(&module).unwrap().inputs[1].dtype, DType::I64);
}
