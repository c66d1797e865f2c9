"""TFLite cases for StableHLO's operators and for custom ones."""

from dataclasses import replace
from typing import Any

import numpy as np
from flatbuffers import flexbuffers
from numpy import float32 as f32
from numpy import int64 as i64
from tflite_case_builder import (
    case,
    chain,
    fixed,
    floats,
    given,
    ints,
    model,
    result,
    weights,
)
from tflite_writer import Graph, Op, Tensor


def stablehlo() -> None:
    for name in "ADD MAXIMUM MINIMUM MULTIPLY".split():
        case(f"STABLEHLO_{name}", [floats(2, 3), floats(2, 3)])
    for name in "AND", "SHIFT_LEFT":
        case(f"STABLEHLO_{name}", [ints(2, 3, low=0), ints(2, 3, low=0)])
    amounts: dict[str, Any] = {
        "edgePaddingLow": [1, -1],
        "edgePaddingHigh": [0, 2],
        "interiorPadding": [1, 0],
    }
    case("STABLEHLO_PAD", [floats(2, 3), floats()], "StablehloPad", **amounts)
    numbers: dict[str, Any] = {
        "offsetDims": [1],
        "collapsedSliceDims": [0],
        "startIndexMap": [0, 1],
    }
    inputs = [floats(4, 5), given([[3, 1], [0, 4]], i64)]
    case(
        "STABLEHLO_GATHER",
        inputs,
        "StablehloGather",
        replace(floats(2, 2), role="result"),
        indexVectorDim=1,
        sliceSizes=[1, 2],
        **numbers,
    )

    def body(name: str) -> Graph:
        pair, both = [floats(), floats()], result()
        return Graph(list(pair), [Op(name, [*pair], [both])], [both])

    def with_bodies(op: Op, *bodies: Graph) -> None:
        model(op.name, [Graph([t for t in op.inputs if t], [op], op.outputs), *bodies])

    numbers = {"updateWindowDims": [1], "insertedWindowDims": [0], "scatterDimsToOperandDims": [0]}
    numbers |= {"indexVectorDim": 1, "updateComputationSubgraphIndex": 1}
    inputs = [floats(4, 3), given([[2], [0], [2]], i64), floats(3, 3)]
    with_bodies(
        Op("STABLEHLO_SCATTER", [*inputs], [result()], "StablehloScatter", numbers),
        body("STABLEHLO_ADD"),
    )
    window = {"windowDimensions": [2, 2], "windowStrides": [1, 2], "padding": [1, 0, 0, 1]}
    window |= {"baseDilations": [1, 1], "windowDilations": [2, 1]}
    op = Op(
        "STABLEHLO_REDUCE_WINDOW",
        [floats(4, 5), floats()],
        [result()],
        "StablehloReduceWindow",
        window | {"bodySubgraphIndex": 1},
    )
    with_bodies(op, body("STABLEHLO_MAXIMUM"))
    branches = {"branchSubgraphIndices": [1, 2]}
    op = Op("STABLEHLO_CASE", [given(7), floats(), floats()], [result()], "StablehloCase", branches)
    with_bodies(op, body("STABLEHLO_ADD"), body("STABLEHLO_MULTIPLY"))


def custom() -> None:
    def shaped(*shape: int) -> Tensor:
        return Tensor("result", np.zeros(shape, f32))

    def struct(*fields: int) -> bytes:
        return np.array(fields, "<i4").tobytes()

    inputs = [floats(1, 3, 4, 2), weights(3, 4, 4, 2), weights(3)]
    case("Convolution2DTransposeBias", inputs, struct(1, 2, 2), shaped(1, 6, 8, 3))
    tiles, values, places = (
        struct(2, 2, 2, 2, 2, 0, 0, 0, 0, 0),
        shaped(1, 2, 3, 2),
        shaped(1, 2, 3, 2),
    )
    chain(
        "MaxPoolingWithArgmax2D.MaxUnpooling2D",
        Op("MaxPoolingWithArgmax2D", [floats(1, 4, 6, 2)], [values, places], tiles),
        Op("MaxUnpooling2D", [values, places], [shaped(1, 4, 6, 2)], tiles),
    )
    spectrogram = result()
    window = {"window_size": 128, "stride": 64, "magnitude_squared": True}
    bands = {"upper_frequency_limit": 4000, "lower_frequency_limit": 20}
    bands |= {"filterbank_channel_count": 12, "dct_coefficient_count": 5}
    chain(
        "AudioSpectrogram.Mfcc",
        Op("AudioSpectrogram", [floats(400, 1)], [spectrogram], bytes(flexbuffers.Dumps(window))),
        Op("Mfcc", [spectrogram, fixed([8000])], [result()], bytes(flexbuffers.Dumps(bands))),
    )
