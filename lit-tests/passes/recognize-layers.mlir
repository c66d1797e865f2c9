// RUN: rt-opt %s --split-input-file --recognize-layers | FileCheck %s
// lowering/tests/meaning/layers.rs checks that each case keeps its results.

// Gelu as TorchScript, BERT's own code and `erfc` spell it; one with another slope is no gelu.
// CHECK-LABEL: @main
// CHECK: %y_torch = graph.unary gelu %x
// CHECK: %y_bert = graph.unary gelu %x
// CHECK: %y_erfc = graph.unary gelu %x
// CHECK: %y_other = graph.binary mul
func.func @main(%x: tensor<7xf32>) -> (tensor<7xf32>, tensor<7xf32>, tensor<7xf32>, tensor<7xf32>) {
  %root = graph.constant dense<1.41421354> : tensor<f32>
  %inverse = graph.constant dense<-0.707106769> : tensor<f32>
  %one = graph.constant dense<1.0> : tensor<f32>
  %half = graph.constant dense<0.5> : tensor<f32>
  %arg = graph.binary div %x, %root : tensor<7xf32>
  %erf = graph.unary erf %arg : tensor<7xf32>
  %gate = graph.binary add %erf, %one : tensor<7xf32>
  %gated = graph.binary mul %x, %gate : tensor<7xf32>
  %y_torch = graph.binary mul %gated, %half : tensor<7xf32>
  %halved = graph.binary mul %half, %x : tensor<7xf32>
  %y_bert = graph.binary mul %gate, %halved : tensor<7xf32>
  %negated = graph.binary mul %x, %inverse : tensor<7xf32>
  %mirror = graph.unary erf %negated : tensor<7xf32>
  %erfc = graph.binary sub %one, %mirror : tensor<7xf32>
  %y_erfc = graph.binary mul %halved, %erfc : tensor<7xf32>
  %steep = graph.unary erf %x : tensor<7xf32>
  %other = graph.binary add %steep, %one : tensor<7xf32>
  %y_other = graph.binary mul %halved, %other : tensor<7xf32>
  return %y_torch, %y_bert, %y_erfc, %y_other : tensor<7xf32>, tensor<7xf32>, tensor<7xf32>, tensor<7xf32>
}

// -----

// Gelu by tanh, of a value that is itself a product with a constant.
// CHECK-LABEL: @main
// CHECK-NOT: graph.unary tanh
// CHECK: %y = graph.unary gelu_tanh %x
func.func @main(%in: tensor<7xf32>) -> tensor<7xf32> {
  %one = graph.constant dense<1.0> : tensor<f32>
  %half = graph.constant dense<0.5> : tensor<f32>
  %three = graph.constant dense<3.0> : tensor<f32>
  %a = graph.constant dense<0.044715> : tensor<f32>
  %b = graph.constant dense<0.797885> : tensor<f32>
  %x = graph.binary mul %in, %three : tensor<7xf32>
  %cube = graph.binary pow %x, %three : tensor<7xf32>
  %term = graph.binary mul %cube, %a : tensor<7xf32>
  %sum = graph.binary add %x, %term : tensor<7xf32>
  %arg = graph.binary mul %sum, %b : tensor<7xf32>
  %tanh = graph.unary tanh %arg : tensor<7xf32>
  %gate = graph.binary add %tanh, %one : tensor<7xf32>
  %halved = graph.binary mul %x, %half : tensor<7xf32>
  %y = graph.binary mul %halved, %gate : tensor<7xf32>
  return %y : tensor<7xf32>
}

// -----

