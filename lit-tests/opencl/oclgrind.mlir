// REQUIRES: oclgrind
// Oclgrind runs each work-item, and prints any race, invalid access or wrong call of the API.
// RUN: rt-run %s --interpret=graph -o %t.npz
// DEFINE: %{grind} = env OPENCL_DYLIB_PATH=%oclgrind OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 \
// DEFINE:   OCLGRIND_LOG=%t.log rt-run %s --expect %t.npz
// RUN: rm -f %t.log
// RUN: %{grind} --target opencl
// RUN: count 0 < %t.log
// RUN: %{grind} --target mali
// RUN: count 0 < %t.log

// One of each form: borders, partial tiles, reductions in a group, a gather, and nests with order.
func.func @main(%image: tensor<1x3x7x6xf32>, %filters: tensor<5x3x3x3xf32>, %a: tensor<5x9xf32>,
    %b: tensor<9x7xf32>, %rows: tensor<2x200xf32>, %picks: tensor<5xi64>)
    -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %conv = graph.conv %image, %filters {pads = [1, 1, 1, 1]} : tensor<*xf32>
  %pool = graph.max_pool %conv {kernel = [2, 2], strides = [2, 2]} : tensor<*xf32>
  %product = graph.matmul %a, %b : tensor<*xf32>
  %shares = graph.softmax %rows {axis = 1} : tensor<*xf32>
  %turned = graph.transpose %a {perm = [1, 0]} : tensor<*xf32>
  %picked = graph.gather %b, %picks {axis = 0} : tensor<*xf32>
  %running = graph.cumulative sum %a {axis = 1} : tensor<*xf32>
  return %pool, %product, %shares, %turned, %picked, %running
    : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}
