// Compiled, this would crash the tool. The interpreter says where the access is.
// RUN: echo 'version 1 pattern far { match arith.addi(%i, 1) replace arith.addi(%i, 1000000000000) }' > %t
// RUN: rt-opt %s --apply-patterns=%t --verify-semantics --verify-diagnostics

func.func @main(%x: memref<9xf32>) -> memref<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %y = memref.alloc() : memref<8xf32>
  scf.for %i = %c0 to %c8 step %c1 {
    %next = arith.addi %i, %c1 : index
    // expected-error @+1 {{after `--apply-patterns` the program fails}}
    %element = memref.load %x[%next] : memref<9xf32>
    memref.store %element, %y[%i] : memref<8xf32>
  }
  return %y : memref<8xf32>
}
