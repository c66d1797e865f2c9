// What the plugin's release or dialects lack passes through it.
// RUN: rt-opt %s --allow-unregistered-dialect --load-pass-plugin=%plugin --their-cse | FileCheck %s

// CHECK:      %a = arith.negf %x
// CHECK-NEXT: "newer.op"(%a, %a) <{mode = #newer.mode<fast>}> : (f32, f32) -> !newer.type<3>
func.func @f(%x: f32) {
  %a = arith.negf %x : f32
  %b = arith.negf %x : f32
  %c = "newer.op"(%a, %b) <{mode = #newer.mode<fast>}> : (f32, f32) -> !newer.type<3>
  return
}
