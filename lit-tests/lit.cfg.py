"""Configuration for lit: `lit lit-tests`, after `cargo build`.

The tools are taken from `--param bin=DIR`, or else from cargo's debug folder. FileCheck, `not` and
`count` are taken from LLVM 22.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import lit.formats

# lit runs this file with these two already defined.
config = globals()["config"]
lit_config = globals()["lit_config"]


def llvm_tools() -> str:
    """The folder that holds LLVM's tools."""
    prefix = os.environ.get("LLVM_SYS_221_PREFIX")
    candidates = [f"{prefix}/bin/llvm-config"] if prefix else []
    for name in [*candidates, "llvm-config-22", "llvm-config"]:
        if found := shutil.which(name):
            return subprocess.check_output([found, "--bindir"], text=True).strip()
    raise SystemExit("lit: LLVM 22 was not found; put its llvm-config on PATH")


tests = Path(__file__).resolve().parent
target = Path(os.environ.get("CARGO_TARGET_DIR", tests.parent / "target"))
binaries = Path(lit_config.params.get("bin", target / "debug")).resolve()
if not (binaries / "rt-opt").exists():
    lit_config.fatal(f"there is no rt-opt in {binaries}; run `cargo build` first")

llvm = Path(llvm_tools())
# conda-forge keeps the testing tools apart from the others.
folders = [binaries, llvm, llvm.parent / "libexec" / "llvm"]
path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])

config.name = "rt"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(binaries / "lit")
config.environment["PATH"] = path
config.environment["RT_COMPILE_CACHE_MB"] = "0"
config.environment["XDG_CACHE_HOME"] = str(binaries / "lit" / "cache")
config.substitutions.append(("%examples", str(tests.parent / "examples")))
config.substitutions.append(("%python", sys.executable))
if shutil.which("mlir-opt", path=path):
    config.available_features.add("mlir-opt")
if platform.machine() == "x86_64":
    config.available_features.add("x86-64")
devices = subprocess.run([binaries / "rt-run", "--list-devices"], capture_output=True)
if b"Portable Computing Language" in devices.stdout:
    config.available_features.add("pocl")
    # Without it, PoCL keeps its cache in the home folder, which tests are not told.
    config.environment["POCL_CACHE_DIR"] = str(binaries / "pocl")
elif devices.returncode < 0 or "CI" in os.environ:
    lit_config.fatal(f"rt-run --list-devices gave status {devices.returncode}, and no PoCL")
for feature, programs in [
    ("oclgrind", ["oclgrind"]),
    ("emulated-arm", ["qemu-aarch64", "aarch64-linux-gnu-gcc"]),
]:
    if all(map(shutil.which, programs)):
        config.available_features.add(feature)
    elif "CI" in os.environ:
        lit_config.fatal(f"{' and '.join(programs)} must be installed")
# The `oclgrind` command preloads its own LLVM, which clashes with ours. So it is the driver.
prefix = Path(shutil.which("oclgrind") or "").parent.parent
config.substitutions.append(("%oclgrind", str(prefix / "lib/oclgrind/liboclgrind-rt.so")))
# Only a build with the bridge accepts this flag.
probe = subprocess.run([binaries / "rt-opt", "--upstream", "-"], input=b"", capture_output=True)
if probe.returncode == 0:
    config.available_features.add("upstream")
