#!/usr/bin/env python3
"""Time the GPU schedules beside one work-item for each element, and print a Markdown table.

Each model needs fixed shapes. All contestants run the same fused nests on the same device, take
turns in fresh processes, and keep their best round's median. All must agree with the CPU's result.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

CONTESTANTS = {
    "Naive": ["--target", "opencl", "--lower-to=tloop", "--schedule-gpu=naive=true"],
    "opencl": ["--target", "opencl", "--lower-to=tloop"],
    "mali": ["--target", "mali", "--lower-to=tloop"],
}


def race(args: argparse.Namespace, model: Path, scratch: Path) -> tuple[str, dict[str, float]]:
    """The device's name, and each contestant's time in milliseconds."""
    rt_opt, rt_run = args.tools / "rt-opt", args.tools / "rt-run"

    def run(path: Path, *flags: str | Path) -> str:
        command = [rt_run, path, "--output-dir", scratch, *flags]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(model)
    expected = np.load(scratch / "output_0.npy")
    for name, passes in CONTESTANTS.items():
        files = [f"--weights-file={scratch}/{name}.safetensors", "-o", f"{scratch}/{name}.mlir"]
        subprocess.run([rt_opt, model, *passes, *files], check=True)

    flags = ["--bench", str(args.seconds), "--json"]
    flags += ["--device", args.device] if args.device else []
    best = dict.fromkeys(CONTESTANTS, float("inf"))
    for _ in range(args.rounds):
        for name in CONTESTANTS:
            report = json.loads(run(scratch / f"{name}.mlir", *flags))
            found = np.load(scratch / "output_0.npy")
            np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
            best[name] = min(best[name], report["median_ms"])
    return report["device"], best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--tools", type=Path, default=Path("target/release"))
    parser.add_argument("--device")
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    print(f"| Model | Device | {', ms | '.join(CONTESTANTS)}, ms | Naive / opencl | Naive / mali |")
    print("|---" * 7 + "|")
    for model in args.models:
        with tempfile.TemporaryDirectory() as scratch:
            device, best = race(args, model, Path(scratch))
        times = " | ".join(f"{ms:.0f}" for ms in best.values())
        ratios = " | ".join(f"{best['Naive'] / best[name]:.1f}" for name in ("opencl", "mali"))
        print(f"| {model.stem} | {device} | {times} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
