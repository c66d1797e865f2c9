module attributes {rt.target = "x86-64"} {
  memref.global "private" constant @w_1 : memref<24xf32> = dense_resource<packed> {alignment = 64 : i64}
  func.func private @conv_2(%arg0: memref<?xf32>, %arg1: memref<24xf32>, %arg2: memref<?xf32>, %arg3: index) {
    %c0 = arith.constant 0 : index
    %c7 = arith.constant 7 : index
    %0 = arith.addi %arg3, %c7 : index
    %c8 = arith.constant 8 : index
    %1 = arith.floordivsi %0, %c8 : index
    %c2 = arith.constant 2 : index
    %2 = arith.muli %c2, %1 : index
    %c1 = arith.constant 1 : index
    scf.parallel (%arg4) = (%c0) to (%2) step (%c1) {
      %c2_0 = arith.constant 2 : index
      %3 = arith.floordivsi %arg4, %c2_0 : index
      %c-2 = arith.constant -2 : index
      %4 = arith.muli %c-2, %3 : index
      %5 = arith.addi %arg4, %4 : index
      %c-8 = arith.constant -8 : index
      %6 = arith.muli %c-8, %3 : index
      %c8_1 = arith.constant 8 : index
      %7 = arith.muli %c8_1, %3 : index
      %8 = arith.addi %7, %c8_1 : index
      %9 = arith.minsi %8, %arg3 : index
      %10 = arith.minsi %arg3, %9 : index
      %11 = arith.addi %6, %10 : index
      %c0_2 = arith.constant 0 : index
      %12 = arith.maxsi %11, %c0_2 : index
      %13 = arith.floordivsi %12, %c8_1 : index
      %c1_3 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %14 = arith.muli %c3, %5 : index
      %15 = arith.addi %14, %c3 : index
      %c5 = arith.constant 5 : index
      %16 = arith.minsi %15, %c5 : index
      %cst = arith.constant 0.000000e+00 : f32
      %17 = vector.broadcast %cst : f32 to vector<4xf32>
      %c-1 = arith.constant -1 : index
      %c6 = arith.constant 6 : index
      %c10 = arith.constant 10 : index
      %c12 = arith.constant 12 : index
      %c-36 = arith.constant -36 : index
      %c24 = arith.constant 24 : index
      %c4 = arith.constant 4 : index
      %c9 = arith.constant 9 : index
      %c19 = arith.constant 19 : index
      %c29 = arith.constant 29 : index
      %c39 = arith.constant 39 : index
      %c49 = arith.constant 49 : index
      %c59 = arith.constant 59 : index
      %c69 = arith.constant 69 : index
      %c20 = arith.constant 20 : index
      %c40 = arith.constant 40 : index
      %c60 = arith.constant 60 : index
      %c80 = arith.constant 80 : index
      %c100 = arith.constant 100 : index
      %c120 = arith.constant 120 : index
      %c140 = arith.constant 140 : index
      scf.for %arg5 = %c0_2 to %13 step %c1_3 {
        %27 = arith.muli %arg5, %c8_1 : index
        %28 = arith.addi %7, %27 : index
        %29 = arith.muli %28, %c10 : index
        %30 = arith.muli %28, %c20 : index
        scf.for %arg6 = %14 to %16 step %c1_3 {
          %31 = arith.muli %arg6, %c-1 : index
          %32 = arith.addi %31, %c1_3 : index
          %33 = arith.maxsi %32, %c0_2 : index
          %34 = arith.addi %31, %c6 : index
          %35 = arith.minsi %34, %c3 : index
          %36 = arith.addi %29, %arg6 : index
          %37 = arith.muli %arg6, %c12 : index
          %38 = arith.floordivsi %arg6, %c3 : index
          %39 = arith.muli %38, %c-36 : index
          %40 = arith.addi %37, %39 : index
          %41:8 = scf.for %arg7 = %c0_2 to %c2_0 step %c1_3 iter_args(%arg8 = %17, %arg9 = %17, %arg10 = %17, %arg11 = %17, %arg12 = %17, %arg13 = %17, %arg14 = %17, %arg15 = %17) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
            %67 = arith.muli %arg7, %c5 : index
            %68 = arith.addi %36, %67 : index
            %69 = arith.muli %arg7, %c6 : index
            %70 = arith.addi %40, %69 : index
            %71 = arith.muli %arg7, %c12 : index
            %72:8 = scf.for %arg16 = %33 to %35 step %c1_3 iter_args(%arg17 = %arg8, %arg18 = %arg9, %arg19 = %arg10, %arg20 = %arg11, %arg21 = %arg12, %arg22 = %arg13, %arg23 = %arg14, %arg24 = %arg15) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
              %73 = arith.addi %68, %arg16 : index
              %74 = arith.addi %73, %c-1 : index
              %75 = memref.load %arg0[%74] : memref<?xf32>
              %76 = arith.muli %arg16, %c2_0 : index
              %77 = arith.addi %70, %76 : index
              %78 = arith.addi %77, %c24 : index
              memref.prefetch %arg1[%78], read, locality<2>, data : memref<24xf32>
              %79 = arith.muli %arg16, %c4 : index
              %80 = arith.addi %71, %79 : index
              %81 = vector.load %arg1[%80] : memref<24xf32>, vector<4xf32>
              %82 = vector.broadcast %75 : f32 to vector<4xf32>
              %83 = vector.fma %82, %81, %arg17 : vector<4xf32>
              %84 = arith.addi %73, %c9 : index
              %85 = memref.load %arg0[%84] : memref<?xf32>
              %86 = vector.broadcast %85 : f32 to vector<4xf32>
              %87 = vector.fma %86, %81, %arg18 : vector<4xf32>
              %88 = arith.addi %73, %c19 : index
              %89 = memref.load %arg0[%88] : memref<?xf32>
              %90 = vector.broadcast %89 : f32 to vector<4xf32>
              %91 = vector.fma %90, %81, %arg19 : vector<4xf32>
              %92 = arith.addi %73, %c29 : index
              %93 = memref.load %arg0[%92] : memref<?xf32>
              %94 = vector.broadcast %93 : f32 to vector<4xf32>
              %95 = vector.fma %94, %81, %arg20 : vector<4xf32>
              %96 = arith.addi %73, %c39 : index
              %97 = memref.load %arg0[%96] : memref<?xf32>
              %98 = vector.broadcast %97 : f32 to vector<4xf32>
              %99 = vector.fma %98, %81, %arg21 : vector<4xf32>
              %100 = arith.addi %73, %c49 : index
              %101 = memref.load %arg0[%100] : memref<?xf32>
              %102 = vector.broadcast %101 : f32 to vector<4xf32>
              %103 = vector.fma %102, %81, %arg22 : vector<4xf32>
              %104 = arith.addi %73, %c59 : index
              %105 = memref.load %arg0[%104] : memref<?xf32>
              %106 = vector.broadcast %105 : f32 to vector<4xf32>
              %107 = vector.fma %106, %81, %arg23 : vector<4xf32>
              %108 = arith.addi %73, %c69 : index
              %109 = memref.load %arg0[%108] : memref<?xf32>
              %110 = vector.broadcast %109 : f32 to vector<4xf32>
              %111 = vector.fma %110, %81, %arg24 : vector<4xf32>
              scf.yield %83, %87, %91, %95, %99, %103, %107, %111 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
            }
            scf.yield %72#0, %72#1, %72#2, %72#3, %72#4, %72#5, %72#6, %72#7 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
          }
          %42 = arith.cmpf olt, %41#0, %17 : vector<4xf32>
          %43 = arith.select %42, %17, %41#0 : vector<4xi1>, vector<4xf32>
          %44 = arith.muli %arg6, %c4 : index
          %45 = arith.addi %30, %44 : index
          vector.store %43, %arg2[%45] : memref<?xf32>, vector<4xf32>
          %46 = arith.cmpf olt, %41#1, %17 : vector<4xf32>
          %47 = arith.select %46, %17, %41#1 : vector<4xi1>, vector<4xf32>
          %48 = arith.addi %45, %c20 : index
          vector.store %47, %arg2[%48] : memref<?xf32>, vector<4xf32>
          %49 = arith.cmpf olt, %41#2, %17 : vector<4xf32>
          %50 = arith.select %49, %17, %41#2 : vector<4xi1>, vector<4xf32>
          %51 = arith.addi %45, %c40 : index
          vector.store %50, %arg2[%51] : memref<?xf32>, vector<4xf32>
          %52 = arith.cmpf olt, %41#3, %17 : vector<4xf32>
          %53 = arith.select %52, %17, %41#3 : vector<4xi1>, vector<4xf32>
          %54 = arith.addi %45, %c60 : index
          vector.store %53, %arg2[%54] : memref<?xf32>, vector<4xf32>
          %55 = arith.cmpf olt, %41#4, %17 : vector<4xf32>
          %56 = arith.select %55, %17, %41#4 : vector<4xi1>, vector<4xf32>
          %57 = arith.addi %45, %c80 : index
          vector.store %56, %arg2[%57] : memref<?xf32>, vector<4xf32>
          %58 = arith.cmpf olt, %41#5, %17 : vector<4xf32>
          %59 = arith.select %58, %17, %41#5 : vector<4xi1>, vector<4xf32>
          %60 = arith.addi %45, %c100 : index
          vector.store %59, %arg2[%60] : memref<?xf32>, vector<4xf32>
          %61 = arith.cmpf olt, %41#6, %17 : vector<4xf32>
          %62 = arith.select %61, %17, %41#6 : vector<4xi1>, vector<4xf32>
          %63 = arith.addi %45, %c120 : index
          vector.store %62, %arg2[%63] : memref<?xf32>, vector<4xf32>
          %64 = arith.cmpf olt, %41#7, %17 : vector<4xf32>
          %65 = arith.select %64, %17, %41#7 : vector<4xi1>, vector<4xf32>
          %66 = arith.addi %45, %c140 : index
          vector.store %65, %arg2[%66] : memref<?xf32>, vector<4xf32>
        }
      }
      %18 = arith.muli %c8_1, %13 : index
      %19 = arith.addi %7, %18 : index
      %20 = arith.muli %c-1, %19 : index
      %21 = arith.addi %20, %10 : index
      %22 = arith.maxsi %21, %c0_2 : index
      %23 = arith.floordivsi %22, %c2_0 : index
      scf.for %arg5 = %c0_2 to %23 step %c1_3 {
        %27 = arith.muli %arg5, %c2_0 : index
        %28 = arith.addi %19, %27 : index
        %29 = arith.muli %28, %c10 : index
        %30 = arith.muli %28, %c20 : index
        scf.for %arg6 = %14 to %16 step %c1_3 {
          %31 = arith.muli %arg6, %c-1 : index
          %32 = arith.addi %31, %c1_3 : index
          %33 = arith.maxsi %32, %c0_2 : index
          %34 = arith.addi %31, %c6 : index
          %35 = arith.minsi %34, %c3 : index
          %36 = arith.addi %29, %arg6 : index
          %37 = arith.muli %arg6, %c12 : index
          %38 = arith.floordivsi %arg6, %c3 : index
          %39 = arith.muli %38, %c-36 : index
          %40 = arith.addi %37, %39 : index
          %41:2 = scf.for %arg7 = %c0_2 to %c2_0 step %c1_3 iter_args(%arg8 = %17, %arg9 = %17) -> (vector<4xf32>, vector<4xf32>) {
            %49 = arith.muli %arg7, %c5 : index
            %50 = arith.addi %36, %49 : index
            %51 = arith.muli %arg7, %c6 : index
            %52 = arith.addi %40, %51 : index
            %53 = arith.muli %arg7, %c12 : index
            %54:2 = scf.for %arg10 = %33 to %35 step %c1_3 iter_args(%arg11 = %arg8, %arg12 = %arg9) -> (vector<4xf32>, vector<4xf32>) {
              %55 = arith.addi %50, %arg10 : index
              %56 = arith.addi %55, %c-1 : index
              %57 = memref.load %arg0[%56] : memref<?xf32>
              %58 = arith.muli %arg10, %c2_0 : index
              %59 = arith.addi %52, %58 : index
              %60 = arith.addi %59, %c24 : index
              memref.prefetch %arg1[%60], read, locality<2>, data : memref<24xf32>
              %61 = arith.muli %arg10, %c4 : index
              %62 = arith.addi %53, %61 : index
              %63 = vector.load %arg1[%62] : memref<24xf32>, vector<4xf32>
              %64 = vector.broadcast %57 : f32 to vector<4xf32>
              %65 = vector.fma %64, %63, %arg11 : vector<4xf32>
              %66 = arith.addi %55, %c9 : index
              %67 = memref.load %arg0[%66] : memref<?xf32>
              %68 = vector.broadcast %67 : f32 to vector<4xf32>
              %69 = vector.fma %68, %63, %arg12 : vector<4xf32>
              scf.yield %65, %69 : vector<4xf32>, vector<4xf32>
            }
            scf.yield %54#0, %54#1 : vector<4xf32>, vector<4xf32>
          }
          %42 = arith.cmpf olt, %41#0, %17 : vector<4xf32>
          %43 = arith.select %42, %17, %41#0 : vector<4xi1>, vector<4xf32>
          %44 = arith.muli %arg6, %c4 : index
          %45 = arith.addi %30, %44 : index
          vector.store %43, %arg2[%45] : memref<?xf32>, vector<4xf32>
          %46 = arith.cmpf olt, %41#1, %17 : vector<4xf32>
          %47 = arith.select %46, %17, %41#1 : vector<4xi1>, vector<4xf32>
          %48 = arith.addi %45, %c20 : index
          vector.store %47, %arg2[%48] : memref<?xf32>, vector<4xf32>
        }
      }
      %24 = arith.muli %c2_0, %23 : index
      %25 = arith.addi %19, %24 : index
      %26 = arith.maxsi %25, %c0_2 : index
      scf.for %arg5 = %26 to %10 step %c1_3 {
        %27 = arith.muli %arg5, %c10 : index
        %28 = arith.muli %arg5, %c20 : index
        scf.for %arg6 = %14 to %16 step %c1_3 {
          %29 = arith.muli %arg6, %c-1 : index
          %30 = arith.addi %29, %c1_3 : index
          %31 = arith.maxsi %30, %c0_2 : index
          %32 = arith.addi %29, %c6 : index
          %33 = arith.minsi %32, %c3 : index
          %34 = arith.addi %27, %arg6 : index
          %35 = arith.muli %arg6, %c12 : index
          %36 = arith.floordivsi %arg6, %c3 : index
          %37 = arith.muli %36, %c-36 : index
          %38 = arith.addi %35, %37 : index
          %39 = scf.for %arg7 = %c0_2 to %c2_0 step %c1_3 iter_args(%arg8 = %17) -> (vector<4xf32>) {
            %44 = arith.muli %arg7, %c5 : index
            %45 = arith.addi %34, %44 : index
            %46 = arith.muli %arg7, %c6 : index
            %47 = arith.addi %38, %46 : index
            %48 = arith.muli %arg7, %c12 : index
            %49 = scf.for %arg9 = %31 to %33 step %c1_3 iter_args(%arg10 = %arg8) -> (vector<4xf32>) {
              %50 = arith.addi %45, %arg9 : index
              %51 = arith.addi %50, %c-1 : index
              %52 = memref.load %arg0[%51] : memref<?xf32>
              %53 = arith.muli %arg9, %c2_0 : index
              %54 = arith.addi %47, %53 : index
              %55 = arith.addi %54, %c24 : index
              memref.prefetch %arg1[%55], read, locality<2>, data : memref<24xf32>
              %56 = arith.muli %arg9, %c4 : index
              %57 = arith.addi %48, %56 : index
              %58 = vector.load %arg1[%57] : memref<24xf32>, vector<4xf32>
              %59 = vector.broadcast %52 : f32 to vector<4xf32>
              %60 = vector.fma %59, %58, %arg10 : vector<4xf32>
              scf.yield %60 : vector<4xf32>
            }
            scf.yield %49 : vector<4xf32>
          }
          %40 = arith.cmpf olt, %39, %17 : vector<4xf32>
          %41 = arith.select %40, %17, %39 : vector<4xi1>, vector<4xf32>
          %42 = arith.muli %arg6, %c4 : index
          %43 = arith.addi %28, %42 : index
          vector.store %41, %arg2[%43] : memref<?xf32>, vector<4xf32>
        }
      }
      scf.reduce
    }
    return
  }
  func.func private @mean_3(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: index) {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %0 = arith.addi %arg2, %c63 : index
    %c64 = arith.constant 64 : index
    %1 = arith.floordivsi %0, %c64 : index
    %c1 = arith.constant 1 : index
    scf.parallel (%arg3) = (%c0) to (%1) step (%c1) {
      %c-64 = arith.constant -64 : index
      %2 = arith.muli %c-64, %arg3 : index
      %c64_0 = arith.constant 64 : index
      %3 = arith.muli %c64_0, %arg3 : index
      %4 = arith.addi %3, %c64_0 : index
      %5 = arith.minsi %4, %arg2 : index
      %6 = arith.minsi %arg2, %5 : index
      %7 = arith.addi %2, %6 : index
      %c0_1 = arith.constant 0 : index
      %8 = arith.maxsi %7, %c0_1 : index
      %c8 = arith.constant 8 : index
      %9 = arith.floordivsi %8, %c8 : index
      %c1_2 = arith.constant 1 : index
      %cst = arith.constant 0.000000e+00 : f32
      %10 = vector.broadcast %cst : f32 to vector<4xf32>
      %c5 = arith.constant 5 : index
      %c20 = arith.constant 20 : index
      %c4 = arith.constant 4 : index
      %c40 = arith.constant 40 : index
      %c60 = arith.constant 60 : index
      %c80 = arith.constant 80 : index
      %c100 = arith.constant 100 : index
      %c120 = arith.constant 120 : index
      %c140 = arith.constant 140 : index
      %c5_i64 = arith.constant 5 : i64
      %11 = arith.sitofp %c5_i64 : i64 to f32
      %12 = vector.broadcast %11 : f32 to vector<4xf32>
      %c12 = arith.constant 12 : index
      %c16 = arith.constant 16 : index
      %c24 = arith.constant 24 : index
      %c28 = arith.constant 28 : index
      scf.for %arg4 = %c0_1 to %9 step %c1_2 {
        %22 = arith.muli %arg4, %c8 : index
        %23 = arith.addi %3, %22 : index
        %24 = arith.muli %23, %c20 : index
        %25:8 = scf.for %arg5 = %c0_1 to %c5 step %c1_2 iter_args(%arg6 = %10, %arg7 = %10, %arg8 = %10, %arg9 = %10, %arg10 = %10, %arg11 = %10, %arg12 = %10, %arg13 = %10) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %42 = arith.muli %arg5, %c4 : index
          %43 = arith.addi %24, %42 : index
          %44 = vector.load %arg0[%43] : memref<?xf32>, vector<4xf32>
          %45 = arith.addf %arg6, %44 : vector<4xf32>
          %46 = arith.addi %43, %c20 : index
          %47 = vector.load %arg0[%46] : memref<?xf32>, vector<4xf32>
          %48 = arith.addf %arg7, %47 : vector<4xf32>
          %49 = arith.addi %43, %c40 : index
          %50 = vector.load %arg0[%49] : memref<?xf32>, vector<4xf32>
          %51 = arith.addf %arg8, %50 : vector<4xf32>
          %52 = arith.addi %43, %c60 : index
          %53 = vector.load %arg0[%52] : memref<?xf32>, vector<4xf32>
          %54 = arith.addf %arg9, %53 : vector<4xf32>
          %55 = arith.addi %43, %c80 : index
          %56 = vector.load %arg0[%55] : memref<?xf32>, vector<4xf32>
          %57 = arith.addf %arg10, %56 : vector<4xf32>
          %58 = arith.addi %43, %c100 : index
          %59 = vector.load %arg0[%58] : memref<?xf32>, vector<4xf32>
          %60 = arith.addf %arg11, %59 : vector<4xf32>
          %61 = arith.addi %43, %c120 : index
          %62 = vector.load %arg0[%61] : memref<?xf32>, vector<4xf32>
          %63 = arith.addf %arg12, %62 : vector<4xf32>
          %64 = arith.addi %43, %c140 : index
          %65 = vector.load %arg0[%64] : memref<?xf32>, vector<4xf32>
          %66 = arith.addf %arg13, %65 : vector<4xf32>
          scf.yield %45, %48, %51, %54, %57, %60, %63, %66 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %26 = arith.divf %25#0, %12 : vector<4xf32>
        %27 = arith.muli %23, %c4 : index
        vector.store %26, %arg1[%27] : memref<?xf32>, vector<4xf32>
        %28 = arith.divf %25#1, %12 : vector<4xf32>
        %29 = arith.addi %27, %c4 : index
        vector.store %28, %arg1[%29] : memref<?xf32>, vector<4xf32>
        %30 = arith.divf %25#2, %12 : vector<4xf32>
        %31 = arith.addi %27, %c8 : index
        vector.store %30, %arg1[%31] : memref<?xf32>, vector<4xf32>
        %32 = arith.divf %25#3, %12 : vector<4xf32>
        %33 = arith.addi %27, %c12 : index
        vector.store %32, %arg1[%33] : memref<?xf32>, vector<4xf32>
        %34 = arith.divf %25#4, %12 : vector<4xf32>
        %35 = arith.addi %27, %c16 : index
        vector.store %34, %arg1[%35] : memref<?xf32>, vector<4xf32>
        %36 = arith.divf %25#5, %12 : vector<4xf32>
        %37 = arith.addi %27, %c20 : index
        vector.store %36, %arg1[%37] : memref<?xf32>, vector<4xf32>
        %38 = arith.divf %25#6, %12 : vector<4xf32>
        %39 = arith.addi %27, %c24 : index
        vector.store %38, %arg1[%39] : memref<?xf32>, vector<4xf32>
        %40 = arith.divf %25#7, %12 : vector<4xf32>
        %41 = arith.addi %27, %c28 : index
        vector.store %40, %arg1[%41] : memref<?xf32>, vector<4xf32>
      }
      %13 = arith.muli %c8, %9 : index
      %14 = arith.addi %3, %13 : index
      %c-1 = arith.constant -1 : index
      %15 = arith.muli %c-1, %14 : index
      %16 = arith.addi %15, %6 : index
      %17 = arith.maxsi %16, %c0_1 : index
      %c2 = arith.constant 2 : index
      %18 = arith.floordivsi %17, %c2 : index
      scf.for %arg4 = %c0_1 to %18 step %c1_2 {
        %22 = arith.muli %arg4, %c2 : index
        %23 = arith.addi %14, %22 : index
        %24 = arith.muli %23, %c20 : index
        %25:2 = scf.for %arg5 = %c0_1 to %c5 step %c1_2 iter_args(%arg6 = %10, %arg7 = %10) -> (vector<4xf32>, vector<4xf32>) {
          %30 = arith.muli %arg5, %c4 : index
          %31 = arith.addi %24, %30 : index
          %32 = vector.load %arg0[%31] : memref<?xf32>, vector<4xf32>
          %33 = arith.addf %arg6, %32 : vector<4xf32>
          %34 = arith.addi %31, %c20 : index
          %35 = vector.load %arg0[%34] : memref<?xf32>, vector<4xf32>
          %36 = arith.addf %arg7, %35 : vector<4xf32>
          scf.yield %33, %36 : vector<4xf32>, vector<4xf32>
        }
        %26 = arith.divf %25#0, %12 : vector<4xf32>
        %27 = arith.muli %23, %c4 : index
        vector.store %26, %arg1[%27] : memref<?xf32>, vector<4xf32>
        %28 = arith.divf %25#1, %12 : vector<4xf32>
        %29 = arith.addi %27, %c4 : index
        vector.store %28, %arg1[%29] : memref<?xf32>, vector<4xf32>
      }
      %19 = arith.muli %c2, %18 : index
      %20 = arith.addi %14, %19 : index
      %21 = arith.maxsi %20, %c0_1 : index
      scf.for %arg4 = %21 to %6 step %c1_2 {
        %22 = arith.muli %arg4, %c20 : index
        %23 = scf.for %arg5 = %c0_1 to %c5 step %c1_2 iter_args(%arg6 = %10) -> (vector<4xf32>) {
          %26 = arith.muli %arg5, %c4 : index
          %27 = arith.addi %22, %26 : index
          %28 = vector.load %arg0[%27] : memref<?xf32>, vector<4xf32>
          %29 = arith.addf %arg6, %28 : vector<4xf32>
          scf.yield %29 : vector<4xf32>
        }
        %24 = arith.divf %23, %12 : vector<4xf32>
        %25 = arith.muli %arg4, %c4 : index
        vector.store %24, %arg1[%25] : memref<?xf32>, vector<4xf32>
      }
      scf.reduce
    }
    return
  }
  func.func private @y_4(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: index) {
    %c0 = arith.constant 0 : index
    %c59 = arith.constant 59 : index
    %0 = arith.addi %arg2, %c59 : index
    %c60 = arith.constant 60 : index
    %1 = arith.floordivsi %0, %c60 : index
    %c1 = arith.constant 1 : index
    scf.parallel (%arg3) = (%c0) to (%1) step (%c1) {
      %c3 = arith.constant 3 : index
      %2 = arith.muli %c3, %arg3 : index
      %3 = arith.addi %2, %c3 : index
      %c20 = arith.constant 20 : index
      %4 = arith.floordivsi %arg2, %c20 : index
      %c19 = arith.constant 19 : index
      %5 = arith.addi %arg2, %c19 : index
      %6 = arith.floordivsi %5, %c20 : index
      %7 = arith.minsi %4, %6 : index
      %8 = arith.minsi %3, %7 : index
      %c1_0 = arith.constant 1 : index
      %cst = arith.constant 0xFF800000 : f32
      %9 = vector.broadcast %cst : f32 to vector<4xf32>
      %c0_1 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %c80 = arith.constant 80 : index
      %c8 = arith.constant 8 : index
      %c9 = arith.constant 9 : index
      %c16 = arith.constant 16 : index
      %c24 = arith.constant 24 : index
      %c25 = arith.constant 25 : index
      %c32 = arith.constant 32 : index
      %c36 = arith.constant 36 : index
      %c40 = arith.constant 40 : index
      %c41 = arith.constant 41 : index
      %c48 = arith.constant 48 : index
      %c52 = arith.constant 52 : index
      %c56 = arith.constant 56 : index
      %c57 = arith.constant 57 : index
      %c64 = arith.constant 64 : index
      %c68 = arith.constant 68 : index
      %c72 = arith.constant 72 : index
      %c73 = arith.constant 73 : index
      %c12 = arith.constant 12 : index
      scf.for %arg4 = %2 to %8 step %c1_0 {
        %16 = arith.muli %arg4, %c80 : index
        %17:5 = scf.for %arg5 = %c0_1 to %c4 step %c1_0 iter_args(%arg6 = %9, %arg7 = %9, %arg8 = %9, %arg9 = %9, %arg10 = %9) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %23 = arith.addi %16, %arg5 : index
          %24 = vector.load %arg0[%23] : memref<?xf32>, vector<4xf32>
          %25 = vector.shuffle %24, %24 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %26 = arith.addi %23, %c4 : index
          %27 = vector.load %arg0[%26] : memref<?xf32>, vector<4xf32>
          %28 = vector.shuffle %25, %27 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %29 = arith.addi %23, %c8 : index
          %30 = vector.load %arg0[%29] : memref<?xf32>, vector<4xf32>
          %31 = vector.shuffle %28, %30 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %32 = arith.addi %23, %c9 : index
          %33 = vector.load %arg0[%32] : memref<?xf32>, vector<4xf32>
          %34 = vector.shuffle %31, %33 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %35 = arith.maximumf %arg6, %34 fastmath<nsz> : vector<4xf32>
          %36 = arith.addi %23, %c16 : index
          %37 = vector.load %arg0[%36] : memref<?xf32>, vector<4xf32>
          %38 = vector.shuffle %37, %37 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %39 = arith.addi %23, %c20 : index
          %40 = vector.load %arg0[%39] : memref<?xf32>, vector<4xf32>
          %41 = vector.shuffle %38, %40 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %42 = arith.addi %23, %c24 : index
          %43 = vector.load %arg0[%42] : memref<?xf32>, vector<4xf32>
          %44 = vector.shuffle %41, %43 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %45 = arith.addi %23, %c25 : index
          %46 = vector.load %arg0[%45] : memref<?xf32>, vector<4xf32>
          %47 = vector.shuffle %44, %46 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %48 = arith.maximumf %arg7, %47 fastmath<nsz> : vector<4xf32>
          %49 = arith.addi %23, %c32 : index
          %50 = vector.load %arg0[%49] : memref<?xf32>, vector<4xf32>
          %51 = vector.shuffle %50, %50 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %52 = arith.addi %23, %c36 : index
          %53 = vector.load %arg0[%52] : memref<?xf32>, vector<4xf32>
          %54 = vector.shuffle %51, %53 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %55 = arith.addi %23, %c40 : index
          %56 = vector.load %arg0[%55] : memref<?xf32>, vector<4xf32>
          %57 = vector.shuffle %54, %56 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %58 = arith.addi %23, %c41 : index
          %59 = vector.load %arg0[%58] : memref<?xf32>, vector<4xf32>
          %60 = vector.shuffle %57, %59 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %61 = arith.maximumf %arg8, %60 fastmath<nsz> : vector<4xf32>
          %62 = arith.addi %23, %c48 : index
          %63 = vector.load %arg0[%62] : memref<?xf32>, vector<4xf32>
          %64 = vector.shuffle %63, %63 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %65 = arith.addi %23, %c52 : index
          %66 = vector.load %arg0[%65] : memref<?xf32>, vector<4xf32>
          %67 = vector.shuffle %64, %66 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %68 = arith.addi %23, %c56 : index
          %69 = vector.load %arg0[%68] : memref<?xf32>, vector<4xf32>
          %70 = vector.shuffle %67, %69 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %71 = arith.addi %23, %c57 : index
          %72 = vector.load %arg0[%71] : memref<?xf32>, vector<4xf32>
          %73 = vector.shuffle %70, %72 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %74 = arith.maximumf %arg9, %73 fastmath<nsz> : vector<4xf32>
          %75 = arith.addi %23, %c64 : index
          %76 = vector.load %arg0[%75] : memref<?xf32>, vector<4xf32>
          %77 = vector.shuffle %76, %76 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %78 = arith.addi %23, %c68 : index
          %79 = vector.load %arg0[%78] : memref<?xf32>, vector<4xf32>
          %80 = vector.shuffle %77, %79 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %81 = arith.addi %23, %c72 : index
          %82 = vector.load %arg0[%81] : memref<?xf32>, vector<4xf32>
          %83 = vector.shuffle %80, %82 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %84 = arith.addi %23, %c73 : index
          %85 = vector.load %arg0[%84] : memref<?xf32>, vector<4xf32>
          %86 = vector.shuffle %83, %85 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %87 = arith.maximumf %arg10, %86 fastmath<nsz> : vector<4xf32>
          scf.yield %35, %48, %61, %74, %87 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %18 = arith.muli %arg4, %c20 : index
        vector.store %17#0, %arg1[%18] : memref<?xf32>, vector<4xf32>
        %19 = arith.addi %18, %c4 : index
        vector.store %17#1, %arg1[%19] : memref<?xf32>, vector<4xf32>
        %20 = arith.addi %18, %c8 : index
        vector.store %17#2, %arg1[%20] : memref<?xf32>, vector<4xf32>
        %21 = arith.addi %18, %c12 : index
        vector.store %17#3, %arg1[%21] : memref<?xf32>, vector<4xf32>
        %22 = arith.addi %18, %c16 : index
        vector.store %17#4, %arg1[%22] : memref<?xf32>, vector<4xf32>
      }
      %10 = arith.maxsi %2, %7 : index
      %11 = arith.minsi %3, %6 : index
      %12 = vector.step : vector<4xindex>
      %13 = vector.broadcast %c4 : index to vector<4xindex>
      %14 = arith.muli %13, %12 : vector<4xindex>
      %c-20 = arith.constant -20 : index
      %cst_2 = arith.constant 0.000000e+00 : f32
      %15 = vector.broadcast %cst_2 : f32 to vector<4xf32>
      %c-4 = arith.constant -4 : index
      %c-8 = arith.constant -8 : index
      %c-12 = arith.constant -12 : index
      %c-16 = arith.constant -16 : index
      scf.for %arg4 = %10 to %11 step %c1_0 {
        %16 = arith.muli %arg4, %c80 : index
        %17 = arith.muli %arg4, %c-20 : index
        %18 = arith.addi %arg2, %17 : index
        %19 = vector.create_mask %18 : vector<4xi1>
        %20 = arith.addi %18, %c-4 : index
        %21 = vector.create_mask %20 : vector<4xi1>
        %22 = arith.addi %18, %c-8 : index
        %23 = vector.create_mask %22 : vector<4xi1>
        %24 = arith.addi %18, %c-12 : index
        %25 = vector.create_mask %24 : vector<4xi1>
        %26 = arith.addi %18, %c-16 : index
        %27 = vector.create_mask %26 : vector<4xi1>
        %28:5 = scf.for %arg5 = %c0_1 to %c4 step %c1_0 iter_args(%arg6 = %9, %arg7 = %9, %arg8 = %9, %arg9 = %9, %arg10 = %9) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %34 = arith.addi %16, %arg5 : index
          %35 = vector.gather %arg0[%34] [%14], %19, %15 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %36 = arith.maximumf %arg6, %35 fastmath<nsz> : vector<4xf32>
          %37 = arith.addi %34, %c16 : index
          %38 = vector.gather %arg0[%37] [%14], %21, %15 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %39 = arith.maximumf %arg7, %38 fastmath<nsz> : vector<4xf32>
          %40 = arith.addi %34, %c32 : index
          %41 = vector.gather %arg0[%40] [%14], %23, %15 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %42 = arith.maximumf %arg8, %41 fastmath<nsz> : vector<4xf32>
          %43 = arith.addi %34, %c48 : index
          %44 = vector.gather %arg0[%43] [%14], %25, %15 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %45 = arith.maximumf %arg9, %44 fastmath<nsz> : vector<4xf32>
          %46 = arith.addi %34, %c64 : index
          %47 = vector.gather %arg0[%46] [%14], %27, %15 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %48 = arith.maximumf %arg10, %47 fastmath<nsz> : vector<4xf32>
          scf.yield %36, %39, %42, %45, %48 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %29 = arith.muli %arg4, %c20 : index
        vector.maskedstore %arg1[%29], %19, %28#0 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %30 = arith.addi %29, %c4 : index
        vector.maskedstore %arg1[%30], %21, %28#1 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %31 = arith.addi %29, %c8 : index
        vector.maskedstore %arg1[%31], %23, %28#2 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %32 = arith.addi %29, %c12 : index
        vector.maskedstore %arg1[%32], %25, %28#3 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %33 = arith.addi %29, %c16 : index
        vector.maskedstore %arg1[%33], %27, %28#4 : memref<?xf32>, vector<4xi1>, vector<4xf32>
      }
      scf.reduce
    }
    return
  }
  func.func private @y_5(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: index) {
    %c0 = arith.constant 0 : index
    %c59 = arith.constant 59 : index
    %0 = arith.addi %arg2, %c59 : index
    %c60 = arith.constant 60 : index
    %1 = arith.floordivsi %0, %c60 : index
    %c1 = arith.constant 1 : index
    scf.parallel (%arg3) = (%c0) to (%1) step (%c1) {
      %c60_0 = arith.constant 60 : index
      %2 = arith.muli %c60_0, %arg3 : index
      %3 = arith.addi %2, %c60_0 : index
      %4 = arith.minsi %3, %arg2 : index
      %c1_1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      scf.for %arg4 = %2 to %4 step %c1_1 {
        %5 = arith.muli %arg4, %c4 : index
        %6 = vector.load %arg0[%5] : memref<?xf32>, vector<4xf32>
        %7 = memref.load %arg1[%arg4] : memref<?xf32>
        %8 = vector.broadcast %7 : f32 to vector<4xf32>
        %9 = arith.subf %6, %8 : vector<4xf32>
        %10 = math.exp %9 : vector<4xf32>
        vector.store %10, %arg0[%5] : memref<?xf32>, vector<4xf32>
      }
      scf.reduce
    }
    return
  }
  func.func private @y_6(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: index) {
    %c0 = arith.constant 0 : index
    %c59 = arith.constant 59 : index
    %0 = arith.addi %arg2, %c59 : index
    %c60 = arith.constant 60 : index
    %1 = arith.floordivsi %0, %c60 : index
    %c1 = arith.constant 1 : index
    scf.parallel (%arg3) = (%c0) to (%1) step (%c1) {
      %c3 = arith.constant 3 : index
      %2 = arith.muli %c3, %arg3 : index
      %3 = arith.addi %2, %c3 : index
      %c20 = arith.constant 20 : index
      %4 = arith.floordivsi %arg2, %c20 : index
      %c19 = arith.constant 19 : index
      %5 = arith.addi %arg2, %c19 : index
      %6 = arith.floordivsi %5, %c20 : index
      %7 = arith.minsi %4, %6 : index
      %8 = arith.minsi %3, %7 : index
      %c1_0 = arith.constant 1 : index
      %cst = arith.constant 1.000000e+00 : f32
      %cst_1 = arith.constant 0.000000e+00 : f32
      %9 = vector.broadcast %cst_1 : f32 to vector<4xf32>
      %c0_2 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %c80 = arith.constant 80 : index
      %c8 = arith.constant 8 : index
      %c9 = arith.constant 9 : index
      %c16 = arith.constant 16 : index
      %c24 = arith.constant 24 : index
      %c25 = arith.constant 25 : index
      %c32 = arith.constant 32 : index
      %c36 = arith.constant 36 : index
      %c40 = arith.constant 40 : index
      %c41 = arith.constant 41 : index
      %c48 = arith.constant 48 : index
      %c52 = arith.constant 52 : index
      %c56 = arith.constant 56 : index
      %c57 = arith.constant 57 : index
      %c64 = arith.constant 64 : index
      %c68 = arith.constant 68 : index
      %c72 = arith.constant 72 : index
      %c73 = arith.constant 73 : index
      %10 = vector.broadcast %cst : f32 to vector<4xf32>
      %c12 = arith.constant 12 : index
      scf.for %arg4 = %2 to %8 step %c1_0 {
        %16 = arith.muli %arg4, %c80 : index
        %17:5 = scf.for %arg5 = %c0_2 to %c4 step %c1_0 iter_args(%arg6 = %9, %arg7 = %9, %arg8 = %9, %arg9 = %9, %arg10 = %9) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %28 = arith.addi %16, %arg5 : index
          %29 = vector.load %arg0[%28] : memref<?xf32>, vector<4xf32>
          %30 = vector.shuffle %29, %29 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %31 = arith.addi %28, %c4 : index
          %32 = vector.load %arg0[%31] : memref<?xf32>, vector<4xf32>
          %33 = vector.shuffle %30, %32 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %34 = arith.addi %28, %c8 : index
          %35 = vector.load %arg0[%34] : memref<?xf32>, vector<4xf32>
          %36 = vector.shuffle %33, %35 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %37 = arith.addi %28, %c9 : index
          %38 = vector.load %arg0[%37] : memref<?xf32>, vector<4xf32>
          %39 = vector.shuffle %36, %38 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %40 = arith.addf %arg6, %39 : vector<4xf32>
          %41 = arith.addi %28, %c16 : index
          %42 = vector.load %arg0[%41] : memref<?xf32>, vector<4xf32>
          %43 = vector.shuffle %42, %42 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %44 = arith.addi %28, %c20 : index
          %45 = vector.load %arg0[%44] : memref<?xf32>, vector<4xf32>
          %46 = vector.shuffle %43, %45 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %47 = arith.addi %28, %c24 : index
          %48 = vector.load %arg0[%47] : memref<?xf32>, vector<4xf32>
          %49 = vector.shuffle %46, %48 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %50 = arith.addi %28, %c25 : index
          %51 = vector.load %arg0[%50] : memref<?xf32>, vector<4xf32>
          %52 = vector.shuffle %49, %51 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %53 = arith.addf %arg7, %52 : vector<4xf32>
          %54 = arith.addi %28, %c32 : index
          %55 = vector.load %arg0[%54] : memref<?xf32>, vector<4xf32>
          %56 = vector.shuffle %55, %55 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %57 = arith.addi %28, %c36 : index
          %58 = vector.load %arg0[%57] : memref<?xf32>, vector<4xf32>
          %59 = vector.shuffle %56, %58 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %60 = arith.addi %28, %c40 : index
          %61 = vector.load %arg0[%60] : memref<?xf32>, vector<4xf32>
          %62 = vector.shuffle %59, %61 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %63 = arith.addi %28, %c41 : index
          %64 = vector.load %arg0[%63] : memref<?xf32>, vector<4xf32>
          %65 = vector.shuffle %62, %64 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %66 = arith.addf %arg8, %65 : vector<4xf32>
          %67 = arith.addi %28, %c48 : index
          %68 = vector.load %arg0[%67] : memref<?xf32>, vector<4xf32>
          %69 = vector.shuffle %68, %68 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %70 = arith.addi %28, %c52 : index
          %71 = vector.load %arg0[%70] : memref<?xf32>, vector<4xf32>
          %72 = vector.shuffle %69, %71 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %73 = arith.addi %28, %c56 : index
          %74 = vector.load %arg0[%73] : memref<?xf32>, vector<4xf32>
          %75 = vector.shuffle %72, %74 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %76 = arith.addi %28, %c57 : index
          %77 = vector.load %arg0[%76] : memref<?xf32>, vector<4xf32>
          %78 = vector.shuffle %75, %77 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %79 = arith.addf %arg9, %78 : vector<4xf32>
          %80 = arith.addi %28, %c64 : index
          %81 = vector.load %arg0[%80] : memref<?xf32>, vector<4xf32>
          %82 = vector.shuffle %81, %81 [4, 1, 2, 3] : vector<4xf32>, vector<4xf32>
          %83 = arith.addi %28, %c68 : index
          %84 = vector.load %arg0[%83] : memref<?xf32>, vector<4xf32>
          %85 = vector.shuffle %82, %84 [0, 4, 2, 3] : vector<4xf32>, vector<4xf32>
          %86 = arith.addi %28, %c72 : index
          %87 = vector.load %arg0[%86] : memref<?xf32>, vector<4xf32>
          %88 = vector.shuffle %85, %87 [0, 1, 4, 3] : vector<4xf32>, vector<4xf32>
          %89 = arith.addi %28, %c73 : index
          %90 = vector.load %arg0[%89] : memref<?xf32>, vector<4xf32>
          %91 = vector.shuffle %88, %90 [0, 1, 2, 7] : vector<4xf32>, vector<4xf32>
          %92 = arith.addf %arg10, %91 : vector<4xf32>
          scf.yield %40, %53, %66, %79, %92 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %18 = arith.divf %10, %17#0 : vector<4xf32>
        %19 = arith.muli %arg4, %c20 : index
        vector.store %18, %arg1[%19] : memref<?xf32>, vector<4xf32>
        %20 = arith.divf %10, %17#1 : vector<4xf32>
        %21 = arith.addi %19, %c4 : index
        vector.store %20, %arg1[%21] : memref<?xf32>, vector<4xf32>
        %22 = arith.divf %10, %17#2 : vector<4xf32>
        %23 = arith.addi %19, %c8 : index
        vector.store %22, %arg1[%23] : memref<?xf32>, vector<4xf32>
        %24 = arith.divf %10, %17#3 : vector<4xf32>
        %25 = arith.addi %19, %c12 : index
        vector.store %24, %arg1[%25] : memref<?xf32>, vector<4xf32>
        %26 = arith.divf %10, %17#4 : vector<4xf32>
        %27 = arith.addi %19, %c16 : index
        vector.store %26, %arg1[%27] : memref<?xf32>, vector<4xf32>
      }
      %11 = arith.maxsi %2, %7 : index
      %12 = arith.minsi %3, %6 : index
      %13 = vector.step : vector<4xindex>
      %14 = vector.broadcast %c4 : index to vector<4xindex>
      %15 = arith.muli %14, %13 : vector<4xindex>
      %c-20 = arith.constant -20 : index
      %c-4 = arith.constant -4 : index
      %c-8 = arith.constant -8 : index
      %c-12 = arith.constant -12 : index
      %c-16 = arith.constant -16 : index
      scf.for %arg4 = %11 to %12 step %c1_0 {
        %16 = arith.muli %arg4, %c80 : index
        %17 = arith.muli %arg4, %c-20 : index
        %18 = arith.addi %arg2, %17 : index
        %19 = vector.create_mask %18 : vector<4xi1>
        %20 = arith.addi %18, %c-4 : index
        %21 = vector.create_mask %20 : vector<4xi1>
        %22 = arith.addi %18, %c-8 : index
        %23 = vector.create_mask %22 : vector<4xi1>
        %24 = arith.addi %18, %c-12 : index
        %25 = vector.create_mask %24 : vector<4xi1>
        %26 = arith.addi %18, %c-16 : index
        %27 = vector.create_mask %26 : vector<4xi1>
        %28:5 = scf.for %arg5 = %c0_2 to %c4 step %c1_0 iter_args(%arg6 = %9, %arg7 = %9, %arg8 = %9, %arg9 = %9, %arg10 = %9) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %39 = arith.addi %16, %arg5 : index
          %40 = vector.gather %arg0[%39] [%15], %19, %9 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %41 = arith.addf %arg6, %40 : vector<4xf32>
          %42 = arith.addi %39, %c16 : index
          %43 = vector.gather %arg0[%42] [%15], %21, %9 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %44 = arith.addf %arg7, %43 : vector<4xf32>
          %45 = arith.addi %39, %c32 : index
          %46 = vector.gather %arg0[%45] [%15], %23, %9 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %47 = arith.addf %arg8, %46 : vector<4xf32>
          %48 = arith.addi %39, %c48 : index
          %49 = vector.gather %arg0[%48] [%15], %25, %9 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %50 = arith.addf %arg9, %49 : vector<4xf32>
          %51 = arith.addi %39, %c64 : index
          %52 = vector.gather %arg0[%51] [%15], %27, %9 : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %53 = arith.addf %arg10, %52 : vector<4xf32>
          scf.yield %41, %44, %47, %50, %53 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %29 = arith.divf %10, %28#0 : vector<4xf32>
        %30 = arith.muli %arg4, %c20 : index
        vector.maskedstore %arg1[%30], %19, %29 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %31 = arith.divf %10, %28#1 : vector<4xf32>
        %32 = arith.addi %30, %c4 : index
        vector.maskedstore %arg1[%32], %21, %31 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %33 = arith.divf %10, %28#2 : vector<4xf32>
        %34 = arith.addi %30, %c8 : index
        vector.maskedstore %arg1[%34], %23, %33 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %35 = arith.divf %10, %28#3 : vector<4xf32>
        %36 = arith.addi %30, %c12 : index
        vector.maskedstore %arg1[%36], %25, %35 : memref<?xf32>, vector<4xi1>, vector<4xf32>
        %37 = arith.divf %10, %28#4 : vector<4xf32>
        %38 = arith.addi %30, %c16 : index
        vector.maskedstore %arg1[%38], %27, %37 : memref<?xf32>, vector<4xi1>, vector<4xf32>
      }
      scf.reduce
    }
    return
  }
  func.func private @y_7(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: memref<?xf32>, %arg3: index) {
    %c0 = arith.constant 0 : index
    %c59 = arith.constant 59 : index
    %0 = arith.addi %arg3, %c59 : index
    %c60 = arith.constant 60 : index
    %1 = arith.floordivsi %0, %c60 : index
    %c1 = arith.constant 1 : index
    scf.parallel (%arg4) = (%c0) to (%1) step (%c1) {
      %c60_0 = arith.constant 60 : index
      %2 = arith.muli %c60_0, %arg4 : index
      %3 = arith.addi %2, %c60_0 : index
      %4 = arith.minsi %3, %arg3 : index
      %c1_1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      scf.for %arg5 = %2 to %4 step %c1_1 {
        %5 = memref.load %arg0[%arg5] : memref<?xf32>
        %6 = arith.muli %arg5, %c4 : index
        %7 = vector.load %arg1[%6] : memref<?xf32>, vector<4xf32>
        %8 = vector.broadcast %5 : f32 to vector<4xf32>
        %9 = arith.mulf %7, %8 : vector<4xf32>
        vector.store %9, %arg2[%6] : memref<?xf32>, vector<4xf32>
      }
      scf.reduce
    }
    return
  }
  func.func @main(%x: memref<?x2x5xf32> {rt.dims = ["N", "2", "5"], rt.dtype = "f32", rt.name = "x"}) -> (memref<?x4xf32> {rt.dims = ["N", "4"], rt.dtype = "f32", rt.name = "y"}) {
    %c0 = arith.constant 0 : index
    %N = memref.dim %x, %c0 : memref<?x2x5xf32>
    %c10 = arith.constant 10 : index
    %0 = arith.muli %c10, %N : index
    %1 = memref.reinterpret_cast %x to offset: [0], sizes: [%0], strides: [1] : memref<?x2x5xf32> to memref<?xf32>
    %2 = memref.get_global @w_1 : memref<24xf32>
    %3 = memref.alloc(%N) {alignment = 64 : i64} : memref<?x5x4xf32>
    %c20 = arith.constant 20 : index
    %4 = arith.muli %c20, %N : index
    %relu = memref.reinterpret_cast %3 to offset: [0], sizes: [%4], strides: [1] : memref<?x5x4xf32> to memref<?xf32>
    call @conv_2(%1, %2, %relu, %N) {rt.node = "conv + relu"} : (memref<?xf32>, memref<24xf32>, memref<?xf32>, index) -> ()
    %5 = memref.alloc(%N) {alignment = 64 : i64} : memref<?x4xf32>
    %c4 = arith.constant 4 : index
    %6 = arith.muli %c4, %N : index
    %mean = memref.reinterpret_cast %5 to offset: [0], sizes: [%6], strides: [1] : memref<?x4xf32> to memref<?xf32>
    call @mean_3(%relu, %mean, %N) {rt.node = "mean"} : (memref<?xf32>, memref<?xf32>, index) -> ()
    memref.dealloc %3 : memref<?x5x4xf32>
    %7 = memref.alloc(%N) {alignment = 64 : i64} : memref<?x1xf32>
    %8 = memref.reinterpret_cast %7 to offset: [0], sizes: [%N], strides: [1] : memref<?x1xf32> to memref<?xf32>
    call @y_4(%mean, %8, %N) {rt.node = "y"} : (memref<?xf32>, memref<?xf32>, index) -> ()
    call @y_5(%mean, %8, %N) {rt.node = "y"} : (memref<?xf32>, memref<?xf32>, index) -> ()
    memref.dealloc %7 : memref<?x1xf32>
    %9 = memref.alloc(%N) {alignment = 64 : i64} : memref<?x1xf32>
    %10 = memref.reinterpret_cast %9 to offset: [0], sizes: [%N], strides: [1] : memref<?x1xf32> to memref<?xf32>
    call @y_6(%mean, %10, %N) {rt.node = "y"} : (memref<?xf32>, memref<?xf32>, index) -> ()
    %11 = memref.alloc(%N) {alignment = 64 : i64} : memref<?x4xf32>
    %y = memref.reinterpret_cast %11 to offset: [0], sizes: [%6], strides: [1] : memref<?x4xf32> to memref<?xf32>
    call @y_7(%10, %mean, %y, %N) {rt.node = "y"} : (memref<?xf32>, memref<?xf32>, memref<?xf32>, index) -> ()
    memref.dealloc %5 : memref<?x4xf32>
    memref.dealloc %9 : memref<?x1xf32>
    return %11 : memref<?x4xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      packed: "0x40000000AF3F8C3EDC635A3EB1FD363F5318CDBE08BDEBBE2501EB3EDFCD6EBF2A561EBE85056BBF1EB0B23DCC2AEB3E168071BFB18977BFD0C15E3F771026BFF15D40BFF564203F8FB7213F96F2393F2BB8AE3EB354533F0F997EBF3ED3A93DD9B8963E"
    }
  }
#-}
