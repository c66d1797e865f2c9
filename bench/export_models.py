#!/usr/bin/env python3
"""Write the networks that docs/performance.md times, as ONNX files: export_models.py DIR

Speed does not depend on what the weights are, so they are seeded and nothing is downloaded.
"""

import sys
from pathlib import Path

import timm
import torch

NETWORKS = ["resnet18", "resnet50", "mobilenetv2_100"]


def export(name: str, path: Path) -> None:
    torch.manual_seed(0)
    network = timm.create_model(name)
    images = torch.randn(4, 3, 224, 224)
    with torch.no_grad():
        # Statistics from one batch keep every layer's values near 1, as training would.
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.uniform_(0.2, 0.6)
                layer.momentum = 1.0
        network.train()(images)
        torch.onnx.export(
            network.eval(), (images[:1],), path, input_names=["image"], external_data=False
        )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in NETWORKS:
        export(name, folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
