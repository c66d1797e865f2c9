"""Whole detectors with their post-processing, as PyTorch's tracing exporter writes them."""

from pathlib import Path
from typing import Any

import torch
import torchvision
from models import Tensors
from torch import nn

CLASSES = 80


def block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> Any:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class Yolo(nn.Module):
    """A backbone, a pyramid of three scales, the best 1,000 scores, and suppression."""

    def __init__(self) -> None:
        super().__init__()
        stem = [block(3, 16, 3, 2), block(16, 32, 3, 2), block(32, 32)]
        self.fine = nn.Sequential(*stem, block(32, 64, 3, 2), block(64, 64))
        self.middle = nn.Sequential(block(64, 128, 3, 2), block(128, 128))
        self.coarse = nn.Sequential(block(128, 256, 3, 2), block(256, 128, 1))
        self.mixers = nn.ModuleList([block(512, 256, 1), block(384, 128, 1), block(192, 64, 1)])
        self.heads = nn.ModuleList(nn.Conv2d(width, 4 + CLASSES, 1) for width in (256, 128, 64))

    def pyramid(self, image: Any) -> list[Any]:
        fine = self.fine(image)
        middle = self.middle(fine)
        pooled = [self.coarse(middle)]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        levels = [self.mixers[0](torch.cat(pooled, 1))]
        for mixer, skipped in zip(self.mixers[1:], (middle, fine), strict=True):
            enlarged = nn.functional.interpolate(levels[-1], scale_factor=2.0)
            levels.append(mixer(torch.cat([enlarged, skipped], 1)))
        return levels

    def forward(self, image: Any) -> tuple[Any, Any, Any]:
        levels = zip(self.heads, self.pyramid(image), strict=True)
        rows = torch.cat([head(level).flatten(2) for head, level in levels], 2)[0].T.sigmoid()
        centres, sides = rows[:, :2] * 640, rows[:, 2:4] * 200
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], 1)
        scores, best = rows[:, 4:].flatten().topk(1000)
        boxes, classes = boxes[best // CLASSES], best % CLASSES
        # Boxes of different classes are moved apart, so that one suppression serves all.
        kept = torchvision.ops.nms(boxes + classes[:, None] * 1000, scores, 0.5)[:100]
        return boxes[kept], scores[kept], classes[kept]


def export(network: Any, side: int, model: Path) -> Tensors:
    images = torch.rand(16, 3, side, side)
    network.eval()
    # Statistics from one batch keep every layer's values near 1, as training would.
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.train()
    with torch.no_grad():
        network(images)
    example = images[:1]
    torch.onnx.export(
        network.eval(), (example,), model, dynamo=False, opset_version=17, input_names=["image"]
    )
    return {"image": example.numpy()}


def make(name: str, model: Path) -> Tensors:
    torch.manual_seed(0)
    if name == "yolo":
        return export(Yolo(), 640, model)
    ssdlite = torchvision.models.detection.ssdlite320_mobilenet_v3_large
    return export(ssdlite(weights=None, weights_backbone=None, num_classes=91), 320, model)
