"""Writes data/tflite.safetensors: small TFLite models, with what LiteRT's reference kernels
compute for them. It needs the packages ai-edge-litert and numpy.

    python make_tflite_cases.py
"""

from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from case_files import record, save
from flatbuffers import flexbuffers
from numpy import float32 as f32
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from tflite_writer import Graph, Op, Tensor, run, write

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
rng = np.random.default_rng(0)


def given(values: Any, dtype: Any = i32) -> Tensor:
    return Tensor("input", np.asarray(values, dtype))


def fixed(values: Any, dtype: Any = i32) -> Tensor:
    return Tensor("constant", np.asarray(values, dtype))


def floats(*shape: int, low: float = -2, high: float = 2) -> Tensor:
    return given(rng.uniform(low, high, shape), f32)


def weights(*shape: int) -> Tensor:
    return fixed(rng.uniform(-1, 1, shape), f32)


def ints(*shape: int, low: int = -9, high: int = 9, dtype: Any = i32) -> Tensor:
    return given(rng.integers(low, high + 1, shape), dtype)


def flags(*shape: int) -> Tensor:
    return ints(*shape, low=0, high=1, dtype=bool)


def result(dtype: Any = f32, reach: float | None = None) -> Tensor:
    """With a `reach`, it is quantised so that its codes stand for about -reach to reach."""
    if reach is None:
        return Tensor("result", np.zeros((), dtype))
    limits = np.iinfo(dtype)
    zero_point = {i8: 0, u8: 128}[dtype] + int(rng.integers(-20, 20)) if dtype != i16 else 0
    return Tensor("result", np.zeros((), dtype), 2 * reach / (limits.max - limits.min), zero_point)


def codes(dtype: Any, *shape: int, reach: float = 2) -> Tensor:
    data = rng.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return replace(result(dtype, reach), role="input", data=data)


def like(tensor: Tensor) -> Tensor:
    return Tensor("result", np.zeros((), tensor.data.dtype), tensor.scale, tensor.zero_point)


def coded_weights(*shape: int, axis: int | None = None, dtype: Any = i8) -> Tensor:
    tensor = replace(codes(dtype, *shape, reach=1), role="constant")
    if axis is not None:
        tensor.scale, tensor.axis = rng.uniform(0.002, 0.01, shape[axis]), axis
    return tensor if dtype == u8 else replace(tensor, zero_point=0)


def model(label: str, graphs: list[Graph], atol: float = 1e-5, steps: int = 1) -> None:
    contents, inputs = write(graphs), graphs[0].inputs
    named = {f"t{number}": tensor.data for number, tensor in enumerate(inputs)}
    flags = (f"--steps={steps}",) if steps > 1 else ()
    record(
        label, {"model.tflite": contents}, named, run(contents, inputs, steps), atol, None, flags
    )


def chain(label: str, *ops: Op, atol: float = 1e-5, steps: int = 1) -> None:
    inputs = dict.fromkeys(t for op in ops for t in op.inputs if t and t.role == "input")
    model(label, [Graph(list(inputs), list(ops), ops[-1].outputs)], atol, steps)


def case(
    label: str,
    inputs: list[Any],
    options: str | bytes | None = None,
    to: Any = None,
    atol: float = 1e-5,
    **fields: Any,
) -> None:
    """One operator, which starts `label`. By default its result is like its first input."""
    outputs = to if isinstance(to, list) else [to or like(inputs[0])]
    chain(label, Op(label.split(".")[0], inputs, outputs, options, fields), atol=atol)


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


def pool(label: str, x: Tensor, padding: int) -> None:
    window = {"strideH": 2, "strideW": 1, "filterHeight": 2, "filterWidth": 3, "padding": padding}
    case(label, [x], "Pool2D", None, 1e-5, fusedActivationFunction=RELU_N1_TO_1, **window)


