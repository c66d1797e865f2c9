// RUN: rt-opt %s --compute-in-f32 | FileCheck %s

// CHECK-LABEL: @rounds_only_at_the_end
// CHECK-NEXT: %[[X:.+]] = graph.cast %x {{.*}} tensor<4xf32>
// CHECK-NEXT: %square = graph.binary mul %[[X]], %[[X]] : tensor<4xf32>
// CHECK-NEXT: %root = graph.unary sqrt %square : tensor<4xf32>
// CHECK-NEXT: %[[Y:.+]] = graph.cast %root {{.*}} tensor<4xf16>
// CHECK-NEXT: return %[[Y]]
func.func @rounds_only_at_the_end(%x: tensor<4xf16>) -> tensor<4xf16> {
  %square = graph.binary mul %x, %x : tensor<4xf16>
  %root = graph.unary sqrt %square : tensor<4xf16>
  return %root : tensor<4xf16>
}

// CHECK-LABEL: @an_explicit_cast_rounds
// CHECK-NEXT: %half = graph.cast %x {{.*}} tensor<4xbf16>
// CHECK-NEXT: %[[WIDE:.+]] = graph.cast %half {{.*}} tensor<4xf32>
// CHECK-NEXT: graph.unary exp %[[WIDE]] : tensor<4xf32>
func.func @an_explicit_cast_rounds(%x: tensor<4xf32>) -> tensor<4xbf16> {
  %half = graph.cast %x {to = bf16} : tensor<4xbf16>
  %y = graph.unary exp %half : tensor<4xbf16>
  return %y : tensor<4xbf16>
}

// CHECK-LABEL: @an_implicit_cast_does_not
// CHECK-NEXT: graph.unary exp %x : tensor<4xf32>
func.func @an_implicit_cast_does_not(%x: tensor<4xf32>) -> tensor<4xf16> {
  %half = graph.cast %x {to = f16, rt.implicit} : tensor<4xf16>
  %y = graph.unary exp %half : tensor<4xf16>
  return %y : tensor<4xf16>
}

// CHECK-LABEL: @moving_needs_no_more_bits
// CHECK-NOT: xf32
// CHECK: return
func.func @moving_needs_no_more_bits(%x: tensor<2x3xf16>) -> tensor<6x2xf16> {
  %turned = graph.transpose %x : tensor<3x2xf16>
  %y = graph.concat %turned, %turned {axis = 0} : tensor<6x2xf16>
  return %y : tensor<6x2xf16>
}
