// RUN: metric opt %s --inline --verify-roundtrip -o %t.mlir
// RUN: FileCheck %s --check-prefix=INLINED < %t.mlir
// RUN: metric opt %t.mlir --summary | FileCheck %s --check-prefix=COST
// RUN: metric opt %t.mlir --lower-to=tloop | FileCheck %s --check-prefix=FUSED
// RUN: metric opt %s --inline --lower-to=vector --verify-semantics -o %t.vector.mlir
// RUN: metric run %t.mlir --interpret=graph -o %t.npz
// RUN: metric run %t.mlir --expect %t.npz

// The call is inlined, and the negations are then canonicalised away.
// INLINED-NOT: graph.unary neg
// INLINED:     metric.distance %points to %centres : tensor<64x10xf32>
// INLINED-NOT: call

// COST: metric.distance 1 - 30,720

// The square root is computed in the nest that sums the squares.
// FUSED:     tloop.nest
// FUSED:     tloop.reduce add
// FUSED-NOT: tloop.nest
// FUSED:     math.sqrt
// FUSED-NOT: tloop.nest

func.func private @distances(%a: tensor<64x16xf32>, %b: tensor<10x16xf32>) -> tensor<64x10xf32> {
  %squares = metric.distance %a to %b : tensor<64x10xf32>
  %roots = graph.unary sqrt %squares : tensor<64x10xf32>
  return %roots : tensor<64x10xf32>
}

func.func @main(%points: tensor<64x16xf32>, %centres: tensor<10x16xf32>) -> tensor<64x10xf32> {
  %a = graph.unary neg %points : tensor<64x16xf32>
  %b = graph.unary neg %centres : tensor<10x16xf32>
  %y = call @distances(%a, %b) : (tensor<64x16xf32>, tensor<10x16xf32>) -> tensor<64x10xf32>
  return %y : tensor<64x10xf32>
}
