// Each row keeps all its numbers so far, and gives their sum. An index above 1 fails.
func.func @main(%x: tensor<2x?xf32, #graph.dims<2, S>>, %index: tensor<i64>, %past: tensor<2x?xf32, #graph.dims<2, P>> {rt.name = "past.all"})
    -> (tensor<f32>, tensor<2x?xf32> {rt.name = "present.all"}) {
  %all = graph.concat %past, %x {axis = 1} : tensor<2x?xf32>
  %sums = graph.reduce sum %all {axes = [1]} : tensor<2xf32>
  %sum = graph.gather %sums, %index {axis = 0} : tensor<f32>
  return %sum, %all : tensor<f32>, tensor<2x?xf32>
}
