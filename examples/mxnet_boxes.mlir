// One corner of an SSD's box decoding, with the mistake of clipping floats at an integer 0.
func.func @main(%anchor: tensor<8x2xf32>, %size: tensor<8x2xf32>, %shift: tensor<8x2xf32>) -> tensor<8x2xf32> {
  %zero = graph.constant dense<0> : tensor<i32>
  %distance = graph.binary mul %shift, %size : tensor<8x2xf32>
  %corner = graph.binary add %anchor, %distance : tensor<8x2xf32>
  %clipped = graph.binary max %zero, %corner : tensor<8x2xf32>
  return %clipped : tensor<8x2xf32>
}
