// RUN: rt-opt %s --split-batch=max-bytes=500 | FileCheck %s
// RUN: rt-opt %s --split-batch | FileCheck %s --check-prefix=SMALL

// RUN: rt-run %s --interpret=graph -o %t.npz
// RUN: rt-opt %s --split-batch=max-bytes=500 | rt-run - --expect %t.npz

// The residual needs %a, so the loop cannot end before it. The sum across images stays outside.
// CHECK:      %[[ALL:.+]] = graph.loop
// CHECK:        graph.gather %x
// CHECK:        %a = graph.conv {{.*}} tensor<1x2x8x8xf32>
// CHECK:        graph.gather %gate
// CHECK:        %sum = graph.binary add %a, %gated : tensor<1x2x8x8xf32>
// CHECK:      }) : tensor<3x2x8x8xf32>
// CHECK-NEXT: graph.reduce sum %[[ALL]]

// SMALL-NOT: graph.loop
func.func @main(%x: tensor<3x1x8x8xf32>, %gate: tensor<3x2x1x1xf32>) -> tensor<1x2x8x8xf32> {
  %w0 = graph.constant dense<[[[[1.0]]], [[[-2.0]]]]> : tensor<2x1x1x1xf32>
  %a = graph.conv %x, %w0 : tensor<3x2x8x8xf32>
  %w1 = graph.constant dense<0.5> : tensor<2x2x3x3xf32>
  %b = graph.conv %a, %w1 {pads = [1, 1, 1, 1]} : tensor<3x2x8x8xf32>
  %gated = graph.binary mul %b, %gate : tensor<3x2x8x8xf32>
  %sum = graph.binary add %a, %gated : tensor<3x2x8x8xf32>
  %y = graph.reduce sum %sum {axes = [0], keep_dims = true} : tensor<1x2x8x8xf32>
  return %y : tensor<1x2x8x8xf32>
}
