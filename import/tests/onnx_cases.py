"""The cases of against_onnxruntime.py, in families."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from conformance import Case
from numpy.typing import NDArray
from onnx import helper
from onnx_container_cases import optionals, random_numbers, sequences_of_tensors
from onnx_ml_cases import features, forests, linear_models
from onnx_model_builder import Input, Operand, case, floats, given, ints, weight

IMAGE = Input("N=2 4 H=5 W=6")
TOKENS = Input("N=2 S=3 8")


def older_opsets() -> Iterator[Case]:
    yield case("Softmax-11 flattens", IMAGE, axis=2)
    yield case("LogSoftmax-11 flattens", IMAGE)
    yield case("Hardmax-11 flattens", IMAGE)
    yield case("Clip-7", IMAGE, max=0.25)
    yield case("Pad-7", IMAGE, pads=[0, 0, 1, 2, 0, 0, 2, 0], mode="reflect")
    yield case("Slice-9", IMAGE, starts=[1, -3], ends=[3, 99], axes=[1, 3])
    yield case("Split-11", IMAGE, outputs="a,b", axis=1, split=[1, 3])
    yield case("TopK-9", IMAGE, outputs="values,indices", k=2, axis=1)
    yield case("ReduceL2-11", IMAGE, axes=[-1, 1], keepdims=0)
    yield case("Upsample-7", IMAGE, scales=[1.0, 1.0, 2.0, 3.0])
    yield case("Upsample-9", IMAGE, floats(1, 1, 1.5, 2), mode="linear")
    yield case("Resize-10 shrinks", IMAGE, floats(1, 1, 0.75, 0.5))
    statistics = [weight("4 5 6", low=0.5) for _ in range(4)]
    yield case("BatchNormalization-7 per element", Input("N=2 4 5 6"), *statistics, spatial=0)
    yield case("GroupNormalization-21", IMAGE, weight("4"), weight("4"), num_groups=2)


def windows() -> Iterator[Case]:
    for mode in ("nearest", "linear", "cubic"):
        for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
            title = f"Resize-18 {mode} {coordinates}"
            modes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": coordinates}
            yield case(title, IMAGE, None, floats(1, 1, 2, 0.75), **modes)
    yield case("Resize-18 by a scale that is not exact", Input("1 1 H=10"), None, floats(1, 1, 0.7))
    yield case("Resize-18 to sizes", IMAGE, None, None, ints(9, 4), axes=[2, 3], mode="linear")
    for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
        for rounding in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"):
            modes = {"nearest_mode": rounding, "coordinate_transformation_mode": coordinates}
            operands = Input("1 1 H=9 W=8"), None, None, ints(1, 1, 1, 16)
            yield case(f"Resize-18 to sizes {rounding} {coordinates}", *operands, **modes)
    modes = {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    yield case("Resize-18 long", Input("1 1 L=5001"), None, None, ints(1, 1, 10002), **modes)
    modes = {"nearest_mode": "ceil", "coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    yield case("Resize-11 keeps channels", IMAGE, floats(), floats(1, 1, 1, 2), **modes)
    same: dict[str, Any] = {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "SAME_LOWER"}
    yield case("MaxPool-12 indices", IMAGE, outputs="y,indices", storage_order=1, **same)
    yield case("LpPool-18", IMAGE, kernel_shape=[2, 3], pads=[1, 0, 0, 1], p=3)
    yield case(
        "ConvTranspose-11",
        IMAGE,
        weight("4 3 3 3"),
        strides=[2, 3],
        dilations=[2, 1],
        group=2,
        output_padding=[1, 0],
    )
    yield case(
        "GridSample-16",
        IMAGE,
        Input("N=2 3 3 2", low=-2, high=2),
        mode="bicubic",
        padding_mode="reflection",
    )
    yield case("STFT-17 from PyTorch", Input("N=2 T=40"), np.array(4), weight("8"), np.array(8))
    regions = floats(0.5, 0, 5, 4, 1, 1, 2, 2.5).reshape(2, 4)
    yield case("RoiAlign-16 adaptive", IMAGE, regions, ints(1, 0), output_height=2, output_width=2)


def sequences() -> Iterator[Case]:
    steps, lengths = Input("T=11 N=3 5"), np.array([11, 1, 3], np.int32)
    for operator, gates, outputs in (("RNN", 1, "y,h"), ("GRU", 3, "y,h"), ("LSTM", 4, "y,h,c")):
        weights = [weight(f"2 {2 * gates} 5"), weight(f"2 {2 * gates} 2"), weight(f"2 {4 * gates}")]
        state = Input("2 N=3 2")
        yield case(
            f"{operator}-14 both ways with lengths",
            steps,
            *weights,
            lengths,
            state,
            outputs=outputs,
            hidden_size=2,
            direction="bidirectional",
        )
    yield case(
        "GRU-14 reset after",
        steps,
        weight("1 6 5"),
        weight("1 6 2"),
        weight("1 12"),
        hidden_size=2,
        linear_before_reset=1,
        clip=0.5,
    )
    yield case(
        "LSTM-14 coupled",
        steps,
        weight("1 8 5"),
        weight("1 8 2"),
        hidden_size=2,
        input_forget=1,
        activations=["HardSigmoid", "Softsign", "Tanh"],
        activation_alpha=[0.3],
        activation_beta=[0.4],
    )
    for equation, left, right in (
        ("bhqd,bhkd->bhqk", "N=2 2 3 4", "N=2 2 5 4"),
        ("i...j,jjk", "2 N=3 4", "4 4 2"),
        ("ab,cd->da", "N=2 3", "4 5"),
    ):
        yield case(f"Einsum-12 {equation}", Input(left), Input(right), equation=equation)


def control_flow() -> Iterator[Case]:
    def graph(text: str) -> onnx.GraphProto:
        return onnx.parser.parse_graph(text)

    longer = graph("g () => (float[?] both) { both = Concat<axis = 0>(x1, x1) }")
    same = graph("g () => (float[?] negated) { negated = Neg(x1) }")
    for low in (0, 1):
        flag = Input("", "?", low, low + 1)
        yield case(
            f"If-16 on {low}", flag, captured=Input("N=3"), then_branch=longer, else_branch=same
        )
    grow = graph("""g (int64 i, bool go, float[?] x) => (bool again, float[?] next, float total) {
        step = Cast<to = 1>(i)  zero = Constant<value_ints = [0]>()  last = Unsqueeze(step, zero)
        next = Concat<axis = 0>(x, last)  total = ReduceSum<keepdims = 0>(next)
        bound = Constant<value_float = 70.0>()  again = Less(total, bound) }""")
    for limit in (0, 3, 10, 99):
        operands = Input("", "i8", limit, limit + 1), np.array(True), Input("N=2")
        yield case(f"Loop-16 of at most {limit}", *operands, outputs="last,totals", body=grow)
    yield case("Loop-16 ended by its body", None, None, Input("N=2"), outputs="x,totals", body=grow)
    rows = graph("""g (int64[1] i, bool[1] go) => (bool[1] again, float[?, ?] row) {
        again = Identity(go)  row = Gather(x2, i) }""")
    for limit in (3, 11):
        title, counted = f"Loop-16 of {limit} with vectors", (ints(limit), np.array([True]))
        yield case(title, *counted, captured=Input("11 N=3"), body=rows)
    add = graph(
        "g (float[2] a, float[2] x) => (float[2] b, float[2] y) { b = Add(a, x) y = Mul(b, x) }"
    )
    layout: dict[str, Any] = {
        "scan_input_axes": [1],
        "scan_input_directions": [1],
        "scan_output_axes": [-1],
    }
    yield case(
        "Scan-16 backward",
        Input("2"),
        Input("2 T=20"),
        outputs="sum,y",
        body=add,
        num_scan_inputs=1,
        **layout,
    )


def long_axes() -> Iterator[Case]:
    for length in (1, 17, 256, 5000):
        few_values = Input(f"2 N={length}", "i4", -20, 20)
        yield case(f"CumSum-14 of {length}", few_values, np.array(1), exclusive=1, reverse=1)
        yield case(
            f"TopK-11 of {length} with ties",
            few_values,
            ints(min(length, 300)),
            outputs="values,indices",
        )
    yield case("NonZero-13", Input("N=7 50", "i4", 0, 2))
    yield case("Unique-11", Input("N=300", "i8", 0, 40), outputs="y,first,inverse,counts", sorted=0)
    for reduction in ("add", "mul", "min", "max"):
        rows, updates = Input("M=300 1", "i8", -9, 9), Input("M=300 3", low=0.8, high=1.2)
        yield case(f"ScatterND-18 {reduction}", Input("N=20 3"), rows, updates, reduction=reduction)
    yield case(
        "NonMaxSuppression-11",
        Input("2 40 4", low=0),
        Input("2 3 40"),
        ints(6),
        floats(0.2),
        floats(0.5),
    )
    unlimited = ints(2**63 - 1), floats(0.2), floats(0.9)
    for count in (0, 300):
        boxes = Input(f"1 N={count} 4", low=0), Input(f"1 2 N={count}")
        yield case(f"NonMaxSuppression-11 of {count}", *boxes, *unlimited)


def fused() -> Iterator[Case]:
    yield case("Gelu-ms", TOKENS)
    yield case("QuickGelu-ms", TOKENS)
    yield case("FastGelu-ms", TOKENS, weight("8"))
    yield case("BiasGelu-ms", TOKENS, weight("8"))
    yield case(
        "FusedMatMul-ms", Input("3 N=2 4"), Input("N=2 5 4"), transBatchA=1, transB=1, alpha=0.5
    )
    yield case(
        "FusedGemm-ms",
        Input("N=2 4"),
        weight("4 3"),
        weight("3"),
        activation="LeakyRelu",
        activation_alpha=0.1,
    )
    yield case(
        "FusedConv-ms",
        IMAGE,
        weight("4 4 1 1"),
        weight("4"),
        IMAGE,
        activation="Clip",
        activation_params=[0.0, 1.0],
    )
    vectors = [weight("8") for _ in range(3)]
    yield case(
        "SkipLayerNormalization-ms", TOKENS, TOKENS, *vectors, outputs="y,,,sum", epsilon=1e-3
    )
    yield case("SkipSimplifiedLayerNormalization-ms", TOKENS, TOKENS, *vectors[:2], epsilon=1e-3)
    yield case("SimplifiedLayerNormalization-17", TOKENS, weight("8"))
    ids, mask = Input("2 3", "i4", 0, 2), np.array([[1, 1, 0], [1, 1, 1]], np.int32)
    yield case(
        "EmbedLayerNormalization-ms",
        ids,
        ids,
        *[weight("4 8")] * 3,
        *vectors[:2],
        mask,
        outputs="y,lengths",
    )
    projection, tokens = (weight("8 24"), weight("24")), Input("2 3 8")
    yield case(
        "Attention-ms with lengths", TOKENS, *projection, np.array([2, 3], np.int32), num_heads=2
    )
    yield case("Attention-ms with a mask", tokens, *projection, mask, num_heads=2)
    yield case(
        "Attention-ms with a past",
        TOKENS,
        *projection,
        None,
        Input("2 N=2 2 P=4 4"),
        outputs="y,present",
        num_heads=2,
        unidirectional=1,
    )
    yield case(
        "MultiHeadAttention-ms with a mask",
        tokens,
        tokens,
        tokens,
        weight("24"),
        mask,
        Input("1 2 3 3"),
        num_heads=2,
    )
    halves, padded = Input("2 3 8", "f2"), np.array([[0, 0, 0], [0, 1, 1]], np.int32)
    least: dict[str, Any] = {"num_heads": 2, "mask_filter_value": -3e38, "atol": 2e-3}
    yield case("MultiHeadAttention-ms in f16", halves, halves, halves, None, padded, **least)
    tables = [weight("4 8", "f2", -300, 300)] * 3 + [weight("8", "f2")] * 2
    yield case("EmbedLayerNormalization-ms in f16", ids, ids, *tables, outputs="y,n", atol=2e-3)
    large = Input("N=1 64", "f2", 40, 41), weight("64 2", "f2", 40, 41)
    yield case("Gemm-13 in range once scaled", *large, alpha=1 / 64, atol=1)
    yield case("FusedMatMul-ms in range once scaled", *large, alpha=1 / 64, atol=1)
    past = Input("N=2 2 P=4 4")
    yield case(
        "MultiHeadAttention-ms with a past",
        TOKENS,
        TOKENS,
        TOKENS,
        None,
        None,
        None,
        past,
        past,
        outputs="y,key,value",
        num_heads=2,
        unidirectional=1,
    )
    grouped: dict[str, Any] = {"num_heads": 4, "kv_num_heads": 2, "outputs": "y,key,value"}
    tables, cache = [weight("16 8"), weight("16 8")], Input("2 2 P=5 16")
    step = Input("2 1 64"), Input("2 1 32"), Input("2 1 32"), cache, cache
    for title, last, total in (("growing", [5, 3], 6), ("within its buffer", [2, 3], 4)):
        lengths = np.array(last, np.int32), np.array(total, np.int32)
        yield case(
            f"GroupQueryAttention-ms {title}", *step, *lengths, *tables, do_rotary=1, **grouped
        )
    lengths = np.array([5, 5], np.int32), np.array(6, np.int32)
    yield case(
        "GroupQueryAttention-ms packed prompt",
        Input("2 6 128"),
        *[None] * 4,
        *lengths,
        local_window_size=2,
        softcap=0.5,
        **grouped,
    )
    yield case("RotaryEmbedding-ms from an offset", TOKENS, ints(2), weight("9 2"), weight("9 2"))
    yield case(
        "RotaryEmbedding-ms partial",
        Input("2 2 3 6"),
        Input("2 3", "i8", 0, 9),
        weight("9 2"),
        weight("9 2"),
        interleaved=1,
        rotary_embedding_dim=4,
        num_heads=2,
    )


def quantized() -> Iterator[Case]:
    def codes(dims: str, scale: float, zero: int) -> list[Operand]:
        return [Input(dims, "u1", 0, 256), *grid(scale, zero)]

    def grid(scale: float, zero: int) -> list[Operand]:
        return [np.array(scale, np.float32), np.array(zero, np.uint8)]

    # Where ONNX Runtime rounds an intermediate result, a code may differ by 1.
    image, other, result = codes("N=2 3 4 4", 0.021, 120), codes("3 1 4", 0.013, 7), grid(0.033, 90)
    yield case("QLinearAdd-ms", *image, *other, *result, atol=1)
    yield case("QLinearMul-ms", *image, *other, *result, atol=1)
    yield case("QLinearSigmoid-ms", *image, *grid(1 / 256, 0), atol=1)
    yield case("QLinearLeakyRelu-ms", *image, *result, alpha=0.2, atol=1)
    yield case("QLinearSoftmax-ms", *image, *grid(1 / 256, 0), opset=13, axis=1, atol=1)
    yield case("QLinearSoftmax-ms flattens", *image, *grid(1 / 256, 0), opset=11, axis=2, atol=1)
    yield case("QLinearWhere-ms", Input("4", "?", 0, 2), *image, *other, *result, atol=1)
    yield case("QLinearConcat-ms", *result, *image, *codes("N=2 1 4 4", 0.01, 3), axis=1, atol=1)
    yield case("QLinearGlobalAveragePool-ms", *image, *result, channels_last=1, atol=1)
    yield case(
        "QLinearAveragePool-ms", *image, *result, kernel_shape=[2, 2], pads=[1, 0, 0, 1], atol=1
    )
    matrix, scales, zeros = (
        weight("8 5", "u1", 0, 256),
        weight("5", low=0.01, high=0.02),
        weight("5", "u1", 100, 150),
    )
    rows = codes("N=3 8", 0.02, 128)
    yield case(
        "QGemm-ms",
        *rows,
        matrix,
        scales,
        zeros,
        weight("5", "i4", -999, 999),
        *grid(0.1, 128),
        atol=1,
    )
    yield case(
        "QGemm-ms to floats", *rows, weight("5 8", "u1", 0, 256), scales, zeros, transB=1, alpha=0.5
    )
    yield case(
        "MatMulIntegerToFloat-ms", rows[0], matrix, rows[1], scales, rows[2], zeros, weight("5")
    )
    yield case("DynamicQuantizeMatMul-ms", TOKENS, matrix, scales, zeros, weight("5"))
    blocks = weight("5 3 8", "u1", 0, 256), weight("5 3", low=0.01, high=0.1)
    sizes: dict[str, Any] = {"K": 40, "N": 5, "block_size": 16, "bits": 4}
    yield case("MatMulNBits-ms", Input("M=2 40"), *blocks, **sizes)
    yield case(
        "MatMulNBits-ms with zero points",
        Input("M=2 40"),
        *blocks,
        weight("5 2", "u1", 0, 256),
        **sizes,
    )
    for bits in (2, 4, 8):
        wide: dict[str, Any] = {"K": 96, "N": 37, "block_size": 32, "bits": bits}
        blocks = weight(f"37 3 {4 * bits}", "u1", 0, 256), weight("37 3", low=1e-3, high=2e-3)
        yield case(f"MatMulNBits-ms of {bits} bits", Input("M=9 96"), *blocks, **wide)
        # Each side may round a row of 96 by up to 1/254, against weights of up to 0.26.
        title = f"MatMulNBits-ms of {bits} bits with rounded rows"
        yield case(title, Input("M=9 96"), *blocks, accuracy_level=4, atol=2e-2, **wide)
        table = weight(f"6 {4 * bits}", "u1", 0, 256), given([[5, -1], [0, 2]], "i8"), weight("6 2")
        lookup: dict[str, Any] = {"bits": bits, "block_size": 16}
        yield case(f"GatherBlockQuantized-ms of {bits} bits", *table, **lookup)
        zeros = weight("6 2" if bits == 8 else "6 1", "u1", 0, 256)
        yield case(f"GatherBlockQuantized-ms of {bits} bits with zeros", *table, zeros, **lookup)
    yield from narrow_weights()


def narrow(element: int, low: int, high: int, *shape: int) -> NDArray[Any]:
    """Numbers from `low` to `high` in a type of ONNX that NumPy lacks."""
    numbers = np.random.RandomState(element).randint(low, high + 1, shape)
    return numbers.astype(np.float32).astype(helper.tensor_dtype_to_np_dtype(element))


def narrow_weights() -> Iterator[Case]:
    types = onnx.TensorProto
    for name, element, low, high in (("int4", types.INT4, -8, 7), ("uint4", types.UINT4, 0, 15)):
        codes, zeros = narrow(element, low, high, 7, 5), narrow(element, low, high, 3, 5)
        title = f"DequantizeLinear-21 of {name}"
        yield case(f"{title} in blocks", codes, Input("3 5"), zeros, axis=0, block_size=3)
        yield case(f"{title} by column", codes, Input("5"), zeros[0])
        yield case(f"{title} by row", codes, Input("7"), axis=0)
        yield case(f"{title} in one line", codes[0], Input(""))
        table = narrow(element, low, high, 6, 40), given([5, -1], "i8"), weight("6 3")
        yield case(f"GatherBlockQuantized-ms of {name}", *table, block_size=16)
    for name in ("E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ"):
        dtype = helper.tensor_dtype_to_np_dtype(getattr(types, f"FLOAT8{name}"))
        every_code = np.arange(256, dtype=np.uint8).reshape(16, 16).view(dtype)
        yield case(f"DequantizeLinear-21 of {name}", every_code, given(0.5), atol=0)


def unusual_values() -> Iterator[Case]:
    holes = np.random.RandomState(0).uniform(-1, 1, (1, 2, 6, 6))
    holes[0, 0, 0, :2], holes[0, 1, 5, 5] = np.nan, np.inf
    grid = Input("1 7 7 2", low=-1.8, high=1.8)
    for mode in ("nearest", "linear", "cubic"):
        yield case(f"GridSample-20 {mode} beside holes", given(holes), grid, mode=mode)
    regions = floats(1, 1, 3, 3, 0, 1, 4, 4).reshape(2, 4)
    yield case("RoiAlign-16 beside holes", given(holes), regions, ints(0, 0))
    yield case("AveragePool-19 beside holes", given(holes), kernel_shape=[2, 2], pads=[1] * 4)
    yield case("Trilu-14 hides holes", given(holes), upper=0)
    yield case("PRelu-16 of infinities", given([np.inf, -np.inf, 1]), floats(0.5))
    yield case("ThresholdedRelu-10 of infinities", given([np.inf, -np.inf, 2]))
    yield case("Shrink-9 of infinities", given([np.inf, -np.inf, 0.1]))
    yield case("Clip-13 without a maximum", given([np.inf, -np.inf]), np.array(0, np.float32))
    yield case("Pow-15 by a wide integer", given([-1, -1]), given([2**24 + 1, 2**40], "i8"))
    yield case("ReduceL2-13 of integers", given([30000, 40000], "i4"))
    yield case("LayerNormalization-17 of equal values", given([[777.7] * 77]), weight("77"))
    huge = ints(2**62)
    yield case("Slice-13 by a huge step", Input("N=5"), ints(1), huge, ints(0), huge)
    rows = Input("M=300 3", "i8", -9, 9), Input("M=300 3")
    yield case("ScatterElements-18 with repeats", Input("N=20 3"), *rows)
    halves = Input("N=2 64", "f2", 300, 310)
    yield case("ReduceL2-18 in f16", halves, ints(1), atol=2)
    yield case("LpNormalization-22 in f16", halves, atol=1e-3)
    yield case("ReduceLogSumExp-18 in f16", halves, ints(1), atol=0.25)


def unusual_attention() -> Iterator[Case]:
    causal: dict[str, Any] = {"num_heads": 2, "unidirectional": 1}
    for queries, keys in ((2, 5), (5, 2), (1, 4)):
        operands = Input(f"2 Q={queries} 8"), Input(f"2 K={keys} 8"), Input(f"2 K={keys} 8")
        yield case(f"MultiHeadAttention-ms of {queries} on {keys}", *operands, **causal)
    tokens, padded = Input("2 3 8"), np.array([[0, 0, 1], [0, 1, 1]], np.int32)
    for value in (-10000.0, float(np.finfo("f4").min)):
        masked = tokens, tokens, tokens, None, padded
        title = f"MultiHeadAttention-ms padded with {value}"
        yield case(title, *masked, mask_filter_value=value, atol=2e-3, **causal)
    cache = np.random.RandomState(0).uniform(-1, 1, (2, 2, 5, 4))
    cache[0, :, 3:] = np.nan
    cached = Input("2 2 3 4"), given(cache), Input("2 2 5 4"), None, None, None, ints(3, 5)
    yield case("Attention-24 with garbage in its cache", *cached, is_causal=1)
    grouped: dict[str, Any] = {"num_heads": 4, "kv_num_heads": 2, "outputs": "y,key,value"}
    prompt = Input("1 3 64"), Input("1 3 32"), Input("1 3 32"), None, None
    lengths, tables = (np.array([2], np.int32), np.array(3, np.int32)), [weight("16 8")] * 2
    positions = given([[4, 9, 1]], "i8")
    title = "GroupQueryAttention-ms prompt with positions"
    yield case(title, *prompt, *lengths, *tables, positions, do_rotary=1, **grouped)


def optimised() -> Iterator[Case]:
    """What ONNX Runtime's optimisers and quantisers write, and other rare operators."""
    yield case("CDist-ms", Input("N=3 4"), Input("5 4"), metric="euclidean")
    yield case("ExpandDims-ms", TOKENS, np.array(-2, np.int32))
    yield case("Inverse-ms", given([[[0, 2, 1], [3, 1, 0], [1, 0, 4]]]))
    yield case("Det-11", Input("N=2 5 5"))
    yield case("TransposeMatMul-ms", TOKENS, weight("5 8"), transB=1, alpha=0.5)
    window: dict[str, Any] = {"kernel_shape": [2, 3], "strides": [2, 1], "pads": [1, 0, 0, 1]}
    yield case("NhwcMaxPool-ms", Input("N=2 5 6 4", "u1", 0, 256), **window)
    yield case(
        "MatMulInteger16-ms", Input("N=2 8", "i2", -999, 999), weight("8 3", "i2", -999, 999)
    )
    for kind in 0, 1:
        packed = weight("64", "u1", 0, 256), weight("8", low=0.1)
        yield case(
            f"MatMulBnb4-ms {kind}",
            Input("M=3 32"),
            *packed,
            K=32,
            N=4,
            block_size=16,
            quant_type=kind,
        )
    scale, zero = np.array(0.01, "f4"), np.array(128, "u1")
    operands = Input("N=2 S=3 8", "u1", 0, 256), weight("8 24", "u1", 0, 256), weight("24")
    yield case("QAttention-ms", *operands, scale, scale, None, zero, zero, num_heads=2)
    regions = given([[0, 0, 1, 8, 7], [1, 3, 3, 4, 12]])
    yield case("MaxRoiPool-7", IMAGE, regions, pooled_shape=[2, 3], spatial_scale=0.5)
    integers = Input("1 1 H=3 W=4", "i4", -99, 99)
    yield case("Resize-18 of integers", integers, None, floats(1, 1, 2, 1.5), mode="linear")
    yield case("ImageScaler-7", IMAGE, scale=0.5, bias=[1.0, 2.0, 3.0, 4.0])
    yield case("Crop-7", IMAGE, border=[1, 0, 2, 1])
    for name in "Affine", "ParametricSoftplus", "ScaledTanh":
        yield case(f"{name}-7", IMAGE, alpha=0.7, beta=1.5)


