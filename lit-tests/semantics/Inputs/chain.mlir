func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32> {rt.name = "y"}) {
  %twice = graph.binary add %x, %x : tensor<4xf32>
  %y = graph.unary neg %twice : tensor<4xf32>
  return %y : tensor<4xf32>
}
