// RUN: rt-opt %s --pass-pipeline='builtin.module(func.func(cse, canonicalize{max-iterations=3 top-down=false}),dce)' \
// RUN:   --dump-pass-pipeline 2>%t | FileCheck %s --check-prefix=NESTED
// RUN: FileCheck %s --check-prefix=DUMP < %t
// RUN: rt-opt %s --pass-pipeline='any(builtin.module(any(cse)))' | FileCheck %s --check-prefix=INNER
// RUN: rt-opt %s --pass-pipeline='builtin.module()' | FileCheck %s --check-prefix=EMPTY

// Flags run in their order, may repeat, and may have one dash.
// RUN: rt-opt -dce -canonicalize="max-iterations=2" --cse --dce -dump-pass-pipeline < %s 2>&1 >%t | FileCheck %s --check-prefix=FLAGS

// DUMP: builtin.module(
// DUMP-NEXT: func.func(
// DUMP-NEXT: cse,
// DUMP-NEXT: canonicalize{max-iterations=3 {{.*}}top-down=false
// DUMP-NEXT: ),
// DUMP-NEXT: dce
// DUMP-NEXT: )

// FLAGS: dce,
// FLAGS-NEXT: canonicalize{max-iterations=2
// FLAGS-NEXT: cse,
// FLAGS-NEXT: dce

// NESTED: arith.mulf %a, %a
// INNER: arith.mulf %a, %b
// EMPTY: arith.mulf %a, %b
func.func @outer(%x: f32) -> f32 {
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  %c = arith.mulf %a, %b : f32
  return %c : f32
}

// NESTED: arith.mulf %a, %b
// INNER: arith.mulf %a, %a
module {
  func.func @inner(%x: f32) -> f32 {
    %a = arith.addf %x, %x : f32
    %b = arith.addf %x, %x : f32
    %c = arith.mulf %a, %b : f32
    return %c : f32
  }
}
