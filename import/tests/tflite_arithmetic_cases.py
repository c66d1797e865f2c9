"""TFLite cases for elementwise operators and products, in floats and in codes."""

from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy import float32 as f32
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import uint8 as u8
from tflite_case_builder import (
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    case,
    chain,
    coded_weights,
    codes,
    fixed,
    flags,
    floats,
    given,
    ints,
    like,
    operands,
    pool,
    result,
    rng,
    weights,
)
from tflite_writer import Op, Tensor


def elementwise() -> None:
    for name in "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU".split():
        case(name, [floats(2, 7, low=-4, high=4)])
    for name in "RELU6 RELU_0_TO_1 RELU_N1_TO_1 SIGN SIN SQUARE TANH ZEROS_LIKE".split():
        case(name, [floats(2, 7, low=-4, high=8)])
    for name in "LOG SQRT RSQRT".split():
        case(name, [floats(9, low=0.1)])
    case("ROUND", [given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.4], f32)])
    for name in "FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM SQUARED_DIFFERENCE PRELU".split():
        case(name, [floats(2, 3, 4), floats(3, 1)])
    for name in "FLOOR_DIV FLOOR_MOD DIV BITWISE_XOR".split():
        case(f"{name}.i32", [ints(3, 4), given([-3, -2, 2, 5])])
    for name in "ADD SUB MUL DIV".split():
        case(name, [floats(2, 3, 4), floats(3, 1)], name.title(), fusedActivationFunction=RELU6)
    for name in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
        case(name, [ints(4, 5, low=0, high=2), ints(5, low=0, high=2)], to=result(bool))
    for name in "LOGICAL_AND LOGICAL_OR".split():
        case(name, [flags(3, 4), flags(4)])
    case("LOGICAL_NOT", [flags(6)])
    case("POW", [floats(2, 3, low=0.1), floats(3)])
    case("RIGHT_SHIFT", [ints(5, low=-999, high=999), given([-1, 0, 2, 31, 40])])
    case("ADD_N", [floats(2, 3), floats(2, 3), floats(2, 3)])
    sides = [given(side.ravel(), f32) for side in np.meshgrid(*[[-2, -0.0, 0.0, 1]] * 2)]
    case("ATAN2", sides)
    case("SELECT", [flags(3), floats(3, 3), floats(3, 3)], to=result())
    case("SELECT_V2", [flags(3), floats(3, 3), floats(3, 1)], to=result())
    case("BITCAST", [ints(4)], to=result(np.uint32))
    case("BUCKETIZE", [ints(9)], "Bucketize", boundaries=[-3.0, 0.0, 2.5])
    case("CAST", [floats(9, low=-9, high=9)], to=result(i32))
    case("FAKE_QUANT", [floats(40)], "FakeQuant", min=-0.9, max=1.3, numBits=5)
    case("GELU", [floats(9)], "Gelu")
    case("GELU.tanh", [floats(9)], "Gelu", approximate=True)
    case("LEAKY_RELU", [floats(9)], "LeakyRelu", alpha=0.3)
    case("SOFTMAX", [floats(2, 5)], "Softmax", beta=0.7)
    case("L2_NORMALIZATION", [floats(2, 5)], "L2Norm")
    damping = {"radius": 2, "bias": 1.5, "alpha": 0.3, "beta": 0.6}
    table = "LocalResponseNormalization"
    case("LOCAL_RESPONSE_NORMALIZATION", [floats(1, 2, 2, 7)], table, None, 1e-5, **damping)


