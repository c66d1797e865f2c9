func.func @main(%x: tensor<48x64xf32>) -> tensor<48x96xf32> {
  %w = graph.constant dense<0.25> : tensor<64x96xf32>
  %product = graph.matmul %x, %w : tensor<48x96xf32>
  %active = graph.unary tanh %product : tensor<48x96xf32>
  return %active : tensor<48x96xf32>
}
