// RUN: rt-opt %s --split-input-file --infer-types --lower-graph-to-tloop --fuse | FileCheck %s
// RUN: rt-opt %s --split-input-file --infer-types --lower-graph-to-tloop --fuse \
// RUN:   --remarks-filter-missed=fuse -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY

// CHECK-LABEL: func.func @epilogue
// CHECK:         tloop.nest
// CHECK:           tloop.reduce add
// CHECK:           tloop.read %skip
// CHECK:           math.tanh
// CHECK-NOT:     tloop.nest
func.func @epilogue(%x: tensor<4x8xf32>, %w: tensor<8x6xf32>, %skip: tensor<4x6xf32>) -> tensor<*xf32> {
  %product = graph.matmul %x, %w : tensor<*xf32>
  %sum = graph.binary add %product, %skip : tensor<*xf32>
  %y = graph.unary tanh %sum : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @views_become_indices
// CHECK:         tloop.nest (%[[I:.+]] < 4, %[[J:.+]] < 6) outs(%[[OUT:.+]] : tensor<1x24xf32>)
// CHECK:           tloop.reduce add (%[[K:.+]] < 8)
// CHECK-NEXT:        tloop.read %x[%[[K]], %[[I]]]
// CHECK:           tloop.write %{{.+}}, %[[OUT]][0, 6*%[[I]] + %[[J]]]
// CHECK-NOT:     tloop.nest
func.func @views_become_indices(%x: tensor<8x4xf32>, %w: tensor<8x6xf32>) -> tensor<*xf32> {
  %rows = graph.transpose %x : tensor<*xf32>
  %product = graph.matmul %rows, %w : tensor<*xf32>
  %y = graph.flatten %product {axis = 0} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @no_repeated_arithmetic
// CHECK:         tloop.nest
// CHECK:           math.exp
// CHECK:         tloop.nest
// CHECK-NOT:       math.exp
// WHY: each element would be computed several times
func.func @no_repeated_arithmetic(%x: tensor<4x8xf32>, %w: tensor<8x6xf32>) -> tensor<*xf32> {
  %powers = graph.unary exp %x : tensor<*xf32>
  %y = graph.matmul %powers, %w : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL:   func.func @shared_result
// CHECK-COUNT-2:   tloop.nest
// WHY: something else uses the tensor too
func.func @shared_result(%x: tensor<4x8xf32>, %w: tensor<8x6xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %product = graph.matmul %x, %w : tensor<*xf32>
  %y = graph.unary relu %product : tensor<*xf32>
  return %product, %y : tensor<*xf32>, tensor<*xf32>
}
