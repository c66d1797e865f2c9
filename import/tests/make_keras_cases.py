"""Writes small Keras models to data/, each with an output for every layer that it tests, and
records what Keras computes for them in data/keras.safetensors. opt-tool/tests/model_cases.rs
replays them. Needs keras and tf_keras.

    python make_keras_cases.py
"""

import importlib
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import case_files
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from case_files import DATA

Recipe = Callable[[Any, Any], tuple[list[Any], list[Any]]]


def vision(k: Any, ls: Any) -> tuple[list[Any], list[Any]]:
    line, image = k.Input((6, 4), name="line"), k.Input((5, 4, 2), name="image")
    cube = k.Input((2, 3, 2, 1), name="cube")
    on_image = [
        ls.Conv2D(2, (3, 2), 2, "same", activation="relu"),
        ls.Conv2D(2, 2, dilation_rate=(2, 1), use_bias=False),
        ls.Conv2D(4, 3, groups=2),
        ls.DepthwiseConv2D(3, 2, "same", depth_multiplier=2),
        ls.SeparableConv2D(1, 2, depth_multiplier=2, activation="tanh"),
        ls.Conv2DTranspose(1, (3, 2), (2, 3), "same"),
        ls.Conv2DTranspose(1, (3, 1), 2),
        ls.Conv2DTranspose(1, 3, 2, "same", output_padding=0),
        ls.Conv2DTranspose(1, 2, 2, output_padding=1),
        *(ls.MaxPooling2D(3, 2, "same"), ls.AveragePooling2D(3, 2, "same")),
        *(ls.GlobalAveragePooling2D(keepdims=True), ls.GlobalMaxPooling2D("channels_first")),
        *(ls.ZeroPadding2D(((1, 0), (0, 2))), ls.Cropping2D(((1, 2), (0, 1)))),
        *(ls.UpSampling2D((1, 2)), ls.UpSampling2D((2, 1), interpolation="bilinear")),
        *(ls.Resizing(3, 6, method) for method in ("nearest", "bilinear", "bicubic")),
        *(ls.CenterCrop(2, 3), ls.Flatten(), ls.Flatten("channels_first")),
        *(ls.BatchNormalization(), ls.BatchNormalization(1, center=False, scale=False)),
        *(ls.LayerNormalization([1, 3]), ls.LayerNormalization(center=False)),
        *(ls.GroupNormalization(2, axis=2), ls.UnitNormalization()),
        *(ls.Normalization(), ls.Normalization(mean=[1, 2], variance=[4, 0.5], invert=True)),
        *(ls.Rescaling(0.5, -1), ls.Rescaling([2.0, 3.0]), ls.PReLU(shared_axes=[1, 2])),
        *(ls.RandomFlip(), ls.RandomRotation(0.1), ls.SpatialDropout2D(0.5)),
    ]
    if k is keras:
        on_image.append(ls.RandomCrop(3, 2))
    on_line = [
        ls.Conv1D(2, 3, padding="causal", dilation_rate=2),
        *(ls.DepthwiseConv1D(2), ls.SeparableConv1D(2, 3), ls.Conv1DTranspose(1, 4, 2, "same")),
        *(ls.MaxPooling1D(), ls.AveragePooling1D(3, data_format="channels_first")),
        *(ls.GlobalAveragePooling1D(), ls.GlobalMaxPooling1D()),
        *(ls.ZeroPadding1D((1, 2)), ls.Cropping1D((2, 0)), ls.UpSampling1D()),
    ]
    on_cube = [
        *(ls.Conv3D(1, 2), ls.Conv3DTranspose(1, 2), ls.MaxPooling3D(), ls.AveragePooling3D(2)),
        *(ls.GlobalAveragePooling3D(), ls.GlobalMaxPooling3D()),
        *(ls.ZeroPadding3D((0, 1, 0)), ls.Cropping3D((0, 1, 0)), ls.UpSampling3D((2, 1, 1))),
    ]
    groups = [(image, on_image), (line, on_line), (cube, on_cube)]
    return [line, image, cube], [layer(x) for x, layers in groups for layer in layers]


