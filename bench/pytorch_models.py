"""Models as `torch.export.save` writes them, with seeded weights.

Inductor compiles the same file. The other peers run the same network as `twin.onnx`.
"""

from functools import partial
from pathlib import Path
from typing import Any

from models import Maker, Tensors, noise, tokens


def exported(network: Any, name: str, example: Any, folder: Path) -> Tensors:
    import torch

    arguments = (torch.from_numpy(example),)
    with torch.no_grad():
        torch.export.save(torch.export.export(network.eval(), arguments), folder / "model.pt2")
        options: dict[str, Any] = {"input_names": [name], "external_data": False}
        torch.onnx.export(network, arguments, folder / "twin.onnx", verbose=False, **options)
    return {name: example}


def from_timm(name: str, folder: Path) -> Tensors:
    import timm
    import torch

    torch.manual_seed(0)
    return exported(timm.create_model(name), "x", noise(1, 3, 224, 224), folder)


def bert(folder: Path) -> Tensors:
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.BertConfig.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    network = transformers.BertModel(config, add_pooling_layer=False)
    network.register_forward_hook(lambda _network, _inputs, outputs: outputs[0])
    return exported(network, "input_ids", tokens(128), folder)


MODELS: dict[str, Maker] = {
    "ResNet-18-pt2": partial(from_timm, "resnet18"),
    "MobileNetV2-pt2": partial(from_timm, "mobilenetv2_100"),
    "ViT-S-pt2": partial(from_timm, "vit_small_patch16_224"),
    "MiniLM-pt2": bert,
}
