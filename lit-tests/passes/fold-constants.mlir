// RUN: rt-opt %s --fold-constants='max-elements=8' | FileCheck %s
// RUN: rt-opt %s --fold-constants='max-elements=8' --remarks-filter-missed=fold-constants -o %t 2>&1 | FileCheck %s --check-prefix=REMARK

// The types in between need not be known.
// CHECK-LABEL: @chain
// CHECK-NEXT: %sum = graph.constant dense<{{\[\[}}2, 6], [4, 8]]> : tensor<2x2xi32>
// CHECK-NEXT: graph.binary mul %x, %sum
func.func @chain(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %w = graph.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %turned = graph.transpose %w : tensor<*xi32>
  %sum = graph.binary add %turned, %turned : tensor<*xi32>
  %y = graph.binary mul %x, %sum : tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}

// CHECK-LABEL: @extents
// CHECK: %batch = graph.gather
// CHECK: %width = graph.constant dense<3> : tensor<i64>
func.func @extents(%x: tensor<?x3xf32> {test.shape = array<i64: 5, 3>}) -> (tensor<i64>, tensor<i64>) {
  %zero = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %shape = graph.shape %x : tensor<2xi64>
  %batch = graph.gather %shape, %zero {axis = 0} : tensor<i64>
  %width = graph.gather %shape, %one {axis = 0} : tensor<i64>
  return %batch, %width : tensor<i64>, tensor<i64>
}

// The limit is on growth: a result may always be as large as its operands.
// CHECK-LABEL: @limit
// CHECK: %grown = graph.broadcast
// CHECK-NEXT: %negated = graph.constant
// REMARK: `graph.broadcast` of constants stays: it involves 9 elements
func.func @limit() -> (tensor<9xi8>, tensor<9xi8>) {
  %one = graph.constant dense<1> : tensor<i8>
  %nine = graph.constant dense<9> : tensor<1xi64>
  %grown = graph.broadcast %one, %nine : tensor<9xi8>
  %large = graph.constant dense<[1, 2, 3, 4, 5, 6, 7, 8, 9]> : tensor<9xi8>
  %negated = graph.unary neg %large : tensor<9xi8>
  return %grown, %negated : tensor<9xi8>, tensor<9xi8>
}

// CHECK-LABEL: @large_transposed_weight
// CHECK: %turned = graph.transpose
// REMARK: `graph.transpose` of constants stays: a matrix product reads the weight as it is stored
func.func @large_transposed_weight(%x: tensor<1x3xi32>) -> tensor<1x3xi32> {
  %w = graph.constant dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]> : tensor<3x3xi32>
  %turned = graph.transpose %w : tensor<3x3xi32>
  %y = graph.matmul %x, %turned : tensor<1x3xi32>
  return %y : tensor<1x3xi32>
}

// CHECK-LABEL: @scalars
// CHECK-NEXT: %root = arith.constant 1.5{{.*}} : f32
func.func @scalars() -> f32 {
  %square = arith.constant 2.25 : f32
  %root = math.sqrt %square : f32
  return %root : f32
}
