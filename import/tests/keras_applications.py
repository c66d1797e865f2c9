"""Writes five keras.applications models as .keras, .tflite and frozen .pb, with seeded weights.

Each becomes a folder with the model, an input, what the format's own runtime computes for it,
and a case.json. Needs tensorflow, keras and ai-edge-litert.

    python keras_applications.py FOLDER [NAME...]
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

# The side of the image, and the greatest pixel value that the model expects.
MODELS = {
    "MobileNetV3Small": (96, 255),
    "EfficientNetB0": (64, 255),
    "ConvNeXtTiny": (64, 255),
    "InceptionV3": (107, 1),
    "DenseNet121": (64, 1),
}
CLASSES, RTOL, ATOL = 100, 1e-3, 1e-6


def pictures(rng: np.random.Generator, side: int) -> np.ndarray:
    """Smooth patterns in [0, 1]. White noise would give every image the same pooled features."""
    coarse = tf.image.resize(rng.uniform(0, 1, (8, 4, 4, 3)), (side, side)).numpy()
    return np.asarray(0.8 * coarse + rng.uniform(0, 0.2, coarse.shape), np.float32)


def seed_weights(model: Any, rng: np.random.Generator, images: np.ndarray) -> None:
    """Draws the weights, then measures the statistics that keep activations near unit scale."""
    for layer in model._flatten_layers():
        for weight in layer._trainable_variables:
            shape = tuple(weight.shape)
            if len(shape) > 1:
                depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
                fan_in = np.prod(shape[: 2 if depthwise else -1])
                weight.assign(rng.normal(0, (2 / fan_in) ** 0.5, shape))
            elif "gamma" in weight.name:
                weight.assign(rng.uniform(0.5, 1.2, shape))
            else:
                # Mostly positive: with half its units off, a deep random network is chaotic.
                weight.assign(rng.normal(0.8 if weight.name == "beta" else 0.0, 0.2, shape))
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
        elif isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
    head = [layer for layer in model.layers if layer.weights][-1]
    # At zero momentum, one training pass stores the batch's own statistics.
    features = np.asarray(keras.Model(model.input, head.input)(images, training=True))
    features = features.reshape(len(images), -1)
    matrix, centre = rng.normal(0, 1, (features.shape[1], CLASSES)), features.mean(0)
    matrix *= 2 / ((features - centre) @ matrix).std()
    head.set_weights([matrix.reshape(head.weights[0].shape), -centre @ matrix])


def record(
    model: Path, kind: str, names: list[str], run: Callable[[Any], Any], images: np.ndarray
) -> None:
    output, other = np.asarray(run(images[:1])), np.asarray(run(images[1:2]))
    moved = (np.abs(other - output) / (ATOL + RTOL * np.abs(output))).max()
    print(f"{model.parent.name}: top {output.max():.3f}, moves {moved:.0f} tolerances", flush=True)
    if not moved >= 10:
        raise ValueError("the output hardly depends on the input")
    np.save(model.with_name("input_0.npy"), images[:1])
    np.save(model.with_name("output_0.npy"), output)
    case = {
        "model": model.name,
        "format": kind,
        "origin": f"keras.applications of Keras {keras.__version__}, seeded weights",
        "inputs": [{"name": names[0], "file": "input_0.npy"}],
        "outputs": [{"name": names[1], "file": "output_0.npy"}],
        "rtol": RTOL,
        "atol": ATOL,
    }
    model.with_name("case.json").write_text(json.dumps(case, indent=2))


def write(root: Path, name: str) -> None:
    def place(prefix: str, file: str) -> Path:
        folder = root / f"{prefix}-{name.lower()}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / file

    side, peak = MODELS[name]
    rng = np.random.default_rng(0)
    images = pictures(rng, side) * peak
    build = getattr(keras.applications, name)
    model = build(weights=None, input_shape=(side, side, 3), classes=CLASSES)
    seed_weights(model, rng, images)

    path = place("keras", "model.keras")
    model.save(path)
    record(path, "keras", [model.layers[0].name, model.layers[-1].name], model, images)

    function = tf.function(lambda image: model(image, training=False), autograph=False)
    signature = tf.TensorSpec([None, side, side, 3], tf.float32, "image")
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(signature))
    path = place("tf", "model.pb")
    path.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    names = [frozen.inputs[0].op.name, frozen.outputs[0].op.name]
    record(path, "graphdef", names, lambda x: frozen(tf.constant(x))[0], images)

    path = place("tflite", "model.tflite")
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    lite = Interpreter(str(path), experimental_op_resolver_type=kernels)
    lite.allocate_tensors()
    source, sink = lite.get_input_details()[0], lite.get_output_details()[0]

    def run_lite(image: np.ndarray) -> Any:
        lite.set_tensor(source["index"], image)
        lite.invoke()
        return lite.get_tensor(sink["index"])

    record(path, "tflite", [source["name"], sink["name"]], run_lite, images)


if __name__ == "__main__":
    for chosen in sys.argv[2:] or MODELS:
        write(Path(sys.argv[1]), chosen)
