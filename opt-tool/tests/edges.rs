//! Small programs at the edges of what types, sizes and floats hold, with the values that they must
//! give, compiled and interpreted.

use std::fs;
use std::process::Command;

const OPT: &str = env!("CARGO_BIN_EXE_rt-opt");
const RUN: &str = env!("CARGO_BIN_EXE_rt-run");

/// What `tool` prints for `text`: its output, or else the first line of its refusal. `sizes` is the
/// vector in `sizes.npy`.
#[track_caller]
fn outcome(tool: &str, text: &str, flags: &str, sizes: &[i64]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let header =
        format!("{{'descr': '<i8', 'fortran_order': False, 'shape': ({},)}}\n", sizes.len());
    let mut npy = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    npy.extend(sizes.iter().flat_map(|size| size.to_le_bytes()));
    fs::write(folder.path().join("sizes.npy"), npy).unwrap();
    fs::write(folder.path().join("in.mlir"), text).unwrap();
    let mut command = Command::new(tool);
    let ran = command
        .current_dir(&folder)
        .arg("in.mlir")
        .args(flags.split_whitespace())
        .output()
        .unwrap();
    let [printed, said] = [ran.stdout, ran.stderr].map(|it| String::from_utf8(it).unwrap());
    match ran.status.code() {
        Some(0) => Ok(printed),
        Some(1) => Err(said.lines().find(|line| line.starts_with("error")).unwrap().to_owned()),
        status => panic!("{status:?}: {said}"),
    }
}

/// A `@main` of the `i64` vector `%sizes` that returns `%y`.
fn main_of(length: usize, body: &str, element: &str) -> String {
    let ty = format!("tensor<*x{element}>");
    format!(
        "func.func @main(%sizes: tensor<{length}xi64>) -> {ty} {{\n{body}\nreturn %y : {ty}\n}}"
    )
}

const GIVEN: &str = "--input sizes=sizes.npy";

/// Checks that `text` prints `elements`, whether compiled or not, and specialised or not.
#[track_caller]
fn gives(text: &str, sizes: &[i64], elements: &str) {
    for how in ["", "--keep-dynamic", "--interpret=graph"] {
        let printed = outcome(RUN, text, &format!("{GIVEN} {how}"), sizes).unwrap();
        assert!(printed.contains(elements), "with `{how}`: {printed}");
    }
}

#[track_caller]
fn stops(body: &str, sizes: &[i64]) -> String {
    let text = main_of(sizes.len(), body, "i64");
    outcome(RUN, &text, &format!("{GIVEN} --interpret=graph"), sizes).unwrap_err();
    outcome(RUN, &text, GIVEN, sizes).unwrap_err()
}

#[test]
fn arithmetic_on_a_size_may_be_negative() {
    let is_negative = |op: &str, number: i64| {
        format!(
            "func.func @main(%sizes: tensor<?xi64>) -> tensor<1xi1> {{
               %shape = graph.shape %sizes : tensor<1xi64>
               %size = graph.cast %shape {{to = i32}} : tensor<1xi32>
               %number = graph.constant dense<{number}> : tensor<1xi32>
               %zero = graph.constant dense<0> : tensor<1xi32>
               %result = graph.binary {op} %size, %number : tensor<1xi32>
               %y = graph.compare lt %result, %zero : tensor<1xi1>
               return %y : tensor<1xi1>
             }}"
        )
    };
    for text in [is_negative("sub", 5), is_negative("mul", 1103515245)] {
        gives(&text, &[0, 0], "[true]");
        gives(&outcome(OPT, &text, "--fold-constants", &[]).unwrap(), &[0, 0], "[true]");
    }
}

#[test]
fn folding_rounds_as_compiled_code_does() {
    let quotients = "%a = graph.constant dense<[1.0, 6.0, 0.5]> : tensor<3xf32>
                     %b = graph.constant dense<[0.1, 0.2, 0.1]> : tensor<3xf32>
                     %y = graph.binary floor_div %a, %b : tensor<*xf32>";
    gives(&main_of(0, quotients, "f32"), &[], "[10, 30, 5]");
    let above_a_tie = "%a = graph.constant dense<1.000488281251> : tensor<1xf64>
                       %y = graph.cast %a {to = f16} : tensor<*xf16>";
    gives(&main_of(0, above_a_tie, "f16"), &[], "[1.001]");
}

