// RUN: rt-opt %s --split-input-file --verify-diagnostics --check-accesses | FileCheck %s

// CHECK-LABEL: @proved
// CHECK-COUNT-1: tloop.nest
// CHECK-NOT:     tloop.{{nest|check}}
func.func @proved(%x: tensor<?x4xf32, #graph.dims<N, 4>>) -> tensor<?xf32, #graph.dims<4*N>> {
  %y = tloop.nest (%i < N, %j < 4) outs(%out : tensor<?xf32, #graph.dims<4*N>>) {
    %zero = arith.constant 0.0 : f32
    %element = tloop.guard {
      tloop.where (%i - 1 within N)
      %above = tloop.read %x[%i - 1, %j] : f32
      tloop.yield %above
    } else %zero
    tloop.write %element, %out[4*%i + %j]
  }
  return %y : tensor<?xf32, #graph.dims<4*N>>
}

// -----

// Two halves make a whole, which is settled now.
// CHECK-LABEL: @settled
// CHECK-COUNT-2: tloop.nest
// CHECK-NOT:     tloop.{{nest|check}}
func.func @settled(%x: tensor<4xf32>) -> tensor<8xf32> {
  %even = tloop.nest (%i < 4) outs(%out : tensor<8xf32>) {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[2*%i]
  }
  %y = tloop.nest (%i < 4) outs(%out = %even : tensor<8xf32>) {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[2*%i + 1]
  }
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @left_to_the_run
// CHECK:       tloop.check %{{.+}} {message = "an index is outside a tensor<4xf32>"}
// CHECK-NEXT:  %y = tloop.nest
func.func @left_to_the_run(%x: tensor<4xf32>, %at: tensor<2xi64>) -> tensor<2xf32> {
  %y = tloop.nest (%i < 2) outs(%out : tensor<2xf32>) {
    %number = tloop.read %at[%i] : i64
    %index = arith.index_cast %number : i64 to index
    %element = tloop.read %x[%index] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<2xf32>
}

// -----

func.func @past_a_row(%x: tensor<4x4xf32>) -> tensor<3xf32> {
  %y = tloop.nest (%i < 3) outs(%out : tensor<3xf32>) {
    %sum = tloop.reduce add (%k < 5) {
      // expected-error @+1 {{an index is outside a tensor<4x4xf32>}}
      %element = tloop.read %x[%i, %k] : f32
      tloop.yield %element
    } : f32
    tloop.write %sum, %out[%i]
  }
  return %y : tensor<3xf32>
}

// -----

func.func @ignores_a_loop(%x: tensor<4x4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{this nest writes an element of `%y` twice}}
  %y = tloop.nest (%i < 4, %j < 4) outs(%out : tensor<4xf32>) {
    %element = tloop.read %x[%i, %j] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<4xf32>
}

// -----

func.func @two_writes_overlap(%x: tensor<4xf32>) -> tensor<7xf32> {
  // expected-error @+1 {{this nest writes an element of `%y` twice}}
  %y = tloop.nest (%i < 4) outs(%out : tensor<7xf32>) {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[%i]
    tloop.write %element, %out[%i + 3]
  }
  return %y : tensor<7xf32>
}

// -----

func.func @strips_overlap(%x: tensor<8xf32>) -> tensor<7xf32> {
  %y = tloop.strips {count = 2, symbol = "strip"} ({
  ^bb0(%so_far: tensor<7xf32>):
    // expected-error @+1 {{this nest writes an element of `%next` twice}}
    %next = tloop.nest (%i < 4) outs(%out = %so_far : tensor<7xf32>) {
      %element = tloop.read %x[4*strip + %i] : f32
      tloop.write %element, %out[3*strip + %i]
    }
    tloop.yield %next
  }) : tensor<7xf32>
  return %y : tensor<7xf32>
}

// -----

func.func @returns_a_gap(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{this nest leaves elements of `%y` unwritten}}
  %y = tloop.nest (%i < 7) outs(%out : tensor<8xf32>) {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<8xf32>
}

// -----

func.func @reads_a_gap(%x: tensor<8xf32>) -> tensor<7xf32> {
  // expected-error @+1 {{this nest does not write all the elements of `%part` that are read}}
  %part = tloop.nest (%i < 7) outs(%out : tensor<8xf32>) {
    %element = tloop.read %x[%i] : f32
    tloop.write %element, %out[%i]
  }
  %y = tloop.nest (%i < 7) outs(%out : tensor<7xf32>) {
    %element = tloop.read %part[%i + 1] : f32
    tloop.write %element, %out[%i]
  }
  return %y : tensor<7xf32>
}
