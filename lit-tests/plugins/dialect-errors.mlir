// RUN: rt-opt --load-dialect-plugin %dialect %s --split-input-file --verify-diagnostics

func.func @label(%x: tensor<4xf32>) {
  %half = probe.halve %x {
    // expected-error @+1 {{it halves once}}
    times = 2
  } : tensor<2xf32>
  return
}

// -----

func.func @constraint(%x: f32) {
  // expected-error @+1 {{needs `input` to be a tensor}}
  %half = probe.halve %x : tensor<2xf32>
  return
}

// -----

func.func @result(%x: tensor<4xf32>) {
  // expected-error @+1 {{`probe.halve` gives tensor<2xf32>}}
  %half = probe.halve %x : tensor<3xf32>
  return
}

// -----

func.func @operand(%index: index) {
  // expected-error @+1 {{use of undefined value `%indx`}}
  %next = probe.offset %indx + 1
  return
}

// -----

func.func @parent() {
  // expected-error @+1 {{it only ends a scope}}
  probe.end
}

// -----

// expected-error @+1 {{out of ink}}
probe.panic
