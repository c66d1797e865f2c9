// RUN: rt-opt %s --target cascadelake --lower-to=tloop | FileCheck %s --check-prefix=VNNI
// RUN: rt-opt %s --target cascadelake --lower-to=vector | FileCheck %s --check-prefix=VECTOR
// RUN: rt-opt %s --target cascadelake --lower-to=llvm | FileCheck %s -DDOT=x86.avx512.vpdpbusd.512
// RUN: rt-opt %s --target alderlake --lower-to=llvm | FileCheck %s -DDOT=x86.avx512.vpdpbusd.256
// RUN: rt-opt %s --target x86-64-v3 --lower-to=llvm | FileCheck %s -DDOT=x86.avx2.pmadd.wd
// RUN: rt-opt %s --target cortex-a76 --lower-to=llvm | FileCheck %s -DDOT=aarch64.neon.sdot

// The input becomes unsigned and is padded to whole groups, and its zero point leaves the sum.
// VNNI:      %[[CODES:.+]] = tloop.nest {{.*}} tensor<6x8xui8>
// VNNI:        arith.xori
// VNNI:      tloop.reduce add (%k0 < 8) attributes {schedule = {dot = true, tile = [4]}}
// VNNI-NEXT:   tloop.read %[[CODES]]
// VNNI-NEXT:   arith.extui
// VNNI-NEXT:   tloop.read
// VNNI-NEXT:   arith.extsi
// VNNI-NEXT:   arith.muli
// VNNI-NEXT:   tloop.yield
// VNNI:      arith.subi

// VECTOR: vector.contract {{.*}} : vector<16x4xi32>, vector<16x4xi32> into vector<16xi32>

// CHECK: call {{.*}} @llvm.[[DOT]]
func.func @main(%x: tensor<6x7xi8>, %w: tensor<7x32xi8>) -> tensor<6x32xi32> {
  %zero_point = graph.constant dense<5> : tensor<i32>
  %wide = graph.cast %x {to = i32} : tensor<6x7xi32>
  %a = graph.binary sub %wide, %zero_point : tensor<6x7xi32>
  %b = graph.cast %w {to = i32} : tensor<7x32xi32>
  %y = graph.matmul %a, %b : tensor<6x32xi32>
  return %y : tensor<6x32xi32>
}
