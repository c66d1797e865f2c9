"""Writes data/mxnet.safetensors: small MXNet checkpoints, with what MXNet computes for them.
It needs the package mxnet, version 1.9.

    python make_mxnet_cases.py
"""

import os
import tempfile
from pathlib import Path
from typing import Any

# MXNet's own kernels, which agree with its documentation. MKL-DNN's SoftmaxOutput does not.
os.environ["MXNET_MKLDNN_ENABLED"] = os.environ["MXNET_USE_MKLDNN_RNN"] = "0"
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"

import mxnet as mx
import numpy as np
from case_files import record, save
from mxnet import sym

rng = np.random.default_rng(0)


def uniform(shape: Any, low: float = -2, high: float = 2) -> np.ndarray:
    return np.asarray(rng.uniform(low, high, shape), np.float32)


def case(label: str, *inputs: Any, **attributes: Any) -> None:
    """One operator, which starts `label`. An input is an array or a shape. The weights that the
    operator declares get random values."""
    name = label.split(".")[0]
    given = {f"x{i}": uniform(x) if isinstance(x, tuple) else x for i, x in enumerate(inputs)}
    family = sym.contrib if name.startswith("_contrib_") else sym
    make = getattr(family, name.removeprefix("_contrib_"), None) or getattr(sym._internal, name)
    graph = make(*(sym.Variable(name) for name in given), name="y", **attributes)
    shapes = {name: x.shape for name, x in given.items()}
    executor = graph.simple_bind(mx.cpu(), grad_req="null", **shapes)
    weights = {}
    for kind, arrays in ("arg", executor.arg_dict), ("aux", executor.aux_dict):
        for name, array in arrays.items():
            if name not in given and not name.endswith("_label"):
                array[:] = uniform(array.shape, 0.1 if name.endswith("_var") else -1, 1)
                weights[f"{kind}:{name}"] = array
    outputs = [y.asnumpy() for y in executor.forward(is_train=False, **given)]
    files = {"model-symbol.json": "".join(map(str.strip, graph.tojson().splitlines())).encode()}
    if weights:
        with tempfile.TemporaryDirectory() as folder:
            mx.nd.save(f"{folder}/weights", weights)
            files["model-0000.params"] = Path(folder, "weights").read_bytes()
    record(label, files, given, outputs, 1e-5)


def elementwise() -> None:
    for name in "abs ceil cos erf exp floor negative relu sigmoid sign sin tanh square".split():
        case(name, (2, 5))
    for name in "_copy Dropout hard_sigmoid zeros_like ones_like".split():
        case(name, (2, 5))
    positive = uniform((2, 5), 0.1)
    for name in "log sqrt rsqrt reciprocal".split():
        case(name, positive)
    for name in "add sub mul div power maximum minimum".split():
        case(f"broadcast_{name}", positive, (1, 5))
    for name in "plus minus mul div mod power maximum minimum rminus rdiv".split():
        case(f"_{name}_scalar", positive if name == "power" else (2, 5), scalar=0.7)
    case("_mod_scalar.zero", np.array([1.5, -2], np.float32), scalar=0)
    whole = np.round(uniform((4, 5)))
    for name in "equal not_equal greater lesser greater_equal lesser_equal".split():
        case(f"broadcast_{name}", whole, whole[:1])
    case("_greater_scalar", whole, scalar=1)
    case("elemwise_add", (2, 3), (2, 3))
    case("add_n", (2, 3), (2, 3), (2, 3))
    case("where", np.array([1, 0, -2], np.float32), (3, 3), (3, 3))
    case("Cast", (9,), dtype="int32")
    case("clip", (9,), a_min=-0.5, a_max=1)
    for kind in "relu sigmoid tanh softrelu softsign".split():
        case(f"Activation.{kind}", (2, 5), act_type=kind)
    for kind in "leaky elu selu gelu prelu".split():
        case(f"LeakyReLU.{kind}", (2, 3, 2, 3), act_type=kind, slope=0.3)


