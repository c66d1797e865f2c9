// DEFINE: %{fixed} = --load-dialect-plugin=%built/libfixed.so
// RUN: rt-opt %{fixed} %s --infer-types --verify-roundtrip | FileCheck %s
// RUN: rt-opt %{fixed} %s --lower-to=llvm --verify-semantics --semantics-rtol=0 -o %t.ll
// RUN: rt-run %{fixed} %s --interpret=graph --output exact | FileCheck %s --check-prefix=EXACT
// RUN: rt-run %{fixed} %s --output exact | FileCheck %s --check-prefix=EXACT
// RUN: rt-compile %{fixed} %s -o %t.so
// RUN: rt-reduce %{fixed} %s --test '! grep -q fixed.round' | FileCheck %s --check-prefix=REDUCED
// RUN: rt-opt %{fixed} --reference fixed | FileCheck %s --check-prefix=REFERENCE

// CHECK: %b = fixed.encode %x as !fixed.q<2, 6> {rounding = #fixed.round<down>}
// CHECK: %product = fixed.mul %a, %b : tensor<256x!fixed.q<5, 10>>

// EXACT: [1.3125, -7.9375]

// REDUCED-NOT: graph.constant
// REDUCED:     %x: tensor<1xf32>

// REFERENCE: ## fixed.encode
// REFERENCE: ## `!fixed.q`

func.func @main(%x: tensor<256xf32>) -> (tensor<256xf32>, tensor<2xf32>) {
  %a = fixed.encode %x as !fixed.q<3, 4>
  %b = fixed.encode %x as !fixed.q<2, 6> {rounding = #fixed.round<down>}
  %product = fixed.mul %a, %b : tensor<*x!fixed.q<5, 10>>
  %square = fixed.decode %product : tensor<256xf32>

  %numbers = graph.constant dense<[1.3, -100.0]> : tensor<2xf32>
  %codes = fixed.encode %numbers as !fixed.q<3, 4>
  %exact = fixed.decode %codes : tensor<2xf32>
  return %square, %exact : tensor<256xf32>, tensor<2xf32>
}
