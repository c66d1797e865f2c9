"""Send each valid part of every .mlir file under the given folders through mlir-opt and back."""

import difflib
import re
import subprocess
import sys
from pathlib import Path

SHARED = ["--allow-unregistered-dialect", "--split-input-file"]
GENERIC = ["--mlir-print-op-generic", "--mlir-print-debuginfo"]


def run(tool: str, text: str, *flags: str, may_fail: bool = False) -> str:
    done = subprocess.run([tool, *SHARED, *flags], input=text, capture_output=True, text=True)
    if done.returncode != 0 and not (may_fail and done.returncode == 1):
        raise ValueError(f"{tool} {' '.join(flags)}: {done.stderr[:2000]}")
    return done.stdout


def meaning(text: str) -> list[str]:
    """The custom form leaves out what has its default value, which upstream fills in."""
    return run("rt-opt", text, "--renumber-values", "--verify-roundtrip").splitlines()


def difference(path: Path) -> str:
    # The parts that are invalid on purpose come out empty.
    ours = run("rt-opt", path.read_text(), *GENERIC, may_fail=True)
    try:
        back = run("mlir-opt", ours, *GENERIC)
        # Upstream keeps a cache in this attribute.
        back = re.sub(r"linalg\.memoized_indexing_maps = \[.*?\](, )?", "", back)
        return "\n".join(difflib.unified_diff(meaning(ours), meaning(back), lineterm="", n=0))
    except ValueError as error:
        return str(error)


def main() -> int:
    paths = sorted(path for folder in sys.argv[1:] for path in Path(folder).rglob("*.mlir"))
    failures = [(path, found) for path in paths if (found := difference(path))]
    for path, found in failures:
        print(f"{path}:\n{found[:3000]}")
    print(f"{len(paths) - len(failures)} of {len(paths)} files came back the same")
    return 1 if failures or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
