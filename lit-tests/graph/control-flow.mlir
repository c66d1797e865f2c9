// Compiled branches and loops give what the interpreter does, also when a state grows.

// RUN: rt-run %s --output-dir %t.compiled
// RUN: rt-run %s --output-dir %t.interpreted --interpret=graph
// RUN: diff %t.compiled/output_0.npy %t.interpreted/output_0.npy
// RUN: diff %t.compiled/output_1.npy %t.interpreted/output_1.npy
// RUN: rt-opt %s --lower-to=tloop | FileCheck %s --check-prefix=TLOOP
// RUN: rt-opt %s --lower-to=vector | FileCheck %s --check-prefix=VECTOR

// TLOOP: tloop.while
// TLOOP: tloop.if
// VECTOR-LABEL: @main
// VECTOR: scf.while
// VECTOR: scf.if
func.func @main(%x: tensor<1x20xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %count = graph.constant dense<12> : tensor<i64>
  %five = graph.constant dense<5> : tensor<i64>
  %all, %peaks = graph.loop %count, %x ({
  ^bb0(%i: tensor<i64>, %list: tensor<*xf32>):
    %is_early = graph.compare lt %i, %five : tensor<i1>
    %next = graph.if %is_early ({
      %longer = graph.concat %list, %x {axis = 0} : tensor<*xf32>
      graph.yield %longer
    }, {
      %doubled = graph.binary add %list, %list : tensor<*xf32>
      graph.yield %doubled
    }) : tensor<*xf32>
    %peak = graph.reduce max %next {axes = [0]} : tensor<*xf32>
    graph.yield %next, %peak
  }) : tensor<*xf32>, tensor<*xf32>
  return %all, %peaks : tensor<*xf32>, tensor<*xf32>
}