def layers() -> None:
    image = (2, 4, 3, 3)
    case("FullyConnected", image, num_hidden=3)
    case("FullyConnected.last_axis", image, num_hidden=2, flatten=False, no_bias=True)
    case("dot", (3, 2), (4, 3), transpose_a=True, transpose_b=True)
    case("batch_dot", (2, 3, 2), (2, 4, 2), transpose_b=True)
    case("Embedding", np.array([[0, 2.7], [9, -1]], np.float32), input_dim=4, output_dim=3)
    case("BatchNorm.fix_gamma", image)
    case("BatchNorm", image, fix_gamma=False, eps=0.1, axis=-1)
    case("InstanceNorm", image)
    case("LayerNorm", image, axis=1)
    for mode in "instance channel spatial".split():
        case(f"L2Normalization.{mode}", image, mode=mode)
    case("LRN", image, nsize=3, alpha=0.4, beta=0.6, knorm=1.5)
    case("softmax", image, axis=1, temperature=2)
    case("log_softmax", (2, 5))
    case("SoftmaxActivation", image)
    case("SoftmaxActivation.channel", image, mode="channel")
    case("SoftmaxOutput", image)
    for option in "multi_output", "preserve_shape":
        case(f"SoftmaxOutput.{option}", image, **{option: True})
    case("LogisticRegressionOutput", (2, 3))
    case("LinearRegressionOutput", (2, 3))
    for name in "sum mean prod max min".split():
        case(name, (2, 3, 4), axis=(0, -1), keepdims=name == "max")
    case("sum.all", (2, 3))
    case("sum.exclude", (2, 3, 4), axis=1, exclude=True)
    for name in "argmax", "argmin":
        case(name, np.round(uniform((4, 7))), axis=1)


def windows() -> None:
    image = (1, 4, 7, 6)
    window = {"kernel": (3, 2), "stride": (2, 1), "pad": (1, 0), "num_filter": 4}
    case("Convolution", image, dilate=(1, 2), num_group=2, **window)
    case("Convolution.line", (1, 2, 7), kernel=(3,), num_filter=2, no_bias=True)
    case("Deconvolution", (1, 4, 3, 3), adj=(1, 0), num_group=2, no_bias=False, **window)
    pool = {"kernel": (3, 3), "stride": (2, 2), "pad": (0, 1)}
    for convention in "valid", "full":
        options = {"pooling_convention": convention, **pool}
        case(f"Pooling.max_{convention}", image, pool_type="max", **options)
        case(f"Pooling.avg_{convention}", image, pool_type="avg", **options)
        label = f"Pooling.avg_inside_{convention}"
        case(label, image, pool_type="avg", count_include_pad=False, **options)
    case("Pooling.sum", image, pool_type="sum", **pool)
    case("Pooling.global", image, pool_type="avg", global_pool=True, kernel=(2, 2))
    small = (1, 2, 2, 3)
    case("UpSampling", small, (1, 1, 4, 6), scale=2, sample_type="nearest")
    case("UpSampling.sum", small, small, scale=2, sample_type="nearest", multi_input_mode="sum")
    for scale in 2, 3:
        tent = {"scale": scale, "sample_type": "bilinear", "num_filter": 2, "num_args": 2}
        case(f"UpSampling.bilinear_{scale}", small, **tent)
    resize = "_contrib_BilinearResize2D"
    case(resize, small, height=5, width=4)
    case(f"{resize}.scaled", small, scale_height=2.5, scale_width=1.5, align_corners=False)
    case(f"{resize}.like", small, (1, 1, 3, 7), mode="like")
    case("_contrib_AdaptiveAvgPooling2D", image, output_size=(3, 4))
    case("_contrib_AdaptiveAvgPooling2D.global", image, output_size=1)


def layout() -> None:
    box = (2, 3, 4)
    codes = {"copy": (0, -1), "rest": (-4, 1, -1, -2), "merge": (-3, -4, -1, 2), "plain": (4, 0, 2)}
    for label, shape in codes.items():
        case(f"Reshape.{label}", box, shape=shape)
    case("Reshape.reverse", box, shape=(-1, 0), reverse=True)
    case("reshape_like", box, (6, 4))
    case("Flatten", box)
    case("expand_dims", box, axis=-2)
    case("squeeze", (1, 3, 1), axis=0)
    case("squeeze.all", (1, 1))
    case("transpose", box)
    case("transpose.axes", box, axes=(1, 0, 2))
    case("SwapAxis", box, dim1=0, dim2=2)
    case("reverse", box, axis=(0, 2))
    case("depth_to_space", (1, 8, 2, 3), block_size=2)
    case("Concat", box, (2, 1, 4))
    case("stack", box, box, axis=-1)
    case("SliceChannel", box, num_outputs=2, axis=-1)
    case("SliceChannel.squeeze", box, num_outputs=3, squeeze_axis=True)
    case("slice", box, begin=(None, 1, -1), end=(1, None, None), step=(None, 1, -2))
    case("slice_axis", box, axis=-1, begin=-3, end=None)
    case("slice_like", box, (9, 2, 3), axes=(1, -1))
    case("Crop", (1, 1, 6, 7), h_w=(3, 2), offset=(1, 4))
    case("Crop.like", (1, 1, 6, 7), (1, 1, 3, 2), center_crop=True)
    for mode in "constant edge reflect".split():
        widths = (0, 0, 0, 0, 1, 0, 2, 1)
        case(f"Pad.{mode}", (1, 1, 3, 3), mode=mode, pad_width=widths, constant_value=7)
    for mode in "clip", "wrap":
        case(f"take.{mode}", box, np.array([-1, 1, 4], np.float32), axis=1, mode=mode)
    case("tile.short", box, reps=(2,))
    case("tile.long", (2,), reps=(2, 3))
    case("repeat", box, repeats=2, axis=-2)
    case("broadcast_to", (2, 1), shape=(0, 3))
    case("broadcast_axis", (1, 2, 1), axis=(0, 2), size=(2, 3))
    case("broadcast_like", (2, 1), (2, 3))
    case("_arange", start=1, stop=3, step=0.75, repeat=2)


