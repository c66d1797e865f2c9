"""Writes TFLite models operator by operator, and runs them on LiteRT's reference kernels."""

from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

# Only the XNNPACK delegate has these.
MEDIAPIPE = b"Convolution2DTransposeBias", b"MaxPoolingWithArgmax2D"


@dataclass(eq=False)
class Tensor:
    """An input, a constant, a state or a result. A result's `data` gives only its type."""

    role: str
    data: np.ndarray
    scale: Any = None
    zero_point: Any = 0
    axis: int = 0
    # Fields of the schema's tensor to override, and the bytes to store if not those of `data`.
    fields: dict[str, Any] = field(default_factory=dict)
    stored: bytes | None = None
    # The scales of blocks along the last axis.
    blocks: "Tensor | None" = None


@dataclass
class Op:
    """`options` is the name of a table of the schema, or a custom operator's bytes."""

    name: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: str | bytes | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    intermediates: list[Tensor] = field(default_factory=list)


@dataclass
class Graph:
    inputs: list[Tensor]
    ops: list[Op]
    outputs: list[Tensor]


def write(graphs: list[Graph]) -> bytes:
    model = schema.ModelT()
    model.version, model.buffers, model.operatorCodes = 3, [schema.BufferT()], []
    model.subgraphs = [_subgraph(model, graph) for graph in graphs]
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run(model: bytes, inputs: list[Tensor], steps: int = 1) -> list[np.ndarray]:
    """The outputs of the last of `steps` runs."""
    kernels = OpResolverType.BUILTIN_REF
    parsed = schema.ModelT.InitFromPackedBuf(model, 0)
    if not _has_reference_kernels(parsed):
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    if parsed.operatorCodes[0].customCode in MEDIAPIPE:
        kernels = OpResolverType.AUTO
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    ports = [port["index"] for port in interpreter.get_input_details()]
    for port, tensor in zip(ports, inputs, strict=True):
        if "shapeSignature" in tensor.fields:
            interpreter.resize_tensor_input(port, tensor.data.shape, strict=True)
    interpreter.allocate_tensors()
    for _ in range(steps):
        for port, tensor in zip(ports, inputs, strict=True):
            interpreter.set_tensor(port, tensor.data)
        interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def _has_reference_kernels(model: Any) -> bool:
    first = model.operatorCodes[0]
    # The reference kernel of this one leaves the last channel out of each window.
    if first.builtinCode == schema.BuiltinOperator.LOCAL_RESPONSE_NORMALIZATION:
        return False
    names = [
        name for name, code in vars(schema.BuiltinOperator).items() if code == first.builtinCode
    ]
    details = [
        tensor.quantization and tensor.quantization.details for tensor in model.subgraphs[0].tensors
    ]
    return not names[0].startswith("STABLEHLO_") and not any(details)


def _filled(table: str, fields: dict[str, Any]) -> Any:
    filled = getattr(schema, f"{table}T")()
    for name, value in fields.items():
        assert hasattr(filled, name), f"{table} has no {name}"
        setattr(filled, name, value)
    return filled


def _subgraph(model: Any, graph: Graph) -> Any:
    used = [
        t for op in graph.ops for t in (*op.inputs, *op.outputs, *op.intermediates) if t is not None
    ]
    used += [t.blocks for t in used if t.blocks]
    numbers = {t: i for i, t in enumerate(dict.fromkeys(graph.inputs + used + graph.outputs))}

    def listed(tensors: list[Any]) -> list[int]:
        return [-1 if tensor is None else numbers[tensor] for tensor in tensors]

    written = _filled(
        "SubGraph", {"inputs": listed(graph.inputs), "outputs": listed(graph.outputs)}
    )
    written.tensors = [_tensor(model, tensor, f"t{number}") for tensor, number in numbers.items()]
    for tensor, number in numbers.items():
        if tensor.blocks:
            size = tensor.data.shape[-1] // tensor.blocks.data.shape[-1]
            blocks = {"scales": numbers[tensor.blocks], "zeroPoints": -1, "blockSize": size}
            details = {
                "detailsType": schema.QuantizationDetails.BlockwiseQuantization,
                "details": _filled("BlockwiseQuantization", blocks),
            }
            written.tensors[number].quantization = _filled("QuantizationParameters", details)
    written.operators = []
    for op in graph.ops:
        operator = _filled("Operator", {"inputs": listed(op.inputs), "outputs": listed(op.outputs)})
        if op.intermediates:
            operator.intermediates = listed(op.intermediates)
        number = getattr(schema.BuiltinOperator, op.name, schema.BuiltinOperator.CUSTOM)
        code = _filled("OperatorCode", {"builtinCode": number})
        code.deprecatedBuiltinCode = min(number, 127)
        code.version = 2 if op.name == "BROADCAST_TO" else 1  # it has no version 1
        if isinstance(op.options, bytes):
            code.customCode, operator.customOptions = op.name, list(op.options)
        elif op.options:
            table = f"{op.options}Options"
            union = "" if hasattr(schema.BuiltinOptions, table) else "2"
            tag = getattr(getattr(schema, f"BuiltinOptions{union}"), table)
            setattr(operator, f"builtinOptions{union}Type", tag)
            setattr(operator, f"builtinOptions{union}", _filled(table, op.fields))
        operator.opcodeIndex = len(model.operatorCodes)
        model.operatorCodes.append(code)
        written.operators.append(operator)
    return written


def _tensor(model: Any, tensor: Tensor, name: str) -> Any:
    kind = getattr(schema.TensorType, tensor.data.dtype.name.upper())
    fields = {"name": name, "type": kind, "shape": list(tensor.data.shape), **tensor.fields}
    written = _filled("Tensor", {"isVariable": tensor.role == "state", **fields})
    if tensor.role == "constant":
        written.buffer = len(model.buffers)
        stored = np.frombuffer(tensor.stored or tensor.data.tobytes(), np.uint8)
        model.buffers.append(_filled("Buffer", {"data": stored}))
    if tensor.scale is not None:
        scales = np.atleast_1d(np.float32(tensor.scale))
        points = np.broadcast_to(np.int64(tensor.zero_point), scales.shape).copy()
        parameters = {"scale": scales, "zeroPoint": points, "quantizedDimension": tensor.axis}
        written.quantization = _filled("QuantizationParameters", parameters)
    return written
