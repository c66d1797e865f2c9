// DEFINE: %{lower} = rt-opt %s --target x86-64-v3 --lower-to=tloop --verify-semantics=interpreter --schedules %t
// RUN: echo 'schedules.version 1' > %t
// RUN: %{lower} | FileCheck %s --check-prefix=DEFAULT
// DEFAULT-NOT: %conv = tloop.nest
// DEFAULT: %active = tloop.nest {{.*}}my.note = "kept"

// RUN: echo 'schedules.node "conv" {fuse = false, winograd = 0, pack = false}' > %t
// RUN: %{lower} | FileCheck %s --check-prefix=APART
// APART: %conv = tloop.nest {{.*}}my.note = "kept"
// APART: %active = tloop.nest
// APART-NOT: my.note

// DEFINE: %{cnn} = rt-opt %examples/small_cnn.onnx --target x86-64-v3 --lower-to=tloop --schedules %t
// RUN: echo 'schedules.node "stem" {winograd = 2}' > %t
// RUN: %{cnn} --verify-semantics 2>&1 | FileCheck %s --check-prefix=WINOGRAD
// WINOGRAD-NOT: warning
// WINOGRAD: %stem_relu = tloop.nest {{.*}}winograd = 2
// RUN: rt-opt %examples/small_cnn.onnx --schedules %t --lower-to=vector --verify-semantics 2>&1 | not grep warning

// RUN: echo 'schedules.node "product" {winograd = 2}' > %t
// RUN: rt-opt %S/Inputs/layer.mlir --lower-to=tloop --schedules %t 2>&1 | FileCheck %s --check-prefix=UNSUITED
// UNSUITED: warning[schedules::unmatched]: Winograd's method does not apply here

// RUN: echo 'schedules.node "stem" {pack = false}' > %t
// RUN: %{cnn} --pack-operands | FileCheck %s --check-prefix=UNPACKED
// UNPACKED: tloop.read %stem.weight[%i0, %k0, %k1, %k2]
// RUN: echo 'schedules.node "stem" {pack = true}' > %t
// RUN: %{cnn} --pack-operands | FileCheck %s --check-prefix=PACKED
// PACKED-NOT: tloop.read %stem.weight[%i0, %k0, %k1, %k2]

// RUN: sed 's/my.note = "kept",/schedules.fsue = false,/' %s | not rt-opt --lower-to=tloop 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error[schedules::invalid]: `schedules.fsue` is not a setting
// TYPO: did you mean `schedules.fuse`?
func.func @main(%x: tensor<1x8x6x6xf32>) -> tensor<1x8x6x6xf32> {
  %w = graph.constant dense<0.125> : tensor<8x8x3x3xf32>
  %conv = graph.conv %x, %w {my.note = "kept", pads = [1, 1, 1, 1]} : tensor<1x8x6x6xf32>
  %active = graph.unary relu %conv : tensor<1x8x6x6xf32>
  return %active : tensor<1x8x6x6xf32>
}
