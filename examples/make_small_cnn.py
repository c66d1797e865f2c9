#!/usr/bin/env python3
"""Write small_cnn.onnx, an image classifier with seeded weights, with one input and its output.

The network has one of each layer that convolutional models are made of. The expected output
comes from ONNX's reference evaluator.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

IMAGE_SHAPE = (1, 3, 32, 32)
CHANNELS = 16
CLASSES = 10


class Network:
    """Nodes and weights, in the order they are added. A node's output has the node's name."""

    def __init__(self, random: np.random.RandomState) -> None:
        self.random = random
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def node(self, kind: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name], name=name, **attributes))
        return name

    def weight(self, name: str, shape: tuple[int, ...], low: float, high: float) -> str:
        values = self.random.uniform(low, high, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def conv_bn(self, name: str, x: str, shape: tuple[int, ...], **attributes: Any) -> str:
        bound = float(np.sqrt(6 / np.prod(shape[1:])))
        weight = self.weight(f"{name}.weight", shape, -bound, bound)
        conv = self.node("Conv", name, x, weight, pads=[shape[2] // 2] * 4, **attributes)
        ranges = {"scale": (0.5, 1.5), "bias": (-0.3, 0.3), "mean": (-0.3, 0.3), "var": (0.5, 1.5)}
        statistics = [self.weight(f"{name}_bn.{k}", shape[:1], *r) for k, r in ranges.items()]
        return self.node("BatchNormalization", f"{name}_bn", conv, *statistics)


def build(random: np.random.RandomState) -> onnx.ModelProto:
    net = Network(random)
    x = net.conv_bn("stem", "image", (CHANNELS, 3, 3, 3))
    x = net.node("Relu", "stem_relu", x)
    skip = net.node("MaxPool", "pool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = net.conv_bn("depthwise", skip, (CHANNELS, 1, 3, 3), group=CHANNELS)
    x = net.node("Relu", "depthwise_relu", x)
    x = net.conv_bn("pointwise", x, (CHANNELS, CHANNELS, 1, 1))
    x = net.node("Add", "residual", x, skip)
    x = net.node("GlobalAveragePool", "average", x)
    x = net.node("Flatten", "flatten", x)
    weight = net.weight("dense.weight", (CLASSES, CHANNELS), -0.3, 0.3)
    bias = net.weight("dense.bias", (CLASSES,), -0.3, 0.3)
    x = net.node("Gemm", "dense", x, weight, bias, transB=1)
    net.node("Softmax", "scores", x)
    graph = helper.make_graph(
        net.nodes,
        "small_cnn",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, IMAGE_SHAPE)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, (1, CLASSES))],
        net.weights,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    folder = Path(__file__).parent
    random = np.random.RandomState(0)
    model = build(random)
    onnx.checker.check_model(model, full_check=True)
    image = random.uniform(-1, 1, IMAGE_SHAPE).astype(np.float32)
    [scores] = ReferenceEvaluator(model).run(None, {"image": image})
    onnx.save(model, folder / "small_cnn.onnx")
    np.save(folder / "small_cnn.image.npy", image)
    np.save(folder / "small_cnn.scores.npy", scores)


if __name__ == "__main__":
    main()
