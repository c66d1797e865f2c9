// The stem of EAST on an image of unknown size, and then a step that doubles the rows.
func.func @main(%image: tensor<?x3x?x?xf32, #graph.dims<N, 3, H, W>>) -> tensor<*xf32> {
  %filter = graph.constant dense<0.5> : tensor<8x3x7x7xf32>
  %twice = graph.constant dense<[1, 1, 2, 1]> : tensor<4xi64>
  %conv = graph.conv %image, %filter {pads = [3, 3, 3, 3], strides = [2, 2]} : tensor<*xf32>
  %pool = graph.max_pool %conv {kernel = [3, 3], padding = "same_upper", strides = [2, 2]} : tensor<*xf32>
  %grown = graph.tile %pool, %twice : tensor<*xf32>
  return %grown : tensor<*xf32>
}