def detection() -> None:
    prior = "_contrib_MultiBoxPrior"
    case(prior, (1, 1, 2, 3), sizes=(0.2, 0.9), ratios=(1.5, 2, 0.5), clip=True)
    case(f"{prior}.steps", (1, 1, 2, 3), steps=(0.3, 0.2), offsets=(0.1, 0.6))

    def boxes(*shape: int) -> np.ndarray:
        low = uniform((*shape, 2), 0, 0.5)
        return np.concatenate([low, low + uniform((*shape, 2), 0.3, 0.6)], -1)

    variants: dict[str, dict[str, Any]] = {
        "plain": {},
        "best_few": {"nms_topk": 6, "clip": False, "variances": (0.2, 0.1, 0.3, 0.2)},
        "forced": {"force_suppress": True},
        "unsuppressed": {"nms_threshold": 0},
        "none": {"threshold": 2},
    }
    for label, changes in variants.items():
        options = {"threshold": 0.6, "nms_threshold": 0.3, **changes}
        inputs = uniform((2, 4, 20), 0, 1), (2, 80), boxes(1, 20)
        case(f"_contrib_MultiBoxDetection.{label}", *inputs, **options)
    variants = {
        "plain": {},
        "classes": {"id_index": 0, "background_id": 1, "topk": 9},
        "centered": {"in_format": "center", "out_format": "center"},
    }
    for label, changes in variants.items():
        classes, scores = np.floor(uniform((2, 20, 1), 0, 3)), uniform((2, 20, 1), 0, 1)
        rows = np.concatenate([classes, scores, boxes(2, 20)], -1)
        case(f"_contrib_box_nms.{label}", rows, overlap_thresh=0.3, valid_thresh=0.2, **changes)


def recurrent() -> None:
    for mode in "lstm", "gru", "rnn_relu", "rnn_tanh":
        stack = {"state_size": 3, "num_layers": 2, "bidirectional": True, "state_outputs": True}
        gates = {"lstm": 4, "gru": 3}.get(mode, 1)
        parameters, states = uniform(gates * 126, -1, 1), [(4, 2, 3)] * (2 if mode == "lstm" else 1)
        case(f"RNN.{mode}", (4, 2, 5), parameters, *states, mode=mode, **stack)
    case("_zeros", shape=(2, 3))
    for keepdims in False, True:
        case(f"argmax.all_{keepdims}", (2, 5), keepdims=keepdims)


def edges() -> None:
    """Where a reading that looks as good gives another answer."""
    below_zero = uniform((1, 2, 7, 6), -3, -1)
    window = {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)}
    for kind in "max", "avg", "sum":
        for convention in "valid", "full":
            options = {"pool_type": kind, "pooling_convention": convention, **window}
            case(f"Pooling_v1.{kind}_{convention}", below_zero, **options)
        case(f"Pooling_v1.{kind}_global", below_zero, pool_type=kind, global_pool=True, **window)
    holes = uniform((1, 1, 7, 5))
    holes[0, 0, 0, 0], holes[0, 0, 6, 2] = np.inf, np.nan
    case("_contrib_AdaptiveAvgPooling2D.holes", holes, output_size=(3, 2))
    for height, width in (1, 4), (3, 1):
        size = {"height": height, "width": width}
        case(f"_contrib_BilinearResize2D.to_{height}_by_{width}", (1, 2, 5, 6), **size)


if __name__ == "__main__":
    for family in elementwise, layers, windows, layout, detection, edges, recurrent:
        family()
    save("mxnet.safetensors")