// Softmax and its logarithm. A sum along another axis makes neither.
// CHECK-LABEL: @main
// CHECK: %y_plain = graph.softmax %x {axis = 1 : i64} :
// CHECK: %y_log = graph.softmax %x {axis = 1 : i64, log = true}
// CHECK: %y_other = graph.binary div
func.func @main(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x3xf32>, tensor<3x3xf32>) {
  %flat = graph.reduce max %x {axes = [1]} : tensor<3xf32>
  %peak = graph.unsqueeze %flat {axes = [1]} : tensor<3x1xf32>
  %shifted = graph.binary sub %x, %peak : tensor<3x3xf32>
  %powers = graph.unary exp %shifted : tensor<3x3xf32>
  %total = graph.reduce sum %powers {axes = [-1], keep_dims = true} : tensor<3x1xf32>
  %y_plain = graph.binary div %powers, %total : tensor<3x3xf32>
  %log = graph.unary log %total : tensor<3x1xf32>
  %y_log = graph.binary sub %shifted, %log : tensor<3x3xf32>
  %columns = graph.reduce sum %powers {axes = [0], keep_dims = true} : tensor<1x3xf32>
  %y_other = graph.binary div %powers, %columns : tensor<3x3xf32>
  return %y_plain, %y_log, %y_other : tensor<3x3xf32>, tensor<3x3xf32>, tensor<3x3xf32>
}

// -----

// PyTorch's layer norm, and RMS norm as in T5 and Llama.
// CHECK-LABEL: @main
// CHECK-NEXT: %y_layer = graph.normalize %x {axes = [1], epsilon = 2.500000e-01 : f64}
// CHECK-NEXT: %y_rms = graph.normalize %x {axes = [1], center = false, epsilon
func.func @main(%x: tensor<?x6xf32, #graph.dims<B, 6>>) -> (tensor<?x6xf32, #graph.dims<B, 6>>, tensor<?x6xf32, #graph.dims<B, 6>>) {
  %two = graph.constant dense<2.0> : tensor<f32>
  %one = graph.constant dense<1.0> : tensor<f32>
  %eps = graph.constant dense<0.25> : tensor<f32>
  %mean = graph.reduce mean %x {axes = [-1], keep_dims = true} : tensor<?x1xf32, #graph.dims<B, 1>>
  %centered = graph.binary sub %x, %mean : tensor<?x6xf32, #graph.dims<B, 6>>
  %square = graph.binary pow %centered, %two : tensor<?x6xf32, #graph.dims<B, 6>>
  %variance = graph.reduce mean %square {axes = [-1], keep_dims = true} : tensor<?x1xf32, #graph.dims<B, 1>>
  %guarded = graph.binary add %variance, %eps : tensor<?x1xf32, #graph.dims<B, 1>>
  %deviation = graph.unary sqrt %guarded : tensor<?x1xf32, #graph.dims<B, 1>>
  %y_layer = graph.binary div %centered, %deviation : tensor<?x6xf32, #graph.dims<B, 6>>
  %energy = graph.binary mul %x, %x : tensor<?x6xf32, #graph.dims<B, 6>>
  %power = graph.reduce mean %energy {axes = [-1], keep_dims = true} : tensor<?x1xf32, #graph.dims<B, 1>>
  %raised = graph.binary add %power, %eps : tensor<?x1xf32, #graph.dims<B, 1>>
  %root = graph.unary sqrt %raised : tensor<?x1xf32, #graph.dims<B, 1>>
  %factor = graph.binary div %one, %root : tensor<?x1xf32, #graph.dims<B, 1>>
  %y_rms = graph.binary mul %x, %factor : tensor<?x6xf32, #graph.dims<B, 6>>
  return %y_layer, %y_rms : tensor<?x6xf32, #graph.dims<B, 6>>, tensor<?x6xf32, #graph.dims<B, 6>>
}

// -----

