#!/usr/bin/env python3
"""Time rt-run beside other runtimes, print Markdown tables, and draw `speed.svg`.

Contestants take turns, each in a fresh process, and each keeps its best round's median. A peer
that fails, or whose floats differ from those of the format's own runtime, gets no time.
"""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import mlir_models
import models
import numpy as np
import peak
import peers
import plot
import pytorch_models

T = TypeVar("T")

# A child's peak memory starts at its parent's, so rt-run gets a small parent.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    inputs: models.Tensors
    # What the peers run: the model, or the same network in a format that they read.
    twin: Path
    readers: list[str]
    expected: peers.Outputs

    def is_answered_by(self, answers: peers.Outputs) -> bool:
        """Each runtime rounds a quantised model in its own way, so only floats are compared."""

        def is_among_answers(wanted: Any) -> bool:
            tolerance = 1e-3 * max(1e-3, abs(wanted).max())
            alike = (answer for answer in answers if answer.shape == wanted.shape)
            return any(np.allclose(answer, wanted, rtol=1e-3, atol=tolerance) for answer in alike)

        return all(is_among_answers(it) for it in self.expected if it.dtype.kind == "f")


def rough(figure: float) -> str:
    """Two significant digits, which is all that the noise leaves."""
    rounded = float(f"{figure:.2g}")
    decimals = 0 if rounded >= 10 else 1 if rounded >= 1 else 2
    return f"{rounded:.{decimals}f}"


def alone(function: Callable[..., T], *arguments: object) -> T:
    """Runs in a process of its own, so that no contestant's spinning threads slow the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def prepare(args: argparse.Namespace, name: str) -> Case:
    folder = args.home / name
    if not (folder / "inputs.npz").exists():
        print(f"making {name}", file=sys.stderr)
        alone(models.make, args.suite[name], folder)
    model, inputs = next(folder.glob("model.*")), dict(np.load(folder / "inputs.npz"))
    twin = next(folder.glob("twin.*"), model)
    has_iree = twin == model and not args.no_iree
    readers = [it for it in peers.READERS[twin.suffix] if it != "IREE" or has_iree]
    if model.suffix == ".pt2":
        readers.append("Inductor")
    if "IREE" in readers and not (folder / "iree.vmfb").exists():
        print(f"compiling {name} with IREE", file=sys.stderr)
        alone(peers.compile_with_iree, model, inputs)
    _, expected = alone(peers.time_peer, readers[0], twin, inputs, 2, 0)
    return Case(name, model, inputs, twin, readers, expected)


def run_ours(rt_run: Path, case: Case, flags: list[str]) -> tuple[Any, float, float]:
    """The report of rt-run, the seconds that it takes, and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, value) in enumerate(case.inputs.items()):
            np.save(f"{scratch}/{number}.npy", value)
            flags = [*flags, "--input", f"{name}={scratch}/{number}.npy"]
        command = [str(rt_run), str(case.model), "--output-dir", scratch, "--json", *flags]
        command.append("--no-cache")
        run = subprocess.run([sys.executable, "-c", MEASURE, *command], stdout=subprocess.PIPE)
        answers = [np.load(file) for file in Path(scratch).glob("output_*.npy")]
        if run.returncode or not case.is_answered_by(answers):
            sys.exit(f"rt-run failed on {case.name}, or its answer is wrong")
        report, seconds, kibibytes = map(json.loads, run.stdout.splitlines())
        return report, seconds, kibibytes * 1024 / 1e6


def time_peer(args: argparse.Namespace, case: Case, name: str, threads: int) -> float | None:
    try:
        ms, answers = alone(peers.time_peer, name, case.twin, case.inputs, threads, args.seconds)
    except Exception as error:  # Each peer raises its own kinds.
        print(f"{name} fails on {case.name}: {str(error)[:200]}", file=sys.stderr)
        return None
    return ms if case.is_answered_by(answers) else None


