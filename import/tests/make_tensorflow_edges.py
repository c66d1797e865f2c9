"""Writes data/tensorflow_edges.safetensors: frozen graphs and Keras models on which a reading that
looks as good gives another answer, and those on which TensorFlow stops with an error.
opt-tool/tests/model_cases.rs replays them. Needs tensorflow, keras and tf_keras.

    python make_tensorflow_edges.py
"""

import io
import os
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from case_files import record, save
from keras import layers, ops

v1, raw = tf.compat.v1, tf.raw_ops
rng = np.random.default_rng(0)


def floats(*shape: int) -> np.ndarray:
    return rng.uniform(-2, 2, shape).astype(np.float32)


def f32(values: Any) -> np.ndarray:
    return np.asarray(values, np.float32)


def i32(values: Any) -> np.ndarray:
    return np.asarray(values, np.int32)


def graph(
    label: str, build: Callable[..., Any], *inputs: Any, stops: bool = False, atol: float = 1e-5
) -> None:
    """A frozen graph of one output, which `build` makes from a placeholder for each input."""
    named = {f"x{number}": np.asarray(values) for number, values in enumerate(inputs)}
    with tf.Graph().as_default() as frozen:
        feeds = {v1.placeholder(x.dtype, x.shape, name): x for name, x in named.items()}
        output = tf.identity(build(*feeds), "y")
        with v1.Session() as session:
            try:
                outputs = [np.asarray(session.run(output, feeds))]
            except tf.errors.OpError:
                outputs = None
    assert stops == (outputs is None), f"TensorFlow does otherwise on {label}"
    proto = v1.graph_util.extract_sub_graph(frozen.as_graph_def(), ["y"])
    proto.ClearField("debug_info")
    record(label, {"model.pb": proto.SerializeToString(deterministic=True)}, named, outputs, atol)


def checks() -> None:
    def asserted(x: Any) -> Any:
        with tf.control_dependencies([tf.Assert(x[0] < 9, ["too large", x[0]])]):
            return -x

    def in_a_function(x: Any) -> Any:
        return tf.function(asserted, autograph=False)(x)

    def in_a_loop(x: Any) -> Any:
        return tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, -2 * asserted(x)), (0, x))[1]

    def in_a_branch(x: Any) -> Any:
        return tf.cond(x[1] > 0, lambda: asserted(x), lambda: x + 1)

    for switch in v1.disable_control_flow_v2, v1.enable_control_flow_v2:
        switch()
        style = "functions" if v1.control_flow_v2_enabled() else "dataflow"
        for build in asserted, in_a_function, in_a_loop, in_a_branch:
            graph(f"Assert.{build.__name__}.{style}.holds", build, f32([1, 1]))
            graph(f"Assert.{build.__name__}.{style}.fails", build, f32([10, 1]), stops=True)
        graph(f"Assert.not_reached.{style}", in_a_branch, f32([10, -1]))

    graph("CheckNumerics", lambda x: tf.debugging.check_numerics(x, "x"), f32([np.inf]), stops=True)

    def ensured(x: Any, shape: Any) -> Any:
        return tf.ensure_shape(tf.reshape(x, shape), [2, None])

    graph("EnsureShape.holds", ensured, floats(6), i32([2, 3]))
    graph("EnsureShape.fails", ensured, floats(6), i32([3, 2]), stops=True)
    for op in raw.Div, raw.FloorDiv, raw.FloorMod, raw.TruncateDiv, raw.TruncateMod, raw.Mod:
        divide = lambda x, y, op=op: op(x=x, y=y)  # noqa: E731
        graph(f"{op.__name__}.by_zero", divide, i32([4, 5]), i32([2, 0]), stops=True)
    graph("Pow.negative", tf.pow, i32([2, 3]), i32([1, -1]), stops=True)


def ranges() -> None:
    x = floats(4, 3)
    for label, begin, size in ("past", 3, 2), ("before", -1, 1), ("negative_size", 1, -2):
        graph(f"Slice.{label}", tf.slice, x, i32([begin, 0]), i32([size, 3]), stops=True)
    graph("Slice.to_the_end", tf.slice, x, i32([4, 1]), i32([0, -1]))
    for index in -1, 4:
        graph(f"GatherV2.at_{index}", tf.gather, x, i32([0, index]), stops=True)
        graph(f"GatherNd.at_{index}", tf.gather_nd, x, i32([[index, 0]]), stops=True)
        update = tf.tensor_scatter_nd_update
        graph(f"TensorScatterUpdate.at_{index}", update, x, i32([[index]]), x[:1], stops=True)
    graph("TensorScatterUpdate.repeated", update, x, i32([[2], [0], [2]]), floats(3, 3))
    for index in -5, 4:
        graph(f"StridedSlice.at_{index}", lambda x, i: x[i], x, i32(index), stops=True)
    graph("BroadcastTo.narrower", tf.broadcast_to, x, i32([4, 1]), stops=True)
    graph("Pad.negative", tf.pad, x, i32([[0, -1], [0, 0]]), stops=True)
    mirror = lambda x, pads: tf.pad(x, pads, "REFLECT")  # noqa: E731
    graph("MirrorPad.too_far", mirror, x, i32([[0, 0], [3, 0]]), stops=True)
    graph("Range.backwards", tf.range, i32(5), i32(1), i32(1), stops=True)
    graph("Range.no_step", tf.range, i32(1), i32(5), i32(0), stops=True)
    graph("Tile.negative", tf.tile, x, i32([1, -1]), stops=True)
    graph("TopKV2.too_many", lambda x, k: tf.math.top_k(x, k)[0], x, i32(4), stops=True)
    graph("Split.uneven", lambda x, s: tf.split(tf.reshape(x, s), 3)[0], x, i32([4, 3]), stops=True)
    graph("Squeeze.wide", lambda x, s: tf.squeeze(tf.reshape(x, s), 0), x, i32([4, 3]), stops=True)
    graph("Erfc.tail", tf.math.erfc, f32([3, 5, 8, -4]), atol=0)


