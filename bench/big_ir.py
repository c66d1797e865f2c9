#!/usr/bin/env python3
"""Time rt-opt beside mlir-opt on one large function, and compare their peak memory.

    bench/big_ir.py [--ops 1000000] [--rounds 5] [--rt-opt target/release/rt-opt]

The function is seeded integer arithmetic, rich in duplicates and dead code. The tools take turns,
each reading a file and writing a file; the figures are medians.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

JOBS = {"parse, verify, print": [], "the same with --cse": ["--cse"]}


def program(count: int) -> Iterator[str]:
    draw = random.Random(0)
    yield "func.func @main(%v0: i64, %v1: i64) -> i64 {\n"
    for i in range(2, count):
        if i % 16 == 0:
            yield f"  %v{i} = arith.constant {draw.randrange(4)} : i64\n"
        else:
            a, b = (max(0, i - draw.randint(1, 4)) for _ in range(2))
            name = draw.choice(["addi", "muli", "subi", "xori"])
            yield f"  %v{i} = arith.{name} %v{a}, %v{b} : i64\n"
    yield f"  return %v{count - 1} : i64\n}}\n"


def measure(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ops", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rt-opt", default="target/release/rt-opt")
    parser.add_argument("--mlir-opt", default=shutil.which("mlir-opt-22") or "mlir-opt")
    args = parser.parse_args()
    tools = {"mlir-opt": args.mlir_opt, "rt-opt": args.rt_opt}

    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "big.mlir"), Path(folder, "out.mlir")
        with source.open("w") as file:
            file.writelines(program(args.ops))
        print("| Job | Tool | Wall s | CPU s | Peak MB | Ops left | Speed-up |")
        print("|---|---|---|---|---|---|---|")
        for job, flags in JOBS.items():
            runs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in tools}
            left = {}
            for _ in range(args.rounds):
                for name, tool in tools.items():
                    runs[name].append(measure([tool, str(source), *flags, "-o", str(result)]))
                    with result.open() as file:
                        left[name] = sum("arith." in line for line in file)
                    result.unlink()
            baseline = statistics.median(run[0] for run in runs["mlir-opt"])
            for name in tools:
                wall, cpu, peak = map(statistics.median, zip(*runs[name], strict=True))
                figures = f"{wall:.2f} | {cpu:.2f} | {peak:.0f} | {left[name]}"
                print(f"| {job} | {name} | {figures} | {baseline / wall:.1f} |")


if __name__ == "__main__":
    main()
