"""TFLite cases for the operators that move or choose elements."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import int64 as i64
from tflite_case_builder import (
    case,
    chain,
    coded_weights,
    fixed,
    flags,
    floats,
    given,
    ints,
    result,
    rng,
    weights,
)
from tflite_writer import Op


def layout() -> None:
    case("RESHAPE", [floats(2, 6), fixed([3, -1, 2])])
    case("RESHAPE.option", [floats(2, 6)], "Reshape", newShape=[4, 3])
    case("SQUEEZE", [floats(1, 2, 1, 3)], "Squeeze", squeezeDims=[-2])
    case("EXPAND_DIMS", [floats(2, 3), fixed(-1)])
    case("TRANSPOSE", [floats(2, 3, 4), fixed([-1, 0, 1])])
    case("REVERSE_V2", [floats(2, 3, 4), fixed([1, 2])])
    case("BROADCAST_TO", [floats(3, 1), fixed([2, 3, 4])])
    case("BROADCAST_ARGS", [given([3, 1]), given([2, 1, 4])])
    case("TILE", [floats(2, 3), fixed([2, 3])])
    case("CONCATENATION", [floats(2, 3), floats(2, 1)], "Concatenation", axis=-1)
    case("PACK", [floats(2, 3), floats(2, 3)], "Pack", valuesCount=2, axis=-2)
    case("UNPACK", [floats(3, 2, 4)], "Unpack", [result(), result()], num=2, axis=1)
    case("SPLIT", [fixed(-1), floats(2, 6)], "Split", [result(), result()], numSplits=2)
    parts = [result() for _ in range(3)]
    case("SPLIT_V", [floats(2, 7), fixed([2, -1, 1]), fixed(1)], "SplitV", parts, numSplits=3)
    case("SLICE", [floats(3, 4, 5), given([1, 0, 2]), fixed([2, -1, 1])])
    bounds = [fixed([1, 0, 0, -1, 3]), fixed([2, 0, 0, 0, 0]), fixed([1, 1, 1, -2, -1])]
    masks: dict[str, Any] = {"shrinkAxisMask": 1, "newAxisMask": 2, "ellipsisMask": 4}
    case("STRIDED_SLICE", [floats(2, 2, 5, 4), *bounds], "StridedSlice", endMask=16, **masks)
    bounds = [given([1, 2]), fixed([2, 3]), fixed([1, 1])]
    case("STRIDED_SLICE.offset", [floats(4, 6), *bounds], "StridedSlice", offset=True)
    pads = fixed([[1, 0], [2, 1]])
    case("PAD", [floats(2, 3), pads])
    case("PADV2", [floats(2, 3), pads, floats(1)])
    for mode in range(2):
        case(f"MIRROR_PAD.{mode}", [floats(2, 3), pads], "MirrorPad", mode=mode)
    case("SPACE_TO_DEPTH", [floats(1, 4, 6, 2)], "SpaceToDepth", blockSize=2)
    case("DEPTH_TO_SPACE", [floats(1, 2, 3, 8)], "DepthToSpace", blockSize=2)
    case("SPACE_TO_BATCH_ND", [floats(2, 3, 3, 1), fixed([2, 3]), pads])
    case("BATCH_TO_SPACE_ND", [floats(12, 2, 2, 1), fixed([2, 3]), pads])
    case("SHAPE", [floats(2, 3)], "Shape", result(i32), outType=schema.TensorType.INT32)
    case("RANK", [floats(2, 3)], to=result(i32))
    case("FILL", [fixed([2, 3]), floats()], to=result())
    case("RANGE", [given(9), fixed(-2), fixed(-3)])
    for name, table in ("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor"):
        for option in "", "alignCorners", "halfPixelCenters":
            grid: dict[str, Any] = {option: True} if option else {}
            inputs = [floats(1, 3, 10, 2), fixed([6, 7])]
            case(f"RESIZE_{name}.{option or 'plain'}", inputs, f"Resize{table}", **grid)


def indexing() -> None:
    case("GATHER", [floats(2, 4, 3), given([[3, 0], [1, 1]])], "Gather", axis=1)
    inputs = [floats(2, 3, 4, 2), ints(2, 5, low=0, high=3)]
    case("GATHER.batched", inputs, "Gather", axis=2, batchDims=1)
    case("GATHER_ND", [floats(3, 4, 2), given([[2, 3], [0, 1]])])
    case("EMBEDDING_LOOKUP", [given([2, 0, 2]), weights(3, 4)], to=result())
    case("EMBEDDING_LOOKUP.hybrid", [given([2, 0]), coded_weights(3, 4, axis=0)], to=result())
    case("SCATTER_ND", [given([[2], [0], [2]]), floats(3, 2), fixed([4, 2])], to=result())
    inputs = [given([[0, 1], [2, 0]]), fixed([3, 2]), floats(2), floats()]
    case("SPARSE_TO_DENSE", inputs, "SparseToDense", result())
    case("DYNAMIC_UPDATE_SLICE", [floats(2, 4, 5), floats(2, 2, 3), given([0, 1, 4])])
    inputs = [given([[0, 2], [-1, 3]]), fixed(3), floats(), floats()]
    case("ONE_HOT", inputs, "OneHot", result(), axis=1)
    case("MATRIX_DIAG", [floats(2, 3)])
    case("MATRIX_SET_DIAG", [floats(2, 3, 4), floats(2, 3)])
    case("REVERSE_SEQUENCE", [floats(3, 4, 2), given([4, 1, 3])], "ReverseSequence", seqDim=1)
    case("SEGMENT_SUM", [floats(4, 2), fixed([0, 0, 1, 2])])
    for kind in "SUM PROD MIN MAX".split():
        case(f"UNSORTED_SEGMENT_{kind}", [floats(4, 2), given([2, -1, 0, 2]), fixed([4])])
    case("TOPK_V2", [ints(2, 9, low=0, high=4), fixed(4)], to=[result(i32), result(i32)])
    pair = [result(i32), result(i32)]
    case("UNIQUE", [ints(9, low=0, high=4)], "Unique", pair, idxOutType=schema.TensorType.INT32)
    case("WHERE", [flags(3, 4)], to=result(i64))
    for name in "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN".split():
        case(name, [floats(2, 3, 4), fixed([0, -1, 2])], "Reducer", keepDims=name != "SUM")
    for name in "REDUCE_ANY REDUCE_ALL".split():
        case(name, [flags(9, 2), fixed(1)], "Reducer")
    for name in "Max", "Min":
        inputs, wide = [ints(4, 9, low=0, high=3), fixed(-1)], schema.TensorType.INT64
        case(f"ARG_{name.upper()}", inputs, f"Arg{name}", result(i64), outputType=wide)
    case("CUMSUM", [floats(2, 5), fixed(1)], "Cumsum", exclusive=True, reverse=True)
    for name, rows in ("REAL", 4), ("IMAG", 4), ("COMPLEX_ABS", 1):
        spectrum, flat = result(np.complex64), result(np.complex64)
        transform = Op("RFFT2D", [floats(2, min(rows, 3), 6), fixed([rows, 8])], [spectrum])
        reshape = Op("RESHAPE", [spectrum, fixed([2, -1])], [flat])
        chain(f"RFFT2D.{name}", transform, reshape, Op(name, [flat], [result()]))


def detection() -> None:
    centres, sizes = rng.uniform(0.3, 0.7, (30, 2)), rng.uniform(0.2, 0.5, (30, 2))
    boxes = given(np.hstack([centres + sizes / 2, centres - sizes / 2]), f32)
    inputs = [boxes, floats(30, low=0, high=1), fixed(20), fixed(0.3, f32), fixed(0.2, f32)]
    case("NON_MAX_SUPPRESSION_V4", inputs, to=[result(i32), result(i32)])
    case(
        "NON_MAX_SUPPRESSION_V5", [*inputs, fixed(0, f32)], to=[result(i32), result(), result(i32)]
    )

    anchors = fixed(np.hstack([centres, sizes]), f32)
    settings = {
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0, "num_classes": 3},
        **{"nms_score_threshold": 0.4, "nms_iou_threshold": 0.3, "max_detections": 4},
        "max_classes_per_detection": 1,
    }
    # The fast kernel leaves its unused rows undefined, so those cases fill every row.
    variants: dict[str, dict[str, Any]] = {
        "fast": {},
        "two_classes": {"max_classes_per_detection": 2},
        "regular": {"use_regular_nms": True, "detections_per_class": 3, "max_detections": 12},
        "best_few": {"use_regular_nms": True},
        "none": {"use_regular_nms": True, "nms_score_threshold": 2.0},
    }
    for label, changes in variants.items():
        inputs = [floats(1, 30, 6), floats(1, 30, 4, low=0, high=1), anchors]
        options, outputs = flexbuffers.Dumps(settings | changes), [result() for _ in range(4)]
        case(f"TFLite_Detection_PostProcess.{label}", inputs, bytes(options), outputs)
