"""Collects test cases that each have model files of their own, as `CASE/FILE` in one archive.

opt-tool/tests/model_cases.rs unpacks each case and runs it with rt-run.
"""

import io
import json

import numpy as np

FILES: dict[str, np.ndarray] = {}


def record(
    case: str,
    model: dict[str, bytes],
    inputs: dict[str, np.ndarray],
    outputs: list[np.ndarray] | None,
    atol: float,
) -> None:
    """The first file of `model` is the one to run. Integers get no relative tolerance.

    `outputs` is None where the format's runtime stops with an error, as rt then must.
    """
    assert f"{case}/case.json" not in FILES, f"{case} is recorded twice"
    spec = {"model": next(iter(model)), "inputs": list(inputs), "atol": atol}
    if outputs is None:
        spec["stops"] = True
    files = {**model, "case.json": json.dumps(spec).encode()}
    for kind, arrays in (("input", list(inputs.values())), ("output", outputs or [])):
        for index, array in enumerate(arrays):
            stream = io.BytesIO()
            np.save(stream, array.copy())
            files[f"{kind}_{index}.npy"] = stream.getvalue()
    for name, contents in files.items():
        FILES[f"{case}/{name}"] = np.frombuffer(contents, np.uint8)
