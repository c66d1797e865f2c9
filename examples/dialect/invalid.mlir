// DEFINE: %{fixed} = --load-dialect-plugin=%built/libfixed.so
// RUN: rt-opt %{fixed} %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a fixed-point number has 0 to 24 bits, not 40}}
func.func private @wide(!fixed.q<20, 20>)

// -----

// expected-error @+1 {{`!fixed.rond` is not defined}}
func.func private @slip(!fixed.rond<1>)

// -----

func.func @direction(%x: tensor<2xf32>) {
  // expected-error @+1 {{expected `nearest` or `down`, found `up`}}
  %a = fixed.encode %x as !fixed.q<3, 4> {rounding = #fixed.round<up>}
  return
}

// -----

func.func @shapes(%a: tensor<2x!fixed.q<3, 4>>, %b: tensor<3x!fixed.q<3, 4>>) {
  // expected-error @+1 {{needs factors of one shape}}
  %c = fixed.mul %a, %b : tensor<2x!fixed.q<6, 8>>
  return
}
