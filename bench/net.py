"""Building a small ONNX model, and its inputs, in a few lines."""

import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

Array = npt.NDArray[Any]
Fill = Callable[[np.random.Generator, list[int]], Any]
# The name of a value, or a list of names.
Values = Any


def normal(rng: np.random.Generator, shape: list[int]) -> Array:
    return rng.standard_normal(shape)


def uniform(low: float, high: float) -> Fill:
    return lambda rng, shape: rng.uniform(low, high, shape)


def below(limit: int, low: int = 0) -> Fill:
    return lambda rng, shape: rng.integers(low, limit, shape)


def chance(share: float) -> Fill:
    return lambda rng, shape: rng.random(shape) < share


def distinct(limit: int | None = None) -> Fill:
    """No value twice, so that no answer depends on how ties or collisions are settled."""

    def fill(rng: np.random.Generator, shape: list[int]) -> Array:
        count = math.prod(shape)
        return rng.permutation(limit or count)[:count].reshape(shape)

    return fill


def boxes(side: float, largest: float) -> Fill:
    def fill(rng: np.random.Generator, shape: list[int]) -> Array:
        corner = rng.uniform(0, side - largest, [*shape[:-1], 2])
        return np.concatenate([corner, corner + rng.uniform(4, largest, corner.shape)], -1)

    return fill


class Net:
    """A graph under construction. `g.Relu(x)` adds a node, and an array becomes a constant."""

    def __init__(self, name: str):
        self.name, self.rng = name, np.random.default_rng(zlib.crc32(name.encode()))
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.ports: list[onnx.ValueInfoProto] = []
        self.feed: dict[str, Array] = {}
        self.opset, self.rtol, self.atol = 20, 1e-3, 1e-3

    def x(self, shape: str, dtype: str = "f4", fill: Fill = normal) -> str:
        """An input. In a shape such as "N=8 64", a named size is symbolic in the model."""
        axes = [axis.rpartition("=") for axis in shape.split()]
        name = f"x{len(self.feed)}"
        self.feed[name] = np.asarray(fill(self.rng, [int(size) for _, _, size in axes])).astype(
            dtype
        )
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.ports.append(
            helper.make_tensor_value_info(name, element, [s or int(n) for s, _, n in axes])
        )
        if np.dtype(dtype) == np.float16:
            self.rtol = self.atol = 2e-2
        return name

    def w(self, *shape: int, dtype: str = "f4", terms: int | None = None) -> Array:
        """A weight for a sum of `terms` products: by default, all its axes but the first."""
        return (self.rng.standard_normal(shape) / math.sqrt(terms or math.prod(shape[1:]))).astype(
            dtype
        )

    def value(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        if array.dtype == np.float64 and not isinstance(operand, (np.ndarray, np.generic)):
            array = array.astype("f4")
        self.weights.append(numpy_helper.from_array(array, f"{self.name}.w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def __getattr__(self, op: str) -> Callable[..., Values]:
        def add(*operands: Any, results: int = 1, **attributes: Any) -> Values:
            names = [f"{self.name}.{op}{len(self.nodes)}_{i}" for i in range(results)]
            self.nodes.append(
                helper.make_node(op, [*map(self.value, operands)], names, **attributes)
            )
            return names[0] if results == 1 else names

        return add

    def graph(self, outputs: str | list[str]) -> onnx.GraphProto:
        names = [outputs] if isinstance(outputs, str) else outputs
        results = [helper.make_empty_tensor_value_info(name) for name in names]
        return helper.make_graph(self.nodes, self.name, self.ports, results, self.weights)

    def model(self, outputs: str | list[str]) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self.graph(outputs), opset_imports=opsets, ir_version=10)
