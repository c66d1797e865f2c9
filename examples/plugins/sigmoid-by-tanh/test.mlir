// DEFINE: %{plugin} = --load-pass-plugin=%built/libsigmoid_by_tanh.so
// RUN: rt-opt %s %{plugin} --lower-to=tloop | FileCheck %s
// RUN: rt-run %s %{plugin} --keep-dynamic --verify-semantics
// RUN: rt-compile %s %{plugin} --verify-semantics -o %t.so

// The plugin's nest is fused with the product, like any other.
// CHECK:     tloop.nest
// CHECK:       tloop.reduce add
// CHECK-NOT:   {{tloop.nest|math.exp}}
// CHECK:       math.tanh
func.func @main(%x: tensor<?x8xf32, #graph.dims<N, 8>>, %w: tensor<8x8xf32>) -> tensor<*xf32> {
  %product = graph.matmul %x, %w : tensor<*xf32>
  %y = graph.unary sigmoid %product : tensor<*xf32>
  return %y : tensor<*xf32>
}
