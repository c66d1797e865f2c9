// RUN: rt-opt %s --split-input-file --compute-in-integers --remarks-filter-missed=compute-in-integers 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t
// lowering/tests/meaning/layers.rs checks that each case keeps its results.

// A padded convolution with a scale for each channel. Its bias counts in the sums' unit, and the
// next quantisation's scale joins the factor.
// CHECK-LABEL: @main
// CHECK: %[[X:.*]] = graph.binary sub {{.*}}xi32>
// CHECK: %[[K:.*]] = graph.cast %weights {to = i32}
// CHECK: graph.conv %[[X]], %[[K]], %counts {{.*}}xi32>
// CHECK-NOT: graph.binary div {{.*}} : tensor<1x3x4x4xf32>
// CHECK: graph.unary round
func.func @main(%codes: tensor<1x2x4x4xui8>, %weights: tensor<3x2x3x3xi8>) -> tensor<1x3x4x4xui8> {
  %scale = graph.constant dense<0.03> : tensor<f32>
  %zero = graph.constant dense<128> : tensor<ui8>
  %scales = graph.constant dense<[[[[5.000000e-01]]], [[[2.500000e-01]]], [[[1.250000e-01]]]]> : tensor<3x1x1x1xf32>
  %units = graph.constant dense<[1.500000e-02, 7.500000e-03, 3.750000e-03]> : tensor<3xf32>
  %counts = graph.constant dense<[100, -200, 3000]> : tensor<3xi32>
  %step = graph.constant dense<0.0713> : tensor<f32>
  %six = graph.constant dense<6.0> : tensor<f32>
  %x_wide = graph.cast %codes {to = i32} : tensor<1x2x4x4xi32>
  %x_zero = graph.cast %zero {to = i32} : tensor<i32>
  %x_centered = graph.binary sub %x_wide, %x_zero : tensor<1x2x4x4xi32>
  %x_floats = graph.cast %x_centered {to = f32} : tensor<1x2x4x4xf32>
  %x = graph.binary mul %x_floats, %scale : tensor<1x2x4x4xf32>
  %k_wide = graph.cast %weights {to = i32} : tensor<3x2x3x3xi32>
  %k_floats = graph.cast %k_wide {to = f32} : tensor<3x2x3x3xf32>
  %k = graph.binary mul %k_floats, %scales : tensor<3x2x3x3xf32>
  %counted = graph.cast %counts {to = f32} : tensor<3xf32>
  %bias = graph.binary mul %counted, %units : tensor<3xf32>
  %conv = graph.conv %x, %k, %bias {pads = [1, 1, 1, 1]} : tensor<1x3x4x4xf32>
  %relu = graph.unary relu %conv : tensor<1x3x4x4xf32>
  %capped = graph.binary min %relu, %six : tensor<1x3x4x4xf32>
  %low = graph.constant dense<0.0> : tensor<f32>
  %high = graph.constant dense<255.0> : tensor<f32>
  %z_scaled = graph.binary div %capped, %step : tensor<1x3x4x4xf32>
  %z_rounded = graph.unary round %z_scaled : tensor<1x3x4x4xf32>
  %z_zero = graph.cast %zero {to = f32} : tensor<f32>
  %z_shifted = graph.binary add %z_rounded, %z_zero : tensor<1x3x4x4xf32>
  %z_raised = graph.binary max %z_shifted, %low : tensor<1x3x4x4xf32>
  %z_clamped = graph.binary min %z_raised, %high : tensor<1x3x4x4xf32>
  %y = graph.cast %z_clamped {to = ui8} : tensor<1x3x4x4xui8>
  return %y : tensor<1x3x4x4xui8>
}

// -----

