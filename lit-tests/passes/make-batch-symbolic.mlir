// RUN: rt-opt %s --split-input-file --pass-pipeline=make-batch-symbolic,infer-types --verify-diagnostics | FileCheck %s

// CHECK: @main(%x: tensor<?x4x2xf32, #graph.dims<batch, 4, 2>>
// CHECK:   graph.tile %class
// CHECK:   %rows = graph.reshape {{.*}} #graph.dims<batch, 10>>
// CHECK:   return %y : tensor<?x3xf32, #graph.dims<batch, 3>>
func.func @main(%x: tensor<1x4x2xf32>) -> tensor<1x3xf32> {
  %class = graph.constant dense<1.0> : tensor<1x1x2xf32>
  %tokens = graph.concat %class, %x {axis = 1} : tensor<1x5x2xf32>
  %shape = graph.constant dense<[1, -1]> : tensor<2xi64>
  %rows = graph.reshape %tokens, %shape : tensor<1x10xf32>
  %w = graph.constant dense<1.0> : tensor<10x3xf32>
  %y = graph.matmul %rows, %w : tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}

// -----

// Time comes first, so the samples of each step lie side by side.
// CHECK: %steps = graph.reshape {{.*}} #graph.dims<5*batch, 2>>
// CHECK: %y = graph.reshape {{.*}} #graph.dims<5, batch, 2>>
func.func @main(%x: tensor<1x5x2xf32>) -> tensor<5x1x2xf32> {
  %turned = graph.transpose %x {perm = [1, 0, 2]} : tensor<5x1x2xf32>
  %matrix = graph.constant dense<[5, 2]> : tensor<2xi64>
  %steps = graph.reshape %turned, %matrix : tensor<5x2xf32>
  %weights = graph.softmax %steps {axis = 1} : tensor<5x2xf32>
  %back = graph.constant dense<[5, 1, 2]> : tensor<3xi64>
  %y = graph.reshape %weights, %back : tensor<5x1x2xf32>
  return %y : tensor<5x1x2xf32>
}

// -----

func.func @main(%x: tensor<1x4xf32>) -> tensor<1x1xf32> {
  // expected-error @+1 {{the batch cannot be made symbolic, because of reduce sum `%y`}}
  %y = graph.reduce sum %x {axes = [0, 1], keep_dims = true} : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
