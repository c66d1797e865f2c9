// A classifier that takes its image with the channels last, as TFLite models do.
func.func @main(%image: tensor<1x224x224x3xf32>) -> tensor<1x1001xf32> {
  %w = graph.constant dense<0.5> : tensor<1001x3x1x1xf32>
  %shape = graph.constant dense<[1, 1001]> : tensor<2xi64>
  %nchw = graph.transpose %image {perm = [0, 3, 1, 2]} : tensor<1x3x224x224xf32>
  %logits = graph.conv %nchw, %w {strides = [32, 32]} : tensor<1x1001x7x7xf32>
  %pool = graph.avg_pool %logits {kernel = [7, 7], strides = [2, 2]} : tensor<1x1001x1x1xf32>
  %scores = graph.reshape %pool, %shape : tensor<1x1001xf32>
  return %scores : tensor<1x1001xf32>
}
