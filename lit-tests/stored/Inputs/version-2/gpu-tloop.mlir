module attributes {rt.target = "opencl"} {
  func.func @main(%x: tensor<1x24x32xf32> {rt.name = "x"}, %past: tensor<1x?x32xf32, #graph.dims<1, P + P_spare, 32>> {rt.axis = 1 : i64, rt.group = 0 : i64, rt.name = "past", rt.state = "append"}, %state_rows_0: tensor<?x?x0xui8, #graph.dims<P, P_spare, 0>> {rt.name = "state_rows_0"}, %outputs_wanted: tensor<i1> {rt.name = "outputs_wanted"}) -> (tensor<1x24x24xf32> {rt.name = "y"}, tensor<1x24x32xf32> {rt.name = "next_past"}) {
    %0 = tloop.if %outputs_wanted ({
      %mixed = tloop.nest (%i0 < 2) outs(%out : tensor<1x24x32xf32>) attributes {schedule = {team = 64 : i64, tile = [1]}} {
        %1 = tloop.scratch : tensor<16xf32>
        %2 = tloop.scratch : tensor<16xf32>
        %3 = tloop.scratch : tensor<16xf32>
        %4 = tloop.scratch : tensor<32x16xf32>
        %5 = tloop.scratch : tensor<64x16xf32>
        %6 = tloop.scratch : tensor<32x16xf32>
        %cst = arith.constant 0.000000e+00 : f32
        %cst_0 = arith.constant 0xFF800000 : f32
        tloop.guard {
          tloop.where (min(24 - 16*%i0, 16) within 16*((min(24 - 16*%i0, 16) + 15) floordiv 16))
          tloop.forall (%j0 < 32, %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [1, 4], vector = 1 : i64}} {
            tloop.write %cst, %4[%j0, %j1]
          }
          tloop.yield
        }
        tloop.forall (%j0 < min(24 - 16*%i0, 16), %j1 < 32) attributes {schedule = {lanes = 4 : i64, tile = [1, 4], vector = 1 : i64}} {
          %8 = tloop.read %x[0, 16*%i0 + %j0, %j1] : f32
          %cst_2 = arith.constant 2.500000e-01 : f32
          %9 = arith.mulf %8, %cst_2 : f32
          tloop.write %9, %4[%j1, %j0]
        }
        tloop.forall (%j0 < 32, %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [1, 4], vector = 1 : i64}} {
          tloop.write %cst, %6[%j0, %j1]
        }
        tloop.forall (%j0 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [4], vector = 0 : i64}} {
          tloop.write %cst_0, %1[%j0]
          tloop.write %cst, %3[%j0]
        }
        tloop.for (%s < (P + 63) floordiv 64) {
          tloop.forall (%j0 < min(P - 64*%s, 64), %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [4, 4], vector = 1 : i64}} {
            %8 = tloop.reduce add (%k0 < 32) attributes {schedule = {tile = [4]}} {
              %9 = tloop.read %past[0, 64*%s + %j0, %k0] : f32
              %10 = tloop.read_back %4[%k0, %j1] : f32
              %11 = arith.mulf %9, %10 : f32
              tloop.yield %11
            } : f32
            tloop.write %8, %5[%j0, %j1]
          }
          tloop.forall (%j0 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [4], vector = 0 : i64}} {
            %8 = tloop.read_back %1[%j0] : f32
            %9 = tloop.reduce max (%k0 < min(P - 64*%s, 64)) attributes {schedule = {tile = [1]}} {
              %17 = tloop.read_back %5[%k0, %j0] : f32
              tloop.yield %17
            } : f32
            %10 = arith.maximumf %8, %9 : f32
            %11 = arith.cmpf oeq, %10, %cst_0 : f32
            %12 = arith.select %11, %cst, %10 : f32
            %13 = arith.subf %8, %12 : f32
            %cst_2 = arith.constant -7.000000e+01 : f32
            %14 = arith.cmpf olt, %13, %cst_2 : f32
            %15 = arith.select %14, %cst_0, %13 : f32
            %16 = math.exp %15 : f32
            tloop.write %10, %1[%j0]
            tloop.write %16, %2[%j0]
          }
          tloop.forall (%j0 < min(P - 64*%s, 64), %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [1, 4], vector = 1 : i64}} {
            %8 = tloop.read_back %5[%j0, %j1] : f32
            %9 = tloop.read_back %1[%j1] : f32
            %10 = arith.cmpf oeq, %9, %cst_0 : f32
            %11 = arith.select %10, %cst, %9 : f32
            %12 = arith.subf %8, %11 : f32
            %cst_2 = arith.constant -7.000000e+01 : f32
            %13 = arith.cmpf olt, %12, %cst_2 : f32
            %14 = arith.select %13, %cst_0, %12 : f32
            %15 = math.exp %14 : f32
            tloop.write %15, %5[%j0, %j1]
          }
          tloop.forall (%j0 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [4], vector = 0 : i64}} {
            %8 = tloop.reduce add (%k0 < min(P - 64*%s, 64)) attributes {schedule = {tile = [1]}} {
              %13 = tloop.read_back %5[%k0, %j0] : f32
              tloop.yield %13
            } : f32
            %9 = tloop.read_back %3[%j0] : f32
            %10 = tloop.read_back %2[%j0] : f32
            %11 = arith.mulf %9, %10 : f32
            %12 = arith.addf %11, %8 : f32
            tloop.write %12, %3[%j0]
          }
          tloop.forall (%j0 < 32, %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [2, 4], vector = 1 : i64}} {
            %8 = tloop.reduce add (%k0 < min(P - 64*%s, 64)) attributes {schedule = {tile = [1]}} {
              %13 = tloop.read %past[0, 64*%s + %k0, %j0] : f32
              %14 = tloop.read_back %5[%k0, %j1] : f32
              %15 = arith.mulf %13, %14 : f32
              tloop.yield %15
            } : f32
            %9 = tloop.read_back %6[%j0, %j1] : f32
            %10 = tloop.read_back %2[%j1] : f32
            %11 = arith.mulf %9, %10 : f32
            %12 = arith.addf %11, %8 : f32
            tloop.write %12, %6[%j0, %j1]
          }
          tloop.yield
        }
        tloop.forall (%j0 < 24, %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [2, 4], vector = 1 : i64}} {
          %8 = tloop.reduce add (%k0 < 32) attributes {schedule = {tile = [4]}} {
            %9 = tloop.read %x[0, %j0, %k0] : f32
            %10 = tloop.read_back %4[%k0, %j1] : f32
            %11 = arith.mulf %9, %10 : f32
            tloop.yield %11
          } : f32
          tloop.write %8, %5[%j0, %j1]
        }
        tloop.forall (%j0 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [4], vector = 0 : i64}} {
          %8 = tloop.read_back %1[%j0] : f32
          %9 = tloop.reduce max (%k0 < 24) attributes {schedule = {tile = [1]}} {
            %17 = tloop.read_back %5[%k0, %j0] : f32
            tloop.yield %17
          } : f32
          %10 = arith.maximumf %8, %9 : f32
          %11 = arith.cmpf oeq, %10, %cst_0 : f32
          %12 = arith.select %11, %cst, %10 : f32
          %13 = arith.subf %8, %12 : f32
          %cst_2 = arith.constant -7.000000e+01 : f32
          %14 = arith.cmpf olt, %13, %cst_2 : f32
          %15 = arith.select %14, %cst_0, %13 : f32
          %16 = math.exp %15 : f32
          tloop.write %10, %1[%j0]
          tloop.write %16, %2[%j0]
        }
        tloop.forall (%j0 < 24, %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [1, 4], vector = 1 : i64}} {
          %8 = tloop.read_back %5[%j0, %j1] : f32
          %9 = tloop.read_back %1[%j1] : f32
          %10 = arith.cmpf oeq, %9, %cst_0 : f32
          %11 = arith.select %10, %cst, %9 : f32
          %12 = arith.subf %8, %11 : f32
          %cst_2 = arith.constant -7.000000e+01 : f32
          %13 = arith.cmpf olt, %12, %cst_2 : f32
          %14 = arith.select %13, %cst_0, %12 : f32
          %15 = math.exp %14 : f32
          tloop.write %15, %5[%j0, %j1]
        }
        tloop.forall (%j0 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [4], vector = 0 : i64}} {
          %8 = tloop.reduce add (%k0 < 24) attributes {schedule = {tile = [1]}} {
            %13 = tloop.read_back %5[%k0, %j0] : f32
            tloop.yield %13
          } : f32
          %9 = tloop.read_back %3[%j0] : f32
          %10 = tloop.read_back %2[%j0] : f32
          %11 = arith.mulf %9, %10 : f32
          %12 = arith.addf %11, %8 : f32
          tloop.write %12, %3[%j0]
        }
        tloop.forall (%j0 < 32, %j1 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [2, 4], vector = 1 : i64}} {
          %8 = tloop.reduce add (%k0 < 24) attributes {schedule = {tile = [1]}} {
            %13 = tloop.read %x[0, %k0, %j0] : f32
            %14 = tloop.read_back %5[%k0, %j1] : f32
            %15 = arith.mulf %13, %14 : f32
            tloop.yield %15
          } : f32
          %9 = tloop.read_back %6[%j0, %j1] : f32
          %10 = tloop.read_back %2[%j1] : f32
          %11 = arith.mulf %9, %10 : f32
          %12 = arith.addf %11, %8 : f32
          tloop.write %12, %6[%j0, %j1]
        }
        %c0_i64 = arith.constant 0 : i64
        %7 = arith.sitofp %c0_i64 : i64 to f32
        %cst_1 = arith.constant 1.000000e+00 : f32
        tloop.forall (%j0 < 16*((min(24 - 16*%i0, 16) + 15) floordiv 16)) attributes {schedule = {lanes = 4 : i64, tile = [4], vector = 0 : i64}} {
          %8 = tloop.read_back %3[%j0] : f32
          %9 = arith.maximumf %8, %7 : f32
          %10 = arith.divf %cst_1, %9 : f32
          tloop.write %10, %3[%j0]
        }
        tloop.forall (%j0 < min(24 - 16*%i0, 16), %j1 < 32) attributes {schedule = {lanes = 4 : i64, tile = [1, 4], vector = 1 : i64}} {
          %8 = tloop.read_back %6[%j1, %j0] : f32
          %9 = tloop.read_back %3[%j0] : f32
          %10 = arith.mulf %8, %9 : f32
          tloop.write %10, %out[0, 16*%i0 + %j0, %j1]
        }
      }
      %product = tloop.nest (%i0 < 24, %i1 < 24) outs(%out : tensor<1x24x24xf32>) attributes {schedule = {group = [12, 6], lanes = 4 : i64, tile = [1, 4], vector = 1 : i64}} {
        %1 = tloop.reduce add (%k0 < 32) attributes {schedule = {stage = 16 : i64, tile = [4]}} {
          %2 = tloop.read %mixed[0, %i0, %k0] : f32
          %3 = tloop.read %x[0, %i1, %k0] : f32
          %4 = arith.mulf %2, %3 : f32
          tloop.yield %4
        } : f32
        tloop.write %1, %out[0, %i0, %i1]
      }
      %y = tloop.nest (%i0 < 24) outs(%out : tensor<1x24x24xf32>) attributes {schedule = {group = [24], tile = [1]}} {
        %cst = arith.constant -0.000000e+00 : f32
        %1 = tloop.for (%s < 24) carry(%arg0 = %cst : f32) {
          %2 = tloop.read %product[0, %i0, %s] : f32
          %3 = arith.addf %arg0, %2 : f32
          tloop.write %3, %out[0, %i0, %s]
          tloop.yield %3
        }
      }
      tloop.yield %y
    }, {
      %cst = tloop.constant dense<0.000000e+00> : tensor<1x24x24xf32>
      tloop.yield %cst
    }) : tensor<1x24x24xf32>
    return %0, %x : tensor<1x24x24xf32>, tensor<1x24x32xf32>
  }
}
