// RUN: rt-opt %s --apply-patterns=%examples/patterns/simplify.patterns --split-input-file \
// RUN:   --remarks-filter-missed=patterns 2>&1 | FileCheck %s

// CHECK: a constant may broadcast here
// CHECK: a constant may broadcast here
// CHECK: f16 cannot hold
// CHECK-NOT: graph.unary relu

func.func @main(%x: tensor<?xf32>) -> tensor<4xf32> {
  %z = graph.constant dense<0.0> : tensor<4xf32>
  %m = graph.binary max %x, %z : tensor<4xf32>
  return %m : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<*xf32> {
  %z = graph.constant dense<0.0> : tensor<3x4xf32>
  %m = graph.binary max %x, %z : tensor<*xf32>
  %y = graph.reduce sum %m {axes = [0]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func @main(%x: tensor<2xf16>) -> tensor<2xf16> {
  %z = graph.constant dense<1.0e-5> : tensor<f16>
  %s = graph.constant dense<1.0e-2> : tensor<f16>
  %a = graph.binary mul %x, %s : tensor<2xf16>
  %m = graph.binary div %a, %z : tensor<2xf16>
  return %m : tensor<2xf16>
}
