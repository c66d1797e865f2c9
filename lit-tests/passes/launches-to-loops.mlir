// RUN: rt-opt %s --launches-to-loops --verify-roundtrip | FileCheck %s

// The barrier parts two loops over the work-items. What the second needs of the first is in a slot.
// CHECK: scf.parallel
// CHECK: [[SHARED:%.*]] = memref.alloca() {{.*}} memref<4xf32>
// CHECK: [[SLOTS:%.*]] = memref.alloca() {{.*}} memref<4xf32>
// CHECK: scf.for
// CHECK: [[OWN:%.*]] = memref.load %data
// CHECK: memref.store [[OWN]], [[SHARED]]
// CHECK: memref.store [[OWN]], [[SLOTS]]
// CHECK-NOT: gpu.
// CHECK: scf.for
// CHECK: memref.load [[SHARED]]
// CHECK: memref.load [[SLOTS]]
// CHECK-NOT: gpu.
!shared = memref<4xf32, #gpu.address_space<workgroup>>
func.func @subtract_first(%data: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) workgroup(%shared : !shared) {
    %own = memref.load %data[%tx] : memref<4xf32>
    memref.store %own, %shared[%tx] : !shared
    gpu.barrier
    %first = memref.load %shared[%c0] : !shared
    %rest = arith.subf %own, %first : f32
    memref.store %rest, %data[%tx] : memref<4xf32>
    gpu.terminator
  }
  return
}
