// No activation here has a known rank, unless the test needs one.
// RUN: rt-opt %s --fold-bn | FileCheck %s --implicit-check-not=graph.batch_norm

// With epsilon 0, the factors are 3 / sqrt(4) and -1 / sqrt(0.25).
// CHECK-LABEL: @conv
// CHECK-NEXT: %[[W:.*]] = graph.constant dense<{{\[\[\[}}3.0{{.*}}]], {{\[\[}}-8.0{{.*}}]]]>
// CHECK-NEXT: %[[B:.*]] = graph.constant dense<[4.0{{.*}}, 2.0{{.*}}]>
// CHECK-NEXT: %y = graph.conv %x, %[[W]], %[[B]]
// CHECK-NEXT: return %y
func.func @conv(%x: tensor<*xf32> {test.shape = array<i64: 2, 1, 3>}) -> tensor<*xf32> {
  %w = graph.constant dense<[[[2.0]], [[4.0]]]> : tensor<2x1x1xf32>
  %b = graph.constant dense<[3.0, 1.0]> : tensor<2xf32>
  %scale = graph.constant dense<[3.0, -1.0]> : tensor<2xf32>
  %shift = graph.constant dense<[1.0, 0.0]> : tensor<2xf32>
  %mean = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %var = graph.constant dense<[4.0, 0.25]> : tensor<2xf32>
  %conv = graph.conv %x, %w, %b : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 0.0} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: %y = graph.conv {{.*}}groups = 2
