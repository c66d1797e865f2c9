"""The small models that take more than one line to build."""

from collections.abc import Callable
from typing import Any

import numpy as np
from net import Net, Values, below, boxes, distinct, normal, uniform
from onnx import TensorProto, helper


def body(name: str, **ports: tuple[int, list[int]]) -> Net:
    net = Net(name)
    net.ports = [helper.make_tensor_value_info(port, *kind) for port, kind in ports.items()]
    return net


def nms(g: Net, count: int, classes: int, keep: int, least_score: float) -> Values:
    found = g.x(f"1 B={count} 4", fill=boxes(640, 120))
    scores = g.x(f"1 {classes} B={count}", fill=lambda r, s: (distinct()(r, s) / np.prod(s)) ** 8)
    return g.NonMaxSuppression(found, scores, [keep], [0.5], [least_score])


def top_p(g: Net) -> Values:
    """Nucleus sampling: sort a vocabulary, then add up the probabilities."""
    values, order = g.TopK(
        g.x("1 V=50257", fill=lambda r, s: distinct()(r, s) / 5e3), [50257], results=2
    )
    return [g.CumSum(g.Softmax(values), np.int64(1)), order]


def scatter_rows(g: Net, rows: int, width: int, updates: int, **attributes: Any) -> Values:
    indices = g.x(f"U={updates} 1", "i8", below(rows) if attributes else distinct(rows))
    return g.ScatterND(g.x(f"{rows} {width}"), indices, g.x(f"U={updates} {width}"), **attributes)


def message_passing(g: Net) -> Values:
    """A graph network's step as PyTorch exports it: gather along edges, then scatter_add."""
    nodes = g.x("N=10000 32")
    messages = g.Gather(nodes, g.x("E=50000", "i8", below(10000)))
    targets = g.Expand(g.x("E=50000 1", "i8", below(10000)), g.Shape(messages))
    return g.ScatterElements(nodes, targets, messages, axis=0, reduction="add")


def resize(g: Net, shape: str, scale: float, dtype: str = "f4", **attributes: Any) -> Values:
    image = g.x(shape, dtype, normal if dtype == "f4" else below(256))
    return g.Resize(image, "", [1.0, 1.0] + [float(scale)] * (len(shape.split()) - 2), **attributes)


def grid_sample(g: Net, **attributes: Any) -> Values:
    return g.GridSample(
        g.x("1 32 H=128 W=128"), g.x("1 H=128 W=128 2", fill=uniform(-1, 1)), **attributes
    )


def roi_align(g: Net, sampling_ratio: int) -> Values:
    def regions(rng: np.random.Generator, shape: list[int]) -> Values:
        found = boxes(100, 20)(rng, shape)
        found[0] = [0, 0, 99, 99]  # a detector always proposes something large
        return found

    operands = g.x("1 64 100 100"), g.x("R=200 4", fill=regions), g.x("R=200", "i8", below(1))
    return g.RoiAlign(*operands, output_height=7, output_width=7, sampling_ratio=sampling_ratio)


