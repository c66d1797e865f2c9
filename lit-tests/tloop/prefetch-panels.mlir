// RUN: rt-opt %s --target=x86-64-v4 --lower-tloop-to-vector | FileCheck %s

// The last of three panels starts at 16, and nothing after it is asked for.
// CHECK-LABEL: func.func private
// CHECK:         arith.minsi %{{.+}}, %c16
// CHECK:         memref.prefetch {{.+}}, read, locality<2>
func.func @main(%x: tensor<2xf32>) -> tensor<12xf32> {
  %w = tloop.constant dense<"0x0000003F0000043F0000083F00000C3F0000103F0000143F0000183F00001C3F0000203F0000243F0000283F00002C3F0000303F0000343F0000383F00003C3F0000403F0000443F0000483F00004C3F0000503F0000543F0000583F00005C3F"> : tensor<3x2x4xf32>
  %y = tloop.nest (%j < 12) outs(%out : tensor<12xf32>)
      attributes {schedule = {tile = [4], vector = 0, lanes = 4, prefetch = true}} {
    %sum = tloop.reduce add (%k < 2) {
      %a = tloop.read %x[%k] : f32
      %b = tloop.read %w[%j floordiv 4, %k, %j mod 4] : f32
      %product = arith.mulf %a, %b : f32
      tloop.yield %product
    } : f32
    tloop.write %sum, %out[%j]
  }
  return %y : tensor<12xf32>
}
