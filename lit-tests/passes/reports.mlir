// RUN: rt-opt %s --print-op-stats -o %t 2>&1 | FileCheck %s --check-prefix=TABLE --strict-whitespace
// RUN: rt-opt %s --print-op-stats=json -o %t 2>&1 | %python -m json.tool | FileCheck %s --check-prefix=JSON
// RUN: rt-opt %s --view-op-graph=print-control-flow-edges -o %t 2>&1 | FileCheck %s --check-prefix=GRAPH
// RUN: rt-opt %s | diff - %t

// TABLE: Operations encountered:
// TABLE:    arith.negf   , 2
// TABLE:  builtin.module , 1
// JSON: "arith.negf": 2

// GRAPH: digraph G {
// GRAPH: [[X:arg[0-9]+]] [label = "%x : f32\l"
// GRAPH: [[Y:op[0-9]+]] [label = "arith.negf\la \"node\"\l%y : f32\l"
// GRAPH: [[Z:op[0-9]+]] [label = "arith.negf\l%z : f32\l"
// GRAPH: [[X]] -> [[Y]];
// GRAPH: [[Y]] -> [[Z]] [style = dashed];
// GRAPH: [[Y]] -> [[Z]];
func.func @f(%x: f32) -> f32 {
  %y = arith.negf %x : f32 loc("a \"node\"")
  %z = arith.negf %y : f32
  return %z : f32
}
