module {
  func.func @main(%x: tensor<?x2x5xf32, #graph.dims<N, 2, 5>> {rt.name = "x"}) -> (tensor<?x4xf32, #graph.dims<N, 4>> {rt.name = "y"}) {
    %w = graph.constant dense_resource<w> : tensor<4x2x3xf32>
    %conv = graph.conv %x, %w {pads = [1, 1]} : tensor<?x4x5xf32, #graph.dims<N, 4, 5>>
    %relu = graph.unary relu %conv : tensor<?x4x5xf32, #graph.dims<N, 4, 5>>
    %mean = graph.reduce mean %relu {axes = [2]} : tensor<?x4xf32, #graph.dims<N, 4>>
    %y = graph.softmax %mean {axis = -1 : i64} : tensor<?x4xf32, #graph.dims<N, 4>>
    return %y : tensor<?x4xf32, #graph.dims<N, 4>>
  }
}

{-#
  dialect_resources: {
    builtin: {
      w: "0x40000000AF3F8C3E08BDEBBE85056BBFB18977BFF564203FB354533FDC635A3E2501EB3E1EB0B23DD0C15E3F8FB7213F0F997EBFB1FD363FDFCD6EBFCC2AEB3E771026BF96F2393F3ED3A93D5318CDBE2A561EBE168071BFF15D40BF2BB8AE3ED9B8963E"
    }
  }
#-}
