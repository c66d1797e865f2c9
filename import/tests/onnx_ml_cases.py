"""The cases of against_onnxruntime.py on the operators of classical machine learning."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from conformance import Case
from onnx_model_builder import Input, case, given, ints

ROWS = Input("N=9 4")
TRANSFORMS = "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"
#: By the number of scores. Two classes may share one.
LABELS = {1: [0, 1], 3: [5, 1, 7]}
random = np.random.RandomState(0)


def reals(count: int, low: float = -1) -> list[float]:
    return [float(x) for x in random.uniform(low, 1, count)]


def features() -> Iterator[Case]:
    holes = given([[1, np.nan, 0], [np.nan, -2, 3]])
    yield case("ArrayFeatureExtractor-ml", ROWS, ints(3, 0))
    yield case("Binarizer-ml", ROWS, threshold=0.25)
    yield case("FeatureVectorizer-ml", ROWS, ROWS, inputdimensions=[4, 4])
    yield case(
        "Imputer-ml", holes, imputed_value_floats=[7.0, 8.0, 9.0], replaced_value_float=np.nan
    )
    codes = given([[4], [2], [9]], "i8")
    yield case("LabelEncoder-ml", codes, keys_int64s=[2, 4], values_floats=[0.5, 1.5])
    yield case("OneHotEncoder-ml", codes, cats_int64s=[2, 4])
    yield case("Scaler-ml", ROWS, offset=reals(4), scale=reals(4))
    for norm in "MAX", "L1", "L2":
        yield case(f"Normalizer-ml {norm}", ROWS, norm=norm)


def linear_models() -> Iterator[Case]:
    yield case("LinearRegressor-ml", ROWS, coefficients=reals(8), intercepts=reals(2), targets=2)
    for scores, transform in [(1, "NONE"), *((3, transform) for transform in TRANSFORMS)]:
        fitted: dict[str, Any] = {"coefficients": reals(4 * scores), "intercepts": reals(scores)}
        fitted |= {"classlabels_ints": LABELS[scores], "post_transform": transform}
        yield case(f"LinearClassifier-ml {scores} {transform}", ROWS, outputs="y,z", **fitted)
    for kernel in "LINEAR", "POLY", "RBF", "SIGMOID":
        machine: dict[str, Any] = {"kernel_type": kernel, "kernel_params": [0.7, 0.2, 3.0]}
        machine["support_vectors"] = reals(20)
        yield case(
            f"SVMRegressor-ml {kernel}",
            ROWS,
            coefficients=reals(5),
            rho=[0.1],
            n_supports=5,
            **machine,
        )
        machine |= {"coefficients": reals(10), "rho": reals(3), "vectors_per_class": [2, 1, 2]}
        yield case(
            f"SVMClassifier-ml {kernel}", ROWS, outputs="y,z", classlabels_ints=[3, 4, 9], **machine
        )


def forest(prefix: str, targets: int, modes: list[str], low: float = -1) -> dict[str, Any]:
    """Five random trees of uneven depth. Each leaf has a weight for each target."""
    nodes: list[dict[str, Any]] = []
    weights: list[dict[str, Any]] = []

    def grow(tree: int, depth: int) -> int:
        number = sum(node["treeids"] == tree for node in nodes)
        node = {"treeids": tree, "nodeids": number, "modes": "LEAF"}
        node |= {"featureids": random.randint(4), "values": random.randint(-2, 3) / 4}
        node |= {
            "truenodeids": 0,
            "falsenodeids": 0,
            "missing_value_tracks_true": random.randint(2),
        }
        nodes.append(node)
        if depth == 0 or (depth < 4 and random.rand() < 0.7):
            node["modes"] = f"BRANCH_{random.choice(modes)}"
            node["truenodeids"], node["falsenodeids"] = grow(tree, depth + 1), grow(tree, depth + 1)
        else:
            for target, weight in enumerate(reals(targets, low)):
                weights.append(
                    {"treeids": tree, "nodeids": number, "ids": target, "weights": weight / 5}
                )
        return number

    for tree in range(5):
        grow(tree, 0)
    attributes = {f"nodes_{key}": [node[key] for node in nodes] for key in nodes[0]}
    return attributes | {f"{prefix}_{key}": [row[key] for row in weights] for key in weights[0]}


def forests() -> Iterator[Case]:
    # Many features lie on a threshold, and some are missing.
    values = random.randint(-3, 4, (40, 4)) / 4
    rows = Input("N=40 4", values=np.where(random.rand(40, 4) < 0.1, np.nan, values).astype("f4"))
    every = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
    for aggregate in "SUM", "AVERAGE", "MIN", "MAX":
        for modes in every, ["LEQ"], ["LT"]:
            trees = forest("target", 2, modes)
            trees["aggregate_function"] = aggregate
            title = f"TreeEnsembleRegressor-ml {aggregate} {'/'.join(modes)}"
            yield case(title, rows, n_targets=2, base_values=reals(2), **trees)
    binary = [(1, "NONE", -1), (1, "NONE", 0), (1, "LOGISTIC", -1)]
    for scores, transform, low in [*binary, *((3, transform, -1) for transform in TRANSFORMS)]:
        trees = forest("class", scores, ["LEQ"], low)
        trees["post_transform"] = transform
        title = f"TreeEnsembleClassifier-ml {scores} {transform} from {low}"
        yield case(title, rows, outputs="y,z", classlabels_int64s=LABELS[scores], **trees)
