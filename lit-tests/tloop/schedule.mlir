// RUN: rt-opt %s --split-input-file --lower-to=tloop --target x86-64-v4 | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: rt-opt %s --split-input-file --lower-to=tloop --target x86-64-v3 | FileCheck %s --check-prefixes=CHECK,AVX2

// The register tile follows the target's registers.
// CHECK-LABEL: func.func @product
// AVX512:        schedule = {lanes = 16{{.*}} tile = [{{6, 64|14, 32|12, 32}}], vector = 1
// AVX2:          schedule = {lanes = 8{{.*}} tile = [6, 16], vector = 1
func.func @product(%x: tensor<96x100xf32>) -> tensor<*xf32> {
  %w = graph.constant dense_resource<w> : tensor<100x256xf32>
  %y = graph.matmul %x, %w : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Only the reduced axis is contiguous, so that runs across the lanes.
// CHECK-LABEL: func.func @row_sums
// CHECK-NOT:     vector =
// CHECK:         tloop.reduce add {{.*}} vector = 0
func.func @row_sums(%x: tensor<96x256xf32>) -> tensor<*xf32> {
  %y = graph.reduce sum %x {axes = [1]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Winograd pays on a large image, and not on a tiny one.
// CHECK-LABEL: func.func @algorithm
// CHECK:         tloop.nest {{.*}} tensor<1x32x32x64xf32>{{.*}} winograd = 4
// CHECK-NOT:     winograd
func.func @algorithm(%x: tensor<1x3x32x32xf32>) -> tensor<*xf32> {
  %first = graph.constant dense_resource<first> : tensor<64x3x1x1xf32>
  %w = graph.constant dense_resource<w> : tensor<64x64x3x3xf32>
  %wide = graph.conv %x, %first : tensor<*xf32>
  %large = graph.conv %wide, %w {pads = [1, 1, 1, 1]} : tensor<*xf32>
  %small = graph.max_pool %large {kernel = [16, 16], strides = [16, 16]} : tensor<*xf32>
  %tiny = graph.conv %small, %w {pads = [1, 1, 1, 1]} : tensor<*xf32>
  %y = graph.reduce mean %tiny {axes = [2, 3]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// With a padding of 2, a window may have one term, for which the larger tile rounds too coarsely.
// CHECK-LABEL: func.func @wide_padding
// CHECK:         tloop.nest {{.*}} winograd = 2
// CHECK:         tloop.nest {{.*}} winograd = 4
func.func @wide_padding(%x: tensor<1x3x32x32xf32>) -> tensor<*xf32> {
  %first = graph.constant dense_resource<first> : tensor<64x3x1x1xf32>
  %w = graph.constant dense_resource<w> : tensor<64x64x3x3xf32>
  %wide = graph.conv %x, %first : tensor<*xf32>
  %full = graph.conv %wide, %w {pads = [1, 1, 2, 2]} : tensor<*xf32>
  %same = graph.conv %full, %w {pads = [1, 1, 1, 1]} : tensor<*xf32>
  %y = graph.reduce mean %same {axes = [2, 3]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @edited
// CHECK:         attributes {schedule = {tile = [3]}}
func.func @edited(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = tloop.nest (%i < 64) outs(%out : tensor<64xf32>) attributes {schedule = {tile = [3]}} {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<64xf32>
}

// -----

// A long sum goes in blocks if many rows use each panel, and not for one row.
// CHECK-LABEL: func.func @long_sums
// CHECK:         tloop.nest {{.*}} tensor<96x256xf32>{{.*}}blocks =
// CHECK-NOT:     blocks
func.func @long_sums(%x: tensor<96x3000xf32>, %row: tensor<1x3000xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %w = graph.constant dense_resource<w> : tensor<3000x256xf32>
  %many = graph.matmul %x, %w : tensor<*xf32>
  %one = graph.matmul %row, %w : tensor<*xf32>
  return %many, %one : tensor<*xf32>, tensor<*xf32>
}

// -----

// The parts of a sum share no load, and there may be only one, so they are not a tile's rows.
// CHECK-LABEL: func.func @symbolic_column_sums
// CHECK:         tloop.nest {{.*}} floordiv 1024, %i1 < 1024) {{.*}} tile = [1, {{[0-9]+}}]
func.func @symbolic_column_sums(%x: tensor<?x1024xf32, #graph.dims<N, 1024>>) -> tensor<*xf32> {
  %y = graph.reduce sum %x {axes = [0]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A task along a symbolic loop has enough work, however short the loop was assumed to be.
// CHECK-LABEL: func.func @symbolic_tasks
// CHECK:         tloop.nest {{.*}} task = [{{[0-9][0-9]+}}]
func.func @symbolic_tasks(%x: tensor<?xf32, #graph.dims<N>>) -> tensor<*xf32> {
  %y = graph.unary sigmoid %x : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A tile of one vector leaves the least of a symbolic row to the slow border.
// CHECK-LABEL: func.func @symbolic_border
// AVX512:        tloop.nest {{.*}} tile = [1, 16]
// AVX2:          tloop.nest {{.*}} tile = [1, 8]
func.func @symbolic_border(%x: tensor<?x?xf32, #graph.dims<H, W>>) -> tensor<*xf32> {
  %pads = graph.constant dense<[3, 3, 3, 3]> : tensor<4xi64>
  %y = graph.pad %x, %pads : tensor<*xf32>
  return %y : tensor<*xf32>
}
