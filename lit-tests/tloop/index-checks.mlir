// RUN: rt-opt %s --split-input-file --infer-types --lower-graph-to-tloop --dce | FileCheck %s

// Positions that a sort gives are in range.
// CHECK-LABEL: @sorted
// CHECK-NOT:     tloop.check
func.func @sorted(%x: tensor<50xf32>) -> tensor<*xf32> {
  %order = graph.arg_sort %x {axis = 0} : tensor<*xi64>
  %y = graph.gather %x, %order {axis = 0} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// They are not in range for a shorter list.
// CHECK-LABEL: @too_short
// CHECK:         tloop.check
func.func @too_short(%x: tensor<50xf32>, %short: tensor<49xf32>) -> tensor<*xf32> {
  %order = graph.arg_sort %x {axis = 0} : tensor<*xi64>
  %y = graph.gather %short, %order {axis = 0} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A column is checked once. Its sum with the start of a row then lies within the matrix.
// CHECK-LABEL: @flattened
// CHECK:         tloop.check
// CHECK-NOT:     tloop.check
func.func @flattened(%flat: tensor<6xf32>, %columns: tensor<2xi64>) -> tensor<*xf32> {
  %valid = graph.constant dense<[0, 1, 2]> : tensor<3xi64>
  %starts = graph.constant dense<[0, 3]> : tensor<2xi64>
  %checked = graph.gather %valid, %columns {axis = 0} : tensor<*xi64>
  %places = graph.binary add %starts, %checked : tensor<*xi64>
  %y = graph.gather %flat, %places {axis = 0} : tensor<*xf32>
  return %y : tensor<*xf32>
}
