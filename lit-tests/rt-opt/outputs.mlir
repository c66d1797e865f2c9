// RUN: rt-opt %s --output second --output first | FileCheck %s --check-prefix=CHOSEN
// RUN: rt-opt --output a "block/abs" %s | FileCheck %s --check-prefix=CUT
// RUN: not rt-opt %s --output frist 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// CHOSEN: -> (tensor<2xf32> {rt.name = "second"}, tensor<2xf32> {rt.name = "first"})
// CHOSEN: return %c, %b
// CUT: -> (tensor<2xf32> {rt.name = "a"}, tensor<2xf32> {rt.name = "block/abs"})
// CUT-NOT: exp
// CUT: return %a, %b
// UNKNOWN: did you mean `first`?
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32> {rt.name = "first"}, tensor<2xf32> {rt.name = "second"}) {
  %a = graph.unary neg %x : tensor<2xf32>
  %b = graph.unary abs %a : tensor<2xf32> loc("block/abs")
  %c = graph.unary exp %b : tensor<2xf32>
  return %b, %c : tensor<2xf32>, tensor<2xf32>
}
