// Its constant takes 1 GiB, which is not asked for until it is compiled.
func.func @main() -> tensor<16384x16384xf32> {
  %halves = graph.constant dense<0.5> : tensor<16384x16384xf32>
  return %halves : tensor<16384x16384xf32>
}
