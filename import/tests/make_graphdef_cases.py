"""Writes data/graphdef.pb, which has a few nodes for each case, and records what TensorFlow
computes for them in data/graphdef.safetensors. opt-tool/tests/model_cases.rs replays them.

    python make_graphdef_cases.py
"""

import os
import zlib
from collections.abc import Callable
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf
from case_files import DATA, record, save
from tensorflow.python.framework import op_def_library

v1 = tf.compat.v1
v1.disable_eager_execution()
MIRRORS, AXES, PADDINGS = ("REFLECT", "SYMMETRIC"), (0, -1), ("SAME", "VALID")
EPILOGUE = ["BiasAdd", "Relu"]
CASES: dict[str, Callable[[], Any]] = {}
FEEDS: dict[Any, np.ndarray] = {}
rng = np.random.default_rng(0)


def feed(values: Any, dtype: Any = None) -> Any:
    values = np.asarray(values, dtype)
    placeholder = v1.placeholder(values.dtype, values.shape, "x")
    FEEDS[placeholder] = values
    return placeholder


def weights(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    return rng.uniform(low, high, shape).astype(np.float32)


def floats(*shape: int, low: float = -2, high: float = 2) -> Any:
    return feed(weights(*shape, low=low, high=high))


def ints(*shape: int, low: int = -9, high: int = 10) -> Any:
    return feed(rng.integers(low, high, shape), np.int32)


def bools(*shape: int) -> Any:
    return feed(rng.random(shape) < 0.5)


def raw(op: str, *inputs: Any, **attributes: Any) -> Any:
    """A node of `op`, with its inputs given by position."""
    definition = v1.get_default_graph().op_def_for_type(op)
    arguments = definition.input_arg
    implied = {name for a in arguments for name in (a.type_attr, a.number_attr, a.type_list_attr)}
    defaults = {entry.name: None for entry in definition.attr if entry.name not in implied}
    named = {argument.name: value for argument, value in zip(arguments, inputs, strict=True)}
    return op_def_library.apply_op(op, op.strip("_"), **named, **defaults | attributes)


def each(names: str, build: Callable[[str], Any], suffix: str = "") -> None:
    for name in names.split():
        CASES[name + suffix] = lambda name=name: build(name)  # type: ignore[misc]


def elementwise() -> None:
    special = np.array([0, -0.0, 0.5, -1.5, 2.5, -7, 8, np.inf, -np.inf, np.nan], np.float32)
    each(
        "Abs Asinh Atan Cos Cosh Elu Erf Erfc Exp Expm1 Inv Neg Reciprocal Relu Selu Sigmoid Sin "
        "Sinh Softplus Softsign Square Tanh Softmax LogSoftmax L2Loss OnesLike ZerosLike Identity "
        "Snapshot StopGradient PreventGradient",
        lambda op: raw(op, floats(2, 3)),
    )
    each("Acos Asin Atanh Log Log1p Rsqrt Sqrt Tan", lambda op: raw(op, floats(4, low=0, high=1)))
    each("Acosh", lambda op: raw(op, floats(4, low=1, high=5)))
    each("Ceil Floor IsFinite IsInf IsNan Rint Round Sign", lambda op: raw(op, feed(special)))
    each("Relu6", lambda op: raw(op, feed(special[:-1])))
    each("LeakyRelu", lambda op: raw(op, floats(5), alpha=0.3))
    each("Invert", lambda op: raw(op, ints(4)))
    each("LogicalNot", lambda op: raw(op, bools(4)))
    each("LogicalAnd LogicalOr", lambda op: raw(op, bools(3, 1), bools(4)))
    each(
        "Add AddV2 Div FloorDiv FloorMod Maximum Minimum Mod Mul RealDiv SquaredDifference Sub "
        "TruncateDiv TruncateMod",
        lambda op: raw(op, floats(2, 1), floats(3)),
    )
    each(
        "BitwiseAnd BitwiseOr BitwiseXor Div Equal FloorDiv FloorMod Greater GreaterEqual Less "
        "LessEqual Mod NotEqual TruncateDiv",
        lambda op: raw(op, feed([[7], [-7], [3]], np.int32), feed([2, -2, 3], np.int32)),
        "_int",
    )
    each("LeftShift RightShift", lambda op: raw(op, ints(4), feed([-1, 2, 31, 40], np.int32)))
    each("Pow", lambda op: raw(op, floats(4, low=0), floats(4)))
    each("Atan2", lambda op: raw(op, feed(special[:, None]), feed(special)))
    each(
        "DivNoNan MulNoNan Xdivy Xlogy",
        lambda op: raw(op, feed([[0], [3]], np.float32), feed([0, 2], np.float32)),
    )
    each("Select SelectV2", lambda op: raw(op, feed([True, False]), floats(2, 2), floats(2, 2)))
    each("AddN", lambda op: raw(op, [floats(3), floats(3), floats(3)]))
    each("BiasAdd", lambda op: raw(op, floats(1, 2, 3), floats(3)))
    each("BiasAdd", lambda op: raw(op, floats(1, 2, 1, 2), floats(2), data_format="NCHW"), "_nchw")
    each("Bitcast", lambda op: raw(op, floats(3), type=tf.int32))
    each("Cast", lambda op: [raw(op, floats(4), DstT=t) for t in (tf.int32, tf.bool, tf.half)])
    each("ClipByValue", lambda op: raw(op, floats(6), -0.5, 1.0))
    each("CheckNumerics", lambda op: raw(op, floats(2), message="finite"))
    each("EnsureShape PlaceholderWithDefault", lambda op: raw(op, floats(2), shape=[2]))
    each("IdentityN", lambda op: raw(op, [floats(2), ints(1)]))


def layout() -> None:
    def subscripts() -> Any:
        x, at = floats(3, 4, 2), feed(1, np.int32)
        return [
            *(x[1], x[-1, 1:3], x[:, ::-1], x[..., 0], x[None, 1, ..., None], x[2:0:-1, ::2]),
            *(x[-9::-1], x[..., None, 1:, -2], x[1:, None, -1, :9], x[:, 9:-9:-2], x[at:, at]),
            *(x[at::-1], x[..., 2, 1]),
        ]

    def constants() -> Any:
        kinds = (tf.float32, tf.float64, tf.half, tf.int8, tf.uint8, tf.int64, tf.uint32, tf.bool)
        fills = [tf.constant(kind.as_numpy_dtype(3), shape=[2]) for kind in kinds]
        return [*fills, v1.constant([1, -2], shape=[4]), v1.constant([], shape=[0, 2])]

    image, pads, blocks = (2, 3, 4, 2), [[1, 0], [1, 2]], [2, 3]
    CASES.update(StridedSlice=subscripts, Const=constants)
    each("BatchToSpaceND", lambda op: raw(op, floats(6, 2, 2, 1), blocks, pads))
    each("SpaceToBatchND", lambda op: raw(op, floats(2, 3, 3, 1), blocks, pads))
    each("DepthToSpace", lambda op: raw(op, floats(1, 2, 1, 8), block_size=2))
    each("SpaceToDepth", lambda op: raw(op, floats(1, 2, 4, 2), block_size=2))
    each("BroadcastTo", lambda op: raw(op, floats(2, 1), [2, 2, 3]))
    each("BroadcastArgs", lambda op: raw(op, tf.shape(floats(2, 1)), tf.shape(floats(3, 1, 2))))
    each("Concat", lambda op: raw(op, 1, [floats(2, 1), floats(2, 2)]))
    each("ConcatV2", lambda op: raw(op, [floats(2, 1), floats(2, 2)], -1))
    each("ExpandDims", lambda op: [raw(op, floats(2), axis) for axis in (0, -1)])
    each("Fill", lambda op: raw(op, tf.shape(floats(2, 2)) + 1, floats()))
    each("LinSpace", lambda op: [raw(op, floats(), floats(), count) for count in (1, 4)])
    each("MatrixBandPart", lambda op: [raw(op, floats(3, 4), *band) for band in ((-1, 0), (1, 2))])
    each("MirrorPad", lambda op: [raw(op, floats(2, 3), pads, mode=m) for m in MIRRORS])
    each("OneHot", lambda op: [raw(op, ints(2, 2, low=-1, high=4), 3, 5, 1, axis=a) for a in AXES])
    each("Pack", lambda op: [raw(op, [floats(3), floats(3)], axis=axis) for axis in AXES])
    each("Pad", lambda op: raw(op, floats(2, 2), pads))
    each("PadV2", lambda op: raw(op, floats(2, 2), pads, 1.5))
    each("Range", lambda op: [raw(op, 0.0, 1.0, 0.01), floats(3) + raw(op, 0.0, 0.3, 0.1)], "_of")
    each("Range", lambda op: [raw(op, tf.size(floats(5)), 0, -2), raw(op, 0.5, 2.0, 0.4)])
    each("Rank Shape Size", lambda op: raw(op, floats(2, 1, 3)))
    each("Squeeze", lambda op: raw(op, tf.reshape(floats(6), [1, 2, 1, 3])))
    each("Squeeze", lambda op: raw(op, floats(1, 2, 1), squeeze_dims=[-1]), "_axis")
    each("ShapeN", lambda op: raw(op, [floats(2), floats(1, 3)], out_type=tf.int64))
    each("Reshape", lambda op: raw(op, x := floats(2, 3, 2), [tf.shape(x)[0], -1]))
    each("ReverseSequence", lambda op: raw(op, floats(2, 4), feed([3, 1]), seq_dim=1))
    each("ReverseV2", lambda op: raw(op, floats(2, 2, 3), [0, -1]))
    each("Roll", lambda op: raw(op, floats(3, 4), [1, -5], [0, 1]))
    each("Slice", lambda op: raw(op, floats(*image), [1, 0, 1, 0], [1, -1, 2, 1]))
    each("Split", lambda op: raw(op, -1, floats(2, 6), num_split=3))
    each("SplitV", lambda op: raw(op, floats(2, 6), [1, -1, 2], 1, num_split=3))
    each("Tile", lambda op: raw(op, floats(2, 2), [2, 3]))
    each("Transpose", lambda op: raw(op, floats(2, 3, 2), [2, 0, 1]))
    each("Unpack", lambda op: raw(op, floats(2, 3), num=3, axis=-1))


def indexing() -> None:
    def gathers(op: str) -> Any:
        x, indices = floats(2, 3, 3), ints(2, 2, low=0, high=3)
        return [raw(op, x, indices, a, batch_dims=n) for a, n in ((-1, 0), (1, 1), (2, 1), (2, -1))]

    places = [[1, 0], [0, 2]]
    each("Gather", lambda op: raw(op, floats(4, 2), ints(2, 3, low=0, high=4)))
    each("GatherV2", gathers)
    each("GatherNd", lambda op: raw(op, floats(2, 3, 2), feed(places)))
    each(
        "ScatterNd",
        lambda op: raw(op, feed([[1], [3], [1]]), floats(3, 2), np.array([4, 2], np.int64)),
    )
    each(
        "TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate",
        lambda op: raw(op, floats(2, 3), feed(places), floats(2)),
    )
    each("TopKV2", lambda op: raw(op, ints(2, 6, low=0, high=4), 3))
    each("Unique", lambda op: raw(op, ints(8, low=0, high=4)))
    each("Where", lambda op: raw(op, bools(2, 4)))
    each("All Any", lambda op: raw(op, bools(6, 2), 1))
    each(
        "EuclideanNorm Max Mean Min Prod Sum",
        lambda op: [raw(op, x := floats(2, 2, 2), [0, -1], keep_dims=True), raw(op, x, 1)],
    )
    each("Mean", lambda op: raw(op, ints(4, 3), 1), "_int")
    each("Sum", lambda op: raw(op, floats(2), np.array([], np.int32)), "_no_axes")
    each("ArgMax ArgMin", lambda op: raw(op, ints(3, 5, low=0, high=3), -1, output_type=tf.int32))
    each(
        "Cumprod Cumsum",
        lambda op: [raw(op, x := floats(2, 3), 0), raw(op, x, 1, exclusive=True, reverse=True)],
    )


def layers() -> None:
    def convs(op: str) -> Any:
        x, kernel = floats(1, 5, 6, 2), weights(3, 2, 2, 2)
        explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 0, 0, 1, 0, 0]}
        return [
            *(raw(op, x, kernel, strides=[1, 2, 2, 1], padding=padding) for padding in PADDINGS),
            raw(op, x, kernel, strides=[1, 2, 2, 1], **explicit),
        ]

    def transposed(op: str) -> Any:
        x, kernel, strides = floats(1, 2, 2, 2), weights(3, 2, 1, 2), [1, 2, 3, 1]
        sizes = [("SAME", 3, 6), ("SAME", 4, 4), ("VALID", 5, 5), ("VALID", 6, 7)]
        batch = tf.shape(x)[0]
        return [
            raw(op, [batch, h, w, 1], kernel, x, strides=strides, padding=p) for p, h, w in sizes
        ]

    def pools(op: str) -> Any:
        rank = 3 if "3D" in op else 2
        x, window, strides = floats(1, *[4] * rank, 1), [1, *[3] * rank, 1], [1, *[2] * rank, 1]
        return [raw(op, x, ksize=window, strides=strides, padding=padding) for padding in PADDINGS]

    def norms(op: str) -> Any:
        x, statistics = floats(2, 2, 1, 2), [weights(2, low=0.1) for _ in range(4)]
        modes = [("NHWC", False), ("NCHW", False), ("NHWC", True)]
        return [raw(op, x, *statistics, data_format=f, is_training=t)[0] for f, t in modes]

    def channels_first() -> Any:
        """The processor's kernels take these only when XLA compiles them."""

        def body(x: Any) -> Any:
            common = {"strides": [1, 1, 2, 1], "padding": "SAME", "data_format": "NCHW"}
            y = raw("Conv2D", x, weights(2, 3, 2, 4), **common)
            same = {**common, "strides": [1] * 4}
            return [
                y,
                raw(
                    "DepthwiseConv2dNative", x, weights(2, 2, 4, 1), dilations=[1, 1, 2, 1], **same
                ),
                raw("Conv2DBackpropInput", [1, 1, 4, 2], weights(2, 2, 1, 4), y, **common),
                *(raw(op, x, ksize=[1, 1, 2, 2], **common) for op in ("MaxPool", "AvgPool")),
                raw("DepthToSpace", x, block_size=2, data_format="NCHW"),
            ]

        return tf.function(body, jit_compile=True, autograph=False)(floats(1, 4, 4, 2))

    def resizes(op: str) -> Any:
        x = floats(1, 3, 4, 1)
        grids: list[Any] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
        sizes = [[5, 3], [1, 7], tf.shape(x)[1:3] * 2]
        return [raw(op, x, size, **grid) for grid in grids for size in sizes]

    def suppress(op: str) -> Any:
        corners = weights(8, 2, low=0, high=1)
        inputs = [feed(np.hstack([corners, corners + 1])), floats(8), 6, 0.3, -1.0, 0.0]
        version = int(op[-1])
        padded = {"pad_to_max_output_size": True} if version == 4 else {}
        return raw(op, *inputs[: {2: 4, 5: 6}.get(version, 5)], **padded)

    def crops(op: str) -> Any:
        x, boxes = floats(2, 4, 4, 1), feed([[0.1, 0.2, 0.9, 0.7], [1.2, 0, 0.3, 0.9]], np.float32)
        return [raw(op, x, boxes, [1, 0], s, extrapolation_value=7) for s in ([3, 2], [1, 1])]

    ones, cube = [1] * 4, {"strides": [1, 1, 2, 1, 1], "padding": "SAME"}
    each("Conv2D DepthwiseConv2dNative", convs)
    each(
        "Conv2D",
        lambda op: tf.nn.conv2d(floats(1, 4, 4, 1), weights(2, 2, 1, 1), 1, "SAME", dilations=2),
        "_dilated",
    )
    each("Conv2DBackpropInput", transposed)
    each("Conv3D", lambda op: raw(op, floats(1, 2, 3, 2, 2), weights(2, 2, 1, 2, 1), **cube))
    each(
        "Conv3DBackpropInputV2",
        lambda op: raw(op, [1, 2, 4, 2, 1], weights(2, 3, 1, 1, 2), floats(1, 2, 2, 2, 2), **cube),
    )
    each("AvgPool AvgPool3D MaxPool MaxPool3D", pools)
    each("MaxPoolV2", lambda op: raw(op, floats(1, 3, 3, 1), [1, 2, 2, 1], ones, padding="SAME"))
    each("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", norms)
    each("LRN", lambda op: raw(op, floats(1, 1, 2, 5), depth_radius=1, alpha=0.3, beta=0.7, bias=2))
    each(
        "MatMul", lambda op: raw(op, floats(3, 2), floats(4, 3), transpose_a=True, transpose_b=True)
    )
    each("BatchMatMul", lambda op: raw(op, floats(2, 3, 2), floats(2, 3, 1), adj_x=True))
    each("BatchMatMulV2", lambda op: raw(op, floats(2, 2, 3), floats(2, 3), adj_y=True))
    each("BatchMatMulV3", lambda op: raw(op, floats(2, 1, 3), floats(3, 2), Tout=tf.float32))
    each("Einsum", lambda op: raw(op, [floats(2, 2, 3), floats(3, 2)], equation="...ab,bc->...ca"))
    each(
        "_FusedMatMul",
        lambda op: raw(op, floats(2, 3), weights(3, 2), [weights(2)], fused_ops=EPILOGUE),
    )
    each(
        "_FusedConv2D",
        lambda op: raw(
            op,
            *(floats(1, 3, 3, 1), weights(2, 2, 1, 2), [weights(2)], []),
            fused_ops=EPILOGUE,
            num_args=1,
            strides=ones,
            padding="SAME",
        ),
    )
    each("FakeQuantWithMinMaxArgs", lambda op: raw(op, floats(8), min=-1.1, max=1.5, num_bits=4))
    each("FakeQuantWithMinMaxVars", lambda op: raw(op, floats(8), 0.2, 1.5, narrow_range=True))
    each("FakeQuantWithMinMaxVarsPerChannel", lambda op: raw(op, floats(4, 2), [-1, -2], [1.3, 0]))
    each("ResizeBicubic ResizeBilinear ResizeNearestNeighbor", resizes)
    each(" ".join(f"NonMaxSuppressionV{version}" for version in range(2, 6)), suppress)
    CASES.update(CropAndResize=lambda: crops("CropAndResize"), channels_first=channels_first)


