// RUN: rt-run %s --interpret=vector | FileCheck %s
// RUN: rt-run %s | FileCheck %s
// RUN: %if x86-64 %{ rt-run %s --target x86-64 | FileCheck %s %}
// RUN: %if upstream %{ rt-run %s --backend=upstream | FileCheck %s %}

memref.global "private" constant @table : memref<2x3xf32> = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]>

// CHECK:      masked: f32[8]
// CHECK-NEXT:   [5, 6, -1, -1, -1, 5, 6, -1]
// CHECK-NEXT: indexed: f32[8]
// CHECK-NEXT:   [6, 1, -1, 3, 3, -1, 1, 6]
// CHECK-NEXT: moved: f32[8]
// CHECK-NEXT:   [8, 6, 7, 3, 42, 7, 0, 12]
// CHECK-NEXT: reduced: f32[4]
// CHECK-NEXT:   [9, -108, 6, -1]
// CHECK-NEXT: integers: i32[4]
// CHECK-NEXT:   [-2, -2, 2, 67305985]
func.func @main() -> (memref<8xf32> {rt.name = "masked"}, memref<8xf32> {rt.name = "indexed"},
                      memref<8xf32> {rt.name = "moved"}, memref<4xf32> {rt.name = "reduced"},
                      memref<4xi32> {rt.name = "integers"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %fill = arith.constant dense<-1.0> : vector<4xf32>
  %table = memref.get_global @table : memref<2x3xf32>

  // The lanes that a mask leaves out lie beyond the table, and beyond the output.
  %masked = memref.alloc() : memref<8xf32>
  %two = vector.create_mask %c2 : vector<4xi1>
  %tail = vector.maskedload %table[%c1, %c1], %two, %fill : memref<2x3xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.store %tail, %masked[%c0] : memref<8xf32>, vector<4xf32>
  vector.store %fill, %masked[%c4] : memref<8xf32>, vector<4xf32>
  vector.maskedstore %masked[%c5], %two, %tail : memref<8xf32>, vector<4xi1>, vector<4xf32>
  %below = arith.subi %c0, %c5 : index
  %nothing = vector.create_mask %below : vector<4xi1>
  vector.maskedstore %masked[%below], %nothing, %tail : memref<8xf32>, vector<4xi1>, vector<4xf32>

  %indexed = memref.alloc() : memref<8xf32>
  %flat = memref.reinterpret_cast %table to offset: [0], sizes: [6], strides: [1] : memref<2x3xf32> to memref<6xf32>
  %offsets = arith.constant dense<[3, -2, 1000000, 0]> : vector<4xi32>
  %most = arith.constant dense<[true, true, false, true]> : vector<4xi1>
  %picked = vector.gather %flat[%c2] [%offsets], %most, %fill : memref<6xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.store %picked, %indexed[%c0] : memref<8xf32>, vector<4xf32>
  %step = vector.step : vector<4xindex>
  %threes = vector.broadcast %c3 : index to vector<4xindex>
  %backwards = arith.subi %threes, %step : vector<4xindex>
  %all = vector.constant_mask [4] : vector<4xi1>
  vector.scatter %indexed[%c4] [%backwards], %all, %picked : memref<8xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>

  %moved = memref.alloc() : memref<8xf32>
  %pair = arith.constant dense<[7.0, 8.0]> : vector<2xf32>
  %mixed = vector.shuffle %pair, %picked [1, 2, 0, 5] : vector<2xf32>, vector<4xf32>
  vector.store %mixed, %moved[%c0] : memref<8xf32>, vector<4xf32>
  %lane = vector.extract %mixed[%c2] : f32 from vector<4xf32>
  %fused = vector.fma %picked, %picked, %picked : vector<4xf32>
  %changed = vector.insert %lane, %fused [1] : f32 into vector<4xf32>
  vector.store %changed, %moved[%c4] : memref<8xf32>, vector<4xf32>

  %reduced = memref.alloc() : memref<4xf32>
  %first = vector.extract %picked[0] : f32 from vector<4xf32>
  %sum = vector.reduction <add>, %picked fastmath<reassoc> : vector<4xf32> into f32
  %product = vector.reduction <mul>, %picked, %first : vector<4xf32> into f32
  %largest = vector.reduction <maximumf>, %picked : vector<4xf32> into f32
  %smallest = vector.reduction <minnumf>, %picked, %first : vector<4xf32> into f32
  memref.store %sum, %reduced[%c0] : memref<4xf32>
  memref.store %product, %reduced[%c1] : memref<4xf32>
  memref.store %largest, %reduced[%c2] : memref<4xf32>
  memref.store %smallest, %reduced[%c3] : memref<4xf32>

  %integers = memref.alloc() : memref<4xi32>
  %signed = vector.reduction <minsi>, %offsets : vector<4xi32> into i32
  %unsigned = vector.reduction <maxui>, %offsets : vector<4xi32> into i32
  %small = arith.constant dense<[7, -2]> : vector<2xi32>
  %eleven = arith.constant 11 : i32
  %common = vector.reduction <and>, %small, %eleven : vector<2xi32> into i32
  %bytes = arith.constant dense<[1, 2, 3, 4]> : vector<4xi8>
  %word = vector.bitcast %bytes : vector<4xi8> to vector<1xi32>
  memref.store %signed, %integers[%c0] : memref<4xi32>
  memref.store %unsigned, %integers[%c1] : memref<4xi32>
  memref.store %common, %integers[%c2] : memref<4xi32>
  vector.store %word, %integers[%c3] : memref<4xi32>, vector<1xi32>
  return %masked, %indexed, %moved, %reduced, %integers : memref<8xf32>, memref<8xf32>, memref<8xf32>, memref<4xf32>, memref<4xi32>
}
