// RUN: rt-opt %s --expand-arith --expand-math | FileCheck %s

// CHECK-LABEL: @any_divisor
// CHECK:       %[[SAFE:.*]] = arith.select {{.*}}, %y : i32
// CHECK:       arith.divsi %x, %[[SAFE]]
func.func @any_divisor(%x: i32, %y: i32) -> i32 {
  %quotient = arith.divsi %x, %y : i32
  return %quotient : i32
}

// CHECK-LABEL: @known_ranges
// CHECK-NOT:   arith.select
// CHECK:       return
func.func @known_ranges(%x: i32, %y: i32) -> (i32, i32) {
  %seven = arith.constant 7 : i32
  %quotient = arith.divsi %x, %seven : i32
  %count = arith.andi %y, %seven : i32
  %shifted = arith.shli %x, %count : i32
  return %quotient, %shifted : i32, i32
}

// CHECK-LABEL: @any_count
// CHECK:       arith.shli
// CHECK:       arith.select
func.func @any_count(%x: vector<4xi32>, %y: vector<4xi32>) -> vector<4xi32> {
  %shifted = arith.shli %x, %y : vector<4xi32>
  return %shifted : vector<4xi32>
}

// CHECK-LABEL: @functions
// CHECK-NOT:   math.exp
// CHECK:       math.erf %wide : f64
func.func @functions(%x: vector<8xf32>, %wide: f64) -> (vector<8xf32>, f64) {
  %a = math.exp %x : vector<8xf32>
  %b = math.erf %wide : f64
  return %a, %b : vector<8xf32>, f64
}

// Only a vector that has a huge angle goes to the C library.
// CHECK-LABEL: @huge_angles
// CHECK-NOT:   math.sin
// CHECK:       scf.if
// CHECK-NEXT:    math.sin %x {rt.from_library}
func.func @huge_angles(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.sin %x : vector<8xf32>
  return %y : vector<8xf32>
}
