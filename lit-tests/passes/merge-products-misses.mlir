// RUN: rt-opt %s --merge-products --split-input-file | FileCheck %s

// One of these must fail when it runs, so their weights cannot be joined.
// CHECK-LABEL: @main
// CHECK-COUNT-2: graph.matmul
func.func @main(%x: tensor<1x?xf32>) -> tensor<*xf32> {
  %w1 = graph.constant dense<1.0> : tensor<3x2xf32>
  %w2 = graph.constant dense<2.0> : tensor<4x2xf32>
  %a = graph.matmul %x, %w1 : tensor<*xf32>
  %b = graph.matmul %x, %w2 : tensor<*xf32>
  %s = graph.binary add %a, %b : tensor<*xf32>
  return %s : tensor<*xf32>
}

// -----

// The slices have the types of the products, which `return` insists on.
// CHECK-LABEL: @main
// CHECK-COUNT-2: graph.slice {{.*}} : tensor<*xf32>
func.func @main(%x: tensor<1x4xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %w1 = graph.constant dense<1.0> : tensor<4x2xf32>
  %w2 = graph.constant dense<2.0> : tensor<4x2xf32>
  %a = graph.matmul %x, %w1 : tensor<*xf32>
  %b = graph.matmul %x, %w2 : tensor<*xf32>
  return %a, %b : tensor<*xf32>, tensor<*xf32>
}
