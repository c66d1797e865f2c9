module {
  func.func @main(%x: tensor<?x2x5xf32, #graph.dims<N, 2, 5>> {rt.name = "x"}) -> (tensor<*xf32> {rt.name = "y"}) {
    %w = graph.constant dense_resource<w> : tensor<4x2x3xf32>
    %conv = graph.conv %x, %w {pads = [1, 1]} : tensor<*xf32>
    %relu = graph.unary relu %conv : tensor<*xf32>
    %mean = graph.reduce mean %relu {axes = [2]} : tensor<*xf32>
    %y = graph.softmax %mean {axis = -1 : i64} : tensor<*xf32>
    return %y : tensor<*xf32>
  }
}

{-#
  external_resources: {
    rt_weights: {
      file: "weights.safetensors",
      fingerprint: "863e7cfad6020697"
    }
  }
#-}