def operands(kind: str, shape: list[int], filter: list[int], axis: int) -> tuple[list[Any], Tensor]:
    """An input, weights whose channels are on `axis`, and a bias; and the result."""
    channels = filter[axis]
    if kind == "float":
        return [floats(*shape), weights(*filter), weights(channels)], result()
    per_channel = axis if kind.endswith("channels") else None
    if kind.startswith("hybrid"):
        weight = coded_weights(*filter, axis=per_channel)
        return [floats(*shape), weight, weights(channels)], result()
    dtype = np.dtype(kind.split("_")[0]).type
    x = codes(dtype, *shape)
    weight = coded_weights(*filter, axis=per_channel, dtype=u8 if dtype == u8 else i8)
    bias = fixed(rng.integers(-3000, 3000, channels), i64 if dtype == i16 else i32)
    return [x, weight, replace(bias, scale=x.scale * weight.scale)], result(dtype, 7)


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


def layout() -> None:
    case("RESHAPE", [floats(2, 6), fixed([3, -1, 2])])
    case("RESHAPE.option", [floats(2, 6)], "Reshape", newShape=[4, 3])
    case("SQUEEZE", [floats(1, 2, 1, 3)], "Squeeze", squeezeDims=[-2])
    case("EXPAND_DIMS", [floats(2, 3), fixed(-1)])
    case("TRANSPOSE", [floats(2, 3, 4), fixed([-1, 0, 1])])
    case("REVERSE_V2", [floats(2, 3, 4), fixed([1, 2])])
    case("BROADCAST_TO", [floats(3, 1), fixed([2, 3, 4])])
    case("BROADCAST_ARGS", [given([3, 1]), given([2, 1, 4])])
    case("TILE", [floats(2, 3), fixed([2, 3])])
    case("CONCATENATION", [floats(2, 3), floats(2, 1)], "Concatenation", axis=-1)
    case("PACK", [floats(2, 3), floats(2, 3)], "Pack", valuesCount=2, axis=-2)
    case("UNPACK", [floats(3, 2, 4)], "Unpack", [result(), result()], num=2, axis=1)
    case("SPLIT", [fixed(-1), floats(2, 6)], "Split", [result(), result()], numSplits=2)
    parts = [result() for _ in range(3)]
    case("SPLIT_V", [floats(2, 7), fixed([2, -1, 1]), fixed(1)], "SplitV", parts, numSplits=3)
    case("SLICE", [floats(3, 4, 5), given([1, 0, 2]), fixed([2, -1, 1])])
    bounds = [fixed([1, 0, 0, -1, 3]), fixed([2, 0, 0, 0, 0]), fixed([1, 1, 1, -2, -1])]
    masks: dict[str, Any] = {"shrinkAxisMask": 1, "newAxisMask": 2, "ellipsisMask": 4}
    case("STRIDED_SLICE", [floats(2, 2, 5, 4), *bounds], "StridedSlice", endMask=16, **masks)
    bounds = [given([1, 2]), fixed([2, 3]), fixed([1, 1])]
    case("STRIDED_SLICE.offset", [floats(4, 6), *bounds], "StridedSlice", offset=True)
    pads = fixed([[1, 0], [2, 1]])
    case("PAD", [floats(2, 3), pads])
    case("PADV2", [floats(2, 3), pads, floats(1)])
    for mode in range(2):
        case(f"MIRROR_PAD.{mode}", [floats(2, 3), pads], "MirrorPad", mode=mode)
    case("SPACE_TO_DEPTH", [floats(1, 4, 6, 2)], "SpaceToDepth", blockSize=2)
    case("DEPTH_TO_SPACE", [floats(1, 2, 3, 8)], "DepthToSpace", blockSize=2)
    case("SPACE_TO_BATCH_ND", [floats(2, 3, 3, 1), fixed([2, 3]), pads])
    case("BATCH_TO_SPACE_ND", [floats(12, 2, 2, 1), fixed([2, 3]), pads])
    case("SHAPE", [floats(2, 3)], "Shape", result(i32), outType=schema.TensorType.INT32)
    case("RANK", [floats(2, 3)], to=result(i32))
    case("FILL", [fixed([2, 3]), floats()], to=result())
    case("RANGE", [given(9), fixed(-2), fixed(-3)])
    for name, table in ("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor"):
        for option in "", "alignCorners", "halfPixelCenters":
            grid: dict[str, Any] = {option: True} if option else {}
            inputs = [floats(1, 3, 10, 2), fixed([6, 7])]
            case(f"RESIZE_{name}.{option or 'plain'}", inputs, f"Resize{table}", **grid)


