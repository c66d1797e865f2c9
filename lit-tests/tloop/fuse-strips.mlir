// RUN: rt-opt %s --split-input-file --target x86-64-v3 --lower-to=tloop --fuse-strips | FileCheck %s

// The 2 x 96 x 350 scores exist 24 rows at a time.
// CHECK-LABEL: func.func @attention
// CHECK:         tloop.strips {count = 8
// CHECK:           tloop.nest (%{{.+}} < 24, %{{.+}} < 350) outs(%{{.+}} : tensor<8400xf32>)
// CHECK:             tloop.read %q["strip.number" floordiv 4, %{{.+}} + 24*("strip.number" mod 4), %{{.+}}]
// CHECK:             math.exp
// CHECK:             tloop.read %v[
// CHECK:         }) : tensor<2x96x8xf32>
// CHECK-NEXT:    return
func.func @attention(%q: tensor<2x96x2xf32>, %k: tensor<2x2x350xf32>, %v: tensor<2x350x8xf32>) -> tensor<*xf32> {
  %scores = graph.matmul %q, %k : tensor<*xf32>
  %p = graph.softmax %scores {axis = -1} : tensor<*xf32>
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
