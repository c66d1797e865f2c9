"""Weights that keep their stored width, and products in bf16."""

import re
from typing import Any

import numpy as np
import onnx
import onnx.parser
import pytest
import rtir
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

RANDOM = np.random.default_rng(0)
HEADER = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>'
SIZES = {"i8": 1, "bf16": 2, "f16": 2, "f32": 4, "i32": 4, "i64": 8}


def build(text: str, **weights: NDArray[Any]) -> onnx.ModelProto:
    model = onnx.parser.parse_model(HEADER + text)
    model.graph.initializer.extend(
        numpy_helper.from_array(it, name) for name, it in weights.items()
    )
    return model


def stored_bytes(module: rtir.Module) -> int:
    weights = re.findall(r"memref\.global .*: memref<(\d+)x(\w+)>", str(module.lower("vector")))
    return sum(int(count) * SIZES[element] for count, element in weights)


def check(model: onnx.ModelProto, inputs: dict[str, Any], most_bytes: float) -> None:
    module = rtir.load(model.SerializeToString())
    expected: Any = ReferenceEvaluator(model).run(None, inputs)
    np.testing.assert_allclose(module.compile()(inputs)[0], expected[0], rtol=1e-4, atol=1e-3)
    assert stored_bytes(module) <= most_bytes


@pytest.mark.parametrize(
    ("element", "bytes_each"), [("INT4", 0.5), ("INT8", 1), ("FLOAT8E4M3FN", 1)]
)
@pytest.mark.parametrize(
    ("attributes", "blocks"), [("axis = 0, block_size = 64", 8), ("axis = 1", 0)]
)
def test_dequantised_weights_stay_narrow(
    element: str, bytes_each: float, attributes: str, blocks: int
) -> None:
    dtype = helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, element))
    codes = RANDOM.integers(-8, 8, (512, 768)).astype(np.float32).astype(dtype)
    scales = RANDOM.random((blocks, 768) if blocks else 768, np.float32)
    text = f"""main (float[M, 512] x) => (float[M, 768] y) {{
        w = DequantizeLinear<{attributes}>(codes, scales)
        y = MatMul(x, w)
    }}"""
    inputs = {"x": RANDOM.random((11, 512), np.float32) - 0.5}
    check(
        build(text, codes=codes, scales=scales),
        inputs,
        1.1 * (codes.size * bytes_each + scales.nbytes),
    )


@pytest.mark.parametrize("fits_bf16", [False, True])
@pytest.mark.parametrize(
    ("table", "head", "shape"), [("w", "t", (3001, 256)), ("t", "w", (256, 3001))]
)
def test_tied_embeddings_are_stored_once(
    table: str, head: str, shape: tuple[int, int], fits_bf16: bool
) -> None:
    w = RANDOM.integers(-99, 99, shape) / 128 if fits_bf16 else RANDOM.uniform(-1, 1, shape)
    text = f"""main (int64[S] ids) => (float[S, 3001] y) {{
        t = Transpose(w)
        x = Gather({table}, ids)
        y = MatMul(x, {head})
    }}"""
    inputs = {"ids": np.array([3000, 0, -2, 1234])}
    check(build(text, w=w.astype(np.float32)), inputs, 1.1 * w.size * (2 if fits_bf16 else 4))


def test_tied_embeddings_of_four_bits_are_stored_once() -> None:
    codes = RANDOM.integers(0, 256, (9001, 8, 16), np.uint8)
    scales = RANDOM.random((9001, 8), np.float32) / 8
    text = """main (int64[S] ids) => (float[S, 9001] y) <int64[2] shape = {9001, 128}> {
        table = Reshape(codes, shape)
        x = com.microsoft.GatherBlockQuantized<block_size = 32>(table, ids, scales)
        y = com.microsoft.MatMulNBits<K = 256, N = 9001, block_size = 32>(x, codes, scales)
    }"""
    module = rtir.load(build(text, codes=codes, scales=scales).SerializeToString())
    nibbles = np.stack([codes & 15, codes >> 4], -1).reshape(9001, 8, 32)
    table = ((nibbles - 8.0) * scales[..., None]).reshape(9001, 256)
    ids = np.array([9000, 0, 4321])
    np.testing.assert_allclose(module.compile()(ids)[0], table[ids] @ table.T, rtol=1e-4, atol=1e-4)
    assert stored_bytes(module) <= 1.1 * (codes.nbytes + 2 * scales.nbytes)


