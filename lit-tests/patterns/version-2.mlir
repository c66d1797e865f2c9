// RUN: rt-opt %s --apply-patterns=%S/Inputs/version-2.patterns --verify-semantics | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK:         %[[SUM:.*]] = graph.binary add %x, %y
// CHECK:         %sum = graph.binary mul %[[SUM]], %k
// CHECK:         %negated = graph.binary sub %zero, %sum
// CHECK:         %late = graph.unary exp %b
// CHECK:         graph.concat %{{a|late}}, %{{a|late}}
// CHECK:         %[[BOTH:.*]] = graph.matmul %x,
// CHECK-DAG:     %first = graph.slice %[[BOTH]]
// CHECK-DAG:     %second = graph.slice %[[BOTH]]
// CHECK:         %early = graph.unary neg %first
// One product needs the other's result, so they stay two.
// CHECK:         %inner = graph.matmul %y, %a
// CHECK:         %outer = graph.matmul %y, %inner
func.func @main(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>, %k: tensor<f32>, %a: tensor<4x4xf32>, %b: tensor<4x2xf32>)
    -> (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x2xf32>, tensor<4x4xf32>) {
  %one = graph.constant dense<1.0> : tensor<f32>
  %zero = graph.constant dense<0.0> : tensor<f32>
  %same = graph.binary mul %one, %x : tensor<4x4xf32>
  %kx = graph.binary mul %same, %k : tensor<4x4xf32>
  %ky = graph.binary mul %k, %y : tensor<4x4xf32>
  %sum = graph.binary add %kx, %ky : tensor<4x4xf32>
  %negated = graph.binary sub %zero, %sum : tensor<4x4xf32>

  %first = graph.matmul %x, %a : tensor<4x4xf32>
  %early = graph.unary neg %first : tensor<4x4xf32>
  %late = graph.unary exp %b : tensor<4x2xf32>
  %second = graph.matmul %x, %late : tensor<4x2xf32>

  %inner = graph.matmul %y, %a : tensor<4x4xf32>
  %outer = graph.matmul %y, %inner : tensor<4x4xf32>
  return %negated, %early, %second, %outer : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x2xf32>, tensor<4x4xf32>
}

// Version 1 keeps to the written order, and to one op.
// RUN: sed '/pattern one_product/,$d; s/version 2/version 1/' %S/Inputs/version-2.patterns > %t.old
// RUN: rt-opt %s --apply-patterns=%t.old | FileCheck %s --check-prefix=OLD
// OLD: %same = graph.binary mul %one, %x
// RUN: sed 's/version 2/version 1/' %S/Inputs/version-2.patterns > %t.several
// RUN: not rt-opt %s --apply-patterns=%t.several 2>&1 | FileCheck %s --check-prefix=SEVERAL
// SEVERAL: a pattern of version 1 matches one op

// RUN: echo 'version 2 pattern a { match graph.unary neg(%x), graph.unary exp(%y) replace %x, %y }' > %t.bad
// RUN: echo 'pattern b { match graph.unary neg(%x), graph.unary exp(%x) replace %x }' >> %t.bad
// RUN: not rt-opt %s --apply-patterns=%t.bad 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: this op shares no value with those before it
// BAD: each matched op needs one replacement
