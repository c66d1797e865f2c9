// RUN: rt-opt %s --lower-to=graph --split-input-file | FileCheck %s

// The zeros enlarge the batch, so this is no guard of attention's weights.
// CHECK-LABEL: @main
// CHECK-NOT: graph.attention
// CHECK: graph.select
func.func @main(%q: tensor<1x2x2xf32>, %k: tensor<1x2x3xf32>, %v: tensor<1x2x3x2xf32>) -> tensor<1x2x2x2xf32> {
  %z = graph.constant dense<0.0> : tensor<2x2x3xf32>
  %sh = graph.constant dense<[1,2,2,3]> : tensor<4xi64>
  %s = graph.matmul %q, %k : tensor<1x2x3xf32>
  %w = graph.softmax %s {axis = -1} : tensor<1x2x3xf32>
  %n = graph.unary is_nan %w : tensor<1x2x3xi1>
  %g = graph.select %n, %z, %w : tensor<2x2x3xf32>
  %r = graph.reshape %g, %sh : tensor<1x2x2x3xf32>
  %y = graph.matmul %r, %v : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// -----

// A window of nothing but padding gives minus infinity, which no code stands for.
// CHECK-LABEL: @main
// CHECK: graph.max_pool {{.*}}xf32>
func.func @main(%x: tensor<1x1x2x2xui8>) -> tensor<*xf32> {
  %s = graph.constant dense<0.5> : tensor<f32>
  %w = graph.constant dense<1> : tensor<1x1x1x1xi8>
  %xf = graph.cast %x {to = f32} : tensor<*xf32>
  %xd = graph.binary mul %xf, %s : tensor<*xf32>
  %p = graph.max_pool %xd {kernel = [1, 1], pads = [1,0,0,0]} : tensor<*xf32>
  %wf = graph.cast %w {to = f32} : tensor<*xf32>
  %wd = graph.binary mul %wf, %s : tensor<*xf32>
  %y = graph.conv %p, %wd : tensor<*xf32>
  return %y : tensor<*xf32>
}
