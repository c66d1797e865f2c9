// RUN: rt-opt %s --fold-bn --remarks-filter-missed=fold-bn -o %t 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: FileCheck %s < %t
// RUN: rt-opt %s --fold-bn='duplicate=true' | FileCheck %s --check-prefix=TWICE

// CHECK-LABEL: @other_users
// CHECK: graph.batch_norm
// REMARK: its input has other users
// TWICE-LABEL: @other_users
// TWICE: %conv = graph.conv
// TWICE: %y = graph.conv
func.func @other_users(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> (tensor<*xf32>, tensor<*xf32>) {
  %scale = graph.constant dense<[1.3, -1.0]> : tensor<2xf32>
  %shift = graph.constant dense<[0.7, 0.3]> : tensor<2xf32>
  %mean = graph.constant dense<[-0.8, -1.0]> : tensor<2xf32>
  %var = graph.constant dense<[0.2, 1.6]> : tensor<2xf32>
  %w = graph.constant dense<[[[0.2], [0.7]], [[0.6], [0.6]]]> : tensor<2x2x1xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y, %conv : tensor<*xf32>, tensor<*xf32>
}

// CHECK-LABEL: @first_layer
// CHECK: graph.batch_norm
// REMARK: no layer comes before it
func.func @first_layer(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> tensor<*xf32> {
  %scale = graph.constant dense<[-1.0, -1.6]> : tensor<2xf32>
  %shift = graph.constant dense<[0.2, -0.3]> : tensor<2xf32>
  %mean = graph.constant dense<[-0.9, -0.7]> : tensor<2xf32>
  %var = graph.constant dense<[1.1, 0.5]> : tensor<2xf32>
  %y = graph.batch_norm %x, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @after_activation
// CHECK: graph.batch_norm
// REMARK: it follows `graph.unary`
func.func @after_activation(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> tensor<*xf32> {
  %scale = graph.constant dense<[-0.9, 0.8]> : tensor<2xf32>
  %shift = graph.constant dense<[-0.1, -0.4]> : tensor<2xf32>
  %mean = graph.constant dense<[-0.1, -1.0]> : tensor<2xf32>
  %var = graph.constant dense<[0.9, 1.0]> : tensor<2xf32>
  %w = graph.constant dense<[[[0.2], [0.7]], [[0.6], [0.6]]]> : tensor<2x2x1xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %act = graph.unary relu %conv : tensor<*xf32>
  %y = graph.batch_norm %act, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @other_axis
// CHECK: graph.batch_norm
// REMARK: its axis is not the layer's
func.func @other_axis(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> tensor<*xf32> {
  %scale = graph.constant dense<[-1.2, -1.6]> : tensor<2xf32>
  %shift = graph.constant dense<[0.8, 0.0]> : tensor<2xf32>
  %mean = graph.constant dense<[-0.6, 0.2]> : tensor<2xf32>
  %var = graph.constant dense<[1.7, 0.2]> : tensor<2xf32>
  %w = graph.constant dense<[[[0.2], [0.7]], [[0.6], [0.6]]]> : tensor<2x2x1xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 2, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @product_of_unknown_rank
// CHECK: graph.batch_norm
// REMARK: the product's rank is unknown
func.func @product_of_unknown_rank(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> tensor<*xf32> {
  %scale = graph.constant dense<[-1.9, -1.4]> : tensor<2xf32>
  %shift = graph.constant dense<[0.4, -0.7]> : tensor<2xf32>
  %mean = graph.constant dense<[0.4, 0.4]> : tensor<2xf32>
  %var = graph.constant dense<[1.2, 0.6]> : tensor<2xf32>
  %w = graph.constant dense<[[1.0, 0.6], [0.0, -0.6]]> : tensor<2x2xf32>
  %product = graph.matmul %x, %w : tensor<*xf32>
  %y = graph.batch_norm %product, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @bias_along_the_width
// CHECK: graph.batch_norm
// REMARK: a constant before it is not one number for each channel
func.func @bias_along_the_width(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> tensor<*xf32> {
  %scale = graph.constant dense<[0.6, -0.4]> : tensor<2xf32>
  %shift = graph.constant dense<[0.2, -0.4]> : tensor<2xf32>
  %mean = graph.constant dense<[0.3, -0.9]> : tensor<2xf32>
  %var = graph.constant dense<[0.7, 1.9]> : tensor<2xf32>
  %w = graph.constant dense<[[[0.2], [0.7]], [[0.6], [0.6]]]> : tensor<2x2x1xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %biased = graph.binary add %conv, %shift : tensor<*xf32>
  %y = graph.batch_norm %biased, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @computed_statistic
// CHECK: graph.batch_norm
// REMARK: its mean is not a constant
func.func @computed_statistic(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}, %mean: tensor<2xf32>) -> tensor<*xf32> {
  %scale = graph.constant dense<[1.5, -0.8]> : tensor<2xf32>
  %shift = graph.constant dense<[0.7, -0.4]> : tensor<2xf32>
  %var = graph.constant dense<[0.9, 0.7]> : tensor<2xf32>
  %w = graph.constant dense<[[[0.2], [0.7]], [[0.6], [0.6]]]> : tensor<2x2x1xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 1.0e-3} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @zero_variance
// CHECK: graph.batch_norm
// REMARK: a folded weight would not be a finite f32
func.func @zero_variance(%x: tensor<*xf32> {test.shape = array<i64: 1, 2, 2>}) -> tensor<*xf32> {
  %scale = graph.constant dense<[-2.0, 1.5]> : tensor<2xf32>
  %shift = graph.constant dense<[-0.9, 0.6]> : tensor<2xf32>
  %mean = graph.constant dense<[0.9, 0.1]> : tensor<2xf32>
  %var = graph.constant dense<0.0> : tensor<2xf32>
  %w = graph.constant dense<[[[0.2], [0.7]], [[0.6], [0.6]]]> : tensor<2x2x1xf32>
  %conv = graph.conv %x, %w : tensor<*xf32>
  %y = graph.batch_norm %conv, %scale, %shift, %mean, %var {axis = 1, epsilon = 0.0} : tensor<*xf32>
  return %y : tensor<*xf32>
}
