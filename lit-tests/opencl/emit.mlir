// RUN: rt-opt %s --split-input-file --emit=opencl --verify-diagnostics | FileCheck %s

// A dump of the vector stage gives the same kernels, and upstream accepts it.
// RUN: rt-opt %examples/small_cnn.onnx --target mali --emit=opencl -o %t.direct.cl
// RUN: rt-opt %examples/small_cnn.onnx --target mali --lower-to=vector -o %t.mlir
// RUN: rt-opt %t.mlir --emit=opencl | diff - %t.direct.cl
// RUN: %if mlir-opt %{ mlir-opt %t.mlir -o /dev/null %}

// A node's name stays inside its comment, and out of the kernel's name. The work-item loads four
// scalars of its row at once, and indexes with 32 bits.
// CHECK: // "dense/*\n#error \\"
// CHECK-NEXT: __kernel void k0_dense_error(
// CHECK-NEXT: __global const float *restrict in0,
// CHECK: const int i{{[0-9]+}} = get_global_id(0);
// CHECK: for (int k{{[0-9]+}} = 0;
// CHECK: const float4 [[ROW:t[0-9]+]] = vload4(0, &in0[
// CHECK: multiply_add_float4((float4)([[ROW]].s3),
// CHECK: vstore4(
func.func @main(%a: tensor<3x16xf32>, %b: tensor<16x8xf32>) -> tensor<3x8xf32> {
  %y = graph.matmul %a, %b : tensor<3x8xf32> loc("dense/*\0A#error \\")
  return %y : tensor<3x8xf32>
}

// -----

// CHECK: cl_khr_fp64 : enable
// CHECK: reqd_work_group_size(64, 1, 1)
// CHECK: __local double [[SHARED:shared[0-9]+]][64];
// CHECK: get_local_id(0);
// CHECK: [[SHARED]][{{.*}}] = t{{[0-9]+}} + t{{[0-9]+}};
// CHECK-NEXT: }
// CHECK-NEXT: barrier(CLK_LOCAL_MEM_FENCE);
// CHECK: out1[
func.func @main(%x: tensor<2x256xf64>) -> tensor<2x1xf64> {
  %y = graph.reduce sum %x {axes = [1], keep_dims = true} : tensor<2x1xf64>
  return %y : tensor<2x1xf64>
}

// -----

// A size that only the run knows needs 64 bits.
// CHECK: const long size2)
// CHECK: const long i{{[0-9]+}} = get_global_id(0);
func.func @main(%x: tensor<?xf32, #graph.dims<N>>) -> tensor<?xf32, #graph.dims<N>> {
  %y = graph.unary neg %x : tensor<?xf32, #graph.dims<N>>
  return %y : tensor<?xf32, #graph.dims<N>>
}

// -----

func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
  %y = tloop.nest (%i < 6) outs(%out : tensor<6xf32>) attributes {schedule = {tile = [3], vector = 0, lanes = 3}} {
    // expected-error @+1 {{cannot be lowered to OpenCL}}
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<6xf32>
}

// -----

func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
  // expected-error @+1 {{this `tloop.nest` is not valid}}
  %y = tloop.nest (%i < 6) outs(%out : tensor<6xf32>) attributes {schedule = {tile = [1], group = [0]}} {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<6xf32>
}

// -----

func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
  // expected-error @+1 {{cannot be}}
  %y = tloop.nest (%i < 6) outs(%out : tensor<6xf32>) attributes {schedule = {tile = [1], team = 4}} {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<6xf32>
}

// -----

// A detour through f64 is made in integers.
// CHECK-NOT: fp64
// CHECK: f64_to_float(f64_sqrt(f64_from_float(
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %wide = graph.cast %x {to = f64} : tensor<f64>
  %root = graph.unary sqrt %wide : tensor<f64>
  %y = graph.cast %root {to = f32} : tensor<f32>
  return %y : tensor<f32>
}

// -----

// A size that is not used leaves the indices narrow, and is still passed in 64 bits.
// CHECK: const long size1)
// CHECK-NEXT: const int
module attributes {rt.target = "opencl"} {
  func.func private @fill(%out: memref<4xi32>, %unused: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %one = arith.constant 1 : i32
    scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
      memref.store %one, %out[%i] : memref<4xi32>
    }
    return
  }
  func.func @main() -> memref<4xi32> {
    %c1 = arith.constant 1 : index
    %y = memref.alloc() : memref<4xi32>
    call @fill(%y, %c1) : (memref<4xi32>, index) -> ()
    return %y : memref<4xi32>
  }
}
