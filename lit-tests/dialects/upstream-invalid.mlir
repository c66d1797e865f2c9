// RUN: rt-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: f32) {
  // expected-error @+1 {{`arith.addi` needs signless integers or indices, but gets f32}}
  %y = arith.addi %x, %x : f32
  return
}

// -----

func.func @f(%x: ui8) {
  // expected-error @+1 {{but gets ui8}}
  %y = arith.muli %x, %x : ui8
  return
}

// -----

func.func @f(%x: f32, %n: i32) {
  // expected-error @+1 {{needs `rhs` to be f32, not i32}}
  %y = "arith.addf"(%x, %n) : (f32, i32) -> f32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{needs a result wider than i32, but has i8}}
  %y = arith.extsi %x : i32 to i8
  return
}

// -----

func.func @f(%x: vector<4xi32>) {
  // expected-error @+1 {{cannot change the shape}}
  %y = arith.sitofp %x : vector<4xi32> to f32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{converts to or from index}}
  %y = arith.index_cast %x : i32 to i64
  return
}

// -----

func.func @f(%x: f32) {
  // An op of our own keeps the bridge from reading this.
  %own = tloop.constant dense<0> : tensor<i32>
  // expected-error @+1 {{with a rounding mode is not supported}}
  %y = "arith.truncf"(%x) <{roundingmode = 1 : i32}> : (f32) -> f16
  return
}

// -----

func.func @f(%c: vector<2xi1>, %x: vector<4xf32>) {
  // expected-error @+1 {{needs a condition of type vector<4xi1>}}
  %y = arith.select %c, %x, %x : vector<2xi1>, vector<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{calls `@missing`, which is not a function here}}
  call @missing() : () -> ()
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{has the wrong number of arguments: 0 instead of 1}}
  call @f() : () -> ()
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{has the wrong number of values: 1 instead of 0}}
  return %x : f32
}

// -----

func.func @f(%i: index, %x: f32) {
  // expected-error @+1 {{needs values of type f32, but gets index}}
  %y = scf.for %j = %i to %i step %i iter_args(%a = %x) -> (f32) { scf.yield %j : index }
  return
}

// -----

func.func @f(%c: i1, %x: f32) {
  // expected-error @+1 {{with results needs an `else` region}}
  %y = scf.if %c -> (f32) { scf.yield %x : f32 }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @+1 {{has the wrong number of sizes: 1 instead of 0}}
  %m = memref.alloc(%i) : memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<4x4xf32>, %i: index) {
  // expected-error @+1 {{has the wrong number of indices: 1 instead of 2}}
  %x = memref.load %m[%i] : memref<4x4xf32>
  return
}

// -----

func.func @f(%m: memref<16xf32>, %i: index) {
  // expected-error @+1 {{needs a one-dimensional memref of i8}}
  %v = memref.view %m[%i][] : memref<16xf32> to memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<16xf32>) {
  // expected-error @+1 {{needs the strides of memref<4x4xf32>}}
  %v = memref.reinterpret_cast %m to offset: [0], sizes: [4, 4], strides: [1, 4] : memref<16xf32> to memref<4x4xf32>
  return
}

// -----

func.func @f(%a: memref<4xf32>, %b: memref<5xf32>) {
  // expected-error @+1 {{needs matching memrefs}}
  memref.copy %a, %b : memref<4xf32> to memref<5xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{names `@f`, which is not a global here}}
  %w = memref.get_global @f : memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<16xf32>, %i: index) {
  // expected-error @+1 {{needs a vector of f32}}
  %v = vector.load %m[%i] : memref<16xf32>, vector<4xi32>
  return
}

// -----

func.func @f(%m: memref<4x4xf32>, %i: index) {
  // An op of our own keeps the bridge from reading this.
  %own = tloop.constant dense<0> : tensor<i32>
  // expected-error @+1 {{on vector<2x2xf32> is not supported}}
  %v = vector.load %m[%i, %i] : memref<4x4xf32>, vector<2x2xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{needs one position below 4}}
  %x = vector.extract %v[4] : f32 from vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{needs elements that `xor` applies to}}
  %x = vector.reduction <xor>, %v : vector<4xf32> into f32
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{needs positions below 8}}
  %x = vector.shuffle %v, %v [8] : vector<4xf32>, vector<4xf32>
  return
}
