// RUN: not rt-opt %s --verify-diagnostics 2>&1 | FileCheck %s --check-prefixes=ALL,CHECK
// RUN: not rt-opt %s --verify-diagnostics=only-expected 2>&1 | FileCheck %s --implicit-check-not=unexpected

// ALL: error[expect::unexpected]: unexpected error: use of undefined value `%y`
// CHECK: error[expect::missing]: expected error "something else" was not produced
func.func @f() -> f32 {
  // expected-error @+1 {{something else}}
  return %y : f32
}
