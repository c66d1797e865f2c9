#!/usr/bin/env python3
"""Time a start, from opening an ONNX model to its first result, and print a Markdown table.

rt starts with an empty compile cache, and then with the entry that this left. Each start is a
fresh process, and each cell is the median of the rounds. Needs `rtir`, and what `bench/run` made.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

START = """
import importlib, sys, time, numpy
runtime, feed = importlib.import_module(sys.argv[1]), dict(numpy.load(sys.argv[3]))
start = time.perf_counter()
runtime.InferenceSession(sys.argv[2]).run(None, feed)
print(time.perf_counter() - start)
"""


def start_ms(runtime: str, folder: Path, cache: str) -> float:
    command = [sys.executable, "-c", START, runtime, f"{folder}/model.onnx", f"{folder}/inputs.npz"]
    environment = {**os.environ, "XDG_CACHE_HOME": cache}
    return 1e3 * float(subprocess.check_output(command, env=environment))


def one_round(folder: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        return [start_ms(runtime, folder, cache) for runtime in ("rtir", "rtir", "onnxruntime")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="with model.onnx and inputs.npz")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    print("| ms | First start | Second start | ONNX Runtime |\n|---|--:|--:|--:|")
    for folder in args.folders:
        rounds = [one_round(folder) for _ in range(args.rounds)]
        cells = [f"{statistics.median(times):.0f}" for times in zip(*rounds, strict=True)]
        print(f"| {folder.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
