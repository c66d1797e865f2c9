"""What needs PyTorch: the backend of `torch.compile`, and the GPU benchmark."""

import sys
from pathlib import Path

from support import EXAMPLES, need_device, python_with_torch, run


def test_the_backend_keeps_the_contracts_of_torch_compile() -> None:
    script = EXAMPLES.parent / "import" / "tests" / "against_pytorch.py"
    assert run(python_with_torch(), script, "contracts").endswith(" right\n")


def test_the_folder_of_the_gpu_benchmark_checks_its_answers(tmp_path: Path) -> None:
    need_device()
    kit, make = tmp_path / "kit", EXAMPLES.parent / "bench" / "gpu_kit" / "make.py"
    run(python_with_torch(), make, kit, "--models", "Transformer")
    command = [sys.executable, kit / "run.py", "--seconds", "0", "--rounds", "1"]
    assert "| Transformer | right |" in run(*command)
    expected = kit / "Transformer.expected"
    expected.write_bytes(expected.read_bytes()[4:] + bytes(4))
    assert "| Transformer | WRONG |" in run(*command, status=1)
