"""Makes the folder of the GPU benchmark: libraries, inputs, PyTorch's outputs, and `run.py`."""

import argparse
import json
import lzma
import shutil
import subprocess
import tempfile
from pathlib import Path

import torch
from networks import NETWORKS
from torch import nn

# Each weight is one of a few numbers, so that the libraries compress. That changes no time.
LEVELS = 7


def initialise(network: nn.Module) -> None:
    """Keeps the signal's scale from layer to layer, so that the outputs depend on all of them."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            steps = torch.randint(-LEVELS, LEVELS + 1, layer.weight.shape).float()
            layer.weight.copy_(steps / steps.std() * (1.5 / layer.weight[0].numel()) ** 0.5)


def add_model(name: str, folder: Path, compiler: list[str]) -> dict[str, list[int]]:
    build, shape = NETWORKS[name]
    torch.manual_seed(0)
    network, example = build().eval(), torch.randn(shape)
    initialise(network)
    with tempfile.TemporaryDirectory() as scratch:
        program, library = Path(scratch, "model.pt2"), Path(scratch, "model.so")
        torch.export.save(torch.export.export(network, (example,)), program)
        subprocess.run([*compiler, program, "-o", library], check=True)
        (folder / f"{name}.so.xz").write_bytes(lzma.compress(library.read_bytes(), preset=0))
    expected = network.double()(example.double()).float()
    (folder / f"{name}.input").write_bytes(example.numpy().tobytes())
    (folder / f"{name}.expected").write_bytes(expected.numpy().tobytes())
    return {"input": shape, "output": list(expected.shape)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="is made, and must not exist")
    parser.add_argument("--target", choices=["opencl", "mali"], default="opencl")
    parser.add_argument("--cc", default="cc", help="the C compiler for the machine with the GPU")
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--rt-compile", default="rt-compile")
    args = parser.parse_args()
    if args.folder.exists():
        parser.error(f"{args.folder} exists")

    compiler = [args.rt_compile, "--target", args.target, "--cc", args.cc]
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        folder = Path(scratch, "kit")
        folder.mkdir()
        models = {name: add_model(name, folder, compiler) for name in args.models}
        (folder / "models.json").write_text(json.dumps({"target": args.target, "models": models}))
        for script in ("run.py", "networks.py"):
            shutil.copy(Path(__file__).with_name(script), folder)
        shutil.move(folder, args.folder)
    megabytes = sum(path.stat().st_size for path in args.folder.iterdir()) / 1e6
    print(f"{megabytes:.1f} MB. Where the GPU is, run: python3 {args.folder.name}/run.py")


if __name__ == "__main__":
    main()
