// RUN: rt-opt %s --split-input-file --lower-graph-to-tloop --fuse | FileCheck %s

// Attention is one nest, and its scores are scratch.
// CHECK-LABEL: @main
// CHECK-NEXT:    %y = tloop.nest
// CHECK:           tloop.scratch : tensor<32x16xf32>
// CHECK-NOT:     tloop.nest
func.func @main(%q: tensor<16x4xf32>, %k: tensor<32x4xf32>, %v: tensor<32x8xf32>) -> tensor<16x8xf32> {
  %y = graph.attention %q, %k, %v {scale = 0.5} : tensor<16x8xf32>
  return %y : tensor<16x8xf32>
}

// -----

// The centred input is never stored.
// CHECK-LABEL: @main
// CHECK-NOT: tloop.nest {{.*}} tensor<4x8xf32>
// CHECK: %y = tloop.nest {{.*}} tensor<4x8xf32>
func.func @main(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = graph.normalize %x {axes = [1], epsilon = 1.0e-5} : tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}
