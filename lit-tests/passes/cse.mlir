// RUN: rt-opt %s --cse | FileCheck %s

// CHECK-LABEL: @equal_ops
// CHECK-NEXT: %sum = arith.addi %a, %b
// CHECK-NEXT: %ab = arith.subi %a, %b
// CHECK-NEXT: %ba = arith.subi %b, %a
// CHECK-NEXT: %wraps = arith.addi %a, %b overflow<nsw>
// CHECK-NEXT: %square = arith.muli %sum, %sum
// CHECK-NEXT: return %square, %square, %ab, %ba, %wraps
func.func @equal_ops(%a: i64, %b: i64) -> (i64, i64, i64, i64, i64) {
  %sum = arith.addi %a, %b : i64
  %swapped = arith.addi %b, %a : i64
  %ab = arith.subi %a, %b : i64
  %ba = arith.subi %b, %a : i64
  %wraps = arith.addi %a, %b overflow<nsw> : i64
  %unused = arith.xori %a, %b : i64
  %square = arith.muli %sum, %swapped : i64
  %again = arith.muli %sum, %sum : i64
  return %square, %again, %ab, %ba, %wraps : i64, i64, i64, i64, i64
}

// Neither branch dominates the other, or what follows them.
// CHECK-LABEL: @regions
// CHECK: %outer = arith.addi
// CHECK: scf.if
// CHECK-NEXT: %left = arith.muli %a, %a
// CHECK-NEXT: arith.subi %outer, %left
// CHECK: else
// CHECK-NEXT: %right = arith.muli %a, %a
// CHECK: %after = arith.muli %a, %a
func.func @regions(%a: i64, %flag: i1) -> (i64, i64, i64) {
  %outer = arith.addi %a, %a : i64
  %chosen = scf.if %flag -> i64 {
    %inner = arith.addi %a, %a : i64
    %left = arith.muli %a, %a : i64
    %gap = arith.subi %inner, %left : i64
    scf.yield %gap : i64
  } else {
    %right = arith.muli %a, %a : i64
    scf.yield %right : i64
  }
  %after = arith.muli %a, %a : i64
  return %outer, %chosen, %after : i64, i64, i64
}

// The blocks do not print in the order in which they run.
// CHECK-LABEL: @blocks
// CHECK: %entry = arith.addi
// CHECK: %joined = arith.muli %a, %a
// CHECK-NEXT: return %entry, %joined
// CHECK: %side = arith.muli %a, %a
func.func @blocks(%a: i64, %flag: i1) -> (i64, i64, i64) {
  %entry = arith.addi %a, %a : i64
  cf.cond_br %flag, ^side, ^join(%entry : i64)
^join(%x: i64):
  %same = arith.addi %a, %a : i64
  %joined = arith.muli %a, %a : i64
  return %same, %joined, %x : i64, i64, i64
^side:
  %side = arith.muli %a, %a : i64
  cf.br ^join(%side : i64)
}

// CHECK-LABEL: @memory
// CHECK-COUNT-2: memref.alloc
// CHECK-COUNT-2: memref.load %first
func.func @memory(%a: i64, %b: i64) -> (i64, i64) {
  %first = memref.alloc() : memref<i64>
  %second = memref.alloc() : memref<i64>
  memref.store %a, %first[] : memref<i64>
  memref.store %b, %second[] : memref<i64>
  %before = memref.load %first[] : memref<i64>
  memref.store %b, %first[] : memref<i64>
  %after = memref.load %first[] : memref<i64>
  return %before, %after : i64, i64
}

// CHECK-LABEL: @tensors
// CHECK-NEXT: %rows = graph.softmax
// CHECK-NEXT: %columns = graph.softmax
// CHECK-NEXT: return %rows, %columns, %rows
func.func @tensors(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) {
  %rows = graph.softmax %x {axis = 1} : tensor<2x2xf32>
  %columns = graph.softmax %x {axis = 0} : tensor<2x2xf32>
  %again = graph.softmax %x {axis = 1} : tensor<2x2xf32>
  return %rows, %columns, %again : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>
}
