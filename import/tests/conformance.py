#!/usr/bin/env python3
"""Run the ONNX standard's node tests, which the onnx package generates, through rt-run.

A case is right, refused with a diagnostic, wrong, or crashed. This fails if any is wrong or
crashed, or if fewer are right than docs/onnx.md says. Arguments after `--` go to rt-run.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.backend.test.case.node import collect_testcases

SUPPORT_PAGE = Path(__file__).parents[2] / "docs" / "onnx.md"
TIMEOUT_SECONDS = 300
# The standard does not fix a random stream, but these cases expect one.
RANDOM = re.compile(r"test_(bernoulli|random|multinomial|training_dropout(?!_zero_ratio))")
# Cases whose expected values are at fault; docs/onnx.md gives the evidence.
DISPUTED = re.compile(
    r"test_(averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    r"|dft_inverse(_opset19)?)$"
)
NPY_TYPES = {
    onnx.helper.np_dtype_to_tensor_dtype(np.dtype(code))
    for code in ("?", "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
}


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict[str, NDArray[Any]]
    outputs: list[NDArray[Any]] | None  # None if the run must stop with an error
    rtol: float
    atol: float


def standard_cases() -> Iterator[Case]:
    """The cases whose inputs and outputs are tensors that a .npy file can hold."""
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)  # type: ignore[arg-type, unused-ignore]
    for test in sorted(tests, key=lambda test: test.name):
        assert test.model and test.data_sets
        graph = test.model.graph
        types = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
        if types <= NPY_TYPES and not RANDOM.match(test.name):
            [(inputs, outputs)] = test.data_sets
            given = {p.name: array(p, v) for p, v in zip(graph.input, inputs, strict=True)}
            expected = [array(p, v) for p, v in zip(graph.output, outputs, strict=True)]
            yield Case(test.name, test.model, given, expected, test.rtol, test.atol)


def array(port: onnx.ValueInfoProto, value: Any) -> NDArray[Any]:
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    return np.asarray(value, onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type))


def judge(case: Case, command: list[str]) -> tuple[str, str]:
    """The verdict, and what there is to say about it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        onnx.save(case.model, folder / "model.onnx")
        arguments = [str(folder / "model.onnx"), "--output-dir", scratch]
        for index, (name, value) in enumerate(case.inputs.items()):
            np.save(folder / f"input_{index}.npy", value)
            arguments += ["--input", f"{name}={folder}/input_{index}.npy"]
        try:
            run = subprocess.run(
                command + arguments, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return "crashed", "timed out"
        if case.outputs is None and run.returncode in (0, 1):
            return ("right", "") if run.returncode else ("wrong", "it does not stop")
        if run.returncode != 0 or case.outputs is None:
            verdict = "refused" if run.returncode == 1 else "crashed"
            return verdict, " ".join(run.stderr.split())[:200]
        for index, expected in enumerate(case.outputs):
            if difference := differ(np.load(folder / f"output_{index}.npy"), expected, case):
                verdict = "disputed" if DISPUTED.match(case.name) else "wrong"
                return verdict, f"output {index}: {difference}"
    return "right", ""


def differ(actual: NDArray[Any], expected: NDArray[Any], case: Case) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    agrees = np.asarray(actual == expected)
    if expected.dtype.kind == "f" or case.atol >= 1:
        wide = actual.astype(np.float64), expected.astype(np.float64)
        agrees = np.asarray(np.isclose(*wide, case.rtol, case.atol, equal_nan=True))
    return None if agrees.all() else f"{actual[~agrees][0]}, not {expected[~agrees][0]}"


def run_all(cases: list[Case], command: list[str], shown: set[str]) -> Counter[str]:
    """Counts the verdicts, and prints each case whose verdict is among `shown`."""
    tally: Counter[str] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = pool.map(lambda case: judge(case, command), cases)
        for case, (verdict, detail) in zip(cases, verdicts, strict=True):
            tally[verdict] += 1
            if verdict in shown:
                print(f"{verdict}: {case.name}: {detail}", flush=True)
    return tally


def documented_count() -> int:
    found = re.search(r"\*\*([\d,]+) of [\d,]+\*\*", SUPPORT_PAGE.read_text())
    assert found, f"{SUPPORT_PAGE} gives no conformance count"
    return int(found[1].replace(",", ""))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rt-run", default="target/release/rt-run")
    parser.add_argument("--only", default="", help="a regular expression for the cases to run")
    parser.add_argument("--show-refused", action="store_true")
    parser.add_argument("flags", nargs="*")
    arguments = parser.parse_args()

    cases = [case for case in standard_cases() if re.search(arguments.only, case.name)]
    shown = {"wrong", "crashed"} | ({"refused"} if arguments.show_refused else set())
    tally = run_all(cases, [arguments.rt_run, "--threads=1", *arguments.flags], shown)
    failed = tally["wrong"] + tally["crashed"]
    others = ", ".join(f"{tally[v]} {v}" for v in ("refused", "disputed", "wrong", "crashed"))
    print(f"{tally['right']} of {len(cases)} right; {others}")
    if not arguments.only and not arguments.flags and tally["right"] < documented_count():
        print(f"{SUPPORT_PAGE.name} says that {documented_count()} are right")
        return 1
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
