func.func @main(%x: tensor<3x150xf32>, %a: tensor<5x9xf32>, %b: tensor<9x7xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %y = graph.softmax %x {axis = 1} : tensor<*xf32>
  %p = graph.matmul %a, %b : tensor<*xf32>
  return %y, %p : tensor<*xf32>, tensor<*xf32>
}
