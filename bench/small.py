#!/usr/bin/env python3
"""Time small models and two detectors beside ONNX Runtime, with fixed and with symbolic sizes.

The two take turns on one thread, and each keeps its best round's median. It prints ONNX Runtime's
time over rt's, slowest first, and stops if an answer is wrong.
"""

import argparse
import fnmatch
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import peers
from models import Tensors
from net import Net
from race import alone, rough
from small_models import CASES

DETECTORS = ["ssdlite", "yolo"]
MODES = {"Fixed": [], "Symbolic": ["--keep-dynamic"]}


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    inputs: Tensors
    rtol: float
    atol: float


def make_detector(name: str, model: Path) -> Tensors:
    import detectors

    return detectors.make(name, model)


def make(name: str, folder: Path) -> Case:
    model = folder / "model.onnx"
    if name in DETECTORS:
        return Case(name, model, alone(make_detector, name, model), 1e-3, 2e-2)
    net = Net(name)
    onnx.save(net.model(CASES[name](net)), model)
    return Case(name, model, net.feed, net.rtol, net.atol)


def check(case: Case, expected: peers.Outputs, folder: Path) -> None:
    for number, wanted in enumerate(expected):
        found = np.load(folder / f"output_{number}.npy")
        is_close = found.shape == wanted.shape and np.allclose(found, wanted, case.rtol, case.atol)
        # Scores that differ by a rounding may swap two detections, so those are compared as a set.
        if not is_close and case.name in DETECTORS and found.shape == wanted.shape:
            is_close = np.allclose(np.sort(found, 0), np.sort(wanted, 0), case.rtol, case.atol)
        if not is_close:
            sys.exit(f"output {number} of {case.name} is wrong")


def race(args: argparse.Namespace, case: Case, folder: Path) -> tuple[list[float], float]:
    """The ratio in each of the modes, and the seconds that compiling for fixed sizes takes."""
    np.savez(folder / "inputs.npz", allow_pickle=False, **case.inputs)
    command = [args.rt_run, case.model, "--input", folder / "inputs.npz", "--output-dir", folder]
    command.append("--no-cache")
    command += ["--threads=1", f"--bench={args.seconds}", "--json"]
    theirs, ours, compiling = np.inf, dict.fromkeys(MODES, np.inf), np.inf
    for _ in range(args.rounds):
        ms, expected = peers.time_peer("ONNX Runtime", case.model, case.inputs, 1, args.seconds)
        theirs = min(theirs, ms)
        for mode, flags in MODES.items():
            run = subprocess.run([*command, *flags], stdout=subprocess.PIPE, check=True)
            check(case, expected, folder)
            report = json.loads(run.stdout)
            ours[mode] = min(ours[mode], report["median_ms"])
            if not flags:
                compiling = min(compiling, report["compile_ms"] / 1e3)
    return [theirs / ms for ms in ours.values()], compiling


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs for the models' names")
    parser.add_argument("--rt-run", type=Path, default=Path("target/release/rt-run"))
    parser.add_argument("--seconds", type=float, default=0.2)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    names = [*CASES, *DETECTORS]
    names = [it for it in names if any(fnmatch.fnmatch(it, glob) for glob in args.patterns)]
    if not names:
        parser.error("no model has such a name")

    rows = {}
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            rows[name] = race(args, make(name, Path(folder)), Path(folder))
    print(f"| Model | {' | '.join(MODES)} | Compile, s |\n|---|--:|--:|--:|")
    for name, (ratios, seconds) in sorted(rows.items(), key=lambda row: min(row[1][0])):
        print(f"| {name} | {' | '.join(map(rough, [*ratios, seconds]))} |")
    means = map(statistics.geometric_mean, zip(*(it for it, _ in rows.values()), strict=True))
    print(f"| Geometric mean | {' | '.join(map(rough, means))} | |")


if __name__ == "__main__":
    main()