def race(args: argparse.Namespace, case: Case, threads: int) -> dict[str, float]:
    flags = ["--threads", str(threads), "--bench", str(args.seconds)]
    best, left = {"rt": np.inf}, case.readers
    for _ in range(args.rounds):
        best["rt"] = min(best["rt"], run_ours(args.rt_run, case, flags)[0]["median_ms"])
        for name in left:
            if ms := time_peer(args, case, name, threads):
                best[name] = min(best.get(name, np.inf), ms)
        # Noise cannot explain half the speed, and the slowest peers take longest to time.
        fastest = min(best.get(name, np.inf) for name in left)
        left = [name for name in left if best.get(name, np.inf) < 2 * fastest]
    return best


def print_latencies(args: argparse.Namespace, cases: list[Case], threads: int) -> dict[str, Any]:
    title = f"{threads} thread{'s' * (threads > 1)}, ms"
    columns = [name for name in peers.PEERS if any(name in case.readers for case in cases)]
    print(f"\n| {title} | rt | {' | '.join(columns)} | Ratio |")
    print("|---" + "|--:" * (len(columns) + 2) + "|")
    rows, ratios = {}, []
    for case in cases:
        row = rows[case.name] = race(args, case, threads)
        ratios.append(min(ms for name, ms in row.items() if name != "rt") / row["rt"])
        missing = {name: "fails" if name in case.readers else "" for name in columns}
        cells = [rough(row[it]) if it in row else missing[it] for it in ["rt", *columns]]
        print(f"| {case.name} | {' | '.join(cells)} | {rough(ratios[-1])} |", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"| Geometric mean {'| ' * (len(columns) + 2)}{rough(mean)} |")
    return rows


def print_costs(args: argparse.Namespace, cases: list[Case]) -> None:
    gflops = peak.measure(args.rt_run)
    print(f"\nOne core's peak is {gflops:.0f} GFLOP/s.\n")
    print("| Model | File, MB | Compile, s | Whole run, s | Memory, MB | Share of peak |")
    print("|---" + "|--:" * 5 + "|")
    for case in cases:
        runs = [run_ours(args.rt_run, case, []) for _ in range(args.rounds)]
        compile_seconds = statistics.median(run[0]["compile_ms"] for run in runs) / 1e3
        seconds, memory = statistics.median(run[1] for run in runs), max(run[2] for run in runs)
        report = run_ours(args.rt_run, case, ["--threads=1", "--profile", "--bench=0.5"])[0]
        operations = sum(kernel["flops"] or 0 for kernel in report["kernels"])
        share = operations / report["median_ms"] / 1e6 / gflops
        cells = f"{rough(compile_seconds)} | {rough(seconds)} | {memory:.0f} | {share:.0%}"
        print(f"| {case.name} | {case.model.stat().st_size / 1e6:.0f} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=", ".join(models.MODELS))
    parser.add_argument("--home", type=Path, required=True, help="for the models and the plot")
    parser.add_argument("--rt-run", type=Path, default=Path("target/release/rt-run"))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-iree", action="store_true", help="it takes minutes to compile")
    parser.set_defaults(suite=models.MODELS)
    for flag, suite, origin in (
        ("--mlir", mlir_models.MODELS, "torch-mlir and JAX"),
        ("--pytorch", pytorch_models.MODELS, "torch.export"),
    ):
        explanation = f"the models from {origin}"
        parser.add_argument(flag, dest="suite", action="store_const", const=suite, help=explanation)
    args = parser.parse_args()
    if unknown := set(args.names) - set(args.suite):
        parser.error(f"there is no model {min(unknown)}")
    cases = [prepare(args, name) for name in args.names or args.suite]

    times = {threads: print_latencies(args, cases, threads) for threads in args.threads}
    if args.suite is not models.MODELS:
        return
    print_costs(args, cases)
    plot.draw(times, args.home / "speed.svg")
    print(f"\nThe plot is {args.home / 'speed.svg'}")


if __name__ == "__main__":
    main()