def test_bf16_is_used_only_when_asked_for() -> None:
    text = """main (float[1, 5, 9, 9] x) => (float[1, 20, 9, 33] y) {
        features = Conv<pads = [1, 1, 1, 1]>(x, filters)
        wider = MatMul(features, first)
        y = MatMul(wider, second)
    }"""
    shapes = {"filters": (20, 5, 3, 3), "first": (9, 47), "second": (47, 33)}
    weights = {name: RANDOM.uniform(-1, 1, it).astype(np.float32) for name, it in shapes.items()}
    model, x = build(text, **weights).SerializeToString(), RANDOM.random((1, 5, 9, 9), np.float32)
    exact = rtir.load(model).interpret(x)[0]

    assert "vdpbf16ps" not in rtir.load(model, target="znver4").assembly()
    rounded = rtir.load(model, target="znver4", precision="bf16")
    assert "vdpbf16ps" in rounded.assembly()
    # The interpreter runs the code for that target on any CPU.
    results = [
        rounded.lower("vector").interpret(x),
        rtir.load(model, precision="bf16").compile()(x),
    ]
    for (y,) in results:
        assert abs(y - exact).max() < 0.01 * abs(exact).max()
    assert abs(results[0][0] - exact).max() > 1e-4 * abs(exact).max()


def test_a_model_in_bf16_gets_the_same_kernels() -> None:
    text = """func.func @main(%x: tensor<9x64xf32>, %w: tensor<64x64xf32>) -> tensor<9x64xf32> {
      %rows = graph.cast %x {to = bf16} : tensor<9x64xbf16>
      %weights = graph.cast %w {to = bf16} : tensor<64x64xbf16>
      %hidden = graph.matmul %rows, %weights : tensor<9x64xbf16>
      %y = graph.matmul %hidden, %weights : tensor<9x64xbf16>
      %wide = graph.cast %y {to = f32} : tensor<9x64xf32>
      return %wide : tensor<9x64xf32>
    }"""
    module = rtir.parse(text, target="znver4")
    assert "vdpbf16ps" in module.assembly()
    x, w = RANDOM.random((9, 64), np.float32), RANDOM.random((64, 64), np.float32)
    np.testing.assert_allclose(module.lower("vector").interpret(x, w)[0], x @ w @ w, rtol=2**-7)


GGUF = {"q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24), "q8_0": (32, 34)}
GGUF |= {"q8_1": (32, 36), "iq4_nl": (32, 18), "mxfp4": (32, 17), "tq2_0": (256, 66)}
GGUF |= {"q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144), "q5_k": (256, 176)}
GGUF |= {"q6_k": (256, 210), "q8_k": (256, 292), "iq4_xs": (256, 136)}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", GGUF)
def test_gguf_blocks_decode_as_the_standard_says(name: str) -> None:
    elements, size = GGUF[name]
    text = f"""<ir_version: 10, opset_import: ["" : 29]> main () => (float[40, {2 * elements}] y) {{
        y = DequantizePacked<format = "gguf:{name}", shape = [40, {2 * elements}]>(x)
    }}"""
    model = onnx.parser.parse_model(text)
    data = RANDOM.integers(0, 256, 80 * size, np.uint8)
    model.graph.initializer.append(numpy_helper.from_array(data, "x"))
    expected: Any = ReferenceEvaluator(model).run(None, {})
    np.testing.assert_array_equal(rtir.load(model.SerializeToString()).compile()()[0], expected[0])
