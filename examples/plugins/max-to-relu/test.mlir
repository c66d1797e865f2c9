// RUN: rt-opt %s --load-pass-plugin=%built/libmax_to_relu.so --max-to-relu --verify-semantics \
// RUN:   --remarks-filter-missed=max-to-relu --verify-diagnostics | FileCheck %s

// The tutorial shows this very source.
// RUN: sed -n '/^use rt_dialects/,/^```/p' %examples/../docs/plugins.md | sed '$d' | diff - %S/src/lib.rs

func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
  %zero = graph.constant dense<0.0> : tensor<f32>
  // CHECK: %y = graph.unary relu %x
  %y = graph.binary max %x, %zero : tensor<64xf32>
  %half = graph.constant dense<0.5> : tensor<f32>
  // CHECK: %z = graph.binary max %y, %half
  // expected-remark @+1 {{this `max` stays: not a scalar zero}}
  %z = graph.binary max %y, %half : tensor<64xf32>
  return %z : tensor<64xf32>
}