def quantized(dtype: Any) -> None:
    kind = np.dtype(dtype).name
    for name in "ADD SUB MUL".split():
        pair = [codes(dtype, 8, 24), codes(dtype, 24, reach=1.3)]
        to = result(dtype, 2.7)
        case(f"{name}.{kind}", pair, name.title(), to, fusedActivationFunction=RELU_N1_TO_1)
    for name in "RELU RELU6".split():
        case(f"{name}.{kind}", [codes(dtype, 99, reach=9)], to=result(dtype, 7))
    case(f"LEAKY_RELU.{kind}", [codes(dtype, 99)], "LeakyRelu", result(dtype, 1.7), alpha=0.3)
    case(f"QUANTIZE.{kind}", [floats(99)], to=result(dtype, 1.5))
    case(f"QUANTIZE.from_{kind}", [codes(dtype, 99)], to=result(i8, 1.5))
    case(f"DEQUANTIZE.{kind}", [codes(dtype, 9)], to=result())
    case(f"PAD.{kind}", [codes(dtype, 2, 3), fixed([[1, 0], [2, 1]])])
    for name, reach in (("MEAN", 0.7), ("SUM", 9)):
        operands = [codes(dtype, 2, 3, 5, 16), fixed([1, 2])]
        case(f"{name}.{kind}", operands, "Reducer", result(dtype, reach))
    for name in "AVERAGE_POOL_2D", "MAX_POOL_2D":
        pool(f"{name}.{kind}", codes(dtype, 1, 5, 6, 4), SAME)
    for option in "alignCorners", "halfPixelCenters":
        operands = [codes(dtype, 1, 3, 5, 2), fixed([7, 4])]
        # Unsigned codes go through floats, where a tie may fall either way.
        atol, grid = int(dtype == u8), {option: True}
        case(f"RESIZE_BILINEAR.{kind}_{option}", operands, "ResizeBilinear", None, atol, **grid)
    if dtype == i16:
        scaled = [replace(codes(i16, 99), scale=2.0**power) for power in (-12, -14)]
        case("ADD.powers_of_two", scaled, "Add")
        return
    every = replace(codes(dtype, 1, reach=5), data=np.arange(256).astype(dtype))
    case(f"HARD_SWISH.{kind}", [every], to=result(dtype, 3))
    case(f"PRELU.{kind}", [codes(dtype, 9, 9), codes(dtype, 9, reach=1)], to=result(dtype, 1.7))
    least = np.iinfo(dtype).min
    unit = replace(result(dtype), scale=1 / 256, zero_point=least)
    case(f"LOGISTIC.{kind}", [every], to=unit)
    case(f"TANH.{kind}", [every], to=replace(unit, scale=1 / 128, zero_point=least + 128))
    case(f"SOFTMAX.{kind}", [codes(dtype, 9, 9)], "Softmax", unit, atol=1, beta=1.0)
    operands = [codes(dtype, 1, 3, 4, 1), fixed([2, 2]), fixed([[1, 0], [0, 2]])]
    case(f"SPACE_TO_BATCH_ND.{kind}", operands)
    if dtype == u8:
        case("CONCATENATION.uint8", [codes(u8, 9), codes(u8, 30, reach=3)], "Concatenation")
    else:
        pair = [codes(i8, 9, 9), codes(i8, 9, reach=1.3)]
        case("SQUARED_DIFFERENCE.int8", pair, to=result(i8, 6))


