module attributes {rt.target = "x86-64"} {
  func.func @main(%x: tensor<1x24x32xf32> {rt.name = "x"}, %past: tensor<1x?x32xf32, #graph.dims<1, P + P_spare, 32>> {rt.axis = 1 : i64, rt.group = 0 : i64, rt.name = "past", rt.state = "append"}, %state_rows_0: tensor<?x?x0xui8, #graph.dims<P, P_spare, 0>> {rt.name = "state_rows_0"}, %outputs_wanted: tensor<i1> {rt.name = "outputs_wanted"}) -> (tensor<1x24x24xf32> {rt.name = "y"}, tensor<1x24x32xf32> {rt.name = "next_past"}) {
    %cst = graph.constant dense<0> : tensor<1xi64>
    %cst_0 = graph.constant dense<1> : tensor<1xi64>
    %0 = graph.if %outputs_wanted ({
      %1 = graph.shape %state_rows_0 : tensor<3xi64>
      %2 = graph.slice %1, %cst, %cst_0 {axes = [0]} : tensor<1xi64>
      %3 = graph.slice %past, %cst, %2 {axes = [1]} : tensor<1x?x32xf32, #graph.dims<1, P, 32>>
      %all = graph.concat %3, %x {axis = 1 : i64} : tensor<1x?x32xf32, #graph.dims<1, P + 24, 32>>
      %mixed = graph.attention %x, %all, %all {scale = 2.500000e-01 : f64} : tensor<1x24x32xf32>
      %turned = graph.transpose %x {perm = [0, 2, 1]} : tensor<1x32x24xf32>
      %product = graph.matmul %mixed, %turned : tensor<1x24x24xf32>
      %y = graph.cumulative sum %product {axis = 2 : i64} : tensor<1x24x24xf32>
      graph.yield %y
    }, {
      %cst_1 = graph.constant dense<0.000000e+00> : tensor<1x24x24xf32>
      graph.yield %cst_1
    }) : tensor<1x24x24xf32>
    return %0, %x : tensor<1x24x24xf32>, tensor<1x24x32xf32>
  }
}
