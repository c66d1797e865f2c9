// One generator gives each target its own dot product.
// RUN: rt-opt %s --target=cascadelake --lower-to=llvm | FileCheck %s --check-prefix=VNNI
// RUN: rt-opt %s --target=haswell --lower-to=llvm | FileCheck %s --check-prefix=AVX2
// RUN: rt-opt %s --target=cortex-a76 --lower-to=llvm | FileCheck %s --check-prefix=ARM

// VNNI: vpdpbusd
// The products of a block are added in 16 bits, since eight of them cannot overflow.
// AVX2: pmadd.ub.sw
// AVX2: add <16 x i16>
// ARM: sdot
func.func @main(%x: tensor<?x64xf32>, %codes: tensor<48x2x16xui8>, %scales: tensor<48x2xf32>) -> tensor<?x48xf32> {
  %zero = graph.constant dense<8> : tensor<ui8>
  %y = graph.quantized_matmul %x, %codes, %scales, %zero {encoding = "u4", round_input = true} : tensor<?x48xf32>
  return %y : tensor<?x48xf32>
}