func.func @depthwise(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 4>}) -> tensor<*xf32> {
  %w = graph.constant dense<[[[-0.7, 0.7]], [[0.5, -0.5]], [[-0.0, -0.1]], [[0.3, 0.6]]]> : tensor<4x1x2xf32>
  %scale = graph.constant dense<[-1.6, -1.9, 1.3, -0.3]> : tensor<4xf32>
  %shift = graph.constant dense<[0.5, -1.0, -0.1, 0.4]> : tensor<4xf32>
  %mean = graph.constant dense<[-0.5, 0.9, 0.8, -0.9]> : tensor<4xf32>
  %var = graph.constant dense<[0.2, 1.2, 1.9, 0.9]> : tensor<4xf32>
  %conv = graph.conv %x, %w {groups = 2} : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @grouped_transposed
// CHECK: %y = graph.conv_transpose
func.func @grouped_transposed(%x: tensor<*xf32> {test.shape = array<i64: 1, 4, 3>}) -> tensor<*xf32> {
  %w = graph.constant dense<[[[-0.6], [-0.2]], [[-0.9], [-0.6]], [[-0.1], [-0.0]], [[-0.5], [-0.5]]]> : tensor<4x2x1xf32>
  %scale = graph.constant dense<[-1.1, -0.2, -0.8, -1.9]> : tensor<4xf32>
  %shift = graph.constant dense<[0.7, 0.1, 0.3, -0.6]> : tensor<4xf32>
  %mean = graph.constant dense<[1.0, 0.7, -0.8, -0.3]> : tensor<4xf32>
  %var = graph.constant dense<[1.5, 1.5, 1.9, 1.0]> : tensor<4xf32>
  %conv = graph.conv_transpose %x, %w {groups = 2, strides = [2]} : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @shared_weight
// CHECK: %w = graph.constant
// CHECK: %y = graph.conv %x, %conv.weight
// CHECK: %other = graph.conv %x, %w
func.func @shared_weight(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 3>}) -> (tensor<*xf32>, tensor<*xf32>) {
  %w = graph.constant dense<[[[0.7], [0.3]], [[-0.4], [0.2]]]> : tensor<2x2x1xf32>
  %scale = graph.constant dense<[1.5, 1.4]> : tensor<2xf32>
  %shift = graph.constant dense<[0.0, 0.2]> : tensor<2xf32>
  %mean = graph.constant dense<[-0.9, -0.5]> : tensor<2xf32>
  %var = graph.constant dense<[1.6, 0.9]> : tensor<2xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  %other = graph.conv %x, %w {strides = [2]} : tensor<*xf32>
  return %y, %other : tensor<*xf32>, tensor<*xf32>
}

// CHECK-LABEL: @channels_last
// CHECK: graph.conv
// CHECK-NEXT: %y = graph.transpose
func.func @channels_last(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> tensor<*xf32> {
  %w = graph.constant dense<[[[-0.7], [0.1]], [[0.4], [0.3]]]> : tensor<2x2x1xf32>
  %b = graph.constant dense<[-0.3, -0.1]> : tensor<2xf32>
  %scale = graph.constant dense<[0.0, 1.1]> : tensor<2xf32>
  %shift = graph.constant dense<[0.0, -0.2]> : tensor<2xf32>
  %mean = graph.constant dense<[-0.0, -0.9]> : tensor<2xf32>
  %var = graph.constant dense<[0.3, 1.5]> : tensor<2xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %last = graph.transpose %conv {perm = [0, 2, 1]} : tensor<*xf32>
  %biased = graph.binary add %last, %b : tensor<*xf32>
  %y = graph.batch_norm %biased, %scale, %shift, %mean, %var {axis = 2, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @scaled_product
// CHECK: graph.matmul
// CHECK-NEXT: %y = graph.binary add
func.func @scaled_product(%x: tensor<*xf32> {test.shape = array<i64: 3, 2>}) -> tensor<*xf32> {
  %w = graph.constant dense<[[1.0, 0.2], [-0.2, -0.7]]> : tensor<2x2xf32>
  %alpha = graph.constant dense<0.0> : tensor<f32>
  %b = graph.constant dense<[1.0, 0.5]> : tensor<2xf32>
  %scale = graph.constant dense<[0.2, 1.4]> : tensor<2xf32>
  %shift = graph.constant dense<[-0.5, 0.0]> : tensor<2xf32>
  %mean = graph.constant dense<[0.9, 0.2]> : tensor<2xf32>
  %var = graph.constant dense<[1.0, 0.7]> : tensor<2xf32>
  %turned = graph.transpose %w : tensor<*xf32>
  %product = graph.matmul %x, %turned : tensor<*xf32>
  %scaled = graph.binary mul %product, %alpha : tensor<*xf32>
  %biased = graph.binary add %b, %scaled : tensor<*xf32>
  %y = graph.batch_norm %biased, %scale, %shift, %mean, %var {axis = -1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @constant_on_the_left
// CHECK: graph.matmul %product.weight, %x
func.func @constant_on_the_left(%x: tensor<4x3x2xf64>) -> tensor<4x2x2xf64> {
  %w = graph.constant dense<[[0.1, 0.9, -1.0], [0.6, 0.6, 0.8]]> : tensor<2x3xf64>
  %scale = graph.constant dense<[1.0, 1.2]> : tensor<2xf64>
  %shift = graph.constant dense<[0.0, 0.1]> : tensor<2xf64>
  %mean = graph.constant dense<[-0.1, -0.9]> : tensor<2xf64>
  %var = graph.constant dense<[1.8, 1.2]> : tensor<2xf64>
  %product = graph.matmul %w, %x : tensor<4x2x2xf64>
  %y = graph.batch_norm %product, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<4x2x2xf64>
  return %y : tensor<4x2x2xf64>
}

// CHECK-LABEL: @twice
// CHECK: %z = graph.conv
func.func @twice(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 3>}) -> tensor<*xf32> {
  %w = graph.constant dense<[[[-0.6], [0.0]], [[-0.0], [-0.3]]]> : tensor<2x2x1xf32>
  %scale = graph.constant dense<[-0.6, 0.2]> : tensor<2xf32>
  %shift = graph.constant dense<[0.2, 0.2]> : tensor<2xf32>
  %mean = graph.constant dense<[-0.1, -0.9]> : tensor<2xf32>
  %var = graph.constant dense<[0.6, 0.5]> : tensor<2xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  %z = graph.batch_norm %y, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %z : tensor<*xf32>
}
