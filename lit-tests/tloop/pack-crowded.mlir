// RUN: rt-opt %s --split-input-file --target x86-64-v3 --lower-to=tloop | rt-opt --split-input-file --pack-operands | FileCheck %s

// Rows that lie 4096 bytes apart fall into one set of the cache.
// CHECK-LABEL: func.func @crowded
// CHECK:         tloop.nest {{.*}} tensor<64x512x16xf32>
// CHECK:         tloop.nest {{.*}} tensor<300x1024xf32>
func.func @crowded(%a: tensor<300x512xf32>, %b: tensor<512x1024xf32>) -> tensor<*xf32> {
  %y = graph.matmul %a, %b : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @spread
// CHECK-NEXT:    tloop.nest {{.*}} tensor<300x1000xf32>
func.func @spread(%a: tensor<300x512xf32>, %b: tensor<512x1000xf32>) -> tensor<*xf32> {
  %y = graph.matmul %a, %b : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @seldom_used
// CHECK-NEXT:    tloop.nest {{.*}} tensor<24x1024xf32>
func.func @seldom_used(%a: tensor<24x512xf32>, %b: tensor<512x1024xf32>) -> tensor<*xf32> {
  %y = graph.matmul %a, %b : tensor<*xf32>
  return %y : tensor<*xf32>
}
