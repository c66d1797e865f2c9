#!/usr/bin/env python3
"""Checks rt's answers on this machine's GPU, and times them beside PyTorch if that is installed.

It needs Python 3.9 and an OpenCL driver. RT_DEVICE chooses among several devices. Both contestants
compute in f32 without TF32, take their input from the host's memory, and bring their output back.
They take turns, and keep their best round's median.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib.util
import json
import lzma
import statistics
import sys
import tempfile
import time
from array import array
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
RT_F32 = 12
# The largest error that is allowed, as a fraction of the largest expected value.
TOLERANCE = 1e-4


class Tensor(ctypes.Structure):
    _fields_ = [
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("data", ctypes.POINTER(ctypes.c_float)),
    ]


class Library:
    """One compiled model, with its input."""

    def __init__(self, name: str, shape: list[int]) -> None:
        # The folder for temporary files may not allow code to run.
        with tempfile.NamedTemporaryFile(dir=HERE, prefix=name, suffix=".so") as file:
            file.write(lzma.decompress((HERE / f"{name}.so.xz").read_bytes()))
            file.flush()
            self.code = ctypes.CDLL(file.name)
        elements = read_floats(HERE / f"{name}.input")
        extents = (ctypes.c_int64 * len(shape))(*shape)
        self.input = Tensor(
            RT_F32, len(shape), extents, (ctypes.c_float * len(elements))(*elements)
        )
        self.output, self.context = Tensor(), ctypes.c_void_p()
        self.error = ctypes.create_string_buffer(1 << 16)
        self.check(
            self.code.model_create(ctypes.c_size_t(0), ctypes.byref(self.context), self.error)
        )

    def check(self, status: int) -> None:
        if status != 0:
            sys.exit(f"error: {self.error.value.decode(errors='replace')}")

    def run(self) -> None:
        given, taken, one = ctypes.byref(self.input), ctypes.byref(self.output), ctypes.c_size_t(1)
        self.check(self.code.model_run(self.context, given, one, taken, one, self.error))

    def device(self) -> str:
        self.code.model_device.restype = ctypes.c_char_p
        return str(self.code.model_device(self.context).decode(errors="replace"))

    def relative_error(self, expected: array[float], shape: list[int]) -> float:
        self.run()
        if self.output.shape[: self.output.rank] != shape:
            return float("inf")
        found = self.output.data[: len(expected)]
        errors = [abs(found[at] - wanted) for at, wanted in enumerate(expected)]
        # `max` would drop a NaN.
        if any(error != error for error in errors):
            return float("inf")
        return float(max(errors) / max(map(abs, expected)))


def read_floats(path: Path) -> array[float]:
    return array("f", path.read_bytes())


def pytorch(name: str) -> tuple[str, Callable[[], object]]:
    """Where PyTorch runs, and a function that runs the network once."""
    import torch
    from networks import NETWORKS

    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    device = "cuda" if torch.cuda.is_available() else "cpu"
    build, shape = NETWORKS[name]
    network, example = build().eval().to(device), torch.randn(shape)
    place = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    return f"PyTorch {torch.__version__}, eager, on {place}", lambda: network(
        example.to(device)
    ).cpu()


def median_ms(run: Callable[[], object], seconds: float) -> float:
    run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    kit = json.loads((HERE / "models.json").read_text())

    rows, is_right, device, peer = [], True, "", "PyTorch is not installed"
    for name, shapes in kit["models"].items():
        library = Library(name, shapes["input"])
        contestants: list[Callable[[], object]] = [library.run]
        if importlib.util.find_spec("torch"):
            peer, run = pytorch(name)
            contestants.append(run)
        rounds = [[median_ms(it, args.seconds) for it in contestants] for _ in range(args.rounds)]
        ours, *theirs = [min(times[at] for times in rounds) for at in range(len(contestants))]
        error = library.relative_error(read_floats(HERE / f"{name}.expected"), shapes["output"])
        is_right &= error <= TOLERANCE
        verdict = "right" if error <= TOLERANCE else "WRONG"
        compared = f"{theirs[0]:.3f} | {theirs[0] / ours:.2f}" if theirs else "- | -"
        rows.append(f"| {name} | {verdict} | {error:.1e} | {ours:.3f} | {compared} |")
        device = library.device()
        library.code.model_destroy(library.context)

    print(f"rt for `{kit['target']}` on {device}. {peer}.\n")
    print("| Model | Answer | Error | rt, ms | PyTorch, ms | PyTorch / rt |\n" + "|---" * 6 + "|")
    print("\n".join(rows))
    sys.exit(0 if is_right else 1)


if __name__ == "__main__":
    main()
