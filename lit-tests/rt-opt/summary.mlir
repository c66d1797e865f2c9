// RUN: rt-opt %s --summary | FileCheck %s

// Both products of attention count: 2 * 4 * 8 * 16 * (32 + 64).
// CHECK: attention 1 - 98,304
func.func @main(%q: tensor<4x8x32xf32>, %k: tensor<4x16x32xf32>, %v: tensor<4x16x64xf32>) -> tensor<*xf32> {
  %y = graph.attention %q, %k, %v {scale = 1.0} : tensor<*xf32>
  return %y : tensor<*xf32>
}
