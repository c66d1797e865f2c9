// REQUIRES: oclgrind
// Oclgrind runs each work-item, and prints any race, invalid access or wrong call of the API.
// RUN: rt-run %s --interpret=graph -o %t.npz
// DEFINE: %{grind} = env OPENCL_DYLIB_PATH=%oclgrind OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 \
// DEFINE:   OCLGRIND_LOG=%t.log
// RUN: rm -f %t.log
// RUN: %{grind} rt-run %s --expect %t.npz --target opencl
// RUN: count 0 < %t.log
// RUN: %{grind} rt-run %s --expect %t.npz --target mali
// RUN: count 0 < %t.log
// On a small device, each work-item does the work of several.
// RUN: %{grind} OCLGRIND_MAX_WGSIZE=8 rt-run %s --expect %t.npz --target opencl
// RUN: count 0 < %t.log

// The forms that share memory are among them.
// RUN: rt-opt %s --target opencl --lower-to=tloop | FileCheck %s
// CHECK-DAG: stage = 16
// CHECK-DAG: team = 64
// CHECK-DAG: group = [64], lanes = 64

// It does find a race where there is one.
// RUN: grep -v gpu.barrier %S/Inputs/reverse.mlir > %t.race.mlir
// RUN: %{grind} rt-run %t.race.mlir
// RUN: grep 'data race' %t.log

// One of each form: borders, partial tiles, staged products, reductions in a group, a gather, nests
// with order, and attention in a team.
func.func @main(%image: tensor<1x18x7x6xf32>, %filters: tensor<1x18x3x3xf32>, %a: tensor<21x35xf32>,
    %b: tensor<35x30xf32>, %rows: tensor<2x200xf32>, %picks: tensor<5xi64>, %mask: tensor<21x21xf32>)
    -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>,
        tensor<*xf32>) {
  %conv = graph.conv %image, %filters {pads = [1, 1, 1, 1]} : tensor<*xf32>
  %pool = graph.max_pool %conv {kernel = [2, 2], strides = [2, 2]} : tensor<*xf32>
  %product = graph.matmul %a, %b : tensor<*xf32>
  %shares = graph.softmax %rows {axis = 1} : tensor<*xf32>
  %turned = graph.transpose %a {perm = [1, 0]} : tensor<*xf32>
  %picked = graph.gather %b, %picks {axis = 0} : tensor<*xf32>
  %running = graph.cumulative sum %a {axis = 1} : tensor<*xf32>
  %mixed = graph.attention %a, %a, %a, %mask : tensor<*xf32>
  return %pool, %product, %shares, %turned, %picked, %running, %mixed
    : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}
