// RUN: rt-opt %s --split-input-file --infer-precision | FileCheck %s

// CHECK: module attributes {rt.precision = "bf16"}
// CHECK-NEXT: @all_in_bf16
func.func @all_in_bf16(%x: tensor<2x8xbf16>, %w: tensor<4x8xbf16>, %angles: tensor<4x1xf32>, %row: tensor<1x2xf32>) {
  %wide = graph.cast %x {to = f32} : tensor<2x8xf32>
  %weights = graph.cast %w {to = f32} : tensor<4x8xf32>
  %columns = graph.transpose %weights : tensor<8x4xf32>
  %y = graph.matmul %wide, %columns : tensor<2x4xf32>
  %outer = graph.matmul %angles, %row : tensor<4x2xf32>
  return
}

// -----

// CHECK-NOT: rt.precision
// CHECK: @one_in_f32
func.func @one_in_f32(%x: tensor<8x8xbf16>, %w: tensor<8x8xf32>) {
  %y = graph.matmul %x, %x : tensor<8x8xbf16>
  %wide = graph.cast %y {to = f32} : tensor<8x8xf32>
  %z = graph.matmul %wide, %w : tensor<8x8xf32>
  return
}
