// RUN: rt-opt %s --set flag=True sizes=2,3 --set scale=0.5 --infer-types | FileCheck %s
// RUN: not rt-opt %s --set sizes=1,2,3 2>&1 | FileCheck %s --check-prefix=LENGTH
// RUN: not rt-opt %s --set sizes=0.5 2>&1 | FileCheck %s --check-prefix=TYPE
// RUN: not rt-opt %s --convert-scf-to-cf 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: rt-opt %s --input-shape scale=3x2 --set scale=0.5 | FileCheck %s --check-prefix=SHAPED
// RUN: rt-opt %S/../../examples/small_cnn.onnx --input-shape image=2x3x32x32 --set image=1 \
// RUN:   | FileCheck %s --check-prefix=IMPORTED

// CHECK:     @main(%x: tensor<6xf32>) -> (tensor<2x3xf32>
// CHECK-DAG:   %flag = graph.constant dense<true> : tensor<i1>
// CHECK-DAG:   %scale = graph.constant dense<5.000000e-01> : tensor<1x2xf32>
// LENGTH:   input `sizes` is 2, but its value is 3
// TYPE:     input `sizes` holds i64, so it cannot be 0.5
// SHAPED:   %scale = graph.constant {{.*}} tensor<3x2xf32>
// IMPORTED: %image = graph.constant {{.*}} tensor<2x3x32x32xf32>
// UPSTREAM: --upstream=convert-scf-to-cf
func.func @main(%flag: tensor<i1>, %x: tensor<6xf32>, %sizes: tensor<2xi64>, %scale: tensor<1x2xf32>)
    -> (tensor<?x?xf32>, tensor<i1>, tensor<1x2xf32>) {
  %y = graph.reshape %x, %sizes : tensor<?x?xf32>
  return %y, %flag, %scale : tensor<?x?xf32>, tensor<i1>, tensor<1x2xf32>
}
