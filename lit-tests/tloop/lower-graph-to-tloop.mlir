// RUN: rt-opt %s --split-input-file --infer-types --lower-graph-to-tloop | FileCheck %s

// Padding is a condition on the taps, and the loops over one image and one group are gone.
// CHECK-LABEL: func.func @conv
// CHECK:         tloop.nest (%[[C:.+]] < 8, %[[H:.+]] < 3, %[[W:.+]] < 4)
// CHECK:           tloop.reduce add (%[[I:.+]] < 3, %[[KH:.+]] < 3, %[[KW:.+]] < 3)
// CHECK-NEXT:        tloop.where (2*%[[H]] + %[[KH]] - 1 within 6)
// CHECK-NEXT:        tloop.read %x[0, %[[I]], 2*%[[H]] + %[[KH]] - 1, %[[W]] + %[[KW]]]
func.func @conv(%x: tensor<1x3x6x6xf32>, %w: tensor<8x3x3x3xf32>) -> tensor<*xf32> {
  %y = graph.conv %x, %w {pads = [1, 0, 1, 0], strides = [2, 1]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @reshape_never_divides
// CHECK:         tloop.write %{{.+}}, %{{.+}}[4*%i0 + %i1]
// CHECK:         tloop.read %{{.+}}[8*%i0 + %i1]
func.func @reshape_never_divides(%x: tensor<6x4xf32>) -> tensor<*xf32> {
  %shape = graph.constant dense<[3, 8]> : tensor<2xi64>
  %y = graph.reshape %x, %shape : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @unproved_equality
// CHECK:         tloop.check (K - 4 within 1) {message = "`x` must have a length (axis 1) of 4; it is {} (matmul `%product` needs equal sizes, but gets {} and 4)", values = #graph.dims<K, K>}
// CHECK:         tloop.nest (%{{.+}} < N, %{{.+}} < 5)
func.func @unproved_equality(%x: tensor<?x?xf32, #graph.dims<N, K>>, %w: tensor<4x5xf32>) -> tensor<*xf32> {
  %product = graph.matmul %x, %w : tensor<*xf32>
  return %product : tensor<*xf32>
}
