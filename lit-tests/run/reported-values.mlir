// Every engine gives the sizes and the indices that a check fails on.
// RUN: not rt-run %s --keep-dynamic --input %S/../../examples/small_cnn.scores.npy 2>&1 | FileCheck %s
// DEFINE: %{run} = not rt-run %s --output picked --input %S/../../examples/small_cnn.scores.npy
// RUN: %{run} 2>&1 | FileCheck %s --check-prefix=INDEX
// RUN: %{run} --interpret=graph 2>&1 | FileCheck %s --check-prefix=INDEX
// RUN: %{run} --interpret=tloop 2>&1 | FileCheck %s --check-prefix=INDEX
// RUN: %{run} --interpret=vector 2>&1 | FileCheck %s --check-prefix=INDEX
// RUN: %{run} --keep-dynamic 2>&1 | FileCheck %s --check-prefix=INDEX
// RUN: %if upstream %{ %{run} --backend=upstream 2>&1 | FileCheck %s --check-prefix=INDEX %}
// RUN: %if pocl %{ %{run} --target opencl 2>&1 | FileCheck %s --check-prefix=INDEX %}

// The rules are known before any run, and random inputs obey them.
// RUN: rt-opt %s --summary | FileCheck %s --check-prefix=SUMMARY
// RUN: rt-run %s --output rows 2>&1 | FileCheck %s --check-prefix=RANDOM

// CHECK:   error[run::failed]: `a{}{{[{][{]}}b` must have a width (axis 1) that is a multiple of 4; it is 10
// CHECK:   with `a{}{{[{][{]}}b` as an array of 1x12 every shape checks
// INDEX:   indexes axis 0 of weight `table`, whose size is 30, with 34 at [0, 0] of the indices that come from `a{}{{[{][{]}}b`
// SUMMARY: must have a width (axis 1) that is a multiple of 4
// RANDOM:  is a random f32[1, 4]
func.func @main(%x: tensor<1x?xf32, #graph.dims<1, width>> {rt.name = "a{}{{b"}) -> (tensor<*xf32>, tensor<*xf32>) {
  %shape = graph.constant dense<[-1, 4]> : tensor<2xi64>
  %rows = graph.reshape %x, %shape : tensor<*xf32>
  %hundred = graph.constant dense<100.0> : tensor<f32>
  %percent = graph.binary mul %x, %hundred : tensor<*xf32>
  %indices = graph.cast %percent {to = i32} : tensor<*xi32>
  %table = graph.constant dense<1.0> : tensor<30xf32>
  %picked = graph.gather %table, %indices {axis = 0} : tensor<*xf32>
  return %rows, %picked : tensor<*xf32>, tensor<*xf32>
}
