// The ports of a language model, over four tokens: the logits are the sum of the tokens' embeddings.
func.func @main(
    %input_ids: tensor<1x?xi64, #graph.dims<1, new>>,
    %past: tensor<1x?x4xf32, #graph.dims<1, old, 4>> {rt.name = "past_key_values.0"}
) -> (tensor<*xf32> {rt.name = "logits"}, tensor<*xf32> {rt.name = "present.0"}) {
  %table = graph.constant dense<[[0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 0.0]]> : tensor<4x4xf32>
  %embedded = graph.gather %table, %input_ids {axis = 0} : tensor<*xf32>
  %present = graph.concat %past, %embedded {axis = 1} : tensor<*xf32>
  %logits = graph.reduce sum %present {axes = [1]} : tensor<*xf32>
  return %logits, %present : tensor<*xf32>, tensor<*xf32>
}