def products() -> None:
    steps: dict[str, Any] = {"strideH": 2, "strideW": 1}
    window = {**steps, "dilationWFactor": 2, "fusedActivationFunction": RELU6}
    for kind in "float hybrid hybrid_channels uint8 int8 int8_channels int16_channels".split():
        inputs, to = operands(kind, [2, 6, 5, 3], [4, 3, 2, 3], 0)
        case(f"CONV_2D.{kind}", inputs, "Conv2D", to, **window)
        inputs, to = operands(kind, [2, 3, 16], [12, 8], 0)
        case(f"FULLY_CONNECTED.{kind}", inputs, "FullyConnected", to, fusedActivationFunction=RELU)
        if kind == "hybrid":
            continue
        inputs, to = operands(kind, [2, 6, 5, 3], [1, 3, 2, 6], 3)
        case(f"DEPTHWISE_CONV_2D.{kind}", inputs, "DepthwiseConv2D", to, **window)
        (x, weight, bias), to = operands(kind, [2, 3, 4, 3], [2, 3, 2, 3], 0)
        inputs = [fixed([2, 6, 4, 2]), weight, x, bias]
        case(f"TRANSPOSE_CONV.{kind}", inputs, "TransposeConv", to, **steps)
    inputs, to = operands("float", [1, 5, 5, 6], [4, 2, 2, 3], 0)
    case("CONV_2D.grouped", inputs, "Conv2D", to, padding=VALID, **steps)
    inputs = [given([1, 8, 5, 2]), weights(2, 3, 2, 3), floats(1, 3, 4, 3), weights(2)]
    case("TRANSPOSE_CONV.valid", inputs, "TransposeConv", result(), padding=VALID, **steps)
    volume = {"strideD": 1, "strideH": 2, "strideW": 3, "dilationDFactor": 2}
    case("CONV_3D", [floats(1, 4, 4, 5, 2), weights(2, 3, 2, 2, 3), weights(3)], "Conv3D", **volume)
    inputs = [fixed([1, 3, 4, 6, 3]), weights(2, 3, 2, 3, 2), floats(1, 3, 2, 2, 2), weights(3)]
    case("CONV_3D_TRANSPOSE", inputs, "Conv3D", result(), **volume)
    for name in "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D".split():
        pool(name, floats(2, 5, 6, 2), SAME)
        pool(f"{name}.valid", floats(1, 5, 6, 2), VALID)

    inputs, to = operands("hybrid_channels", [2, 3, 16], [5, 16], 0)
    flagged: dict[str, Any] = {"keepNumDims": True, "asymmetricQuantizeInputs": True}
    case("FULLY_CONNECTED.asymmetric", inputs, "FullyConnected", to, **flagged)
    # Every other sum is a tie, where rounding once and rounding twice differ.
    x = Tensor("input", np.arange(-32, 32, dtype=i8)[:, None], 1.0)
    one = Tensor("constant", np.ones((1, 1), i8), 1.0)
    case("FULLY_CONNECTED.ties", [x, one, None], "FullyConnected", replace(like(x), scale=4.0))
    nibbles = rng.integers(0, 256, 32, u8).tobytes()
    packed = replace(coded_weights(4, 16), stored=nibbles, fields={"type": schema.TensorType.INT4})
    case("FULLY_CONNECTED.int4", [floats(2, 16), packed, None], "FullyConnected")
    case("BATCH_MATMUL", [floats(2, 1, 4, 3), floats(3, 5, 4)], "BatchMatMul", adjX=True, adjY=True)
    case("BATCH_MATMUL.hybrid", [floats(2, 3, 8), coded_weights(8, 5)], "BatchMatMul")
    for dtype in i8, i16:
        pair = [codes(dtype, 2, 5, 8), codes(dtype, 2, 8, 6)]
        case(f"BATCH_MATMUL.{np.dtype(dtype).name}", pair, "BatchMatMul", result(dtype, 9))


def storage() -> None:
    half, wide = fixed(rng.uniform(-2, 2, 5), np.float16), result()
    chain("float16", Op("DEQUANTIZE", [half], [wide]), Op("ADD", [floats(5), wide], [result()]))

    def level(size: int, segments: Any = None, indices: Any = None) -> Any:
        metadata = schema.DimensionMetadataT()
        metadata.denseSize = size
        if segments:
            metadata.format = schema.DimensionType.SPARSE_CSR
            metadata.arraySegmentsType = schema.SparseIndexVector.Int32Vector
            metadata.arrayIndicesType = schema.SparseIndexVector.Uint8Vector
            metadata.arraySegments, metadata.arrayIndices = (
                schema.Int32VectorT(),
                schema.Uint8VectorT(),
            )
            metadata.arraySegments.values, metadata.arrayIndices.values = segments, indices
        return metadata

    sparsity, dense = schema.SparsityParametersT(), result()
    sparsity.traversalOrder, sparsity.blockMap = [0, 1, 2, 3], [0, 1]
    sparsity.dimMetadata = [level(2), level(0, [0, 2, 3], [0, 2, 1]), level(2), level(3)]
    sparse = replace(
        weights(4, 9), stored=weights(18).data.tobytes(), fields={"sparsity": sparsity}
    )
    chain("DENSIFY", Op("DENSIFY", [sparse], [dense]), Op("ADD", [floats(4, 9), dense], [result()]))

    (x, weight, bias), to = operands("float", [3, 6, 5, 2], [4, 3, 3, 2], 0)
    x.fields = {"shape": [1, 1, 1, 2], "shapeSignature": [-1, -1, -1, 2]}
    case("CONV_2D.signature", [x, weight, bias], "Conv2D", to, strideH=2, strideW=2)


def blocks() -> None:
    for asymmetric in False, True:
        nibbles, scales = (
            rng.integers(0, 256, 128, u8),
            fixed(rng.uniform(0.02, 0.2, (4, 2)), np.float16),
        )
        packed = replace(
            fixed(np.zeros((4, 64)), i8),
            stored=nibbles.tobytes(),
            fields={"type": schema.TensorType.INT4},
            blocks=scales,
        )
        inputs = [floats(2, 64), packed, weights(4)]
        case(
            f"FULLY_CONNECTED.blocks_{asymmetric}",
            inputs,
            "FullyConnected",
            asymmetricQuantizeInputs=asymmetric,
        )
