// RUN: rt-opt %s --cse | FileCheck %s

// CHECK-LABEL: @between_stores
// CHECK:       return %first, %first, %after
func.func @between_stores(%a: memref<f32>, %b: memref<f32>, %x: f32) -> (f32, f32, f32) {
  %first = memref.load %a[] : memref<f32>
  %again = memref.load %a[] : memref<f32>
  memref.store %x, %b[] : memref<f32>
  %after = memref.load %a[] : memref<f32>
  return %first, %again, %after : f32, f32, f32
}

// The store of one iteration comes before the load of the next.
// CHECK-LABEL: @around_a_loop
// CHECK:       scf.for
// CHECK-NEXT:  %inside = memref.load
func.func @around_a_loop(%a: memref<f32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %before = memref.load %a[] : memref<f32>
  scf.for %i = %c0 to %n step %c1 {
    %inside = memref.load %a[] : memref<f32>
    %sum = arith.addf %inside, %before : f32
    memref.store %sum, %a[] : memref<f32>
  }
  return
}
