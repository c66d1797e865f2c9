// RUN: rt-opt %s --merge-products | FileCheck %s
// RUN: rt-opt %s --merge-products=max-terms=5 | FileCheck %s --check-prefix=LONG

// CHECK-DAG{LITERAL}: dense<[[1.000000e+00, 3.000000e+00, 4.000000e+00], [2.000000e+00, 5.000000e+00, 6.000000e+00]]>
// CHECK-DAG:  dense<[-0.000000e+00, 7.000000e+00, 8.000000e+00]>
// CHECK:      %[[BOTH:.+]] = graph.binary add {{.*}} tensor<3x3xf32>
// CHECK:      %keys = graph.slice %[[BOTH]]{{.*}} tensor<3x1xf32>
// CHECK:      %values = graph.slice %[[BOTH]]{{.*}} tensor<3x2xf32>
// CHECK-NEXT: %other = graph.matmul %x, %z

// LONG-NOT: graph.slice
func.func @main(%x: tensor<3x2xf32>, %z: tensor<2x2xf32>) -> (tensor<3x1xf32>, tensor<3x2xf32>, tensor<3x2xf32>) {
  %wk = graph.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %keys = graph.matmul %x, %wk : tensor<3x1xf32>
  %wv = graph.constant dense<[[3.0, 4.0], [5.0, 6.0]]> : tensor<2x2xf32>
  %bias = graph.constant dense<[7.0, 8.0]> : tensor<2xf32>
  %product = graph.matmul %x, %wv : tensor<3x2xf32>
  %values = graph.binary add %bias, %product : tensor<3x2xf32>
  %other = graph.matmul %x, %z : tensor<3x2xf32>
  return %keys, %values, %other : tensor<3x1xf32>, tensor<3x2xf32>, tensor<3x2xf32>
}
