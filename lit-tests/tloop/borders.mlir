// RUN: rt-opt %s --lower-to=llvm --split-input-file | FileCheck %s

// Every lane reads one element, though its index is written with the lane's number.
// CHECK: define {{.*}}main
func.func @main(%x: tensor<?xf32, #graph.dims<N>> {rt.name = "x"}) -> (tensor<64xf32>) {
%y = tloop.nest (%i < 64) outs(%out : tensor<64xf32>) {
%zero = arith.constant 0.0 : f32
%g = tloop.guard {
tloop.where (%i floordiv 16 within N)
%e = tloop.read %x[%i floordiv 16] : f32
tloop.yield %e
} else %zero
tloop.write %g, %out[%i]
}
return %y : tensor<64xf32>
}

// -----

// The sum's factor is one number in the first row of the tile, and a vector in the second.
// CHECK: define {{.*}}main
func.func @main(%x: tensor<2x16xf32> {rt.name = "x"}, %z: tensor<8xf32> {rt.name = "z"}) -> (tensor<2x16xf32>) {
%y = tloop.nest (%i < 2, %j < 16) outs(%out : tensor<2x16xf32>) attributes {schedule = {tile = [2, 16], vector = 1, lanes = 16}} {
%zero = arith.constant 0.0 : f32
%g = tloop.guard {
tloop.where (%i - 1 within 2)
%e = tloop.read %x[%i - 1, %j] : f32
tloop.yield %e
} else %zero
%s = tloop.reduce add (%k < 8) {
%a = tloop.read %z[%k] : f32
%p = arith.mulf %a, %g : f32
tloop.yield %p
} : f32
tloop.write %s, %out[%i, %j]
}
return %y : tensor<2x16xf32>
}