def indexing() -> None:
    case("GATHER", [floats(2, 4, 3), given([[3, 0], [1, 1]])], "Gather", axis=1)
    inputs = [floats(2, 3, 4, 2), ints(2, 5, low=0, high=3)]
    case("GATHER.batched", inputs, "Gather", axis=2, batchDims=1)
    case("GATHER_ND", [floats(3, 4, 2), given([[2, 3], [0, 1]])])
    case("EMBEDDING_LOOKUP", [given([2, 0, 2]), weights(3, 4)], to=result())
    case("EMBEDDING_LOOKUP.hybrid", [given([2, 0]), coded_weights(3, 4, axis=0)], to=result())
    case("SCATTER_ND", [given([[2], [0], [2]]), floats(3, 2), fixed([4, 2])], to=result())
    inputs = [given([[0, 1], [2, 0]]), fixed([3, 2]), floats(2), floats()]
    case("SPARSE_TO_DENSE", inputs, "SparseToDense", result())
    case("DYNAMIC_UPDATE_SLICE", [floats(2, 4, 5), floats(2, 2, 3), given([0, 1, 4])])
    inputs = [given([[0, 2], [-1, 3]]), fixed(3), floats(), floats()]
    case("ONE_HOT", inputs, "OneHot", result(), axis=1)
    case("MATRIX_DIAG", [floats(2, 3)])
    case("MATRIX_SET_DIAG", [floats(2, 3, 4), floats(2, 3)])
    case("REVERSE_SEQUENCE", [floats(3, 4, 2), given([4, 1, 3])], "ReverseSequence", seqDim=1)
    case("SEGMENT_SUM", [floats(4, 2), fixed([0, 0, 1, 2])])
    for kind in "SUM PROD MIN MAX".split():
        case(f"UNSORTED_SEGMENT_{kind}", [floats(4, 2), given([2, -1, 0, 2]), fixed([4])])
    case("TOPK_V2", [ints(2, 9, low=0, high=4), fixed(4)], to=[result(i32), result(i32)])
    pair = [result(i32), result(i32)]
    case("UNIQUE", [ints(9, low=0, high=4)], "Unique", pair, idxOutType=schema.TensorType.INT32)
    case("WHERE", [flags(3, 4)], to=result(i64))
    for name in "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN".split():
        case(name, [floats(2, 3, 4), fixed([0, -1, 2])], "Reducer", keepDims=name != "SUM")
    for name in "REDUCE_ANY REDUCE_ALL".split():
        case(name, [flags(9, 2), fixed(1)], "Reducer")
    for name in "Max", "Min":
        inputs, wide = [ints(4, 9, low=0, high=3), fixed(-1)], schema.TensorType.INT64
        case(f"ARG_{name.upper()}", inputs, f"Arg{name}", result(i64), outputType=wide)
    case("CUMSUM", [floats(2, 5), fixed(1)], "Cumsum", exclusive=True, reverse=True)
    for name, rows in ("REAL", 4), ("IMAG", 4), ("COMPLEX_ABS", 1):
        spectrum, flat = result(np.complex64), result(np.complex64)
        transform = Op("RFFT2D", [floats(2, min(rows, 3), 6), fixed([rows, 8])], [spectrum])
        reshape = Op("RESHAPE", [spectrum, fixed([2, -1])], [flat])
        chain(f"RFFT2D.{name}", transform, reshape, Op(name, [flat], [result()]))


