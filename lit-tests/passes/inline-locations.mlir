// RUN: rt-opt %s --inline --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s
// RUN: rt-opt %s --inline=inlining-threshold=10 | FileCheck %s --check-prefix=LIMITED

// CHECK: arith.negf %a : f32 loc(callsite("inner" at "outer"))
// LIMITED: call @negate
func.func private @negate(%x: f32) -> f32 {
  %y = arith.negf %x : f32 loc("inner")
  return %y : f32
}
func.func @main(%a: f32) -> f32 {
  %r = call @negate(%a) : (f32) -> f32 loc("outer")
  return %r : f32
}
