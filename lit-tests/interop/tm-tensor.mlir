// RUN: rt-opt %s --verify-roundtrip -o /dev/null
// RUN: rt-run %s | FileCheck %s

func.func @main() -> (tensor<4xf32>, tensor<4xi64>, tensor<4xf32>) {
  %x = arith.constant dense<[2.0, 5.0, 2.0, 1.0]> : tensor<4xf32>
  %positions = arith.constant dense<[0, 1, 2, 3]> : tensor<4xi64>
  %last = tensor.empty() : tensor<f32>

  // CHECK: [2, 5, 5, 5]
  %peaks:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%x : tensor<4xf32>) outs(%x, %last : tensor<4xf32>, tensor<f32>) {
  ^bb0(%a: f32, %b: f32):
    %larger = arith.maximumf %a, %b : f32
    tm_tensor.yield %larger : f32
  } -> tensor<4xf32>, tensor<f32>

  // CHECK: [1, 0, 2, 3]
  %sorted:2 = tm_tensor.sort dimension(0) outs(%x, %positions : tensor<4xf32>, tensor<4xi64>) {
  ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
    %is_first = arith.cmpf oge, %a, %b : f32
    tm_tensor.yield %is_first : i1
  } -> tensor<4xf32>, tensor<4xi64>

  // CHECK: [0, 5, 2, -7]
  %y = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %rows = arith.constant dense<[[3], [0], [3], [3]]> : tensor<4x1xi64>
  %less = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%y, %rows : tensor<4xf32>, tensor<4x1xi64>) outs(%x : tensor<4xf32>) {
  ^bb0(%update: f32, %old: f32):
    %next = arith.subf %old, %update : f32
    tm_tensor.yield %next : f32
  } -> tensor<4xf32>
  return %peaks#0, %sorted#1, %less : tensor<4xf32>, tensor<4xi64>, tensor<4xf32>
}
