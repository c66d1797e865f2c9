// RUN: rt-opt %s --split-input-file --target x86-64-v3 --lower-to=tloop | FileCheck %s
// RUN: rt-opt %s --split-input-file --target x86-64-v3 --lower-to=vector | FileCheck %s --check-prefix=VECTOR

// The rows go in order, and the columns of each across the lanes.
// CHECK-LABEL: @running_sums
// CHECK:         tloop.nest
// CHECK:           tloop.for (%{{.+}} < 20)
// CHECK:             tloop.forall {{.*}}lanes = 8
// VECTOR:        arith.addf {{.*}} vector<8xf32>
func.func @running_sums(%x: tensor<20x32xf32>) -> tensor<20x32xf32> {
  %y = graph.cumulative sum %x {axis = 0} : tensor<20x32xf32>
  return %y : tensor<20x32xf32>
}

// -----

// Only the best three are ever stored, and a block that has none better is passed over.
// CHECK-LABEL: @best_few
// CHECK:         tloop.scratch : tensor<2x3xui32>
// CHECK:         tloop.reduce max (%{{.+}} < 32)
// CHECK-NOT:     tloop.nest
func.func @best_few(%x: tensor<5000xf32>) -> tensor<3xi64> {
  %three = graph.constant dense<3> : tensor<i64>
  %y = graph.top_k %x, %three {axis = 0, descending = true} : tensor<3xi64>
  return %y : tensor<3xi64>
}

// -----

// Each update is visited once, whatever the number of rows.
// CHECK-LABEL: @scatter
// CHECK:         tloop.for (%{{.+}} < 50)
// CHECK:           tloop.read_back
func.func @scatter(%x: tensor<900x8xf32>, %rows: tensor<50xi64>, %updates: tensor<50x8xf32>) -> tensor<900x8xf32> {
  %y = graph.scatter add %x, %rows, %updates : tensor<900x8xf32>
  return %y : tensor<900x8xf32>
}

// -----

// No tensor has a score for each query and key, and the shared heads are not repeated.
// CHECK-LABEL: @grouped_attention
// CHECK-NEXT:    tloop.nest
// CHECK-NOT:     tloop.nest
// CHECK-NOT:     4096x4096
// CHECK:         return
func.func @grouped_attention(%q: tensor<8x4096x16xf32>, %k: tensor<2x4096x16xf32>) -> tensor<8x4096x16xf32> {
  %y = graph.attention %q, %k, %k {group = 4} : tensor<8x4096x16xf32>
  return %y : tensor<8x4096x16xf32>
}

// -----

// CHECK-LABEL: @layer_norm
// CHECK-NEXT:    tloop.nest
// CHECK-NOT:     tloop.nest
// CHECK:         return
func.func @layer_norm(%x: tensor<12x384xf32>, %scale: tensor<384xf32>) -> tensor<12x384xf32> {
  %plain = graph.normalize %x {axes = [1], epsilon = 1.0e-5} : tensor<12x384xf32>
  %y = graph.binary mul %plain, %scale : tensor<12x384xf32>
  return %y : tensor<12x384xf32>
}
