// What the op's type rule requires of symbolic sizes is checked when the model runs.
// RUN: metric opt %s --lower-to=vector -o %t.mlir
// RUN: metric run %t.mlir --input-shape a=5x3 b=2x3 | FileCheck %s
// RUN: not metric run %t.mlir --input-shape a=5x3 b=2x4 2>&1 | FileCheck %s --check-prefix=STOPS
// RUN: not metric opt %s --input-shape a=5x3 b=2x4 --infer-types 2>&1 | FileCheck %s --check-prefix=FAULT

// CHECK: f32[5, 2]
// STOPS: error[run::failed]
// FAULT: error[metric::shape]: {{.*}} compares points of 3 and 4 coordinates

func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<*xf32> {
  %y = metric.distance %a to %b : tensor<*xf32>
  return %y : tensor<*xf32>
}