// TensorFlow distributes the factor, and Keras takes the variance from two moments.
// CHECK-LABEL: @main
// CHECK-NEXT: %[[NORMAL:.*]] = graph.normalize %x {axes = [0, 2],
// CHECK-NEXT: %[[SCALED:.*]] = graph.binary mul %[[NORMAL]], %gain
// CHECK-NEXT: %y = graph.binary add %[[SCALED]], %bias
func.func @main(%x: tensor<2x3x4xf32>, %gain: tensor<4xf32>, %bias: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %eps = graph.constant dense<0.001> : tensor<f32>
  %zero = graph.constant dense<0.0> : tensor<f32>
  %power = graph.constant dense<-0.5> : tensor<f32>
  %count = graph.constant dense<8.0> : tensor<f32>
  %mean = graph.reduce mean %x {axes = [0, 2], keep_dims = true} : tensor<1x3x1xf32>
  %square = graph.binary mul %x, %x : tensor<2x3x4xf32>
  %sum = graph.reduce sum %square {axes = [0, 2], keep_dims = true} : tensor<1x3x1xf32>
  %second = graph.binary div %sum, %count : tensor<1x3x1xf32>
  %first = graph.binary mul %mean, %mean : tensor<1x3x1xf32>
  %difference = graph.binary sub %second, %first : tensor<1x3x1xf32>
  %variance = graph.binary max %difference, %zero : tensor<1x3x1xf32>
  %guarded = graph.binary add %variance, %eps : tensor<1x3x1xf32>
  %inverse = graph.binary pow %guarded, %power : tensor<1x3x1xf32>
  %factor = graph.binary mul %inverse, %gain : tensor<1x3x4xf32>
  %scaled = graph.binary mul %x, %factor : tensor<2x3x4xf32>
  %offset = graph.binary mul %mean, %factor : tensor<1x3x4xf32>
  %shift = graph.binary sub %bias, %offset : tensor<1x3x4xf32>
  %y = graph.binary add %scaled, %shift : tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// -----

// No norms: the mean is not subtracted, or the statistic lands on the other axis.
// CHECK-LABEL: @main
// CHECK-NOT: graph.normalize
func.func @main(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %mean = graph.reduce mean %x {axes = [-1], keep_dims = true} : tensor<3x1xf32>
  %centered = graph.binary sub %x, %mean : tensor<3x3xf32>
  %square = graph.binary mul %centered, %centered : tensor<3x3xf32>
  %variance = graph.reduce mean %square {axes = [-1], keep_dims = true} : tensor<3x1xf32>
  %deviation = graph.unary sqrt %variance : tensor<3x1xf32>
  %y_uncentered = graph.binary div %x, %deviation : tensor<3x3xf32>
  %flat = graph.reduce mean %square {axes = [1]} : tensor<3xf32>
  %root = graph.unary sqrt %flat : tensor<3xf32>
  %y_across = graph.binary div %centered, %root : tensor<3x3xf32>
  return %y_uncentered, %y_across : tensor<3x3xf32>, tensor<3x3xf32>
}

// -----

// The dynamo exporter: a scale on each side, a mask of zeros, and a guard against NaN.
// The second query sees no key.
// CHECK-LABEL: @main
// CHECK-NEXT: %bias =
// CHECK-NEXT: %y = graph.attention %q, %k, %v, %bias {scale = 2.500000e-01 : f64, zero_nan_rows = true}
func.func @main(%q: tensor<1x2x3x4xf32>, %k: tensor<1x2x5x4xf32>, %v: tensor<1x2x5x2xf32>) -> tensor<1x2x3x2xf32> {
  %scale = graph.constant dense<0.5> : tensor<f32>
  %zero = graph.constant dense<0.0> : tensor<f32>
  %merged = graph.constant dense<[-1, 5, 4]> : tensor<3xi64>
  %split = graph.constant dense<[1, 2, 4, 5]> : tensor<4xi64>
  %zeros = graph.constant dense<0.0> : tensor<3x5xf32>
  %bias = graph.constant dense<[[0.000000e+00], [0xFF800000], [1.000000e+00]]> : tensor<3x1xf32>
  %k3 = graph.reshape %k, %merged : tensor<2x5x4xf32>
  %kt3 = graph.transpose %k3 {perm = [0, 2, 1]} : tensor<2x4x5xf32>
  %kt = graph.reshape %kt3, %split : tensor<1x2x4x5xf32>
  %qs = graph.binary mul %q, %scale : tensor<1x2x3x4xf32>
  %ks = graph.binary mul %kt, %scale : tensor<1x2x4x5xf32>
  %scores = graph.matmul %qs, %ks : tensor<1x2x3x5xf32>
  %same = graph.binary add %scores, %zeros : tensor<1x2x3x5xf32>
  %masked = graph.binary add %bias, %same : tensor<1x2x3x5xf32>
  %weights = graph.softmax %masked {axis = -1} : tensor<1x2x3x5xf32>
  %is_nan = graph.unary is_nan %weights : tensor<1x2x3x5xi1>
  %safe = graph.select %is_nan, %zero, %weights : tensor<1x2x3x5xf32>
  %y = graph.matmul %safe, %v : tensor<1x2x3x2xf32>
  return %y : tensor<1x2x3x2xf32>
}

// -----

// GPT-2's and DistilBERT's masks, with symbolic lengths and keys that heads share.
// CHECK-LABEL: @main
// CHECK: %[[SEEN:.*]] = graph.unary not %hidden
// CHECK: %[[BIAS:.*]] = graph.unary neg %penalty
// CHECK: %y = graph.attention %q, %k, %v, %[[SEEN]], %[[BIAS]] {fill = -3.000000e+00 : f64, scale = 5.000000e-01 : f64}
func.func @main(%q: tensor<2x?x4xf32, #graph.dims<2, A, 4>>, %k: tensor<?x4xf32, #graph.dims<C, 4>>, %v: tensor<?x2xf32, #graph.dims<C, 2>>, %hidden: tensor<?x?xi1, #graph.dims<A, C>>, %penalty: tensor<?xf32, #graph.dims<C>>) -> tensor<2x?x2xf32, #graph.dims<2, A, 2>> {
  %root = graph.constant dense<2.0> : tensor<f32>
  %fill = graph.constant dense<-3.0> : tensor<f32>
  %kt = graph.transpose %k : tensor<4x?xf32, #graph.dims<4, C>>
  %product = graph.matmul %q, %kt : tensor<2x?x?xf32, #graph.dims<2, A, C>>
  %scores = graph.binary div %product, %root : tensor<2x?x?xf32, #graph.dims<2, A, C>>
  %filled = graph.select %hidden, %fill, %scores : tensor<2x?x?xf32, #graph.dims<2, A, C>>
  %masked = graph.binary sub %filled, %penalty : tensor<2x?x?xf32, #graph.dims<2, A, C>>
  %weights = graph.softmax %masked {axis = 2} : tensor<2x?x?xf32, #graph.dims<2, A, C>>
  %y = graph.matmul %weights, %v : tensor<2x?x2xf32, #graph.dims<2, A, 2>>
  return %y : tensor<2x?x2xf32, #graph.dims<2, A, 2>>
}

// -----

// No attention: the weights are a result, the softmax runs down columns, or a mask adds a batch.
// CHECK-LABEL: @main
// CHECK-NOT: graph.attention
func.func @main(%q: tensor<2x3x4xf32>, %k: tensor<2x5x4xf32>, %v: tensor<2x5x2xf32>, %masks: tensor<2x1x3x5xf32>) -> (tensor<2x3x5xf32>, tensor<2x3x2xf32>, tensor<2x3x2xf32>, tensor<2x2x3x2xf32>) {
  %kt = graph.transpose %k {perm = [0, 2, 1]} : tensor<2x4x5xf32>
  %s0 = graph.matmul %q, %kt : tensor<2x3x5xf32>
  %y_weights = graph.softmax %s0 {axis = -1} : tensor<2x3x5xf32>
  %y_shown = graph.matmul %y_weights, %v : tensor<2x3x2xf32>
  %s1 = graph.matmul %q, %kt : tensor<2x3x5xf32>
  %columns = graph.softmax %s1 {axis = 1} : tensor<2x3x5xf32>
  %y_columns = graph.matmul %columns, %v : tensor<2x3x2xf32>
  %s2 = graph.matmul %q, %kt : tensor<2x3x5xf32>
  %wide = graph.binary add %s2, %masks : tensor<2x2x3x5xf32>
  %batched = graph.softmax %wide {axis = -1} : tensor<2x2x3x5xf32>
  %y_batched = graph.matmul %batched, %v : tensor<2x2x3x2xf32>
  return %y_weights, %y_shown, %y_columns, %y_batched : tensor<2x3x5xf32>, tensor<2x3x2xf32>, tensor<2x3x2xf32>, tensor<2x2x3x2xf32>
}

// -----

// Scores that something else only measures are still attention's own.
// CHECK-LABEL: @main
// CHECK: %y = graph.attention %q, %{{.*}}, %v
func.func @main(%q: tensor<3x4xf32>, %columns: tensor<4x5xf32>, %v: tensor<5x2xf32>) -> (tensor<3x2xf32>, tensor<2xi64>) {
  %scores = graph.matmul %q, %columns : tensor<3x5xf32>
  %extents = graph.shape %scores : tensor<2xi64>
  %weights = graph.softmax %scores {axis = 1} : tensor<3x5xf32>
  %y = graph.matmul %weights, %v : tensor<3x2xf32>
  return %y, %extents : tensor<3x2xf32>, tensor<2xi64>
}

// -----

// Products of rank 3, with the heads parted from the batch only for the mask.
// CHECK-LABEL: @main
// CHECK: graph.attention {{.*}}, %mask {scale = 5.000000e-01 : f64} : tensor<2x3x3x2xf32>
// CHECK: %y = graph.reshape
func.func @main(%q: tensor<6x3x4xf32>, %k: tensor<6x5x4xf32>, %v: tensor<6x5x2xf32>, %mask: tensor<2x1x1x5xf32>) -> tensor<6x3x2xf32> {
  %parted = graph.constant dense<[2, 3, 3, 5]> : tensor<4xi64>
  %merged = graph.constant dense<[6, 3, 5]> : tensor<3xi64>
  %half = graph.constant dense<0.5> : tensor<f32>
  %kt = graph.transpose %k {perm = [0, 2, 1]} : tensor<6x4x5xf32>
  %product = graph.matmul %q, %kt : tensor<6x3x5xf32>
  %by_head = graph.reshape %product, %parted : tensor<2x3x3x5xf32>
  %scores = graph.binary mul %by_head, %half : tensor<2x3x3x5xf32>
  %masked = graph.binary add %scores, %mask : tensor<2x3x3x5xf32>
  %weights = graph.softmax %masked {axis = -1} : tensor<2x3x3x5xf32>
  %flat = graph.reshape %weights, %merged : tensor<6x3x5xf32>
  %y = graph.matmul %flat, %v : tensor<6x3x2xf32>
  return %y : tensor<6x3x2xf32>
}

// -----

// `tf.nn.moments` takes both moments of the centred input.
// CHECK-LABEL: @main
// CHECK-NEXT: %y = graph.normalize %x
func.func @main(%x: tensor<2x6xf32>) -> tensor<2x6xf32> {
  %mean = graph.reduce mean %x {axes = [-1], keep_dims = true} : tensor<2x1xf32>
  %centered = graph.binary sub %x, %mean : tensor<2x6xf32>
  %square = graph.binary mul %centered, %centered : tensor<2x6xf32>
  %second = graph.reduce mean %square {axes = [-1], keep_dims = true} : tensor<2x1xf32>
  %rest = graph.reduce mean %centered {axes = [-1], keep_dims = true} : tensor<2x1xf32>
  %first = graph.binary mul %rest, %rest : tensor<2x1xf32>
  %variance = graph.binary sub %second, %first : tensor<2x1xf32>
  %deviation = graph.unary sqrt %variance : tensor<2x1xf32>
  %y = graph.binary div %centered, %deviation : tensor<2x6xf32>
  return %y : tensor<2x6xf32>
}
