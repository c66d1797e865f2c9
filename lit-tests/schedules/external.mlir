// RUN: cc -shared -fPIC %S/Inputs/kernels.c -o %t.kernels.so
// DEFINE: %{run} = rt-run --shared-libs %t.kernels.so
// RUN: %{run} %s --input-shape x=4x3 | FileCheck %s
// RUN: rt-opt %s --lower-to=tloop | %{run} - --input-shape x=4x3 | FileCheck %s
// RUN: rt-opt %s --lower-to=vector | %{run} - --input-shape x=4x3 | FileCheck %s
// RUN: rt-compile %s --shared-libs %t.kernels.so -o %t.model.so
// RUN: rt-run %t.model.so --input-shape x=4x3 | FileCheck %s
// CHECK: logged 4
// CHECK: [-3, -4, -5, -6]

// RUN: not %{run} %s --input-shape x=101x3 2>&1 | FileCheck %s --check-prefix=STATUS
// STATUS: error[run::failed]: {{.*}}measure

// RUN: not rt-run %s --input-shape x=4x3 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: error[run::external]: no library defines `rt_kernel_measure`

// RUN: not rt-run %s --input-shape x=4x3 --interpret=graph 2>&1 | FileCheck %s --check-prefix=INTERPRETED
// INTERPRETED: `rt_kernel_measure` cannot be interpreted

// RUN: not rt-opt %s --infer-types --input-shape x=4x5 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: error[shape::argument]: {{.*}} needs an axis of 3, but gets 5
func.func @main(%x: tensor<?x3xf32, #graph.dims<N, 3>>) -> tensor<*xf32> {
  %sizes = graph.external %x {name = "measure",
    signature = (tensor<?x3xf32, #graph.dims<M, 3>>) -> tensor<?xf32, #graph.dims<M>>} : tensor<*xf32>
  graph.external %sizes {name = "log", has_effects, signature = (tensor<?xf32, #graph.dims<M>>) -> ()}
  %y = graph.unary neg %sizes : tensor<*xf32>
  return %y : tensor<*xf32>
}