// A Gemm with transposed weights, zero points for each column, and a bias in other units.
// CHECK-LABEL: @main
// CHECK: graph.transpose %weights : tensor<4x3xi8>
// CHECK: graph.matmul {{.*}}xi32
// CHECK: %y = graph.binary add {{.*}}xf32
func.func @main(%codes: tensor<?x4xui8, #graph.dims<B, 4>>, %weights: tensor<3x4xi8>, %zeros: tensor<3x1xi8>, %scales: tensor<3x1xf32>) -> tensor<?x3xf32, #graph.dims<B, 3>> {
  %scale = graph.constant dense<0.03> : tensor<f32>
  %zero = graph.constant dense<128> : tensor<ui8>
  %counts = graph.constant dense<[100, -200, 3000]> : tensor<3xi32>
  %x_wide = graph.cast %codes {to = i32} : tensor<?x4xi32, #graph.dims<B, 4>>
  %x_zero = graph.cast %zero {to = i32} : tensor<i32>
  %x_centered = graph.binary sub %x_wide, %x_zero : tensor<?x4xi32, #graph.dims<B, 4>>
  %x_floats = graph.cast %x_centered {to = f32} : tensor<?x4xf32, #graph.dims<B, 4>>
  %x = graph.binary mul %x_floats, %scale : tensor<?x4xf32, #graph.dims<B, 4>>
  %k_wide = graph.cast %weights {to = i32} : tensor<3x4xi32>
  %k_zero = graph.cast %zeros {to = i32} : tensor<3x1xi32>
  %k_centered = graph.binary sub %k_wide, %k_zero : tensor<3x4xi32>
  %k_floats = graph.cast %k_centered {to = f32} : tensor<3x4xf32>
  %k = graph.binary mul %k_floats, %scales : tensor<3x4xf32>
  %kt = graph.transpose %k : tensor<4x3xf32>
  %product = graph.matmul %x, %kt : tensor<?x3xf32, #graph.dims<B, 3>>
  %counted = graph.cast %counts {to = f32} : tensor<3xf32>
  %bias = graph.binary mul %counted, %scale : tensor<3xf32>
  %y = graph.binary add %product, %bias : tensor<?x3xf32, #graph.dims<B, 3>>
  return %y : tensor<?x3xf32, #graph.dims<B, 3>>
}

// -----

// A transposed convolution, whose groups share scales. A zero point of 0 is not subtracted.
// CHECK-LABEL: @main
// CHECK-NOT: graph.binary sub
// CHECK: graph.conv_transpose {{.*}}xi32>
// CHECK: graph.tile
func.func @main(%codes: tensor<1x4x3xi8>, %weights: tensor<4x3x2xi8>, %scales: tensor<3x1xf32>, %bias: tensor<6xf32>) -> tensor<1x6x6xf32> {
  %scale = graph.constant dense<0.03> : tensor<f32>
  %zero = graph.constant dense<0> : tensor<i8>
  %x_wide = graph.cast %codes {to = i32} : tensor<1x4x3xi32>
  %x_zero = graph.cast %zero {to = i32} : tensor<i32>
  %x_centered = graph.binary sub %x_wide, %x_zero : tensor<1x4x3xi32>
  %x_floats = graph.cast %x_centered {to = f32} : tensor<1x4x3xf32>
  %x = graph.binary mul %x_floats, %scale : tensor<1x4x3xf32>
  %k_wide = graph.cast %weights {to = i32} : tensor<4x3x2xi32>
  %k_floats = graph.cast %k_wide {to = f32} : tensor<4x3x2xf32>
  %k = graph.binary mul %k_floats, %scales : tensor<4x3x2xf32>
  %y = graph.conv_transpose %x, %k, %bias {groups = 2, strides = [2]} : tensor<1x6x6xf32>
  return %y : tensor<1x6x6xf32>
}

// -----

