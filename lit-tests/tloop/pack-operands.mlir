// RUN: rt-opt %s --pack-operands | FileCheck %s

// Weights become zero-padded panels now, and the transposed input is packed when the model runs.
// CHECK: %[[LATER:.+]] = tloop.nest {{.*}} tensor<2x2x2xi32>
// CHECK:   tloop.read %b[%i0, %i1]
// CHECK: %[[NOW:.+]] = tloop.constant
// CHECK-SAME{LITERAL}: dense<[[[1, 2], [4, 5]], [[3, 0], [6, 0]]]>
// CHECK: tloop.read %[[LATER]][%j floordiv 2, %k, %j mod 2]
// CHECK: tloop.read %[[NOW]][%j floordiv 2, %k, %j mod 2]
func.func @main(%b: tensor<3x2xi32>) -> tensor<8x3xi32> {
  %w = tloop.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %y = tloop.nest (%i < 8, %j < 3) outs(%out : tensor<8x3xi32>)
      attributes {schedule = {tile = [1, 2], vector = 1, lanes = 2}} {
    %sum = tloop.reduce add (%k < 2) {
      %left = tloop.read %b[%j, %k] : i32
      %right = tloop.read %w[%k, %j] : i32
      %product = arith.muli %left, %right : i32
      tloop.yield %product
    } : i32
    tloop.write %sum, %out[%i, %j]
  }
  return %y : tensor<8x3xi32>
}