def recurrent() -> None:
    def state(size: int) -> Tensor:
        return Tensor("state", np.zeros((2, size), f32))

    def rnn() -> list[Tensor]:
        return [weights(4, 3), weights(4, 4), weights(4), state(4)]

    def lstm(matrix: Any = weights, extras: bool = False) -> list[Any]:
        """With `extras`, it has coupled gates, peepholes and a projection."""
        size = 2 if extras else 4
        gates = [matrix(4, 3) for _ in range(4)] + [matrix(4, size) for _ in range(4)]
        gates += [None] * 3 + [weights(4) for _ in range(4)] + [None] * 2
        if extras:
            gates[0] = gates[4] = gates[11] = None
            gates[9:11], gates[15:] = [matrix(4), matrix(4)], [matrix(2, 4), weights(2)]
        return gates

    tanh: dict[str, Any] = {"fusedActivationFunction": TANH}
    case("RNN", [floats(2, 3), *rnn()], "RNN", **tanh)
    case("UNIDIRECTIONAL_SEQUENCE_RNN", [floats(2, 5, 3), *rnn()], "SequenceRNN", **tanh)
    inputs = [floats(5, 2, 3), *rnn(), *rnn(), None, None, None]
    table = "BidirectionalSequenceRNN"
    case("BIDIRECTIONAL_SEQUENCE_RNN", inputs, table, timeMajor=True, mergeOutputs=True, **tanh)
    case("LSTM", [floats(2, 3), *lstm(), state(4), state(4)], "LSTM", **tanh)
    name, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
    case(name, [floats(2, 11, 3), *lstm(), state(4), state(4)], table, **tanh)
    norms = [None, weights(4), weights(4), weights(4)]
    inputs = [floats(4, 2, 3), *lstm(extras=True), state(2), state(4), *norms]
    case(f"{name}.extras", inputs, table, timeMajor=True, cellClip=0.5, projClip=0.8, **tanh)
    inputs = [floats(2, 4, 3), *lstm(coded_weights, extras=True), state(2), state(4)]
    case(f"{name}.hybrid", inputs, table, asymmetricQuantizeInputs=True, **tanh)
    inputs = [floats(3, 2, 3), *lstm(), *lstm(), *(state(4) for _ in range(4)), *[None] * 9]
    table = "BidirectionalSequenceLSTM"
    case("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, table, [result(), result()], **tanh)


def control() -> None:
    def single(name: str) -> Graph:
        x, y = floats(3), replace(floats(3), role="result")
        return Graph([x], [Op(name, [x], [y])], [y])

    def caller(op: Op) -> Graph:
        return Graph([t for t in op.inputs if t], [op], op.outputs)

    for holds in False, True:
        branches = {"thenSubgraphIndex": 1, "elseSubgraphIndex": 2}
        op = Op("IF", [given([holds], bool), floats(3)], [result()], "If", branches)
        model(f"IF.{holds}", [caller(op), single("EXP"), single("NEG")])
    call = {"name": "test.exp", "decompositionSubgraphIndex": 1, "compositeAttributes": [0, 0, 1]}
    op = Op("STABLEHLO_COMPOSITE", [floats(3)], [result()], "StableHLOComposite", call)
    model("STABLEHLO_COMPOSITE", [caller(op), single("EXP")])

    count, x, verdict = given(0), floats(3), result(bool)
    following, cosine = result(i32), replace(x, role="result")
    test = Graph([count, x], [Op("LESS", [count, fixed(12)], [verdict])], [verdict])
    steps = [Op("ADD", [count, fixed(1)], [following]), Op("COS", [x], [cosine])]
    parts = {"condSubgraphIndex": 1, "bodySubgraphIndex": 2}
    op = Op("WHILE", [count, x], [result(i32), result()], "While", parts)
    model("WHILE", [caller(op), test, Graph([count, x], steps, [following, cosine])])


def detection() -> None:
    centres, sizes = rng.uniform(0.3, 0.7, (30, 2)), rng.uniform(0.2, 0.5, (30, 2))
    boxes = given(np.hstack([centres + sizes / 2, centres - sizes / 2]), f32)
    inputs = [boxes, floats(30, low=0, high=1), fixed(20), fixed(0.3, f32), fixed(0.2, f32)]
    case("NON_MAX_SUPPRESSION_V4", inputs, to=[result(i32), result(i32)])
    case(
        "NON_MAX_SUPPRESSION_V5", [*inputs, fixed(0, f32)], to=[result(i32), result(), result(i32)]
    )

    anchors = fixed(np.hstack([centres, sizes]), f32)
    settings = {
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0, "num_classes": 3},
        **{"nms_score_threshold": 0.4, "nms_iou_threshold": 0.3, "max_detections": 4},
        "max_classes_per_detection": 1,
    }
    # The fast kernel leaves its unused rows undefined, so those cases fill every row.
    variants: dict[str, dict[str, Any]] = {
        "fast": {},
        "two_classes": {"max_classes_per_detection": 2},
        "regular": {"use_regular_nms": True, "detections_per_class": 3, "max_detections": 12},
        "best_few": {"use_regular_nms": True},
        "none": {"use_regular_nms": True, "nms_score_threshold": 2.0},
    }
    for label, changes in variants.items():
        inputs = [floats(1, 30, 6), floats(1, 30, 4, low=0, high=1), anchors]
        options, outputs = flexbuffers.Dumps(settings | changes), [result() for _ in range(4)]
        case(f"TFLite_Detection_PostProcess.{label}", inputs, bytes(options), outputs)