def core(k: Any, ls: Any) -> tuple[list[Any], list[Any]]:
    x, y, row = k.Input((2, 3), name="x"), k.Input((2, 3), name="y"), k.Input((3,), name="row")
    names = "elu exponential gelu hard_sigmoid mish selu sigmoid softmax softplus softsign swish"
    if k is keras:
        names += " celu hard_shrink hard_silu hard_tanh leaky_relu log_sigmoid log_softmax relu6"
        names += " soft_shrink squareplus tanh_shrink"
    layers = [
        *(ls.Activation(name, name=f"by_{name}") for name in names.split()),
        *(ls.Dense(2, "sigmoid"), ls.EinsumDense("abc,cde->abde", (2, 2, 2), bias_axes="d")),
        *(ls.ReLU(1.5, 0.1, 0.5), ls.ReLU(1), ls.LeakyReLU(0.2), ls.ELU(0.5), ls.Softmax(1)),
        *(ls.Softmax([1, 2]), ls.Reshape((-1, 2)), ls.Permute((2, 1)), ls.Identity()),
        *(ls.Dropout(0.5), ls.GaussianNoise(1.0), ls.ActivityRegularization(0.1)),
    ]
    merges = [ls.Add, ls.Subtract, ls.Multiply, ls.Average, ls.Maximum, ls.Minimum, ls.Concatenate]
    outputs = [layer(x) for layer in layers] + [merge()([x, y]) for merge in merges]
    outputs += [ls.Add()([x, row, y]), ls.RepeatVector(2)(row), ls.Dot(1)([row, row])]
    outputs += [ls.Dot((1, 1))([x, y]), ls.Dot(-1, normalize=True)([x, row])]
    outputs += [x + 3.0, 2.0 - x, x * y, x / 4.0, -x, abs(x), x**2, x[:, 1], x[..., None, ::-2]]
    apps = importlib.import_module(f"{k.__name__}.src.applications")
    outputs += [apps.convnext.LayerScale(1.0, 3)(x), apps.convnext.StochasticDepth(0.5)(x)]
    outputs += [apps.inception_resnet_v2.CustomScaleLayer(0.2)([x, y])]
    if k is keras:
        o = keras.ops
        outputs += [o.concatenate([x, y], 1), o.mean(x, 1), o.sum(x, [1, 2], True), o.max(x, -1)]
        outputs += [o.reshape(x, (-1, 6)), o.expand_dims(x, 1), o.exp(x), o.maximum(x, y)]
        outputs += [o.matmul(x, o.transpose(y, (0, 2, 1))), o.clip(x, -1, 0.5), o.gelu(x)]
        outputs += [o.where(x > y, x, 0.5), o.cast(x, "int32"), o.softmax(x), o.stack([x, y], 1)]
        outputs += [x * np.array([1, 2, 3], np.float32), ls.RMSNormalization()(x)]
    else:
        outputs += [tf.concat([x, y], 1), tf.reduce_mean(x, 1), tf.reduce_sum(x, [1, 2], True)]
        outputs += [tf.reshape(x, (-1, 6)), tf.expand_dims(x, 1), tf.exp(x), tf.maximum(x, y)]
        outputs += [tf.matmul(x, y, transpose_b=True), tf.transpose(x, (0, 2, 1)), tf.nn.gelu(x)]
        outputs += [tf.cast(x, "int32"), x * [1.0, 2.0, 3.0], ls.ThresholdedReLU(0.5)(x)]
    return [x, y, row], outputs


def sequence(k: Any, ls: Any) -> tuple[list[Any], list[Any]]:
    x, state = k.Input((10, 3), name="x"), k.Input((2,), name="state")
    tokens = k.Input((4,), dtype="int32", name="tokens")
    words, masked = ls.Embedding(5, 3)(tokens), ls.Embedding(5, 3, mask_zero=True)(tokens)
    # In Keras 3, MultiHeadAttention takes the mask off its inputs, for their other readers too.
    keys, both = (ls.Embedding(5, 3, mask_zero=True)(tokens) for _ in range(2))
    every = {"return_sequences": True}
    outputs = [
        words,
        ls.SimpleRNN(2, "relu", go_backwards=True, **every)(x),
        *ls.LSTM(2, return_state=True)(x, initial_state=[state, state]),
        ls.LSTM(2, recurrent_activation="hard_sigmoid", use_bias=False, **every)(words),
        *(ls.GRU(2)(x, initial_state=state), ls.GRU(2, reset_after=False)(words)),
        ls.RNN([ls.GRUCell(2), ls.LSTMCell(1)])(words),
        *ls.Bidirectional(ls.LSTM(1, return_state=True, **every))(words),
        ls.Bidirectional(ls.GRU(2), "ave")(words),
        *(ls.TimeDistributed(ls.Dense(2))(words), ls.LSTM(2, **every)(masked)),
        ls.GRU(2, go_backwards=True)(ls.Dense(2)(masked)),
        ls.SimpleRNN(1)(ls.TimeDistributed(ls.Dense(2))(masked)),
        ls.Bidirectional(ls.SimpleRNN(2, **every))(masked),
        ls.SimpleRNN(1)(ls.SimpleRNN(2, **every)(masked)),
        ls.GlobalAveragePooling1D()(ls.Add()([masked, words])),
        ls.GlobalAveragePooling1D()(ls.Concatenate()([masked, masked])),
        ls.SimpleRNN(1)(ls.Masking()(ls.ReLU()(ls.Dense(1)(x)))),
        *ls.MultiHeadAttention(2, 2, 3)(words, x, return_attention_scores=True),
        ls.MultiHeadAttention(2, 2, use_bias=False)(words, words, use_causal_mask=True),
        ls.MultiHeadAttention(1, 2, output_shape=2)(words, keys),
        ls.MultiHeadAttention(1, 2)(both, both),
        ls.Attention(use_scale=True)([words, x]),
        ls.Attention()([masked, masked], use_causal_mask=True),
        ls.Attention(use_scale=True, score_mode="concat")([words, x]),
        ls.AdditiveAttention()([words, x, x]),
    ]
    if k is keras:
        outputs.append(ls.GroupQueryAttention(2, 4, 2)(words, x, use_causal_mask=True))
    return [x, state, tokens], outputs


