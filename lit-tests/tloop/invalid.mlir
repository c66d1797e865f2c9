// RUN: rt-opt %s --split-input-file --verify-diagnostics

func.func @too_few_indices(%x: tensor<2x3xf32>) {
  tloop.nest (%i < 2) outs() {
    // expected-error @+1 {{takes 2 indices, not 1}}
    %element = tloop.read %x[%i] : f32
  }
  return
}

// -----

func.func @writes_an_input(%x: tensor<2xf32>) {
  tloop.nest (%i < 2) outs() {
    %zero = arith.constant 0.0 : f32
    // expected-error @+1 {{only an output of the nest, or scratch, can be written}}
    tloop.write %zero, %x[%i]
  }
  return
}

// -----

func.func @reads_an_output() {
  %y = tloop.nest (%i < 2) outs(%out : tensor<2xf32>) {
    // expected-error @+1 {{only `tloop.write` and `tloop.read_back` can use a nest's output}}
    %element = tloop.read %out[%i] : f32
  }
  return
}

// -----

func.func @late_condition(%x: tensor<2xf32>) {
  tloop.nest () outs() {
    %sum = tloop.reduce add (%k < 3) {
      %element = tloop.read %x[%k] : f32
      // expected-error @+1 {{it must come first}}
      tloop.where (%k within 2)
      tloop.yield %element
    } : f32
  }
  return
}

// -----

func.func @ragged_vector_tile() {
  // expected-error @+1 {{must be a multiple of `lanes`}}
  tloop.nest (%i < 64) outs() attributes {schedule = {tile = [24], vector = 0, lanes = 16}} {
  }
  return
}

// -----

func.func @huge_tile() {
  // expected-error @+1 {{unrolls the body more than 256 times}}
  tloop.nest (%i < 64, %j < 64) outs() attributes {schedule = {tile = [64, 64]}} {
  }
  return
}

// -----

func.func @result_of_nothing(%size: tensor<i64>) {
  // expected-error @+1 {{it has no results}}
  %y = tloop.bind %size {symbol = "N"} : tensor<2xf32>
  return
}

// -----

func.func @order_within_a_vector() {
  tloop.nest () outs() {
    tloop.forall (%j < 8) {
      // expected-error @+1 {{it cannot be inside a `tloop.forall`}}
      tloop.for (%k < 3) {
        tloop.yield
      }
    }
  }
  return
}

// -----

func.func @drops_what_it_carries() {
  tloop.nest () outs() {
    %zero = arith.constant 0.0 : f32
    // expected-error @+1 {{its body must yield the types that it carries}}
    %last = tloop.for (%k < 3) carry(%total = %zero : f32) {
      tloop.yield
    }
  }
  return
}

// -----

func.func @reads_scratch_as_a_tensor() {
  tloop.nest () outs() {
    %memory = tloop.scratch : tensor<4xf32>
    // expected-error @+1 {{only `tloop.write` and `tloop.read_back` can use scratch}}
    %element = tloop.read %memory[0] : f32
  }
  return
}
