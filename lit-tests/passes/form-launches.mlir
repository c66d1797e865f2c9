// RUN: rt-opt %s --split-input-file --form-launches --verify-diagnostics --verify-roundtrip | FileCheck %s

// The innermost axis is x. Only its last group is partly idle.
// CHECK-LABEL: @items
// CHECK: gpu.launch blocks({{.*}}) in (%{{.*}} = %c2{{[_0-9]*}}, %{{.*}} = %c5{{[_0-9]*}}, %{{.*}}) threads({{.*}}) in (%{{.*}} = %c64
// CHECK-NEXT: [[X:%.*]] = gpu.global_id x
// CHECK-NEXT: [[INSIDE:%.*]] = arith.cmpi slt, [[X]], %c100
// CHECK-NEXT: [[Y:%.*]] = gpu.global_id y
// CHECK-NEXT: scf.if [[INSIDE]]
// CHECK-NEXT: memref.store %x, %out{{\[}}[[Y]], [[X]]]
func.func @items(%out: memref<5x100xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c100 = arith.constant 100 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c5, %c100) step (%c1, %c1) {
    memref.store %x, %out[%i, %j] : memref<5x100xf32>
  } {rt.group = [1, 64]}
  return
}

// -----

// CHECK-LABEL: @team
// CHECK: workgroup([[SHARED:%.*]] : memref<4xf32, #gpu.address_space<workgroup>>)
// CHECK: [[MEMBER:%.*]] = gpu.thread_id x
// CHECK: vector.load %in{{.*}} vector<2xf32>
// CHECK: [[OWN:%.*]] = vector.reduction <add>
// CHECK: memref.store [[OWN]], [[SHARED]]{{\[}}[[MEMBER]]]
// CHECK-NEXT: gpu.barrier
// CHECK: scf.for
// CHECK: arith.addf
// CHECK: gpu.barrier
// CHECK: arith.cmpi slt, [[MEMBER]], %c1
// CHECK-NEXT: scf.if
// CHECK-NEXT: memref.store %{{.*}}, %out
func.func @team(%in: memref<3x8xf32>, %out: memref<3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.parallel (%i) = (%c0) to (%c3) step (%c1) {
    %row = vector.load %in[%i, %c0] : memref<3x8xf32>, vector<8xf32>
    %sum = vector.reduction <add>, %row : vector<8xf32> into f32
    memref.store %sum, %out[%i] : memref<3xf32>
  } {rt.team = 4}
  return
}

// -----

func.func @indivisible(%in: memref<6xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%c1) step (%c1) {
    // expected-error @+1 {{cannot be}}
    %row = vector.load %in[%i] : memref<6xf32>, vector<6xf32>
  } {rt.team = 4}
  return
}
