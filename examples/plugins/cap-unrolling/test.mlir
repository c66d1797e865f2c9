// DEFINE: %{plugin} = --load-pass-plugin=%built/libcap_unrolling.so
// RUN: rt-opt %s %{plugin} --lower-to=tloop --target x86-64-v3 | FileCheck %s -DTILE='2, 16'
// RUN: rt-opt %s %{plugin} --pass-at 'tloop-end=cap-unrolling{copies=1}' --lower-to=tloop --target x86-64-v3 \
// RUN:   | FileCheck %s -DTILE='1, 8'
// RUN: rt-run %examples/small_cnn.onnx %{plugin} --cap-unrolling=copies=3 \
// RUN:   --input image=%examples/small_cnn.image.npy --expect scores=%examples/small_cnn.scores.npy

// CHECK: tloop.nest {{.*}} tile = {{\[}}[[TILE]]], vector = 1
func.func @main(%x: tensor<96x100xf32>) -> tensor<96x256xf32> {
  %w = graph.constant dense_resource<w> : tensor<100x256xf32>
  %y = graph.matmul %x, %w : tensor<96x256xf32>
  return %y : tensor<96x256xf32>
}
