// RUN: not rt-opt %s --winograd 2>&1 | FileCheck %s

// Which filters are meant is not known until it runs, so they cannot be transformed now.
// CHECK: error[{{.*}}]
// CHECK: inograd
func.func @main(%x: tensor<4x4x2xf32> {rt.name = "x"}, %n: tensor<?xf32, #graph.dims<N>> {rt.name = "n"}) -> (tensor<2x2x2xf32>) {
%w = tloop.constant dense<1.0> : tensor<2x2x2x3x3xf32>
%y = tloop.nest (%h < 2, %v < 2, %o < 2) outs(%out : tensor<2x2x2xf32>) attributes {schedule = {tile = [1, 1, 1], winograd = 2}} {
%s = tloop.reduce add (%c < 2, %i < 3, %j < 3) {
%a = tloop.read %x[%h + %i, %v + %j, %c] : f32
%b = tloop.read %w[min(N, 1), %o, %c, %i, %j] : f32
%p = arith.mulf %a, %b : f32
tloop.yield %p
} : f32
tloop.write %s, %out[%h, %v, %o]
}
return %y : tensor<2x2x2xf32>
}
