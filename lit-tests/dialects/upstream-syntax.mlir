// Every op that we share with upstream prints as upstream prints it, but for the names of values,
// and each side reads the other's custom and generic forms.
// RUN: rt-opt %s --verify-roundtrip | FileCheck %s --strict-whitespace
// RUN: %if mlir-opt %{ mlir-opt %s -o %t.theirs && FileCheck %s --strict-whitespace < %t.theirs %}
// RUN: %if mlir-opt %{ rt-opt %s | mlir-opt | diff - %t.theirs %}
// RUN: %if mlir-opt %{ rt-opt %s --mlir-print-op-generic | mlir-opt | diff - %t.theirs %}
// RUN: %if mlir-opt %{ mlir-opt %s --mlir-print-op-generic | rt-opt | FileCheck %s --strict-whitespace %}

// CHECK: module @model attributes {rt.target = "host"} {
module @model attributes {rt.target = "host"} {
  // CHECK: memref.global "private" constant @w : memref<4xf32> = dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> {alignment = 64 : i64}
  memref.global "private" constant @w : memref<4xf32> = dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> {alignment = 64 : i64}
  // CHECK: memref.global @u : memref<4xf32> = uninitialized
  memref.global @u : memref<4xf32> = uninitialized
  // CHECK: memref.global "private" @e : memref<4xf32>
  memref.global "private" @e : memref<4xf32>
  // CHECK: func.func private @decl(f32 {a.b}) -> (f32 {a.c}, i1)
  func.func private @decl(f32 {a.b}) -> (f32 {a.c}, i1)
  // CHECK: func.func @f(%{{[^ ]+}}: i32 {rt.name = "x"}, %{{[^ ]+}}: f32, %{{[^ ]+}}: vector<4xf32>, %{{[^ ]+}}: index, %{{[^ ]+}}: memref<?x4xf32>, %{{[^ ]+}}: memref<64xi8>, %{{[^ ]+}}: vector<4xi32>, %{{[^ ]+}}: memref<16xf32>) -> (i32 {rt.name = "y"}) attributes {rt.note} {
  func.func @f(%arg0: i32 {rt.name = "x"}, %arg1: f32, %arg2: vector<4xf32>, %arg3: index, %arg4: memref<?x4xf32>, %arg5: memref<64xi8>, %arg6: vector<4xi32>, %arg7: memref<16xf32>) -> (i32 {rt.name = "y"}) attributes {rt.note} {
    // CHECK: arith.constant 1 : index
    %c1 = arith.constant 1 : index
    // CHECK: arith.constant true
    %true = arith.constant true
    // CHECK: arith.constant dense<1.000000e+00> : vector<4xf32>
    %cst = arith.constant dense<1.000000e+00> : vector<4xf32>
    // CHECK: arith.addi %{{[^ ]+}}, %{{[^ ]+}} overflow<nsw, nuw> : i32
    %0 = arith.addi %arg0, %arg0 overflow<nsw, nuw> : i32
    // CHECK: arith.addi %{{[^ ]+}}, %{{[^ ]+}} : i32
    %1 = arith.addi %arg0, %arg0 : i32
    // CHECK: arith.addf %{{[^ ]+}}, %{{[^ ]+}} fastmath<nnan,contract> : f32
    %2 = arith.addf %arg1, %arg1 fastmath<nnan,contract> : f32
    // CHECK: arith.addf %{{[^ ]+}}, %{{[^ ]+}} {rt.note} : f32
    %3 = arith.addf %arg1, %arg1 {rt.note} : f32
    // CHECK: arith.divsi %{{[^ ]+}}, %{{[^ ]+}} exact : i32
    %4 = arith.divsi %arg0, %arg0 exact : i32
    // CHECK: arith.shrui %{{[^ ]+}}, %{{[^ ]+}} exact : i32
    %5 = arith.shrui %arg0, %arg0 exact : i32
    // CHECK: arith.shli %{{[^ ]+}}, %{{[^ ]+}} : i32
    %6 = arith.shli %arg0, %arg0 : i32
    // CHECK: arith.cmpi slt, %{{[^ ]+}}, %{{[^ ]+}} : i32
    %7 = arith.cmpi slt, %arg0, %arg0 : i32
    // CHECK: arith.cmpf olt, %{{[^ ]+}}, %{{[^ ]+}} fastmath<fast> : vector<4xf32>
    %8 = arith.cmpf olt, %arg2, %arg2 fastmath<fast> : vector<4xf32>
    // CHECK: arith.select %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} : vector<4xi1>, vector<4xf32>
    %9 = arith.select %8, %arg2, %arg2 : vector<4xi1>, vector<4xf32>
    // CHECK: arith.select %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} : vector<4xf32>
    %10 = arith.select %7, %arg2, %arg2 : vector<4xf32>
    // CHECK: arith.extf %{{[^ ]+}} : f32 to f64
    %11 = arith.extf %arg1 : f32 to f64
    // CHECK: arith.extf %{{[^ ]+}} fastmath<fast> : f32 to f64
    %12 = arith.extf %arg1 fastmath<fast> : f32 to f64
    // CHECK: arith.truncf %{{[^ ]+}} : f32 to f16
    %13 = arith.truncf %arg1 : f32 to f16
    // CHECK: arith.trunci %{{[^ ]+}} : i32 to i8
    %14 = arith.trunci %arg0 : i32 to i8
    // CHECK: arith.trunci %{{[^ ]+}} overflow<nsw> : i32 to i8
    %15 = arith.trunci %arg0 overflow<nsw> : i32 to i8
    // CHECK: arith.index_cast %{{[^ ]+}} : i32 to index
    %16 = arith.index_cast %arg0 : i32 to index
    // CHECK: arith.extui %{{[^ ]+}} : i32 to i64
    %17 = arith.extui %arg0 : i32 to i64
    // CHECK: arith.uitofp %{{[^ ]+}} : i32 to f32
    %18 = arith.uitofp %arg0 : i32 to f32
    // CHECK: math.fma %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} : f32
    %19 = math.fma %arg1, %arg1, %arg1 : f32
    // CHECK: math.absi %{{[^ ]+}} : i32
    %20 = math.absi %arg0 : i32
    // CHECK: math.ipowi %{{[^ ]+}}, %{{[^ ]+}} : i32
    %21 = math.ipowi %arg0, %arg0 : i32
    // CHECK: arith.negf %{{[^ ]+}} : f32
    %22 = arith.negf %arg1 : f32
    // CHECK: memref.alloc(%{{[^ ]+}}) {alignment = 64 : i64} : memref<?xf32>
    %alloc = memref.alloc(%arg3) {alignment = 64 : i64} : memref<?xf32>
    // CHECK: memref.alloca() : memref<4xf32>
    %alloca = memref.alloca() : memref<4xf32>
    // CHECK: memref.dealloc %{{[^ ]+}} : memref<?xf32>
    memref.dealloc %alloc : memref<?xf32>
    // CHECK: memref.view %{{[^ ]+}}[%{{[^ ]+}}][%{{[^ ]+}}] : memref<64xi8> to memref<?xf32>
    %view = memref.view %arg5[%arg3][%arg3] : memref<64xi8> to memref<?xf32>
    // CHECK: memref.reinterpret_cast %{{[^ ]+}} to offset: [0], sizes: [%{{[^ ]+}}, 4], strides: [4, 1] : memref<?x4xf32> to memref<?x4xf32>
    %reinterpret_cast = memref.reinterpret_cast %arg4 to offset: [0], sizes: [%arg3, 4], strides: [4, 1] : memref<?x4xf32> to memref<?x4xf32>
    // CHECK: memref.get_global @w : memref<4xf32>
    %23 = memref.get_global @w : memref<4xf32>
    // CHECK: memref.dim %{{[^ ]+}}, %{{[^ ]+}} : memref<?x4xf32>
    %dim = memref.dim %arg4, %c1 : memref<?x4xf32>
    // CHECK: memref.load %{{[^ ]+}}[%{{[^ ]+}}, %{{[^ ]+}}] : memref<?x4xf32>
    %24 = memref.load %arg4[%arg3, %arg3] : memref<?x4xf32>
    // CHECK: memref.load %{{[^ ]+}}[%{{[^ ]+}}, %{{[^ ]+}}] {rt.note} : memref<?x4xf32>
    %25 = memref.load %arg4[%arg3, %arg3] {rt.note} : memref<?x4xf32>
    // CHECK: memref.store %{{[^ ]+}}, %{{[^ ]+}}[%{{[^ ]+}}, %{{[^ ]+}}] : memref<?x4xf32>
    memref.store %24, %arg4[%arg3, %arg3] : memref<?x4xf32>
    // CHECK: memref.copy %{{[^ ]+}}, %{{[^ ]+}} : memref<4xf32> to memref<4xf32>
    memref.copy %alloca, %23 : memref<4xf32> to memref<4xf32>
    // CHECK: memref.cast %{{[^ ]+}} : memref<4xf32> to memref<?xf32>
    %cast = memref.cast %alloca : memref<4xf32> to memref<?xf32>
    // CHECK: memref.prefetch %{{[^ ]+}}[%{{[^ ]+}}], read, locality<3>, data : memref<16xf32>
    memref.prefetch %arg7[%arg3], read, locality<3>, data : memref<16xf32>
    // CHECK: vector.load %{{[^ ]+}}[%{{[^ ]+}}] : memref<16xf32>, vector<4xf32>
    %26 = vector.load %arg7[%arg3] : memref<16xf32>, vector<4xf32>
    // CHECK: vector.store %{{[^ ]+}}, %{{[^ ]+}}[%{{[^ ]+}}] {rt.note} : memref<16xf32>, vector<4xf32>
    vector.store %26, %arg7[%arg3] {rt.note} : memref<16xf32>, vector<4xf32>
    // CHECK: vector.maskedload %{{[^ ]+}}[%{{[^ ]+}}], %{{[^ ]+}}, %{{[^ ]+}} : memref<16xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %27 = vector.maskedload %arg7[%arg3], %8, %arg2 : memref<16xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    // CHECK: vector.maskedstore %{{[^ ]+}}[%{{[^ ]+}}], %{{[^ ]+}}, %{{[^ ]+}} : memref<16xf32>, vector<4xi1>, vector<4xf32>
    vector.maskedstore %arg7[%arg3], %8, %arg2 : memref<16xf32>, vector<4xi1>, vector<4xf32>
    // CHECK: vector.gather %{{[^ ]+}}[%{{[^ ]+}}] [%{{[^ ]+}}], %{{[^ ]+}}, %{{[^ ]+}} : memref<16xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %28 = vector.gather %arg7[%arg3] [%arg6], %8, %arg2 : memref<16xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    // CHECK: vector.scatter %{{[^ ]+}}[%{{[^ ]+}}] [%{{[^ ]+}}], %{{[^ ]+}}, %{{[^ ]+}} : memref<16xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
    vector.scatter %arg7[%arg3] [%arg6], %8, %arg2 : memref<16xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
    // CHECK: vector.broadcast %{{[^ ]+}} : f32 to vector<4xf32>
    %29 = vector.broadcast %arg1 : f32 to vector<4xf32>
    // CHECK: vector.fma %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} : vector<4xf32>
    %30 = vector.fma %arg2, %arg2, %arg2 : vector<4xf32>
    // CHECK: vector.step : vector<4xindex>
    %31 = vector.step : vector<4xindex>
    // CHECK: vector.create_mask %{{[^ ]+}} : vector<4xi1>
    %32 = vector.create_mask %arg3 : vector<4xi1>
    // CHECK: vector.constant_mask [2] : vector<4xi1>
    %33 = vector.constant_mask [2] : vector<4xi1>
    // CHECK: vector.reduction <add>, %{{[^ ]+}} : vector<4xf32> into f32
    %34 = vector.reduction <add>, %arg2 : vector<4xf32> into f32
    // CHECK: vector.reduction <maximumf>, %{{[^ ]+}}, %{{[^ ]+}} fastmath<reassoc> : vector<4xf32> into f32
    %35 = vector.reduction <maximumf>, %arg2, %arg1 fastmath<reassoc> : vector<4xf32> into f32
    // CHECK: vector.extract %{{[^ ]+}}[1] : f32 from vector<4xf32>
    %36 = vector.extract %arg2[1] : f32 from vector<4xf32>
    // CHECK: vector.extract %{{[^ ]+}}[%{{[^ ]+}}] : f32 from vector<4xf32>
    %37 = vector.extract %arg2[%arg3] : f32 from vector<4xf32>
    // CHECK: vector.insert %{{[^ ]+}}, %{{[^ ]+}} [1] : f32 into vector<4xf32>
    %38 = vector.insert %arg1, %arg2 [1] : f32 into vector<4xf32>
    // CHECK: vector.shuffle %{{[^ ]+}}, %{{[^ ]+}} [0, 5, -1] : vector<4xf32>, vector<4xf32>
    %39 = vector.shuffle %arg2, %arg2 [0, 5, -1] : vector<4xf32>, vector<4xf32>
    // CHECK: vector.bitcast %{{[^ ]+}} : vector<4xf32> to vector<16xi8>
    %40 = vector.bitcast %arg2 : vector<4xf32> to vector<16xi8>
    // CHECK: scf.for %{{[^ ]+}} = %{{[^ ]+}} to %{{[^ ]+}} step %{{[^ ]+}} iter_args(%{{[^ ]+}} = %{{[^ ]+}}) -> (f32) {
    %41 = scf.for %arg8 = %arg3 to %arg3 step %c1 iter_args(%arg9 = %arg1) -> (f32) {
      // CHECK: scf.yield %{{[^ ]+}} : f32
      scf.yield %arg9 : f32
    // CHECK: } {rt.note}
    } {rt.note}
    // CHECK: scf.if %{{[^ ]+}} {
    scf.if %7 {
    // CHECK: } else {
    } else {
    // CHECK: } {rt.note}
    } {rt.note}
    // CHECK: scf.if %{{[^ ]+}} {
    scf.if %7 {
    }
    // CHECK: scf.if %{{[^ ]+}} -> (f32) {
    %42 = scf.if %7 -> (f32) {
      // CHECK: scf.yield %{{[^ ]+}} : f32
      scf.yield %arg1 : f32
    // CHECK: } else {
    } else {
      // CHECK: scf.yield %{{[^ ]+}} : f32
      scf.yield %arg1 : f32
    }
    // CHECK: scf.while (%{{[^ ]+}} = %{{[^ ]+}}) : (f32) -> f32 {
    %43 = scf.while (%arg8 = %arg1) : (f32) -> f32 {
      // CHECK: scf.condition(%{{[^ ]+}}) %{{[^ ]+}} : f32
      scf.condition(%7) %arg8 : f32
    // CHECK: } do {
    } do {
    ^bb0(%arg8: f32):
      // CHECK: scf.yield %{{[^ ]+}} : f32
      scf.yield %arg8 : f32
    // CHECK: } attributes {rt.note}
    } attributes {rt.note}
    // CHECK: scf.while : () -> () {
    scf.while : () -> () {
      // CHECK: scf.condition(%{{[^ ]+}})
      scf.condition(%7)
    // CHECK: } do {
    } do {
      // CHECK: scf.yield
      scf.yield
    }
    // CHECK: scf.parallel (%{{[^ ]+}}, %{{[^ ]+}}) = (%{{[^ ]+}}, %{{[^ ]+}}) to (%{{[^ ]+}}, %{{[^ ]+}}) step (%{{[^ ]+}}, %{{[^ ]+}}) {
    scf.parallel (%arg8, %arg9) = (%arg3, %arg3) to (%arg3, %arg3) step (%c1, %c1) {
      // CHECK: arith.addi %{{[^ ]+}}, %{{[^ ]+}} : index
      %46 = arith.addi %arg8, %arg8 : index
      // CHECK: scf.reduce
      scf.reduce
    // CHECK: } {rt.note}
    } {rt.note}
    // CHECK: call @decl(%{{[^ ]+}}) {rt.node = "a"} : (f32) -> (f32, i1)
    %44:2 = call @decl(%arg1) {rt.node = "a"} : (f32) -> (f32, i1)
    // CHECK: cf.assert %{{[^ ]+}}, "hi" {rt.note}
    cf.assert %7, "hi" {rt.note}
    // CHECK: cf.cond_br %{{[^ ]+}}, ^{{bb[0-9]}}(%{{[^ ]+}} : i32), ^{{bb[0-9]}}
    cf.cond_br %7, ^bb3(%arg0 : i32), ^bb1
  ^bb1:
    // CHECK: cf.br ^{{bb[0-9]}}
    cf.br ^bb2
  ^bb2:
    // CHECK: cf.br ^{{bb[0-9]}}(%{{[^ ]+}} : i32)
    cf.br ^bb3(%arg0 : i32)
  ^bb3(%45: i32):
    // CHECK: return %{{[^ ]+}} : i32
    return %45 : i32
  }
}
