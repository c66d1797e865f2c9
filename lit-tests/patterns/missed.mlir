// RUN: rt-opt %s --apply-patterns=%S/Inputs/version-1.patterns --remarks-filter-missed=patterns \
// RUN:   --split-input-file --verify-diagnostics --mlir-pass-statistics -o %t 2>&1 | FileCheck %s

// CHECK:     apply-patterns
// CHECK-NOT: {{double_negation|numbers|list_attributes|defaults_and_shapes}}

func.func @other_op(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-note @+1 {{stopped at this}}
  %a = graph.unary abs %x : tensor<2xf32>
  // expected-remark @+2 {{`double_negation` does not match: that is a `graph.unary abs`}}
  // expected-remark @+1 {{`the_rest` does not match: that is a `graph.unary abs`}}
  %y = graph.unary neg %a : tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

func.func @other_value(%a: tensor<2xi32>, %b: tensor<2xi32>, %x: tensor<2xf32>) -> (tensor<2xi32>, tensor<2xf32>) {
  // expected-remark @+1 {{`%x` already stands for something else}}
  %y = graph.binary sub %a, %b : tensor<2xi32>
  // expected-remark @+1 {{the type is tensor<2xf32>}}
  %z = graph.binary sub %x, %x : tensor<2xf32>
  return %y, %z : tensor<2xi32>, tensor<2xf32>
}

// -----

func.func @constraints(%x: tensor<1xf32>) -> (tensor<1xf32>, tensor<2xf32>, tensor<3xf32>) {
  // expected-remark @+1 {{`is_constant(%c)` is false}}
  %a = graph.binary div %x, %x : tensor<1xf32>
  %two = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>
  // expected-remark @+1 {{that constant does not hold just one number}}
  %b = graph.binary div %x, %two : tensor<2xf32>
  %wide = graph.constant dense<2.0> : tensor<3xf32>
  // expected-remark @+1 {{its replacement would be a tensor<1xf32>, not a tensor<3xf32>}}
  %c = graph.binary div %x, %wide : tensor<3xf32>
  return %a, %b, %c : tensor<1xf32>, tensor<2xf32>, tensor<3xf32>
}

// -----

func.func @attributes(%x: tensor<1x2xf32>) -> (tensor<1x1xf32>, tensor<1x1xf32>) {
  // expected-remark @+1 {{that op has `except = true`; name it}}
  %a = graph.reduce max %x {axes = [0], keep_dims = true, except = true} : tensor<1x1xf32>
  // expected-remark @+1 {{`shape(%x)[$axis]` is 2}}
  %b = graph.reduce max %x {axes = [1], keep_dims = true} : tensor<1x1xf32>
  return %a, %b : tensor<1x1xf32>, tensor<1x1xf32>
}

// -----

func.func @symbolic(%x: tensor<?xf32, #graph.dims<N>>) -> tensor<1xf32> {
  // expected-remark @+1 {{only a run can tell the extent N}}
  %y = graph.reduce max %x {axes = [0], keep_dims = true} : tensor<1xf32>
  return %y : tensor<1xf32>
}
