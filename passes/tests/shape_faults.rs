//! What inference says about broken models: the cause, its consequences, and fixes that work.

use std::fmt::Write;

use insta::assert_snapshot;
use rt_dialects::func;
use rt_ir::infer::{explain_shape, infer_types, require_ranks, set_input_shape};
use rt_ir::{Diagnostic, Expr, Module, Source};

/// A function with the given arguments and body. An op without a type gets `tensor<*xf32>`, and
/// `weight 2x3` is a constant of that shape.
fn program(arguments: &str, body: &str) -> String {
    let mut text = format!("func.func @main({arguments}) {{\n");
    for line in body.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (result, op) = line.split_once(" = ").unwrap();
        let _ = match op.strip_prefix("weight ") {
            Some(shape) => {
                writeln!(text, "  {result} = graph.constant dense<1.0> : tensor<{shape}xf32>")
            }
            None if op.contains(" : ") => writeln!(text, "  {result} = graph.{op}"),
            None => writeln!(text, "  {result} = graph.{op} : tensor<*xf32>"),
        };
    }
    text + "  return\n}\n"
}

fn parse(text: &str) -> Module {
    let mut module = rt_parser::parse_str(text, &rt_dialects::registry()).unwrap();
    module.set_source(Source::new("model.mlir", text).into());
    module
}

fn with_shape(mut module: Module, input: &str, shape: &[i64]) -> Module {
    let shape: Vec<Expr> = shape.iter().map(|&extent| extent.into()).collect();
    let main = func::main(&module).unwrap().0;
    set_input_shape(&mut module, main, input, &shape).unwrap();
    rt_ir::verify(&module).expect("a shape that does not fit is left for inference to report");
    module
}

fn render(module: &Module, diagnostic: &Diagnostic) -> String {
    diagnostic.render(module.source().map(|source| &**source), false)
}

fn faults(mut module: Module) -> String {
    let root = module.root();
    let faults = infer_types(&mut module, root).unwrap_err();
    faults.iter().map(|fault| render(&module, fault)).collect::<Vec<_>>().join("\n")
}

fn faults_of(arguments: &str, body: &str) -> String {
    faults(parse(&program(arguments, body)))
}

const CHANNELS_LAST: &str = include_str!("../../examples/channels_last.mlir");

#[test]
fn one_wrong_layout_is_one_diagnostic() {
    assert_snapshot!(faults(with_shape(parse(CHANNELS_LAST), "image", &[1, 3, 224, 224])));
}

#[test]
fn a_negative_extent_is_the_cause_of_what_follows() {
    assert_snapshot!(faults(with_shape(parse(CHANNELS_LAST), "image", &[1, 32, 32, 3])));
}

#[test]
fn a_missing_batch_axis() {
    assert_snapshot!(faults(with_shape(parse(CHANNELS_LAST), "image", &[224, 224, 3])));
}

#[test]
fn stale_types_yield_to_an_overriding_shape() {
    let mut module = with_shape(parse(CHANNELS_LAST), "image", &[1, 200, 200, 3]);
    let root = module.root();
    infer_types(&mut module, root).unwrap();
    assert_snapshot!(rt_parser::print(&module));
}

#[test]
fn another_axis() {
    let body = "%index = constant dense<0> : tensor<1xi64>
                %w = weight 128x128
                %embed = gather %states, %index {axis = 0}
                %act = unary relu %embed
                %rows = flatten %act {axis = 1}
                %project = matmul %rows, %w";
    assert_snapshot!(faults_of("%states: tensor<2x3x128xf32>", body));
}

#[test]
fn a_transposed_weight_is_one_fault_however_often_it_is_used() {
    let body = "%w = weight 10x64
                %a = matmul %x, %w
                %b = matmul %y, %w
                %c = matmul %y, %w";
    assert_snapshot!(faults_of("%x: tensor<2x64xf32>, %y: tensor<3x64xf32>", body));
}

#[test]
fn a_filter_in_another_framework_s_order() {
    let body = "%w = weight 5x5x3x16\n%b = weight 16\n%y = conv %x, %w, %b";
    assert_snapshot!(faults_of("%x: tensor<?x3x?x?xf32>", body));
}

