// RUN: echo 'version 1 \
// RUN:   pattern drop { match graph.unary abs(%x) replace %x } \
// RUN:   pattern helpers { match graph.unary exp(%x) replace graph.unary neg(graph.unary sin(%x)) } \
// RUN:   pattern right { match graph.unary neg(graph.binary sub(%a, %b)) replace graph.binary sub(%b, %a) } \
// RUN:   pattern slight { match graph.unary cos(%x) replace graph.binary mul(graph.unary sin(graph.binary add(%x, 1.5707963)), 1.01) } \
// RUN:   pattern range { match graph.gather(%x, [0]) {...} replace graph.gather(%x, graph.binary add([5], [5])) {axis = 0} } \
// RUN:   ' > %t
// RUN: rt-opt %s --apply-patterns=%t --verify-semantics --split-input-file --verify-diagnostics -o %t.out
// RUN: not rt-opt %s --apply-patterns=%t --verify-semantics --split-input-file --semantics-rtol=0.02 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='%slight`'

// CHECK: changes the value of `%dropped`

// Nothing new has the location of a value that was dropped. A right rewrite before it is not blamed.
func.func @main(%x: tensor<32xf32>, %y: tensor<32xf32>) -> tensor<32xf32> {
  %difference = graph.binary sub %x, %y : tensor<32xf32>
  %swapped = graph.unary neg %difference : tensor<32xf32>
  // expected-error @+1 {{changes the value of `%dropped`}}
  %dropped = graph.unary abs %swapped : tensor<32xf32>
  %later = graph.binary add %dropped, %x : tensor<32xf32>
  return %later : tensor<32xf32>
}

// -----

// A change that does not reach the wrong output is not the cause, though it comes first.
func.func @main(%x: tensor<?x4xf32, #graph.dims<N, 4>>) -> tensor<?x4xf32, #graph.dims<N, 4>> {
  %harmless = graph.unary abs %x : tensor<?x4xf32, #graph.dims<N, 4>>
  %square = graph.binary mul %harmless, %harmless : tensor<?x4xf32, #graph.dims<N, 4>>
  // expected-error @+1 {{changes the value of `%wrong`}}
  %wrong = graph.unary exp %x : tensor<?x4xf32, #graph.dims<N, 4>>
  %sum = graph.binary add %square, %wrong : tensor<?x4xf32, #graph.dims<N, 4>>
  return %sum : tensor<?x4xf32, #graph.dims<N, 4>>
}

// -----

func.func @main(%x: tensor<32xf32>) -> tensor<32xf32> {
  // expected-error @+1 {{changes the value of `%slight`}}
  %slight = graph.unary cos %x : tensor<32xf32>
  return %slight : tensor<32xf32>
}

// -----

func.func @main(%x: tensor<?xf32>) -> tensor<1xf32> {
  %zero = graph.constant dense<0> : tensor<1xi64>
  // expected-error @+1 {{after `--apply-patterns` the program fails}}
  %first = graph.gather %x, %zero {axis = 0} : tensor<1xf32>
  return %first : tensor<1xf32>
}
