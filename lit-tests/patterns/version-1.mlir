// RUN: rt-opt %s --apply-patterns=%S/Inputs/version-1.patterns --verify-semantics | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK:         %[[QUARTER:.*]] = graph.constant dense<2.500000e-01> : tensor<f32>
// CHECK:         %scaled = graph.binary mul %x, %[[QUARTER]]
// CHECK:         graph.compare gt %scaled,
// CHECK:         %leaky = graph.select
// CHECK:         %turned = graph.transpose %leaky {perm = [2, 1, 0, 3]}
// CHECK:         %[[SHAPE:.*]] = graph.constant dense<[3, -1]>
// CHECK:         %flat = graph.reshape %turned, %[[SHAPE]] : tensor<3x8xf32>
// CHECK:         %[[W:.*]] = graph.unary neg %w
// CHECK:         %negated = graph.conv %x, %[[W]] {strides = [2, 2]}
// CHECK:         %joined = graph.concat %x, %leaky, %x, %x {axis = 1 : i64}
// CHECK:         %zero = graph.constant dense<0> : tensor<4xi32>
// CHECK:         %nothing = graph.constant dense<0> : tensor<6xi32>
// CHECK:         %first = graph.gather %i,
// CHECK:         return %flat, %negated, %joined, %x, %zero, %nothing, %first
func.func @main(%x: tensor<1x2x3x4xf32>, %w: tensor<2x2x1x1xf32>, %i: tensor<4xi32>)
    -> (tensor<3x8xf32>, tensor<1x2x2x2xf32>, tensor<1x8x3x4xf32>, tensor<1x2x3x4xf32>,
        tensor<4xi32>, tensor<6xi32>, tensor<1xi32>) {
  %once = graph.unary neg %x : tensor<1x2x3x4xf32>
  %twice = graph.unary neg %once : tensor<1x2x3x4xf32>
  %four = graph.constant dense<4.0> : tensor<f32>
  %scaled = graph.binary div %twice, %four : tensor<1x2x3x4xf32>
  %tenth = graph.constant dense<0.1> : tensor<f32>
  %small = graph.binary mul %scaled, %tenth : tensor<1x2x3x4xf32>
  %leaky = graph.binary max %scaled, %small : tensor<1x2x3x4xf32>
  %half = graph.transpose %leaky {perm = [1, 2, 0, 3]} : tensor<2x3x1x4xf32>
  %turned = graph.transpose %half {perm = [1, 0, 2, 3]} : tensor<3x2x1x4xf32>
  %flat = graph.flatten %turned {axis = 1} : tensor<3x8xf32>
  %ones = graph.constant dense<1> : tensor<2xi64>
  %tiled = graph.tile %flat, %ones : tensor<3x8xf32>

  %conv = graph.conv %x, %w {strides = [2, 2]} : tensor<1x2x2x2xf32>
  %negated = graph.unary neg %conv : tensor<1x2x2x2xf32>
  %pair = graph.concat %x, %leaky {axis = 1} : tensor<1x4x3x4xf32>
  %joined = graph.concat %pair, %x, %x {axis = 1} : tensor<1x8x3x4xf32>
  %peak = graph.reduce max %x {axes = [0], keep_dims = true} : tensor<1x2x3x4xf32>

  %zero = graph.binary sub %i, %i : tensor<4xi32>
  %padded = graph.pad %i, %ones {mode = "edge"} : tensor<6xi32>
  %none = graph.constant dense<0> : tensor<i32>
  %nothing = graph.binary mul %padded, %none : tensor<6xi32>
  %start = graph.constant dense<0> : tensor<1xi64>
  %end = graph.constant dense<1> : tensor<1xi64>
  %first = graph.slice %i, %start, %end : tensor<1xi32>
  return %tiled, %negated, %joined, %peak, %zero, %nothing, %first
    : tensor<3x8xf32>, tensor<1x2x2x2xf32>, tensor<1x8x3x4xf32>, tensor<1x2x3x4xf32>,
      tensor<4xi32>, tensor<6xi32>, tensor<1xi32>
}

// CHECK-LABEL: func.func @scalars
// CHECK:         %[[ONE:.*]] = arith.constant 1 : i32
// CHECK-NEXT:    %double = arith.shli %n, %[[ONE]] : i32
func.func @scalars(%n: i32) -> i32 {
  %two = arith.constant 2 : i32
  %double = arith.muli %n, %two : i32
  return %double : i32
}
