func.func @main() -> tensor<3xi64> {
  %row = tloop.constant dense<2> : tensor<i64>
  tloop.bind %row {symbol = "Row"}
  tloop.check (Row within 3) {message = "the row must be below 3"}
  %counted = tloop.nest (%i < 3, %j < 300) outs(%out : tensor<3x300xi64>) {
    %index = tloop.index 300*%i + %j
    %number = arith.index_cast %index : index to i64
    tloop.write %number, %out[%i, %j]
  }
  %sums = tloop.nest (%i < 3) outs(%out : tensor<3xi64>) {
    %sum = tloop.reduce add (%j < 300) {
      %number = tloop.read %counted[%i, %j] : i64
      tloop.yield %number
    } : i64
    tloop.write %sum, %out[%i]
  }
  return %sums : tensor<3xi64>
}
