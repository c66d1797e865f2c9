#!/usr/bin/env python3
"""Fill fuzz/corpus with the project's own test files, for the fuzzers to start from."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "import/tests/data"
# Mutations of a larger file nearly all land in its weights.
MAX_BYTES = 50_000
SEPARATOR = b"<next file>"


def members(archive: str) -> dict[str, bytes]:
    """The files in one of the importers' safetensors archives."""
    contents = (DATA / f"{archive}.safetensors").read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    index = json.loads(contents[8:start])
    index.pop("__metadata__", None)
    return {name: contents[start:][slice(*it["data_offsets"])] for name, it in index.items()}


def texts() -> Iterator[bytes]:
    for file in (ROOT / "lit-tests").rglob("*.mlir"):
        for part in file.read_bytes().split(b"// -----"):
            yield b"\n".join(it for it in part.splitlines() if not it.lstrip().startswith(b"//"))


def onnx_models() -> Iterator[bytes]:
    from onnx.backend.test.case.node import collect_testcases

    yield (ROOT / "examples/small_cnn.onnx").read_bytes()
    for case in collect_testcases(""):
        if isinstance(case.model, onnx.ModelProto):
            yield case.model.SerializeToString()


def graphdef_parts() -> Iterator[bytes]:
    """Runs of nodes from the one large graph. Each node is a field: a key, a length, its bytes."""
    contents, starts = (DATA / "graphdef.pb").read_bytes(), [0]
    while starts[-1] < len(contents):
        at, length, shift = starts[-1] + 1, 0, 0
        while contents[at] & 0x80:
            at, length, shift = at + 1, length | (contents[at] & 0x7F) << shift, shift + 7
        starts.append(at + 1 + (length | contents[at] << shift))
    for first, start in enumerate(starts):
        for count in (2, 4, 8):
            yield contents[start : starts[min(first + count, len(starts) - 1)]]


def keras_models() -> Iterator[bytes]:
    yield from (file.read_bytes() for file in DATA.glob("*.h5"))
    for file in DATA.glob("*.keras"):
        stored = BytesIO()
        with zipfile.ZipFile(file) as source, zipfile.ZipFile(stored, "w") as copy:
            for name in source.namelist():
                copy.writestr(name, source.read(name))
        yield stored.getvalue()


def mxnet_models() -> Iterator[bytes]:
    files = members("mxnet")
    for name, graph in files.items():
        if name.endswith("-symbol.json"):
            yield graph + b"\0" + files.get(name.replace("-symbol.json", "-0000.params"), b"")


def saved_models() -> Iterator[bytes]:
    files = members("saved_model")
    parts = "saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"
    for case in {name.split("/")[0] for name in files}:
        yield SEPARATOR.join(files[f"{case}/{part}"] for part in parts)


def pytorch_programs() -> Iterator[bytes]:
    parts = "models/model.json", "weights_config.json", "constants_config.json", "/weight_0"
    for name, contents in (members("pytorch") | members("pytorch_refused")).items():
        if name.endswith(".pt2"):
            with zipfile.ZipFile(BytesIO(contents)) as archive:
                found = (it for part in parts for it in archive.namelist() if it.endswith(part))
                yield SEPARATOR.join(map(archive.read, found))


def main() -> None:
    seeds = {
        "text": texts(),
        "lowering": texts(),
        "schedules": (file.read_bytes() for file in ROOT.glob("lit-tests/**/*.schedules")),
        "patterns": (file.read_bytes() for file in ROOT.glob("[el]*/**/*.patterns")),
        "onnx": onnx_models(),
        "tflite": (it for name, it in members("tflite").items() if name.endswith(".tflite")),
        "graphdef": graphdef_parts(),
        "keras": keras_models(),
        "mxnet": mxnet_models(),
        "saved_model": saved_models(),
        "pytorch": pytorch_programs(),
    }
    for target, files in seeds.items():
        folder = ROOT / "fuzz/corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for contents in (it for it in files if len(it) <= MAX_BYTES):
            (folder / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


if __name__ == "__main__":
    main()
