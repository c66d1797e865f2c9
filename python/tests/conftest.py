"""Lays the package out around the module that `cargo build --workspace` made.

RT_BIN names the folder of that module and the tools; the default is cargo's debug folder.
"""

import atexit
import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

root = Path(__file__).resolve().parents[2]
target = Path(os.environ.get("CARGO_TARGET_DIR", root / "target"))
binaries = Path(os.environ.get("RT_BIN", target / "debug")).resolve()
if not (binaries / "librtir_native.so").exists():
    raise SystemExit(f"there is no librtir_native.so in {binaries}; run `cargo build --workspace`")

site = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, site)
shutil.copytree(root / "python" / "rtir", site / "rtir", ignore=shutil.ignore_patterns("*.so"))
(site / "rtir" / "_native.abi3.so").symlink_to(binaries / "librtir_native.so")
# What installing the package would record, by which PyTorch finds the backend.
project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
(site / "rtir-0.dist-info").mkdir()
(site / "rtir-0.dist-info" / "METADATA").write_text("Name: rtir\nVersion: 0\n")
with open(site / "rtir-0.dist-info" / "entry_points.txt", "w") as file:
    for group, entries in project["entry-points"].items():
        print(
            f"[{group}]", *(f"{name} = {it}" for name, it in entries.items()), sep="\n", file=file
        )

sys.path[:0] = [str(site), str(root / "bench")]
os.environ["XDG_CACHE_HOME"] = str(site / "cache")
os.environ.pop("RT_COMPILE_CACHE_MB", None)
os.environ["PYTHONPATH"] = str(site)
os.environ["PATH"] = f"{binaries}{os.pathsep}{os.environ['PATH']}"
