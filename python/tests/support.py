import os
import shutil
import subprocess
from pathlib import Path

import pytest
import rtir

TESTS = Path(__file__).resolve().parent
MODELS = TESTS / "models"
EXAMPLES = TESTS.parents[1] / "examples"
CNN = EXAMPLES / "small_cnn.onnx"
IMAGE = EXAMPLES / "small_cnn.image.npy"
SCORES = EXAMPLES / "small_cnn.scores.npy"


def run(*command: object, status: int = 0, cwd: Path | None = None) -> str:
    """What `command` prints on both streams."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"{program} is not installed")


def python_with_torch() -> str:
    """An interpreter that has PyTorch. `scripts/test` installs one."""
    python = os.environ.get("RT_TORCH_PYTHON", "$RT_TORCH_PYTHON")
    need(python)
    return python


def need_device() -> None:
    try:
        rtir.devices()
    except rtir.Error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("OpenCL is missing")
