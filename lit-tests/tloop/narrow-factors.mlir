// RUN: rt-opt %s --narrow-factors --dce | FileCheck %s

// CHECK-DAG: %[[SMALL:.+]] = tloop.constant dense<[-2147483648, 7]> : tensor<2xi32>
// CHECK-DAG: %large = tloop.constant dense<[2147483648, 7]> : tensor<2xi64>
// CHECK:     %[[FACTOR:.+]] = tloop.read %[[SMALL]][%i] : i32
// CHECK:     arith.extsi %[[FACTOR]] : i32 to i64
func.func @main() -> tensor<2xi64> {
  %small = tloop.constant dense<[-2147483648, 7]> : tensor<2xi64>
  %large = tloop.constant dense<[2147483648, 7]> : tensor<2xi64>
  %y = tloop.nest (%i < 2) outs(%out : tensor<2xi64>) {
    %a = tloop.read %small[%i] : i64
    %b = tloop.read %large[%i] : i64
    %product = arith.muli %a, %b : i64
    tloop.write %product, %out[%i]
  }
  return %y : tensor<2xi64>
}
