// RUN: rt-opt %s --canonicalize='test-convergence=true' | FileCheck %s
// RUN: rt-opt %s --canonicalize='top-down=false' | FileCheck %s
// RUN: rt-opt %s --canonicalize='max-iterations=0' | FileCheck %s --check-prefix=UNTOUCHED
// RUN: not rt-opt %s --canonicalize='max-iterations=1 test-convergence=true' 2>&1 | FileCheck %s --check-prefix=CUT

// UNTOUCHED: arith.muli
// CUT: did not converge with max-iterations=1

// CHECK-LABEL: @scalars
// CHECK-NEXT: %[[C:.*]] = arith.constant -128 : i8
// CHECK-NEXT: arith.xori %x, %[[C]]
// CHECK-NEXT: return
func.func @scalars(%x: i8) -> i8 {
  %two = arith.constant 2 : i8
  %large = arith.constant 64 : i8
  %wrapped = arith.muli %two, %large : i8
  %y = arith.xori %wrapped, %x : i8
  return %y : i8
}

// CHECK-LABEL: @transposes
// CHECK-NEXT: %[[T:.*]] = graph.transpose %x {perm = [2, 1, 0]}
// CHECK-NEXT: return %[[T]], %x
func.func @transposes(%x: tensor<2x2x2xf32>) -> (tensor<2x2x2xf32>, tensor<2x2x2xf32>) {
  %rolled = graph.transpose %x {perm = [1, 2, 0]} : tensor<2x2x2xf32>
  %joined = graph.transpose %rolled {perm = [1, 0, 2]} : tensor<2x2x2xf32>
  %undone = graph.transpose %rolled {perm = [2, 0, 1]} : tensor<2x2x2xf32>
  return %joined, %undone : tensor<2x2x2xf32>, tensor<2x2x2xf32>
}

// CHECK-LABEL: @reshapes
// CHECK-NEXT: %[[S:.*]] = graph.constant dense<[1, 6, 4]>
// CHECK-NEXT: graph.reshape %x, %[[S]]
// CHECK-NEXT: return
func.func @reshapes(%x: tensor<2x3x4xf32>) -> tensor<1x6x4xf32> {
  %flat = graph.flatten %x {axis = 2} : tensor<6x4xf32>
  %y = graph.unsqueeze %flat {axes = [0]} : tensor<1x6x4xf32>
  return %y : tensor<1x6x4xf32>
}

// Widening loses nothing, but narrowing does.
// CHECK-LABEL: @casts
// CHECK-NEXT: %narrow = graph.cast %x
// CHECK-NEXT: %rounded = graph.cast %narrow
// CHECK-NEXT: return %x, %rounded
func.func @casts(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %wide = graph.cast %x {to = f64} : tensor<4xf64>
  %same = graph.cast %wide {to = f32} : tensor<4xf32>
  %narrow = graph.cast %x {to = f16} : tensor<4xf16>
  %rounded = graph.cast %narrow {to = f32} : tensor<4xf32>
  return %same, %rounded : tensor<4xf32>, tensor<4xf32>
}

// Adding 0.0 turns -0.0 into 0.0, and a 1 of higher rank changes the shape.
// CHECK-LABEL: @neutral_operands
// CHECK: %sum = graph.binary add %x, %zero
// CHECK-NEXT: %raised = graph.binary mul %sum, %ones
func.func @neutral_operands(%x: tensor<4xf32>) -> tensor<1x4xf32> {
  %one = graph.constant dense<1.0> : tensor<f32>
  %ones = graph.constant dense<1.0> : tensor<1x1xf32>
  %zero = graph.constant dense<0.0> : tensor<f32>
  %product = graph.binary mul %one, %x : tensor<4xf32>
  %difference = graph.binary sub %product, %zero : tensor<4xf32>
  %sum = graph.binary add %difference, %zero : tensor<4xf32>
  %raised = graph.binary mul %sum, %ones : tensor<1x4xf32>
  return %raised : tensor<1x4xf32>
}

// CHECK-LABEL: @cube
// CHECK-NEXT: %[[SQUARE:.*]] = graph.binary mul %x, %x
// CHECK-NEXT: graph.binary mul %[[SQUARE]], %x
func.func @cube(%x: tensor<4xf32>) -> tensor<4xf32> {
  %three = graph.constant dense<3.0> : tensor<f32>
  %y = graph.binary pow %x, %three : tensor<4xf32>
  return %y : tensor<4xf32>
}

// A reversal and a shift keep the type, but not the elements.
// CHECK-LABEL: @slices_and_pads
// CHECK: %reversed = graph.slice %x,
// CHECK-NEXT: %shifted = graph.pad %reversed, %shift
func.func @slices_and_pads(%x: tensor<4xf32>) -> tensor<4xf32> {
  %low = graph.constant dense<-99> : tensor<1xi64>
  %high = graph.constant dense<99> : tensor<1xi64>
  %none = graph.constant dense<0> : tensor<2xi64>
  %shift = graph.constant dense<[1, -1]> : tensor<2xi64>
  %whole = graph.slice %x, %low, %high : tensor<4xf32>
  %reversed = graph.slice %whole, %high, %low {steps = [-1]} : tensor<4xf32>
  %unpadded = graph.pad %reversed, %none : tensor<4xf32>
  %shifted = graph.pad %unpadded, %shift : tensor<4xf32>
  return %shifted : tensor<4xf32>
}

// CHECK-LABEL: @decided_select
// CHECK: %wider = graph.select
// CHECK: return %x, %wider
func.func @decided_select(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<2x3xf32>) {
  %never = graph.constant dense<false> : tensor<3xi1>
  %rows = graph.constant dense<1.0> : tensor<2x1xf32>
  %zero = graph.constant dense<0.0> : tensor<f32>
  %same = graph.select %never, %zero, %x : tensor<3xf32>
  %wider = graph.select %never, %rows, %x : tensor<2x3xf32>
  return %same, %wider : tensor<3xf32>, tensor<2x3xf32>
}
