// RUN: rt-opt %s --split-input-file --verify-diagnostics --split-sums | FileCheck %s

// 10 terms are blocks of 4, 4 and 2. Only the last has the activation.
// CHECK:      %[[FIRST:.+]] = tloop.nest {{.*}} tensor<5x3xf32>
// CHECK-NEXT:   tloop.reduce add (%[[K:.+]] < 4)
// CHECK-NEXT:     tloop.read %x[%{{.+}}, %[[K]]]
// CHECK-NOT:    math.tanh
// CHECK:      %[[SECOND:.+]] = tloop.nest
// CHECK-NEXT:   tloop.reduce add (%[[K:.+]] < 4)
// CHECK-NEXT:     tloop.read %x[%{{.+}}, %[[K]] + 4]
// CHECK:        tloop.read %[[FIRST]][
// CHECK-NOT:    math.tanh
// CHECK:      %y = tloop.nest
// CHECK-NEXT:   tloop.reduce add (%[[K:.+]] < 2)
// CHECK-NEXT:     tloop.read %x[%{{.+}}, %[[K]] + 8]
// CHECK:        tloop.read %[[SECOND]][
// CHECK-NEXT:   arith.addf
// CHECK-NEXT:   math.tanh
func.func @main(%x: tensor<5x10xf32>, %w: tensor<10x3xf32>) -> tensor<5x3xf32> {
  %y = tloop.nest (%i < 5, %j < 3) outs(%out : tensor<5x3xf32>)
      attributes {schedule = {tile = [1, 1], blocks = 3}} {
    %sum = tloop.reduce add (%k < 10) {
      %a = tloop.read %x[%i, %k] : f32
      %b = tloop.read %w[%k, %j] : f32
      %product = arith.mulf %a, %b : f32
      tloop.yield %product
    } : f32
    %activated = math.tanh %sum : f32
    tloop.write %activated, %out[%i, %j]
  }
  return %y : tensor<5x3xf32>
}

// -----

func.func @no_sum(%x: tensor<5xf32>) -> tensor<5xf32> {
  // expected-error @+1 {{`blocks` needs a nest that opens with its one sum}}
  %y = tloop.nest (%i < 5) outs(%out : tensor<5xf32>) attributes {schedule = {tile = [1], blocks = 2}} {
    %a = tloop.read %x[%i] : f32
    tloop.write %a, %out[%i]
  }
  return %y : tensor<5xf32>
}
