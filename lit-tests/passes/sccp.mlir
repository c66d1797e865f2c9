// RUN: rt-opt %s --sccp | FileCheck %s

// No local fold finds this, since %x depends on itself.
// CHECK-LABEL: @around_a_loop
// CHECK:       ^bb1(%x: i32)
// CHECK-NEXT:  %[[ONE:.*]] = arith.constant 1 : i32
// CHECK:       return %[[ONE]]
func.func @around_a_loop(%again: i1) -> i32 {
  %one = arith.constant 1 : i32
  cf.br ^loop(%one : i32)
^loop(%x: i32):
  %square = arith.muli %x, %x : i32
  cf.cond_br %again, ^loop(%square : i32), ^done
^done:
  return %square : i32
}

// CHECK-LABEL: @past_a_dead_branch
// CHECK:       %[[SIX:.*]] = arith.constant 6 : i32
// CHECK:       return %[[SIX]]
func.func @past_a_dead_branch(%x: i32) -> i32 {
  %never = arith.constant false
  %three = arith.constant 3 : i32
  %chosen = scf.if %never -> i32 {
    scf.yield %x : i32
  } else {
    scf.yield %three : i32
  }
  %sum = arith.addi %chosen, %three : i32
  return %sum : i32
}

// Every caller of a private function is known. Anyone may call a public one.
// CHECK-LABEL: private @twice
// CHECK-NOT:   arith.addi
// CHECK-LABEL: @open
// CHECK-NEXT:  arith.addi %x, %x
// CHECK-LABEL: @through_calls
// CHECK:       %[[EIGHT:.*]] = arith.constant 8 : i32
// CHECK:       return %[[EIGHT]], %b
func.func private @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  return %sum : i32
}

func.func @open(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  return %sum : i32
}

func.func @through_calls() -> (i32, i32) {
  %four = arith.constant 4 : i32
  %a = call @twice(%four) : (i32) -> i32
  %b = call @open(%four) : (i32) -> i32
  return %a, %b : i32, i32
}
