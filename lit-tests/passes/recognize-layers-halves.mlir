// RUN: rt-opt %s --recognize-layers | FileCheck %s

// Of 16-bit floats, only softmax is recognised.
// CHECK: %y = graph.softmax %x {axis = 0 : i64, log = true}
// CHECK-NOT: graph.normalize
func.func @main(%x: tensor<3xf16>) -> (tensor<3xf16>, tensor<3xf16>) {
  %peak = graph.reduce max %x {axes = [0], keep_dims = true} : tensor<1xf16>
  %shifted = graph.binary sub %x, %peak : tensor<3xf16>
  %powers = graph.unary exp %shifted : tensor<3xf16>
  %total = graph.reduce sum %powers {axes = [0], keep_dims = true} : tensor<1xf16>
  %log = graph.unary log %total : tensor<1xf16>
  %y = graph.binary sub %shifted, %log : tensor<3xf16>
  %square = graph.binary mul %x, %x : tensor<3xf16>
  %power = graph.reduce mean %square {axes = [0], keep_dims = true} : tensor<1xf16>
  %root = graph.unary sqrt %power : tensor<1xf16>
  %rms = graph.binary div %x, %root : tensor<3xf16>
  return %y, %rms : tensor<3xf16>, tensor<3xf16>
}
