// RUN: rt-opt %s --split-input-file --target x86-64-v3 --lower-to=vector | FileCheck %s

// Blocks of 8 x 8 are loaded, shuffled and stored.
// CHECK-LABEL:    func.func private
// CHECK-COUNT-8:    vector.load
// CHECK-COUNT-24:   vector.shuffle
// CHECK-NOT:        vector.{{gather|scatter}}
// CHECK:          func.func @transpose
func.func @transpose(%x: tensor<16x24xf32>) -> tensor<24x16xf32> {
  %y = graph.transpose %x {perm = [1, 0]} : tensor<24x16xf32>
  return %y : tensor<24x16xf32>
}

// -----

// The second load ends at the last element that is wanted.
// CHECK-LABEL: func.func private
// CHECK-NOT:     vector.gather
// CHECK:         vector.shuffle {{.*}} [0, 1, 2, 3, 9, 11, 13, 15]
func.func @every_other(%x: tensor<15xf32>) -> tensor<8xf32> {
  %start = graph.constant dense<0> : tensor<1xi64>
  %end = graph.constant dense<15> : tensor<1xi64>
  %y = graph.slice %x, %start, %end {axes = [0], steps = [2]} : tensor<8xf32>
  return %y : tensor<8xf32>
}
