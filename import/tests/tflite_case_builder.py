"""Tensors for TFLite cases, and the functions that record a case with what LiteRT computes."""

from dataclasses import replace
from typing import Any

import numpy as np
from case_files import record
from numpy import float32 as f32
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from tflite_writer import Graph, Op, Tensor, run, write

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
rng = np.random.default_rng(0)


def given(values: Any, dtype: Any = i32) -> Tensor:
    return Tensor("input", np.asarray(values, dtype))


def fixed(values: Any, dtype: Any = i32) -> Tensor:
    return Tensor("constant", np.asarray(values, dtype))


def floats(*shape: int, low: float = -2, high: float = 2) -> Tensor:
    return given(rng.uniform(low, high, shape), f32)


def weights(*shape: int) -> Tensor:
    return fixed(rng.uniform(-1, 1, shape), f32)


def ints(*shape: int, low: int = -9, high: int = 9, dtype: Any = i32) -> Tensor:
    return given(rng.integers(low, high + 1, shape), dtype)


def flags(*shape: int) -> Tensor:
    return ints(*shape, low=0, high=1, dtype=bool)


def result(dtype: Any = f32, reach: float | None = None) -> Tensor:
    """With a `reach`, it is quantised so that its codes stand for about -reach to reach."""
    if reach is None:
        return Tensor("result", np.zeros((), dtype))
    limits = np.iinfo(dtype)
    zero_point = {i8: 0, u8: 128}[dtype] + int(rng.integers(-20, 20)) if dtype != i16 else 0
    return Tensor("result", np.zeros((), dtype), 2 * reach / (limits.max - limits.min), zero_point)


def codes(dtype: Any, *shape: int, reach: float = 2) -> Tensor:
    data = rng.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return replace(result(dtype, reach), role="input", data=data)


def like(tensor: Tensor) -> Tensor:
    return Tensor("result", np.zeros((), tensor.data.dtype), tensor.scale, tensor.zero_point)


def coded_weights(*shape: int, axis: int | None = None, dtype: Any = i8) -> Tensor:
    tensor = replace(codes(dtype, *shape, reach=1), role="constant")
    if axis is not None:
        tensor.scale, tensor.axis = rng.uniform(0.002, 0.01, shape[axis]), axis
    return tensor if dtype == u8 else replace(tensor, zero_point=0)


def model(label: str, graphs: list[Graph], atol: float = 1e-5, steps: int = 1) -> None:
    contents, inputs = write(graphs), graphs[0].inputs
    named = {f"t{number}": tensor.data for number, tensor in enumerate(inputs)}
    flags = (f"--steps={steps}",) if steps > 1 else ()
    record(
        label, {"model.tflite": contents}, named, run(contents, inputs, steps), atol, None, flags
    )


def chain(label: str, *ops: Op, atol: float = 1e-5, steps: int = 1) -> None:
    inputs = dict.fromkeys(t for op in ops for t in op.inputs if t and t.role == "input")
    model(label, [Graph(list(inputs), list(ops), ops[-1].outputs)], atol, steps)


def case(
    label: str,
    inputs: list[Any],
    options: str | bytes | None = None,
    to: Any = None,
    atol: float = 1e-5,
    **fields: Any,
) -> None:
    """One operator, which starts `label`. By default its result is like its first input."""
    outputs = to if isinstance(to, list) else [to or like(inputs[0])]
    chain(label, Op(label.split(".")[0], inputs, outputs, options, fields), atol=atol)


def pool(label: str, x: Tensor, padding: int) -> None:
    window = {"strideH": 2, "strideW": 1, "filterHeight": 2, "filterWidth": 3, "padding": padding}
    case(label, [x], "Pool2D", None, 1e-5, fusedActivationFunction=RELU_N1_TO_1, **window)


def operands(kind: str, shape: list[int], filter: list[int], axis: int) -> tuple[list[Any], Tensor]:
    """An input, weights whose channels are on `axis`, and a bias; and the result."""
    channels = filter[axis]
    if kind == "float":
        return [floats(*shape), weights(*filter), weights(channels)], result()
    per_channel = axis if kind.endswith("channels") else None
    if kind.startswith("hybrid"):
        weight = coded_weights(*filter, axis=per_channel)
        return [floats(*shape), weight, weights(channels)], result()
    dtype = np.dtype(kind.split("_")[0]).type
    x = codes(dtype, *shape)
    weight = coded_weights(*filter, axis=per_channel, dtype=u8 if dtype == u8 else i8)
    bias = fixed(rng.integers(-3000, 3000, channels), i64 if dtype == i16 else i32)
    return [x, weight, replace(bias, scale=x.scale * weight.scale)], result(dtype, 7)
