// Nothing is known of an unregistered op, so it is neither merged nor removed, and its regions
// are not made to use values from outside.
// RUN: rt-opt %s --allow-unregistered-dialect --cse --dce --canonicalize | FileCheck %s

// CHECK: %sum = arith.addi
// CHECK-COUNT-2: "other.effect"(%sum)
// CHECK: "other.region"
// CHECK-NEXT: %inner = arith.addi
// CHECK-NEXT: "other.effect"(%inner)
func.func @main(%a: i64) {
  %sum = arith.addi %a, %a : i64
  %first = "other.effect"(%sum) : (i64) -> i64
  %second = "other.effect"(%sum) : (i64) -> i64
  "other.region"() ({
    %inner = arith.addi %a, %a : i64
    "other.effect"(%inner) : (i64) -> ()
  }) : () -> ()
  return
}
