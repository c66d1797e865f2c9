"""One core's peak: independent multiply-adds in registers, written at the vector stage."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

STEPS = 1_000_000
# Enough to hide the latency of two pipes, and few enough for 16 registers.
CHAINS = 12


def program(lanes: int) -> str:
    vector, chains = f"vector<{lanes}xf32>", range(CHAINS)
    memory, types = f"memref<{CHAINS * lanes}xf32>", ", ".join([vector] * CHAINS)
    lines = [
        f"func.func @main(%x: {memory}) -> {memory} {{",
        f"%y = memref.alloc() : {memory}",
        "%one = arith.constant 1 : index",
        f"%steps = arith.constant {STEPS} : index",
        *(f"%at{i} = arith.constant {i * lanes} : index" for i in chains),
        *(f"%x{i} = vector.load %x[%at{i}] : {memory}, {vector}" for i in chains),
        f"%sums:{CHAINS} = scf.for %step = %at0 to %steps step %one",
        f"iter_args({', '.join(f'%a{i} = %x{i}' for i in chains)}) -> ({types}) {{",
        *(f"%b{i} = vector.fma %x0, %x1, %a{i} : {vector}" for i in chains),
        f"scf.yield {', '.join(f'%b{i}' for i in chains)} : {types}",
        "}",
        *(f"vector.store %sums#{i}, %y[%at{i}] : {memory}, {vector}" for i in chains),
        f"return %y : {memory}",
        "}",
    ]
    return "\n".join(lines)


def measure(rt_run: Path) -> float:
    """GFLOP/s, at the best of the usual vector widths."""
    rates = []
    with tempfile.TemporaryDirectory() as scratch:
        for lanes in (4, 8, 16):
            np.save(f"{scratch}/x.npy", np.ones(CHAINS * lanes, np.float32))
            command = [str(rt_run), "-", f"--input=x={scratch}/x.npy", "--bench=0.3", "--json"]
            printed = subprocess.check_output(command, input=program(lanes).encode())
            rates.append(2 * lanes * CHAINS * STEPS / json.loads(printed)["min_ms"] / 1e6)
    return float(max(rates))
