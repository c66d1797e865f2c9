// RUN: rt-reduce %s --test '! grep -q "unary erf"' | FileCheck %s --implicit-check-not=graph.

// CHECK:      func.func @main(%x: tensor<1x1xf32>
// CHECK-NEXT:   graph.unary erf %x
func.func @main(%x: tensor<?x6xf32, #graph.dims<N, 6>>, %flag: tensor<i1>) -> tensor<*xf32> {
  %y = graph.if %flag ({
    %a = graph.unary neg %x : tensor<*xf32>
    graph.yield %a
  }, {
    %b = graph.unary erf %x : tensor<*xf32>
    %c = graph.unary abs %b : tensor<*xf32>
    graph.yield %c
  }) : tensor<*xf32>
  return %y : tensor<*xf32>
}
