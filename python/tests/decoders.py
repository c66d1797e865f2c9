"""Small models that carry a state, built as their exporters build them."""

from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray
from onnx import numpy_helper

STATE = {"present.*": "past.*"}
HEADER = '<ir_version: 11, opset_import: ["" : 24, "com.microsoft" : 1]>'


def build(text: str, **weights: tuple[int, ...]) -> bytes:
    """The model in `text`, with random `weights` of these shapes. In a name, `__` is a dot."""
    model = onnx.parser.parse_model(HEADER + text)
    for port in (*model.graph.input, *model.graph.output):
        port.name = port.name.replace("__", ".")
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [name.replace("__", ".") for name in names]
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        values = random.uniform(-0.3, 0.3, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    serialized: bytes = model.SerializeToString()
    return serialized


def fused() -> bytes:
    """As ONNX Runtime GenAI exports a layer. Even the size of a head is left open."""
    text = """
    main (int64[B, S] ids, int64[B, T] mask,
          float[B, 2, P, D] past__key, float[B, 2, P, D] past__value)
        => (float[B, S, 64] y, float[B, 2, T, D] present__key, float[B, 2, T, D] present__value)
        <int64 one = {1}, int64[1] axis = {1}> {
        x = Gather(table, ids)
        packed = MatMul(x, projection)
        count = ReduceSum(mask, axis)
        last = Sub(count, one)
        last32 = Cast<to = 6>(last)
        sizes = Shape(mask)
        total = Gather(sizes, one)
        total32 = Cast<to = 6>(total)
        y, present__key, present__value = com.microsoft.GroupQueryAttention
            <num_heads = 4, kv_num_heads = 2, do_rotary = 1>
            (packed, , , past__key, past__value, last32, total32, cos, sin)
    }"""
    return build(text, table=(50, 8), projection=(8, 128), cos=(300, 8), sin=(300, 8))


def concatenating() -> bytes:
    """As PyTorch exports a decoder, which also attends to an encoder's keys and passes them on."""
    text = """
    main (float[B, 2, S, 8] x, float[B, 2, P, 8] past__key, float[B, 2, P, 8] past__value,
          float[B, 2, E, 8] past__encoder)
        => (float[B, 2, S, 8] y, float[B, 2, T, 8] present__key, float[B, 2, T, 8] present__value,
            float[B, 2, E, 8] present__encoder) {
        key = MatMul(x, to_key)
        value = MatMul(x, to_value)
        present__key = Concat<axis = 2>(past__key, key)
        present__value = Concat<axis = -2>(past__value, value)
        columns = Transpose<perm = [0, 1, 3, 2]>(present__key)
        scores = MatMul(x, columns)
        weights = Softmax(scores)
        own = MatMul(weights, present__value)
        encoder_columns = Transpose<perm = [0, 1, 3, 2]>(past__encoder)
        cross_scores = MatMul(own, encoder_columns)
        cross_weights = Softmax(cross_scores)
        y = MatMul(cross_weights, past__encoder)
        present__encoder = Identity(past__encoder)
    }"""
    return build(text, to_key=(8, 8), to_value=(8, 8))


def fixed_size() -> bytes:
    """A cache of 70 rows, into which each sequence writes at its own position."""
    text = """
    main (float[2, 2, S, 8] x, int64[2] start, bool[2, 1, S, 70] visible,
          float[2, 2, 70, 8] past__key, float[2, 2, 70, 8] past__value)
        => (float[2, 2, S, 8] y, float[2, 2, 70, 8] present__key,
            float[2, 2, 70, 8] present__value) {
        key = MatMul(x, to_key)
        value = MatMul(x, to_value)
        present__key = TensorScatter(past__key, key, start)
        present__value = TensorScatter(past__value, value, start)
        y = Attention(x, present__key, present__value, visible)
    }"""
    return build(text, to_key=(8, 8), to_value=(8, 8))


def half_precision() -> bytes:
    text = """
    main (float16[1, 2, S, 8] x, float16[1, 2, P, 8] past__key, float16[1, 2, P, 8] past__value)
        => (float16[1, 2, S, 8] y, float16[1, 2, T, 8] present__key,
            float16[1, 2, T, 8] present__value) {
        key = Neg(x)
        value = Relu(x)
        y, present__key, present__value = Attention(x, key, value, , past__key, past__value)
    }"""
    return build(text)


def recurrent() -> bytes:
    text = """
    main (float[S, B, 3] x, float[1, B, 5] past__h, float[1, B, 5] past__c)
        => (float[S, 1, B, 5] y, float[1, B, 5] present__h, float[1, B, 5] present__c) {
        y, present__h, present__c = LSTM<hidden_size = 5>(x, w, r, , , past__h, past__c)
    }"""
    return build(text, w=(1, 20, 3), r=(1, 20, 5))


def tokens(start: int, end: int, batch: int = 1) -> dict[str, NDArray[Any]]:
    """The inputs of `fused` for these positions of one fixed text."""
    ids = (np.arange(start, end) * 7 + np.arange(batch)[:, None]) % 50
    return {"ids": ids, "mask": np.ones((batch, end), np.int64)}