#[test]
fn the_nearest_size_of_each_side() {
    let body = "%w = weight 4x4x4x4
                %down = max_pool %x {kernel = [4, 4], strides = [4, 4]}
                %up = conv_transpose %down, %w {strides = [4, 4]}
                %skip = concat %x, %up {axis = 1}";
    assert_snapshot!(faults_of("%x: tensor<1x4x37x51xf32>", body));
}

#[test]
fn no_fix_is_offered_that_only_moves_the_fault() {
    let body = "%w = weight 10x64\n%bias = weight 7\n%x = weight 2x64
                %y = matmul %x, %w
                %z = binary add %y, %bias";
    let said = faults_of("", body);
    assert!(!said.contains("help"), "{said}");
}

#[test]
fn a_fault_in_a_written_type_is_not_cleared_by_ignoring_that_type() {
    let body = "%w = weight 5x3
                %y = reshape %x, %shape : tensor<2x6xf32>
                %z = matmul %y, %w";
    let said = faults_of("%x: tensor<12xf32>, %shape: tensor<2xi64>", body);
    assert!(said.contains("6 vs 5") && !said.contains("help"), "{said}");
}

#[test]
fn independent_faults_are_all_reported() {
    let body = "%zero = constant dense<0> : tensor<i32>
                %w = weight 128x128
                %clip = binary max %zero, %x
                %project = matmul %a, %w
                %residual = binary add %a, %x";
    assert_snapshot!(faults_of("%x: tensor<4xf32>, %a: tensor<1x384xf32>", body));
}

#[test]
fn a_fault_does_not_hide_a_later_one() {
    let body = "%w1 = weight 7x16\n%w2 = weight 9x4
                %a = matmul %x, %w1
                %b = matmul %a, %w2";
    let said = faults_of("%x: tensor<2x8xf32>", body);
    assert!(said.contains("8 vs 7") && said.contains("16 vs 9"), "{said}");
}

#[test]
fn symbolic_extents_that_can_never_agree() {
    let body = "%pads = constant dense<[0, 1]> : tensor<2xi64>
                %padded = pad %x, %pads {axes = [0]}
                %y = concat %x, %padded {axis = 1}";
    assert_snapshot!(faults_of("%x: tensor<?x4xf32, #graph.dims<N, 4>>", body));
}

#[test]
fn through_a_shape_computation() {
    let body = "%one = constant dense<1> : tensor<1xi64>
                %heads = constant dense<12> : tensor<1xi64>
                %shape = shape %x : tensor<?xi64>
                %width = gather %shape, %one {axis = 0} : tensor<?xi64>
                %each = binary div %width, %heads : tensor<?xi64>
                %target = concat %heads, %each {axis = 0} : tensor<?xi64>
                %y = reshape %x, %target";
    assert_snapshot!(faults_of("%x: tensor<1x100xf32>", body));
}

#[test]
fn a_cause_hundreds_of_ops_upstream_is_told_briefly() {
    let mut body = "%w = weight 9x2\n%v0 = unary relu %x\n".to_owned();
    for index in 1..=600 {
        let op = if index % 3 == 0 { "max_pool" } else { "unary tanh" };
        let window = if index % 3 == 0 { " {kernel = [2]}" } else { "" };
        let _ = writeln!(body, "%v{index} = {op} %v{}{window}", index - 1);
    }
    assert_snapshot!(faults_of("%x: tensor<1x1x256xf32>", &(body + "%y = matmul %v600, %w")));
}

#[test]
fn thousands_of_faults_are_each_reported() {
    let line =
        |index| format!("%w{index} = weight {}x2\n%y{index} = matmul %x, %w{index}\n", 9 + index);
    let mut module =
        parse(&program("%x: tensor<2x8xf32>", &(0..2000).map(line).collect::<String>()));
    let root = module.root();
    assert_eq!(infer_types(&mut module, root).unwrap_err().len(), 2000);
}

#[test]
fn a_model_s_names_cannot_drive_the_terminal() {
    let body = r#"%y = matmul %x, %x : tensor<*xf32> loc("a\1B[2J\0Ab")"#;
    let text =
        program("%x: tensor<2x3xf32>", body).replace("\n  return", " // \x1b[0m\u{202e}\n  return");
    let said = faults(parse(&text));
    assert!(said.contains(r"`a\u{1b}[2J\nb`"), "{said}");
    assert!(!said.contains(['\x1b', '\u{202e}']), "{said}");
}

