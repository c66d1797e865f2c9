// RUN: rt-opt %s --read-stored-weights=min-elements=4 | FileCheck %s

// CHECK-LABEL: @product
// CHECK-NEXT:    graph.quantized_matmul %x, %codes, %scales, %zero {encoding = "u4"}
func.func @product(%x: tensor<3x8xf32>, %codes: tensor<5x2x2xui8>, %scales: tensor<5x2xf32>, %zero: tensor<ui8>) -> tensor<3x5xf32> {
  %rows = graph.dequantize %codes, %scales, %zero {encoding = "u4"} : tensor<5x8xf32>
  %w = graph.transpose %rows {perm = [1, 0]} : tensor<8x5xf32>
  %y = graph.matmul %x, %w : tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// CHECK-LABEL: @lookup
// CHECK-NEXT:    %[[CODES:.+]] = graph.gather %codes, %ids
// CHECK-NEXT:    %[[SCALES:.+]] = graph.gather %scales, %ids
// CHECK-NEXT:    graph.dequantize %[[CODES]], %[[SCALES]], %zero {{.*}} tensor<3x8xf32>
func.func @lookup(%ids: tensor<3xi64>, %codes: tensor<5x2x2xui8>, %scales: tensor<5x2xf32>, %zero: tensor<ui8>) -> tensor<3x8xf32> {
  %rows = graph.dequantize %codes, %scales, %zero {encoding = "u4"} : tensor<5x8xf32>
  %y = graph.gather %rows, %ids {axis = 0} : tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}

// CHECK-LABEL: @halves
// CHECK:         %[[ROWS:.+]] = graph.gather %table, %ids {{.*}}tensor<3x2xf16>
// CHECK-NEXT:    graph.cast %[[ROWS]]
func.func @halves(%ids: tensor<3xi64>) -> tensor<3x2xf32> {
  %table = graph.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf16>
  %wide = graph.cast %table {to = f32} : tensor<2x2xf32>
  %y = graph.gather %wide, %ids {axis = 0} : tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
