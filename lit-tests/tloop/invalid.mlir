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
    // expected-error @+1 {{only an output of the nest can be written}}
    tloop.write %zero, %x[%i]
  }
  return
}

// -----

func.func @reads_an_output() {
  %y = tloop.nest (%i < 2) outs(%out : tensor<2xf32>) {
    // expected-error @+1 {{a nest's output can only be written}}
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
