// A computed 0 in a reshape copies the input's extent, unless the code is for any size.
// DEFINE: %{run} = rt-run %s --input %S/../../examples/small_cnn.scores.npy
// RUN: %{run} 2>&1 | FileCheck %s --check-prefix=FIXED
// RUN: not %{run} --keep-dynamic 2>&1 | FileCheck %s --check-prefix=ANY

// FIXED: f32[1, 10]
// ANY:   error[run::failed]:
// ANY-SAME: a computed 0 would copy the input's extent, which code for any size cannot do; compile for these shapes instead
func.func @main(%x: tensor<1x?xf32, #graph.dims<1, width>>) -> tensor<*xf32> {
  %sizes = graph.shape %x : tensor<2xi64>
  %last = graph.constant dense<1> : tensor<1xi64>
  %width = graph.gather %sizes, %last {axis = 0} : tensor<1xi64>
  %step = graph.constant dense<16> : tensor<1xi64>
  %rows = graph.binary floor_div %width, %step : tensor<1xi64>
  %rest = graph.constant dense<-1> : tensor<1xi64>
  %shape = graph.concat %rows, %rest {axis = 0} : tensor<2xi64>
  %y = graph.reshape %x, %shape {copy_zeros = true} : tensor<*xf32>
  return %y : tensor<*xf32>
}
