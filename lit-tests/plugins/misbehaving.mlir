// DEFINE: %{opt} = not rt-opt %s --load-pass-plugin=%plugin --verify-each=false

// RUN: %{opt} --panic 2>&1 | FileCheck %s --check-prefix=PANIC
// PANIC-NOT: internal error
// PANIC:     error[plugin::panic]: `--panic` panicked at {{.*}}test_plugin.rs:{{[0-9]+}}:{{[0-9]+}}: on purpose
// PANIC:     help: `--panic` is from the plugin `{{.*}}libtest_plugin.so`

// RUN: %{opt} --break 2>&1 | FileCheck %s --check-prefix=BREAK
// BREAK: error[plugin::invalid]: `--break` returned invalid IR:
// BREAK: misbehaving.mlir:[[#@LINE+15]]:

// RUN: %{opt} --invent 2>&1 | FileCheck %s --check-prefix=INVENT
// INVENT: error[plugin::invalid]: `--invent` returned invalid IR: this tool does not know the op `their.own`

// A span survives a pass that ran before.
// RUN: %{opt} --mark --refuse 2>&1 | FileCheck %s --check-prefix=REFUSE
// REFUSE: error[test::refused]: this is refused
// REFUSE: misbehaving.mlir:[[#@LINE+6]]:24]
// REFUSE: this one
// REFUSE: help: try another
// REFUSE: help: `--refuse` is from the plugin

func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = graph.unary neg %x : tensor<2xf32>
  return %y : tensor<2xf32>
}