// Scales for each row, against a vector.
// CHECK-LABEL: @main
// CHECK: graph.matmul {{.*}} : tensor<2x3xi32>
func.func @main(%rows: tensor<2x3x4xi8>, %vector: tensor<4xi8>, %scales: tensor<3x1xf32>) -> tensor<2x3xf32> {
  %scale = graph.constant dense<0.03> : tensor<f32>
  %x_wide = graph.cast %rows {to = i32} : tensor<2x3x4xi32>
  %x_floats = graph.cast %x_wide {to = f32} : tensor<2x3x4xf32>
  %x = graph.binary mul %x_floats, %scales : tensor<2x3x4xf32>
  %k_wide = graph.cast %vector {to = i32} : tensor<4xi32>
  %k_floats = graph.cast %k_wide {to = f32} : tensor<4xf32>
  %k = graph.binary mul %k_floats, %scale : tensor<4xf32>
  %y = graph.matmul %x, %k : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// -----

// Pooled codes stay codes, unless the scale changes.
// CHECK-LABEL: @main
// CHECK: %y_same = graph.max_pool %codes {{.*}}xui8>
// CHECK: %y_other = graph.cast
func.func @main(%codes: tensor<1x2x4xui8>) -> (tensor<1x2x3xui8>, tensor<1x2x3xui8>) {
  %scale = graph.constant dense<0.03> : tensor<f32>
  %zero = graph.constant dense<128> : tensor<ui8>
  %other = graph.constant dense<0.07> : tensor<f32>
  %x_wide = graph.cast %codes {to = i32} : tensor<1x2x4xi32>
  %x_zero = graph.cast %zero {to = i32} : tensor<i32>
  %x_centered = graph.binary sub %x_wide, %x_zero : tensor<1x2x4xi32>
  %x_floats = graph.cast %x_centered {to = f32} : tensor<1x2x4xf32>
  %x = graph.binary mul %x_floats, %scale : tensor<1x2x4xf32>
  %pooled = graph.max_pool %x {kernel = [2]} : tensor<1x2x3xf32>
  %low = graph.constant dense<0.0> : tensor<f32>
  %high = graph.constant dense<255.0> : tensor<f32>
  %a_scaled = graph.binary div %pooled, %scale : tensor<1x2x3xf32>
  %a_rounded = graph.unary round %a_scaled : tensor<1x2x3xf32>
  %a_zero = graph.cast %zero {to = f32} : tensor<f32>
  %a_shifted = graph.binary add %a_rounded, %a_zero : tensor<1x2x3xf32>
  %a_raised = graph.binary max %a_shifted, %low : tensor<1x2x3xf32>
  %a_clamped = graph.binary min %a_raised, %high : tensor<1x2x3xf32>
  %y_same = graph.cast %a_clamped {to = ui8} : tensor<1x2x3xui8>
  %b_scaled = graph.binary div %pooled, %other : tensor<1x2x3xf32>
  %b_rounded = graph.unary round %b_scaled : tensor<1x2x3xf32>
  %b_zero = graph.cast %zero {to = f32} : tensor<f32>
  %b_shifted = graph.binary add %b_rounded, %b_zero : tensor<1x2x3xf32>
  %b_raised = graph.binary max %b_shifted, %low : tensor<1x2x3xf32>
  %b_clamped = graph.binary min %b_raised, %high : tensor<1x2x3xf32>
  %y_other = graph.cast %b_clamped {to = ui8} : tensor<1x2x3xui8>
  return %y_same, %y_other : tensor<1x2x3xui8>, tensor<1x2x3xui8>
}

// -----

// What stays in floats.
// CHECK-LABEL: @main
// CHECK-NOT: graph.matmul {{.*}}i32
// REMARK: only one side is quantised
// REMARK: more than 8 bits
// REMARK: a scale varies along a summed axis
// REMARK: neither for a whole tensor
// REMARK: sums of symbolic length
func.func @main(%a: tensor<2x4xi8>, %b: tensor<4x3xi8>, %floats: tensor<2x4xf32>, %shorts: tensor<2x4xi16>, %along: tensor<4x1xf32>, %blocks: tensor<4x3xf32>, %open: tensor<?xi8, #graph.dims<B>>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<f32>) {
  %scale = graph.constant dense<0.03> : tensor<f32>
  %x_wide = graph.cast %a {to = i32} : tensor<2x4xi32>
  %x_floats = graph.cast %x_wide {to = f32} : tensor<2x4xf32>
  %x = graph.binary mul %x_floats, %scale : tensor<2x4xf32>
  %k_wide = graph.cast %b {to = i32} : tensor<4x3xi32>
  %k_floats = graph.cast %k_wide {to = f32} : tensor<4x3xf32>
  %k = graph.binary mul %k_floats, %scale : tensor<4x3xf32>
  %y_weights = graph.matmul %floats, %k : tensor<2x3xf32>
  %s_wide = graph.cast %shorts {to = i32} : tensor<2x4xi32>
  %s_floats = graph.cast %s_wide {to = f32} : tensor<2x4xf32>
  %s = graph.binary mul %s_floats, %scale : tensor<2x4xf32>
  %y_shorts = graph.matmul %s, %k : tensor<2x3xf32>
  %summed_wide = graph.cast %b {to = i32} : tensor<4x3xi32>
  %summed_floats = graph.cast %summed_wide {to = f32} : tensor<4x3xf32>
  %summed = graph.binary mul %summed_floats, %along : tensor<4x3xf32>
  %y_summed = graph.matmul %x, %summed : tensor<2x3xf32>
  %blocked_wide = graph.cast %b {to = i32} : tensor<4x3xi32>
  %blocked_floats = graph.cast %blocked_wide {to = f32} : tensor<4x3xf32>
  %blocked = graph.binary mul %blocked_floats, %blocks : tensor<4x3xf32>
  %y_blocked = graph.matmul %x, %blocked : tensor<2x3xf32>
  %o_wide = graph.cast %open {to = i32} : tensor<?xi32, #graph.dims<B>>
  %o_floats = graph.cast %o_wide {to = f32} : tensor<?xf32, #graph.dims<B>>
  %o = graph.binary mul %o_floats, %scale : tensor<?xf32, #graph.dims<B>>
  %y_open = graph.matmul %o, %o : tensor<f32>
  return %y_weights, %y_shorts, %y_summed, %y_blocked, %y_open : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<f32>
}
