// RUN: rt-opt %s --infer-types --lower-graph-to-tloop --choose-layout | FileCheck %s

// The channels of the argument are 4 KiB apart, and the result would be stored lane by lane.
// CHECK:      tloop.nest {{.*}} tensor<1x32x32x64xf32>
// CHECK:      tloop.nest {{.*}} tensor<1x64x64x32xf32>
// CHECK:        tloop.reduce
// CHECK:      %y = tloop.nest {{.*}} tensor<1x32x64x64xf32>
// CHECK-NOT:    tloop.reduce
func.func @main(%x: tensor<1x64x32x32xf32>) -> tensor<*xf32> {
  %w = graph.constant dense_resource<w> : tensor<64x32x4x4xf32>
  %y = graph.conv_transpose %x, %w {strides = [2, 2], pads = [1, 1, 1, 1]} : tensor<*xf32>
  return %y : tensor<*xf32>
}
