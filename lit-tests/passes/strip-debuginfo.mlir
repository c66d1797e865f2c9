// RUN: rt-opt %s --strip-debuginfo --mlir-print-debuginfo | FileCheck %s

// CHECK: func.func @f(%x: f32 loc(#loc))
// CHECK-NEXT: return loc(#loc)
// CHECK-NEXT: } loc(#loc)
// CHECK-NEXT: } loc(#loc)
// CHECK-NEXT: #loc = loc(unknown)
// CHECK-NOT: loc
func.func @f(%x: f32 loc("input")) {
  return loc("node")
}
