// RUN: rt-opt --load-dialect-plugin=%dialect %s --verify-roundtrip -o %t.mlir
// RUN: rt-run --load-dialect-plugin=%dialect %t.mlir --interpret=vector | FileCheck %s

// CHECK: 24
func.func @main() -> i64 {
  %three = arith.constant 3 : i64
  %doubled = calc.repeat %three from %three {
  ^bb0(%n: i64):
    %twice = arith.addi %n, %n : i64
    calc.give %twice
  }
  probe.jump %doubled ^end
^end(%result: i64):
  return %result : i64
}
