// What the page shows is tested in a browser, by opt-tool/tests/report/check.py.

// RUN: rm -f %t.html && rt-opt %s --report=%t.html | count 0
// RUN: FileCheck %s --check-prefix=PAGE < %t.html
// PAGE: <!doctype html>
// PAGE: default-src 'none'

// RUN: rt-opt %s --cse --report=%t.html -o - | FileCheck %s
// CHECK: graph.unary exp

// RUN: not rt-opt %s --report=%s 2>&1 | FileCheck %s --check-prefix=TAKEN
// RUN: not rt-opt %s --report=%t.html -o %t.html 2>&1 | FileCheck %s --check-prefix=TAKEN
// TAKEN: --report needs a file of its own

// RUN: not rt-opt %s --report=%t.missing/out.html 2>&1 | FileCheck %s --check-prefix=FOLDER
// FOLDER: error[file::write]

// RUN: rm %t.html && echo 'nonsense' | not rt-opt - --report=%t.html
// RUN: not test -e %t.html

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = graph.unary exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
