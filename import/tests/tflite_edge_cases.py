"""TFLite cases at the edges: of a reading, of a type, and of what runs at all."""

from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from case_files import record
from numpy import float32 as f32
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from tflite_case_builder import (
    TANH,
    case,
    fixed,
    floats,
    given,
    ints,
    like,
    result,
    weights,
)
from tflite_writer import Graph, Op, run, write


def edges() -> None:
    """Where a reading that looks as good gives another answer."""
    case("RANGE.hundredths", [given(0, f32), fixed(1, f32), fixed(0.01, f32)])
    case("FLOOR_DIV.tenths", [given([1, 6, 0.5], f32), given([0.1, 0.2, 0.1], f32)])
    case("ATAN2.infinite", [given([np.inf, -np.inf], f32), given([np.inf, -np.inf], f32)])
    sizes = [replace(ints(2), scale=scale, zero_point=0) for scale in (1.0, 2.0)]
    case("CONCATENATION.sizes", sizes, "Concatenation")
    bounds = [fixed([2, 1]), fixed([3, 3]), fixed([1, 1])]
    masks: dict[str, Any] = {"beginMask": 1, "shrinkAxisMask": 1}
    case("STRIDED_SLICE.open_and_shrunk", [floats(4, 3), *bounds], "StridedSlice", **masks)
    x = replace(given(np.arange(256).reshape(256, 1), u8), scale=0.1, zero_point=0)
    weight = replace(fixed([[5], [15], [25]], u8), scale=0.01, zero_point=0)
    case(
        "FULLY_CONNECTED.round_scales",
        [x, weight, None],
        "FullyConnected",
        replace(like(x), scale=0.05),
    )


def limits() -> None:
    """Values at and past the limits of a type."""
    wild = [-1e20, -129.5, -0.9, 255.9, 4e4, 3e9, 1e20, np.inf, -np.inf, np.nan]
    for dtype in i8, u8, i16, i32, i64:
        case(f"CAST.saturates_{np.dtype(dtype).name}", [given(wild, f32)], to=result(dtype))
    x = replace(given(np.full((1, 40), 32000), i16), scale=1e-4, zero_point=0)
    weight = replace(fixed(np.full((2, 40), 31000), i16), scale=1e-5, zero_point=0)
    bias = replace(fixed([7, -7]), scale=1e-9, zero_point=0)
    operands = [x, weight, bias]
    case("FULLY_CONNECTED.long_sum", operands, "FullyConnected", replace(like(x), scale=2e-3))
    every = replace(given(np.arange(-32768, 32768, 37), i16), scale=0.003, zero_point=0)
    case("QUANTIZE.between_codes", [every], to=replace(like(every), scale=0.006 / 1.5))
    for label, begin, mask in ("wrapped", -3, 0), ("masked", 2, 1):
        bounds = [fixed([begin]), fixed([2]), fixed([1])]
        fields: dict[str, Any] = {"offset": True, "beginMask": mask}
        case(f"STRIDED_SLICE.offset_{label}", [floats(6), *bounds], "StridedSlice", **fields)


def stopping() -> None:
    """Inputs on which LiteRT stops with an error."""

    def stops(label: str, inputs: list[Any], options: str | None = None) -> None:
        op = Op(label.split(".")[0], inputs, [like(inputs[0])], options)
        fed = [tensor for tensor in inputs if tensor.role == "input"]
        contents = write([Graph(fed, [op], op.outputs)])
        try:
            run(contents, fed)
        except RuntimeError:
            named = {f"t{number}": tensor.data for number, tensor in enumerate(fed)}
            record(label, {"model.tflite": contents}, named, None, 0)
        else:
            raise AssertionError(f"LiteRT runs {label}")

    for index in -1, 4:
        stops(f"GATHER.at_{index}", [floats(4, 2), given([0, index])], "Gather")
        stops(f"GATHER_ND.at_{index}", [floats(4, 2), given([[index]])])
    stops("SLICE.past_the_end", [floats(4), given([3]), given([2])])
    stops("SLICE.negative_size", [floats(4), given([1]), given([-2])])
    stops("PAD.negative", [floats(4), given([[0, -1]])])
    stops("RANGE.backwards", [given(5), given(1), given(1)])
    stops("BROADCAST_TO.narrower", [floats(2, 3), given([2, 1])])
    stops("POW.negative", [given([2, 3]), given([1, -1])])
    for name in "FLOOR_DIV", "FLOOR_MOD":
        stops(f"{name}.by_zero", [given([4, 5]), given([2, 0])])
    stops("DIV.by_zero", [given([4, 5]), given([2, 0])], "Div")
    stops("FLOOR_DIV.by_float_zero", [given([4, 5], f32), given([2, 0], f32)])


def refused() -> None:
    """Models that the importer must refuse."""

    def add(label: str, *ops: Op) -> None:
        inputs = [t for op in ops for t in op.inputs if t and t.role == "input"]
        model = write([Graph(inputs, list(ops), ops[-1].outputs)])
        record(label, {"model.tflite": model}, {}, [], 0)

    first, second = result(), result()
    head = Op("EXP", [floats(2)], [first]), Op("FlexErf", [first], [second], b"")
    add("operators", *head, Op("LSH_PROJECTION", [second], [result()]))
    tanh = {"fusedActivationFunction": TANH}
    add("activation", Op("ADD", [floats(2), floats(2)], [result()], "Add", tanh))
    add("newer_option", Op("EXP", [floats(2)], [result()], "Softmax", {"beta": 2.0}))
    add("short_weight", Op("ADD", [floats(2), replace(weights(2), stored=b"abc")], [result()]))
    add("undefined", Op("EXP", [result()], [result()]))
    text = replace(floats(2), fields={"type": schema.TensorType.STRING})
    add("strings", Op("SHAPE", [text], [result(i32)]))
    add("recursion", Op("STABLEHLO_COMPOSITE", [floats(2)], [result()], "StableHLOComposite"))
