// RUN: rt-opt %s --split-input-file --verify-roundtrip --convert-to-graph --verify-semantics | FileCheck %s

// A product is found by its maps, whatever the order of its loops.
// CHECK-LABEL: @main(%a
// CHECK: graph.matmul
// CHECK-NOT: linalg
func.func @main(%a: tensor<5x3xf32>, %b: tensor<4x5xf32>, %c: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = linalg.generic {
    indexing_maps = [affine_map<(k, j, i) -> (k, i)>, affine_map<(k, j, i) -> (j, k)>, affine_map<(k, j, i) -> (i, j)>],
    iterator_types = ["reduction", "parallel", "parallel"]
  } ins(%a, %b : tensor<5x3xf32>, tensor<4x5xf32>) outs(%c : tensor<3x4xf32>) {
  ^bb0(%x: f32, %w: f32, %total: f32):
    %product = arith.mulf %x, %w : f32
    %next = arith.addf %total, %product : f32
    linalg.yield %next : f32
  } -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// -----

// The image has room for more windows than the result takes.
// CHECK-LABEL: @main(%image
// CHECK: graph.conv {{.*}}dilations = [1, 2], groups = 2 : i64, strides = [2, 1]
// CHECK: graph.slice
func.func @main(%image: tensor<1x2x3x9x9xf32>, %w: tensor<2x4x3x2x2xf32>, %c: tensor<1x2x4x3x7xf32>) -> tensor<1x2x4x3x7xf32> {
  %y = linalg.conv_2d_ngchw_gfchw {strides = dense<[2, 1]> : vector<2xi64>, dilations = dense<[1, 2]> : vector<2xi64>}
    ins(%image, %w : tensor<1x2x3x9x9xf32>, tensor<2x4x3x2x2xf32>) outs(%c : tensor<1x2x4x3x7xf32>) -> tensor<1x2x4x3x7xf32>
  return %y : tensor<1x2x4x3x7xf32>
}

// -----

// A broadcast is not made for an op that broadcasts anyway.
// CHECK-LABEL: @main(%x
// CHECK-NOT: graph.broadcast
// CHECK: graph.binary add
// CHECK: graph.reduce max
func.func @main(%x: tensor<4x6xf32>, %bias: tensor<6xf32>, %low: tensor<4xf32>) -> tensor<4xf32> {
  %wide = linalg.broadcast ins(%bias : tensor<6xf32>) outs(%x : tensor<4x6xf32>) dimensions = [0]
  %sum = linalg.map { arith.addf } ins(%x, %wide : tensor<4x6xf32>, tensor<4x6xf32>) outs(%x : tensor<4x6xf32>)
  %y = linalg.reduce { arith.maximumf } ins(%sum : tensor<4x6xf32>) outs(%low : tensor<4xf32>) dimensions = [1]
  return %y : tensor<4xf32>
}

// -----

// A recurrence has an order, so it stays a nest. What it captures becomes an input.
// CHECK-LABEL: @main(%terms
// CHECK: linalg.generic {{.*}} attrs = {rt.nest}
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.constant 5.0
func.func @main(%terms: tensor<3x7xf32>, %first: tensor<3xf32>) -> tensor<3xf32> {
  %half = arith.constant 0.5 : f32
  %y = linalg.generic {
    indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%terms : tensor<3x7xf32>) outs(%first : tensor<3xf32>) {
  ^bb0(%x: f32, %state: f32):
    %decayed = arith.mulf %state, %half : f32
    %next = arith.addf %decayed, %x : f32
    linalg.yield %next : f32
  } -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

// Signless integers take their sign from each op.
// CHECK-LABEL: @main(%p
// CHECK: graph.binary div {{.*}}xui8>
func.func @main(%p: tensor<9xi8>, %q: tensor<9xi8>) -> tensor<9xi8> {
  %y = linalg.map ins(%p, %q : tensor<9xi8>, tensor<9xi8>) outs(%p : tensor<9xi8>) (%a: i8, %b: i8, %old: i8) {
    %negative = arith.subi %b, %a : i8
    %quotient = arith.divui %negative, %b : i8
    %is_below = arith.cmpi ult, %negative, %a : i8
    %mask = arith.extsi %is_below : i1 to i8
    %mixed = arith.xori %quotient, %mask : i8
    %rounded = arith.ceildivsi %mixed, %a : i8
    linalg.yield %rounded : i8
  }
  return %y : tensor<9xi8>
}
