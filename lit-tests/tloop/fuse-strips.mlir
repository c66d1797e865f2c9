// RUN: rt-opt %s --split-input-file --target x86-64-v3 --lower-to=tloop --fuse-strips | FileCheck %s

// The 2 x 96 x 350 scores exist 24 padded rows at a time.
// CHECK-LABEL: func.func @two_products
// CHECK:         tloop.strips {count = 8
// CHECK:           tloop.nest (%{{.+}} < 24, %{{.+}} < 350) outs(%{{.+}} : tensor<8448xf32>)
// CHECK:             tloop.read %q["strip.number" floordiv 4, %{{.+}} + 24*("strip.number" mod 4), %{{.+}}]
// CHECK:             math.exp
// CHECK:             tloop.read %v[
// CHECK:         }) : tensor<2x96x8xf32>
// CHECK-NEXT:    return
func.func @two_products(%q: tensor<2x96x2xf32>, %k: tensor<2x2x350xf32>, %v: tensor<2x350x8xf32>) -> tensor<*xf32> {
  %scores = graph.matmul %q, %k : tensor<*xf32>
  %p = graph.unary exp %scores : tensor<*xf32>
  %y = graph.matmul %p, %v : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Each sum needs every row, so no strip of the product is enough for it.
// CHECK-LABEL: func.func @across_rows
// CHECK-NOT:     tloop.strips
func.func @across_rows(%a: tensor<512x2xf32>, %b: tensor<2x512xf32>) -> tensor<*xf32> {
  %product = graph.matmul %a, %b : tensor<*xf32>
  %y = graph.reduce sum %product {axes = [0]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Each strip of 4 rows of the strided layer reaches 9 rows of 64 pixels, and one more pixel.
// CHECK-LABEL: func.func @expand_and_filter
// CHECK:         tloop.strips {count = 8
// CHECK:           tloop.nest (%{{.+}} < 24, %{{.+}} < 577) outs(%{{.+}} : tensor<13848xf32>)
// CHECK:           tloop.nest (%{{.+}} < 24, %{{.+}} < 4, %{{.+}} < 32)
func.func @expand_and_filter(%x: tensor<1x2x64x64xf32>) -> tensor<*xf32> {
  %expand = graph.constant dense<[[[[1.0]], [[2.0]]]]> : tensor<1x2x1x1xf32>
  %shape = graph.constant dense<[24, 2, 1, 1]> : tensor<4xi64>
  %w0 = graph.broadcast %expand, %shape : tensor<*xf32>
  %w1 = graph.constant dense<0.5> : tensor<24x1x3x3xf32>
  %wide = graph.conv %x, %w0 : tensor<*xf32>
  %filtered = graph.conv %wide, %w1 {groups = 24, strides = [2, 2], pads = [0, 0, 1, 1]} : tensor<*xf32>
  %y = graph.reduce sum %filtered {axes = [2, 3]} : tensor<*xf32>
  return %y : tensor<*xf32>
}