#[test]
fn a_long_line_is_cut_down_to_its_labels() {
    let elements = vec!["1.5"; 3000].join(", ");
    let body =
        format!("%w = constant dense<[{elements}]> : tensor<3000xf32>\n%y = binary add %last, %w");
    let others: String = (0..20).map(|index| format!("%other{index}: tensor<1xf32>, ")).collect();
    assert_snapshot!(faults_of(&format!("{others}%last: tensor<7xf32>"), &body));
}

#[test]
fn a_rank_that_only_a_run_can_tell() {
    let mut module = parse(&program("%x: tensor<?x4xf32>", "%y = squeeze %x"));
    let main = func::main(&module).unwrap().0;
    infer_types(&mut module, main).unwrap();
    assert_snapshot!(render(&module, &require_ranks(&module, main).unwrap_err()));
}

#[test]
fn a_healthy_shape_is_explained() {
    assert_snapshot!(explain_shape(&parse(CHANNELS_LAST), "%pool").unwrap());
}

#[test]
fn a_batch_size_that_is_frozen_into_the_model() {
    let said = faults(with_shape(parse(CHANNELS_LAST), "input_0", &[4, 200, 200, 3]));
    assert!(
        said.contains("batch 1, so run one sample at a time: with `image` as 1x200x200x3"),
        "{said}"
    );
}

#[test]
fn an_odd_size_that_breaks_every_skip_connection_is_one_diagnostic() {
    let body = "%w = weight 4x4x2x2
                %half = max_pool %x {kernel = [2, 2], strides = [2, 2], ceil_mode = true}
                %quarter = max_pool %half {kernel = [2, 2], strides = [2, 2], ceil_mode = true}
                %up = conv_transpose %quarter, %w {strides = [2, 2]}
                %inner = binary add %half, %up : tensor<?x?x?x?xf32>
                %again = unary relu %inner : tensor<1x4x5x?xf32>
                %whole = conv_transpose %again, %w {strides = [2, 2]}
                %outer = binary add %x, %whole";
    let said = faults_of("%x: tensor<1x4x9x15xf32>", body);
    assert_eq!(said.matches("error[").count(), 1, "{said}");
    assert!(said.contains("`x` as 1x4x12x16 every shape checks"), "{said}");
}

#[test]
fn a_length_broadcasts_with_a_table_cut_to_that_length() {
    let body = "%table = weight 512
                %start = constant dense<0> : tensor<1xi64>
                %length = shape %x : tensor<?xi64>
                %positions = slice %table, %start, %length
                %y = binary add %positions, %x";
    let module = parse(&program("%x: tensor<?xf32, #graph.dims<L>>", body));
    assert!(explain_shape(&module, "y").unwrap().starts_with("the result of add `%y` is L of"));
}

#[test]
fn a_batch_axis_that_several_inputs_lack() {
    let body = "%rows = softmax %ids {axis = 1}\n%weights = softmax %mask {axis = 1}";
    let module = parse(&program("%ids: tensor<?x?xf32>, %mask: tensor<?x?xf32>", body));
    assert_snapshot!(faults(with_shape(with_shape(module, "ids", &[9]), "mask", &[9])));
}

#[test]
fn a_minus_one_does_not_absorb_a_negative_extent() {
    let module = parse(&CHANNELS_LAST.replace("dense<[1, 1001]>", "dense<[-1, 1001]>"));
    let said = faults(with_shape(module, "image", &[1, 3, 224, 224]));
    assert_eq!(said.matches("error[").count(), 1, "{said}");
    assert!(said.contains("1001 vs -2002"), "{said}");
}

#[test]
fn scores_for_fewer_boxes_than_there_are() {
    let arguments =
        "%boxes: tensor<1x50x2xf32>, %scores: tensor<1x3x40xf32>, %overlap: tensor<f32>";
    let body = "%most = constant dense<4> : tensor<i64>
                %all = compare eq %scores, %scores : tensor<*xi1>
                %kept = suppress %boxes, %boxes, %scores, %all, %most, %overlap : tensor<*xi64>";
    assert_snapshot!(faults(parse(&program(arguments, body))));
}
