//! What each graph op computes, against values worked out from its documentation.

use rt_dialects::func;
use rt_ir::Result;
use rt_runtime::Tensor;

/// Runs `op` on the constants `%a`, `%b` and so on. Each is written `elements : shape and type`.
fn run(op: &str, operands: &[&str], result_type: &str) -> Result<Tensor> {
    let constant = |(name, operand): (char, &&str)| {
        let (elements, ty) = operand.split_once(" : ").unwrap();
        format!("%{name} = graph.constant dense<{elements}> : tensor<{ty}>\n")
    };
    let constants: String = ('a'..).zip(operands).map(constant).collect();
    let ty = format!("tensor<{result_type}>");
    let text = format!(
        "func.func @main() -> {ty} {{\n{constants}%r = graph.{op} : {ty}\nreturn %r : {ty}\n}}"
    );
    let module = rt_parser::parse_str(&text, &rt_dialects::registry()).unwrap();
    Ok(func::interpret(&module, &[])?.remove(0))
}

#[track_caller]
fn check(op: &str, operands: &[&str], expected: &str) {
    let ty = expected.split_once(" : ").unwrap().1;
    let expected = run("concat %a {axis = 0}", &[expected], ty).unwrap();
    let actual = run(op, operands, ty).unwrap();
    assert_eq!((actual.shape(), &actual.data()[..]), (expected.shape(), &expected.data()[..]));
}

#[test]
fn integer_division_rounds_as_its_kind_says() {
    let operands = ["[-7, 7, -9, 5, 1152921504606846979] : 5xi64", "[2, -4, -5, 0, 2] : 5xi64"];
    check("binary div %a, %b", &operands, "[-3, -1, 1, 0, 576460752303423489] : 5xi64");
    check("binary floor_div %a, %b", &operands, "[-4, -2, 1, 0, 576460752303423489] : 5xi64");
    check("binary rem %a, %b", &operands, "[-1, 3, -4, 0, 1] : 5xi64");
    check("binary mod %a, %b", &operands, "[1, -1, -4, 0, 1] : 5xi64");
}

#[test]
fn integers_wrap_and_keep_their_signedness() {
    check("binary add %a, %b", &["[127, -128] : 2xi8", "[1, -1] : 2xi8"], "[-128, 127] : 2xi8");
    check("binary max %a, %b", &["[200] : 1xui8", "[100] : 1xui8"], "[200] : 1xui8");
    check("binary shr %a, %b", &["[-8, -8, 8] : 3xi8", "[1, 8, -1] : 3xi8"], "[-4, -1, 0] : 3xi8");
    check("binary shl %a, %b", &["[129, 1] : 2xui8", "[1, 8] : 2xui8"], "[2, 0] : 2xui8");
    check(
        "binary pow %a, %b",
        &["[3, 2, -1] : 3xi32", "[4, -1, -3] : 3xi32"],
        "[81, 0, -1] : 3xi32",
    );
    check("unary not %a", &["[0, 5] : 2xui8"], "[255, 250] : 2xui8");
    check("unary not %a", &["[true, false] : 2xi1"], "[false, true] : 2xi1");
}

#[test]
fn floats_round_to_even_and_keep_nan() {
    check("unary round %a", &["[0.5, 1.5, -2.5] : 3xf16"], "[0.0, 2.0, -2.0] : 3xf16");
    check(
        "binary mod %a, %b",
        &["[-7.0, 7.0] : 2xf32", "[2.0, -4.0] : 2xf32"],
        "[1.0, -1.0] : 2xf32",
    );
    check("unary softplus %a", &["[1000.0] : 1xf64"], "[1000.0] : 1xf64");
    let outside = run("unary acosh %a", &["[-6.0e4] : 1xf32"], "1xf32").unwrap();
    assert!(outside.elements::<f32>()[0].is_nan());
    let with_nan = ["[0x7FC00000, 1.0] : 2xf32", "[1.0] : 1xf32"];
    check("binary max %a, %b", &with_nan, "[0x7FC00000, 1.0] : 2xf32");
    check("compare ne %a, %b", &with_nan, "[true, false] : 2xi1");
    check("compare ge %a, %b", &with_nan, "[false, true] : 2xi1");
}

#[test]
fn casts_truncate_and_wrap() {
    check("cast %a {to = i32}", &["[-1.9, 2.9] : 2xf32"], "[-1, 2] : 2xi32");
    check("cast %a {to = ui8}", &["[-1, 257] : 2xi32"], "[255, 1] : 2xui8");
    check("cast %a {to = i1}", &["[0.0, 0.25] : 2xbf16"], "[false, true] : 2xi1");
    check("cast %a {to = f32}", &["[18446744073709551615] : 1xui64"], "[0x5F800000] : 1xf32");
}

#[test]
fn operands_broadcast_both_ways() {
    let operands = ["[[true], [false]] : 2x1xi1", "[1, 2] : 2xi16", "9 : i16"];
    check("select %a, %b, %c", &operands, "[[1, 2], [9, 9]] : 2x2xi16");
    check(
        "broadcast %a, %b",
        &["[[1], [2]] : 2x1xi8", "[1, 2] : 2xi64"],
        "[[1, 1], [2, 2]] : 2x2xi8",
    );
}

