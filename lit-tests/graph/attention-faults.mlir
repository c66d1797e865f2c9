// RUN: rt-opt %s --split-input-file --infer-types --verify-diagnostics

func.func @main(%q: tensor<2x4xf32>, %k: tensor<3x5xf32>) -> tensor<*xf32> {
  // expected-error @+1 {{has 4 features in its query, but 5 in its key}}
  %y = graph.attention %q, %k, %k : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

func.func @main(%q: tensor<2x4xf32>, %k: tensor<3x4xf32>, %mask: tensor<3x2xi1>) -> tensor<*xf32> {
  // expected-error @+1 {{cannot broadcast mask 3x2 to scores 2x3}}
  %y = graph.attention %q, %k, %k, %mask : tensor<*xf32>
  return %y : tensor<*xf32>
}
