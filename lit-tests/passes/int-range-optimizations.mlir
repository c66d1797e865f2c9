// RUN: rt-opt %s --int-range-optimizations | FileCheck %s

// CHECK-LABEL: @inside_a_loop
// CHECK:       scf.for
// CHECK-NOT:   arith.remui
// CHECK:       cf.assert %true
// CHECK:       %is_early = arith.cmpi
// CHECK:       memref.store %is_early, %m[%i]
func.func @inside_a_loop(%m: memref<8xi1>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    %wrapped = arith.remui %i, %c8 : index
    %is_inside = arith.cmpi ult, %i, %c8 : index
    cf.assert %is_inside, "outside"
    %is_early = arith.cmpi ult, %i, %c7 : index
    memref.store %is_early, %m[%wrapped] : memref<8xi1>
  }
  return
}

// The wide sum is positive. The narrow one may wrap.
// CHECK-LABEL: @wrapping
// CHECK:       return %true, %narrow_is_positive
func.func @wrapping(%x: i7) -> (i1, i1) {
  %wide = arith.extui %x : i7 to i32
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %wide_sum = arith.addi %wide, %one : i32
  %wide_is_positive = arith.cmpi sgt, %wide_sum, %zero : i32
  %narrow = arith.extui %x : i7 to i8
  %one_i8 = arith.constant 1 : i8
  %zero_i8 = arith.constant 0 : i8
  %narrow_sum = arith.addi %narrow, %one_i8 : i8
  %narrow_is_positive = arith.cmpi sgt, %narrow_sum, %zero_i8 : i8
  return %wide_is_positive, %narrow_is_positive : i1, i1
}