#[test]
fn convolutions() {
    let row = ["[[[1, 2, 3, 4]]] : 1x1x4xi32", "[[[1, 10, 100]]] : 1x1x3xi32"];
    check("conv %a, %b", &row, "[[[321, 432]]] : 1x1x2xi32");
    check(
        "conv %a, %b {padding = \"same_upper\", strides = [2]}",
        &row,
        "[[[321, 43]]] : 1x1x2xi32",
    );
    check(
        "conv %a, %b {padding = \"same_lower\", strides = [2]}",
        &row,
        "[[[210, 432]]] : 1x1x2xi32",
    );
    check("conv %a, %b {dilations = [2], pads = [1, 1]}", &row, "[[[420, 31]]] : 1x1x2xi32");

    let grouped = [
        "[[[1.0], [2.0]]] : 1x2x1xf32",
        "[[[3.0]], [[4.0]], [[5.0]], [[6.0]]] : 4x1x1xf32",
        "0.5 : 4xf32",
    ];
    check("conv %a, %b, %c {groups = 2}", &grouped, "[[[3.5], [4.5], [10.5], [12.5]]] : 1x4x1xf32");
}

#[test]
fn transposed_convolutions() {
    let row = ["[[[1, 2]]] : 1x1x2xi32", "[[[1, 10, 100]]] : 1x1x3xi32"];
    check("conv_transpose %a, %b {strides = [2]}", &row, "[[[1, 10, 102, 20, 200]]] : 1x1x5xi32");
    let same = "conv_transpose %a, %b {strides = [2], padding = \"same_upper\"}";
    check(same, &row, "[[[1, 10, 102, 20]]] : 1x1x4xi32");
    let longer = "conv_transpose %a, %b {strides = [2], output_shape = [6]}";
    check(longer, &row, "[[[1, 10, 102, 20, 200, 0]]] : 1x1x6xi32");

    let grouped = ["[[[1], [2]]] : 1x2x1xi32", "[[[3], [4]], [[5], [6]]] : 2x2x1xi32"];
    check("conv_transpose %a, %b {groups = 2}", &grouped, "[[[3], [4], [10], [12]]] : 1x4x1xi32");
}

#[test]
fn poolings() {
    let negative = ["[[[-3, -1, -4, -6, -5, -9, -2]]] : 1x1x7xi8"];
    let ceiled = "{kernel = [2], strides = [2], pads = [1, 1], ceil_mode = true}";
    check(&format!("max_pool %a {ceiled}"), &negative, "[[[-3, -1, -5, -2]]] : 1x1x4xi8");

    let row = ["[[[3.0, 6.0, 9.0, 12.0]]] : 1x1x4xf32"];
    let window = "kernel = [3], strides = [2], pads = [1, 1], ceil_mode = true";
    check(&format!("avg_pool %a {{{window}}}"), &row, "[[[4.5, 9.0, 12.0]]] : 1x1x3xf32");
    let counting = format!("avg_pool %a {{{window}, count_padding = true}}");
    check(&counting, &row, "[[[3.0, 9.0, 6.0]]] : 1x1x3xf32");
}

#[test]
fn matrix_products() {
    let (matrix, vector) = ("[[1, 2], [3, 4]] : 2x2xi64", "[1, 10] : 2xi64");
    check("matmul %a, %b", &[matrix, vector], "[21, 43] : 2xi64");
    check("matmul %a, %b", &[vector, matrix], "[31, 42] : 2xi64");
    let batch = "[[[1, 0]], [[0, 1]]] : 2x1x2xi64";
    check("matmul %a, %b", &[batch, matrix], "[[[1, 2]], [[3, 4]]] : 2x1x2xi64");
    check("matmul %a, %b", &[" : 1x0xf32", " : 0x2xf32"], "0.0 : 1x2xf32");
}

#[test]
fn normalisations() {
    let statistics = ["[2.0, -1.0] : 2xf32", "10.0 : 2xf32", "1.0 : 2xf32", "3.0 : 2xf32"];
    let operands = [&["[[3.0, 5.0]] : 1x2xf32"], &statistics[..]].concat();
    let op = "batch_norm %a, %b, %c, %d, %e {axis = -1, epsilon = 1.0}";
    check(op, &operands, "[[12.0, 8.0]] : 1x2xf32");
    let scores = ["[[1000.0, 0.0], [1000.0, -1000.0]] : 2x2xf32"];
    check("softmax %a {axis = 0}", &scores, "[[0.5, 1.0], [0.5, 0.0]] : 2x2xf32");
    let infinite = ["[0x7F800000, 1.0] : 2xf32"];
    let logs = run("softmax %a {axis = 0, log = true}", &infinite, "2xf32").unwrap();
    assert!(logs.elements::<f32>().iter().all(|it| it.is_nan()));
}

