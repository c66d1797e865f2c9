// RUN: rt-opt %s --target=x86-64-v4 --lower-tloop-to-vector | FileCheck %s

// The sum runs in two stretches, and each first asks for one row of results. An iteration takes two
// steps, and each of those asks for the weights of a later one.
// CHECK:         func.func private @{{.+}}(%{{.+}}: memref<64xf32>, %[[W:.+]]: memref<512xf32>, %[[Y:.+]]: memref<32xf32>)
// CHECK:         scf.for %{{.+}} = %c0 to %c2 step
// CHECK:           memref.prefetch %[[Y]][{{.+}}], read, locality<3>
// CHECK-NOT:       memref.prefetch
// CHECK:           scf.for %{{.+}} = %c0 to %c8 step
// CHECK-COUNT-2:     memref.prefetch %[[W]][{{.+}}], read, locality<3>
// CHECK-NOT:     memref.prefetch
func.func @main(%x: tensor<2x32xf32>, %w: tensor<32x16xf32>) -> tensor<2x16xf32> {
  %y = tloop.nest (%i < 2, %j < 16) outs(%out : tensor<2x16xf32>) attributes {schedule = {
      tile = [2, 16], vector = 1, lanes = 16, prefetch_steps = 4, prefetch_results = true}} {
    %sum = tloop.reduce add (%k < 32) attributes {schedule = {tile = [1], unroll = 2}} {
      %a = tloop.read %x[%i, %k] : f32
      %b = tloop.read %w[%k, %j] : f32
      %product = arith.mulf %a, %b : f32
      tloop.yield %product
    } : f32
    tloop.write %sum, %out[%i, %j]
  }
  return %y : tensor<2x16xf32>
}
