// RUN: rt-opt %s | FileCheck %s
// RUN: rt-opt %s --mlir-print-op-generic --renumber-values | FileCheck %s --check-prefix=GENERIC
// RUN: rt-opt %s --mlir-print-elementsattrs-with-hex-if-larger=2 | FileCheck %s --check-prefix=HEX
// RUN: rt-opt %s --mlir-elide-elementsattrs-if-larger=2 | FileCheck %s --check-prefix=ELIDED --implicit-check-not=0x
// RUN: rt-opt %s --mlir-elide-resource-strings-if-larger=8 | FileCheck %s --check-prefix=NAMES --implicit-check-not=0x

// CHECK: %list = graph.constant dense<[1, 2, 3]>
// CHECK: w: "0x01000000040506"
// GENERIC: ^bb0(%arg0: i1):
// GENERIC-NEXT: %0 = "graph.constant"() <{value = dense<[1, 2, 3]> : tensor<3xi8>}> : () -> tensor<3xi8>
// HEX: dense<"0x010203">
// ELIDED: %list = graph.constant dense_resource<__elided__>
// ELIDED-NEXT: dense<7>
// ELIDED-NEXT: dense_resource<w>
// NAMES: dense<[1, 2, 3]>
// NAMES: dense_resource<w>
func.func @f(%flag: i1) {
  %list = graph.constant dense<[1, 2, 3]> : tensor<3xi8>
  %splat = graph.constant dense<7> : tensor<3xi8>
  %weight = graph.constant dense_resource<w> : tensor<3xi8>
  return
}

{-# dialect_resources: { builtin: { w: "0x01000000040506" } } #-}