def matrices() -> None:
    each("MatrixDiag", lambda op: raw(op, floats(2, 3)))
    each("MatrixDiagV3", lambda op: raw(op, floats(2, 3), 0, -1, -1, 0.5))
    each("MatrixDiagPart", lambda op: raw(op, floats(2, 3, 4)))
    each("MatrixDiagPartV3", lambda op: raw(op, floats(2, 4, 3), 0, 0.0))
    each("MatrixSetDiag", lambda op: raw(op, floats(2, 3, 4), floats(2, 3)))
    each("MatrixSetDiagV3", lambda op: raw(op, floats(2, 4, 3), floats(2, 3), 0))
    # The large entries lie off the diagonal, so rows must be exchanged.
    crossed = 5 * np.eye(4, dtype=np.float32)[::-1]
    each("MatrixDeterminant MatrixInverse", lambda op: raw(op, floats(2, 4, 4) + crossed))


def segments() -> None:
    each(
        "SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum",
        lambda op: raw(op, floats(5, 2), feed([0, 0, 2, 3, 3])),
    )
    each(
        "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum",
        lambda op: raw(op, floats(4, 2), feed([2, -1, 0, 2]), 3),
    )


def spectra() -> None:
    def numbers(*shape: int) -> Any:
        return tf.complex(floats(*shape), floats(*shape))

    def parts(z: Any) -> Any:
        return [tf.math.real(z), tf.math.imag(z)]

    def cepstrum(op: str) -> Any:
        spectrogram = raw("AudioSpectrogram", floats(400, 1), window_size=128, stride=64)
        return raw(op, spectrogram, 8000, filterbank_channel_count=12, dct_coefficient_count=5)

    def arithmetic() -> Any:
        a, b = numbers(2, 3), numbers(2, 3)
        return parts(tf.transpose(a * b - a)[1:])

    each("Angle ComplexAbs", lambda op: raw(op, numbers(2, 3)))
    each("Conj FFT IFFT", lambda op: parts(raw(op, numbers(2, 6))))
    each("RFFT", lambda op: [parts(raw(op, floats(2, 6), [size])) for size in (5, 6)])
    each("RFFT2D", lambda op: parts(raw(op, floats(2, 3, 6), [3, 4])))
    each("IRFFT", lambda op: [raw(op, numbers(2, 4), [size]) for size in (5, 6)])
    each("AudioSpectrogram", lambda op: raw(op, floats(40, 2), window_size=12, stride=5))
    each("Mfcc", cepstrum)
    CASES.update(stft=lambda: tf.abs(tf.signal.stft(floats(2, 50), 12, 5)), complex=arithmetic)


