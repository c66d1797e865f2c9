// RUN: rt-opt %s --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not rt-opt %s --split-input-file 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=LINES < %t

func.func @same_line(%x: f32) { // expected-note {{it gets the type f32 here}}
  %y = arith.addi %x, %x : i32 // expected-error {{`%x` is used as i32}}
  return
}

// -----

func.func @offsets(%value: f32) {
  // LINES: verify-diagnostics.mlir:[[# @LINE + 3]]:19
  // expected-note @below {{did you mean `%value`?}}
  // expected-error @+1 {{undefined value}}
  %y = arith.negf %valeu : f32
  return
}

// -----

"other.op"() : () -> ()
// expected-error-re @above {{unregistered op `{{[a-z]+}}.op`}}

// -----

// CHECK: // {{-+$}}
// CHECK: func.func private @valid()
func.func private @valid()
