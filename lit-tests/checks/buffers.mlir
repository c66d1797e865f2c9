// RUN: rt-opt %s --check-accesses | FileCheck %s

// CHECK-LABEL: @proved
// CHECK-NOT:   cf.assert
// CHECK:       return
func.func @proved(%x: memref<?xf32>, %y: memref<20xf32>, %row: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c20 = arith.constant 20 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %end = arith.minsi %n, %c20 : index
  scf.for %i = %c0 to %end step %c1 {
    %element = memref.load %x[%i] : memref<?xf32>
    memref.store %element, %y[%i] : memref<20xf32>
  }
  scf.for %i = %c0 to %c20 step %c4 {
    %four = vector.load %y[%i] : memref<20xf32>, vector<4xf32>
  }
  %is_past_the_start = arith.cmpi sge, %row, %c0 : index
  %is_before_the_end = arith.cmpi slt, %row, %c20 : index
  %is_inside = arith.andi %is_past_the_start, %is_before_the_end : i1
  scf.if %is_inside {
    %element = memref.load %y[%row] : memref<20xf32>
  }
  return
}

// Only the ends of the three are checked.
// CHECK-LABEL:   @grouped
// CHECK-COUNT-2: cf.assert
// CHECK-NOT:     cf.assert
// CHECK:         return
func.func @grouped(%x: memref<20xf32>, %i: index) {
  %c1 = arith.constant 1 : index
  %j = arith.addi %i, %c1 : index
  %k = arith.addi %j, %c1 : index
  %a = memref.load %x[%j] : memref<20xf32>
  %b = memref.load %x[%i] : memref<20xf32>
  %c = memref.load %x[%k] : memref<20xf32>
  return
}
