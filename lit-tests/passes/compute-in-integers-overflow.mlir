// RUN: rt-opt %s --compute-in-integers --remarks-filter-missed=compute-in-integers 2>&1 | FileCheck %s

// 255 * 255 * 33025 is the last such sum that an i32 holds.
// CHECK: its sums could overflow i32
// CHECK-LABEL: func.func @fits
// CHECK: graph.matmul {{.*}} : tensor<i32>
// CHECK-LABEL: func.func @overflows
// CHECK: graph.matmul {{.*}} : tensor<f32>
func.func @fits(%codes: tensor<33025xui8>, %scale: tensor<f32>) -> tensor<f32> {
  %floats = graph.cast %codes {to = f32} : tensor<33025xf32>
  %x = graph.binary mul %floats, %scale : tensor<33025xf32>
  %y = graph.matmul %x, %x : tensor<f32>
  return %y : tensor<f32>
}

func.func @overflows(%codes: tensor<33026xui8>, %scale: tensor<f32>) -> tensor<f32> {
  %floats = graph.cast %codes {to = f32} : tensor<33026xf32>
  %x = graph.binary mul %floats, %scale : tensor<33026xf32>
  %y = graph.matmul %x, %x : tensor<f32>
  return %y : tensor<f32>
}
