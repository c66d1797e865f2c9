// RUN: rt-opt %s --target mali --emit=opencl | not grep fp64
// RUN: echo 'import numpy, sys; numpy.save(sys.argv[1], numpy.float32(3.5))' > %t.py
// RUN: %python %t.py %t.npy
// RUN: rt-run %s --input %t.npy | FileCheck %s
// CHECK: [0, 1, 2, 3]
func.func @main(%limit: tensor<f32>) -> tensor<?xf32> {
  %zero = graph.constant dense<0.0> : tensor<f32>
  %one = graph.constant dense<1.0> : tensor<f32>
  %positions = graph.range %zero, %limit, %one : tensor<?xf32>
  return %positions : tensor<?xf32>
}
