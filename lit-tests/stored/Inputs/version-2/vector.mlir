module attributes {rt.target = "x86-64"} {
  func.func private @rt_report_value(i64)
  func.func private @mixed_1(%arg0: memref<768xf32>, %arg1: memref<?xf32>, %arg2: memref<768xf32>, %arg3: index, %arg4: index) {
    %0 = memref.alloca() {alignment = 64 : i64} : memref<32xf32>
    %1 = memref.alloca() {alignment = 64 : i64} : memref<32xf32>
    %2 = memref.alloca() {alignment = 64 : i64} : memref<32xf32>
    %3 = memref.alloca() {alignment = 64 : i64} : memref<1024xf32>
    %4 = memref.alloca() {alignment = 64 : i64} : memref<6144xf32>
    %5 = memref.alloca() {alignment = 64 : i64} : memref<1024xf32>
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %c1 = arith.constant 1 : index
    %6 = vector.broadcast %cst : f32 to vector<4xf32>
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c12 = arith.constant 12 : index
    %c16 = arith.constant 16 : index
    %c20 = arith.constant 20 : index
    %c24 = arith.constant 24 : index
    %c28 = arith.constant 28 : index
    scf.for %arg5 = %c0 to %c32 step %c1 {
      %15 = arith.muli %arg5, %c32 : index
      vector.store %6, %3[%15] : memref<1024xf32>, vector<4xf32>
      %16 = arith.addi %15, %c4 : index
      vector.store %6, %3[%16] : memref<1024xf32>, vector<4xf32>
      %17 = arith.addi %15, %c8 : index
      vector.store %6, %3[%17] : memref<1024xf32>, vector<4xf32>
      %18 = arith.addi %15, %c12 : index
      vector.store %6, %3[%18] : memref<1024xf32>, vector<4xf32>
      %19 = arith.addi %15, %c16 : index
      vector.store %6, %3[%19] : memref<1024xf32>, vector<4xf32>
      %20 = arith.addi %15, %c20 : index
      vector.store %6, %3[%20] : memref<1024xf32>, vector<4xf32>
      %21 = arith.addi %15, %c24 : index
      vector.store %6, %3[%21] : memref<1024xf32>, vector<4xf32>
      %22 = arith.addi %15, %c28 : index
      vector.store %6, %3[%22] : memref<1024xf32>, vector<4xf32>
    }
    %c6 = arith.constant 6 : index
    %c128 = arith.constant 128 : index
    %cst_1 = arith.constant 2.500000e-01 : f32
    %7 = vector.broadcast %cst_1 : f32 to vector<4xf32>
    %c64 = arith.constant 64 : index
    %c96 = arith.constant 96 : index
    scf.for %arg5 = %c0 to %c8 step %c1 {
      %15 = arith.muli %arg5, %c4 : index
      %16 = arith.muli %arg5, %c128 : index
      scf.for %arg6 = %c0 to %c6 step %c1 {
        %17 = arith.muli %arg6, %c128 : index
        %18 = arith.addi %15, %17 : index
        %19 = vector.load %arg0[%18] : memref<768xf32>, vector<4xf32>
        %20 = arith.mulf %19, %7 : vector<4xf32>
        %21 = arith.addi %18, %c32 : index
        %22 = vector.load %arg0[%21] : memref<768xf32>, vector<4xf32>
        %23 = arith.mulf %22, %7 : vector<4xf32>
        %24 = arith.addi %18, %c64 : index
        %25 = vector.load %arg0[%24] : memref<768xf32>, vector<4xf32>
        %26 = arith.mulf %25, %7 : vector<4xf32>
        %27 = arith.addi %18, %c96 : index
        %28 = vector.load %arg0[%27] : memref<768xf32>, vector<4xf32>
        %29 = arith.mulf %28, %7 : vector<4xf32>
        %30 = vector.shuffle %20, %26 [0, 4, 1, 5] : vector<4xf32>, vector<4xf32>
        %31 = vector.shuffle %20, %26 [2, 6, 3, 7] : vector<4xf32>, vector<4xf32>
        %32 = vector.shuffle %23, %29 [0, 4, 1, 5] : vector<4xf32>, vector<4xf32>
        %33 = vector.shuffle %23, %29 [2, 6, 3, 7] : vector<4xf32>, vector<4xf32>
        %34 = vector.shuffle %30, %32 [0, 4, 1, 5] : vector<4xf32>, vector<4xf32>
        %35 = vector.shuffle %30, %32 [2, 6, 3, 7] : vector<4xf32>, vector<4xf32>
        %36 = vector.shuffle %31, %33 [0, 4, 1, 5] : vector<4xf32>, vector<4xf32>
        %37 = vector.shuffle %31, %33 [2, 6, 3, 7] : vector<4xf32>, vector<4xf32>
        %38 = arith.muli %arg6, %c4 : index
        %39 = arith.addi %16, %38 : index
        vector.store %34, %3[%39] : memref<1024xf32>, vector<4xf32>
        %40 = arith.addi %39, %c32 : index
        vector.store %35, %3[%40] : memref<1024xf32>, vector<4xf32>
        %41 = arith.addi %39, %c64 : index
        vector.store %36, %3[%41] : memref<1024xf32>, vector<4xf32>
        %42 = arith.addi %39, %c96 : index
        vector.store %37, %3[%42] : memref<1024xf32>, vector<4xf32>
      }
    }
    scf.for %arg5 = %c0 to %c32 step %c1 {
      %15 = arith.muli %arg5, %c32 : index
      vector.store %6, %5[%15] : memref<1024xf32>, vector<4xf32>
      %16 = arith.addi %15, %c4 : index
      vector.store %6, %5[%16] : memref<1024xf32>, vector<4xf32>
      %17 = arith.addi %15, %c8 : index
      vector.store %6, %5[%17] : memref<1024xf32>, vector<4xf32>
      %18 = arith.addi %15, %c12 : index
      vector.store %6, %5[%18] : memref<1024xf32>, vector<4xf32>
      %19 = arith.addi %15, %c16 : index
      vector.store %6, %5[%19] : memref<1024xf32>, vector<4xf32>
      %20 = arith.addi %15, %c20 : index
      vector.store %6, %5[%20] : memref<1024xf32>, vector<4xf32>
      %21 = arith.addi %15, %c24 : index
      vector.store %6, %5[%21] : memref<1024xf32>, vector<4xf32>
      %22 = arith.addi %15, %c28 : index
      vector.store %6, %5[%22] : memref<1024xf32>, vector<4xf32>
    }
    %c2 = arith.constant 2 : index
    %8 = vector.broadcast %cst_0 : f32 to vector<4xf32>
    scf.for %arg5 = %c0 to %c2 step %c1 {
      %15 = arith.muli %arg5, %c16 : index
      vector.store %8, %0[%15] : memref<32xf32>, vector<4xf32>
      vector.store %6, %2[%15] : memref<32xf32>, vector<4xf32>
      %16 = arith.addi %15, %c4 : index
      vector.store %8, %0[%16] : memref<32xf32>, vector<4xf32>
      vector.store %6, %2[%16] : memref<32xf32>, vector<4xf32>
      %17 = arith.addi %15, %c8 : index
      vector.store %8, %0[%17] : memref<32xf32>, vector<4xf32>
      vector.store %6, %2[%17] : memref<32xf32>, vector<4xf32>
      %18 = arith.addi %15, %c12 : index
      vector.store %8, %0[%18] : memref<32xf32>, vector<4xf32>
      vector.store %6, %2[%18] : memref<32xf32>, vector<4xf32>
    }
    %c191 = arith.constant 191 : index
    %9 = arith.addi %arg3, %c191 : index
    %c192 = arith.constant 192 : index
    %10 = arith.floordivsi %9, %c192 : index
    %c-192 = arith.constant -192 : index
    %c6144 = arith.constant 6144 : index
    %c160 = arith.constant 160 : index
    %c36 = arith.constant 36 : index
    %c33 = arith.constant 33 : index
    %c65 = arith.constant 65 : index
    %c97 = arith.constant 97 : index
    %c129 = arith.constant 129 : index
    %c161 = arith.constant 161 : index
    %c68 = arith.constant 68 : index
    %c100 = arith.constant 100 : index
    %c132 = arith.constant 132 : index
    %c164 = arith.constant 164 : index
    %c-1 = arith.constant -1 : index
    %cst_2 = arith.constant -7.000000e+01 : f32
    %11 = vector.broadcast %cst_2 : f32 to vector<4xf32>
    %c11 = arith.constant 11 : index
    %c3 = arith.constant 3 : index
    %c5 = arith.constant 5 : index
    %c7 = arith.constant 7 : index
    %c9 = arith.constant 9 : index
    %c10 = arith.constant 10 : index
    %c352 = arith.constant 352 : index
    %c224 = arith.constant 224 : index
    %c256 = arith.constant 256 : index
    %c288 = arith.constant 288 : index
    %c320 = arith.constant 320 : index
    %c22 = arith.constant 22 : index
    %c23 = arith.constant 23 : index
    %c25 = arith.constant 25 : index
    %c26 = arith.constant 26 : index
    %c27 = arith.constant 27 : index
    %c29 = arith.constant 29 : index
    %c30 = arith.constant 30 : index
    %c31 = arith.constant 31 : index
    %c704 = arith.constant 704 : index
    %c736 = arith.constant 736 : index
    %c768 = arith.constant 768 : index
    %c800 = arith.constant 800 : index
    %c832 = arith.constant 832 : index
    %c864 = arith.constant 864 : index
    %c896 = arith.constant 896 : index
    %c928 = arith.constant 928 : index
    %c960 = arith.constant 960 : index
    %c992 = arith.constant 992 : index
    scf.for %arg5 = %c0 to %10 step %c1 {
      %15 = arith.muli %arg5, %c-192 : index
      %16 = arith.addi %arg3, %15 : index
      %17 = arith.minsi %16, %c192 : index
      %18 = arith.maxsi %17, %c0 : index
      %19 = arith.floordivsi %18, %c6 : index
      %20 = arith.muli %arg5, %c6144 : index
      %21 = arith.muli %19, %c6 : index
      %22 = arith.muli %21, %c-1 : index
      %23 = arith.addi %22, %17 : index
      %24 = arith.maxsi %23, %c0 : index
      %25 = arith.floordivsi %24, %c2 : index
      %26 = arith.muli %25, %c2 : index
      %27 = arith.addi %21, %26 : index
      %28 = arith.maxsi %27, %c0 : index
      scf.for %arg6 = %c0 to %c4 step %c1 {
        %29 = arith.muli %arg6, %c8 : index
        scf.for %arg7 = %c0 to %19 step %c1 {
          %30 = arith.muli %arg7, %c6 : index
          %31 = arith.muli %30, %c32 : index
          %32 = arith.addi %20, %31 : index
          %33:12 = scf.for %arg8 = %c0 to %c16 step %c1 iter_args(%arg9 = %6, %arg10 = %6, %arg11 = %6, %arg12 = %6, %arg13 = %6, %arg14 = %6, %arg15 = %6, %arg16 = %6, %arg17 = %6, %arg18 = %6, %arg19 = %6, %arg20 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
            %46 = arith.muli %arg8, %c2 : index
            %47 = arith.addi %32, %46 : index
            %48 = memref.load %arg1[%47] : memref<?xf32>
            %49 = arith.muli %arg8, %c64 : index
            %50 = arith.addi %29, %49 : index
            %51 = vector.load %3[%50] : memref<1024xf32>, vector<4xf32>
            %52 = vector.broadcast %48 : f32 to vector<4xf32>
            %53 = vector.fma %52, %51, %arg9 : vector<4xf32>
            %54 = arith.addi %50, %c4 : index
            %55 = vector.load %3[%54] : memref<1024xf32>, vector<4xf32>
            %56 = vector.fma %52, %55, %arg10 : vector<4xf32>
            %57 = arith.addi %47, %c32 : index
            %58 = memref.load %arg1[%57] : memref<?xf32>
            %59 = vector.broadcast %58 : f32 to vector<4xf32>
            %60 = vector.fma %59, %51, %arg11 : vector<4xf32>
            %61 = vector.fma %59, %55, %arg12 : vector<4xf32>
            %62 = arith.addi %47, %c64 : index
            %63 = memref.load %arg1[%62] : memref<?xf32>
            %64 = vector.broadcast %63 : f32 to vector<4xf32>
            %65 = vector.fma %64, %51, %arg13 : vector<4xf32>
            %66 = vector.fma %64, %55, %arg14 : vector<4xf32>
            %67 = arith.addi %47, %c96 : index
            %68 = memref.load %arg1[%67] : memref<?xf32>
            %69 = vector.broadcast %68 : f32 to vector<4xf32>
            %70 = vector.fma %69, %51, %arg15 : vector<4xf32>
            %71 = vector.fma %69, %55, %arg16 : vector<4xf32>
            %72 = arith.addi %47, %c128 : index
            %73 = memref.load %arg1[%72] : memref<?xf32>
            %74 = vector.broadcast %73 : f32 to vector<4xf32>
            %75 = vector.fma %74, %51, %arg17 : vector<4xf32>
            %76 = vector.fma %74, %55, %arg18 : vector<4xf32>
            %77 = arith.addi %47, %c160 : index
            %78 = memref.load %arg1[%77] : memref<?xf32>
            %79 = vector.broadcast %78 : f32 to vector<4xf32>
            %80 = vector.fma %79, %51, %arg19 : vector<4xf32>
            %81 = vector.fma %79, %55, %arg20 : vector<4xf32>
            %82 = arith.addi %47, %c1 : index
            %83 = memref.load %arg1[%82] : memref<?xf32>
            %84 = arith.addi %50, %c32 : index
            %85 = vector.load %3[%84] : memref<1024xf32>, vector<4xf32>
            %86 = vector.broadcast %83 : f32 to vector<4xf32>
            %87 = vector.fma %86, %85, %53 : vector<4xf32>
            %88 = arith.addi %50, %c36 : index
            %89 = vector.load %3[%88] : memref<1024xf32>, vector<4xf32>
            %90 = vector.fma %86, %89, %56 : vector<4xf32>
            %91 = arith.addi %47, %c33 : index
            %92 = memref.load %arg1[%91] : memref<?xf32>
            %93 = vector.broadcast %92 : f32 to vector<4xf32>
            %94 = vector.fma %93, %85, %60 : vector<4xf32>
            %95 = vector.fma %93, %89, %61 : vector<4xf32>
            %96 = arith.addi %47, %c65 : index
            %97 = memref.load %arg1[%96] : memref<?xf32>
            %98 = vector.broadcast %97 : f32 to vector<4xf32>
            %99 = vector.fma %98, %85, %65 : vector<4xf32>
            %100 = vector.fma %98, %89, %66 : vector<4xf32>
            %101 = arith.addi %47, %c97 : index
            %102 = memref.load %arg1[%101] : memref<?xf32>
            %103 = vector.broadcast %102 : f32 to vector<4xf32>
            %104 = vector.fma %103, %85, %70 : vector<4xf32>
            %105 = vector.fma %103, %89, %71 : vector<4xf32>
            %106 = arith.addi %47, %c129 : index
            %107 = memref.load %arg1[%106] : memref<?xf32>
            %108 = vector.broadcast %107 : f32 to vector<4xf32>
            %109 = vector.fma %108, %85, %75 : vector<4xf32>
            %110 = vector.fma %108, %89, %76 : vector<4xf32>
            %111 = arith.addi %47, %c161 : index
            %112 = memref.load %arg1[%111] : memref<?xf32>
            %113 = vector.broadcast %112 : f32 to vector<4xf32>
            %114 = vector.fma %113, %85, %80 : vector<4xf32>
            %115 = vector.fma %113, %89, %81 : vector<4xf32>
            scf.yield %87, %90, %94, %95, %99, %100, %104, %105, %109, %110, %114, %115 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
          }
          %34 = arith.addi %29, %31 : index
          vector.store %33#0, %4[%34] : memref<6144xf32>, vector<4xf32>
          %35 = arith.addi %34, %c4 : index
          vector.store %33#1, %4[%35] : memref<6144xf32>, vector<4xf32>
          %36 = arith.addi %34, %c32 : index
          vector.store %33#2, %4[%36] : memref<6144xf32>, vector<4xf32>
          %37 = arith.addi %34, %c36 : index
          vector.store %33#3, %4[%37] : memref<6144xf32>, vector<4xf32>
          %38 = arith.addi %34, %c64 : index
          vector.store %33#4, %4[%38] : memref<6144xf32>, vector<4xf32>
          %39 = arith.addi %34, %c68 : index
          vector.store %33#5, %4[%39] : memref<6144xf32>, vector<4xf32>
          %40 = arith.addi %34, %c96 : index
          vector.store %33#6, %4[%40] : memref<6144xf32>, vector<4xf32>
          %41 = arith.addi %34, %c100 : index
          vector.store %33#7, %4[%41] : memref<6144xf32>, vector<4xf32>
          %42 = arith.addi %34, %c128 : index
          vector.store %33#8, %4[%42] : memref<6144xf32>, vector<4xf32>
          %43 = arith.addi %34, %c132 : index
          vector.store %33#9, %4[%43] : memref<6144xf32>, vector<4xf32>
          %44 = arith.addi %34, %c160 : index
          vector.store %33#10, %4[%44] : memref<6144xf32>, vector<4xf32>
          %45 = arith.addi %34, %c164 : index
          vector.store %33#11, %4[%45] : memref<6144xf32>, vector<4xf32>
        }
        scf.for %arg7 = %c0 to %25 step %c1 {
          %30 = arith.muli %arg7, %c2 : index
          %31 = arith.addi %21, %30 : index
          %32 = arith.muli %31, %c32 : index
          %33 = arith.addi %20, %32 : index
          %34:4 = scf.for %arg8 = %c0 to %c32 step %c1 iter_args(%arg9 = %6, %arg10 = %6, %arg11 = %6, %arg12 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
            %39 = arith.addi %33, %arg8 : index
            %40 = memref.load %arg1[%39] : memref<?xf32>
            %41 = arith.muli %arg8, %c32 : index
            %42 = arith.addi %29, %41 : index
            %43 = vector.load %3[%42] : memref<1024xf32>, vector<4xf32>
            %44 = vector.broadcast %40 : f32 to vector<4xf32>
            %45 = vector.fma %44, %43, %arg9 : vector<4xf32>
            %46 = arith.addi %42, %c4 : index
            %47 = vector.load %3[%46] : memref<1024xf32>, vector<4xf32>
            %48 = vector.fma %44, %47, %arg10 : vector<4xf32>
            %49 = arith.addi %39, %c32 : index
            %50 = memref.load %arg1[%49] : memref<?xf32>
            %51 = vector.broadcast %50 : f32 to vector<4xf32>
            %52 = vector.fma %51, %43, %arg11 : vector<4xf32>
            %53 = vector.fma %51, %47, %arg12 : vector<4xf32>
            scf.yield %45, %48, %52, %53 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
          }
          %35 = arith.addi %29, %32 : index
          vector.store %34#0, %4[%35] : memref<6144xf32>, vector<4xf32>
          %36 = arith.addi %35, %c4 : index
          vector.store %34#1, %4[%36] : memref<6144xf32>, vector<4xf32>
          %37 = arith.addi %35, %c32 : index
          vector.store %34#2, %4[%37] : memref<6144xf32>, vector<4xf32>
          %38 = arith.addi %35, %c36 : index
          vector.store %34#3, %4[%38] : memref<6144xf32>, vector<4xf32>
        }
        scf.for %arg7 = %28 to %17 step %c1 {
          %30 = arith.muli %arg7, %c-1 : index
          %31 = arith.addi %17, %30 : index
          %32 = arith.addi %31, %c-1 : index
          %33 = arith.cmpi sge, %32, %c0 : index
          %34 = arith.muli %arg7, %c32 : index
          %35 = arith.addi %20, %34 : index
          %36:2 = scf.for %arg8 = %c0 to %c32 step %c1 iter_args(%arg9 = %6, %arg10 = %6) -> (vector<4xf32>, vector<4xf32>) {
            %40 = arith.addi %35, %arg8 : index
            %41 = scf.if %33 -> (f32) {
              %52 = memref.load %arg1[%40] : memref<?xf32>
              scf.yield %52 : f32
            } else {
              scf.yield %cst : f32
            }
            %42 = arith.muli %arg8, %c32 : index
            %43 = arith.addi %29, %42 : index
            %44 = vector.load %3[%43] : memref<1024xf32>, vector<4xf32>
            %45 = vector.broadcast %41 : f32 to vector<4xf32>
            %46 = vector.fma %45, %44, %arg9 : vector<4xf32>
            %47 = scf.if %33 -> (f32) {
              %52 = memref.load %arg1[%40] : memref<?xf32>
              scf.yield %52 : f32
            } else {
              scf.yield %cst : f32
            }
            %48 = arith.addi %43, %c4 : index
            %49 = vector.load %3[%48] : memref<1024xf32>, vector<4xf32>
            %50 = vector.broadcast %47 : f32 to vector<4xf32>
            %51 = vector.fma %50, %49, %arg10 : vector<4xf32>
            scf.yield %46, %51 : vector<4xf32>, vector<4xf32>
          }
          %37 = arith.addi %29, %34 : index
          %38 = vector.broadcast %33 : i1 to vector<4xi1>
          vector.maskedstore %4[%37], %38, %36#0 : memref<6144xf32>, vector<4xi1>, vector<4xf32>
          %39 = arith.addi %37, %c4 : index
          vector.maskedstore %4[%39], %38, %36#1 : memref<6144xf32>, vector<4xi1>, vector<4xf32>
        }
      }
      scf.for %arg6 = %c0 to %c2 step %c1 {
        %29 = arith.muli %arg6, %c16 : index
        %30 = vector.load %0[%29] : memref<32xf32>, vector<4xf32>
        %31 = arith.addi %29, %c4 : index
        %32 = vector.load %0[%31] : memref<32xf32>, vector<4xf32>
        %33 = arith.addi %29, %c8 : index
        %34 = vector.load %0[%33] : memref<32xf32>, vector<4xf32>
        %35 = arith.addi %29, %c12 : index
        %36 = vector.load %0[%35] : memref<32xf32>, vector<4xf32>
        %37:4 = scf.for %arg7 = %c0 to %17 step %c1 iter_args(%arg8 = %8, %arg9 = %8, %arg10 = %8, %arg11 = %8) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %66 = arith.muli %arg7, %c32 : index
          %67 = arith.addi %29, %66 : index
          %68 = vector.load %4[%67] : memref<6144xf32>, vector<4xf32>
          %69 = arith.maximumf %arg8, %68 fastmath<nsz> : vector<4xf32>
          %70 = arith.addi %67, %c4 : index
          %71 = vector.load %4[%70] : memref<6144xf32>, vector<4xf32>
          %72 = arith.maximumf %arg9, %71 fastmath<nsz> : vector<4xf32>
          %73 = arith.addi %67, %c8 : index
          %74 = vector.load %4[%73] : memref<6144xf32>, vector<4xf32>
          %75 = arith.maximumf %arg10, %74 fastmath<nsz> : vector<4xf32>
          %76 = arith.addi %67, %c12 : index
          %77 = vector.load %4[%76] : memref<6144xf32>, vector<4xf32>
          %78 = arith.maximumf %arg11, %77 fastmath<nsz> : vector<4xf32>
          scf.yield %69, %72, %75, %78 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %38 = arith.maximumf %30, %37#0 : vector<4xf32>
        %39 = arith.cmpf oeq, %38, %8 : vector<4xf32>
        %40 = arith.select %39, %6, %38 : vector<4xi1>, vector<4xf32>
        %41 = arith.subf %30, %40 : vector<4xf32>
        %42 = arith.cmpf olt, %41, %11 : vector<4xf32>
        %43 = arith.select %42, %8, %41 : vector<4xi1>, vector<4xf32>
        %44 = math.exp %43 : vector<4xf32>
        vector.store %38, %0[%29] : memref<32xf32>, vector<4xf32>
        vector.store %44, %1[%29] : memref<32xf32>, vector<4xf32>
        %45 = arith.maximumf %32, %37#1 : vector<4xf32>
        %46 = arith.cmpf oeq, %45, %8 : vector<4xf32>
        %47 = arith.select %46, %6, %45 : vector<4xi1>, vector<4xf32>
        %48 = arith.subf %32, %47 : vector<4xf32>
        %49 = arith.cmpf olt, %48, %11 : vector<4xf32>
        %50 = arith.select %49, %8, %48 : vector<4xi1>, vector<4xf32>
        %51 = math.exp %50 : vector<4xf32>
        vector.store %45, %0[%31] : memref<32xf32>, vector<4xf32>
        vector.store %51, %1[%31] : memref<32xf32>, vector<4xf32>
        %52 = arith.maximumf %34, %37#2 : vector<4xf32>
        %53 = arith.cmpf oeq, %52, %8 : vector<4xf32>
        %54 = arith.select %53, %6, %52 : vector<4xi1>, vector<4xf32>
        %55 = arith.subf %34, %54 : vector<4xf32>
        %56 = arith.cmpf olt, %55, %11 : vector<4xf32>
        %57 = arith.select %56, %8, %55 : vector<4xi1>, vector<4xf32>
        %58 = math.exp %57 : vector<4xf32>
        vector.store %52, %0[%33] : memref<32xf32>, vector<4xf32>
        vector.store %58, %1[%33] : memref<32xf32>, vector<4xf32>
        %59 = arith.maximumf %36, %37#3 : vector<4xf32>
        %60 = arith.cmpf oeq, %59, %8 : vector<4xf32>
        %61 = arith.select %60, %6, %59 : vector<4xi1>, vector<4xf32>
        %62 = arith.subf %36, %61 : vector<4xf32>
        %63 = arith.cmpf olt, %62, %11 : vector<4xf32>
        %64 = arith.select %63, %8, %62 : vector<4xi1>, vector<4xf32>
        %65 = math.exp %64 : vector<4xf32>
        vector.store %59, %0[%35] : memref<32xf32>, vector<4xf32>
        vector.store %65, %1[%35] : memref<32xf32>, vector<4xf32>
      }
      scf.for %arg6 = %c0 to %17 step %c1 {
        %29 = arith.muli %arg6, %c32 : index
        scf.for %arg7 = %c0 to %c8 step %c1 {
          %30 = arith.muli %arg7, %c4 : index
          %31 = arith.addi %29, %30 : index
          %32 = vector.load %4[%31] : memref<6144xf32>, vector<4xf32>
          %33 = vector.load %0[%30] : memref<32xf32>, vector<4xf32>
          %34 = arith.cmpf oeq, %33, %8 : vector<4xf32>
          %35 = arith.select %34, %6, %33 : vector<4xi1>, vector<4xf32>
          %36 = arith.subf %32, %35 : vector<4xf32>
          %37 = arith.cmpf olt, %36, %11 : vector<4xf32>
          %38 = arith.select %37, %8, %36 : vector<4xi1>, vector<4xf32>
          %39 = math.exp %38 : vector<4xf32>
          vector.store %39, %4[%31] : memref<6144xf32>, vector<4xf32>
        }
      }
      scf.for %arg6 = %c0 to %c2 step %c1 {
        %29 = arith.muli %arg6, %c16 : index
        %30:4 = scf.for %arg7 = %c0 to %17 step %c1 iter_args(%arg8 = %6, %arg9 = %6, %arg10 = %6, %arg11 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %50 = arith.muli %arg7, %c32 : index
          %51 = arith.addi %29, %50 : index
          %52 = vector.load %4[%51] : memref<6144xf32>, vector<4xf32>
          %53 = arith.addf %arg8, %52 : vector<4xf32>
          %54 = arith.addi %51, %c4 : index
          %55 = vector.load %4[%54] : memref<6144xf32>, vector<4xf32>
          %56 = arith.addf %arg9, %55 : vector<4xf32>
          %57 = arith.addi %51, %c8 : index
          %58 = vector.load %4[%57] : memref<6144xf32>, vector<4xf32>
          %59 = arith.addf %arg10, %58 : vector<4xf32>
          %60 = arith.addi %51, %c12 : index
          %61 = vector.load %4[%60] : memref<6144xf32>, vector<4xf32>
          %62 = arith.addf %arg11, %61 : vector<4xf32>
          scf.yield %53, %56, %59, %62 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %31 = vector.load %2[%29] : memref<32xf32>, vector<4xf32>
        %32 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %33 = arith.mulf %31, %32 : vector<4xf32>
        %34 = arith.addf %33, %30#0 : vector<4xf32>
        vector.store %34, %2[%29] : memref<32xf32>, vector<4xf32>
        %35 = arith.addi %29, %c4 : index
        %36 = vector.load %2[%35] : memref<32xf32>, vector<4xf32>
        %37 = vector.load %1[%35] : memref<32xf32>, vector<4xf32>
        %38 = arith.mulf %36, %37 : vector<4xf32>
        %39 = arith.addf %38, %30#1 : vector<4xf32>
        vector.store %39, %2[%35] : memref<32xf32>, vector<4xf32>
        %40 = arith.addi %29, %c8 : index
        %41 = vector.load %2[%40] : memref<32xf32>, vector<4xf32>
        %42 = vector.load %1[%40] : memref<32xf32>, vector<4xf32>
        %43 = arith.mulf %41, %42 : vector<4xf32>
        %44 = arith.addf %43, %30#2 : vector<4xf32>
        vector.store %44, %2[%40] : memref<32xf32>, vector<4xf32>
        %45 = arith.addi %29, %c12 : index
        %46 = vector.load %2[%45] : memref<32xf32>, vector<4xf32>
        %47 = vector.load %1[%45] : memref<32xf32>, vector<4xf32>
        %48 = arith.mulf %46, %47 : vector<4xf32>
        %49 = arith.addf %48, %30#3 : vector<4xf32>
        vector.store %49, %2[%45] : memref<32xf32>, vector<4xf32>
      }
      scf.for %arg6 = %c0 to %c8 step %c1 {
        %29 = arith.muli %arg6, %c4 : index
        scf.for %arg7 = %c0 to %c2 step %c1 {
          %81 = arith.muli %arg7, %c11 : index
          %82 = arith.addi %20, %81 : index
          %83:11 = scf.for %arg8 = %c0 to %17 step %c1 iter_args(%arg9 = %6, %arg10 = %6, %arg11 = %6, %arg12 = %6, %arg13 = %6, %arg14 = %6, %arg15 = %6, %arg16 = %6, %arg17 = %6, %arg18 = %6, %arg19 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
            %140 = arith.muli %arg8, %c32 : index
            %141 = arith.addi %82, %140 : index
            %142 = memref.load %arg1[%141] : memref<?xf32>
            %143 = arith.addi %29, %140 : index
            %144 = vector.load %4[%143] : memref<6144xf32>, vector<4xf32>
            %145 = vector.broadcast %142 : f32 to vector<4xf32>
            %146 = vector.fma %145, %144, %arg9 : vector<4xf32>
            %147 = arith.addi %141, %c1 : index
            %148 = memref.load %arg1[%147] : memref<?xf32>
            %149 = vector.broadcast %148 : f32 to vector<4xf32>
            %150 = vector.fma %149, %144, %arg10 : vector<4xf32>
            %151 = arith.addi %141, %c2 : index
            %152 = memref.load %arg1[%151] : memref<?xf32>
            %153 = vector.broadcast %152 : f32 to vector<4xf32>
            %154 = vector.fma %153, %144, %arg11 : vector<4xf32>
            %155 = arith.addi %141, %c3 : index
            %156 = memref.load %arg1[%155] : memref<?xf32>
            %157 = vector.broadcast %156 : f32 to vector<4xf32>
            %158 = vector.fma %157, %144, %arg12 : vector<4xf32>
            %159 = arith.addi %141, %c4 : index
            %160 = memref.load %arg1[%159] : memref<?xf32>
            %161 = vector.broadcast %160 : f32 to vector<4xf32>
            %162 = vector.fma %161, %144, %arg13 : vector<4xf32>
            %163 = arith.addi %141, %c5 : index
            %164 = memref.load %arg1[%163] : memref<?xf32>
            %165 = vector.broadcast %164 : f32 to vector<4xf32>
            %166 = vector.fma %165, %144, %arg14 : vector<4xf32>
            %167 = arith.addi %141, %c6 : index
            %168 = memref.load %arg1[%167] : memref<?xf32>
            %169 = vector.broadcast %168 : f32 to vector<4xf32>
            %170 = vector.fma %169, %144, %arg15 : vector<4xf32>
            %171 = arith.addi %141, %c7 : index
            %172 = memref.load %arg1[%171] : memref<?xf32>
            %173 = vector.broadcast %172 : f32 to vector<4xf32>
            %174 = vector.fma %173, %144, %arg16 : vector<4xf32>
            %175 = arith.addi %141, %c8 : index
            %176 = memref.load %arg1[%175] : memref<?xf32>
            %177 = vector.broadcast %176 : f32 to vector<4xf32>
            %178 = vector.fma %177, %144, %arg17 : vector<4xf32>
            %179 = arith.addi %141, %c9 : index
            %180 = memref.load %arg1[%179] : memref<?xf32>
            %181 = vector.broadcast %180 : f32 to vector<4xf32>
            %182 = vector.fma %181, %144, %arg18 : vector<4xf32>
            %183 = arith.addi %141, %c10 : index
            %184 = memref.load %arg1[%183] : memref<?xf32>
            %185 = vector.broadcast %184 : f32 to vector<4xf32>
            %186 = vector.fma %185, %144, %arg19 : vector<4xf32>
            scf.yield %146, %150, %154, %158, %162, %166, %170, %174, %178, %182, %186 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
          }
          %84 = arith.muli %arg7, %c352 : index
          %85 = arith.addi %29, %84 : index
          %86 = vector.load %5[%85] : memref<1024xf32>, vector<4xf32>
          %87 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %88 = arith.mulf %86, %87 : vector<4xf32>
          %89 = arith.addf %88, %83#0 : vector<4xf32>
          vector.store %89, %5[%85] : memref<1024xf32>, vector<4xf32>
          %90 = arith.addi %85, %c32 : index
          %91 = vector.load %5[%90] : memref<1024xf32>, vector<4xf32>
          %92 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %93 = arith.mulf %91, %92 : vector<4xf32>
          %94 = arith.addf %93, %83#1 : vector<4xf32>
          vector.store %94, %5[%90] : memref<1024xf32>, vector<4xf32>
          %95 = arith.addi %85, %c64 : index
          %96 = vector.load %5[%95] : memref<1024xf32>, vector<4xf32>
          %97 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %98 = arith.mulf %96, %97 : vector<4xf32>
          %99 = arith.addf %98, %83#2 : vector<4xf32>
          vector.store %99, %5[%95] : memref<1024xf32>, vector<4xf32>
          %100 = arith.addi %85, %c96 : index
          %101 = vector.load %5[%100] : memref<1024xf32>, vector<4xf32>
          %102 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %103 = arith.mulf %101, %102 : vector<4xf32>
          %104 = arith.addf %103, %83#3 : vector<4xf32>
          vector.store %104, %5[%100] : memref<1024xf32>, vector<4xf32>
          %105 = arith.addi %85, %c128 : index
          %106 = vector.load %5[%105] : memref<1024xf32>, vector<4xf32>
          %107 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %108 = arith.mulf %106, %107 : vector<4xf32>
          %109 = arith.addf %108, %83#4 : vector<4xf32>
          vector.store %109, %5[%105] : memref<1024xf32>, vector<4xf32>
          %110 = arith.addi %85, %c160 : index
          %111 = vector.load %5[%110] : memref<1024xf32>, vector<4xf32>
          %112 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %113 = arith.mulf %111, %112 : vector<4xf32>
          %114 = arith.addf %113, %83#5 : vector<4xf32>
          vector.store %114, %5[%110] : memref<1024xf32>, vector<4xf32>
          %115 = arith.addi %85, %c192 : index
          %116 = vector.load %5[%115] : memref<1024xf32>, vector<4xf32>
          %117 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %118 = arith.mulf %116, %117 : vector<4xf32>
          %119 = arith.addf %118, %83#6 : vector<4xf32>
          vector.store %119, %5[%115] : memref<1024xf32>, vector<4xf32>
          %120 = arith.addi %85, %c224 : index
          %121 = vector.load %5[%120] : memref<1024xf32>, vector<4xf32>
          %122 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %123 = arith.mulf %121, %122 : vector<4xf32>
          %124 = arith.addf %123, %83#7 : vector<4xf32>
          vector.store %124, %5[%120] : memref<1024xf32>, vector<4xf32>
          %125 = arith.addi %85, %c256 : index
          %126 = vector.load %5[%125] : memref<1024xf32>, vector<4xf32>
          %127 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %128 = arith.mulf %126, %127 : vector<4xf32>
          %129 = arith.addf %128, %83#8 : vector<4xf32>
          vector.store %129, %5[%125] : memref<1024xf32>, vector<4xf32>
          %130 = arith.addi %85, %c288 : index
          %131 = vector.load %5[%130] : memref<1024xf32>, vector<4xf32>
          %132 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %133 = arith.mulf %131, %132 : vector<4xf32>
          %134 = arith.addf %133, %83#9 : vector<4xf32>
          vector.store %134, %5[%130] : memref<1024xf32>, vector<4xf32>
          %135 = arith.addi %85, %c320 : index
          %136 = vector.load %5[%135] : memref<1024xf32>, vector<4xf32>
          %137 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
          %138 = arith.mulf %136, %137 : vector<4xf32>
          %139 = arith.addf %138, %83#10 : vector<4xf32>
          vector.store %139, %5[%135] : memref<1024xf32>, vector<4xf32>
        }
        %30:10 = scf.for %arg7 = %c0 to %17 step %c1 iter_args(%arg8 = %6, %arg9 = %6, %arg10 = %6, %arg11 = %6, %arg12 = %6, %arg13 = %6, %arg14 = %6, %arg15 = %6, %arg16 = %6, %arg17 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %81 = arith.muli %arg7, %c32 : index
          %82 = arith.addi %20, %81 : index
          %83 = arith.addi %82, %c22 : index
          %84 = memref.load %arg1[%83] : memref<?xf32>
          %85 = arith.addi %29, %81 : index
          %86 = vector.load %4[%85] : memref<6144xf32>, vector<4xf32>
          %87 = vector.broadcast %84 : f32 to vector<4xf32>
          %88 = vector.fma %87, %86, %arg8 : vector<4xf32>
          %89 = arith.addi %82, %c23 : index
          %90 = memref.load %arg1[%89] : memref<?xf32>
          %91 = vector.broadcast %90 : f32 to vector<4xf32>
          %92 = vector.fma %91, %86, %arg9 : vector<4xf32>
          %93 = arith.addi %82, %c24 : index
          %94 = memref.load %arg1[%93] : memref<?xf32>
          %95 = vector.broadcast %94 : f32 to vector<4xf32>
          %96 = vector.fma %95, %86, %arg10 : vector<4xf32>
          %97 = arith.addi %82, %c25 : index
          %98 = memref.load %arg1[%97] : memref<?xf32>
          %99 = vector.broadcast %98 : f32 to vector<4xf32>
          %100 = vector.fma %99, %86, %arg11 : vector<4xf32>
          %101 = arith.addi %82, %c26 : index
          %102 = memref.load %arg1[%101] : memref<?xf32>
          %103 = vector.broadcast %102 : f32 to vector<4xf32>
          %104 = vector.fma %103, %86, %arg12 : vector<4xf32>
          %105 = arith.addi %82, %c27 : index
          %106 = memref.load %arg1[%105] : memref<?xf32>
          %107 = vector.broadcast %106 : f32 to vector<4xf32>
          %108 = vector.fma %107, %86, %arg13 : vector<4xf32>
          %109 = arith.addi %82, %c28 : index
          %110 = memref.load %arg1[%109] : memref<?xf32>
          %111 = vector.broadcast %110 : f32 to vector<4xf32>
          %112 = vector.fma %111, %86, %arg14 : vector<4xf32>
          %113 = arith.addi %82, %c29 : index
          %114 = memref.load %arg1[%113] : memref<?xf32>
          %115 = vector.broadcast %114 : f32 to vector<4xf32>
          %116 = vector.fma %115, %86, %arg15 : vector<4xf32>
          %117 = arith.addi %82, %c30 : index
          %118 = memref.load %arg1[%117] : memref<?xf32>
          %119 = vector.broadcast %118 : f32 to vector<4xf32>
          %120 = vector.fma %119, %86, %arg16 : vector<4xf32>
          %121 = arith.addi %82, %c31 : index
          %122 = memref.load %arg1[%121] : memref<?xf32>
          %123 = vector.broadcast %122 : f32 to vector<4xf32>
          %124 = vector.fma %123, %86, %arg17 : vector<4xf32>
          scf.yield %88, %92, %96, %100, %104, %108, %112, %116, %120, %124 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %31 = arith.addi %29, %c704 : index
        %32 = vector.load %5[%31] : memref<1024xf32>, vector<4xf32>
        %33 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %34 = arith.mulf %32, %33 : vector<4xf32>
        %35 = arith.addf %34, %30#0 : vector<4xf32>
        vector.store %35, %5[%31] : memref<1024xf32>, vector<4xf32>
        %36 = arith.addi %29, %c736 : index
        %37 = vector.load %5[%36] : memref<1024xf32>, vector<4xf32>
        %38 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %39 = arith.mulf %37, %38 : vector<4xf32>
        %40 = arith.addf %39, %30#1 : vector<4xf32>
        vector.store %40, %5[%36] : memref<1024xf32>, vector<4xf32>
        %41 = arith.addi %29, %c768 : index
        %42 = vector.load %5[%41] : memref<1024xf32>, vector<4xf32>
        %43 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %44 = arith.mulf %42, %43 : vector<4xf32>
        %45 = arith.addf %44, %30#2 : vector<4xf32>
        vector.store %45, %5[%41] : memref<1024xf32>, vector<4xf32>
        %46 = arith.addi %29, %c800 : index
        %47 = vector.load %5[%46] : memref<1024xf32>, vector<4xf32>
        %48 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %49 = arith.mulf %47, %48 : vector<4xf32>
        %50 = arith.addf %49, %30#3 : vector<4xf32>
        vector.store %50, %5[%46] : memref<1024xf32>, vector<4xf32>
        %51 = arith.addi %29, %c832 : index
        %52 = vector.load %5[%51] : memref<1024xf32>, vector<4xf32>
        %53 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %54 = arith.mulf %52, %53 : vector<4xf32>
        %55 = arith.addf %54, %30#4 : vector<4xf32>
        vector.store %55, %5[%51] : memref<1024xf32>, vector<4xf32>
        %56 = arith.addi %29, %c864 : index
        %57 = vector.load %5[%56] : memref<1024xf32>, vector<4xf32>
        %58 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %59 = arith.mulf %57, %58 : vector<4xf32>
        %60 = arith.addf %59, %30#5 : vector<4xf32>
        vector.store %60, %5[%56] : memref<1024xf32>, vector<4xf32>
        %61 = arith.addi %29, %c896 : index
        %62 = vector.load %5[%61] : memref<1024xf32>, vector<4xf32>
        %63 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %64 = arith.mulf %62, %63 : vector<4xf32>
        %65 = arith.addf %64, %30#6 : vector<4xf32>
        vector.store %65, %5[%61] : memref<1024xf32>, vector<4xf32>
        %66 = arith.addi %29, %c928 : index
        %67 = vector.load %5[%66] : memref<1024xf32>, vector<4xf32>
        %68 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %69 = arith.mulf %67, %68 : vector<4xf32>
        %70 = arith.addf %69, %30#7 : vector<4xf32>
        vector.store %70, %5[%66] : memref<1024xf32>, vector<4xf32>
        %71 = arith.addi %29, %c960 : index
        %72 = vector.load %5[%71] : memref<1024xf32>, vector<4xf32>
        %73 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %74 = arith.mulf %72, %73 : vector<4xf32>
        %75 = arith.addf %74, %30#8 : vector<4xf32>
        vector.store %75, %5[%71] : memref<1024xf32>, vector<4xf32>
        %76 = arith.addi %29, %c992 : index
        %77 = vector.load %5[%76] : memref<1024xf32>, vector<4xf32>
        %78 = vector.load %1[%29] : memref<32xf32>, vector<4xf32>
        %79 = arith.mulf %77, %78 : vector<4xf32>
        %80 = arith.addf %79, %30#9 : vector<4xf32>
        vector.store %80, %5[%76] : memref<1024xf32>, vector<4xf32>
      }
    }
    scf.for %arg5 = %c0 to %c4 step %c1 {
      %15 = arith.muli %arg5, %c8 : index
      scf.for %arg6 = %c0 to %c4 step %c1 {
        %16 = arith.muli %arg6, %c192 : index
        %17:12 = scf.for %arg7 = %c0 to %c16 step %c1 iter_args(%arg8 = %6, %arg9 = %6, %arg10 = %6, %arg11 = %6, %arg12 = %6, %arg13 = %6, %arg14 = %6, %arg15 = %6, %arg16 = %6, %arg17 = %6, %arg18 = %6, %arg19 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %30 = arith.muli %arg7, %c2 : index
          %31 = arith.addi %16, %30 : index
          %32 = memref.load %arg0[%31] : memref<768xf32>
          %33 = arith.muli %arg7, %c64 : index
          %34 = arith.addi %15, %33 : index
          %35 = vector.load %3[%34] : memref<1024xf32>, vector<4xf32>
          %36 = vector.broadcast %32 : f32 to vector<4xf32>
          %37 = vector.fma %36, %35, %arg8 : vector<4xf32>
          %38 = arith.addi %34, %c4 : index
          %39 = vector.load %3[%38] : memref<1024xf32>, vector<4xf32>
          %40 = vector.fma %36, %39, %arg9 : vector<4xf32>
          %41 = arith.addi %31, %c32 : index
          %42 = memref.load %arg0[%41] : memref<768xf32>
          %43 = vector.broadcast %42 : f32 to vector<4xf32>
          %44 = vector.fma %43, %35, %arg10 : vector<4xf32>
          %45 = vector.fma %43, %39, %arg11 : vector<4xf32>
          %46 = arith.addi %31, %c64 : index
          %47 = memref.load %arg0[%46] : memref<768xf32>
          %48 = vector.broadcast %47 : f32 to vector<4xf32>
          %49 = vector.fma %48, %35, %arg12 : vector<4xf32>
          %50 = vector.fma %48, %39, %arg13 : vector<4xf32>
          %51 = arith.addi %31, %c96 : index
          %52 = memref.load %arg0[%51] : memref<768xf32>
          %53 = vector.broadcast %52 : f32 to vector<4xf32>
          %54 = vector.fma %53, %35, %arg14 : vector<4xf32>
          %55 = vector.fma %53, %39, %arg15 : vector<4xf32>
          %56 = arith.addi %31, %c128 : index
          %57 = memref.load %arg0[%56] : memref<768xf32>
          %58 = vector.broadcast %57 : f32 to vector<4xf32>
          %59 = vector.fma %58, %35, %arg16 : vector<4xf32>
          %60 = vector.fma %58, %39, %arg17 : vector<4xf32>
          %61 = arith.addi %31, %c160 : index
          %62 = memref.load %arg0[%61] : memref<768xf32>
          %63 = vector.broadcast %62 : f32 to vector<4xf32>
          %64 = vector.fma %63, %35, %arg18 : vector<4xf32>
          %65 = vector.fma %63, %39, %arg19 : vector<4xf32>
          %66 = arith.addi %31, %c1 : index
          %67 = memref.load %arg0[%66] : memref<768xf32>
          %68 = arith.addi %34, %c32 : index
          %69 = vector.load %3[%68] : memref<1024xf32>, vector<4xf32>
          %70 = vector.broadcast %67 : f32 to vector<4xf32>
          %71 = vector.fma %70, %69, %37 : vector<4xf32>
          %72 = arith.addi %34, %c36 : index
          %73 = vector.load %3[%72] : memref<1024xf32>, vector<4xf32>
          %74 = vector.fma %70, %73, %40 : vector<4xf32>
          %75 = arith.addi %31, %c33 : index
          %76 = memref.load %arg0[%75] : memref<768xf32>
          %77 = vector.broadcast %76 : f32 to vector<4xf32>
          %78 = vector.fma %77, %69, %44 : vector<4xf32>
          %79 = vector.fma %77, %73, %45 : vector<4xf32>
          %80 = arith.addi %31, %c65 : index
          %81 = memref.load %arg0[%80] : memref<768xf32>
          %82 = vector.broadcast %81 : f32 to vector<4xf32>
          %83 = vector.fma %82, %69, %49 : vector<4xf32>
          %84 = vector.fma %82, %73, %50 : vector<4xf32>
          %85 = arith.addi %31, %c97 : index
          %86 = memref.load %arg0[%85] : memref<768xf32>
          %87 = vector.broadcast %86 : f32 to vector<4xf32>
          %88 = vector.fma %87, %69, %54 : vector<4xf32>
          %89 = vector.fma %87, %73, %55 : vector<4xf32>
          %90 = arith.addi %31, %c129 : index
          %91 = memref.load %arg0[%90] : memref<768xf32>
          %92 = vector.broadcast %91 : f32 to vector<4xf32>
          %93 = vector.fma %92, %69, %59 : vector<4xf32>
          %94 = vector.fma %92, %73, %60 : vector<4xf32>
          %95 = arith.addi %31, %c161 : index
          %96 = memref.load %arg0[%95] : memref<768xf32>
          %97 = vector.broadcast %96 : f32 to vector<4xf32>
          %98 = vector.fma %97, %69, %64 : vector<4xf32>
          %99 = vector.fma %97, %73, %65 : vector<4xf32>
          scf.yield %71, %74, %78, %79, %83, %84, %88, %89, %93, %94, %98, %99 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %18 = arith.addi %15, %16 : index
        vector.store %17#0, %4[%18] : memref<6144xf32>, vector<4xf32>
        %19 = arith.addi %18, %c4 : index
        vector.store %17#1, %4[%19] : memref<6144xf32>, vector<4xf32>
        %20 = arith.addi %18, %c32 : index
        vector.store %17#2, %4[%20] : memref<6144xf32>, vector<4xf32>
        %21 = arith.addi %18, %c36 : index
        vector.store %17#3, %4[%21] : memref<6144xf32>, vector<4xf32>
        %22 = arith.addi %18, %c64 : index
        vector.store %17#4, %4[%22] : memref<6144xf32>, vector<4xf32>
        %23 = arith.addi %18, %c68 : index
        vector.store %17#5, %4[%23] : memref<6144xf32>, vector<4xf32>
        %24 = arith.addi %18, %c96 : index
        vector.store %17#6, %4[%24] : memref<6144xf32>, vector<4xf32>
        %25 = arith.addi %18, %c100 : index
        vector.store %17#7, %4[%25] : memref<6144xf32>, vector<4xf32>
        %26 = arith.addi %18, %c128 : index
        vector.store %17#8, %4[%26] : memref<6144xf32>, vector<4xf32>
        %27 = arith.addi %18, %c132 : index
        vector.store %17#9, %4[%27] : memref<6144xf32>, vector<4xf32>
        %28 = arith.addi %18, %c160 : index
        vector.store %17#10, %4[%28] : memref<6144xf32>, vector<4xf32>
        %29 = arith.addi %18, %c164 : index
        vector.store %17#11, %4[%29] : memref<6144xf32>, vector<4xf32>
      }
    }
    scf.for %arg5 = %c0 to %c2 step %c1 {
      %15 = arith.muli %arg5, %c16 : index
      %16 = vector.load %0[%15] : memref<32xf32>, vector<4xf32>
      %17 = arith.addi %15, %c4 : index
      %18 = vector.load %0[%17] : memref<32xf32>, vector<4xf32>
      %19 = arith.addi %15, %c8 : index
      %20 = vector.load %0[%19] : memref<32xf32>, vector<4xf32>
      %21 = arith.addi %15, %c12 : index
      %22 = vector.load %0[%21] : memref<32xf32>, vector<4xf32>
      %23:4 = scf.for %arg6 = %c0 to %c24 step %c1 iter_args(%arg7 = %8, %arg8 = %8, %arg9 = %8, %arg10 = %8) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
        %52 = arith.muli %arg6, %c32 : index
        %53 = arith.addi %15, %52 : index
        %54 = vector.load %4[%53] : memref<6144xf32>, vector<4xf32>
        %55 = arith.maximumf %arg7, %54 fastmath<nsz> : vector<4xf32>
        %56 = arith.addi %53, %c4 : index
        %57 = vector.load %4[%56] : memref<6144xf32>, vector<4xf32>
        %58 = arith.maximumf %arg8, %57 fastmath<nsz> : vector<4xf32>
        %59 = arith.addi %53, %c8 : index
        %60 = vector.load %4[%59] : memref<6144xf32>, vector<4xf32>
        %61 = arith.maximumf %arg9, %60 fastmath<nsz> : vector<4xf32>
        %62 = arith.addi %53, %c12 : index
        %63 = vector.load %4[%62] : memref<6144xf32>, vector<4xf32>
        %64 = arith.maximumf %arg10, %63 fastmath<nsz> : vector<4xf32>
        scf.yield %55, %58, %61, %64 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
      }
      %24 = arith.maximumf %16, %23#0 : vector<4xf32>
      %25 = arith.cmpf oeq, %24, %8 : vector<4xf32>
      %26 = arith.select %25, %6, %24 : vector<4xi1>, vector<4xf32>
      %27 = arith.subf %16, %26 : vector<4xf32>
      %28 = arith.cmpf olt, %27, %11 : vector<4xf32>
      %29 = arith.select %28, %8, %27 : vector<4xi1>, vector<4xf32>
      %30 = math.exp %29 : vector<4xf32>
      vector.store %24, %0[%15] : memref<32xf32>, vector<4xf32>
      vector.store %30, %1[%15] : memref<32xf32>, vector<4xf32>
      %31 = arith.maximumf %18, %23#1 : vector<4xf32>
      %32 = arith.cmpf oeq, %31, %8 : vector<4xf32>
      %33 = arith.select %32, %6, %31 : vector<4xi1>, vector<4xf32>
      %34 = arith.subf %18, %33 : vector<4xf32>
      %35 = arith.cmpf olt, %34, %11 : vector<4xf32>
      %36 = arith.select %35, %8, %34 : vector<4xi1>, vector<4xf32>
      %37 = math.exp %36 : vector<4xf32>
      vector.store %31, %0[%17] : memref<32xf32>, vector<4xf32>
      vector.store %37, %1[%17] : memref<32xf32>, vector<4xf32>
      %38 = arith.maximumf %20, %23#2 : vector<4xf32>
      %39 = arith.cmpf oeq, %38, %8 : vector<4xf32>
      %40 = arith.select %39, %6, %38 : vector<4xi1>, vector<4xf32>
      %41 = arith.subf %20, %40 : vector<4xf32>
      %42 = arith.cmpf olt, %41, %11 : vector<4xf32>
      %43 = arith.select %42, %8, %41 : vector<4xi1>, vector<4xf32>
      %44 = math.exp %43 : vector<4xf32>
      vector.store %38, %0[%19] : memref<32xf32>, vector<4xf32>
      vector.store %44, %1[%19] : memref<32xf32>, vector<4xf32>
      %45 = arith.maximumf %22, %23#3 : vector<4xf32>
      %46 = arith.cmpf oeq, %45, %8 : vector<4xf32>
      %47 = arith.select %46, %6, %45 : vector<4xi1>, vector<4xf32>
      %48 = arith.subf %22, %47 : vector<4xf32>
      %49 = arith.cmpf olt, %48, %11 : vector<4xf32>
      %50 = arith.select %49, %8, %48 : vector<4xi1>, vector<4xf32>
      %51 = math.exp %50 : vector<4xf32>
      vector.store %45, %0[%21] : memref<32xf32>, vector<4xf32>
      vector.store %51, %1[%21] : memref<32xf32>, vector<4xf32>
    }
    scf.for %arg5 = %c0 to %c24 step %c1 {
      %15 = arith.muli %arg5, %c32 : index
      scf.for %arg6 = %c0 to %c8 step %c1 {
        %16 = arith.muli %arg6, %c4 : index
        %17 = arith.addi %15, %16 : index
        %18 = vector.load %4[%17] : memref<6144xf32>, vector<4xf32>
        %19 = vector.load %0[%16] : memref<32xf32>, vector<4xf32>
        %20 = arith.cmpf oeq, %19, %8 : vector<4xf32>
        %21 = arith.select %20, %6, %19 : vector<4xi1>, vector<4xf32>
        %22 = arith.subf %18, %21 : vector<4xf32>
        %23 = arith.cmpf olt, %22, %11 : vector<4xf32>
        %24 = arith.select %23, %8, %22 : vector<4xi1>, vector<4xf32>
        %25 = math.exp %24 : vector<4xf32>
        vector.store %25, %4[%17] : memref<6144xf32>, vector<4xf32>
      }
    }
    scf.for %arg5 = %c0 to %c2 step %c1 {
      %15 = arith.muli %arg5, %c16 : index
      %16:4 = scf.for %arg6 = %c0 to %c24 step %c1 iter_args(%arg7 = %6, %arg8 = %6, %arg9 = %6, %arg10 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
        %36 = arith.muli %arg6, %c32 : index
        %37 = arith.addi %15, %36 : index
        %38 = vector.load %4[%37] : memref<6144xf32>, vector<4xf32>
        %39 = arith.addf %arg7, %38 : vector<4xf32>
        %40 = arith.addi %37, %c4 : index
        %41 = vector.load %4[%40] : memref<6144xf32>, vector<4xf32>
        %42 = arith.addf %arg8, %41 : vector<4xf32>
        %43 = arith.addi %37, %c8 : index
        %44 = vector.load %4[%43] : memref<6144xf32>, vector<4xf32>
        %45 = arith.addf %arg9, %44 : vector<4xf32>
        %46 = arith.addi %37, %c12 : index
        %47 = vector.load %4[%46] : memref<6144xf32>, vector<4xf32>
        %48 = arith.addf %arg10, %47 : vector<4xf32>
        scf.yield %39, %42, %45, %48 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
      }
      %17 = vector.load %2[%15] : memref<32xf32>, vector<4xf32>
      %18 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %19 = arith.mulf %17, %18 : vector<4xf32>
      %20 = arith.addf %19, %16#0 : vector<4xf32>
      vector.store %20, %2[%15] : memref<32xf32>, vector<4xf32>
      %21 = arith.addi %15, %c4 : index
      %22 = vector.load %2[%21] : memref<32xf32>, vector<4xf32>
      %23 = vector.load %1[%21] : memref<32xf32>, vector<4xf32>
      %24 = arith.mulf %22, %23 : vector<4xf32>
      %25 = arith.addf %24, %16#1 : vector<4xf32>
      vector.store %25, %2[%21] : memref<32xf32>, vector<4xf32>
      %26 = arith.addi %15, %c8 : index
      %27 = vector.load %2[%26] : memref<32xf32>, vector<4xf32>
      %28 = vector.load %1[%26] : memref<32xf32>, vector<4xf32>
      %29 = arith.mulf %27, %28 : vector<4xf32>
      %30 = arith.addf %29, %16#2 : vector<4xf32>
      vector.store %30, %2[%26] : memref<32xf32>, vector<4xf32>
      %31 = arith.addi %15, %c12 : index
      %32 = vector.load %2[%31] : memref<32xf32>, vector<4xf32>
      %33 = vector.load %1[%31] : memref<32xf32>, vector<4xf32>
      %34 = arith.mulf %32, %33 : vector<4xf32>
      %35 = arith.addf %34, %16#3 : vector<4xf32>
      vector.store %35, %2[%31] : memref<32xf32>, vector<4xf32>
    }
    %c34 = arith.constant 34 : index
    %c35 = arith.constant 35 : index
    %c37 = arith.constant 37 : index
    %c38 = arith.constant 38 : index
    %c39 = arith.constant 39 : index
    %c40 = arith.constant 40 : index
    %c41 = arith.constant 41 : index
    %c42 = arith.constant 42 : index
    scf.for %arg5 = %c0 to %c8 step %c1 {
      %15 = arith.muli %arg5, %c4 : index
      scf.for %arg6 = %c0 to %c2 step %c1 {
        %67 = arith.muli %arg6, %c11 : index
        %68:11 = scf.for %arg7 = %c0 to %c12 step %c1 iter_args(%arg8 = %6, %arg9 = %6, %arg10 = %6, %arg11 = %6, %arg12 = %6, %arg13 = %6, %arg14 = %6, %arg15 = %6, %arg16 = %6, %arg17 = %6, %arg18 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %125 = arith.muli %arg7, %c64 : index
          %126 = arith.addi %67, %125 : index
          %127 = memref.load %arg0[%126] : memref<768xf32>
          %128 = arith.addi %15, %125 : index
          %129 = vector.load %4[%128] : memref<6144xf32>, vector<4xf32>
          %130 = vector.broadcast %127 : f32 to vector<4xf32>
          %131 = vector.fma %130, %129, %arg8 : vector<4xf32>
          %132 = arith.addi %126, %c1 : index
          %133 = memref.load %arg0[%132] : memref<768xf32>
          %134 = vector.broadcast %133 : f32 to vector<4xf32>
          %135 = vector.fma %134, %129, %arg9 : vector<4xf32>
          %136 = arith.addi %126, %c2 : index
          %137 = memref.load %arg0[%136] : memref<768xf32>
          %138 = vector.broadcast %137 : f32 to vector<4xf32>
          %139 = vector.fma %138, %129, %arg10 : vector<4xf32>
          %140 = arith.addi %126, %c3 : index
          %141 = memref.load %arg0[%140] : memref<768xf32>
          %142 = vector.broadcast %141 : f32 to vector<4xf32>
          %143 = vector.fma %142, %129, %arg11 : vector<4xf32>
          %144 = arith.addi %126, %c4 : index
          %145 = memref.load %arg0[%144] : memref<768xf32>
          %146 = vector.broadcast %145 : f32 to vector<4xf32>
          %147 = vector.fma %146, %129, %arg12 : vector<4xf32>
          %148 = arith.addi %126, %c5 : index
          %149 = memref.load %arg0[%148] : memref<768xf32>
          %150 = vector.broadcast %149 : f32 to vector<4xf32>
          %151 = vector.fma %150, %129, %arg13 : vector<4xf32>
          %152 = arith.addi %126, %c6 : index
          %153 = memref.load %arg0[%152] : memref<768xf32>
          %154 = vector.broadcast %153 : f32 to vector<4xf32>
          %155 = vector.fma %154, %129, %arg14 : vector<4xf32>
          %156 = arith.addi %126, %c7 : index
          %157 = memref.load %arg0[%156] : memref<768xf32>
          %158 = vector.broadcast %157 : f32 to vector<4xf32>
          %159 = vector.fma %158, %129, %arg15 : vector<4xf32>
          %160 = arith.addi %126, %c8 : index
          %161 = memref.load %arg0[%160] : memref<768xf32>
          %162 = vector.broadcast %161 : f32 to vector<4xf32>
          %163 = vector.fma %162, %129, %arg16 : vector<4xf32>
          %164 = arith.addi %126, %c9 : index
          %165 = memref.load %arg0[%164] : memref<768xf32>
          %166 = vector.broadcast %165 : f32 to vector<4xf32>
          %167 = vector.fma %166, %129, %arg17 : vector<4xf32>
          %168 = arith.addi %126, %c10 : index
          %169 = memref.load %arg0[%168] : memref<768xf32>
          %170 = vector.broadcast %169 : f32 to vector<4xf32>
          %171 = vector.fma %170, %129, %arg18 : vector<4xf32>
          %172 = arith.addi %126, %c32 : index
          %173 = memref.load %arg0[%172] : memref<768xf32>
          %174 = arith.addi %128, %c32 : index
          %175 = vector.load %4[%174] : memref<6144xf32>, vector<4xf32>
          %176 = vector.broadcast %173 : f32 to vector<4xf32>
          %177 = vector.fma %176, %175, %131 : vector<4xf32>
          %178 = arith.addi %126, %c33 : index
          %179 = memref.load %arg0[%178] : memref<768xf32>
          %180 = vector.broadcast %179 : f32 to vector<4xf32>
          %181 = vector.fma %180, %175, %135 : vector<4xf32>
          %182 = arith.addi %126, %c34 : index
          %183 = memref.load %arg0[%182] : memref<768xf32>
          %184 = vector.broadcast %183 : f32 to vector<4xf32>
          %185 = vector.fma %184, %175, %139 : vector<4xf32>
          %186 = arith.addi %126, %c35 : index
          %187 = memref.load %arg0[%186] : memref<768xf32>
          %188 = vector.broadcast %187 : f32 to vector<4xf32>
          %189 = vector.fma %188, %175, %143 : vector<4xf32>
          %190 = arith.addi %126, %c36 : index
          %191 = memref.load %arg0[%190] : memref<768xf32>
          %192 = vector.broadcast %191 : f32 to vector<4xf32>
          %193 = vector.fma %192, %175, %147 : vector<4xf32>
          %194 = arith.addi %126, %c37 : index
          %195 = memref.load %arg0[%194] : memref<768xf32>
          %196 = vector.broadcast %195 : f32 to vector<4xf32>
          %197 = vector.fma %196, %175, %151 : vector<4xf32>
          %198 = arith.addi %126, %c38 : index
          %199 = memref.load %arg0[%198] : memref<768xf32>
          %200 = vector.broadcast %199 : f32 to vector<4xf32>
          %201 = vector.fma %200, %175, %155 : vector<4xf32>
          %202 = arith.addi %126, %c39 : index
          %203 = memref.load %arg0[%202] : memref<768xf32>
          %204 = vector.broadcast %203 : f32 to vector<4xf32>
          %205 = vector.fma %204, %175, %159 : vector<4xf32>
          %206 = arith.addi %126, %c40 : index
          %207 = memref.load %arg0[%206] : memref<768xf32>
          %208 = vector.broadcast %207 : f32 to vector<4xf32>
          %209 = vector.fma %208, %175, %163 : vector<4xf32>
          %210 = arith.addi %126, %c41 : index
          %211 = memref.load %arg0[%210] : memref<768xf32>
          %212 = vector.broadcast %211 : f32 to vector<4xf32>
          %213 = vector.fma %212, %175, %167 : vector<4xf32>
          %214 = arith.addi %126, %c42 : index
          %215 = memref.load %arg0[%214] : memref<768xf32>
          %216 = vector.broadcast %215 : f32 to vector<4xf32>
          %217 = vector.fma %216, %175, %171 : vector<4xf32>
          scf.yield %177, %181, %185, %189, %193, %197, %201, %205, %209, %213, %217 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %69 = arith.muli %arg6, %c352 : index
        %70 = arith.addi %15, %69 : index
        %71 = vector.load %5[%70] : memref<1024xf32>, vector<4xf32>
        %72 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %73 = arith.mulf %71, %72 : vector<4xf32>
        %74 = arith.addf %73, %68#0 : vector<4xf32>
        vector.store %74, %5[%70] : memref<1024xf32>, vector<4xf32>
        %75 = arith.addi %70, %c32 : index
        %76 = vector.load %5[%75] : memref<1024xf32>, vector<4xf32>
        %77 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %78 = arith.mulf %76, %77 : vector<4xf32>
        %79 = arith.addf %78, %68#1 : vector<4xf32>
        vector.store %79, %5[%75] : memref<1024xf32>, vector<4xf32>
        %80 = arith.addi %70, %c64 : index
        %81 = vector.load %5[%80] : memref<1024xf32>, vector<4xf32>
        %82 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %83 = arith.mulf %81, %82 : vector<4xf32>
        %84 = arith.addf %83, %68#2 : vector<4xf32>
        vector.store %84, %5[%80] : memref<1024xf32>, vector<4xf32>
        %85 = arith.addi %70, %c96 : index
        %86 = vector.load %5[%85] : memref<1024xf32>, vector<4xf32>
        %87 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %88 = arith.mulf %86, %87 : vector<4xf32>
        %89 = arith.addf %88, %68#3 : vector<4xf32>
        vector.store %89, %5[%85] : memref<1024xf32>, vector<4xf32>
        %90 = arith.addi %70, %c128 : index
        %91 = vector.load %5[%90] : memref<1024xf32>, vector<4xf32>
        %92 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %93 = arith.mulf %91, %92 : vector<4xf32>
        %94 = arith.addf %93, %68#4 : vector<4xf32>
        vector.store %94, %5[%90] : memref<1024xf32>, vector<4xf32>
        %95 = arith.addi %70, %c160 : index
        %96 = vector.load %5[%95] : memref<1024xf32>, vector<4xf32>
        %97 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %98 = arith.mulf %96, %97 : vector<4xf32>
        %99 = arith.addf %98, %68#5 : vector<4xf32>
        vector.store %99, %5[%95] : memref<1024xf32>, vector<4xf32>
        %100 = arith.addi %70, %c192 : index
        %101 = vector.load %5[%100] : memref<1024xf32>, vector<4xf32>
        %102 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %103 = arith.mulf %101, %102 : vector<4xf32>
        %104 = arith.addf %103, %68#6 : vector<4xf32>
        vector.store %104, %5[%100] : memref<1024xf32>, vector<4xf32>
        %105 = arith.addi %70, %c224 : index
        %106 = vector.load %5[%105] : memref<1024xf32>, vector<4xf32>
        %107 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %108 = arith.mulf %106, %107 : vector<4xf32>
        %109 = arith.addf %108, %68#7 : vector<4xf32>
        vector.store %109, %5[%105] : memref<1024xf32>, vector<4xf32>
        %110 = arith.addi %70, %c256 : index
        %111 = vector.load %5[%110] : memref<1024xf32>, vector<4xf32>
        %112 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %113 = arith.mulf %111, %112 : vector<4xf32>
        %114 = arith.addf %113, %68#8 : vector<4xf32>
        vector.store %114, %5[%110] : memref<1024xf32>, vector<4xf32>
        %115 = arith.addi %70, %c288 : index
        %116 = vector.load %5[%115] : memref<1024xf32>, vector<4xf32>
        %117 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %118 = arith.mulf %116, %117 : vector<4xf32>
        %119 = arith.addf %118, %68#9 : vector<4xf32>
        vector.store %119, %5[%115] : memref<1024xf32>, vector<4xf32>
        %120 = arith.addi %70, %c320 : index
        %121 = vector.load %5[%120] : memref<1024xf32>, vector<4xf32>
        %122 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
        %123 = arith.mulf %121, %122 : vector<4xf32>
        %124 = arith.addf %123, %68#10 : vector<4xf32>
        vector.store %124, %5[%120] : memref<1024xf32>, vector<4xf32>
      }
      %16:10 = scf.for %arg6 = %c0 to %c24 step %c1 iter_args(%arg7 = %6, %arg8 = %6, %arg9 = %6, %arg10 = %6, %arg11 = %6, %arg12 = %6, %arg13 = %6, %arg14 = %6, %arg15 = %6, %arg16 = %6) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
        %67 = arith.muli %arg6, %c32 : index
        %68 = arith.addi %67, %c22 : index
        %69 = memref.load %arg0[%68] : memref<768xf32>
        %70 = arith.addi %15, %67 : index
        %71 = vector.load %4[%70] : memref<6144xf32>, vector<4xf32>
        %72 = vector.broadcast %69 : f32 to vector<4xf32>
        %73 = vector.fma %72, %71, %arg7 : vector<4xf32>
        %74 = arith.addi %67, %c23 : index
        %75 = memref.load %arg0[%74] : memref<768xf32>
        %76 = vector.broadcast %75 : f32 to vector<4xf32>
        %77 = vector.fma %76, %71, %arg8 : vector<4xf32>
        %78 = arith.addi %67, %c24 : index
        %79 = memref.load %arg0[%78] : memref<768xf32>
        %80 = vector.broadcast %79 : f32 to vector<4xf32>
        %81 = vector.fma %80, %71, %arg9 : vector<4xf32>
        %82 = arith.addi %67, %c25 : index
        %83 = memref.load %arg0[%82] : memref<768xf32>
        %84 = vector.broadcast %83 : f32 to vector<4xf32>
        %85 = vector.fma %84, %71, %arg10 : vector<4xf32>
        %86 = arith.addi %67, %c26 : index
        %87 = memref.load %arg0[%86] : memref<768xf32>
        %88 = vector.broadcast %87 : f32 to vector<4xf32>
        %89 = vector.fma %88, %71, %arg11 : vector<4xf32>
        %90 = arith.addi %67, %c27 : index
        %91 = memref.load %arg0[%90] : memref<768xf32>
        %92 = vector.broadcast %91 : f32 to vector<4xf32>
        %93 = vector.fma %92, %71, %arg12 : vector<4xf32>
        %94 = arith.addi %67, %c28 : index
        %95 = memref.load %arg0[%94] : memref<768xf32>
        %96 = vector.broadcast %95 : f32 to vector<4xf32>
        %97 = vector.fma %96, %71, %arg13 : vector<4xf32>
        %98 = arith.addi %67, %c29 : index
        %99 = memref.load %arg0[%98] : memref<768xf32>
        %100 = vector.broadcast %99 : f32 to vector<4xf32>
        %101 = vector.fma %100, %71, %arg14 : vector<4xf32>
        %102 = arith.addi %67, %c30 : index
        %103 = memref.load %arg0[%102] : memref<768xf32>
        %104 = vector.broadcast %103 : f32 to vector<4xf32>
        %105 = vector.fma %104, %71, %arg15 : vector<4xf32>
        %106 = arith.addi %67, %c31 : index
        %107 = memref.load %arg0[%106] : memref<768xf32>
        %108 = vector.broadcast %107 : f32 to vector<4xf32>
        %109 = vector.fma %108, %71, %arg16 : vector<4xf32>
        scf.yield %73, %77, %81, %85, %89, %93, %97, %101, %105, %109 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
      }
      %17 = arith.addi %15, %c704 : index
      %18 = vector.load %5[%17] : memref<1024xf32>, vector<4xf32>
      %19 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %20 = arith.mulf %18, %19 : vector<4xf32>
      %21 = arith.addf %20, %16#0 : vector<4xf32>
      vector.store %21, %5[%17] : memref<1024xf32>, vector<4xf32>
      %22 = arith.addi %15, %c736 : index
      %23 = vector.load %5[%22] : memref<1024xf32>, vector<4xf32>
      %24 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %25 = arith.mulf %23, %24 : vector<4xf32>
      %26 = arith.addf %25, %16#1 : vector<4xf32>
      vector.store %26, %5[%22] : memref<1024xf32>, vector<4xf32>
      %27 = arith.addi %15, %c768 : index
      %28 = vector.load %5[%27] : memref<1024xf32>, vector<4xf32>
      %29 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %30 = arith.mulf %28, %29 : vector<4xf32>
      %31 = arith.addf %30, %16#2 : vector<4xf32>
      vector.store %31, %5[%27] : memref<1024xf32>, vector<4xf32>
      %32 = arith.addi %15, %c800 : index
      %33 = vector.load %5[%32] : memref<1024xf32>, vector<4xf32>
      %34 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %35 = arith.mulf %33, %34 : vector<4xf32>
      %36 = arith.addf %35, %16#3 : vector<4xf32>
      vector.store %36, %5[%32] : memref<1024xf32>, vector<4xf32>
      %37 = arith.addi %15, %c832 : index
      %38 = vector.load %5[%37] : memref<1024xf32>, vector<4xf32>
      %39 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %40 = arith.mulf %38, %39 : vector<4xf32>
      %41 = arith.addf %40, %16#4 : vector<4xf32>
      vector.store %41, %5[%37] : memref<1024xf32>, vector<4xf32>
      %42 = arith.addi %15, %c864 : index
      %43 = vector.load %5[%42] : memref<1024xf32>, vector<4xf32>
      %44 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %45 = arith.mulf %43, %44 : vector<4xf32>
      %46 = arith.addf %45, %16#5 : vector<4xf32>
      vector.store %46, %5[%42] : memref<1024xf32>, vector<4xf32>
      %47 = arith.addi %15, %c896 : index
      %48 = vector.load %5[%47] : memref<1024xf32>, vector<4xf32>
      %49 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %50 = arith.mulf %48, %49 : vector<4xf32>
      %51 = arith.addf %50, %16#6 : vector<4xf32>
      vector.store %51, %5[%47] : memref<1024xf32>, vector<4xf32>
      %52 = arith.addi %15, %c928 : index
      %53 = vector.load %5[%52] : memref<1024xf32>, vector<4xf32>
      %54 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %55 = arith.mulf %53, %54 : vector<4xf32>
      %56 = arith.addf %55, %16#7 : vector<4xf32>
      vector.store %56, %5[%52] : memref<1024xf32>, vector<4xf32>
      %57 = arith.addi %15, %c960 : index
      %58 = vector.load %5[%57] : memref<1024xf32>, vector<4xf32>
      %59 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %60 = arith.mulf %58, %59 : vector<4xf32>
      %61 = arith.addf %60, %16#8 : vector<4xf32>
      vector.store %61, %5[%57] : memref<1024xf32>, vector<4xf32>
      %62 = arith.addi %15, %c992 : index
      %63 = vector.load %5[%62] : memref<1024xf32>, vector<4xf32>
      %64 = vector.load %1[%15] : memref<32xf32>, vector<4xf32>
      %65 = arith.mulf %63, %64 : vector<4xf32>
      %66 = arith.addf %65, %16#9 : vector<4xf32>
      vector.store %66, %5[%62] : memref<1024xf32>, vector<4xf32>
    }
    %c0_i64 = arith.constant 0 : i64
    %12 = arith.sitofp %c0_i64 : i64 to f32
    %cst_3 = arith.constant 1.000000e+00 : f32
    %13 = vector.broadcast %12 : f32 to vector<4xf32>
    %14 = vector.broadcast %cst_3 : f32 to vector<4xf32>
    scf.for %arg5 = %c0 to %c4 step %c1 {
      %15 = arith.muli %arg5, %c8 : index
      %16 = vector.load %2[%15] : memref<32xf32>, vector<4xf32>
      %17 = arith.maximumf %16, %13 : vector<4xf32>
      %18 = arith.divf %14, %17 : vector<4xf32>
      vector.store %18, %2[%15] : memref<32xf32>, vector<4xf32>
      %19 = arith.addi %15, %c4 : index
      %20 = vector.load %2[%19] : memref<32xf32>, vector<4xf32>
      %21 = arith.maximumf %20, %13 : vector<4xf32>
      %22 = arith.divf %14, %21 : vector<4xf32>
      vector.store %22, %2[%19] : memref<32xf32>, vector<4xf32>
    }
    scf.for %arg5 = %c0 to %c6 step %c1 {
      %15 = arith.muli %arg5, %c4 : index
      %16 = arith.muli %arg5, %c128 : index
      %17 = arith.addi %15, %c1 : index
      %18 = arith.addi %15, %c2 : index
      %19 = arith.addi %15, %c3 : index
      scf.for %arg6 = %c0 to %c8 step %c1 {
        %20 = arith.muli %arg6, %c128 : index
        %21 = arith.addi %15, %20 : index
        %22 = vector.load %5[%21] : memref<1024xf32>, vector<4xf32>
        %23 = arith.addi %21, %c32 : index
        %24 = vector.load %5[%23] : memref<1024xf32>, vector<4xf32>
        %25 = arith.addi %21, %c64 : index
        %26 = vector.load %5[%25] : memref<1024xf32>, vector<4xf32>
        %27 = arith.addi %21, %c96 : index
        %28 = vector.load %5[%27] : memref<1024xf32>, vector<4xf32>
        %29 = vector.shuffle %22, %24 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %30 = vector.shuffle %26, %28 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %31 = vector.shuffle %22, %24 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %32 = vector.shuffle %26, %28 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %33 = vector.shuffle %29, %30 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %34 = vector.shuffle %31, %32 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %35 = vector.shuffle %29, %30 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %36 = vector.shuffle %31, %32 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %37 = memref.load %2[%15] : memref<32xf32>
        %38 = vector.broadcast %37 : f32 to vector<4xf32>
        %39 = arith.mulf %33, %38 : vector<4xf32>
        %40 = arith.muli %arg6, %c4 : index
        %41 = arith.addi %16, %40 : index
        vector.store %39, %arg2[%41] : memref<768xf32>, vector<4xf32>
        %42 = memref.load %2[%17] : memref<32xf32>
        %43 = vector.broadcast %42 : f32 to vector<4xf32>
        %44 = arith.mulf %34, %43 : vector<4xf32>
        %45 = arith.addi %41, %c32 : index
        vector.store %44, %arg2[%45] : memref<768xf32>, vector<4xf32>
        %46 = memref.load %2[%18] : memref<32xf32>
        %47 = vector.broadcast %46 : f32 to vector<4xf32>
        %48 = arith.mulf %35, %47 : vector<4xf32>
        %49 = arith.addi %41, %c64 : index
        vector.store %48, %arg2[%49] : memref<768xf32>, vector<4xf32>
        %50 = memref.load %2[%19] : memref<32xf32>
        %51 = vector.broadcast %50 : f32 to vector<4xf32>
        %52 = arith.mulf %36, %51 : vector<4xf32>
        %53 = arith.addi %41, %c96 : index
        vector.store %52, %arg2[%53] : memref<768xf32>, vector<4xf32>
      }
    }
    return
  }
  func.func private @x_2(%arg0: memref<768xf32>, %arg1: memref<768xf32>) {
    %c0 = arith.constant 0 : index
    %c6 = arith.constant 6 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c128 = arith.constant 128 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    %c96 = arith.constant 96 : index
    %c2 = arith.constant 2 : index
    %c248 = arith.constant 248 : index
    %c16 = arith.constant 16 : index
    %c24 = arith.constant 24 : index
    scf.for %arg2 = %c0 to %c6 step %c1 {
      %0 = arith.muli %arg2, %c128 : index
      %1 = arith.muli %arg2, %c4 : index
      %2 = arith.floordivsi %arg2, %c2 : index
      %3 = arith.muli %2, %c248 : index
      %4 = arith.addi %1, %3 : index
      scf.for %arg3 = %c0 to %c8 step %c1 {
        %5 = arith.muli %arg3, %c4 : index
        %6 = arith.addi %0, %5 : index
        %7 = vector.load %arg0[%6] : memref<768xf32>, vector<4xf32>
        %8 = arith.addi %6, %c32 : index
        %9 = vector.load %arg0[%8] : memref<768xf32>, vector<4xf32>
        %10 = arith.addi %6, %c64 : index
        %11 = vector.load %arg0[%10] : memref<768xf32>, vector<4xf32>
        %12 = arith.addi %6, %c96 : index
        %13 = vector.load %arg0[%12] : memref<768xf32>, vector<4xf32>
        %14 = vector.shuffle %7, %9 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %15 = vector.shuffle %11, %13 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %16 = vector.shuffle %7, %9 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %17 = vector.shuffle %11, %13 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %18 = vector.shuffle %14, %15 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %19 = vector.shuffle %16, %17 [0, 2, 4, 6] : vector<4xf32>, vector<4xf32>
        %20 = vector.shuffle %14, %15 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %21 = vector.shuffle %16, %17 [1, 3, 5, 7] : vector<4xf32>, vector<4xf32>
        %22 = arith.muli %arg3, %c32 : index
        %23 = arith.addi %4, %22 : index
        vector.store %18, %arg1[%23] : memref<768xf32>, vector<4xf32>
        %24 = arith.addi %23, %c8 : index
        vector.store %19, %arg1[%24] : memref<768xf32>, vector<4xf32>
        %25 = arith.addi %23, %c16 : index
        vector.store %20, %arg1[%25] : memref<768xf32>, vector<4xf32>
        %26 = arith.addi %23, %c24 : index
        vector.store %21, %arg1[%26] : memref<768xf32>, vector<4xf32>
      }
    }
    return
  }
  func.func private @product_3(%arg0: memref<768xf32>, %arg1: memref<768xf32>, %arg2: memref<576xf32>) {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c1 = arith.constant 1 : index
    scf.parallel (%arg3) = (%c0) to (%c4) step (%c1) {
      %c0_0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %c1_1 = arith.constant 1 : index
      %cst = arith.constant 0.000000e+00 : f32
      %0 = vector.broadcast %cst : f32 to vector<4xf32>
      %c16 = arith.constant 16 : index
      %c192 = arith.constant 192 : index
      %1 = arith.muli %c192, %arg3 : index
      %c2 = arith.constant 2 : index
      %c256 = arith.constant 256 : index
      %c4_2 = arith.constant 4 : index
      %c32 = arith.constant 32 : index
      %c64 = arith.constant 64 : index
      %c96 = arith.constant 96 : index
      %c128 = arith.constant 128 : index
      %c160 = arith.constant 160 : index
      %c8 = arith.constant 8 : index
      %c12 = arith.constant 12 : index
      %c33 = arith.constant 33 : index
      %c65 = arith.constant 65 : index
      %c97 = arith.constant 97 : index
      %c129 = arith.constant 129 : index
      %c161 = arith.constant 161 : index
      %c144 = arith.constant 144 : index
      %2 = arith.muli %c144, %arg3 : index
      %c24 = arith.constant 24 : index
      %c28 = arith.constant 28 : index
      %c48 = arith.constant 48 : index
      %c52 = arith.constant 52 : index
      %c72 = arith.constant 72 : index
      %c76 = arith.constant 76 : index
      %c100 = arith.constant 100 : index
      %c120 = arith.constant 120 : index
      %c124 = arith.constant 124 : index
      scf.for %arg4 = %c0_0 to %c3 step %c1_1 {
        %3 = arith.muli %arg4, %c256 : index
        %4:12 = scf.for %arg5 = %c0_0 to %c16 step %c1_1 iter_args(%arg6 = %0, %arg7 = %0, %arg8 = %0, %arg9 = %0, %arg10 = %0, %arg11 = %0, %arg12 = %0, %arg13 = %0, %arg14 = %0, %arg15 = %0, %arg16 = %0, %arg17 = %0) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %18 = arith.muli %arg5, %c2 : index
          %19 = arith.addi %1, %18 : index
          %20 = memref.load %arg0[%19] : memref<768xf32>
          %21 = arith.muli %arg5, %c16 : index
          %22 = arith.addi %3, %21 : index
          %23 = vector.load %arg1[%22] : memref<768xf32>, vector<4xf32>
          %24 = vector.broadcast %20 : f32 to vector<4xf32>
          %25 = vector.fma %24, %23, %arg6 : vector<4xf32>
          %26 = arith.addi %22, %c4_2 : index
          %27 = vector.load %arg1[%26] : memref<768xf32>, vector<4xf32>
          %28 = vector.fma %24, %27, %arg7 : vector<4xf32>
          %29 = arith.addi %19, %c32 : index
          %30 = memref.load %arg0[%29] : memref<768xf32>
          %31 = vector.broadcast %30 : f32 to vector<4xf32>
          %32 = vector.fma %31, %23, %arg8 : vector<4xf32>
          %33 = vector.fma %31, %27, %arg9 : vector<4xf32>
          %34 = arith.addi %19, %c64 : index
          %35 = memref.load %arg0[%34] : memref<768xf32>
          %36 = vector.broadcast %35 : f32 to vector<4xf32>
          %37 = vector.fma %36, %23, %arg10 : vector<4xf32>
          %38 = vector.fma %36, %27, %arg11 : vector<4xf32>
          %39 = arith.addi %19, %c96 : index
          %40 = memref.load %arg0[%39] : memref<768xf32>
          %41 = vector.broadcast %40 : f32 to vector<4xf32>
          %42 = vector.fma %41, %23, %arg12 : vector<4xf32>
          %43 = vector.fma %41, %27, %arg13 : vector<4xf32>
          %44 = arith.addi %19, %c128 : index
          %45 = memref.load %arg0[%44] : memref<768xf32>
          %46 = vector.broadcast %45 : f32 to vector<4xf32>
          %47 = vector.fma %46, %23, %arg14 : vector<4xf32>
          %48 = vector.fma %46, %27, %arg15 : vector<4xf32>
          %49 = arith.addi %19, %c160 : index
          %50 = memref.load %arg0[%49] : memref<768xf32>
          %51 = vector.broadcast %50 : f32 to vector<4xf32>
          %52 = vector.fma %51, %23, %arg16 : vector<4xf32>
          %53 = vector.fma %51, %27, %arg17 : vector<4xf32>
          %54 = arith.addi %19, %c1_1 : index
          %55 = memref.load %arg0[%54] : memref<768xf32>
          %56 = arith.addi %22, %c8 : index
          %57 = vector.load %arg1[%56] : memref<768xf32>, vector<4xf32>
          %58 = vector.broadcast %55 : f32 to vector<4xf32>
          %59 = vector.fma %58, %57, %25 : vector<4xf32>
          %60 = arith.addi %22, %c12 : index
          %61 = vector.load %arg1[%60] : memref<768xf32>, vector<4xf32>
          %62 = vector.fma %58, %61, %28 : vector<4xf32>
          %63 = arith.addi %19, %c33 : index
          %64 = memref.load %arg0[%63] : memref<768xf32>
          %65 = vector.broadcast %64 : f32 to vector<4xf32>
          %66 = vector.fma %65, %57, %32 : vector<4xf32>
          %67 = vector.fma %65, %61, %33 : vector<4xf32>
          %68 = arith.addi %19, %c65 : index
          %69 = memref.load %arg0[%68] : memref<768xf32>
          %70 = vector.broadcast %69 : f32 to vector<4xf32>
          %71 = vector.fma %70, %57, %37 : vector<4xf32>
          %72 = vector.fma %70, %61, %38 : vector<4xf32>
          %73 = arith.addi %19, %c97 : index
          %74 = memref.load %arg0[%73] : memref<768xf32>
          %75 = vector.broadcast %74 : f32 to vector<4xf32>
          %76 = vector.fma %75, %57, %42 : vector<4xf32>
          %77 = vector.fma %75, %61, %43 : vector<4xf32>
          %78 = arith.addi %19, %c129 : index
          %79 = memref.load %arg0[%78] : memref<768xf32>
          %80 = vector.broadcast %79 : f32 to vector<4xf32>
          %81 = vector.fma %80, %57, %47 : vector<4xf32>
          %82 = vector.fma %80, %61, %48 : vector<4xf32>
          %83 = arith.addi %19, %c161 : index
          %84 = memref.load %arg0[%83] : memref<768xf32>
          %85 = vector.broadcast %84 : f32 to vector<4xf32>
          %86 = vector.fma %85, %57, %52 : vector<4xf32>
          %87 = vector.fma %85, %61, %53 : vector<4xf32>
          scf.yield %59, %62, %66, %67, %71, %72, %76, %77, %81, %82, %86, %87 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %5 = arith.muli %arg4, %c8 : index
        %6 = arith.addi %2, %5 : index
        vector.store %4#0, %arg2[%6] : memref<576xf32>, vector<4xf32>
        %7 = arith.addi %6, %c4_2 : index
        vector.store %4#1, %arg2[%7] : memref<576xf32>, vector<4xf32>
        %8 = arith.addi %6, %c24 : index
        vector.store %4#2, %arg2[%8] : memref<576xf32>, vector<4xf32>
        %9 = arith.addi %6, %c28 : index
        vector.store %4#3, %arg2[%9] : memref<576xf32>, vector<4xf32>
        %10 = arith.addi %6, %c48 : index
        vector.store %4#4, %arg2[%10] : memref<576xf32>, vector<4xf32>
        %11 = arith.addi %6, %c52 : index
        vector.store %4#5, %arg2[%11] : memref<576xf32>, vector<4xf32>
        %12 = arith.addi %6, %c72 : index
        vector.store %4#6, %arg2[%12] : memref<576xf32>, vector<4xf32>
        %13 = arith.addi %6, %c76 : index
        vector.store %4#7, %arg2[%13] : memref<576xf32>, vector<4xf32>
        %14 = arith.addi %6, %c96 : index
        vector.store %4#8, %arg2[%14] : memref<576xf32>, vector<4xf32>
        %15 = arith.addi %6, %c100 : index
        vector.store %4#9, %arg2[%15] : memref<576xf32>, vector<4xf32>
        %16 = arith.addi %6, %c120 : index
        vector.store %4#10, %arg2[%16] : memref<576xf32>, vector<4xf32>
        %17 = arith.addi %6, %c124 : index
        vector.store %4#11, %arg2[%17] : memref<576xf32>, vector<4xf32>
      }
      scf.reduce
    }
    return
  }
  func.func private @y_4(%arg0: memref<576xf32>, %arg1: memref<576xf32>) {
    %c0 = arith.constant 0 : index
    %c24 = arith.constant 24 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant -0.000000e+00 : f32
    scf.for %arg2 = %c0 to %c24 step %c1 {
      %0 = arith.muli %arg2, %c24 : index
      %1 = scf.for %arg3 = %c0 to %c24 step %c1 iter_args(%arg4 = %cst) -> (f32) {
        %2 = arith.addi %0, %arg3 : index
        %3 = memref.load %arg0[%2] : memref<576xf32>
        %4 = arith.addf %arg4, %3 : f32
        memref.store %4, %arg1[%2] : memref<576xf32>
        scf.yield %4 : f32
      }
    }
    return
  }
  memref.global "private" constant @constant_5 : memref<576xf32> = dense<0.000000e+00> {alignment = 64 : i64}
  func.func @main(%x: memref<1x24x32xf32> {rt.dtype = "f32", rt.name = "x"}, %past: memref<1x?x32xf32> {rt.axis = 1 : i64, rt.dims = ["1", "P + P_spare", "32"], rt.dtype = "f32", rt.group = 0 : i64, rt.name = "past", rt.state = "append"}, %state_rows_0: memref<?x?x0xi8> {rt.dims = ["P", "P_spare", "0"], rt.dtype = "u8", rt.name = "state_rows_0"}, %outputs_wanted: memref<i8> {rt.dtype = "bool", rt.name = "outputs_wanted"}) -> (memref<1x24x24xf32> {rt.dtype = "f32", rt.name = "y"}, memref<1x24x32xf32> {rt.dtype = "f32", rt.name = "next_past"}) {
    %c1 = arith.constant 1 : index
    %0 = memref.dim %past, %c1 : memref<1x?x32xf32>
    %c0 = arith.constant 0 : index
    %P = memref.dim %state_rows_0, %c0 : memref<?x?x0xi8>
    %P_spare = memref.dim %state_rows_0, %c1 : memref<?x?x0xi8>
    %c-1 = arith.constant -1 : index
    %1 = arith.muli %c-1, %0 : index
    %2 = arith.addi %1, %P : index
    %3 = arith.addi %2, %P_spare : index
    %4 = arith.cmpi sge, %3, %c0 : index
    %5 = arith.muli %c-1, %P : index
    %6 = arith.muli %c-1, %P_spare : index
    %7 = arith.addi %0, %5 : index
    %8 = arith.addi %7, %6 : index
    %9 = arith.cmpi sge, %8, %c0 : index
    %10 = arith.andi %4, %9 : i1
    %true = arith.constant true
    %11 = arith.xori %10, %true : i1
    scf.if %11 {
      %25 = arith.addi %P, %P_spare : index
      %26 = arith.index_cast %25 : index to i64
      %27 = arith.index_cast %0 : index to i64
      func.call @rt_report_value(%26) : (i64) -> ()
      func.call @rt_report_value(%27) : (i64) -> ()
    }
    cf.assert %10, "an axis of an input must be P + P_spare = {}, but is {}"
    %12 = memref.reinterpret_cast %x to offset: [0], sizes: [768], strides: [1] : memref<1x24x32xf32> to memref<768xf32>
    %c32 = arith.constant 32 : index
    %13 = arith.muli %c32, %P : index
    %14 = arith.muli %c32, %P_spare : index
    %15 = arith.addi %13, %14 : index
    %16 = memref.reinterpret_cast %past to offset: [0], sizes: [%15], strides: [1] : memref<1x?x32xf32> to memref<?xf32>
    %17 = memref.reinterpret_cast %state_rows_0 to offset: [0], sizes: [0], strides: [1] : memref<?x?x0xi8> to memref<0xi8>
    %18 = memref.reinterpret_cast %outputs_wanted to offset: [0], sizes: [1], strides: [1] : memref<i8> to memref<1xi8>
    %19 = memref.load %18[%c0] : memref<1xi8>
    %c0_i8 = arith.constant 0 : i8
    %20 = arith.cmpi ne, %19, %c0_i8 : i8
    %c3072 = arith.constant 3072 : index
    %c6144 = arith.constant 6144 : index
    %21 = scf.if %20 -> (memref<1x24x24xf32>) {
      %25 = memref.alloc() {alignment = 64 : i64} : memref<8448xi8>
      %mixed = memref.view %25[%c0][] : memref<8448xi8> to memref<768xf32>
      func.call @mixed_1(%12, %16, %mixed, %P, %P_spare) {rt.node = "mixed"} : (memref<768xf32>, memref<?xf32>, memref<768xf32>, index, index) -> ()
      %x_0 = memref.view %25[%c3072][] : memref<8448xi8> to memref<768xf32>
      func.call @x_2(%12, %x_0) {rt.flops = 0 : i64, rt.node = "x"} : (memref<768xf32>, memref<768xf32>) -> ()
      %product = memref.view %25[%c6144][] : memref<8448xi8> to memref<576xf32>
      func.call @product_3(%mixed, %x_0, %product) {rt.flops = 36864 : i64, rt.node = "product"} : (memref<768xf32>, memref<768xf32>, memref<576xf32>) -> ()
      %26 = memref.alloc() {alignment = 64 : i64} : memref<1x24x24xf32>
      %y = memref.reinterpret_cast %26 to offset: [0], sizes: [576], strides: [1] : memref<1x24x24xf32> to memref<576xf32>
      func.call @y_4(%product, %y) {rt.flops = 576 : i64, rt.node = "y"} : (memref<576xf32>, memref<576xf32>) -> ()
      memref.dealloc %25 : memref<8448xi8>
      scf.yield %26 : memref<1x24x24xf32>
    } else {
      %25 = memref.get_global @constant_5 : memref<576xf32>
      %26 = memref.alloc() {alignment = 64 : i64} : memref<1x24x24xf32>
      %27 = memref.reinterpret_cast %26 to offset: [0], sizes: [576], strides: [1] : memref<1x24x24xf32> to memref<576xf32>
      memref.copy %25, %27 : memref<576xf32> to memref<576xf32>
      scf.yield %26 : memref<1x24x24xf32>
    }
    %22 = memref.reinterpret_cast %21 to offset: [0], sizes: [576], strides: [1] : memref<1x24x24xf32> to memref<576xf32>
    %23 = memref.alloc() {alignment = 64 : i64} : memref<1x24x32xf32>
    %24 = memref.reinterpret_cast %23 to offset: [0], sizes: [768], strides: [1] : memref<1x24x32xf32> to memref<768xf32>
    memref.copy %12, %24 : memref<768xf32> to memref<768xf32>
    return %21, %23 : memref<1x24x24xf32>, memref<1x24x32xf32>
  }
}
