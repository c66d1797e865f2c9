"""Models as torch-mlir and JAX print them, with seeded weights.

No fast peer reads linalg, so a PyTorch network is also written as `twin.onnx`.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from models import Maker, Tensors, noise, tokens


def through_torch_mlir(network: Any, example: Any, folder: Path) -> Tensors:
    import torch
    from torch_mlir import fx

    for layer in network.eval().modules():
        # torch-mlir takes only the buffers that a checkpoint would hold.
        layer._non_persistent_buffers_set.clear()
    arguments = (torch.from_numpy(example),)
    with torch.no_grad():
        module = fx.export_and_import(network, *arguments, output_type="linalg-on-tensors")
        options: dict[str, Any] = {"input_names": ["arg0"], "external_data": False}
        torch.onnx.export(network, arguments, folder / "twin.onnx", verbose=False, **options)
    (folder / "model.mlir").write_text(str(module))
    return {"arg0": example}


def from_timm(name: str, folder: Path) -> Tensors:
    import timm
    import torch

    torch.manual_seed(0)
    return through_torch_mlir(timm.create_model(name), noise(1, 3, 224, 224), folder)


def bert(folder: Path) -> Tensors:
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.BertConfig.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    network = transformers.BertModel(config, add_pooling_layer=False)
    network.register_forward_hook(lambda _network, _inputs, outputs: outputs[0])
    return through_torch_mlir(network, tokens(128), folder)


def through_jax(function: Any, arguments: list[Any], folder: Path) -> Tensors:
    import jax

    (folder / "model.mlir").write_text(jax.jit(function).lower(*arguments).as_text())
    return {f"arg{position}": value for position, value in enumerate(arguments)}


def weight(*shape: int) -> Any:
    """Scaled so that a product keeps its values near 1."""
    return noise(*shape) * np.float32(np.sqrt(3 * shape[-1] / np.prod(shape)))


def jax_transformer(folder: Path) -> Tensors:
    import jax

    def layer(x: Any, weights: Any) -> Any:
        qkv, out, up, down = weights
        heads = (jax.nn.standardize(x) @ qkv).reshape(1, 256, 3, 6, 64).transpose(2, 0, 1, 3, 4)
        x += jax.nn.dot_product_attention(*heads, is_causal=True).reshape(x.shape) @ out
        return x + jax.nn.gelu(jax.nn.standardize(x) @ up) @ down, None

    shapes = [(384, 1152), (384, 384), (384, 1536), (1536, 384)]
    weights = [
        np.stack([weight(*shape) * scale for scale in (1, -1, 0.5, -0.5)]) for shape in shapes
    ]
    return through_jax(lambda x: jax.lax.scan(layer, x, weights)[0], [noise(1, 256, 384)], folder)


def convolutional(filters: list[Any], x: Any) -> Any:
    import jax

    for w in filters:
        x = jax.lax.conv_general_dilated(
            x, w, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        x = jax.lax.reduce_window(
            jax.nn.relu(x), -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"
        )
    return x.mean((1, 2))


def filters() -> list[Any]:
    return [weight(3, 3, inputs, outputs) for inputs, outputs in [(3, 32), (32, 64), (64, 128)]]


def jax_convolutions(folder: Path) -> Tensors:
    return through_jax(partial(convolutional, filters()), [noise(1, 128, 128, 3)], folder)


def jax_gradient(folder: Path) -> Tensors:
    import jax

    def loss(first: Any, second: Any, x: Any) -> Any:
        return -jax.nn.log_softmax(jax.nn.gelu(x @ first) @ second)[:, 0].mean()

    arguments = [weight(784, 512), weight(512, 64), noise(256, 784)]
    return through_jax(jax.grad(loss, (0, 1)), arguments, folder)


MODELS: dict[str, Maker] = {
    "ResNet-18-linalg": partial(from_timm, "resnet18"),
    "MobileNetV2-linalg": partial(from_timm, "mobilenetv2_100"),
    "MiniLM-L6-linalg": bert,
    "Transformer-JAX": jax_transformer,
    "Convolutions-JAX": jax_convolutions,
    "Gradient-JAX": jax_gradient,
}
