// REQUIRES: mlir-opt
// On upstream's dialects, the canonical form is upstream's.
// RUN: rt-opt %s --canonicalize='test-convergence=true' --cse --renumber-values | grep . > %t.ours
// RUN: mlir-opt %s --canonicalize --cse | grep . > %t.theirs
// RUN: diff %t.theirs %t.ours

func.func @reassoc(%x: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %a = arith.addi %x, %c1 : i32
  %b = arith.addi %a, %c2 : i32
  return %b : i32
}

func.func @subself(%x: i32) -> i32 {
  %a = arith.subi %x, %x : i32
  return %a : i32
}

func.func @addsub(%x: i32, %y: i32) -> i32 {
  %a = arith.addi %x, %y : i32
  %b = arith.subi %a, %y : i32
  return %b : i32
}

func.func @cmpself(%x: i32) -> i1 {
  %a = arith.cmpi eq, %x, %x : i32
  return %a : i1
}

func.func @exttrunc(%x: i8) -> i8 {
  %a = arith.extsi %x : i8 to i32
  %b = arith.trunci %a : i32 to i8
  return %b : i8
}

func.func @iftrue(%x: i32, %y: i32) -> i32 {
  %t = arith.constant true
  %a = scf.if %t -> (i32) {
    scf.yield %x : i32
  } else {
    scf.yield %y : i32
  }
  return %a : i32
}

func.func @ifselect(%t: i1, %x: i32, %y: i32) -> i32 {
  %a = scf.if %t -> (i32) {
    scf.yield %x : i32
  } else {
    scf.yield %y : i32
  }
  return %a : i32
}

func.func @onetrip(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = scf.for %i = %c0 to %c1 step %c1 iter_args(%s = %x) -> (i32) {
    %m = arith.muli %s, %s : i32
    scf.yield %m : i32
  }
  return %a : i32
}

func.func @zerotrip(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = scf.for %i = %c0 to %c0 step %c1 iter_args(%s = %x) -> (i32) {
    %m = arith.muli %s, %s : i32
    scf.yield %m : i32
  }
  return %a : i32
}

func.func @commute(%x: i32, %y: i32) -> (i32, i32) {
  %a = arith.addi %x, %y : i32
  %b = arith.addi %y, %x : i32
  return %a, %b : i32, i32
}

func.func @loads(%m: memref<f32>) -> (f32, f32) {
  %a = memref.load %m[] : memref<f32>
  %b = memref.load %m[] : memref<f32>
  return %a, %b : f32, f32
}

func.func @blocks(%x: i32) -> i32 {
  %t = arith.constant true
  cf.cond_br %t, ^bb1, ^bb2
^bb1:  // pred: ^bb0
  return %x : i32
^bb2:  // pred: ^bb0
  %m = arith.muli %x, %x : i32
  return %m : i32
}

func.func @crossblock(%t: i1, %x: i32) -> i32 {
  %n = arith.muli %x, %x : i32
  cf.cond_br %t, ^bb1, ^bb2
^bb1:  // pred: ^bb0
  return %n : i32
^bb2:  // pred: ^bb0
  %m = arith.muli %x, %x : i32
  %k = arith.addi %m, %x : i32
  return %k : i32
}

func.func @deadalloc(%x: f32) {
  %m = memref.alloc() : memref<f32>
  memref.store %x, %m[] : memref<f32>
  return
}

func.func @not_twice(%x: i32) -> i32 {
  %ones = arith.constant -1 : i32
  %a = arith.xori %x, %ones : i32
  %b = arith.xori %a, %ones : i32
  return %b : i32
}

func.func @constant_first(%x: i32) -> i1 {
  %c = arith.constant 5 : i32
  %a = arith.cmpi slt, %c, %x : i32
  return %a : i1
}

func.func @extended_twice(%x: i8) -> i64 {
  %a = arith.extui %x : i8 to i32
  %b = arith.extui %a : i32 to i64
  return %b : i64
}

func.func @same_choice(%t: i1, %x: f32) -> f32 {
  %a = arith.select %t, %x, %x : f32
  return %a : f32
}

func.func @unchanged_state(%n: index, %x: i32, %y: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a:2 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x, %t = %y) -> (i32, i32) {
    %m = arith.muli %s, %t : i32
    scf.yield %m, %t : i32, i32
  }
  return %a#0, %a#1 : i32, i32
}

func.func @unused_result(%t: i1, %m: memref<f32>, %x: f32) -> f32 {
  %a:2 = scf.if %t -> (f32, f32) {
    %l = memref.load %m[] : memref<f32>
    scf.yield %l, %x : f32, f32
  } else {
    %n = arith.negf %x : f32
    scf.yield %n, %n : f32, f32
  }
  return %a#0 : f32
}

func.func @static_extent(%m: memref<4x?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %a = memref.dim %m, %c0 : memref<4x?xf32>
  return %a : index
}

func.func @allocated_extent(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %m = memref.alloc(%n) : memref<?xf32>
  %a = memref.dim %m, %c0 : memref<?xf32>
  return %a : index
}

func.func @true_assertion() {
  %t = arith.constant true
  cf.assert %t, "never"
  return
}

func.func @same_successor(%t: i1, %x: i32) -> i32 {
  cf.cond_br %t, ^next(%x : i32), ^next(%x : i32)
^next(%y: i32):
  return %y : i32
}
