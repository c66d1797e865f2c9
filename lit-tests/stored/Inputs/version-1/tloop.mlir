module attributes {rt.target = "x86-64"} {
  func.func @main(%x: tensor<?x2x5xf32, #graph.dims<N, 2, 5>> {rt.name = "x"}) -> (tensor<?x4xf32, #graph.dims<N, 4>> {rt.name = "y"}) {
    %w = tloop.constant dense_resource<w> : tensor<4x2x3xf32>
    %relu = tloop.nest (%i0 < N, %i1 < 4, %i2 < 5) outs(%out : tensor<?x5x4xf32, #graph.dims<N, 5, 4>>) attributes {schedule = {lanes = 4 : i64, order = [1, 0, 2], prefetch = true, task = [1, 0, 3], tile = [8, 4, 1], vector = 1 : i64}} {
      %3 = tloop.reduce add (%k0 < 2, %k1 < 3) attributes {schedule = {tile = [1, 1]}} {
        tloop.where (%i2 + %k1 - 1 within 5)
        %6 = tloop.read %x[%i0, %k0, %i2 + %k1 - 1] : f32
        %7 = tloop.read %w[%i1, %k0, %k1] : f32
        %8 = arith.mulf %6, %7 : f32
        tloop.yield %8
      } : f32
      %cst = arith.constant 0.000000e+00 : f32
      %4 = arith.cmpf olt, %3, %cst : f32
      %5 = arith.select %4, %cst, %3 : f32
      tloop.write %5, %out[%i0, %i2, %i1]
    }
    %mean = tloop.nest (%i0 < N, %i1 < 4) outs(%out : tensor<?x4xf32, #graph.dims<N, 4>>) attributes {schedule = {lanes = 4 : i64, task = [8, 0], tile = [8, 4], vector = 1 : i64}} {
      %3 = tloop.reduce add (%k0 < 5) attributes {schedule = {tile = [1]}} {
        %6 = tloop.read %relu[%i0, %k0, %i1] : f32
        tloop.yield %6
      } : f32
      %c5_i64 = arith.constant 5 : i64
      %4 = arith.sitofp %c5_i64 : i64 to f32
      %5 = arith.divf %3, %4 : f32
      tloop.write %5, %out[%i0, %i1]
    }
    %0 = tloop.nest (%i0 < N) outs(%out : tensor<?x1xf32, #graph.dims<N, 1>>) attributes {schedule = {lanes = 4 : i64, task = [3], tile = [20], vector = 0 : i64}} {
      %3 = tloop.reduce max (%k0 < 4) attributes {schedule = {tile = [1]}} {
        %4 = tloop.read %mean[%i0, %k0] : f32
        tloop.yield %4
      } : f32
      tloop.write %3, %out[%i0, 0]
    }
    %1 = tloop.nest (%i0 < N, %i1 < 4) outs(%out : tensor<?x4xf32, #graph.dims<N, 4>>) attributes {schedule = {lanes = 4 : i64, task = [60, 0], tile = [1, 4], vector = 1 : i64}} {
      %3 = tloop.read %mean[%i0, %i1] : f32
      %4 = tloop.read %0[%i0, 0] : f32
      %5 = arith.subf %3, %4 : f32
      %6 = math.exp %5 : f32
      tloop.write %6, %out[%i0, %i1]
    }
    %2 = tloop.nest (%i0 < N) outs(%out : tensor<?x1xf32, #graph.dims<N, 1>>) attributes {schedule = {lanes = 4 : i64, task = [3], tile = [20], vector = 0 : i64}} {
      %cst = arith.constant 1.000000e+00 : f32
      %3 = tloop.reduce add (%k0 < 4) attributes {schedule = {tile = [1]}} {
        %5 = tloop.read %1[%i0, %k0] : f32
        tloop.yield %5
      } : f32
      %4 = arith.divf %cst, %3 : f32
      tloop.write %4, %out[%i0, 0]
    }
    %y = tloop.nest (%i0 < N, %i1 < 4) outs(%out : tensor<?x4xf32, #graph.dims<N, 4>>) attributes {schedule = {lanes = 4 : i64, task = [60, 0], tile = [1, 4], vector = 1 : i64}} {
      %3 = tloop.read %2[%i0, 0] : f32
      %4 = tloop.read %1[%i0, %i1] : f32
      %5 = arith.mulf %4, %3 : f32
      tloop.write %5, %out[%i0, %i1]
    }
    return %y : tensor<?x4xf32, #graph.dims<N, 4>>
  }
}

{-#
  dialect_resources: {
    builtin: {
      w: "0x40000000AF3F8C3E08BDEBBE85056BBFB18977BFF564203FB354533FDC635A3E2501EB3E1EB0B23DD0C15E3F8FB7213F0F997EBFB1FD363FDFCD6EBFCC2AEB3E771026BF96F2393F3ED3A93D5318CDBE2A561EBE168071BFF15D40BF2BB8AE3ED9B8963E"
    }
  }
#-}
