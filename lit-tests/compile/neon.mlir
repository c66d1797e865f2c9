// RUN: rt-compile %s --target cortex-a72 --emit=asm | FileCheck %s
// RUN: rt-compile %s --target cortex-a72 --emit=llvm | FileCheck %s --check-prefix=LLVM

// The innermost loop of a product is multiply-adds on whole registers, and touches no stack.
// CHECK: Inner Loop Header
// CHECK-NOT: {{Spill|Reload}}
// CHECK: fmla v{{[0-9]+}}.4s
// CHECK-NOT: {{Spill|Reload}}
// CHECK: {{b\.[a-z]+|cbnz}}{{.*}}.LBB

// LLVM: target triple = "aarch64-unknown-linux-gnu"
// LLVM: "tune-cpu"="cortex-a72"
func.func @main(%x: tensor<48x64xf32>, %w: tensor<64x96xf32>) -> tensor<48x96xf32> {
  %y = graph.matmul %x, %w : tensor<48x96xf32>
  return %y : tensor<48x96xf32>
}
