module attributes {rt.target = "opencl"} {
  func.func private @kernel_1(%arg0: memref<450xf32>, %arg1: memref<3xf32>) {
    %c3 = arith.constant 3 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant 0xFF800000 : f32
    %0 = vector.broadcast %cst : f32 to vector<64xf32>
    %c2 = arith.constant 2 : index
    %c150 = arith.constant 150 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %c22 = arith.constant 22 : index
    %1 = vector.create_mask %c22 : vector<64xi1>
    %cst_0 = arith.constant 0.000000e+00 : f32
    %2 = vector.broadcast %cst_0 : f32 to vector<64xf32>
    scf.parallel (%arg2) = (%c0) to (%c3) step (%c1) {
      %3 = arith.muli %arg2, %c150 : index
      %4 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %0) -> (vector<64xf32>) {
        %10 = arith.muli %arg3, %c64 : index
        %11 = arith.addi %3, %10 : index
        %12 = vector.load %arg0[%11] : memref<450xf32>, vector<64xf32>
        %13 = arith.maximumf %arg4, %12 fastmath<nsz> : vector<64xf32>
        scf.yield %13 : vector<64xf32>
      }
      %5 = arith.addi %3, %c128 : index
      %6 = vector.maskedload %arg0[%5], %1, %2 : memref<450xf32>, vector<64xi1>, vector<64xf32> into vector<64xf32>
      %7 = arith.maximumf %4, %6 fastmath<nsz> : vector<64xf32>
      %8 = arith.select %1, %7, %4 : vector<64xi1>, vector<64xf32>
      %9 = vector.reduction <maximumf>, %8 fastmath<reassoc> : vector<64xf32> into f32
      memref.store %9, %arg1[%arg2] : memref<3xf32>
      scf.reduce
    } {rt.group = [1], rt.team = 64 : i64}
    return
  }
  func.func private @kernel_2(%arg0: memref<450xf32>, %arg1: memref<3xf32>, %arg2: memref<450xf32>) {
    %c3 = arith.constant 3 : index
    %c38 = arith.constant 38 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c150 = arith.constant 150 : index
    %c4 = arith.constant 4 : index
    %c-4 = arith.constant -4 : index
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<4xf32>
    scf.parallel (%arg3, %arg4) = (%c0, %c0) to (%c3, %c38) step (%c1, %c1) {
      %1 = arith.muli %arg3, %c150 : index
      %2 = arith.muli %arg4, %c4 : index
      %3 = arith.addi %1, %2 : index
      %4 = arith.muli %arg4, %c-4 : index
      %5 = arith.addi %4, %c150 : index
      %6 = vector.create_mask %5 : vector<4xi1>
      %7 = vector.maskedload %arg0[%3], %6, %0 : memref<450xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
      %8 = memref.load %arg1[%arg3] : memref<3xf32>
      %9 = vector.broadcast %8 : f32 to vector<4xf32>
      %10 = arith.subf %7, %9 : vector<4xf32>
      %11 = math.exp %10 : vector<4xf32>
      vector.maskedstore %arg2[%3], %6, %11 : memref<450xf32>, vector<4xi1>, vector<4xf32>
      scf.reduce
    } {rt.group = [3, 38]}
    return
  }
  func.func private @kernel_3(%arg0: memref<450xf32>, %arg1: memref<3xf32>) {
    %c3 = arith.constant 3 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant 1.000000e+00 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst_0 : f32 to vector<64xf32>
    %c2 = arith.constant 2 : index
    %c150 = arith.constant 150 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %c22 = arith.constant 22 : index
    %1 = vector.create_mask %c22 : vector<64xi1>
    scf.parallel (%arg2) = (%c0) to (%c3) step (%c1) {
      %2 = arith.muli %arg2, %c150 : index
      %3 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %0) -> (vector<64xf32>) {
        %10 = arith.muli %arg3, %c64 : index
        %11 = arith.addi %2, %10 : index
        %12 = vector.load %arg0[%11] : memref<450xf32>, vector<64xf32>
        %13 = arith.addf %arg4, %12 : vector<64xf32>
        scf.yield %13 : vector<64xf32>
      }
      %4 = arith.addi %2, %c128 : index
      %5 = vector.maskedload %arg0[%4], %1, %0 : memref<450xf32>, vector<64xi1>, vector<64xf32> into vector<64xf32>
      %6 = arith.addf %3, %5 : vector<64xf32>
      %7 = arith.select %1, %6, %3 : vector<64xi1>, vector<64xf32>
      %8 = vector.reduction <add>, %7 fastmath<reassoc> : vector<64xf32> into f32
      %9 = arith.divf %cst, %8 : f32
      memref.store %9, %arg1[%arg2] : memref<3xf32>
      scf.reduce
    } {rt.group = [1], rt.team = 64 : i64}
    return
  }
  func.func private @y_4(%arg0: memref<3xf32>, %arg1: memref<450xf32>, %arg2: memref<450xf32>) {
    %c3 = arith.constant 3 : index
    %c38 = arith.constant 38 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c150 = arith.constant 150 : index
    %c4 = arith.constant 4 : index
    %c-4 = arith.constant -4 : index
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<4xf32>
    scf.parallel (%arg3, %arg4) = (%c0, %c0) to (%c3, %c38) step (%c1, %c1) {
      %1 = memref.load %arg0[%arg3] : memref<3xf32>
      %2 = arith.muli %arg3, %c150 : index
      %3 = arith.muli %arg4, %c4 : index
      %4 = arith.addi %2, %3 : index
      %5 = arith.muli %arg4, %c-4 : index
      %6 = arith.addi %5, %c150 : index
      %7 = vector.create_mask %6 : vector<4xi1>
      %8 = vector.maskedload %arg1[%4], %7, %0 : memref<450xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
      %9 = vector.broadcast %1 : f32 to vector<4xf32>
      %10 = arith.mulf %8, %9 : vector<4xf32>
      vector.maskedstore %arg2[%4], %7, %10 : memref<450xf32>, vector<4xi1>, vector<4xf32>
      scf.reduce
    } {rt.group = [3, 38]}
    return
  }
  func.func private @p_5(%arg0: memref<45xf32>, %arg1: memref<63xf32>, %arg2: memref<35xf32>) {
    %c5 = arith.constant 5 : index
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<4xf32>
    %c9 = arith.constant 9 : index
    %c4 = arith.constant 4 : index
    %c7 = arith.constant 7 : index
    %c-4 = arith.constant -4 : index
    scf.parallel (%arg3, %arg4) = (%c0, %c0) to (%c5, %c2) step (%c1, %c1) {
      %1 = arith.muli %arg3, %c9 : index
      %2 = arith.muli %arg4, %c4 : index
      %3 = arith.muli %arg4, %c-4 : index
      %4 = arith.addi %3, %c7 : index
      %5 = vector.create_mask %4 : vector<4xi1>
      %6 = scf.for %arg5 = %c0 to %c9 step %c1 iter_args(%arg6 = %0) -> (vector<4xf32>) {
        %9 = arith.addi %1, %arg5 : index
        %10 = memref.load %arg0[%9] : memref<45xf32>
        %11 = arith.muli %arg5, %c7 : index
        %12 = arith.addi %2, %11 : index
        %13 = vector.maskedload %arg1[%12], %5, %0 : memref<63xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %14 = vector.broadcast %10 : f32 to vector<4xf32>
        %15 = vector.fma %14, %13, %arg6 : vector<4xf32>
        scf.yield %15 : vector<4xf32>
      }
      %7 = arith.muli %arg3, %c7 : index
      %8 = arith.addi %7, %2 : index
      vector.maskedstore %arg2[%8], %5, %6 : memref<35xf32>, vector<4xi1>, vector<4xf32>
      scf.reduce
    } {rt.group = [5, 2]}
    return
  }
  func.func @main(%x: memref<3x150xf32> {rt.dtype = "f32"}, %a: memref<5x9xf32> {rt.dtype = "f32"}, %b: memref<9x7xf32> {rt.dtype = "f32"}) -> (memref<3x150xf32> {rt.dtype = "f32"}, memref<5x7xf32> {rt.dtype = "f32"}) {
    %0 = memref.reinterpret_cast %x to offset: [0], sizes: [450], strides: [1] : memref<3x150xf32> to memref<450xf32>
    %1 = memref.reinterpret_cast %a to offset: [0], sizes: [45], strides: [1] : memref<5x9xf32> to memref<45xf32>
    %2 = memref.reinterpret_cast %b to offset: [0], sizes: [63], strides: [1] : memref<9x7xf32> to memref<63xf32>
    %3 = memref.alloc() {alignment = 64 : i64} : memref<3x1xf32>
    %4 = memref.reinterpret_cast %3 to offset: [0], sizes: [3], strides: [1] : memref<3x1xf32> to memref<3xf32>
    call @kernel_1(%0, %4) {rt.flops = 450 : i64} : (memref<450xf32>, memref<3xf32>) -> ()
    %5 = memref.alloc() {alignment = 64 : i64} : memref<3x150xf32>
    %6 = memref.reinterpret_cast %5 to offset: [0], sizes: [450], strides: [1] : memref<3x150xf32> to memref<450xf32>
    call @kernel_2(%0, %4, %6) {rt.flops = 900 : i64} : (memref<450xf32>, memref<3xf32>, memref<450xf32>) -> ()
    memref.dealloc %3 : memref<3x1xf32>
    %7 = memref.alloc() {alignment = 64 : i64} : memref<3x1xf32>
    %8 = memref.reinterpret_cast %7 to offset: [0], sizes: [3], strides: [1] : memref<3x1xf32> to memref<3xf32>
    call @kernel_3(%6, %8) {rt.flops = 450 : i64} : (memref<450xf32>, memref<3xf32>) -> ()
    %9 = memref.alloc() {alignment = 64 : i64} : memref<3x150xf32>
    %y = memref.reinterpret_cast %9 to offset: [0], sizes: [450], strides: [1] : memref<3x150xf32> to memref<450xf32>
    call @y_4(%8, %6, %y) {rt.flops = 450 : i64, rt.node = "y"} : (memref<3xf32>, memref<450xf32>, memref<450xf32>) -> ()
    memref.dealloc %5 : memref<3x150xf32>
    memref.dealloc %7 : memref<3x1xf32>
    %10 = memref.alloc() {alignment = 64 : i64} : memref<5x7xf32>
    %p = memref.reinterpret_cast %10 to offset: [0], sizes: [35], strides: [1] : memref<5x7xf32> to memref<35xf32>
    call @p_5(%1, %2, %p) {rt.flops = 630 : i64, rt.node = "p"} : (memref<45xf32>, memref<63xf32>, memref<35xf32>) -> ()
    return %9, %10 : memref<3x150xf32>, memref<5x7xf32>
  }
}
