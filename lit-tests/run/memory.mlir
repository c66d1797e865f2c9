// RUN: rt-run %s --interpret=vector | FileCheck %s
// RUN: rt-run %s | FileCheck %s
// RUN: %if upstream %{ rt-run %s --backend=upstream | FileCheck %s %}

memref.global "private" constant @bytes : memref<4xi8> = dense<[1, 0, -1, 1]>

// An output need not be an allocation of its own.
// CHECK:      weight: u8[4]
// CHECK-NEXT:   [1, 0, 255, 1]
// CHECK-NEXT: part: i16[2]
// CHECK-NEXT:   [1, 511]
// CHECK-NEXT: whole: i32[]
// CHECK-NEXT:   [4000]
// CHECK-NEXT: again: i32[]
// CHECK-NEXT:   [4000]
// CHECK-NEXT: empty: f32[0, 3]
func.func @main() -> (memref<4xi8> {rt.name = "weight", rt.dtype = "u8"}, memref<?xi16> {rt.name = "part"},
                      memref<i32> {rt.name = "whole"}, memref<i32> {rt.name = "again"},
                      memref<?x3xf32> {rt.name = "empty"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %weight = memref.get_global @bytes : memref<4xi8>
  %arena = memref.alloc() {alignment = 64 : i64} : memref<128xi8>
  %raw = memref.view %arena[%c64][] : memref<128xi8> to memref<4xi8>
  memref.copy %weight, %raw : memref<4xi8> to memref<4xi8>
  %part = memref.view %arena[%c64][%c2] : memref<128xi8> to memref<?xi16>
  memref.prefetch %part[%c64], read, locality<3>, data : memref<?xi16>

  // Together these iterations would overflow the stack, and each takes too much of it.
  %count = arith.constant 4000 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %zero) -> (i32) {
    %small = memref.alloca() : memref<16xi32>
    %large = memref.alloca() : memref<8192xi32>
    %any = memref.cast %large : memref<8192xi32> to memref<?xi32>
    memref.store %sum, %any[%i] : memref<?xi32>
    memref.store %one, %small[%c2] : memref<16xi32>
    %a = memref.load %large[%i] : memref<8192xi32>
    %b = memref.load %small[%c2] : memref<16xi32>
    %next = arith.addi %a, %b : i32
    scf.yield %next : i32
  }
  %whole = memref.alloc() : memref<i32>
  memref.store %total, %whole[] : memref<i32>
  %empty = memref.alloc(%c0) : memref<?x3xf32>
  return %weight, %part, %whole, %whole, %empty : memref<4xi8>, memref<?xi16>, memref<i32>, memref<i32>, memref<?x3xf32>
}