def edges() -> None:
    """Where a reading that looks as good gives another answer."""
    case("RANGE.hundredths", [given(0, f32), fixed(1, f32), fixed(0.01, f32)])
    case("FLOOR_DIV.tenths", [given([1, 6, 0.5], f32), given([0.1, 0.2, 0.1], f32)])
    case("ATAN2.infinite", [given([np.inf, -np.inf], f32), given([np.inf, -np.inf], f32)])
    sizes = [replace(ints(2), scale=scale, zero_point=0) for scale in (1.0, 2.0)]
    case("CONCATENATION.sizes", sizes, "Concatenation")
    bounds = [fixed([2, 1]), fixed([3, 3]), fixed([1, 1])]
    masks: dict[str, Any] = {"beginMask": 1, "shrinkAxisMask": 1}
    case("STRIDED_SLICE.open_and_shrunk", [floats(4, 3), *bounds], "StridedSlice", **masks)
    x = replace(given(np.arange(256).reshape(256, 1), u8), scale=0.1, zero_point=0)
    weight = replace(fixed([[5], [15], [25]], u8), scale=0.01, zero_point=0)
    case(
        "FULLY_CONNECTED.round_scales",
        [x, weight, None],
        "FullyConnected",
        replace(like(x), scale=0.05),
    )


def limits() -> None:
    """Values at and past the limits of a type."""
    wild = [-1e20, -129.5, -0.9, 255.9, 4e4, 3e9, 1e20, np.inf, -np.inf, np.nan]
    for dtype in i8, u8, i16, i32, i64:
        case(f"CAST.saturates_{np.dtype(dtype).name}", [given(wild, f32)], to=result(dtype))
    x = replace(given(np.full((1, 40), 32000), i16), scale=1e-4, zero_point=0)
    weight = replace(fixed(np.full((2, 40), 31000), i16), scale=1e-5, zero_point=0)
    bias = replace(fixed([7, -7]), scale=1e-9, zero_point=0)
    operands = [x, weight, bias]
    case("FULLY_CONNECTED.long_sum", operands, "FullyConnected", replace(like(x), scale=2e-3))
    every = replace(given(np.arange(-32768, 32768, 37), i16), scale=0.003, zero_point=0)
    case("QUANTIZE.between_codes", [every], to=replace(like(every), scale=0.006 / 1.5))
    for label, begin, mask in ("wrapped", -3, 0), ("masked", 2, 1):
        bounds = [fixed([begin]), fixed([2]), fixed([1])]
        fields: dict[str, Any] = {"offset": True, "beginMask": mask}
        case(f"STRIDED_SLICE.offset_{label}", [floats(6), *bounds], "StridedSlice", **fields)


