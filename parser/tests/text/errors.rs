//! What the parser and the verifier say of bad text.

use rt_ir::Source;

use crate::read;

fn errors(text: &str) -> String {
    let source = Source::new("test.mlir", text);
    let errors = read(text).err().unwrap_or_else(|| panic!("accepted {text}"));
    errors.iter().map(|error| error.render(Some(&source), false)).collect()
}

/// The errors of an op for each line of `attributes`.
fn attribute_errors(attributes: &str) -> String {
    let each = attributes.lines().map(str::trim).filter(|line| !line.is_empty());
    each.map(|attribute| errors(&format!("\"t.op\"() {{a = {attribute}}} : () -> ()"))).collect()
}

#[test]
fn one_run_reports_each_fault_and_no_echo() {
    insta::assert_snapshot!(errors(
        r#"func.func @first(%x: f32, %count: i32) -> f32 {
  %a = arith.addf %x %x : f32
  %b = arith.mulf %a, %a : f32
  %c = arith.addi %cuont, %count : i32
  %d = arith.addf %x, %count : f32
  %e = arith.negf %x
  %f = arith.adf %x, %e : f32
  %g = linalg.generic {a = 1} ins(%x) {
  ^bb0(%in: f32):
    linalg.yield %in : f32
  } -> f32
  %b = arith.subf %f, %g : f32
  cf.br ^nowhere
}
func.func @second(%x: tensr<4xf32>) {
  return
}
func.func @third(%x: tensor<1x1x4xf32>) {
  %y = graph.max_pool %x {kernel = [2], stride = [2]} : tensor<*xf32>
  %p, %q = "test.op"() : () -> i1
  "test.op"(%x) : () -> ()
  return
"#
    ));
}

#[test]
fn bad_types() {
    insta::assert_snapshot!(attribute_errors(
        "tensor<Nx3xf32>
         tensor<2x3f32>
         tensor<99999999999999999999xf32>
         tensor<2xtensor<2xf32>>
         tensor<4xf32, #graph.dims<N>>
         vector<?xf32>
         memref<4xf32, strided<[1, 1]>>
         i99999999
         !missing
         !test.open<(>"
    ));
}

#[test]
fn bad_attributes() {
    insta::assert_snapshot!(attribute_errors(
        r#"256 : i8
           -1 : ui8
           1 : f32
           1.5 : i32
           0x1FFFF : f16
           "\q"
           "open
           “curly”
           1, a = 2
           dense<[[1, 2], [3]]> : tensor<2x2xi8>
           dense<1> : tensor<?xi8>
           dense<"0x010203"> : tensor<2xi8>
           sparse<[[2]], [1]> : tensor<2xi8>
           affine_map<(i, j) -> (i * j)>
           affine_map<(i) -> (k)>
           #graph.dims<N floordiv 0>
           dens<1> : tensor<i8>"#
    ));
}

#[test]
fn bad_resources() {
    let section =
        |value: &str| errors(&format!("{{-# dialect_resources: {{ builtin: {{ w: {value}"));
    insta::assert_snapshot!(
        [r#""0x0400000001Z2" } } #-}"#, r#""0x0300000001" } } #-}"#, r#""0x04000000AB"#]
            .map(section)
            .concat()
    );
}

#[test]
fn the_verifier_reports_each_fault() {
    insta::assert_snapshot!(errors(
        r#"%outer = "test.op"() : () -> i1
func.func @order() {
  "test.use"(%late) : (i1) -> ()
  %late = "test.op"() : () -> i1
  return
}
func.func @branches(%c: i1) {
  cf.cond_br %c, ^left, ^join
^left:
  %x = "test.op"() : () -> i1
  cf.br ^join
^join:
  "test.use"(%x) : (i1) -> ()
  return
}
func.func @isolated() -> i1 {
  return %outer : i1
}
func.func @unended() {
  %zero = arith.constant 0 : i1
}
func.func @order() {
  return
  return
}
"test.loop"() ({
^entry:
  "test.branch"()[^entry] : () -> ()
}) : () -> ()
"#
    ));
}
