// RUN: rt-opt %s | rt-opt --mlir-print-op-generic | rt-opt | FileCheck %s

// CHECK-LABEL: func.func @every_op
// CHECK:         tloop.constant dense<[1, 0]> : tensor<2xi64>
// CHECK:         tloop.bind %count {symbol = "M"}
// CHECK:         tloop.check %ok (N mod 2 within 1) {message = "N must be even"}
// CHECK:         tloop.nest (%i < N floordiv 2, %j < 2) outs(%out = %x : tensor<?xf32, #graph.dims<N>>)
// CHECK-SAME:        attributes {schedule = {lanes = 4{{.*}}, tile = [4, 1], vector = 0
// CHECK:           tloop.reduce max (%k < M) {
// CHECK-NEXT:        tloop.where (%i + %k - 1 within N)
// CHECK-NEXT:        tloop.read %x[%i + %k - 1] : f32
// CHECK:           tloop.guard {
// CHECK-NEXT:        tloop.where (%j within 1)
// CHECK:             tloop.read %x[%at] : f32
// CHECK:           } else %largest
// CHECK:           tloop.index 2*%i + %j
// CHECK:           tloop.write %chosen, %out[%flat]
func.func @every_op(%x: tensor<?xf32, #graph.dims<N>>, %count: tensor<i64>, %ok: tensor<i1>)
    -> tensor<?xf32, #graph.dims<N>> {
  %table = tloop.constant dense<[1, 0]> : tensor<2xi64>
  tloop.bind %count {symbol = "M"}
  tloop.check %ok (N mod 2 within 1) {message = "N must be even"}
  %y = tloop.nest (%i < N floordiv 2, %j < 2) outs(%out = %x : tensor<?xf32, #graph.dims<N>>)
      attributes {schedule = {tile = [4, 1], vector = 0, lanes = 4}} {
    %largest = tloop.reduce max (%k < M) {
      tloop.where (%i + %k - 1 within N)
      %element = tloop.read %x[%i + %k - 1] : f32
      tloop.yield %element
    } : f32
    %chosen = tloop.guard {
      tloop.where (%j within 1)
      %entry = tloop.read %table[%j] : i64
      %at = arith.index_cast %entry : i64 to index
      %picked = tloop.read %x[%at] : f32
      tloop.yield %picked
    } else %largest
    %flat = tloop.index 2*%i + %j
    tloop.write %chosen, %out[%flat]
  }
  return %y : tensor<?xf32, #graph.dims<N>>
}