def lists() -> None:
    def ragged(x: Any) -> Any:
        items = tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, x[:1]).write(1, x)
        return tf.concat([items.read(0), items.read(1)], 0)

    def read_at(x: Any, index: Any) -> Any:
        return tf.TensorArray(tf.float32, 3).unstack(x).read(index)

    def running_sums(x: Any) -> Any:
        return tf.scan(lambda total, row: total + row, x)

    for switch in v1.disable_control_flow_v2, v1.enable_control_flow_v2:
        switch()
        style = "TensorList" if v1.control_flow_v2_enabled() else "TensorArray"
        graph(f"{style}.ragged", ragged, floats(3))
        graph(f"{style}.scan", running_sums, floats(5, 2))
        graph(f"{style}.past_the_end", read_at, floats(3, 2), i32(3), stops=True)


def network(label: str, build: Callable[..., Any], *inputs: np.ndarray) -> None:
    """A Keras 3 model, whose outputs `build` makes from a symbol for each input."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    named = {f"x{number}": values for number, values in enumerate(inputs)}
    symbols = [keras.Input(x.shape[1:], dtype=x.dtype.name, name=name) for name, x in named.items()]
    model = keras.Model(symbols, build(*symbols))
    outputs = [np.asarray(y) for y in tf.nest.flatten(model([tf.constant(x) for x in inputs]))]
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.keras")
        record(label, {"model.keras": deflated(Path(folder, "model.keras"))}, named, outputs, 1e-5)


def deflated(path: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(packed, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def masks() -> None:
    tokens = i32([[3, 1, 0, 0], [2, 4, 4, 0]])

    def embedded(x: Any) -> Any:
        return layers.Embedding(5, 4, mask_zero=True, embeddings_initializer="he_normal")(x)

    def encoder(x: Any) -> Any:
        x = embedded(x)
        for _ in range(2):
            x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 2)(x, x))
            x = layers.LayerNormalization()(layers.Add()([x, layers.Dense(4, "relu")(x)]))
        return layers.GlobalAveragePooling1D()(x)

    def normed_first(x: Any) -> Any:
        x = embedded(x)
        normed = layers.LayerNormalization()(x)
        x = layers.Add()([x, layers.MultiHeadAttention(2, 2)(normed, normed)])
        return layers.GlobalAveragePooling1D()(x)

    def other_readers(x: Any) -> Any:
        x = embedded(x)
        shallow, deep = layers.GRU(2)(x), layers.Dense(2)(layers.Dense(2)(layers.GRU(2)(x)))
        return [shallow, layers.Dense(2)(layers.MultiHeadAttention(1, 2)(x, x)), deep]

    def crossed(x: Any, y: Any) -> Any:
        x, y = embedded(x), embedded(y)
        mixed = layers.GroupQueryAttention(2, 2, 1)(x, y)
        return layers.GlobalAveragePooling1D()(layers.Add()([mixed, x, y]))

    for build in encoder, normed_first, other_readers:
        network(f"masks.{build.__name__}", build, tokens)
    network("masks.crossed", crossed, tokens, tokens[::-1].copy())


def element_types() -> None:
    names = "bool uint8 int8 uint16 int16 uint32 int32 int64 float32".split()
    inputs = [np.array([[0, 3, 100, 127]]).astype(name) for name in names]

    def pairs(*symbols: Any) -> Any:
        numbers = symbols[1:]
        return [a + b for at, a in enumerate(symbols) for b in numbers[at:]]

    def alone(*symbols: Any) -> Any:
        steps: list[Callable[[Any], Any]] = [
            *(lambda x: x * 2.5, lambda x: x + 2, lambda x: x / 4, lambda x: x > 2.5),
            *(lambda x: ops.sum(x, 1), lambda x: ops.mean(x, 1), ops.sqrt, ops.square),
            *(ops.logical_not, lambda x: ops.logical_and(x, x * 2), lambda x: ops.maximum(x, 4.5)),
        ]
        return [step(x) for x in symbols for step in steps]

    network("types.pairs", pairs, *inputs)
    network("types.alone", alone, inputs[1], inputs[2], inputs[6])


def options() -> None:
    def normalized(x: Any) -> Any:
        mean, variance = [1.0, -2.0, 0.5], [4.0, 0.25, 1.0]
        return [layers.Normalization(axis, mean=mean, variance=variance)(x) for axis in (1, 2)]

    network("Normalization.axes", normalized, floats(2, 3, 3, 3))

    class Attention(tf_keras.layers.Layer):
        def call(self, inputs: Any) -> Any:
            return inputs[0] - inputs[1]

    x = tf_keras.Input((2, 3), name="x0")
    with tempfile.TemporaryDirectory() as folder:
        tf_keras.Model(x, Attention()([x, x])).save(f"{folder}/model.h5")
        own = {"model.h5": Path(folder, "model.h5").read_bytes()}
    record("own_layer_with_a_known_name", own, {"x0": floats(1, 2, 3)}, None, 0)


if __name__ == "__main__":
    for family in masks, element_types, options, checks, ranges, lists:
        family()
    save("tensorflow_edges.safetensors")
