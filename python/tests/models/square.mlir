// Gives a wrong result if its output is written over its input.
func.func @main(%x: tensor<96x96xf32>) -> tensor<96x96xf32> {
  %y = graph.matmul %x, %x : tensor<96x96xf32>
  return %y : tensor<96x96xf32>
}
