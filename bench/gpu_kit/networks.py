"""The networks of the GPU benchmark, with nothing but PyTorch. Their weights are random."""

from collections.abc import Callable

import torch
from torch import nn


class Residual(nn.Module):
    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.branch(x) + self.shortcut(x)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.split, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = self.split(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value)
        return self.merge(mixed.transpose(1, 2).flatten(2))


def conv(inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> nn.Module:
    """Batch norms are left out, since anyone who deploys a network folds them into the bias."""
    return nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups)


def classifier(features: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(features, 1000)]


def resnet18() -> nn.Module:
    layers, width = [conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // width
        branch = nn.Sequential(
            conv(width, outputs, 3, stride), nn.ReLU(), conv(outputs, outputs, 3)
        )
        shortcut = conv(width, outputs, 1, stride) if stride > 1 else nn.Identity()
        layers += [Residual(branch, shortcut), nn.ReLU()]
        width = outputs
    return nn.Sequential(*layers, *classifier(width))


def mobilenet_v2() -> nn.Module:
    layers = [
        conv(3, 32, 3, 2),
        nn.ReLU6(),
        conv(32, 32, 3, groups=32),
        nn.ReLU6(),
        conv(32, 16, 1),
    ]
    width = 16
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, first_stride in stages:
        for block in range(blocks):
            hidden, stride = 6 * width, first_stride if block == 0 else 1
            expand, project = conv(width, hidden, 1), conv(hidden, outputs, 1)
            depthwise = conv(hidden, hidden, 3, stride, groups=hidden)
            branch = nn.Sequential(expand, nn.ReLU6(), depthwise, nn.ReLU6(), project)
            layers.append(branch if block == 0 else Residual(branch, nn.Identity()))
            width = outputs
    return nn.Sequential(*layers, conv(width, 1280, 1), nn.ReLU6(), *classifier(1280))


def transformer() -> nn.Module:
    """An encoder of four layers, with 256 features in four heads."""
    width, layers = 256, []
    for _ in range(4):
        dense = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        for branch in (Attention(width, heads=4), dense):
            layers += [Residual(branch, nn.Identity()), nn.LayerNorm(width)]
    return nn.Sequential(*layers)


NETWORKS: dict[str, tuple[Callable[[], nn.Module], list[int]]] = {
    "ResNet-18": (resnet18, [1, 3, 224, 224]),
    "MobileNetV2": (mobilenet_v2, [1, 3, 224, 224]),
    "Transformer": (transformer, [1, 128, 256]),
}
