// RUN: rt-opt %s --infer-types --lower-graph-to-tloop --choose-layout | FileCheck %s
// RUN: rt-opt %s --infer-types --lower-graph-to-tloop --choose-layout --collapse-loops \
// RUN:   | FileCheck %s --check-prefix=COLLAPSED

// Channels move last between nests, while the argument and the result stay as they are.
// CHECK:         tloop.nest {{.*}} tensor<1x6x5x32xf32>
// CHECK:           tloop.read %x[0, %k0, %i1, %i2]
// CHECK:           tloop.write %{{.+}}[0, %i1, %i2, %i0]
// CHECK:         tloop.nest {{.*}} tensor<1x4x3x32xf32>
// CHECK:         tloop.nest {{.*}} tensor<1x32x4x3xf32>

// Loops merge where every tensor is contiguous across them.
// COLLAPSED:     tloop.nest (%i0 < 32, %i1 < 30)
// COLLAPSED:       tloop.read %x[0, %k0, %i1 floordiv 5, %i1 mod 5]
// COLLAPSED:     tloop.nest (%i0 < 4, %i1 < 96)
// COLLAPSED:     tloop.nest (%i0 < 32, %i1 < 12)
func.func @main(%x: tensor<1x3x6x5xf32>) -> tensor<*xf32> {
  %w = graph.constant dense_resource<w> : tensor<32x3x1x1xf32>
  %wide = graph.conv %x, %w : tensor<*xf32>
  %pooled = graph.max_pool %wide {kernel = [3, 3]} : tensor<*xf32>
  %y = graph.unary relu %pooled : tensor<*xf32>
  return %y : tensor<*xf32>
}
