#!/usr/bin/env python3
"""Count the .mlir files under FOLDER that pass through rt-opt with their meaning intact.

    bench/roundtrip.py FOLDER [--rt-opt target/release/rt-opt]

Each file that mlir-opt accepts is first put in generic form, with its locations. It passes if
mlir-opt then prints the same text for rt-opt's output as for rt-opt's input. That is checked for
our custom form, and for our generic form with locations.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

GENERIC = "--mlir-print-op-generic"
LOCATIONS = "--mlir-print-debuginfo"


def run(tool: str, text: bytes, *flags: str) -> bytes:
    command = [tool, "--allow-unregistered-dialect", *flags]
    return subprocess.run(command, input=text, capture_output=True, check=True).stdout


def fault(generic: bytes, rt_opt: str, mlir_opt: str, expected: dict[bool, bytes]) -> str | None:
    for has_locations, text in expected.items():
        flags = [GENERIC, LOCATIONS] if has_locations else []
        try:
            ours = run(rt_opt, generic, *flags)
            if run(mlir_opt, ours, *(flags or [GENERIC])) != text:
                return f"differs after rt-opt {' '.join(flags)}"
        except subprocess.CalledProcessError as error:
            return f"{error.cmd[0]}: {error.stderr.decode(errors='replace').splitlines()[:1]}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rt-opt", default="target/release/rt-opt")
    parser.add_argument("--mlir-opt", default=shutil.which("mlir-opt-22") or "mlir-opt")
    args = parser.parse_args()

    passed = total = 0
    for path in sorted(args.folder.rglob("*.mlir")):
        try:
            generic = run(args.mlir_opt, path.read_bytes(), GENERIC, LOCATIONS)
            expected = {
                False: run(args.mlir_opt, generic, GENERIC),
                True: run(args.mlir_opt, generic, GENERIC, LOCATIONS),
            }
        except subprocess.CalledProcessError:
            continue
        total += 1
        if why := fault(generic, args.rt_opt, args.mlir_opt, expected):
            print(f"{path}: {why}", flush=True)
        else:
            passed += 1
    print(f"{passed} of {total} files that mlir-opt accepts came through unchanged")
    return 0 if total and passed >= 0.99 * total else 1


if __name__ == "__main__":
    sys.exit(main())
