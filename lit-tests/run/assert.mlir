// RUN: not rt-run %s 2>&1 | FileCheck %s
// RUN: not rt-run %s --interpret=graph 2>&1 | FileCheck %s

// Nothing uses the assertion, and it still runs.
// CHECK: error[run::failed]: {{.*}}x must be above 5
// CHECK: graph.assert
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %five = graph.constant dense<5.0> : tensor<f32>
  %holds = graph.compare gt %x, %five : tensor<3xi1>
  graph.assert %holds {message = "x must be above 5"}
  return %x : tensor<3xf32>
}