def conv(g: Net, shape: str, *weight: int, dtype: str = "f4", **attributes: Any) -> Values:
    dilations = attributes.get("dilations", [1] * len(weight[2:]))
    pads = [d * (k // 2) for d, k in zip(dilations, weight[2:], strict=True)] * 2
    return g.Conv(g.x(shape, dtype), g.w(*weight, dtype=dtype), **{"pads": pads, **attributes})


def deform_conv(g: Net) -> Values:
    return g.DeformConv(
        g.x("1 64 H=40 W=40"), g.w(64, 64, 3, 3), g.x("1 18 H=40 W=40"), pads=[1] * 4
    )


def recurrent(
    g: Net, op: str, steps: int, batch: int, width: int, ways: int = 1, **attributes: Any
) -> Values:
    gates = {"LSTM": 4, "GRU": 3, "RNN": 1}[op] * width
    weights = [g.w(ways, gates, width, terms=2 * width) for _ in range(2)]
    direction = "bidirectional" if ways == 2 else "forward"
    x = g.x(f"T={steps} {batch} {width}")
    return getattr(g, op)(x, *weights, hidden_size=width, direction=direction, **attributes)


def scan_recurrence(g: Net) -> Values:
    step = body("step", h=(TensorProto.FLOAT, [256]), row=(TensorProto.FLOAT, [256]))
    state = step.Add(step.Mul("h", 0.9), "row")
    graph = step.graph([state, step.Identity(state)])
    return g.Scan(g.x("256"), g.x("T=4000 256"), body=graph, num_scan_inputs=1, results=2)


def loop(
    g: Net,
    state: str,
    shape: list[int],
    trips: Any,
    change: Callable[[Net, str, str], Values],
    stack: bool = False,
) -> Values:
    """`trips` times `change(step, i, state)`. With `stack`, each state is a result too."""
    step = body(
        "step", i=(TensorProto.INT64, []), go=(TensorProto.BOOL, []), s=(TensorProto.FLOAT, shape)
    )
    state_after = change(step, "i", "s")
    graph = step.graph([step.Identity("go"), state_after] + [step.Identity(state_after)] * stack)
    return g.Loop(trips, np.True_, state, body=graph, results=1 + stack)


def loop_fills_rows(g: Net) -> Values:
    """`out[i] = f(out[i])` in a loop: the state is large and each trip changes little of it."""

    def change(step: Net, i: str, state: str) -> Values:
        row = step.Tanh(step.Gather(state, step.Reshape(i, [1])))
        return step.ScatterND(state, step.Reshape(i, [1, 1]), row)

    return loop(g, g.x("500 256"), [500, 256], np.int64(500), change)


def loop_stacks(g: Net) -> Values:
    """The number of trips is only known at run time, and each gives a row."""
    trips = g.x("", "i8", lambda rng, shape: 4000)
    return loop(g, g.x("256"), [256], trips, lambda step, i, s: step.Tanh(s), stack=True)


def loop_until(g: Net) -> Values:
    """A decoder's loop: the body decides when to stop, and each trip gives a row."""
    step = body(
        "step",
        i=(TensorProto.INT64, []),
        go=(TensorProto.BOOL, []),
        s=(TensorProto.FLOAT, [1, 512]),
    )
    state = step.Tanh(step.MatMul("s", g.w(512, 512) * np.float32(0.9)))
    again = step.And(
        step.Less("i", np.int64(499)), step.Less(step.ReduceMax(state, keepdims=0), 2.0)
    )
    graph = step.graph([again, state, step.Identity(state)])
    return g.Loop("", np.True_, g.x("1 512"), body=graph, results=2)


def unrolled_assignments(g: Net) -> Values:
    """`x[i + 1] = f(x[i])` in a Python loop, as tracing writes it out."""
    x = g.x("201 1024")
    for i in range(200):
        x = g.ScatterND(x, [[i + 1]], g.Tanh(g.Slice(x, [i], [i + 1])))
    return x


def stft(g: Net, samples: int, frame: int, hop: int) -> Values:
    g.atol = 2e-2
    return g.STFT(
        g.x(f"1 T={samples} 1"), np.int64(hop), np.hanning(frame).astype("f4"), np.int64(frame)
    )


def dft(g: Net, shape: str, *axes: int) -> Values:
    g.atol, x = 0.2, g.x(shape)
    for axis in axes:
        x = g.DFT(x, "", np.int64(axis))
    return x


def attention(g: Net, heads: int, queries: int, keys: int, width: int = 64) -> Values:
    q = g.x(f"1 {heads} Q={queries} {width}")
    k, v = (g.x(f"1 {heads} K={keys} {width}") for _ in range(2))
    scores = g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), width**-0.5)
    return g.MatMul(g.Softmax(scores), v)