def stopping() -> None:
    """Inputs on which LiteRT stops with an error."""

    def stops(label: str, inputs: list[Any], options: str | None = None) -> None:
        op = Op(label.split(".")[0], inputs, [like(inputs[0])], options)
        fed = [tensor for tensor in inputs if tensor.role == "input"]
        contents = write([Graph(fed, [op], op.outputs)])
        try:
            run(contents, fed)
        except RuntimeError:
            named = {f"t{number}": tensor.data for number, tensor in enumerate(fed)}
            record(label, {"model.tflite": contents}, named, None, 0)
        else:
            raise AssertionError(f"LiteRT runs {label}")

    for index in -1, 4:
        stops(f"GATHER.at_{index}", [floats(4, 2), given([0, index])], "Gather")
        stops(f"GATHER_ND.at_{index}", [floats(4, 2), given([[index]])])
    stops("SLICE.past_the_end", [floats(4), given([3]), given([2])])
    stops("SLICE.negative_size", [floats(4), given([1]), given([-2])])
    stops("PAD.negative", [floats(4), given([[0, -1]])])
    stops("RANGE.backwards", [given(5), given(1), given(1)])
    stops("BROADCAST_TO.narrower", [floats(2, 3), given([2, 1])])
    stops("POW.negative", [given([2, 3]), given([1, -1])])
    for name in "FLOOR_DIV", "FLOOR_MOD":
        stops(f"{name}.by_zero", [given([4, 5]), given([2, 0])])
    stops("DIV.by_zero", [given([4, 5]), given([2, 0])], "Div")
    stops("FLOOR_DIV.by_float_zero", [given([4, 5], f32), given([2, 0], f32)])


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


def streaming() -> None:
    """Models that keep a state from run to run."""
    tanh = {"fusedActivationFunction": TANH}
    inputs = [
        floats(2, 3),
        weights(4, 3),
        weights(4, 4),
        weights(4),
        Tensor("state", np.zeros((2, 4), f32)),
    ]
    chain("RNN.steps", Op("RNN", [*inputs], [result()], "RNN", tanh), steps=3)
    inputs = [
        floats(2, 3),
        weights(4, 3),
        weights(4, 5),
        weights(2),
        Tensor("state", np.zeros((2, 20), f32)),
    ]
    chain(
        "SVDF",
        Op("SVDF", [*inputs], [result()], "SVDF", {"rank": 2, "fusedActivationFunction": RELU}),
        steps=7,
    )

    def handle() -> tuple[Tensor, Op]:
        resource = replace(result(), fields={"type": schema.TensorType.RESOURCE})
        return resource, Op("VAR_HANDLE", [], [resource], "VarHandle", {"sharedName": "total"})

    x, (total, find), before, after = floats(3), handle(), result(), result()
    ops = [
        Op("CALL_ONCE", [], [], "CallOnce", {"initSubgraphIndex": 1}),
        find,
        Op("READ_VARIABLE", [total], [before]),
        Op("ADD", [before, x], [after]),
        Op("ASSIGN_VARIABLE", [total, after], []),
    ]
    total, find = handle()
    start = Graph([], [find, Op("ASSIGN_VARIABLE", [total, weights(3)], [])], [])
    label = "CALL_ONCE.VAR_HANDLE.READ_VARIABLE.ASSIGN_VARIABLE"
    model(label, [Graph([x], ops, [after]), start], steps=3)

    # At the finer step LiteRT has no `tanh` for the cell state.
    for power in -13, -16:
        x = codes(i8, 1, 6, 3, reach=1)
        gates = [coded_weights(4, 3) for _ in range(4)] + [coded_weights(4, 4) for _ in range(4)]
        biases = [
            replace(fixed(rng.integers(-9000, 9000, 4)), scale=x.scale * w.scale) for w in gates[:4]
        ]
        y = result(i8, 1)
        hidden = replace(y, role="state", data=np.zeros((1, 4), i8))
        cell = Tensor("state", np.zeros((1, 4), i16), 2.0**power)
        operands = [x, *gates, None, None, None, *biases, None, None, hidden, cell, *[None] * 4]
        name, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
        op = Op(name, operands, [y], table, tanh, [*(result() for _ in range(4)), like(y)])
        chain(f"{name}.int8_{-power}", op, atol=1)


