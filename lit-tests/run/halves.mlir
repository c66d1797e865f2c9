// RUN: rt-run %s | FileCheck %s
// RUN: rt-run %s --interpret=graph | FileCheck %s
// RUN: rt-run %s --verify-semantics | FileCheck %s

// The squares are past the greatest f16. Only a cast makes them infinite.
// CHECK: [300, 400]
// CHECK: [inf, inf]
func.func @main() -> (tensor<2xf16>, tensor<2xf16>) {
  %x = graph.constant dense<[300.0, -400.0]> : tensor<2xf16>
  %square = graph.binary mul %x, %x : tensor<2xf16>
  %root = graph.unary sqrt %square : tensor<2xf16>
  %rounded = graph.cast %square {to = f16} : tensor<2xf16>
  %lost = graph.unary sqrt %rounded : tensor<2xf16>
  return %root, %lost : tensor<2xf16>, tensor<2xf16>
}