def structure(k: Any, ls: Any) -> tuple[list[Any], list[Any]]:
    def block() -> Any:
        a, b = k.Input((3,)), k.Input((3,))
        frozen = ls.Dense(3, trainable=False)(ls.BatchNormalization()(a))
        return k.Model([a, b], [ls.Dense(3)(frozen), ls.Subtract()([a, b])])

    x, y = k.Input((3,), name="x"), k.Input((3,), name="y")
    shared, other, inner = ls.Dense(3, "tanh"), ls.Dense(3), block()
    stack = k.Sequential([ls.Dense(3), ls.BatchNormalization(), other])
    first, second = inner([shared(other(shared(other(x)))), y])
    third, fourth = inner([first, stack(stack(second))])
    return [x, y], [ls.Add()([third, fourth]), ls.Dense(1)(shared(y))]


def edges(k: Any, ls: Any) -> tuple[list[Any], list[Any]]:
    x, y, codes = (
        k.Input((3,), name="x"),
        k.Input((3,), name="y"),
        k.Input((4,), dtype="int32", name="codes"),
    )
    a, b = k.Input((3,), name="a"), k.Input((3,), name="b")
    outputs = [k.Model([b, a], ls.Subtract()([b, a]))({"a": x, "b": y})]
    if k is keras:
        narrow = k.ops.cast(codes * 60, "uint8")
        outputs += [narrow / 256, k.ops.sum(narrow, 1), ls.Dense(9, k.ops.gelu)(x)]
    else:
        outputs += [ls.Identity()(codes)]
    return [x, y, codes], outputs


def sequential(k: Any) -> Any:
    ls = k.layers
    layers = [ls.Conv2D(2, 3, use_bias=False), ls.BatchNormalization(), ls.Flatten(), ls.Dense(3)]
    return k.Sequential([k.Input((4, 4, 1), name="image"), *layers])


def functional(k: Any, recipe: Recipe) -> Any:
    k.backend.clear_session()
    return k.Model(*recipe(k, k.layers))


def record(model: Any, file: str) -> None:
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if "float" in str(weight.dtype):
            low = 0.2 if "variance" in weight.name else -1
            weight.assign(np.float32(rng.uniform(low, 1, weight.shape)))
    for layer in model.layers:
        # A Normalization layer keeps copies of its weights.
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()
    model.save(DATA / file)

    tensors: dict[str, np.ndarray] = {}
    for x in model.inputs:
        values = rng.uniform(-2, 2, (2, *x.shape[1:])).astype(np.float32)
        if "int" in str(x.dtype):
            values = np.array([[3, 0, 1, 0], [0, 2, 4, 4]], np.int32)
        tensors[x.name] = values
    inputs = [tf.constant(values) for values in tensors.values()]
    outputs = tf.nest.flatten(model(inputs if len(inputs) > 1 else inputs[0], training=False))
    results = {}
    for symbol, values in zip(model.outputs, outputs, strict=True):
        layer, _, index = symbol._keras_history
        results[f"{layer.name}:{index}"] = np.asarray(values)
    case_files.record(file, file, tensors, results, atol=1e-5, rtol=1e-5)


def compress(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def main() -> None:
    for recipe in (vision, core, sequence, structure, edges):
        name = recipe.__name__
        record(functional(keras, recipe), f"{name}.keras")
        record(functional(tf_keras, recipe), f"{name}.h5")
        compress(DATA / f"{name}.keras")
    # Each version of Keras can also write the other's format.
    record(functional(tf_keras, sequence), "sequence_by_keras2.keras")
    compress(DATA / "sequence_by_keras2.keras")
    record(functional(keras, structure), "structure_by_keras3.h5")
    record(sequential(keras), "sequential.keras")
    record(sequential(tf_keras), "sequential.h5")
    case_files.save("keras.safetensors")
    sequential(keras).save_weights(DATA / "only.weights.h5")


if __name__ == "__main__":
    main()
