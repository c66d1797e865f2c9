// A Keras convolution and its batch norm, as imported: the channels are last, the batch unknown.
func.func @main(%image: tensor<?x4x4x1xf32>) -> tensor<?x4x4x2xf32> {
  %kernel = graph.constant dense<[[[[1.0, 2.0]]]]> : tensor<1x1x1x2xf32>
  %gamma = graph.constant dense<[4.0, 9.0]> : tensor<2xf32>
  %beta = graph.constant dense<[0.5, 0.0]> : tensor<2xf32>
  %mean = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %variance = graph.constant dense<[4.0, 9.0]> : tensor<2xf32>
  %planes = graph.transpose %image {perm = [0, 3, 1, 2]} : tensor<?x1x4x4xf32>
  %weight = graph.transpose %kernel {perm = [3, 2, 0, 1]} : tensor<2x1x1x1xf32>
  %conv = graph.conv %planes, %weight : tensor<?x2x4x4xf32>
  %pixels = graph.transpose %conv {perm = [0, 2, 3, 1]} : tensor<?x4x4x2xf32>
  %norm = graph.batch_norm %pixels, %gamma, %beta, %mean, %variance {axis = -1, epsilon = 0.0} : tensor<?x4x4x2xf32>
  return %norm : tensor<?x4x4x2xf32>
}
