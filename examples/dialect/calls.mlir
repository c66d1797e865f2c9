// DEFINE: %{fixed} = --load-dialect-plugin=%built/libfixed.so
// The conversion changes the types of functions and calls, which need no pattern.
// RUN: rt-opt %{fixed} %s --lower-fixed --verify-semantics | FileCheck %s

// CHECK:     func.func private @square(%a: tensor<4xi32>) -> tensor<4xi32>
// CHECK:     call @square({{.*}}) : (tensor<4xi32>) -> tensor<4xi32>
// CHECK-NOT: fixed.

func.func private @square(%a: tensor<4x!fixed.q<3, 4>>) -> tensor<4x!fixed.q<6, 8>> {
  %product = fixed.mul %a, %a : tensor<4x!fixed.q<6, 8>>
  return %product : tensor<4x!fixed.q<6, 8>>
}

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = fixed.encode %x as !fixed.q<3, 4>
  %product = call @square(%a) : (tensor<4x!fixed.q<3, 4>>) -> tensor<4x!fixed.q<6, 8>>
  %y = fixed.decode %product : tensor<4xf32>
  return %y : tensor<4xf32>
}
