// RUN: rt-run %s --interpret=vector | FileCheck %s
// RUN: rt-run %s --threads 1 | FileCheck %s
// RUN: rt-run %s --threads 3 | FileCheck %s
// RUN: %if upstream %{ rt-run %s --backend=upstream | FileCheck %s %}

// Each iteration swaps what it carries, so the values must be passed all at once.
func.func private @fibonacci(%count: i32) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last:2 = scf.for %i = %zero to %count step %one iter_args(%a = %zero, %b = %one) -> (i32, i32) : i32 {
    %sum = arith.addi %a, %b : i32
    scf.yield %b, %sum : i32, i32
  }
  return %last#0, %last#1 : i32, i32
}

func.func private @collatz(%start: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %end:2 = scf.while (%n = %start, %steps = %zero) : (i32, i32) -> (i32, i32) {
    %goes_on = arith.cmpi ne, %n, %one : i32
    scf.condition(%goes_on) %steps, %n : i32, i32
  } do {
  ^bb0(%steps: i32, %n: i32):
    %odd = arith.trunci %n : i32 to i1
    %next = scf.if %odd -> (i32) {
      %thrice = arith.muli %n, %three : i32
      %up = arith.addi %thrice, %one : i32
      scf.yield %up : i32
    } else {
      %half = arith.shrui %n, %one : i32
      scf.yield %half : i32
    }
    %more = arith.addi %steps, %one : i32
    scf.yield %next, %more : i32, i32
  }
  return %end#0 : i32
}

// The blocks are written so that a use comes before its definition.
func.func private @gcd(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : i32
  cf.br ^test(%x, %y : i32, i32)
^step:
  %rest = arith.remui %a, %b : i32
  cf.br ^test(%b, %rest : i32, i32)
^test(%a: i32, %b: i32):
  %done = arith.cmpi eq, %b, %zero : i32
  cf.cond_br %done, ^last, ^step
^last:
  cf.cond_br %done, ^exit(%a : i32), ^exit(%b : i32)
^exit(%result: i32):
  return %result : i32
}

// CHECK:      loops: i32[4]
// CHECK-NEXT:   [55, 0, 111, 9]
// CHECK-NEXT: grid: i32[2, 3]
// CHECK-NEXT:   [-9, -6, -3, 11, 14, 17]
func.func @main() -> (memref<4xi32> {rt.name = "loops"}, memref<2x3xi32> {rt.name = "grid"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %ten = arith.constant 10 : i32
  %negative = arith.constant -5 : i32
  %start = arith.constant 27 : i32
  %other = arith.constant 36 : i32
  %loops = memref.alloc() : memref<4xi32>
  %tenth:2 = call @fibonacci(%ten) : (i32) -> (i32, i32)
  %none:2 = call @fibonacci(%negative) : (i32) -> (i32, i32)
  %steps = call @collatz(%start) : (i32) -> i32
  %gcd = call @gcd(%start, %other) : (i32, i32) -> i32
  memref.store %tenth#0, %loops[%c0] : memref<4xi32>
  memref.store %none#0, %loops[%c1] : memref<4xi32>
  memref.store %steps, %loops[%c2] : memref<4xi32>
  memref.store %gcd, %loops[%c3] : memref<4xi32>

  // Rows -1 and 1, columns 1, 4 and 7, and one bound that is known only at run time.
  %minus_one = arith.constant -1 : index
  %c10 = arith.constant 10 : index
  %nine = arith.index_cast %gcd : i32 to index
  %grid = memref.alloc() : memref<2x3xi32>
  scf.parallel (%i, %j) = (%minus_one, %c1) to (%c2, %nine) step (%c2, %c3) {
    %row = arith.maxsi %i, %c0 : index
    %column = arith.divui %j, %c3 : index
    %tens = arith.muli %i, %c10 : index
    %sum = arith.addi %tens, %j : index
    %element = arith.index_cast %sum : index to i32
    memref.store %element, %grid[%row, %column] : memref<2x3xi32>
  }
  return %loops, %grid : memref<4xi32>, memref<2x3xi32>
}
