// DEFINE: %{load} = --load-dialect-plugin=%dialect
// RUN: rt-opt %{load} %s --verify-roundtrip --infer-types --canonicalize | FileCheck %s
// RUN: rt-opt %{load} %s --explain-shape quarter | FileCheck %s --check-prefix=TRACED
// RUN: not rt-opt %s 2>&1 | FileCheck %s --check-prefix=WITHOUT

// WITHOUT: unknown op `probe.halve`

// CHECK: %quarter = probe.halve %half : tensor<3x5xf32>
// TRACED:      axis 0 is 3
// TRACED:      half of 12
// TRACED-NEXT: half of 6
func.func @shapes(%x: tensor<12x5xf32>) -> tensor<*xf32> {
  %half = probe.halve %x : tensor<*xf32>
  %quarter = probe.halve %half : tensor<*xf32>
  return %quarter : tensor<*xf32>
}

// CHECK-LABEL: func.func @syntax
// CHECK-NEXT:    %next = probe.offset %i + 1
// CHECK-NEXT:    probe.scope {
// CHECK-NEXT:    }
// CHECK-NEXT:    probe.scope {
// CHECK-NEXT:    }
// CHECK-NEXT:    return %next
func.func @syntax(%i: index) -> index {
  %same = probe.offset %i
  %next = probe.offset 1 + %same
  probe.scope {}
  probe.scope { probe.end }
  return %next : index
}

