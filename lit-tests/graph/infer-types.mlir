// RUN: rt-opt %s --split-input-file --infer-types | FileCheck %s

// A nameless extent gets a symbol, and the signature follows the results.
// CHECK-LABEL: @window(%image: tensor<?x3x?x8xf32, #graph.dims<image_0, 3, H, 8>>)
// CHECK-SAME: -> tensor<?x3x?x4xf32, #graph.dims<image_0, 3, H floordiv 2, 4>>
func.func @window(%image: tensor<?x3x?x8xf32, #graph.dims<?, 3, H, 8>>) -> tensor<*xf32> {
  %y = graph.max_pool %image {kernel = [2, 2], strides = [2, 2]} : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @shape_computation
// CHECK: graph.concat %a, %b {{.*}} : tensor<?x6xf32, #graph.dims<M + N, 6>>
// CHECK: graph.reshape {{.*}} : tensor<6x?xf32, #graph.dims<6, M + N>>
func.func @shape_computation(%a: tensor<?x6xf32, #graph.dims<N, 6>>,
                             %b: tensor<?x6xf32, #graph.dims<M, 6>>) -> tensor<*xf32> {
  %last = graph.constant dense<-1> : tensor<1xi64>
  %joined = graph.concat %a, %b {axis = 0} : tensor<*xf32>
  %shape = graph.shape %joined : tensor<?xi64>
  %width = graph.gather %shape, %last {axis = 0} : tensor<?xi64>
  %target = graph.concat %width, %last {axis = 0} : tensor<?xi64>
  %y = graph.reshape %joined, %target : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @unknown_rank
// CHECK: graph.unary relu %x : tensor<*xf32>
// CHECK: graph.conv {{.*}} : tensor<?x8x?xf32, #graph.dims<y_0, 8, y_2>>
func.func @unknown_rank(%x: tensor<*xf32>, %w: tensor<8x3x1xf32>) -> tensor<*xf32> {
  %act = graph.unary relu %x : tensor<*xf32>
  %y = graph.conv %act, %w : tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @growing_state
// CHECK: ^bb0(%i: tensor<i64>, %list: tensor<?x4xf32, #graph.dims<list_0, 4>>):
// CHECK: }) : tensor<?x4xf32, #graph.dims<all_0, 4>>
func.func @growing_state(%n: tensor<i64>, %x: tensor<1x4xf32>) -> tensor<*xf32> {
  %all = graph.loop %n, %x ({
  ^bb0(%i: tensor<i64>, %list: tensor<*xf32>):
    %longer = graph.concat %list, %x {axis = 0} : tensor<*xf32>
    graph.yield %longer
  }) : tensor<*xf32>
  return %all : tensor<*xf32>
}

// -----

// A call fixes the types on both of its sides.
// CHECK-LABEL: @callee(%x: tensor<?xf32>) -> tensor<?xf32>
// CHECK-LABEL: @caller
// CHECK: graph.unary neg %x : tensor<?xf32>
func.func private @callee(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = graph.unary relu %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @caller(%x: tensor<4xf32>) -> tensor<?xf32> {
  %negated = graph.unary neg %x : tensor<?xf32>
  %y = func.call @callee(%negated) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
