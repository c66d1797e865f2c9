"""Times a C program that is linked to a compiled model, beside rt-run on the same model.

    python bench/library.py MODEL NAME=FILE.npy... [--threads N]

The inputs are given in the model's order. The two take turns, and must give the same bytes.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

RUNNER = Path(__file__).with_name("run_library.c")


def write_inputs(folder: Path, arrays: Sequence[NDArray[Any]]) -> None:
    """In the format of run_library.c."""
    for position, array in enumerate(arrays):
        heading = np.array([array.ndim, *array.shape], np.int64)
        (folder / f"input_{position}").write_bytes(heading.tobytes() + array.tobytes())


def read_output(folder: Path, position: int, dtype: DTypeLike) -> NDArray[Any]:
    data = (folder / f"output_{position}").read_bytes()
    rank = int(np.frombuffer(data, np.int64, 1)[0])
    shape = np.frombuffer(data, np.int64, rank, 8)
    return np.frombuffer(data[8 * (1 + rank) :], dtype).reshape(tuple(shape))


def printed_by(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def compare(args: argparse.Namespace, folder: Path) -> None:
    arrays = {name: np.load(path) for name, path in (it.split("=", 1) for it in args.inputs)}
    write_inputs(folder, list(arrays.values()))
    shapes = [f"--input-shape={name}={'x'.join(map(str, it.shape))}" for name, it in arrays.items()]
    printed_by(args.bin / "rt-compile", args.model, *shapes, "-o", folder / "model.so")
    flags = ["-O2", "-I", folder, "-Wl,-rpath,$ORIGIN"]
    printed_by("cc", *flags, RUNNER, folder / "model.so", "-o", folder / "runner")

    rt_run = [args.bin / "rt-run", args.model, "--input", *args.inputs, "--output-dir", folder]
    rt_run += ["--threads", args.threads, "--bench", args.seconds, "--json"]
    in_c, in_rt_run = [], []
    for _ in range(args.rounds):
        in_c.append(float(printed_by(folder / "runner", args.threads, args.seconds, folder)))
        report = json.loads(printed_by(*rt_run))
        in_rt_run.append(report["median_ms"])
    for position in range(len(report["outputs"])):
        wanted = np.load(folder / f"output_{position}.npy")
        if read_output(folder, position, wanted.dtype).tobytes() != wanted.tobytes():
            raise SystemExit(f"output {position} differs")
    ratios = [c / ours for c, ours in zip(in_c, in_rt_run, strict=True)]
    print(
        f"C {statistics.median(in_c):.3f} ms, rt-run {statistics.median(in_rt_run):.3f} ms; "
        f"ratio {statistics.median(ratios):.3f}, from {min(ratios):.3f} to {max(ratios):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", nargs="+", metavar="NAME=FILE.npy")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--bin", type=Path, default=Path("target/release"), help="holds the tools")
    with tempfile.TemporaryDirectory() as folder:
        compare(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
