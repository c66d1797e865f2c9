// A step of an attention decoder, with the mistake of gathering the embedding's columns, not its rows.
func.func @main(%symbol: tensor<2xi32>, %context: tensor<2x256xf32>) -> tensor<*xf32> {
  %table = graph.constant dense<0.5> : tensor<39x128xf32>
  %matrix = graph.constant dense<0.5> : tensor<384x128xf32>
  %embedded = graph.gather %table, %symbol {axis = 1} : tensor<*xf32>
  %features = graph.concat %embedded, %context {axis = 1} : tensor<*xf32>
  %hidden = graph.matmul %features, %matrix : tensor<*xf32>
  return %hidden : tensor<*xf32>
}
