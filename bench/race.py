#!/usr/bin/env python3
"""Time rt-run beside ONNX Runtime and OpenVINO, and print Markdown tables.

Each model needs fixed shapes and one f32 input. Contestants take turns, each in a fresh process,
and each keeps its best round's median. All compute in f32, and must agree with ONNX Runtime.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import numpy.typing as npt

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

Array = npt.NDArray[np.float32]
Infer = Callable[[], Array]
T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    model: Path
    input_name: str
    input: Array
    expected: Array

    @staticmethod
    def of(model: Path) -> "Case":
        import onnxruntime

        session = onnxruntime.InferenceSession(model)
        [declared] = session.get_inputs()
        values = np.random.default_rng(0).standard_normal(declared.shape, np.float32)
        return Case(model, declared.name, values, session.run(None, {declared.name: values})[0])

    def check(self, answer: Array) -> None:
        np.testing.assert_allclose(answer, self.expected, rtol=1e-3, atol=1e-3)


def onnx_runtime(case: Case, threads: int) -> Infer:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(case.model, options)
    return lambda: session.run(None, {case.input_name: case.input})[0]


def open_vino(case: Case, threads: int) -> Infer:
    import openvino

    config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(case.model, "CPU", config).create_infer_request()
    return lambda: request.infer([case.input], share_inputs=True, share_outputs=True)[0]


PEERS = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}


def time_peer(name: str, case: Case, threads: int, seconds: float) -> float:
    infer = PEERS[name](case, threads)
    case.check(infer())
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        infer()
        samples.append(time.perf_counter() - start)
    return 1e3 * statistics.median(samples)


def alone(function: Callable[..., T], *arguments: object) -> T:
    """Runs in a process of its own, so that no contestant's spinning threads slow the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_ours(rt_run: Path, case: Case, flags: list[str]) -> tuple[str, float, float]:
    """What rt-run prints, the seconds it takes, and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        np.save(f"{scratch}/input.npy", case.input)
        files = ["--input", f"{case.input_name}={scratch}/input.npy", "--output-dir", scratch]
        start = time.perf_counter()
        run = subprocess.Popen([rt_run, case.model, *files, *flags], stdout=subprocess.PIPE)
        assert run.stdout
        printed = run.stdout.read().decode()
        _, status, usage = os.wait4(run.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"rt-run failed on {case.model}")
        case.check(np.load(f"{scratch}/output_0.npy"))
        return printed, seconds, usage.ru_maxrss * 1024 / 1e6


def race(args: argparse.Namespace, case: Case, threads: int) -> str:
    flags = ["--threads", str(threads), "--bench", str(args.seconds), "--json"]
    rounds = []
    for _ in range(args.rounds):
        ours = json.loads(run_ours(args.rt_run, case, flags)[0])["median_ms"]
        rounds.append([ours, *(alone(time_peer, p, case, threads, args.seconds) for p in PEERS)])
    best = np.min(rounds, axis=0)
    times = " | ".join(f"{ms:.2f}" for ms in best)
    return f"| {case.model.stem} | {threads} | {times} | {min(best[1:]) / best[0]:.2f} |"


def first_result(args: argparse.Namespace, case: Case) -> str:
    runs = [run_ours(args.rt_run, case, []) for _ in range(args.rounds)]
    seconds, peak = min(run[1] for run in runs), max(run[2] for run in runs)
    size = case.model.stat().st_size / 1e6
    return f"| {case.model.stem} | {size:.0f} | {seconds:.2f} | {peak:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--rt-run", type=Path, default=Path("target/release/rt-run"))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    cases = [alone(Case.of, model) for model in args.models]

    print(f"| Model | Threads | rt, ms | {', ms | '.join(PEERS)}, ms | Best peer / rt |")
    print("|---" * 6 + "|")
    for threads in args.threads:
        for case in cases:
            print(race(args, case, threads), flush=True)
    print("\n| Model | File, MB | File to first result, s | Peak memory, MB |")
    print("|---" * 4 + "|")
    for case in cases:
        print(first_result(args, case), flush=True)


if __name__ == "__main__":
    main()
