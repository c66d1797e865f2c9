// RUN: rt-opt %s --lower-to=linalg -o %t.mlir
// RUN: FileCheck %s --implicit-check-not=graph. --implicit-check-not=tloop. < %t.mlir
// RUN: %if mlir-opt %{ mlir-opt %t.mlir -o /dev/null %}
// RUN: rt-opt %s --infer-types --decompose-layers --verify-semantics | FileCheck %s --check-prefix=PARTS

// CHECK: func.func @main(%x: tensor<?x2x4x4xf32>, %w: tensor<3x2x3x3xf32>)
// CHECK: tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1]
// CHECK: linalg.fill
// CHECK: linalg.generic {{.*}}"reduction", "reduction", "reduction"]
// CHECK: math.exp
// CHECK: tensor.insert_slice
// CHECK: scf.for

// PARTS: graph.pad
// PARTS-NOT: graph.normalize
// PARTS-NOT: graph.attention
// PARTS: graph.concat
func.func @main(%x: tensor<?x2x4x4xf32, #graph.dims<N, 2, 4, 4>>, %w: tensor<3x2x3x3xf32>) -> tensor<*xf32> {
  %features = graph.conv %x, %w {pads = [1, 1, 1, 1]} : tensor<*xf32>
  %normal = graph.normalize %features {axes = [3], epsilon = 1.0e-5} : tensor<*xf32>
  %mixed = graph.attention %normal, %normal, %features {zero_masked_rows = true} : tensor<*xf32>
  %both = graph.concat %mixed, %features {axis = 1} : tensor<*xf32>
  %y = graph.cumulative sum %both {axis = 3} : tensor<*xf32>
  return %y : tensor<*xf32>
}