def random_numbers() -> None:
    """rt draws other numbers than LiteRT, so these give only a rounded mean."""

    def mean(name: str, inputs: list[Any], dtype: Any, axes: list[int], factor: float) -> None:
        drawn, reals, average, scaled = result(dtype), result(), result(), result()
        chain(
            name,
            Op(name, inputs, [drawn], "Random", {"seed": 1}),
            Op("CAST", [drawn], [reals]),
            Op("MEAN", [reals, fixed(axes)], [average], "Reducer"),
            Op("MUL", [average, given(factor, f32)], [scaled], "Mul"),
            Op("ROUND", [scaled], [result()]),
        )

    mean("RANDOM_UNIFORM", [fixed([9000])], f32, [0], 20)
    mean("RANDOM_STANDARD_NORMAL", [fixed([9000])], f32, [0], 6)
    mean("MULTINOMIAL", [fixed([[0, -99, np.log(3)]], f32), fixed(9000)], i64, [0, 1], 8)


def stablehlo() -> None:
    for name in "ADD MAXIMUM MINIMUM MULTIPLY".split():
        case(f"STABLEHLO_{name}", [floats(2, 3), floats(2, 3)])
    for name in "AND", "SHIFT_LEFT":
        case(f"STABLEHLO_{name}", [ints(2, 3, low=0), ints(2, 3, low=0)])
    amounts: dict[str, Any] = {
        "edgePaddingLow": [1, -1],
        "edgePaddingHigh": [0, 2],
        "interiorPadding": [1, 0],
    }
    case("STABLEHLO_PAD", [floats(2, 3), floats()], "StablehloPad", **amounts)
    numbers: dict[str, Any] = {
        "offsetDims": [1],
        "collapsedSliceDims": [0],
        "startIndexMap": [0, 1],
    }
    inputs = [floats(4, 5), given([[3, 1], [0, 4]], i64)]
    case(
        "STABLEHLO_GATHER",
        inputs,
        "StablehloGather",
        replace(floats(2, 2), role="result"),
        indexVectorDim=1,
        sliceSizes=[1, 2],
        **numbers,
    )

    def body(name: str) -> Graph:
        pair, both = [floats(), floats()], result()
        return Graph(list(pair), [Op(name, [*pair], [both])], [both])

    def with_bodies(op: Op, *bodies: Graph) -> None:
        model(op.name, [Graph([t for t in op.inputs if t], [op], op.outputs), *bodies])

    numbers = {"updateWindowDims": [1], "insertedWindowDims": [0], "scatterDimsToOperandDims": [0]}
    numbers |= {"indexVectorDim": 1, "updateComputationSubgraphIndex": 1}
    inputs = [floats(4, 3), given([[2], [0], [2]], i64), floats(3, 3)]
    with_bodies(
        Op("STABLEHLO_SCATTER", [*inputs], [result()], "StablehloScatter", numbers),
        body("STABLEHLO_ADD"),
    )
    window = {"windowDimensions": [2, 2], "windowStrides": [1, 2], "padding": [1, 0, 0, 1]}
    window |= {"baseDilations": [1, 1], "windowDilations": [2, 1]}
    op = Op(
        "STABLEHLO_REDUCE_WINDOW",
        [floats(4, 5), floats()],
        [result()],
        "StablehloReduceWindow",
        window | {"bodySubgraphIndex": 1},
    )
    with_bodies(op, body("STABLEHLO_MAXIMUM"))
    branches = {"branchSubgraphIndices": [1, 2]}
    op = Op("STABLEHLO_CASE", [given(7), floats(), floats()], [result()], "StablehloCase", branches)
    with_bodies(op, body("STABLEHLO_ADD"), body("STABLEHLO_MULTIPLY"))