def images() -> None:
    def patches(op: str) -> Any:
        window = {"ksizes": [1, 2, 3, 1], "strides": [1, 2, 1, 1], "rates": [1, 1, 2, 1]}
        return [raw(op, floats(1, 5, 6, 2), padding=padding, **window) for padding in PADDINGS]

    def resampled() -> Any:
        x = floats(1, 7, 4, 2)
        methods = "bilinear bicubic lanczos3 lanczos5 gaussian mitchellcubic".split()
        return [tf.image.resize(x, [3, 9], method, antialias=True) for method in methods]

    def boxes(*shape: int) -> Any:
        corners = weights(*shape, 2, low=0, high=0.7)
        return feed(np.concatenate([corners, corners + 0.5], -1))

    def combined(op: str) -> Any:
        scores = floats(2, 9, 3, low=0, high=1)
        return [
            raw(op, boxes(2, 9, 1), scores, 3, 7, 0.3, 0.4),
            raw(op, boxes(2, 9, 3), scores, 2, 20, 0.3, 0.6, pad_per_class=True, clip_boxes=False),
        ]

    def soft() -> Any:
        return raw("NonMaxSuppressionV5", boxes(9), floats(9, low=0, high=1), 6, 0.9, 0.2, 0.5)

    sizes = [([3, 2], False), ([9, 7], False), ([3, 5], True)]
    each(
        "ResizeArea", lambda op: [raw(op, floats(1, 7, 4, 2), s, align_corners=a) for s, a in sizes]
    )
    each("ExtractImagePatches", patches)
    each("CombinedNonMaxSuppression", combined)
    CASES.update(ScaleAndTranslate=resampled, soft_suppression=soft)


