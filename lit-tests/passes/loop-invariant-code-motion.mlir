// RUN: rt-opt %s --loop-invariant-code-motion | FileCheck %s

// CHECK-LABEL: @nested
// CHECK:       %square = arith.muli
// CHECK-NEXT:  scf.for %i
// CHECK-NEXT:  %row = arith.muli
// CHECK-NEXT:  scf.for %j
// CHECK-NEXT:  %at = arith.addi
func.func @nested(%n: index, %m: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %square = arith.muli %n, %n : index
      %row = arith.muli %i, %n : index
      %at = arith.addi %row, %j : index
      memref.store %square, %m[%at] : memref<?xindex>
    }
  }
  return
}

// The loop may not run, and then nothing may be divided or read.
// CHECK-LABEL: @unsafe
// CHECK:       %half = arith.divsi
// CHECK-NEXT:  scf.for
// CHECK-NEXT:  %quotient = arith.divsi
// CHECK-NEXT:  memref.load
func.func @unsafe(%n: index, %x: i32, %m: memref<?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2 : i32
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%so_far = %x) -> i32 {
    %half = arith.divsi %x, %two : i32
    %quotient = arith.divsi %half, %x : i32
    %first = memref.load %m[%c0] : memref<?xi32>
    %product = arith.muli %quotient, %first : i32
    %next = arith.addi %so_far, %product : i32
    scf.yield %next : i32
  }
  return %sum : i32
}

// Two arguments may be one buffer. A new buffer is neither.
// CHECK-LABEL: @loads
// CHECK:       %own = memref.alloca
// CHECK-NEXT:  %steady = memref.load
// CHECK-NEXT:  scf.for
// CHECK:       scf.for
// CHECK-NEXT:  %changing = memref.load
func.func @loads(%a: memref<4xf32>, %b: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %own = memref.alloca() : memref<4xf32>
  scf.for %i = %c0 to %c4 step %c1 {
    %steady = memref.load %a[%c0] : memref<4xf32>
    memref.store %steady, %own[%i] : memref<4xf32>
  }
  scf.for %i = %c0 to %c4 step %c1 {
    %changing = memref.load %a[%c0] : memref<4xf32>
    memref.store %changing, %b[%i] : memref<4xf32>
  }
  return
}
