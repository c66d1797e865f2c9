#!/usr/bin/env python3
"""Check that ONNX's spellings of a layer arrive at one form, and still match ONNX Runtime.

That is fused operators, and products in QDQ form. Each case names the op that its graph stage
must hold, and runs both specialised and with --keep-dynamic.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from conformance import Case, run_all
from onnx import helper, numpy_helper
from onnx_cases import IMAGE, TOKENS
from onnx_model_builder import Input, case, expected, weight


def fused() -> Iterator[tuple[Case, str]]:
    gain, heads = weight("8"), Input("N=2 2 S=3 4")
    yield case("Gelu-20", TOKENS, approximate="tanh"), "unary gelu_tanh"
    yield case("BiasGelu-ms", TOKENS, gain), "unary gelu"
    yield case("LayerNormalization-17", TOKENS, gain, gain), "normalize"
    yield case("SkipLayerNormalization-ms", TOKENS, TOKENS, gain, gain), "normalize"
    yield case("InstanceNormalization-17", IMAGE, weight("4"), weight("4")), "normalize"
    yield case("RMSNormalization-23", TOKENS, gain), "normalize .*center = false"
    yield case("Attention-23", heads, heads, heads, Input("S=3 S=3"), is_causal=1), "attention"
    yield case("Attention-ms", TOKENS, weight("8 24"), weight("24"), num_heads=2), "attention"
    yield case("MultiHeadAttention-ms", *[TOKENS] * 3, num_heads=2, unidirectional=1), "attention"


def qdq(
    title: str,
    *sides: tuple[Input, int | None],
    bias: int = 0,
    then: str = "",
    **attributes: Any,
) -> Case:
    """Each side is codes and the axis of their scales. `bias` is its number of channels.

    `then` names the operators that follow, of which "Q" quantises.
    """
    random = np.random.RandomState(zlib.crc32(title.encode()))
    nodes, declared = [], []
    feeds: dict[str, Any] = {}
    weights: dict[str, Any] = {}
    for index, (side, axis) in enumerate(sides):
        name, limits = f"x{index}", np.iinfo(side.dtype)
        side.low, side.high = limits.min, limits.max + 1
        codes = side.array(random)
        (weights if side.is_weight else feeds)[name] = codes
        if not side.is_weight:
            element = helper.np_dtype_to_tensor_dtype(codes.dtype)
            declared.append(helper.make_tensor_value_info(name, element, side.declared()))
        dims = "" if axis is None else str(codes.shape[axis])
        weights[f"s{index}"] = Input(dims, "f4", 1 / limits.max, 2 / limits.max).array(random)
        weights[f"z{index}"] = Input(dims, side.dtype, side.low, side.high).array(random)
        nodes.append(dequantize(index, name, f"s{index}", f"z{index}", axis=axis))
    if bias:
        weights["x2"] = Input(str(bias), "i4", -9999, 9999).array(random)
        weights["s2"] = weights["s0"] * weights["s1"]
        nodes.append(dequantize(2, "x2", "s2", axis=0))
    inputs = [node.output[0] for node in nodes]
    nodes.append(helper.make_node(title.split()[0], inputs, ["y"], **attributes))
    for operator in then.split():
        last = nodes[-1].output[0]
        if operator == "Q":
            weights |= {"s": np.array(0.11, np.float32), "z": np.array(90, np.uint8)}
            nodes.append(helper.make_node("QuantizeLinear", [last, "s", "z"], [last + "q"]))
        else:
            nodes.append(helper.make_node(operator, [last], [last + operator]))
    result = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    tensors = [numpy_helper.from_array(np.asarray(v), name) for name, v in weights.items()]
    graph = helper.make_graph(nodes, "main", declared, [result], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return Case(title, model, feeds, expected(model, feeds), rtol=1e-4, atol=1e-4)


def dequantize(index: int, *inputs: str, axis: int | None) -> onnx.NodeProto:
    return helper.make_node("DequantizeLinear", inputs, [f"f{index}"], axis=axis)


def quantized() -> Iterator[tuple[Case, str]]:
    image, rows = (Input("N=2 4 H=5 W=6", "u1"), None), (Input("N=3 8", "i1"), None)
    conv, matmul = "conv.*xi32", "matmul .*xi32"
    filters = weight("6 2 3 3", "i1"), 0
    yield qdq("Conv", image, filters, bias=6, then="Relu Q", group=2, pads=[1] * 4), conv
    yield qdq("Conv per tensor", image, (weight("6 4 1 1", "u1"), None), bias=6), conv
    yield qdq("ConvTranspose", image, (weight("4 3 2 2", "i1"), 1), bias=3, strides=[2, 2]), conv
    yield qdq("ConvTranspose in groups", image, (weight("4 3 2 2", "i1"), 1), group=2), conv
    yield qdq("Gemm", rows, (weight("5 8", "i1"), 0), bias=5, then="Q", transB=1), matmul
    yield qdq("Gemm scaled", rows, (weight("8 5", "u1"), 1), bias=5, alpha=0.5, beta=2.0), matmul
    yield qdq("MatMul", (Input("N=2 3 8", "u1"), 1), (Input("N=2 8 3", "i1"), 2)), matmul
    yield qdq("MatMul along its sum", rows, (weight("8 8", "i1"), 0)), "matmul .*xf32"
    yield (
        qdq("MatMul of 16 bits", (Input("3 8", "u2"), None), (weight("8 5", "i2"), 1)),
        "matmul .*xf32",
    )


def graph_stage(rt_opt: Path, model: onnx.ModelProto) -> str:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(model, file.name)
        return subprocess.check_output([rt_opt, file.name, "--lower-to=graph"], text=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rt-run", default="target/release/rt-run")
    rt_run = parser.parse_args().rt_run

    forms, failed = [*fused(), *quantized()], 0
    for layer, form in forms:
        text = graph_stage(Path(rt_run).with_name("rt-opt"), layer.model)
        if not re.search(rf"graph\.{form}", text):
            print(f"{layer.name}: no `{form}` in\n{text}")
            failed += 1
    for command in ([rt_run], [rt_run, "--keep-dynamic"]):
        tally = run_all([layer for layer, _ in forms], command, {"refused", "wrong", "crashed"})
        failed += tally.total() - tally["right"]
    print(f"{3 * len(forms) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
