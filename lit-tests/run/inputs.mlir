// Random inputs are announced, and depend on the seed alone.
// RUN: rt-run %s --output-dir %t/a 2>&1 | FileCheck %s --check-prefix=RANDOM
// RUN: rt-run %s --output-dir %t/b && diff %t/a/output_0.npy %t/b/output_0.npy
// RUN: rt-run %s --output-dir %t/b --seed 1 && not diff %t/a/output_0.npy %t/b/output_0.npy
// RANDOM: note: no --input, so `a/b:0` is a random f32[1, 2] with seed 0 (the model takes f32[N, 2];

// What one run writes, another reads: specialised on its shape, unless that is not wanted.
// RUN: rt-run %s --input-shape a/b:0=5x2 --output-dir %t/five
// RUN: rt-run %s --input a/b:0=%t/five/output_0.npy --mlir-print-ir-before=lower-graph-to-tloop 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=STATIC,FIVE
// RUN: rt-run %s --input a/b:0=%t/five/output_0.npy --mlir-print-ir-before=lower-graph-to-tloop --keep-dynamic 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=DYNAMIC,FIVE
// STATIC: func.func @main(%x: tensor<5x2xf32>
// DYNAMIC: func.func @main(%x: tensor<?x2xf32, #graph.dims<N, 2>>
// FIVE: y: f32[5, 2]

!batch = tensor<?x2xf32, #graph.dims<N, 2>>
func.func @main(%x: !batch {rt.name = "a/b:0"}) -> (!batch {rt.name = "y"}) {
  %y = graph.binary add %x, %x : !batch
  return %y : !batch
}
