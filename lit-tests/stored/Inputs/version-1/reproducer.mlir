module attributes {rt.target = "x86-64"} {
  func.func @main(%x: tensor<?x2x5xf32, #graph.dims<N, 2, 5>> {rt.name = "x"} loc(#loc)) -> (tensor<*xf32> {rt.name = "y"}) {
    %w = graph.constant dense_resource<w> : tensor<4x2x3xf32> loc(#loc1)
    %conv = graph.conv %x, %w {pads = [1, 1]} : tensor<*xf32> loc(#loc2)
    %relu = graph.unary relu %conv : tensor<*xf32> loc(#loc3)
    %mean = graph.reduce mean %relu {axes = [2]} : tensor<*xf32> loc(#loc4)
    %y = graph.softmax %mean {axis = -1 : i64} : tensor<*xf32> loc(#loc5)
    return %y : tensor<*xf32> loc(#loc6)
  } loc(#loc7)
} loc(#loc8)
#loc = loc("model.mlir":1:17)
#loc1 = loc("w")
#loc2 = loc("conv")
#loc3 = loc("relu")
#loc4 = loc("mean")
#loc5 = loc("y")
#loc6 = loc("model.mlir":7:3)
#loc7 = loc("model.mlir":1:1)
#loc8 = loc(unknown)

{-#
  dialect_resources: {
    builtin: {
      w: "0x40000000AF3F8C3E08BDEBBE85056BBFB18977BFF564203FB354533FDC635A3E2501EB3E1EB0B23DD0C15E3F8FB7213F0F997EBFB1FD363FDFCD6EBFCC2AEB3E771026BF96F2393F3ED3A93D5318CDBE2A561EBE168071BFF15D40BF2BB8AE3ED9B8963E"
    }
  },
  external_resources: {
    mlir_reproducer: {
      pipeline: "builtin.module(infer-types,compute-in-integers,fold-constants{max-elements=262144},fold-bn{duplicate=false},canonicalize{max-iterations=10 max-num-rewrites=-1 top-down=true test-convergence=false},cse,recognize-layers,infer-types,merge-products{max-terms=25000000},dce,split-batch{max-bytes=3000000},lower-graph-to-tloop,dce,fuse,cse,choose-layout,form-dots,narrow-factors,dce,collapse-loops,schedule)",
      disable_threading: true,
      verify_each: true
    }
  }
#-}
