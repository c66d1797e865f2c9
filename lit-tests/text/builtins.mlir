// RUN: rt-opt %s --allow-unregistered-dialect --verify-roundtrip | FileCheck %s

// This file is here above all for through-upstream.test, which has mlir-opt check each spelling.

// CHECK: #map = affine_map<(d0, d1)[s0] -> (d0 * 2 + s0, d1 mod 4)>
#tile = affine_map<(i, j)[n] -> (i * 2 + n, j mod 4)>
!pair = tuple<i1, complex<f64>>

// CHECK: "user.types"() : () -> (tuple<i1, complex<f64>>,
%types:9 = "user.types"() : () -> (!pair, none, si7, f8E5M2FNUZ, vector<2x[4]xbf16>, tensor<?x3xf32, #graph.dims<2*N + 1, 3>>,
  memref<4x4xf32, #tile, 3>, memref<?xi8, strided<[2], offset: ?>>, !user.opaque<"x", [1]>)

// CHECK: a = 340282366920938463463374607431768211455 : ui128
"user.numbers"() {a = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF : ui128, b = -128 : i8, c = 0.1 : f16, d = 0x7FC00001 : f32,
  e = 1.0e-320, f = 3.14159274 : f32, g = 16777216.0 : f32, h = 0.1 : f128, i = 6.0 : f4E2M1FN} : () -> ()

// CHECK: dense<[-8, 7]> : tensor<2xi4>
"user.elements"() <{a = dense<[-8, 7]> : tensor<2xi4>}> {b = dense<(1.0, -1.0)> : tensor<3xcomplex<f32>>, c = array<i1: true>,
  d = sparse<[[0, 1], [2, 0]], [1.5, 2.5]> : tensor<3x2xf32>, e = dense<["a", "\FF"]> : tensor<2x!user.string>,
  f = dense<[1.5, -2.0]> : vector<2xtf32>, g = dense_resource<"a/b"> : tensor<2xi8>} : () -> ()

// CHECK: "user.others"
"user.others"(%later) ({
^entry(%x: i32 loc("x")):
  "user.branch"(%x)[^exit] : (i32) -> () loc(callsite("callee" at "file":1:2 to 3:4))
^exit:
  "user.stop"() : () -> () loc(fused<"why">["a", "b"])
}) {a = affine_set<(i) : (i - 1 >= 0)>, b = distinct[0]<unit>, c = @a::@"b c", "d e" = "text" : i8} : (i1) -> ()
%later = "user.later"() : () -> i1

{-#
  dialect_resources: { builtin: { "a/b": "0x020000000102" } },
  external_resources: { tool: { flag: true, note: "text" } }
#-}
