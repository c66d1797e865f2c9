// Schedules for sums that have too few rows, or too short a window, for the usual ones.
// RUN: rt-opt %s --target=x86-64-v3 --lower-to=tloop | FileCheck %s

// The rows may be few, so nothing is packed: the lanes run along the sum, in a tile of both loops.
// CHECK-LABEL: @transposed
// CHECK: tloop.nest {{.*}} tile = [{{[2-6], [2-6]}}]
// CHECK-NEXT: tloop.reduce add {{.*}} vector = 0
func.func @transposed(%a: tensor<?x384xf32>, %b: tensor<?x384xf32>) -> tensor<*xf32> {
  %t = graph.transpose %b {perm = [1, 0]} : tensor<*xf32>
  %y = graph.matmul %a, %t : tensor<*xf32>
  return %y : tensor<*xf32>
}

// One query fetches the values while it goes through the keys.
// CHECK-LABEL: @one_query
// CHECK: tloop.forall {{.*}}prefetch = true
// CHECK-NEXT: tloop.reduce add
// CHECK-NEXT: tloop.read %k
func.func @one_query(%q: tensor<4x1x64xf32>, %k: tensor<4x300x64xf32>, %v: tensor<4x300x64xf32>) -> tensor<*xf32> {
  %y = graph.attention %q, %k, %v {scale = 0.125} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// A short sum takes no more steps than it has terms.
// CHECK-LABEL: @short_sum
// CHECK: tloop.reduce add (%k0 < min(K, 1024))
func.func @short_sum(%a: tensor<?x?xf32, #graph.dims<M, K>>) -> tensor<*xf32> {
  %y = graph.reduce sum %a {axes = [1]} : tensor<*xf32>
  return %y : tensor<*xf32>
}
