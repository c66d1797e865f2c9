// RUN: rt-opt %s --lower-to=llvm --allow-unregistered-dialect --split-input-file --verify-diagnostics
// RUN: not rt-opt %s --lower-to=llvm --allow-unregistered-dialect --split-input-file 2>&1 | FileCheck %s
// CHECK: error[lower::illegal]

func.func @left_behind(%x: f32) {
  // expected-error @+1 {{`my.op` (and 1 more) cannot be lowered to LLVM}}
  %a = "my.op"(%x) : (f32) -> f32
  %b = "my.op"(%a) : (f32) -> f32
  // expected-error @+1 {{`arith.constant` cannot be lowered to LLVM}}
  %matrix = arith.constant dense<0.0> : vector<2x2xf32>
  // expected-error @+1 {{`memref.alloc` cannot be lowered to LLVM}}
  %bits = memref.alloc() : memref<8xi1>
  // expected-error @+1 {{`memref.alloca` cannot be lowered to LLVM}}
  %page = memref.alloca() {alignment = 4096 : i64} : memref<8xf32>
  return
}

// -----

func.func @forever() {
  // expected-error @+1 {{`func.call` cannot be lowered to LLVM}}
  call @forever() : () -> ()
  return
}

// -----

func.func private @elsewhere()
func.func @caller() {
  // expected-error @+1 {{`func.call` cannot be lowered to LLVM}}
  call @elsewhere() : () -> ()
  return
}

// -----

memref.global @state : memref<4xf32> = uninitialized
func.func @stateful() {
  // expected-error @+1 {{`memref.get_global` cannot be lowered to LLVM}}
  %state = memref.get_global @state : memref<4xf32>
  return
}
