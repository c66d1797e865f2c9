"""Stores cases' tensors in one safetensors file, as `case/input/NAME` and `case/output/NAME`."""

import json
import struct
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"


def save(file: str, tensors: dict[str, np.ndarray]) -> None:
    header: dict[str, object] = {}
    body = b""
    for name, tensor in tensors.items():
        kind = "BOOL" if tensor.dtype == bool else f"{tensor.dtype.kind}{8 * tensor.itemsize}"
        span = [len(body), len(body) + tensor.nbytes]
        header[name] = {"dtype": kind.upper(), "shape": tensor.shape, "data_offsets": span}
        body += tensor.tobytes()
    text = json.dumps(header, separators=(",", ":")).encode()
    (DATA / file).write_bytes(struct.pack("<Q", len(text)) + text + body)
