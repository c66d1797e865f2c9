func.func @main(%a: tensor<20000x1xf32>, %b: tensor<20000xf32>) -> tensor<20000x20000xf32> {
  %y = graph.binary mul %a, %b : tensor<20000x20000xf32>
  return %y : tensor<20000x20000xf32>
}