def errors() -> Iterator[Case]:
    matrix = Input("N=4 3")
    for index in (-5, 4):
        yield case(f"Gather-13 at {index}", matrix, given([index], "i8"), stops=True)
        one = given([[index]], "i8")
        yield case(f"GatherElements-13 at {index}", matrix, one, stops=True)
        yield case(f"GatherND-13 at {index}", matrix, one, stops=True)
        yield case(f"ScatterND-18 at {index}", matrix, one, Input("1 3"), stops=True)
    pair = given([[0, 3]], "i8")
    yield case("GatherND-13 past the second axis", matrix, pair, stops=True)
    yield case("ScatterND-18 past the second axis", matrix, pair, Input("1"), stops=True)
    yield case("ScatterElements-18 past its axis", matrix, pair, Input("1 2"), axis=1, stops=True)
    yield case("TopK-11 of too many", matrix, given([4], "i8"), outputs="y,at", stops=True)
    yield case("Reshape-21 to another size", matrix, given([5, 2], "i8"), stops=True)
    yield case("Expand-13 of a wide axis", matrix, given([4, 2], "i8"), stops=True)
    yield case("Range-11 without a step", *(given(x, "i8") for x in (1, 5, 0)), stops=True)
    yield case("Split-18 past its axis", matrix, given([2, 3], "i8"), outputs="a,b", stops=True)


FAMILIES = (
    older_opsets,
    windows,
    sequences,
    control_flow,
    long_axes,
    fused,
    quantized,
    unusual_values,
    unusual_attention,
    errors,
    optimised,
    sequences_of_tensors,
    optionals,
    random_numbers,
    features,
    linear_models,
    forests,
)
