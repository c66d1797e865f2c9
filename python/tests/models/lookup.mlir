// Symbolic sizes, a check that can fail, a weight, and names that C and paths could mistake.
func.func @main(
    %table: tensor<?x4xf32, #graph.dims<N, 4>>,
    %ids: tensor<?xi64, #graph.dims<M>> {rt.name = "ids:0"},
    %scale: tensor<?x1xf32, #graph.dims<M, 1>> {rt.name = "*/ \"%s\\??/ /*é"}
) -> (tensor<*xf32> {rt.name = "../rows"}, tensor<*xi64> {rt.name = "same"}) {
  %bias = graph.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %rows = graph.gather %table, %ids {axis = 0} : tensor<*xf32> loc("embedding")
  %scaled = graph.binary mul %rows, %scale : tensor<*xf32>
  %biased = graph.binary add %scaled, %bias : tensor<*xf32>
  %same = graph.cast %ids {to = i64} : tensor<*xi64>
  return %biased, %same : tensor<*xf32>, tensor<*xi64>
}