#[test]
fn a_wholly_masked_row_attends_to_all_alike() {
    let body = "%row = graph.cast %sizes {to = f32} : tensor<2xf32>
                %q = graph.unsqueeze %row {axes = [0]} : tensor<1x2xf32>
                %k = graph.constant dense<[[1.0, 0.0], [0.0, 1.0]]> : tensor<2x2xf32>
                %v = graph.constant dense<[[2.0], [4.0]]> : tensor<2x1xf32>
                %mask = graph.constant dense<-1.0e9> : tensor<1x2xf32>
                %y = graph.attention %q, %k, %v, %mask {scale = 1.0} : tensor<*xf32>";
    gives(&main_of(2, body, "f32"), &[1, 9], "[3]");
}

#[test]
fn a_long_sum_keeps_its_digits() {
    for shape in ["1024, 1024, 4", "1048573, 1, 4", "1, 1048573, 4"] {
        let body = format!(
            "%whole = graph.cast %sizes {{to = f32}} : tensor<4xf32>
             %tenth = graph.constant dense<0.1> : tensor<f32>
             %pixel = graph.binary mul %whole, %tenth : tensor<4xf32>
             %shape = graph.constant dense<[{shape}]> : tensor<3xi64>
             %image = graph.broadcast %pixel, %shape : tensor<*xf32>
             %mean = graph.reduce mean %image {{axes = [0, 1]}} : tensor<*xf32>
             %error = graph.binary sub %mean, %pixel : tensor<*xf32>
             %size = graph.unary abs %error : tensor<*xf32>
             %bound = graph.constant dense<1.0e-4> : tensor<f32>
             %y = graph.compare lt %size, %bound : tensor<*xi1>"
        );
        let symbolic = body.replace("%shape = graph.constant", "%fixed = graph.constant").replace(
            "%image =",
            "%least = graph.reduce min %sizes {axes = [0]} : tensor<i64>
             %shape = graph.binary mul %fixed, %least : tensor<3xi64>
             %image =",
        );
        for body in [body, symbolic] {
            let printed = outcome(RUN, &main_of(4, &body, "i1"), GIVEN, &[1, 3, 7, 9]).unwrap();
            assert!(printed.contains("[true, true, true, true]"), "{printed}");
        }
    }
}