def attention_op(
    g: Net, heads: int, kv_heads: int, queries: int, keys: int, **attributes: Any
) -> Values:
    g.opset = 23
    q = g.x(f"1 {heads} Q={queries} 64")
    return g.Attention(q, *(g.x(f"1 {kv_heads} K={keys} 64") for _ in range(2)), **attributes)


def four_bit_product(g: Net, rows: int, size: int = 2048) -> Values:
    codes = g.rng.integers(0, 256, [size, size // 32, 16], "u1")
    scales = g.rng.uniform(0.002, 0.004, size * size // 32).astype("f4")
    x = g.x(f"M={rows} {size}")
    return g.MatMulNBits(
        x, codes, scales, K=size, N=size, bits=4, block_size=32, domain="com.microsoft"
    )


def eight_bit_weights(g: Net) -> Values:
    g.atol = 2e-2  # ONNX Runtime's optimiser rounds the row to 8 bits too
    return g.MatMul(
        g.x("M=1 2048"), g.DequantizeLinear(g.rng.integers(-99, 99, [2048, 2048], "i1"), 1e-4)
    )


def low_rank_update(g: Net) -> Values:
    """A LoRA adapter that the exporter left unmerged: W + A B is all constant."""
    weight = g.Add(g.w(2048, 2048), g.MatMul(g.w(2048, 16), g.w(16, 2048)))
    return g.MatMul(g.x("M=1 2048"), weight)


def cached_decoder(g: Net, layers: int) -> Values:
    """One step of a language model that takes and gives a key and a value cache for each layer."""
    x, caches = g.x("1 1 64"), []
    for _ in range(layers):
        q, k, v = (g.Reshape(g.MatMul(x, g.w(64, 64)), [1, 4, 1, 16]) for _ in range(3))
        k, v = (g.Concat(g.x("1 4 P=200 16"), new, axis=2) for new in (k, v))
        heads = g.MatMul(g.Softmax(g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), 0.25)), v)
        x = g.LayerNormalization(g.Add(x, g.Reshape(heads, [1, 1, 64])), np.ones(64, "f4"))
        caches += [k, v]
    return [x, *caches]


def boolean_mask(g: Net) -> Values:
    """`x[x > 2]`, as PyTorch exports it."""
    x = g.x("N=8400 80")
    return g.GatherND(x, g.Transpose(g.NonZero(g.Greater(x, 2.0))))


def two_masks(g: Net) -> Values:
    """A detector keeps the scores over a threshold, and then filters those again."""
    x = g.x("N=500000")
    for least in (0.0, 2.0):
        x = g.GatherND(x, g.Transpose(g.NonZero(g.Greater(x, least))))
    return x


def dynamic_int8_product(g: Net) -> Values:
    codes, scale, zero = g.DynamicQuantizeLinear(g.x("M=128 768"), results=3)
    sums = g.MatMulInteger(codes, g.rng.integers(-64, 64, [768, 3072], "i1"), zero)
    return g.Mul(g.Cast(sums, to=TensorProto.FLOAT), g.Mul(scale, 1e-3))


def rotary_table(g: Net) -> Values:
    angles = g.Mul(g.x("T=4096 1", fill=distinct()), (1e4 ** -np.linspace(0, 1, 64)).astype("f4"))
    return [g.Sin(angles), g.Cos(angles)]


def snake(g: Net) -> Values:
    """A vocoder's activation."""
    x, alpha = g.x("1 64 T=16000"), g.rng.uniform(0.5, 2, [1, 64, 1]).astype("f4")
    return g.Add(x, g.Div(g.Pow(g.Sin(g.Mul(x, alpha)), 2.0), alpha))


def nearest_centre(g: Net) -> Values:
    differences = g.Sub(g.x("N=2048 1 3"), g.x("1 M=512 3"))
    return g.ArgMin(g.ReduceSumSquare(differences, [2], keepdims=0), axis=1)


def group_norm(g: Net) -> Values:
    g.opset = 21
    return g.GroupNormalization(g.x("1 320 H=64 W=64"), g.w(320), g.w(320), num_groups=32)
