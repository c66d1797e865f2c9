// RUN: rt-opt %s --split-input-file --verify-diagnostics --winograd --remarks-filter-missed=winograd | FileCheck %s

// 5 x 4 results are 3 x 2 tiles of 2 x 2, each with a patch of 4 x 4 places.
// CHECK:          %y_filters = tloop.constant {{.*}} tensor<2x16x3xf32>
// CHECK:          %y_patches, %y_evidence = tloop.nest {{.*}} tensor<16x6x2xf32>
// CHECK:          %y_verdicts = tloop.nest {{.*}} tensor<6x2xf32>
// CHECK:          %y_products = tloop.nest {{.*}} tensor<16x6x3xf32>
// CHECK:            tloop.reduce add (%{{.+}} < 2)
// CHECK:          %y_mended = tloop.nest {{.*}} outs(%out = %y_products
// CHECK:            tloop.read %y_verdicts
// CHECK:            tloop.guard
// CHECK:              tloop.reduce add (%{{.+}} < 3, %{{.+}} < 3, %{{.+}} < 2)
// CHECK:          %y = tloop.nest (%{{.+}} < 3, %{{.+}} < 2, %{{.+}} < 3)
// CHECK-COUNT-16:   tloop.read %y_mended
// CHECK-COUNT-4:    math.tanh
func.func @main(%x: tensor<7x6x2xf32>) -> tensor<5x4x3xf32> {
  %w = tloop.constant dense<0.5> : tensor<3x3x2x3xf32>
  %y = tloop.nest (%h < 5, %v < 4, %o < 3) outs(%out : tensor<5x4x3xf32>)
      attributes {schedule = {tile = [1, 1, 1], winograd = 2}} {
    %sum = tloop.reduce add (%r < 3, %s < 3, %c < 2) {
      %pixel = tloop.read %x[%h + %r, %v + %s, %c] : f32
      %weight = tloop.read %w[%r, %s, %c, %o] : f32
      %product = arith.mulf %pixel, %weight : f32
      tloop.yield %product
    } : f32
    %activated = math.tanh %sum : f32
    tloop.write %activated, %out[%h, %v, %o]
  }
  return %y : tensor<5x4x3xf32>
}

// -----

// In strips of 4 of the 6 tiles, after a copy that makes the channels of the input contiguous.
// CHECK-LABEL: func.func @strips
// CHECK:         tloop.nest {{.*}} tensor<7x6x2xf32>
// CHECK:         tloop.strips {count = 2
// CHECK:           tloop.nest {{.*}} tensor<16x4x2xf32>
// CHECK:           tloop.nest {{.*}} tensor<16x4x3xf32>
// CHECK:           tloop.nest {{.*}} tensor<5x4x3xf32>
func.func @strips(%x: tensor<2x7x6xf32>) -> tensor<5x4x3xf32> {
  %w = tloop.constant dense<0.5> : tensor<3x3x2x3xf32>
  %y = tloop.nest (%h < 5, %v < 4, %o < 3) outs(%out : tensor<5x4x3xf32>)
      attributes {schedule = {tile = [1, 1, 1], winograd = 2, strip = 4}} {
    %sum = tloop.reduce add (%r < 3, %s < 3, %c < 2) {
      %pixel = tloop.read %x[%c, %h + %r, %v + %s] : f32
      %weight = tloop.read %w[%r, %s, %c, %o] : f32
      %product = arith.mulf %pixel, %weight : f32
      tloop.yield %product
    } : f32
    tloop.write %sum, %out[%h, %v, %o]
  }
  return %y : tensor<5x4x3xf32>
}

// -----

func.func @not_a_convolution() {
  // expected-error @+1 {{`winograd` needs a 3x3 convolution}}
  tloop.nest (%i < 4) outs() attributes {schedule = {tile = [1], winograd = 4}} {
  }
  return
}

// -----

// A result ignores most of its window, so no test of the data could vouch for it.
// CHECK-LABEL: func.func @sparse
// CHECK-NOT:     patches
// CHECK:         return
func.func @sparse(%x: tensor<6x6x2xf32>) -> tensor<4x4x2xf32> {
  %w = tloop.constant dense<[[[[0.0, 0.0], [0.0, 0.0]], [[1.0, 2.0], [3.0, 4.0]], [[0.0, 0.0], [0.0, 0.0]]],
                             [[[0.0, 0.0], [0.0, 0.0]], [[1.0, 2.0], [3.0, 4.0]], [[0.0, 0.0], [0.0, 0.0]]],
                             [[[0.0, 0.0], [0.0, 0.0]], [[1.0, 2.0], [3.0, 4.0]], [[0.0, 0.0], [0.0, 0.0]]]]> : tensor<3x3x2x2xf32>
  // expected-remark @+1 {{summed directly: too many of its weights are zero}}
  %y = tloop.nest (%h < 4, %v < 4, %o < 2) outs(%out : tensor<4x4x2xf32>)
      attributes {schedule = {tile = [1, 1, 1], winograd = 4}} {
    %sum = tloop.reduce add (%r < 3, %s < 3, %c < 2) {
      %pixel = tloop.read %x[%h + %r, %v + %s, %c] : f32
      %weight = tloop.read %w[%r, %s, %c, %o] : f32
      %product = arith.mulf %pixel, %weight : f32
      tloop.yield %product
    } : f32
    tloop.write %sum, %out[%h, %v, %o]
  }
  return %y : tensor<4x4x2xf32>
}

// -----

func.func @infinite(%x: tensor<6x6x2xf32>) -> tensor<4x4x2xf32> {
  %w = tloop.constant dense<0x7F800000> : tensor<3x3x2x2xf32>
  // expected-remark @+1 {{summed directly: one of its weights is huge, infinite or NaN}}
  %y = tloop.nest (%h < 4, %v < 4, %o < 2) outs(%out : tensor<4x4x2xf32>)
      attributes {schedule = {tile = [1, 1, 1], winograd = 4}} {
    %sum = tloop.reduce add (%r < 3, %s < 3, %c < 2) {
      %pixel = tloop.read %x[%h + %r, %v + %s, %c] : f32
      %weight = tloop.read %w[%r, %s, %c, %o] : f32
      %product = arith.mulf %pixel, %weight : f32
      tloop.yield %product
    } : f32
    tloop.write %sum, %out[%h, %v, %o]
  }
  return %y : tensor<4x4x2xf32>
}