#[test]
fn sizes_that_data_gives_are_checked() {
    let of = |constant: &str, op: &str| {
        format!(
            "%x = graph.constant {constant}
             %made = graph.{op} %x, %sizes : tensor<*xi64>
             %y = graph.flatten %made {{axis = 0}} : tensor<*xi64>"
        )
    };
    let range = "%step = graph.reduce sum %sizes {axes = [0]} : tensor<i64>
                 %ten = graph.constant dense<10> : tensor<i64>
                 %y = graph.range %step, %ten, %step : tensor<*xi64>";
    let refusals = [
        stops(&of("dense<> : tensor<0xi64>", "reshape"), &[16, 1 << 30, 1 << 30]),
        stops(&of("dense<1> : tensor<1xi64>", "reshape"), &[-1, -1]),
        stops(&of("dense<1> : tensor<2x2x2xi64>", "tile"), &[1 << 21, 1 << 20, 1 << 20]),
        stops(&of("dense<1> : tensor<1xi64>", "broadcast"), &[1 << 22, 1 << 21, 1 << 21]),
        stops(range, &[0]),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn a_negative_number_of_copies_is_refused_even_of_nothing() {
    let body = "%x = graph.constant dense<> : tensor<0xi64>
                %y = graph.tile %x, %sizes : tensor<*xi64>";
    stops(body, &[-3]);
    let constant = body.replace("%sizes", "%count");
    let constant = format!("%count = graph.constant dense<-3> : tensor<1xi64>\n{constant}");
    assert!(stops(&constant, &[0]).contains("cannot make -3 copies"));
}

#[test]
fn each_inlined_call_has_its_own_sizes() {
    let text = "func.func private @count(%n: tensor<i64>) -> tensor<i64> {
          %one = graph.constant dense<1> : tensor<i64>
          %all = graph.range %one, %n, %one : tensor<?xi64>
          %sum = graph.reduce sum %all {axes = [0]} : tensor<i64>
          return %sum : tensor<i64>
        }
        func.func @main(%sizes: tensor<2xi64>) -> tensor<i64> {
          %least = graph.reduce min %sizes {axes = [0]} : tensor<i64>
          %most = graph.reduce max %sizes {axes = [0]} : tensor<i64>
          %a = call @count(%least) : (tensor<i64>) -> tensor<i64>
          %b = call @count(%most) : (tensor<i64>) -> tensor<i64>
          %y = graph.binary add %a, %b : tensor<i64>
          return %y : tensor<i64>
        }";
    gives(&outcome(OPT, text, "--infer-types --inline", &[]).unwrap(), &[3, 6], "[18]");
}

#[test]
fn a_new_weight_does_not_take_the_name_of_an_elided_one() {
    let numbers = Vec::from_iter((0..20).map(|it| it.to_string())).join(", ");
    let body = format!(
        "%elided = graph.constant dense_resource<new> : tensor<20xi64>
         %numbers = graph.constant dense<[{numbers}]> : tensor<20xi64>
         %new = graph.unary neg %numbers : tensor<20xi64>
         %sum = graph.binary add %new, %sizes : tensor<20xi64>
         %y = graph.binary mul %sum, %elided : tensor<*xi64>"
    );
    let refusal = outcome(RUN, &main_of(1, &body, "i64"), GIVEN, &[1]).unwrap_err();
    assert!(refusal.contains("weights::elided"), "{refusal}");
}

#[test]
fn a_weight_that_only_opaque_text_names_is_kept() {
    let text = r#""a.b"() {v = #a.c<dense_resource<w> : tensor<1xf32>>} : () -> ()
        {-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}"#;
    let printed = outcome(OPT, text, "--allow-unregistered-dialect --canonicalize", &[]).unwrap();
    assert!(printed.contains("0x040000000000803F"), "{printed}");
}

#[test]
fn any_byte_but_zero_is_true() {
    let body = "%flags = graph.constant dense_resource<flags> : tensor<3xi1>
                %y = graph.cast %flags {to = i32} : tensor<*xi32>";
    let bytes = r#"{-# dialect_resources: { builtin: { flags: "0x0100000002FF00" } } #-}"#;
    gives(&(main_of(0, body, "i32") + bytes), &[], "[1, 1, 0]");
}

#[test]
fn a_lowered_module_keeps_its_shapes_and_its_results() {
    let text = |extent| {
        format!(
            "func.func @main(%x: tensor<{extent}xf32>) -> tensor<*xf32> {{
               %sums = graph.softmax %x {{axis = 0}} : tensor<*xf32>
               %y = graph.unary neg %sums : tensor<*xf32>
               return %y : tensor<*xf32>
             }}"
        )
    };
    for stage in ["--lower-to=tloop", "--lower-to=vector"] {
        let [fixed, open] =
            ["4", "?"].map(|extent| outcome(OPT, &text(extent), stage, &[]).unwrap());
        for flags in ["--input-shape x=8", "--input-shape x=N"] {
            assert!(outcome(RUN, &fixed, flags, &[]).unwrap_err().contains("input::fixed"));
        }
        assert!(outcome(RUN, &fixed, "--output x", &[]).unwrap_err().contains("file::output"));
        assert!(outcome(RUN, &open, "--input-shape x=8", &[]).unwrap().contains("f32[8]"));
        assert!(
            outcome(OPT, &open, "--input-shape x=8", &[]).unwrap_err().contains("input::fixed")
        );
        outcome(OPT, &open, "--input-shape x=x_0,", &[]).unwrap();
    }
}

#[test]
fn a_merged_node_has_no_result_of_its_own() {
    let body = r#"%part = graph.unary abs %sizes : tensor<1xi64> loc("first")
                  %second = graph.unary neg %part : tensor<1xi64> loc(fused["first", "second"])
                  %y = graph.unary neg %second : tensor<*xi64> loc("third")"#;
    let cut =
        |node| outcome(RUN, &main_of(1, body, "i64"), &format!("{GIVEN} --output {node}"), &[7]);
    assert!(cut("first").unwrap_err().contains("file::output"));
    assert!(cut("second").unwrap().contains("[-7]"));
    assert!(cut("third").unwrap().contains("[7]"));
}
