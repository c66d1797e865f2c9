// RUN: calc opt %s --verify-roundtrip --loop-invariant-code-motion | FileCheck %s --check-prefix=HOISTED
// RUN: calc opt %s --lower-calc --verify-semantics | FileCheck %s --check-prefix=LOWERED
// RUN: calc run %s --interpret=vector | FileCheck %s
// RUN: calc run %s --lower-calc | FileCheck %s

// HOISTED:      arith.constant 1 : i64
// HOISTED-NEXT: calc.repeat %steps from %start {

// LOWERED-NOT: calc.
// LOWERED:     scf.for
// LOWERED:     scf.if
// LOWERED-NOT: calc.

// CHECK: [9232]

// From 27, Collatz's sequence peaks after 77 steps.
func.func @main() -> memref<i64> {
  %start = arith.constant 27 : i64
  %steps = arith.constant 77 : i64
  %peak = calc.repeat %steps from %start {
  ^bb0(%n: i64):
    %one = arith.constant 1 : i64
    %is_odd = arith.andi %n, %one : i64
    %next = calc.choose %is_odd zero {
      %half = arith.shrui %n, %one : i64
      calc.give %half
    } else {
      %three = arith.constant 3 : i64
      %thrice = arith.muli %n, %three : i64
      %sum = arith.addi %thrice, %one : i64
      calc.give %sum
    }
    calc.give %next
  }
  %result = memref.alloc() : memref<i64>
  memref.store %peak, %result[] : memref<i64>
  return %result : memref<i64>
}
