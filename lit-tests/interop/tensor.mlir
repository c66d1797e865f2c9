// RUN: rt-opt %s --verify-roundtrip -o %t.mlir
// RUN: rt-run %t.mlir | FileCheck %s
// RUN: %if mlir-opt %{ mlir-opt %t.mlir -o /dev/null %}

func.func @main() -> (tensor<3xi32>, tensor<2x4xi32>, tensor<6xi32>, tensor<4xi32>, i32) {
  %x = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index

  // CHECK: [6, 7, 8]
  %row = tensor.extract_slice %x[%c1, 1] [1, 3] [1, 1] : tensor<2x4xi32> to tensor<3xi32>

  // CHECK: [1, 6, 3, 7, 5, 6, 7, 8]
  %pair = tensor.extract_slice %row[0] [2] [1] : tensor<3xi32> to tensor<2xi32>
  %woven = tensor.insert_slice %pair into %x[0, 1] [1, 2] [1, 2] : tensor<2xi32> into tensor<2x4xi32>

  // CHECK: [0, 1, 6, 7, 8, 5]
  %padded = tensor.pad %row low[2] high[1] {
  ^bb0(%i: index):
    %position = arith.index_cast %i : index to i32
    tensor.yield %position : i32
  } : tensor<3xi32> to tensor<6xi32>

  // The branch keeps the read in range.
  // CHECK: [6, 7, 8, -1]
  %guarded = tensor.generate {
  ^bb0(%i: index):
    %is_inside = arith.cmpi ult, %i, %c3 : index
    %element = scf.if %is_inside -> i32 {
      %own = tensor.extract %row[%i] : tensor<3xi32>
      scf.yield %own : i32
    } else {
      %none = arith.constant -1 : i32
      scf.yield %none : i32
    }
    tensor.yield %element : i32
  } : tensor<4xi32>

  // CHECK: [21]
  %zero = arith.constant 0 : i32
  %count = tensor.dim %row, %c0 : tensor<3xi32>
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%total = %zero) -> i32 {
    %element = tensor.extract %row[%i] : tensor<3xi32>
    %next = arith.addi %total, %element : i32
    scf.yield %next : i32
  }
  return %row, %woven, %padded, %guarded, %sum : tensor<3xi32>, tensor<2x4xi32>, tensor<6xi32>, tensor<4xi32>, i32
}
