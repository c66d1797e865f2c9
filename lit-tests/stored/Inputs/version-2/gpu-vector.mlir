module attributes {rt.target = "opencl"} {
  func.func private @rt_report_value(i64)
  func.func private @mixed_1(%arg0: memref<768xf32>, %arg1: memref<?xf32>, %arg2: memref<768xf32>, %arg3: index, %arg4: index) {
    %c2 = arith.constant 2 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %c-16 = arith.constant -16 : index
    %c24 = arith.constant 24 : index
    %c16 = arith.constant 16 : index
    %c-1 = arith.constant -1 : index
    %c15 = arith.constant 15 : index
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %c64 = arith.constant 64 : index
    %c512 = arith.constant 512 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %c-32 = arith.constant -32 : index
    %0 = vector.broadcast %cst : f32 to vector<4xf32>
    %cst_1 = arith.constant 2.500000e-01 : f32
    %1 = vector.broadcast %cst_1 : f32 to vector<4xf32>
    %2 = vector.step : vector<4xindex>
    %3 = vector.broadcast %c16 : index to vector<4xindex>
    %4 = arith.muli %3, %2 : vector<4xindex>
    %c-512 = arith.constant -512 : index
    %c1 = arith.constant 1 : index
    %c256 = arith.constant 256 : index
    %5 = vector.broadcast %cst_0 : f32 to vector<4xf32>
    %c63 = arith.constant 63 : index
    %6 = arith.addi %arg3, %c63 : index
    %7 = arith.floordivsi %6, %c64 : index
    %c-64 = arith.constant -64 : index
    %c3 = arith.constant 3 : index
    %c-4 = arith.constant -4 : index
    %c2048 = arith.constant 2048 : index
    %c128 = arith.constant 128 : index
    %c-2 = arith.constant -2 : index
    %c-3 = arith.constant -3 : index
    %c96 = arith.constant 96 : index
    %c33 = arith.constant 33 : index
    %c65 = arith.constant 65 : index
    %c97 = arith.constant 97 : index
    %c34 = arith.constant 34 : index
    %c66 = arith.constant 66 : index
    %c98 = arith.constant 98 : index
    %c48 = arith.constant 48 : index
    %c35 = arith.constant 35 : index
    %c67 = arith.constant 67 : index
    %c99 = arith.constant 99 : index
    %cst_2 = arith.constant -7.000000e+01 : f32
    %8 = vector.broadcast %cst_2 : f32 to vector<4xf32>
    %c0_i64 = arith.constant 0 : i64
    %9 = arith.sitofp %c0_i64 : i64 to f32
    %cst_3 = arith.constant 1.000000e+00 : f32
    %10 = vector.broadcast %9 : f32 to vector<4xf32>
    %11 = vector.broadcast %cst_3 : f32 to vector<4xf32>
    %true = arith.constant true
    %12 = vector.broadcast %true : i1 to vector<4xi1>
    gpu.launch blocks(%arg5, %arg6, %arg7) in (%arg11 = %c2, %arg12 = %c1, %arg13 = %c1) threads(%arg8, %arg9, %arg10) in (%arg14 = %c64, %arg15 = %c1, %arg16 = %c1) workgroup(%arg17 : memref<16xf32, #gpu.address_space<workgroup>>, %arg18 : memref<16xf32, #gpu.address_space<workgroup>>, %arg19 : memref<16xf32, #gpu.address_space<workgroup>>, %arg20 : memref<512xf32, #gpu.address_space<workgroup>>, %arg21 : memref<1024xf32, #gpu.address_space<workgroup>>, %arg22 : memref<512xf32, #gpu.address_space<workgroup>>) {
      %13 = gpu.block_id x
      %14 = gpu.thread_id x
      %15 = arith.muli %13, %c-16 : index
      %16 = arith.addi %15, %c24 : index
      %17 = arith.minsi %16, %c16 : index
      %18 = arith.muli %17, %c-1 : index
      %19 = arith.addi %18, %c15 : index
      %20 = arith.cmpi sge, %19, %c0 : index
      scf.if %20 {
        %c0_4 = arith.constant 0 : index
        %c2_5 = arith.constant 2 : index
        %c1_6 = arith.constant 1 : index
        %c4_7 = arith.constant 4 : index
        %31 = arith.muli %c4_7, %14 : index
        %c256_8 = arith.constant 256 : index
        %32 = vector.broadcast %cst : f32 to vector<4xf32>
        scf.for %arg23 = %c0_4 to %c2_5 step %c1_6 {
          %33 = arith.muli %arg23, %c256_8 : index
          %34 = arith.addi %31, %33 : index
          vector.store %32, %arg20[%34] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        }
        gpu.barrier
      }
      %21 = arith.muli %17, %c8 : index
      %22 = arith.muli %13, %c512 : index
      scf.for %arg23 = %14 to %21 step %c64 {
        %31 = arith.floordivsi %arg23, %c8 : index
        %32 = arith.floordivsi %31, %17 : index
        %33 = arith.muli %32, %18 : index
        %34 = arith.addi %31, %33 : index
        %35 = arith.muli %arg23, %c4 : index
        %36 = arith.muli %34, %c32 : index
        %37 = arith.muli %31, %c-32 : index
        %38 = arith.addi %22, %35 : index
        %39 = arith.addi %38, %36 : index
        %40 = arith.addi %39, %37 : index
        %41 = arith.muli %34, %c-1 : index
        %42 = arith.addi %17, %41 : index
        %43 = arith.addi %42, %c-1 : index
        %44 = arith.cmpi sge, %43, %c0 : index
        %45 = vector.broadcast %44 : i1 to vector<4xi1>
        %46 = vector.maskedload %arg0[%40], %45, %0 : memref<768xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %47 = arith.mulf %46, %1 : vector<4xf32>
        %48 = arith.muli %arg23, %c64 : index
        %49 = arith.muli %31, %c-512 : index
        %50 = arith.addi %48, %34 : index
        %51 = arith.addi %50, %49 : index
        vector.scatter %arg20[%51] [%4], %45, %47 : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xindex>, vector<4xi1>, vector<4xf32>
      }
      gpu.barrier
      %23 = arith.muli %14, %c4 : index
      scf.for %arg23 = %c0 to %c2 step %c1 {
        %31 = arith.muli %arg23, %c256 : index
        %32 = arith.addi %23, %31 : index
        vector.store %0, %arg22[%32] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      scf.for %arg23 = %14 to %c4 step %c64 {
        %31 = arith.muli %arg23, %c4 : index
        vector.store %5, %arg17[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        vector.store %0, %arg19[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      %24 = arith.floordivsi %14, %c4 : index
      %25 = arith.muli %24, %c2 : index
      %26 = arith.muli %24, %c-16 : index
      %27 = arith.addi %23, %26 : index
      %28 = arith.muli %24, %c16 : index
      %29 = arith.addi %23, %28 : index
      %30 = arith.addi %29, %c16 : index
      scf.for %arg23 = %c0 to %7 step %c1 {
        %31 = arith.muli %arg23, %c-64 : index
        %32 = arith.addi %arg3, %31 : index
        %33 = arith.minsi %32, %c64 : index
        %34 = arith.addi %33, %c3 : index
        %35 = arith.floordivsi %34, %c4 : index
        %36 = arith.maxsi %35, %c0 : index
        %37 = arith.muli %36, %c4 : index
        %38 = arith.maxsi %36, %c1 : index
        %39 = arith.muli %36, %c-1 : index
        %40 = arith.muli %arg23, %c2048 : index
        scf.for %arg24 = %14 to %37 step %c64 {
          %46 = arith.floordivsi %arg24, %c4 : index
          %47 = arith.floordivsi %46, %38 : index
          %48 = arith.muli %47, %39 : index
          %49 = arith.addi %46, %48 : index
          %50 = arith.muli %49, %c-4 : index
          %51 = arith.addi %33, %50 : index
          %52 = arith.addi %51, %c-1 : index
          %53 = arith.cmpi sge, %52, %c0 : index
          %54 = arith.muli %49, %c128 : index
          %55 = arith.addi %40, %54 : index
          %56 = arith.muli %arg24, %c4 : index
          %57 = arith.muli %46, %c-16 : index
          %58 = arith.addi %56, %57 : index
          %59 = arith.addi %51, %c-2 : index
          %60 = arith.cmpi sge, %59, %c0 : index
          %61 = arith.addi %51, %c-3 : index
          %62 = arith.cmpi sge, %61, %c0 : index
          %63 = arith.addi %51, %c-4 : index
          %64 = arith.cmpi sge, %63, %c0 : index
          %65:4 = scf.for %arg25 = %c0 to %c8 step %c1 iter_args(%arg26 = %0, %arg27 = %0, %arg28 = %0, %arg29 = %0) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
            %76 = arith.muli %arg25, %c4 : index
            %77 = arith.addi %55, %76 : index
            %78 = scf.if %53 -> (f32) {
              %162 = memref.load %arg1[%77] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %79 = arith.muli %arg25, %c64 : index
            %80 = arith.addi %58, %79 : index
            %81 = vector.load %arg20[%80] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %82 = vector.broadcast %78 : f32 to vector<4xf32>
            %83 = vector.fma %82, %81, %arg26 : vector<4xf32>
            %84 = arith.addi %77, %c32 : index
            %85 = scf.if %60 -> (f32) {
              %162 = memref.load %arg1[%84] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %86 = vector.load %arg20[%80] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %87 = vector.broadcast %85 : f32 to vector<4xf32>
            %88 = vector.fma %87, %86, %arg27 : vector<4xf32>
            %89 = arith.addi %77, %c64 : index
            %90 = scf.if %62 -> (f32) {
              %162 = memref.load %arg1[%89] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %91 = vector.load %arg20[%80] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %92 = vector.broadcast %90 : f32 to vector<4xf32>
            %93 = vector.fma %92, %91, %arg28 : vector<4xf32>
            %94 = arith.addi %77, %c96 : index
            %95 = scf.if %64 -> (f32) {
              %162 = memref.load %arg1[%94] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %96 = vector.load %arg20[%80] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %97 = vector.broadcast %95 : f32 to vector<4xf32>
            %98 = vector.fma %97, %96, %arg29 : vector<4xf32>
            %99 = arith.addi %77, %c1 : index
            %100 = scf.if %53 -> (f32) {
              %162 = memref.load %arg1[%99] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %101 = arith.addi %80, %c16 : index
            %102 = vector.load %arg20[%101] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %103 = vector.broadcast %100 : f32 to vector<4xf32>
            %104 = vector.fma %103, %102, %83 : vector<4xf32>
            %105 = arith.addi %77, %c33 : index
            %106 = scf.if %60 -> (f32) {
              %162 = memref.load %arg1[%105] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %107 = vector.load %arg20[%101] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %108 = vector.broadcast %106 : f32 to vector<4xf32>
            %109 = vector.fma %108, %107, %88 : vector<4xf32>
            %110 = arith.addi %77, %c65 : index
            %111 = scf.if %62 -> (f32) {
              %162 = memref.load %arg1[%110] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %112 = vector.load %arg20[%101] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %113 = vector.broadcast %111 : f32 to vector<4xf32>
            %114 = vector.fma %113, %112, %93 : vector<4xf32>
            %115 = arith.addi %77, %c97 : index
            %116 = scf.if %64 -> (f32) {
              %162 = memref.load %arg1[%115] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %117 = vector.load %arg20[%101] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %118 = vector.broadcast %116 : f32 to vector<4xf32>
            %119 = vector.fma %118, %117, %98 : vector<4xf32>
            %120 = arith.addi %77, %c2 : index
            %121 = scf.if %53 -> (f32) {
              %162 = memref.load %arg1[%120] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %122 = arith.addi %80, %c32 : index
            %123 = vector.load %arg20[%122] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %124 = vector.broadcast %121 : f32 to vector<4xf32>
            %125 = vector.fma %124, %123, %104 : vector<4xf32>
            %126 = arith.addi %77, %c34 : index
            %127 = scf.if %60 -> (f32) {
              %162 = memref.load %arg1[%126] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %128 = vector.load %arg20[%122] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %129 = vector.broadcast %127 : f32 to vector<4xf32>
            %130 = vector.fma %129, %128, %109 : vector<4xf32>
            %131 = arith.addi %77, %c66 : index
            %132 = scf.if %62 -> (f32) {
              %162 = memref.load %arg1[%131] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %133 = vector.load %arg20[%122] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %134 = vector.broadcast %132 : f32 to vector<4xf32>
            %135 = vector.fma %134, %133, %114 : vector<4xf32>
            %136 = arith.addi %77, %c98 : index
            %137 = scf.if %64 -> (f32) {
              %162 = memref.load %arg1[%136] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %138 = vector.load %arg20[%122] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %139 = vector.broadcast %137 : f32 to vector<4xf32>
            %140 = vector.fma %139, %138, %119 : vector<4xf32>
            %141 = arith.addi %77, %c3 : index
            %142 = scf.if %53 -> (f32) {
              %162 = memref.load %arg1[%141] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %143 = arith.addi %80, %c48 : index
            %144 = vector.load %arg20[%143] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %145 = vector.broadcast %142 : f32 to vector<4xf32>
            %146 = vector.fma %145, %144, %125 : vector<4xf32>
            %147 = arith.addi %77, %c35 : index
            %148 = scf.if %60 -> (f32) {
              %162 = memref.load %arg1[%147] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %149 = vector.load %arg20[%143] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %150 = vector.broadcast %148 : f32 to vector<4xf32>
            %151 = vector.fma %150, %149, %130 : vector<4xf32>
            %152 = arith.addi %77, %c67 : index
            %153 = scf.if %62 -> (f32) {
              %162 = memref.load %arg1[%152] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %154 = vector.load %arg20[%143] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %155 = vector.broadcast %153 : f32 to vector<4xf32>
            %156 = vector.fma %155, %154, %135 : vector<4xf32>
            %157 = arith.addi %77, %c99 : index
            %158 = scf.if %64 -> (f32) {
              %162 = memref.load %arg1[%157] : memref<?xf32>
              scf.yield %162 : f32
            } else {
              scf.yield %cst : f32
            }
            %159 = vector.load %arg20[%143] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %160 = vector.broadcast %158 : f32 to vector<4xf32>
            %161 = vector.fma %160, %159, %140 : vector<4xf32>
            scf.yield %146, %151, %156, %161 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
          }
          %66 = arith.muli %49, %c64 : index
          %67 = arith.addi %56, %66 : index
          %68 = arith.addi %67, %57 : index
          %69 = vector.broadcast %53 : i1 to vector<4xi1>
          vector.maskedstore %arg21[%68], %69, %65#0 : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xi1>, vector<4xf32>
          %70 = arith.addi %68, %c16 : index
          %71 = vector.broadcast %60 : i1 to vector<4xi1>
          vector.maskedstore %arg21[%70], %71, %65#1 : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xi1>, vector<4xf32>
          %72 = arith.addi %68, %c32 : index
          %73 = vector.broadcast %62 : i1 to vector<4xi1>
          vector.maskedstore %arg21[%72], %73, %65#2 : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xi1>, vector<4xf32>
          %74 = arith.addi %68, %c48 : index
          %75 = vector.broadcast %64 : i1 to vector<4xi1>
          vector.maskedstore %arg21[%74], %75, %65#3 : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xi1>, vector<4xf32>
        }
        gpu.barrier
        scf.for %arg24 = %14 to %c4 step %c64 {
          %46 = arith.muli %arg24, %c4 : index
          %47 = vector.load %arg17[%46] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %48 = scf.for %arg25 = %c0 to %33 step %c1 iter_args(%arg26 = %5) -> (vector<4xf32>) {
            %56 = arith.muli %arg25, %c16 : index
            %57 = arith.addi %46, %56 : index
            %58 = vector.load %arg21[%57] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %59 = arith.maximumf %arg26, %58 fastmath<nsz> : vector<4xf32>
            scf.yield %59 : vector<4xf32>
          }
          %49 = arith.maximumf %47, %48 : vector<4xf32>
          %50 = arith.cmpf oeq, %49, %5 : vector<4xf32>
          %51 = arith.select %50, %0, %49 : vector<4xi1>, vector<4xf32>
          %52 = arith.subf %47, %51 : vector<4xf32>
          %53 = arith.cmpf olt, %52, %8 : vector<4xf32>
          %54 = arith.select %53, %5, %52 : vector<4xi1>, vector<4xf32>
          %55 = math.exp %54 : vector<4xf32>
          vector.store %49, %arg17[%46] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          vector.store %55, %arg18[%46] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        }
        gpu.barrier
        %41 = arith.maxsi %33, %c0 : index
        %42 = arith.muli %41, %c4 : index
        %43 = arith.maxsi %41, %c1 : index
        %44 = arith.muli %41, %c-1 : index
        scf.for %arg24 = %14 to %42 step %c64 {
          %46 = arith.floordivsi %arg24, %c4 : index
          %47 = arith.floordivsi %46, %43 : index
          %48 = arith.muli %47, %44 : index
          %49 = arith.addi %46, %48 : index
          %50 = arith.muli %arg24, %c4 : index
          %51 = arith.muli %49, %c16 : index
          %52 = arith.muli %46, %c-16 : index
          %53 = arith.addi %50, %51 : index
          %54 = arith.addi %53, %52 : index
          %55 = vector.load %arg21[%54] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %56 = arith.addi %50, %52 : index
          %57 = vector.load %arg17[%56] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %58 = arith.cmpf oeq, %57, %5 : vector<4xf32>
          %59 = arith.select %58, %0, %57 : vector<4xi1>, vector<4xf32>
          %60 = arith.subf %55, %59 : vector<4xf32>
          %61 = arith.cmpf olt, %60, %8 : vector<4xf32>
          %62 = arith.select %61, %5, %60 : vector<4xi1>, vector<4xf32>
          %63 = math.exp %62 : vector<4xf32>
          %64 = arith.muli %49, %c-1 : index
          %65 = arith.addi %33, %64 : index
          %66 = arith.addi %65, %c-1 : index
          %67 = arith.cmpi sge, %66, %c0 : index
          %68 = vector.broadcast %67 : i1 to vector<4xi1>
          vector.maskedstore %arg21[%54], %68, %63 : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xi1>, vector<4xf32>
        }
        gpu.barrier
        scf.for %arg24 = %14 to %c4 step %c64 {
          %46 = arith.muli %arg24, %c4 : index
          %47 = scf.for %arg25 = %c0 to %33 step %c1 iter_args(%arg26 = %0) -> (vector<4xf32>) {
            %52 = arith.muli %arg25, %c16 : index
            %53 = arith.addi %46, %52 : index
            %54 = vector.load %arg21[%53] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %55 = arith.addf %arg26, %54 : vector<4xf32>
            scf.yield %55 : vector<4xf32>
          }
          %48 = vector.load %arg19[%46] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %49 = vector.load %arg18[%46] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %50 = arith.mulf %48, %49 : vector<4xf32>
          %51 = arith.addf %50, %47 : vector<4xf32>
          vector.store %51, %arg19[%46] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        }
        gpu.barrier
        %45 = arith.addi %25, %40 : index
        scf.for %arg24 = %c0 to %c1 step %c1 {
          %46:2 = scf.for %arg25 = %c0 to %33 step %c1 iter_args(%arg26 = %0, %arg27 = %0) -> (vector<4xf32>, vector<4xf32>) {
            %55 = arith.muli %arg25, %c32 : index
            %56 = arith.addi %45, %55 : index
            %57 = memref.load %arg1[%56] : memref<?xf32>
            %58 = arith.muli %arg25, %c16 : index
            %59 = arith.addi %27, %58 : index
            %60 = vector.load %arg21[%59] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
            %61 = vector.broadcast %57 : f32 to vector<4xf32>
            %62 = vector.fma %61, %60, %arg26 : vector<4xf32>
            %63 = arith.addi %56, %c1 : index
            %64 = memref.load %arg1[%63] : memref<?xf32>
            %65 = vector.broadcast %64 : f32 to vector<4xf32>
            %66 = vector.fma %65, %60, %arg27 : vector<4xf32>
            scf.yield %62, %66 : vector<4xf32>, vector<4xf32>
          }
          %47 = vector.load %arg22[%29] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %48 = vector.load %arg18[%27] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %49 = arith.mulf %47, %48 : vector<4xf32>
          %50 = arith.addf %49, %46#0 : vector<4xf32>
          vector.store %50, %arg22[%29] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %51 = vector.load %arg22[%30] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %52 = vector.load %arg18[%27] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %53 = arith.mulf %51, %52 : vector<4xf32>
          %54 = arith.addf %53, %46#1 : vector<4xf32>
          vector.store %54, %arg22[%30] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        }
        gpu.barrier
      }
      scf.for %arg23 = %14 to %c48 step %c64 {
        %31 = arith.floordivsi %arg23, %c4 : index
        %32 = arith.muli %31, %c64 : index
        %33 = arith.muli %arg23, %c4 : index
        %34 = arith.muli %31, %c-16 : index
        %35 = arith.addi %33, %34 : index
        %36:2 = scf.for %arg24 = %c0 to %c8 step %c1 iter_args(%arg25 = %0, %arg26 = %0) -> (vector<4xf32>, vector<4xf32>) {
          %40 = arith.muli %arg24, %c4 : index
          %41 = arith.addi %32, %40 : index
          %42 = memref.load %arg0[%41] : memref<768xf32>
          %43 = arith.muli %arg24, %c64 : index
          %44 = arith.addi %35, %43 : index
          %45 = vector.load %arg20[%44] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %46 = vector.broadcast %42 : f32 to vector<4xf32>
          %47 = vector.fma %46, %45, %arg25 : vector<4xf32>
          %48 = arith.addi %41, %c32 : index
          %49 = memref.load %arg0[%48] : memref<768xf32>
          %50 = vector.broadcast %49 : f32 to vector<4xf32>
          %51 = vector.fma %50, %45, %arg26 : vector<4xf32>
          %52 = arith.addi %41, %c1 : index
          %53 = memref.load %arg0[%52] : memref<768xf32>
          %54 = arith.addi %44, %c16 : index
          %55 = vector.load %arg20[%54] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %56 = vector.broadcast %53 : f32 to vector<4xf32>
          %57 = vector.fma %56, %55, %47 : vector<4xf32>
          %58 = arith.addi %41, %c33 : index
          %59 = memref.load %arg0[%58] : memref<768xf32>
          %60 = vector.broadcast %59 : f32 to vector<4xf32>
          %61 = vector.fma %60, %55, %51 : vector<4xf32>
          %62 = arith.addi %41, %c2 : index
          %63 = memref.load %arg0[%62] : memref<768xf32>
          %64 = arith.addi %44, %c32 : index
          %65 = vector.load %arg20[%64] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %66 = vector.broadcast %63 : f32 to vector<4xf32>
          %67 = vector.fma %66, %65, %57 : vector<4xf32>
          %68 = arith.addi %41, %c34 : index
          %69 = memref.load %arg0[%68] : memref<768xf32>
          %70 = vector.broadcast %69 : f32 to vector<4xf32>
          %71 = vector.fma %70, %65, %61 : vector<4xf32>
          %72 = arith.addi %41, %c3 : index
          %73 = memref.load %arg0[%72] : memref<768xf32>
          %74 = arith.addi %44, %c48 : index
          %75 = vector.load %arg20[%74] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %76 = vector.broadcast %73 : f32 to vector<4xf32>
          %77 = vector.fma %76, %75, %67 : vector<4xf32>
          %78 = arith.addi %41, %c35 : index
          %79 = memref.load %arg0[%78] : memref<768xf32>
          %80 = vector.broadcast %79 : f32 to vector<4xf32>
          %81 = vector.fma %80, %75, %71 : vector<4xf32>
          scf.yield %77, %81 : vector<4xf32>, vector<4xf32>
        }
        %37 = arith.muli %31, %c16 : index
        %38 = arith.addi %33, %37 : index
        vector.store %36#0, %arg21[%38] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %39 = arith.addi %38, %c16 : index
        vector.store %36#1, %arg21[%39] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      scf.for %arg23 = %14 to %c4 step %c64 {
        %31 = arith.muli %arg23, %c4 : index
        %32 = vector.load %arg17[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %33 = scf.for %arg24 = %c0 to %c24 step %c1 iter_args(%arg25 = %5) -> (vector<4xf32>) {
          %41 = arith.muli %arg24, %c16 : index
          %42 = arith.addi %31, %41 : index
          %43 = vector.load %arg21[%42] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %44 = arith.maximumf %arg25, %43 fastmath<nsz> : vector<4xf32>
          scf.yield %44 : vector<4xf32>
        }
        %34 = arith.maximumf %32, %33 : vector<4xf32>
        %35 = arith.cmpf oeq, %34, %5 : vector<4xf32>
        %36 = arith.select %35, %0, %34 : vector<4xi1>, vector<4xf32>
        %37 = arith.subf %32, %36 : vector<4xf32>
        %38 = arith.cmpf olt, %37, %8 : vector<4xf32>
        %39 = arith.select %38, %5, %37 : vector<4xi1>, vector<4xf32>
        %40 = math.exp %39 : vector<4xf32>
        vector.store %34, %arg17[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        vector.store %40, %arg18[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      scf.for %arg23 = %14 to %c96 step %c64 {
        %31 = arith.muli %arg23, %c4 : index
        %32 = vector.load %arg21[%31] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %33 = arith.floordivsi %arg23, %c4 : index
        %34 = arith.muli %33, %c-16 : index
        %35 = arith.addi %31, %34 : index
        %36 = vector.load %arg17[%35] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %37 = arith.cmpf oeq, %36, %5 : vector<4xf32>
        %38 = arith.select %37, %0, %36 : vector<4xi1>, vector<4xf32>
        %39 = arith.subf %32, %38 : vector<4xf32>
        %40 = arith.cmpf olt, %39, %8 : vector<4xf32>
        %41 = arith.select %40, %5, %39 : vector<4xi1>, vector<4xf32>
        %42 = math.exp %41 : vector<4xf32>
        vector.store %42, %arg21[%31] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      scf.for %arg23 = %14 to %c4 step %c64 {
        %31 = arith.muli %arg23, %c4 : index
        %32 = scf.for %arg24 = %c0 to %c24 step %c1 iter_args(%arg25 = %0) -> (vector<4xf32>) {
          %37 = arith.muli %arg24, %c16 : index
          %38 = arith.addi %31, %37 : index
          %39 = vector.load %arg21[%38] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %40 = arith.addf %arg25, %39 : vector<4xf32>
          scf.yield %40 : vector<4xf32>
        }
        %33 = vector.load %arg19[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %34 = vector.load %arg18[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %35 = arith.mulf %33, %34 : vector<4xf32>
        %36 = arith.addf %35, %32 : vector<4xf32>
        vector.store %36, %arg19[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      scf.for %arg23 = %c0 to %c1 step %c1 {
        %31:2 = scf.for %arg24 = %c0 to %c24 step %c1 iter_args(%arg25 = %0, %arg26 = %0) -> (vector<4xf32>, vector<4xf32>) {
          %40 = arith.muli %arg24, %c32 : index
          %41 = arith.addi %25, %40 : index
          %42 = memref.load %arg0[%41] : memref<768xf32>
          %43 = arith.muli %arg24, %c16 : index
          %44 = arith.addi %27, %43 : index
          %45 = vector.load %arg21[%44] : memref<1024xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %46 = vector.broadcast %42 : f32 to vector<4xf32>
          %47 = vector.fma %46, %45, %arg25 : vector<4xf32>
          %48 = arith.addi %41, %c1 : index
          %49 = memref.load %arg0[%48] : memref<768xf32>
          %50 = vector.broadcast %49 : f32 to vector<4xf32>
          %51 = vector.fma %50, %45, %arg26 : vector<4xf32>
          scf.yield %47, %51 : vector<4xf32>, vector<4xf32>
        }
        %32 = vector.load %arg22[%29] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %33 = vector.load %arg18[%27] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %34 = arith.mulf %32, %33 : vector<4xf32>
        %35 = arith.addf %34, %31#0 : vector<4xf32>
        vector.store %35, %arg22[%29] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %36 = vector.load %arg22[%30] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %37 = vector.load %arg18[%27] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %38 = arith.mulf %36, %37 : vector<4xf32>
        %39 = arith.addf %38, %31#1 : vector<4xf32>
        vector.store %39, %arg22[%30] : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      scf.for %arg23 = %14 to %c4 step %c64 {
        %31 = arith.muli %arg23, %c4 : index
        %32 = vector.load %arg19[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        %33 = arith.maximumf %32, %10 : vector<4xf32>
        %34 = arith.divf %11, %33 : vector<4xf32>
        vector.store %34, %arg19[%31] : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      }
      gpu.barrier
      scf.for %arg23 = %14 to %21 step %c64 {
        %31 = arith.floordivsi %arg23, %c8 : index
        %32 = arith.floordivsi %31, %17 : index
        %33 = arith.muli %32, %18 : index
        %34 = arith.addi %31, %33 : index
        %35 = arith.muli %arg23, %c64 : index
        %36 = arith.muli %31, %c-512 : index
        %37 = arith.addi %35, %34 : index
        %38 = arith.addi %37, %36 : index
        %39 = vector.gather %arg22[%38] [%4], %12, %0 : memref<512xf32, #gpu.address_space<workgroup>>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %40 = memref.load %arg19[%34] : memref<16xf32, #gpu.address_space<workgroup>>
        %41 = vector.broadcast %40 : f32 to vector<4xf32>
        %42 = arith.mulf %39, %41 : vector<4xf32>
        %43 = arith.muli %arg23, %c4 : index
        %44 = arith.muli %34, %c32 : index
        %45 = arith.muli %31, %c-32 : index
        %46 = arith.addi %22, %43 : index
        %47 = arith.addi %46, %44 : index
        %48 = arith.addi %47, %45 : index
        %49 = arith.muli %34, %c-1 : index
        %50 = arith.addi %17, %49 : index
        %51 = arith.addi %50, %c-1 : index
        %52 = arith.cmpi sge, %51, %c0 : index
        %53 = vector.broadcast %52 : i1 to vector<4xi1>
        vector.maskedstore %arg2[%48], %53, %42 : memref<768xf32>, vector<4xi1>, vector<4xf32>
      }
      gpu.barrier
      gpu.terminator
    }
    return
  }
  func.func private @x_2(%arg0: memref<768xf32>, %arg1: memref<768xf32>) {
    %c32 = arith.constant 32 : index
    %c4 = arith.constant 4 : index
    %c124 = arith.constant 124 : index
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %c1_0 = arith.constant 1 : index
    %c32_1 = arith.constant 32 : index
    %c4_2 = arith.constant 4 : index
    %c1_3 = arith.constant 1 : index
    gpu.launch blocks(%arg2, %arg3, %arg4) in (%arg8 = %c1, %arg9 = %c6, %arg10 = %c1_0) threads(%arg5, %arg6, %arg7) in (%arg11 = %c32_1, %arg12 = %c4_2, %arg13 = %c1_3) {
      %0 = gpu.global_id x
      %1 = gpu.global_id y
      %2 = arith.muli %1, %c32 : index
      %3 = arith.addi %2, %0 : index
      %4 = memref.load %arg0[%3] : memref<768xf32>
      %5 = arith.muli %0, %c4 : index
      %6 = arith.floordivsi %1, %c4 : index
      %7 = arith.muli %6, %c124 : index
      %8 = arith.addi %1, %5 : index
      %9 = arith.addi %8, %7 : index
      memref.store %4, %arg1[%9] : memref<768xf32>
      gpu.terminator
    }
    return
  }
  func.func private @product_3(%arg0: memref<768xf32>, %arg1: memref<768xf32>, %arg2: memref<576xf32>) {
    %c2 = arith.constant 2 : index
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<4xf32>
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c48 = arith.constant 48 : index
    %c72 = arith.constant 72 : index
    %c384 = arith.constant 384 : index
    %c16 = arith.constant 16 : index
    %c4 = arith.constant 4 : index
    %c96 = arith.constant 96 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %c6 = arith.constant 6 : index
    %c-764 = arith.constant -764 : index
    %c-16 = arith.constant -16 : index
    %c-384 = arith.constant -384 : index
    %c-24 = arith.constant -24 : index
    %c24 = arith.constant 24 : index
    %c3 = arith.constant 3 : index
    %c288 = arith.constant 288 : index
    gpu.launch blocks(%arg3, %arg4, %arg5) in (%arg9 = %c2, %arg10 = %c1, %arg11 = %c1) threads(%arg6, %arg7, %arg8) in (%arg12 = %c72, %arg13 = %c1, %arg14 = %c1) workgroup(%arg15 : memref<192xf32, #gpu.address_space<workgroup>>, %arg16 : memref<384xf32, #gpu.address_space<workgroup>>) {
      %1 = gpu.block_id x
      %2 = gpu.thread_id x
      %3 = arith.muli %1, %c384 : index
      %4 = arith.floordivsi %2, %c6 : index
      %5 = arith.muli %4, %c16 : index
      %6 = arith.muli %2, %c4 : index
      %7 = arith.muli %4, %c-24 : index
      %8 = arith.addi %6, %7 : index
      %9 = scf.for %arg17 = %c0 to %c2 step %c1 iter_args(%arg18 = %0) -> (vector<4xf32>) {
        %12 = arith.muli %arg17, %c16 : index
        %13 = arith.addi %3, %12 : index
        scf.for %arg19 = %2 to %c48 step %c72 {
          %22 = arith.muli %arg19, %c4 : index
          %23 = arith.floordivsi %arg19, %c4 : index
          %24 = arith.muli %23, %c16 : index
          %25 = arith.addi %13, %22 : index
          %26 = arith.addi %25, %24 : index
          %27 = vector.load %arg0[%26] : memref<768xf32>, vector<4xf32>
          vector.store %27, %arg15[%22] : memref<192xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        }
        %14 = arith.muli %arg17, %c64 : index
        scf.for %arg19 = %2 to %c96 step %c72 {
          %22 = arith.muli %arg19, %c128 : index
          %23 = arith.floordivsi %arg19, %c6 : index
          %24 = arith.muli %23, %c-764 : index
          %25 = arith.addi %14, %22 : index
          %26 = arith.addi %25, %24 : index
          %27 = vector.load %arg1[%26] : memref<768xf32>, vector<4xf32>
          %28 = arith.muli %arg19, %c4 : index
          vector.store %27, %arg16[%28] : memref<384xf32, #gpu.address_space<workgroup>>, vector<4xf32>
        }
        gpu.barrier
        %15 = arith.muli %arg17, %c4 : index
        %16 = arith.addi %15, %c4 : index
        %17 = arith.muli %arg17, %c-16 : index
        %18 = arith.addi %5, %17 : index
        %19 = arith.muli %arg17, %c-384 : index
        %20 = arith.addi %8, %19 : index
        %21 = scf.for %arg19 = %15 to %16 step %c1 iter_args(%arg20 = %arg18) -> (vector<4xf32>) {
          %22 = arith.muli %arg19, %c4 : index
          %23 = arith.addi %18, %22 : index
          %24 = memref.load %arg15[%23] : memref<192xf32, #gpu.address_space<workgroup>>
          %25 = arith.muli %arg19, %c96 : index
          %26 = arith.addi %20, %25 : index
          %27 = vector.load %arg16[%26] : memref<384xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %28 = vector.broadcast %24 : f32 to vector<4xf32>
          %29 = vector.fma %28, %27, %arg20 : vector<4xf32>
          %30 = arith.addi %23, %c1 : index
          %31 = memref.load %arg15[%30] : memref<192xf32, #gpu.address_space<workgroup>>
          %32 = arith.addi %26, %c24 : index
          %33 = vector.load %arg16[%32] : memref<384xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %34 = vector.broadcast %31 : f32 to vector<4xf32>
          %35 = vector.fma %34, %33, %29 : vector<4xf32>
          %36 = arith.addi %23, %c2 : index
          %37 = memref.load %arg15[%36] : memref<192xf32, #gpu.address_space<workgroup>>
          %38 = arith.addi %26, %c48 : index
          %39 = vector.load %arg16[%38] : memref<384xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %40 = vector.broadcast %37 : f32 to vector<4xf32>
          %41 = vector.fma %40, %39, %35 : vector<4xf32>
          %42 = arith.addi %23, %c3 : index
          %43 = memref.load %arg15[%42] : memref<192xf32, #gpu.address_space<workgroup>>
          %44 = arith.addi %26, %c72 : index
          %45 = vector.load %arg16[%44] : memref<384xf32, #gpu.address_space<workgroup>>, vector<4xf32>
          %46 = vector.broadcast %43 : f32 to vector<4xf32>
          %47 = vector.fma %46, %45, %41 : vector<4xf32>
          scf.yield %47 : vector<4xf32>
        }
        gpu.barrier
        scf.yield %21 : vector<4xf32>
      }
      %10 = arith.muli %1, %c288 : index
      %11 = arith.addi %10, %6 : index
      vector.store %9, %arg2[%11] : memref<576xf32>, vector<4xf32>
      gpu.terminator
    }
    return
  }
  func.func private @y_4(%arg0: memref<576xf32>, %arg1: memref<576xf32>) {
    %c24 = arith.constant 24 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant -0.000000e+00 : f32
    %c1_0 = arith.constant 1 : index
    %c1_1 = arith.constant 1 : index
    %c1_2 = arith.constant 1 : index
    %c24_3 = arith.constant 24 : index
    %c1_4 = arith.constant 1 : index
    %c1_5 = arith.constant 1 : index
    gpu.launch blocks(%arg2, %arg3, %arg4) in (%arg8 = %c1_0, %arg9 = %c1_1, %arg10 = %c1_2) threads(%arg5, %arg6, %arg7) in (%arg11 = %c24_3, %arg12 = %c1_4, %arg13 = %c1_5) {
      %0 = gpu.global_id x
      %1 = arith.muli %0, %c24 : index
      %2 = scf.for %arg14 = %c0 to %c24 step %c1 iter_args(%arg15 = %cst) -> (f32) {
        %3 = arith.addi %1, %arg14 : index
        %4 = memref.load %arg0[%3] : memref<576xf32>
        %5 = arith.addf %arg15, %4 : f32
        memref.store %5, %arg1[%3] : memref<576xf32>
        scf.yield %5 : f32
      }
      gpu.terminator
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
    %21 = scf.if %20 -> (memref<1x24x24xf32>) {
      %25 = memref.alloc() {alignment = 64 : i64} : memref<1x24x32xf32>
      %mixed = memref.reinterpret_cast %25 to offset: [0], sizes: [768], strides: [1] : memref<1x24x32xf32> to memref<768xf32>
      func.call @mixed_1(%12, %16, %mixed, %P, %P_spare) {rt.node = "mixed"} : (memref<768xf32>, memref<?xf32>, memref<768xf32>, index, index) -> ()
      %26 = memref.alloc() {alignment = 64 : i64} : memref<6x32x4xf32>
      %x_0 = memref.reinterpret_cast %26 to offset: [0], sizes: [768], strides: [1] : memref<6x32x4xf32> to memref<768xf32>
      func.call @x_2(%12, %x_0) {rt.flops = 0 : i64, rt.node = "x"} : (memref<768xf32>, memref<768xf32>) -> ()
      %27 = memref.alloc() {alignment = 64 : i64} : memref<1x24x24xf32>
      %product = memref.reinterpret_cast %27 to offset: [0], sizes: [576], strides: [1] : memref<1x24x24xf32> to memref<576xf32>
      func.call @product_3(%mixed, %x_0, %product) {rt.flops = 36864 : i64, rt.node = "product"} : (memref<768xf32>, memref<768xf32>, memref<576xf32>) -> ()
      memref.dealloc %25 : memref<1x24x32xf32>
      memref.dealloc %26 : memref<6x32x4xf32>
      %28 = memref.alloc() {alignment = 64 : i64} : memref<1x24x24xf32>
      %y = memref.reinterpret_cast %28 to offset: [0], sizes: [576], strides: [1] : memref<1x24x24xf32> to memref<576xf32>
      func.call @y_4(%product, %y) {rt.flops = 576 : i64, rt.node = "y"} : (memref<576xf32>, memref<576xf32>) -> ()
      memref.dealloc %27 : memref<1x24x24xf32>
      scf.yield %28 : memref<1x24x24xf32>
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
