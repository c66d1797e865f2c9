// RUN: rt-opt %s --cse --dce --mlir-print-ir-before=cse --mlir-print-ir-after=dce -o %t 2>&1 | FileCheck %s --check-prefix=NAMED --implicit-check-not=Dump
// NAMED: // -----// IR Dump Before Cse (cse) //----- //
// NAMED: %unused
// NAMED: // -----// IR Dump After Dce (dce) //----- //
// NAMED-NOT: %unused

// RUN: rt-opt %s --pass-pipeline='builtin.module(func.func(dce))' --mlir-print-ir-before-all --mlir-print-ir-after-all -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ALL --implicit-check-not=module
// ALL: IR Dump Before Dce
// ALL-NEXT: func.func @main
// ALL: IR Dump After Dce

// RUN: rt-opt %s --symbol-dce --dce --cse --mlir-print-ir-after-all --mlir-print-ir-after-change -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CHANGE --implicit-check-not=Dump
// CHANGE: IR Dump After Dce

// RUN: not rt-opt %s --dce --infer-types --input-shape x=3 --mlir-print-ir-after-failure 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FAILURE --implicit-check-not=Dump
// FAILURE: IR Dump After InferTypes Failed (infer-types)
// FAILURE: error[shape::

// RUN: rm -rf %t.tree
// RUN: rt-opt %s --pass-pipeline='builtin.module(func.func(cse,dce),cse)' --mlir-print-ir-after-all --mlir-print-ir-tree-dir=%t.tree -o %t 2>&1 | count 0
// RUN: rt-opt %t.tree/builtin_module_no-symbol-name/func_func_main/0_1_dce.mlir | diff - %t
// RUN: rt-opt %t.tree/builtin_module_no-symbol-name/0_cse.mlir | diff - %t

// RUN: rt-opt %s --dce --symbol-dce --mlir-timing --mlir-pass-statistics -o %t 2>&1 | FileCheck %s --check-prefix=REPORTS
// REPORTS: Pass statistics report
// REPORTS: dce
// REPORTS-NEXT: (S) 5 ops before
// REPORTS-NEXT: (S) 4 ops after
// REPORTS: (S) 0 symbols erased
// REPORTS: Execution time report
// REPORTS: %) Parser
// REPORTS: %) dce
// REPORTS: %) Output
// REPORTS: (100.0%) Total

// A reproducer holds the input as the flags left it, and the passes.
// RUN: rt-opt %s --input-shape x=2 --infer-types --dce --mlir-generate-reproducer=%t.mlir -o %t
// RUN: FileCheck %s --check-prefix=REPRODUCER < %t.mlir
// RUN: rt-opt %t.mlir --run-reproducer | diff - %t
// REPRODUCER: %unused
// REPRODUCER: mlir_reproducer: {
// REPRODUCER-NEXT: pipeline: "builtin.module(infer-types,dce)"

// RUN: rm -f %t.failed.mlir
// RUN: not rt-opt %s --input-shape x=3 --infer-types --mlir-pass-pipeline-crash-reproducer=%t.failed.mlir
// RUN: not rt-opt %t.failed.mlir --run-reproducer 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: error[shape::

func.func @main(%x: tensor<?xf32> {rt.name = "x"}, %y: tensor<2xf32>) -> tensor<?xf32> {
  %unused = graph.unary neg %y : tensor<2xf32>
  %sum = graph.binary add %x, %y : tensor<?xf32>
  return %sum : tensor<?xf32>
}
