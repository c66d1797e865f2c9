// RUN: rt-opt %s --split-input-file --verify-diagnostics --lower-tloop-to-vector | FileCheck %s

// A 2 x 2 register tile loads two vectors and two scalars for four multiply-adds. The fifth row
// gets a smaller copy of the code.
// CHECK-LABEL:    func.func private @y_
// CHECK:            scf.parallel
// CHECK:                scf.for {{.*}} -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>)
// CHECK:                  memref.load
// CHECK:                  vector.load
// CHECK:                  vector.fma
// CHECK:                  vector.load
// CHECK:                  vector.fma
// CHECK:                  memref.load
// CHECK-NOT:              load
// CHECK-COUNT-2:          vector.fma
// CHECK-COUNT-4:        vector.store
// CHECK:              scf.for {{.*}} -> (vector<4xf32>, vector<4xf32>)
// CHECK-NOT:        masked
// CHECK:          func.func @product(%x: memref<5x3xf32> {rt.dtype = "f32"}
// CHECK:            call @y_{{.*}} {rt.flops = 480 : i64, rt.node = "y"}
func.func @product(%x: tensor<5x3xf32>, %w: tensor<3x16xf32>) -> tensor<5x16xf32> {
  %y = tloop.nest (%i < 5, %j < 16) outs(%out : tensor<5x16xf32>)
      attributes {schedule = {tile = [2, 8], vector = 1, lanes = 4, order = [1, 0], task = [0, 1]}} {
    %sum = tloop.reduce add (%k < 3) {
      %a = tloop.read %x[%i, %k] : f32
      %b = tloop.read %w[%k, %j] : f32
      %product = arith.mulf %a, %b : f32
      tloop.yield %product
    } : f32
    tloop.write %sum, %out[%i, %j]
  }
  return %y : tensor<5x16xf32>
}

// -----

// Equal nests share a kernel, whose last vector is masked. Bools are stored as bytes.
// CHECK-LABEL: func.func private @a_
// CHECK:         vector.load
// CHECK:         vector.maskedload
// CHECK:         vector.maskedstore
// CHECK-NOT:   func.func private
// CHECK:       func.func @twice(%x: memref<6xi8> {rt.dtype = "bool"})
// CHECK:         %[[ARENA:.+]] = memref.alloc() {{.*}} memref<64xi8>
// CHECK:         %a = memref.view %[[ARENA]]
// CHECK:         call @[[KERNEL:.+]](%x, %a)
// CHECK:         call @[[KERNEL]](%a, %b)
// CHECK:         memref.dealloc %[[ARENA]]
func.func @twice(%x: tensor<6xi1>) -> tensor<6xi1> {
  %a = tloop.nest (%i < 6) outs(%out : tensor<6xi1>) attributes {schedule = {tile = [4], vector = 0, lanes = 4}} {
    %flag = tloop.read %x[%i] : i1
    tloop.write %flag, %out[%i]
  }
  %b = tloop.nest (%i < 6) outs(%out : tensor<6xi1>) attributes {schedule = {tile = [4], vector = 0, lanes = 4}} {
    %flag = tloop.read %a[%i] : i1
    tloop.write %flag, %out[%i]
  }
  return %b : tensor<6xi1>
}

// -----

func.func @out_of_range(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tloop.nest (%i < 4) outs(%out : tensor<4xf32>) {
    // expected-error @+1 {{an index is outside the tensor}}
    %next = tloop.read %x[%i + 1] : f32
    tloop.write %next, %out[%i]
  }
  return %y : tensor<4xf32>
}

// -----

func.func @each_op_left_behind(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{`graph.unary` cannot be compiled}}
  %y = graph.unary relu %x : tensor<4xf32>
  // expected-error @+1 {{gives M a size}}
  tloop.nest (%i < M) outs() {
  }
  return %y : tensor<4xf32>
}
