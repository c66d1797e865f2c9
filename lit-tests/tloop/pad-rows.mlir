// RUN: rt-opt %s --split-input-file --target=x86-64-v4 --pad-rows | FileCheck %s

// The loops keep their extents, and the function's own tensors their shapes.
// CHECK-LABEL: func.func @padded
// CHECK:       tloop.nest (%{{.+}} < 3, %{{.+}} < 197) outs(%{{.+}} : tensor<3x208xf32>)
// CHECK:       tloop.nest (%{{.+}} < 3, %{{.+}} < 197) outs(%{{.+}} : tensor<3x197xf32>)
func.func @padded(%x: tensor<3x197xf32>) -> tensor<3x197xf32> {
  %y = tloop.nest (%i < 3, %j < 197) outs(%out : tensor<3x197xf32>) {
    %a = tloop.read %x[%i, %j] : f32
    tloop.write %a, %out[%i, %j]
  }
  %z = tloop.nest (%i < 3, %j < 197) outs(%out : tensor<3x197xf32>) {
    %a = tloop.read %y[2 - %i, %j] : f32
    tloop.write %a, %out[%i, %j]
  }
  return %z : tensor<3x197xf32>
}

// -----

// CHECK-LABEL: func.func @one_loop_across_rows
// CHECK:       outs(%{{.+}} : tensor<3x197xf32>)
func.func @one_loop_across_rows(%x: tensor<3x197xf32>) -> tensor<591xf32> {
  %y = tloop.nest (%i < 3, %j < 197) outs(%out : tensor<3x197xf32>) {
    %a = tloop.read %x[%i, %j] : f32
    tloop.write %a, %out[%i, %j]
  }
  %z = tloop.nest (%i < 591) outs(%out : tensor<591xf32>) {
    %a = tloop.read %y[%i floordiv 197, %i mod 197] : f32
    tloop.write %a, %out[%i]
  }
  return %z : tensor<591xf32>
}

// -----

// CHECK-LABEL: func.func @short_rows
// CHECK-NOT:   3x32xf32
func.func @short_rows(%x: tensor<3x24xf32>) -> tensor<3x24xf32> {
  %y = tloop.nest (%i < 3, %j < 24) outs(%out : tensor<3x24xf32>) {
    %a = tloop.read %x[%i, %j] : f32
    tloop.write %a, %out[%i, %j]
  }
  %z = tloop.nest (%i < 3, %j < 24) outs(%out : tensor<3x24xf32>) {
    %a = tloop.read %y[2 - %i, %j] : f32
    tloop.write %a, %out[%i, %j]
  }
  return %z : tensor<3x24xf32>
}
