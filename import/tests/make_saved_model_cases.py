"""Writes data/saved_model.safetensors: small SavedModels, with what TensorFlow computes for them.
opt-tool/tests/model_cases.rs replays them. Needs tensorflow and keras.

    python make_saved_model_cases.py
"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import keras
import numpy as np
import tensorflow as tf
from case_files import record, save
from tensorflow.core.protobuf import saved_model_pb2

v1 = tf.compat.v1
rng = np.random.default_rng(0)


def floats(*shape: int) -> np.ndarray:
    return rng.uniform(-2, 2, shape).astype(np.float32)


def case(
    label: str,
    export: Callable[[str], Any],
    inputs: dict[str, np.ndarray],
    signature: str | None = None,
    steps: int = 1,
) -> None:
    """Records what the model that `export` writes gives in the last of `steps` calls."""
    with tempfile.TemporaryDirectory() as folder:
        export(folder)
        model = tf.saved_model.load(folder)
        for _ in range(steps):
            outputs = model.signatures[signature or "serving_default"](**inputs)
        files = {"saved_model.pb": without_traces(Path(folder, "saved_model.pb").read_bytes())}
        for path in sorted(Path(folder).glob("variables/*")):
            files[f"variables/{path.name}"] = path.read_bytes()
    flags = (f"--steps={steps}", *([f"--signature={signature}"] if signature else []))
    record(
        label, files, inputs, [outputs[name].numpy() for name in sorted(outputs)], 1e-5, None, flags
    )


def without_traces(contents: bytes) -> bytes:
    """Stack traces name files of the machine that wrote them."""
    model = saved_model_pb2.SavedModel.FromString(contents)
    for graph in model.meta_graphs:
        graph.graph_def.ClearField("debug_info")
    return bytes(model.SerializeToString(deterministic=True))


def networks() -> None:
    keras.utils.set_random_seed(0)
    x = keras.Input((6, 3), name="x")
    y = keras.layers.BatchNormalization()(keras.layers.Conv1D(4, 3)(x))
    y = keras.layers.Dense(2)(keras.layers.LSTM(3)(keras.layers.Dropout(0.5)(y)))
    model = keras.Model(x, y)
    case("keras", lambda folder: model.export(folder, verbose=False), {"x": floats(2, 6, 3)})

    def with_a_session(folder: str) -> None:
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, [None, 3], "x")
            old = v1.get_variable("old", initializer=floats(3, 2), use_resource=False)
            new = v1.get_variable("new", initializer=floats(2), use_resource=True)
            y = x @ old + new
            session.run(v1.global_variables_initializer())
            v1.saved_model.simple_save(session, folder, {"x": x}, {"y": y})

    case("session", with_a_session, {"x": floats(2, 3)})


def variables() -> None:
    module = tf.Module()
    module.table, module.total = tf.Variable(floats(5, 3)), tf.Variable(floats(3))
    module.last, module.calls = tf.Variable(floats(3)), tf.Variable(100)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
    def look_up(x: Any) -> Any:
        return {"rows": tf.gather(module.table, x), "again": module.table.gather_nd(x[:, None])}

    @tf.function(input_signature=[tf.TensorSpec([3], tf.float32)], autograph=False)
    def accumulate(x: Any) -> Any:
        before = module.last.read_value()
        module.total.assign_add(x)
        module.calls.assign_sub(1)
        module.last.assign(module.total * 2)
        return {"before": before, "calls": module.calls + 0, "total": module.total + 0}

    def export(folder: str) -> None:
        tf.saved_model.save(module, folder, {"look_up": look_up, "accumulate": accumulate})

    case("look_up", export, {"x": np.array([4, 0, 4], np.int32)}, "look_up")
    for steps in 1, 3:
        case(f"accumulate.{steps}", export, {"x": floats(3)}, "accumulate", steps)


if __name__ == "__main__":
    networks()
    variables()
    save("saved_model.safetensors")
