func.func @main(%x: tensor<3x256xf32>) -> tensor<3xf32> {
  %sums = graph.reduce sum %x {axes = [1]} : tensor<3xf32>
  return %sums : tensor<3xf32>
}
