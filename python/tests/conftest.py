"""Lays the package out around the module that `cargo build --workspace` made.

RT_BIN names the folder of that module and the tools; the default is cargo's debug folder.
"""

import atexit
import os
import shutil
import sys
import tempfile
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
sys.path[:0] = [str(site), str(root / "bench")]
os.environ["PYTHONPATH"] = str(site)
os.environ["PATH"] = f"{binaries}{os.pathsep}{os.environ['PATH']}"
