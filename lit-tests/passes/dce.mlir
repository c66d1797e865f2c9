// RUN: rt-opt %s --dce | FileCheck %s

// CHECK-LABEL: @chains_and_regions
// CHECK-NEXT: return %a
func.func @chains_and_regions(%a: i64, %flag: i1) -> i64 {
  %double = arith.addi %a, %a : i64
  %chosen = scf.if %flag -> i64 {
    %square = arith.muli %double, %double : i64
    scf.yield %square : i64
  } else {
    scf.yield %a : i64
  }
  %unused = memref.alloc() : memref<4xf32>
  return %a : i64
}

// CHECK-LABEL: @effects
// CHECK: scf.if
// CHECK-NEXT: memref.store %b
func.func @effects(%a: i64, %b: i64, %flag: i1) -> i64 {
  %cell = memref.alloc() : memref<i64>
  memref.store %a, %cell[] : memref<i64>
  scf.if %flag {
    %unused = arith.addi %a, %b : i64
    memref.store %b, %cell[] : memref<i64>
  }
  %value = memref.load %cell[] : memref<i64>
  return %value : i64
}

// CHECK-LABEL: @unreachable_blocks
// CHECK-NEXT: cf.br
// CHECK-NEXT: ^{{.*}}:
// CHECK-NEXT: return %a
// CHECK-NEXT: }
func.func @unreachable_blocks(%a: i64) -> i64 {
  %only_for_the_dead = arith.addi %a, %a : i64
  cf.br ^end
^dead(%x: i64):
  cf.br ^dead(%only_for_the_dead : i64)
^end:
  return %a : i64
}

// CHECK-LABEL: @weights
// CHECK-NOT: unused_weight
func.func @weights(%x: tensor<1xf32>) -> tensor<1xf32> {
  %w = graph.constant dense_resource<unused_weight> : tensor<1xf32>
  %y = graph.binary add %x, %w : tensor<1xf32>
  return %x : tensor<1xf32>
}

{-#
  dialect_resources: { builtin: { unused_weight: "0x040000000000803F" } }
#-}
