"""Small ONNX models from text, with ONNX Runtime's answers."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from conformance import Case
from numpy.typing import NDArray
from onnx import helper, numpy_helper

DOMAINS = {"ms": "com.microsoft", "ml": "ai.onnx.ml"}


@dataclass
class Input:
    """An input or a weight that holds seeded random numbers."""

    dims: str  # like "2 N=3 4": N is symbolic in the model, and 3 in this run
    dtype: str = "f4"
    low: float = -1
    high: float = 1
    is_weight: bool = False
    values: NDArray[Any] | None = None  # in place of the random numbers

    def array(self, random: np.random.RandomState) -> NDArray[Any]:
        if self.values is not None:
            return self.values
        shape = [int(dim.split("=")[-1]) for dim in self.dims.split()]
        values = random.uniform(self.low, self.high, shape)
        return np.asarray(values if self.dtype[0] == "f" else np.floor(values), self.dtype)

    def declared(self) -> list[int | str]:
        return [dim.split("=")[0] if "=" in dim else int(dim) for dim in self.dims.split()]


Operand = Input | NDArray[Any] | None


def weight(dims: str, dtype: str = "f4", low: float = -1, high: float = 1) -> Input:
    return Input(dims, dtype, low, high, is_weight=True)


def given(values: Any, dtype: str = "f4") -> Input:
    array = np.asarray(values, dtype)
    return Input(" ".join(map(str, array.shape)), dtype, values=array)


def ints(*values: int) -> NDArray[Any]:
    return np.array(values, np.int64)


def floats(*values: float) -> NDArray[Any]:
    return np.array(values, np.float32)


def case(
    title: str,
    *operands: Operand,
    outputs: str = "y",
    atol: float = 1e-5,
    captured: Input | None = None,
    stops: bool = False,
    **attributes: Any,
) -> Case:
    """`title` is like "Softmax-11 flattens": the operator, its opset, `ms` or `ml`, and a remark.

    The operands are called x0, x1 and so on. `captured` comes after them, for subgraphs to read.
    With `stops`, ONNX Runtime ends in an error, and so must rt.
    """
    operator, version = title.split()[0].split("-")
    domain, opset = (DOMAINS[version], 17) if version in DOMAINS else ("", int(version))
    random = np.random.RandomState(zlib.crc32(title.encode()))
    names, declared, weights, feeds = [], [], [], {}
    for index, operand in enumerate((*operands, captured)):
        names.append("" if operand is None else f"x{index}")
        if isinstance(operand, Input) and not operand.is_weight:
            feeds[names[-1]] = operand.array(random)
            element = helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
            declared.append(helper.make_tensor_value_info(names[-1], element, operand.declared()))
        elif operand is not None:
            value = operand.array(random) if isinstance(operand, Input) else operand
            weights.append(numpy_helper.from_array(value, names[-1]))
    node = helper.make_node(operator, names[:-1], outputs.split(","), domain=domain, **attributes)
    ports = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    graph = helper.make_graph([node], "main", declared, ports, weights)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    opsets.append(helper.make_opsetid("ai.onnx.ml", 3))
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    return answered(title, model, feeds, atol, stops)


def program(
    title: str, body: str, outputs: str = "float y", stops: bool = False, **inputs: Input
) -> Case:
    """A model of several nodes, whose `body` and `outputs` are in ONNX's text."""
    random = np.random.RandomState(zlib.crc32(title.encode()))
    header = '<ir_version: 9, opset_import: ["" : 18]>'
    model = onnx.parser.parse_model(f"{header} main () => ({outputs}) {{ {body} }}")
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    for name, operand in inputs.items():
        element = helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
        model.graph.input.append(helper.make_tensor_value_info(name, element, operand.declared()))
    feeds = {name: operand.array(random) for name, operand in inputs.items()}
    return answered(title, model, feeds, 1e-5, stops)


def answered(
    title: str, model: onnx.ModelProto, feeds: dict[str, NDArray[Any]], atol: float, stops: bool
) -> Case:
    try:
        results = expected(model, feeds)
    except Exception:  # ONNX Runtime's errors have no common class of their own.
        if not stops:
            raise
        return Case(title, model, feeds, None, rtol=0, atol=0)
    assert not stops, f"ONNX Runtime runs {title}"
    return Case(title, model, feeds, results, rtol=1e-4, atol=atol)


def expected(model: onnx.ModelProto, feeds: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds))