#[test]
fn reductions() {
    let table = ["[[1, 5, 5], [-4, 2, -6]] : 2x3xi32"];
    check("reduce sum %a {axes = [0]}", &table, "[-3, 7, -1] : 3xi32");
    check("reduce mean %a {axes = [0], except = true}", &table, "[3, -2] : 2xi32");
    check("reduce mean %a {axes = [1]}", &["4611686018427387904 : 1x4xi64"], "0 : 1xi64");
    check("reduce prod %a {except = true, keep_dims = true}", &table, "1200 : 1x1xi32");
    check("reduce max %a {axes = [1]}", &[" : 1x0xi8"], "-128 : 1xi8");
    check("arg_reduce max %a {axis = 1}", &table, "[1, 1] : 2xi64");
    check("arg_reduce max %a {axis = 1, last = true}", &table, "[2, 1] : 2xi64");
}

#[test]
fn rearrangements() {
    let table = "[[1, 2, 3], [4, 5, 6]] : 2x3xi8";
    check("transpose %a", &[table], "[[1, 4], [2, 5], [3, 6]] : 3x2xi8");
    check("shape %a", &[table], "[2, 3] : 2xi64");
    let (op, shape) = ("reshape %a, %b {copy_zeros = true}", "[0, 1, -1] : 3xi64");
    check(op, &[table, shape], "[[[1, 2, 3]], [[4, 5, 6]]] : 2x1x3xi8");
    check("tile %a, %b", &["[1, 2] : 2xi8", "2 : 1xi64"], "[1, 2, 1, 2] : 4xi8");
    check(
        "concat %a, %b {axis = 1}",
        &[table, "0 : 2x1xi8"],
        "[[1, 2, 3, 0], [4, 5, 6, 0]] : 2x4xi8",
    );
    check("gather %a, %b {axis = 1}", &[table, "[-1, 0] : 2xi32"], "[[3, 1], [6, 4]] : 2x2xi8");
    check(
        "range %a, %b, %c",
        &["1.0 : f32", "-0.1 : f32", "-0.5 : f32"],
        "[1.0, 0.5, 0.0] : 3xf32",
    );
}

#[test]
fn slices_clamp_their_bounds() {
    let slice = |start: i64, end: i64, step: i64, expected| {
        let (start, end) = (format!("{start} : 1xi64"), format!("{end} : 1xi64"));
        let op = format!("slice %a, %b, %c {{steps = [{step}]}}");
        check(&op, &["[0, 1, 2, 3, 4] : 5xi8", &start, &end], expected);
    };
    slice(1, i64::MAX, 3, "[1, 4] : 2xi8");
    slice(-99, -3, 1, "[0, 1] : 2xi8");
    slice(-1, i64::MIN, -2, "[4, 2, 0] : 3xi8");
    slice(99, 2, -1, "[4, 3] : 2xi8");
    slice(-1, -1, -1, " : 0xi8");
    slice(2, 4, i64::MAX, "[2] : 1xi8");
}

#[test]
fn pads() {
    let pad = |mode: &str, expected| {
        check(
            &format!("pad %a, %b {{mode = \"{mode}\"}}"),
            &["[1, 2, 3] : 3xi8", "[3, 1] : 2xi64"],
            expected,
        );
    };
    pad("constant", "[0, 0, 0, 1, 2, 3, 0] : 7xi8");
    pad("reflect", "[2, 3, 2, 1, 2, 3, 2] : 7xi8");
    pad("symmetric", "[3, 2, 1, 1, 2, 3, 3] : 7xi8");
    pad("edge", "[1, 1, 1, 1, 2, 3, 3] : 7xi8");
    pad("wrap", "[1, 2, 3, 1, 2, 3, 1] : 7xi8");
    check("pad %a, %b, %c", &["[1, 2, 3] : 3xi8", "[-2, 1] : 2xi64", "7 : i8"], "[3, 7] : 2xi8");
}

#[test]
fn what_only_a_run_can_find_is_an_error() {
    let outside = run("gather %a, %b {axis = 0}", &["0 : 3xi8", "3 : 100xi64"], "100xi8");
    assert_eq!(
        outside.unwrap_err().message(),
        "gather `%r` indexes axis 0 of constant `a`, whose size is 3, with 3 at [0] of the indices"
    );
    let empty = run("gather %a, %b {axis = 0}", &["0 : 3x0xi8", "3 : 100xi64"], "100x0xi8");
    assert!(empty.unwrap_err().message().contains("whose size is 3, with 3 at [0]"));
    let empty =
        run("scatter add %a, %b, %c", &["0 : 3x0xi8", "-4 : 1xi64", "0 : 1x0xi8"], "3x0xi8");
    assert!(empty.unwrap_err().message().contains("whose size is 3, with -4 at [0]"));
    let huge = run("broadcast %a, %b", &["0 : i8", "4000000000 : 3xi64"], "?x?x?xi8");
    assert!(huge.unwrap_err().message().starts_with("the interpreter cannot hold"));
}
