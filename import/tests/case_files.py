"""Collects test cases as `CASE/FILE` in one safetensors archive.

opt-tool/tests/model_cases.rs unpacks each case and runs it with rt-run. A case holds `case.json`,
`input_N.npy`, `output_N.npy`, and its model's files, unless the model lies in `data/`.
"""

import io
import json
import struct
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"

_files: dict[str, bytes] = {}


def record(
    case: str,
    model: dict[str, bytes] | str,
    inputs: dict[str, np.ndarray],
    outputs: list[np.ndarray] | dict[str, np.ndarray] | None,
    atol: float,
    rtol: float | None = None,
    flags: tuple[str, ...] = (),
) -> None:
    """`model` is its files, of which the first is the one to run, or the name of one in `data/`.

    `outputs` are the model's own, or those with these names. They are None where the format's
    runtime stops with an error, as rt then must. Integers get no relative tolerance.
    `flags` go to rt-run.
    """
    assert f"{case}/case.json" not in _files, f"{case} is recorded twice"
    files = {} if isinstance(model, str) else dict(model)
    name = model if isinstance(model, str) else next(iter(model))
    spec = {"model": name, "inputs": list(inputs), "atol": atol}
    if rtol is not None:
        spec["rtol"] = rtol
    if flags:
        spec["flags"] = flags
    if outputs is None:
        spec["stops"] = True
    if isinstance(outputs, dict):
        spec["outputs"] = list(outputs)
        outputs = list(outputs.values())
    files["case.json"] = json.dumps(spec).encode()
    for kind, arrays in (("input", list(inputs.values())), ("output", outputs or [])):
        for index, array in enumerate(arrays):
            stream = io.BytesIO()
            np.save(stream, array.copy())
            files[f"{kind}_{index}.npy"] = stream.getvalue()
    _files.update({f"{case}/{name}": contents for name, contents in files.items()})


def save(archive: str) -> None:
    """Writes the cases that have been recorded since the last call."""
    header: dict[str, object] = {}
    body = b""
    for name, contents in _files.items():
        span = [len(body), len(body) + len(contents)]
        header[name] = {"dtype": "U8", "shape": [len(contents)], "data_offsets": span}
        body += contents
    text = json.dumps(header, separators=(",", ":")).encode()
    (DATA / archive).write_bytes(struct.pack("<Q", len(text)) + text + body)
    _files.clear()
