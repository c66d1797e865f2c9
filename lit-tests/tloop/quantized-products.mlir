// One generator gives each target its own dot product.
// RUN: rt-opt %s --target=cascadelake --lower-to=llvm | FileCheck %s --check-prefix=VNNI
// RUN: rt-opt %s --target=haswell --lower-to=llvm | FileCheck %s --check-prefix=AVX2
// RUN: rt-opt %s --target=cortex-a76 --lower-to=llvm | FileCheck %s --check-prefix=ARM

// VNNI: vpdpbusd
// AVX2: pmadd.ub.sw
// ARM: sdot
func.func @main(%x: tensor<?x64xf32>, %codes: tensor<48x2x16xui8>, %scales: tensor<48x2xf32>) -> tensor<?x48xf32> {
  %zero = graph.constant dense<8> : tensor<ui8>
  %y = graph.quantized_matmul %x, %codes, %scales, %zero {encoding = "u4", round_input = true} : tensor<?x48xf32>
  return %y : tensor<?x48xf32>
}
