// RUN: rt-opt %s --lower-to=llvm -o %t.ll
// RUN: FileCheck %s < %t.ll
// RUN: opt -passes=verify -disable-output %t.ll
// RUN: llc %t.ll -o - | FileCheck %s --check-prefix=ASM

// CHECK: target triple = "x86_64-unknown-linux-gnu"
module attributes {rt.target = "x86-64-v4"} {
  // The elements of a weight are not in the LLVM module.
  // CHECK-NOT: {{^@}}
  memref.global "private" constant @weights : memref<32xf32> = dense<0.5>

  // The body of a parallel loop is a task, and what it uses is passed in a struct.
  // CHECK-LABEL: define i32 @rt.scale(ptr %host, ptr %0, ptr %1, ptr %2)
  // CHECK:         %[[CAPTURES:.*]] = alloca { ptr, ptr, ptr }
  // CHECK:         call i32 %{{.*}}(ptr %host, ptr @task.rt.scale, ptr %[[CAPTURES]], i64 8)
  // CHECK-LABEL: define internal i32 @task.rt.scale(ptr %host, ptr %captures, i64 %task)
  // CHECK:         mul nsw i64 %task, 32
  // CHECK:         %[[ROW:.*]] = getelementptr {{.*}}float, ptr %{{.*}}, i64 %
  // CHECK:         load <16 x float>, ptr %[[ROW]], align 4
  // CHECK:         getelementptr float, ptr %[[ROW]], i64 16
  // CHECK:         call <16 x float> @llvm.fmuladd.v16f32

  // Whole registers are used, and the constant offset is a displacement.
  // ASM-LABEL: task.rt.scale:
  // ASM:         vmovups 64({{.*}}), %zmm
  // ASM:         vfmadd{{.*}} %zmm
  // ASM-NOT:     ymm
  // ASM:         retq
  func.func private @scale(%x: memref<256xf32>, %w: memref<32xf32>, %y: memref<256xf32>) {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %c256 = arith.constant 256 : index
    scf.parallel (%i) = (%c0) to (%c256) step (%c32) {
      %j = arith.addi %i, %c16 : index
      %a = vector.load %x[%i] : memref<256xf32>, vector<16xf32>
      %b = vector.load %x[%j] : memref<256xf32>, vector<16xf32>
      %factor = vector.load %w[%c0] : memref<32xf32>, vector<16xf32>
      %first = vector.fma %a, %factor, %b : vector<16xf32>
      %second = vector.fma %b, %factor, %a : vector<16xf32>
      vector.store %first, %y[%i] : memref<256xf32>, vector<16xf32>
      vector.store %second, %y[%j] : memref<256xf32>, vector<16xf32>
    }
    return
  }

  // Memory comes from the host, and a lack of it is a status.
  // CHECK-LABEL: define i32 @rt.main(ptr %host, ptr %0, ptr %1)
  // CHECK:         %[[Y:.*]] = call ptr %{{.*}}(ptr %host, i64 1024)
  // CHECK:         icmp ne ptr %[[Y]], null
  // CHECK:         call i32 @rt.scale(ptr %host, ptr %0, ptr %{{.*}}, ptr %[[Y]])
  // CHECK-LABEL: define i32 @rt_entry(ptr %host, ptr %inputs, ptr %outputs)
  // CHECK:         call i32 @rt.main(
  func.func @main(%x: memref<256xf32>) -> memref<256xf32> {
    %w = memref.get_global @weights : memref<32xf32>
    %y = memref.alloc() : memref<256xf32>
    call @scale(%x, %w, %y) : (memref<256xf32>, memref<32xf32>, memref<256xf32>) -> ()
    return %y : memref<256xf32>
  }
}
// CHECK: "prefer-vector-width"="512" "target-cpu"="x86-64-v4"