def random_numbers() -> None:
    """rt draws other numbers than TensorFlow, so these give only what holds of any draw."""

    def has_mean(x: Any, mean: float) -> Any:
        return tf.abs(tf.reduce_mean(tf.cast(x, tf.float32)) - mean) < 0.1

    def normal(op: str) -> Any:
        x = raw(op, [9000], dtype=tf.float32)
        return [has_mean(x, 0), has_mean(x * x, 1)]

    def uniform(op: str) -> Any:
        x = raw(op, [9000], dtype=tf.float32)
        return [has_mean(4 * x, 2), tf.reduce_all((x >= 0) & (x < 1))]

    def integers(op: str) -> Any:
        x = raw(op, [9000], -1, 3)
        return [has_mean(x, 0.5), tf.reduce_min(x), tf.reduce_max(x)]

    def classes(op: str) -> Any:
        return has_mean(raw(op, tf.math.log(feed([[1, 0, 3]], np.float32)), 9000), 1.5)

    each("RandomStandardNormal", normal)
    each("RandomUniform", uniform)
    each("RandomUniformInt", integers)
    each("Multinomial", classes)


def control() -> None:
    def function(body: Callable[..., Any], *inputs: Any) -> Any:
        return tf.function(body, autograph=False).get_concrete_function(*inputs)

    def branch(op: str) -> Any:
        x = floats(3)
        arms = {"then_branch": function(tf.exp, x), "else_branch": function(tf.abs, x)}
        return [raw(op, feed(flag), [x], Tout=[tf.float32], **arms) for flag in (True, False)]

    def loop(op: str) -> Any:
        states = [feed(0, np.int32), floats(2)]
        condition = function(lambda i, x: i < 11, *states)
        return raw(
            op, states, cond=condition, body=function(lambda i, x: (i + 1, x * 0.9), *states)
        )

    def call(op: str) -> Any:
        x = floats(2, 4)
        body = function(lambda x: [tf.math.top_k(tf.split(x, 2, 1)[1])[1]], x)
        return raw(op, [x], Tout=[tf.int32], f=body)

    def scan() -> Any:
        x = floats(10, 2, 3)
        items = tf.TensorArray(tf.float32, 10).unstack(x)
        sums = tf.TensorArray(tf.float32, items.size(), element_shape=[None, 3])

        def step(i: Any, total: Any, sums: Any) -> Any:
            total = tf.tanh(total + items.read(i))
            return i + 1, total, sums.write(i, total)

        _, total, sums = tf.while_loop(lambda i, *_: i < 10, step, (0, x[0], sums))
        return total, sums.stack()

    def nested() -> Any:
        def outer(i: Any, x: Any) -> Any:
            return i + 1, tf.while_loop(lambda j, y: j < i, lambda j, y: (j + 1, y + 1), (0, x))[1]

        return tf.while_loop(lambda i, x: i < 10, outer, (0, floats(2)))

    def learning_phase() -> Any:
        x, is_training = floats(3), v1.placeholder_with_default(False, [])
        return tf.cond(is_training, lambda: x * tf.random.uniform([3]), lambda: x + 2)

    def conditions() -> Any:
        x = floats(3)

        def inner() -> Any:
            return tf.cond(x[1] > 0, lambda: x * x, lambda: tf.ones(3))

        return [tf.cond(feed(flag), inner, lambda: x + 2) for flag in (True, False)]

    def condition_in_a_loop() -> Any:
        def step(i: Any, x: Any) -> Any:
            return i + 1, tf.cond(i % 3 < 1, lambda: x * 0.5, lambda: x + 1)

        return tf.while_loop(lambda i, _: i < 11, step, (0, floats(2)))

    def growing() -> Any:
        x, count = floats(2, 3), feed(11, np.int32)
        items = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[2, 3])

        def step(i: Any, items: Any) -> Any:
            return i + 1, items.write(i, x * tf.cast(i, tf.float32))

        _, items = tf.while_loop(lambda i, _: i < count, step, (0, items))
        return items.concat()

    def pushed(op: str) -> Any:
        items = raw("EmptyTensorList", [3], -1, element_dtype=tf.float32)
        items = raw(op, raw(op, items, floats(3)), floats(3))
        return raw("TensorListStack", items, [3], element_dtype=tf.float32)

    def controlled() -> Any:
        x = floats(3)
        with tf.control_dependencies([tf.Assert(x[0] < 9, ["too large"]), tf.no_op()]):
            return -x

    def as_dataflow(build: Callable[[], Any]) -> Any:
        v1.disable_control_flow_v2()
        results = build()
        v1.enable_control_flow_v2()
        return results

    each("If StatelessIf", branch)
    each("TensorArraySizeV3", lambda op: raw(op, *raw("TensorArrayV3", 3, dtype=tf.float32)))
    each("TensorListLength", lambda op: raw(op, raw("TensorListFromTensor", floats(3, 2), [2])))
    each("StatelessWhile While", loop)
    each("PartitionedCall StatefulPartitionedCall", call)
    CASES.update(tensor_list=scan, control_inputs=lambda: as_dataflow(controlled))
    CASES.update(tensor_array=lambda: as_dataflow(scan), nested_frames=lambda: as_dataflow(nested))
    CASES.update(learning_phase=lambda: as_dataflow(learning_phase))
    CASES.update(conditions=lambda: as_dataflow(conditions))
    CASES.update(condition_in_a_loop=lambda: as_dataflow(condition_in_a_loop))
    CASES.update(growing_list=growing, growing_array=lambda: as_dataflow(growing))
    each("TensorListPushBack", pushed)


def main() -> None:
    global rng
    v1.enable_control_flow_v2()
    for family in (elementwise, layout, indexing, layers, control):
        family()
    for family in (matrices, segments, spectra, images, random_numbers):
        family()
    with tf.Graph().as_default() as graph:
        built = {}
        for name, build in CASES.items():
            # Its own seed, so that adding a case leaves the others as they are.
            rng = np.random.default_rng(zlib.crc32(name.encode()))
            FEEDS.clear()
            with tf.name_scope(name.strip("_") + "/"):
                built[name.strip("_")] = (tf.nest.flatten(build()), dict(FEEDS))
        with v1.Session() as session:
            for name, (outputs, feeds) in built.items():
                inputs = {x.op.name: value for x, value in feeds.items()}
                results = zip(outputs, session.run(outputs, feeds), strict=True)
                named = {output.name: np.asarray(value) for output, value in results}
                record(name, "graphdef.pb", inputs, named, atol=1e-5, rtol=1e-5)
    proto = graph.as_graph_def()
    proto.ClearField("debug_info")
    (DATA / "graphdef.pb").write_bytes(proto.SerializeToString(deterministic=True))
    save("graphdef.safetensors")
    print(len(built), "cases")


if __name__ == "__main__":
    main()
