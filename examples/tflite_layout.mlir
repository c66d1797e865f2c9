// The two ends of a TFLite MobileNetV1, as the importer writes them. Its image is NHWC, so the
// convolution and the pooling sit between transposes. One stride stands for the layers between.
func.func @main(%input: tensor<1x224x224x3xf32>) -> tensor<1x1001xf32> {
  %filter = graph.constant dense<0.5> : tensor<1001x3x1x1xf32>
  %classes = graph.constant dense<[-1, 1001]> : tensor<2xi64>
  %nchw = graph.transpose %input {perm = [0, 3, 1, 2]} : tensor<1x3x224x224xf32>
  %conv = graph.conv %nchw, %filter {strides = [32, 32]} : tensor<1x1001x7x7xf32>
  %pool = graph.avg_pool %conv {kernel = [7, 7], strides = [2, 2]} : tensor<1x1001x1x1xf32>
  %nhwc = graph.transpose %pool {perm = [0, 2, 3, 1]} : tensor<1x1x1x1001xf32>
  %logits = graph.reshape %nhwc, %classes : tensor<1x1001xf32>
  return %logits : tensor<1x1001xf32>
}
