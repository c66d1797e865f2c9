"""The backend of `torch.compile`."""

from support import EXAMPLES, python_with_torch, run


def test_the_backend_keeps_the_contracts_of_torch_compile() -> None:
    script = EXAMPLES.parent / "import" / "tests" / "against_pytorch.py"
    assert run(python_with_torch(), script, "contracts").endswith(" right\n")
