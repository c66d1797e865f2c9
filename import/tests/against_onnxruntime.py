#!/usr/bin/env python3
"""Compare rt-run with ONNX Runtime on what the standard's node tests leave out.

That is older opsets, ONNX Runtime's own operators, rarely used attributes, and sizes at which
another algorithm takes over. Each case runs specialised, and then with --keep-dynamic, where
its marked axes are symbolic. Arguments after `--` go to rt-run.
"""

import argparse
import re
import sys
from dataclasses import replace

from conformance import run_all
from onnx_cases import FAMILIES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rt-run", default="target/release/rt-run")
    parser.add_argument("--only", default="", help="a regular expression for the cases to run")
    parser.add_argument("flags", nargs="*")
    arguments = parser.parse_args()

    cases = [
        case for family in FAMILIES for case in family() if re.search(arguments.only, case.name)
    ]
    dynamic = [replace(case, name=f"{case.name}, dynamic") for case in cases]
    command, shown = [arguments.rt_run, *arguments.flags], {"refused", "wrong", "crashed"}
    tally = run_all(cases, command, shown) + run_all(dynamic, [*command, "--keep-dynamic"], shown)
    print(f"{tally['right']} passed, {tally.total() - tally['right']} failed")
    return 0 if tally["right"] == tally.total() else 1


if __name__ == "__main__":
    sys.exit(main())
