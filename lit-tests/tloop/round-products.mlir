// RUN: rt-opt %s --target=znver4 --precision=bf16 --lower-to=tloop | FileCheck %s
// RUN: rt-opt %s --target=znver4 --lower-to=tloop | FileCheck %s --check-prefix=FULL
// RUN: rt-opt %s --target=haswell --precision=bf16 --lower-to=tloop | FileCheck %s --check-prefix=FULL

// CHECK: arith.truncf {{.*}} to bf16
// CHECK: tloop.reduce add (%k0 < 34) {{.*}}dot = true
// FULL-NOT: to bf16
func.func @main(%x: tensor<40x33xf32>, %w: tensor<33x48xf32>) -> tensor<40x48xf32> {
  %y = graph.matmul %x, %w : tensor<40x48xf32>
  return %y : tensor<40x48xf32>
}
