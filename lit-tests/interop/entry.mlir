// RUN: rt-run %s --seed 1 | FileCheck %s

// A scalar is an array of rank 0, and an out-parameter is returned under its name.
// CHECK: out: i32[2]
// CHECK-NEXT: [7, 7]
func.func @fill(%out: memref<2xi32>, %unused: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  memref.store %seven, %out[%c0] : memref<2xi32>
  memref.store %seven, %out[%c1] : memref<2xi32>
  return
}
func.func private @declared(i32 loc("a"))
