"builtin.module"() ({
  "func.func"() <{arg_attrs = [{rt.name = "x"}], function_type = (tensor<?x2x5xf32, #graph.dims<N, 2, 5>>) -> tensor<?x4xf32, #graph.dims<N, 4>>, res_attrs = [{rt.name = "y"}], sym_name = "main"}> ({
  ^bb0(%x: tensor<?x2x5xf32, #graph.dims<N, 2, 5>> loc(#loc)):
    %w = "graph.constant"() <{value = dense_resource<w> : tensor<4x2x3xf32>}> : () -> tensor<4x2x3xf32> loc(#loc1)
    %conv = "graph.conv"(%x, %w) <{pads = [1, 1]}> : (tensor<?x2x5xf32, #graph.dims<N, 2, 5>>, tensor<4x2x3xf32>) -> tensor<?x4x5xf32, #graph.dims<N, 4, 5>> loc(#loc2)
    %relu = "graph.unary"(%conv) <{kind = "relu"}> : (tensor<?x4x5xf32, #graph.dims<N, 4, 5>>) -> tensor<?x4x5xf32, #graph.dims<N, 4, 5>> loc(#loc3)
    %mean = "graph.reduce"(%relu) <{axes = [2], kind = "mean"}> : (tensor<?x4x5xf32, #graph.dims<N, 4, 5>>) -> tensor<?x4xf32, #graph.dims<N, 4>> loc(#loc4)
    %y = "graph.softmax"(%mean) <{axis = -1 : i64}> : (tensor<?x4xf32, #graph.dims<N, 4>>) -> tensor<?x4xf32, #graph.dims<N, 4>> loc(#loc5)
    "func.return"(%y) : (tensor<?x4xf32, #graph.dims<N, 4>>) -> () loc(#loc6)
  }) : () -> () loc(#loc7)
}) : () -> () loc(#loc8)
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
  }
#-}
