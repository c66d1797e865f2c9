// RUN: rt-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constants
// CHECK-DAG:     %[[WRAPPED:.*]] = arith.constant -56 : i8
// CHECK-DAG:     %[[FLOORED:.*]] = arith.constant dense<[-4, 3]> : vector<2xi32>
// CHECK-DAG:     %[[ROOT:.*]] = arith.constant 1.500000e+00 : f32
// CHECK-DAG:     %[[MASK:.*]] = arith.constant dense<[true, true, false]> : vector<3xi1>
// CHECK:         return %[[WRAPPED]], %[[FLOORED]], %[[ROOT]], %[[MASK]]
func.func @constants() -> (i8, vector<2xi32>, f32, vector<3xi1>) {
  %hundred = arith.constant 100 : i8
  %wrapped = arith.addi %hundred, %hundred : i8
  %sevens = arith.constant dense<[-7, 7]> : vector<2xi32>
  %two = arith.constant 2 : i32
  %twos = vector.broadcast %two : i32 to vector<2xi32>
  %floored = arith.floordivsi %sevens, %twos : vector<2xi32>
  %square = arith.constant 2.25 : f32
  %root = math.sqrt %square : f32
  %bound = arith.index_cast %two : i32 to index
  %mask = vector.create_mask %bound : vector<3xi1>
  return %wrapped, %floored, %root, %mask : i8, vector<2xi32>, f32, vector<3xi1>
}

// CHECK-LABEL: @laws
// CHECK:         %[[ZERO:.*]] = arith.constant 0 : i32
// CHECK-NOT:     arith
// CHECK:         return %n, %[[ZERO]], %x
func.func @laws(%n: i32, %x: f32) -> (i32, i32, f32) {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %zero, %n : i32
  %wide = arith.extsi %sum : i32 to i64
  %back = arith.trunci %wide : i64 to i32
  %none = arith.subi %back, %n : i32
  %same = arith.cmpi sle, %n, %n : i32
  %one = arith.constant 1.0 : f32
  %product = arith.mulf %one, %x : f32
  %chosen = arith.select %same, %product, %one : f32
  return %back, %none, %chosen : i32, i32, f32
}

// Each of these is wrong for some value: 0 - n, -0.0 + 0.0, NaN * 0.0, and a cast that loses bits.
// CHECK-LABEL: @kept
// CHECK:         arith.subi
// CHECK:         arith.addf
// CHECK:         arith.mulf
// CHECK-COUNT-2: arith.index_cast
func.func @kept(%n: i32, %x: f32, %i: index) -> (i32, f32, f32, index) {
  %zero = arith.constant 0 : i32
  %negated = arith.subi %zero, %n : i32
  %nought = arith.constant 0.0 : f32
  %sum = arith.addf %x, %nought : f32
  %product = arith.mulf %x, %nought : f32
  %narrow = arith.index_cast %i : index to i8
  %back = arith.index_cast %narrow : i8 to index
  return %negated, %sum, %product, %back : i32, f32, f32, index
}

// CHECK-LABEL: @extents
// CHECK:         %[[FOUR:.*]] = arith.constant 4 : index
// CHECK:         return %[[FOUR]], %n
func.func @extents(%m: index, %n: index) -> (index, index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %memory = memref.alloc(%m, %n) : memref<?x4x?xf32>
  %fixed = memref.dim %memory, %c1 : memref<?x4x?xf32>
  %given = memref.dim %memory, %c2 : memref<?x4x?xf32>
  return %fixed, %given : index, index
}
