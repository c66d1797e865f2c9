// REQUIRES: upstream
// RUN: rt-opt %s --upstream='canonicalize,func.func(loop-invariant-code-motion)' --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s
// RUN: rt-opt %s --upstream='builtin.module(convert-scf-to-cf,convert-to-llvm)' | FileCheck %s --check-prefix=OPAQUE
// RUN: not rt-opt %s --upstream=no-such-pass 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: error[upstream::pipeline]: upstream cannot read `no-such-pass`: {{.*}}does not refer to a registered pass

// Names, locations and weights come back.
// CHECK: memref.global "private" constant @weights : memref<2xf32> = dense_resource<blob>
memref.global "private" constant @weights : memref<2xf32> = dense_resource<blob>

// CHECK-LABEL: func.func @hoist(
// CHECK:         %square = arith.mulf %x, %x : f32 loc("Mul_7")
// CHECK-NEXT:    scf.for %i =
// CHECK-NEXT:      memref.store %square, %out[%i]
// OPAQUE: "llvm.func"
// OPAQUE: "llvm.fmul"
func.func @hoist(%x: f32, %out: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    %square = arith.mulf %x, %x : f32 loc("Mul_7")
    %same = arith.addi %i, %c0 : index
    memref.store %square, %out[%same] : memref<8xf32>
  }
  return
}

// CHECK: blob: "0x{{[0-9A-F]+}}0000803F00000040"
{-#
  dialect_resources: { builtin: { blob: "0x040000000000803F00000040" } }
#-}
