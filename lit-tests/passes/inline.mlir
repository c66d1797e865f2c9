// RUN: rt-opt %s --split-input-file --allow-unregistered-dialect --inline --verify-roundtrip | FileCheck %s

// Callees are done first, each caller is simplified, and private callees go.
// CHECK-NOT: @double
// CHECK-LABEL: func.func @main(%a: i32)
// CHECK-NEXT: %[[TWICE:.*]] = arith.addi %a, %a
// CHECK-NEXT: %[[FOUR:.*]] = arith.addi %[[TWICE]], %[[TWICE]]
// CHECK-NEXT: return %[[FOUR]]
// CHECK-NOT: @quadruple
func.func private @double(%x: i32) -> (i32, i32) {
  %sum = arith.addi %x, %x : i32
  %unused = arith.muli %x, %x : i32
  return %sum, %unused : i32, i32
}
func.func @main(%a: i32) -> i32 {
  %r = call @quadruple(%a) : (i32) -> i32
  return %r : i32
}
func.func private @quadruple(%x: i32) -> i32 {
  %a:2 = call @double(%x) : (i32) -> (i32, i32)
  %b:2 = call @double(%a#0) : (i32) -> (i32, i32)
  return %b#0 : i32
}

// -----

// A callee with several blocks splits its caller's block, where that can have several.
// CHECK-LABEL: func.func private @count_down
// CHECK-LABEL: func.func @branches
// CHECK: cf.cond_br
// CHECK: scf.if
// CHECK-NEXT: func.call @count_down
func.func private @count_down(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  cf.br ^loop(%n : i32)
^loop(%i: i32):
  %next = arith.subi %i, %one : i32
  %again = arith.cmpi sgt, %next, %one : i32
  cf.cond_br %again, ^loop(%next : i32), ^exit
^exit:
  return %next : i32
}
func.func @branches(%n: i32, %c: i1) -> i32 {
  %r = call @count_down(%n) : (i32) -> i32
  scf.if %c {
    %s = func.call @count_down(%r) : (i32) -> i32
  }
  return %r : i32
}

// -----

// CHECK-LABEL: func.func @calls_that_stay
// CHECK-NEXT: call @even
// CHECK-NEXT: call @external
// CHECK-NEXT: call @marked
// CHECK-NEXT: call @opaque
// CHECK-NEXT: call @empty() {no_inline}
// CHECK-NEXT: return
func.func @calls_that_stay() {
  call @even() : () -> ()
  call @external() : () -> ()
  call @marked() : () -> ()
  call @opaque() : () -> ()
  call @empty() {no_inline} : () -> ()
  call @empty() : () -> ()
  return
}
func.func private @even() {
  call @odd() : () -> ()
  return
}
func.func private @odd() {
  call @even() : () -> ()
  return
}
func.func private @external()
func.func private @marked() attributes {no_inline} {
  return
}
func.func private @opaque() {
  "test.op"() : () -> ()
  return
}
func.func private @empty() {
  return
}
