// A dump whose constants came from its input's shape cannot take another.
// RUN: rt-opt %s --input-shape x=4 --lower-to=graph -o %t.mlir
// RUN: rt-run %t.mlir --input-shape x=4 | FileCheck %s --check-prefix=FOUR
// RUN: not rt-run %t.mlir --input-shape x=8 2>&1 | FileCheck %s --check-prefix=REFUSED
// FOUR: [4]
// REFUSED: error[input::fixed]: input `x` cannot be 8
// REFUSED: constants in this graph were computed for 4
// REFUSED: help: start from the model

// With the size left as a name, it takes any.
// RUN: rt-opt %s --lower-to=graph -o %t.open.mlir
// RUN: rt-run %t.open.mlir --input-shape x=8 | FileCheck %s --check-prefix=EIGHT
// EIGHT: [8]
func.func @main(%x: tensor<?xf32, #graph.dims<N>>) -> tensor<1xi64> {
  %size = graph.shape %x : tensor<1xi64>
  return %size : tensor<1xi64>
}
