// RUN: rm -rf %t
// RUN: not rt-run %s --output-dir %t --interpret=vector 2>&1 | FileCheck %s
// RUN: not rt-run %s --output-dir %t --threads 2 2>&1 | FileCheck %s
// RUN: %if upstream %{ not rt-run %s --output-dir %t --backend=upstream 2>&1 | FileCheck %s %}
// RUN: not ls %t/output_0.npy

func.func private @kernel(%limit: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  scf.parallel (%i) = (%c0) to (%c100) step (%c1) {
    %inside = arith.cmpi slt, %i, %limit : index
    // CHECK: error[run::failed]: gather: an index is out of range
    // CHECK: failed-check.mlir:[[@LINE+1]]:5
    cf.assert %inside, "gather: an index is out of range"
  }
  return
}

func.func @main(%x: memref<4xf32>) -> memref<4xf32> {
  %limit = arith.constant 90 : index
  call @kernel(%limit) : (index) -> ()
  return %x : memref<4xf32>
}
