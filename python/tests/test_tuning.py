"""Schedule files and C kernels."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import rtir

KERNELS = Path(__file__).parents[2] / "lit-tests/schedules/Inputs/kernels.c"
MODEL = """func.func @main(%x: tensor<4x3xf32>) -> tensor<4xf32> {
  %sums = graph.reduce sum %x {axes = [1]} : tensor<4xf32>
  return %sums : tensor<4xf32>
}"""


def test_a_node_becomes_a_call(tmp_path: Path) -> None:
    library, schedules = tmp_path / "kernels.so", tmp_path / "model.schedules"
    subprocess.run(["cc", "-shared", "-fPIC", KERNELS, "-o", library], check=True)
    schedules.write_text('schedules.node "sums" {call = "measure"}')
    module = rtir.load(MODEL.encode(), schedules=schedules)
    # The second compilation may come from the cache.
    for _ in range(2):
        model = module.compile(shared_libs=library)
        assert model(np.zeros((4, 3), np.float32))[0].tolist() == [3, 4, 5, 6]
    with pytest.raises(rtir.Error, match="shared_libs"):
        module.compile()


def test_an_entry_that_finds_no_node_warns(tmp_path: Path) -> None:
    schedules = tmp_path / "model.schedules"
    schedules.write_text('schedules.node "sum" {fuse = false}')
    with pytest.warns(Warning, match="no node `sum`"):
        rtir.load(MODEL.encode(), schedules=schedules)
