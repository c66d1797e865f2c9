// A shape fault in one branch stops only the runs that take it.

// RUN: rt-opt %s --infer-types | FileCheck %s --check-prefix=TYPES
// RUN: rt-opt %s --lower-to=tloop | FileCheck %s --check-prefix=LOWERED
// RUN: not rt-run %s 2>&1 | FileCheck %s --check-prefix=TAKEN
// RUN: not rt-run %s --interpret=graph 2>&1 | FileCheck %s --check-prefix=TAKEN

// TYPES: @main({{.*}}) -> tensor<2x3xf32>
// LOWERED-NOT: tloop.if
// LOWERED: tloop.check {{.*}} takes a branch in which matmul `%square` cannot multiply 2x3 by 2x3
// TAKEN: cannot multiply 2x3 by 2x3
func.func @main(%x: tensor<2x3xf32>, %level: tensor<f32>) -> tensor<*xf32> {
  %is_number = graph.compare eq %level, %level : tensor<i1>
  %y = graph.if %is_number ({
    %square = graph.matmul %x, %x : tensor<*xf32>
    graph.yield %square
  }, {
    graph.yield %x
  }) : tensor<*xf32>
  return %y : tensor<*xf32>
}
