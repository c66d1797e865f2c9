// RUN: rt-opt %s --apply-patterns=%S/simplify.patterns --verify-semantics | FileCheck %s
// A carriage return ends a line, and so a comment, too.
// RUN: tr '\n' '\r' < %S/simplify.patterns > %t.patterns
// RUN: rt-opt %s --apply-patterns=%t.patterns | FileCheck %s

// CHECK:      %[[POOLED:.*]] = graph.max_pool %x {kernel = [2, 2], strides = [2, 2]}
// CHECK-NEXT: %pooled = graph.unary relu %[[POOLED]]
// CHECK-NEXT: %[[QUARTER:.*]] = graph.constant dense<2.500000e-01>
// CHECK-NEXT: %y = graph.binary mul %pooled, %[[QUARTER]]
func.func @main(%x: tensor<1x2x8x8xf32>) -> tensor<1x2x4x4xf32> {
  %zero = graph.constant dense<0.0> : tensor<f32>
  %active = graph.binary max %x, %zero : tensor<1x2x8x8xf32>
  %pooled = graph.max_pool %active {kernel = [2, 2], strides = [2, 2]} : tensor<1x2x4x4xf32>
  %four = graph.constant dense<4.0> : tensor<f32>
  %y = graph.binary div %pooled, %four : tensor<1x2x4x4xf32>
  return %y : tensor<1x2x4x4xf32>
}
