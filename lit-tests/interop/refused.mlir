// RUN: rt-opt %s --split-input-file --convert-to-graph --verify-diagnostics

// Everything is named in one run, also what follows from an op that was refused.
func.func @main(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  // expected-error @+1 {{`stablehlo.custom_call` cannot be compiled}}
  %a = stablehlo.custom_call @lapack_spotrf(%x) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  // expected-error @+1 {{`stablehlo.sort` cannot be compiled}}
  %b = "stablehlo.sort"(%a) ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %twice = stablehlo.add %q, %q : tensor<f32>
    %is_first = stablehlo.compare LT, %p, %twice : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %is_first : tensor<i1>
  }) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  // expected-error @+1 {{`stablehlo.transpose` cannot be compiled}}
  %c = stablehlo.transpose %b, dims = [0, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %c : tensor<3x3xf32>
}

// -----

func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{`func.call` cannot be compiled}}
  %y = call @main(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %z = stablehlo.abs %y : tensor<3xf32>
  return %z : tensor<3xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<3xf32> {
  %two = arith.constant 2 : index
  // expected-error @+1 {{`tensor.extract_slice` cannot be compiled}}
  %y = tensor.extract_slice %x[%two] [3] [1] : tensor<4xf32> to tensor<3xf32>
  return %y : tensor<3xf32>
}