def custom() -> None:
    def shaped(*shape: int) -> Tensor:
        return Tensor("result", np.zeros(shape, f32))

    def struct(*fields: int) -> bytes:
        return np.array(fields, "<i4").tobytes()

    inputs = [floats(1, 3, 4, 2), weights(3, 4, 4, 2), weights(3)]
    case("Convolution2DTransposeBias", inputs, struct(1, 2, 2), shaped(1, 6, 8, 3))
    tiles, values, places = (
        struct(2, 2, 2, 2, 2, 0, 0, 0, 0, 0),
        shaped(1, 2, 3, 2),
        shaped(1, 2, 3, 2),
    )
    chain(
        "MaxPoolingWithArgmax2D.MaxUnpooling2D",
        Op("MaxPoolingWithArgmax2D", [floats(1, 4, 6, 2)], [values, places], tiles),
        Op("MaxUnpooling2D", [values, places], [shaped(1, 4, 6, 2)], tiles),
    )
    spectrogram = result()
    window = {"window_size": 128, "stride": 64, "magnitude_squared": True}
    bands = {"upper_frequency_limit": 4000, "lower_frequency_limit": 20}
    bands |= {"filterbank_channel_count": 12, "dct_coefficient_count": 5}
    chain(
        "AudioSpectrogram.Mfcc",
        Op("AudioSpectrogram", [floats(400, 1)], [spectrogram], bytes(flexbuffers.Dumps(window))),
        Op("Mfcc", [spectrogram, fixed([8000])], [result()], bytes(flexbuffers.Dumps(bands))),
    )


def refused() -> None:
    """Models that the importer must refuse."""

    def add(label: str, *ops: Op) -> None:
        inputs = [t for op in ops for t in op.inputs if t and t.role == "input"]
        model = write([Graph(inputs, list(ops), ops[-1].outputs)])
        record(label, {"model.tflite": model}, {}, [], 0)

    first, second = result(), result()
    head = Op("EXP", [floats(2)], [first]), Op("FlexErf", [first], [second], b"")
    add("operators", *head, Op("LSH_PROJECTION", [second], [result()]))
    tanh = {"fusedActivationFunction": TANH}
    add("activation", Op("ADD", [floats(2), floats(2)], [result()], "Add", tanh))
    add("newer_option", Op("EXP", [floats(2)], [result()], "Softmax", {"beta": 2.0}))
    add("short_weight", Op("ADD", [floats(2), replace(weights(2), stored=b"abc")], [result()]))
    add("undefined", Op("EXP", [result()], [result()]))
    text = replace(floats(2), fields={"type": schema.TensorType.STRING})
    add("strings", Op("SHAPE", [text], [result(i32)]))
    add("recursion", Op("STABLEHLO_COMPOSITE", [floats(2)], [result()], "StableHLOComposite"))


if __name__ == "__main__":
    for family in elementwise, products, storage, layout, indexing, recurrent, control, detection:
        family()
    for code_type in i8, u8, i16:
        quantized(code_type)
    edges()
    limits()
    stopping()
    for family in blocks, streaming, random_numbers, stablehlo, custom:
        family()
    save("tflite.safetensors")
    refused()
    save("tflite_refused.safetensors")
