"""Seeded architectures of torchvision, timm and transformers, small where that keeps their ops."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

Example = tuple[torch.nn.Module, tuple[torch.Tensor, ...]]

SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
}
DECODER = SMALL | {
    "vocab_size": 500,
    "num_key_value_heads": 2,
    "use_cache": False,
    "pad_token_id": 0,
}
SEQUENCES = {"vocab_size": 500, "d_model": 32, "use_cache": False, "pad_token_id": 1}
HALVES = {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in [("layers", 1), ("attention_heads", 4), ("ffn_dim", 64)]
}


class FirstOutput(torch.nn.Module):
    """Passes its arguments by these names, and keeps only the first result."""

    def __init__(self, network: torch.nn.Module, *names: str) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *arguments: torch.Tensor) -> Any:
        outputs = self.network(**dict(zip(self.names, arguments, strict=True)))
        return next(iter(outputs.values()))


class FirstResult(torch.nn.Module):
    """Keeps only the first entry of a network's dictionary."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: torch.Tensor) -> Any:
        return next(iter(self.network(x).values()))


def image(size: int) -> torch.Tensor:
    return torch.randn(2, 3, size, size)


def from_torchvision(name: str, size: int, **options: Any) -> Example:
    import torchvision

    network = torchvision.models.get_model(name, num_classes=10, **options)
    return (FirstResult(network) if "weights_backbone" in options else network), (image(size),)


def from_timm(name: str, size: int, **options: Any) -> Example:
    import timm

    return timm.create_model(name, num_classes=10, **options), (image(size),)


def from_transformers(kind: str, inputs: str, options: dict[str, Any]) -> Example:
    import transformers

    network_class = getattr(transformers, kind)
    network = network_class(network_class.config_class(**options))
    mask = torch.ones(2, 12, dtype=torch.long)
    mask[1, 9:] = 0
    examples = {
        "input_ids": torch.randint(5, 400, (2, 12)),
        "attention_mask": mask,
        "decoder_input_ids": torch.randint(5, 400, (2, 5)),
        "pixel_values": image(64),
        "input_values": torch.randn(2, 2000),
        "input_features": torch.randn(2, 80, 40),
    }
    return FirstOutput(network, *inputs.split()), tuple(examples[name] for name in inputs.split())


def text(kind: str, **options: Any) -> Callable[[], Example]:
    return partial(from_transformers, kind, "input_ids attention_mask", options)


def vision(kind: str, **options: Any) -> Callable[[], Example]:
    return partial(from_transformers, kind, "pixel_values", options)


ARCHITECTURES: dict[str, Callable[[], Example]] = {
    "resnet": partial(from_torchvision, "resnet18", 64),
    "mobilenet-v3": partial(from_torchvision, "mobilenet_v3_small", 64),
    "shufflenet": partial(from_torchvision, "shufflenet_v2_x0_5", 64),
    "squeezenet": partial(from_torchvision, "squeezenet1_1", 64),
    "googlenet": partial(from_torchvision, "googlenet", 64, init_weights=False, aux_logits=False),
    "mnasnet": partial(from_torchvision, "mnasnet0_5", 64),
    "lraspp": partial(from_torchvision, "lraspp_mobilenet_v3_large", 64, weights_backbone=None),
    "convnext-v2": partial(from_timm, "convnextv2_atto", 64, depths=(1, 1, 1, 1)),
    "efficientnet": partial(from_timm, "tf_efficientnet_lite0", 65),
    "densenet": partial(from_timm, "densenet121", 64, block_config=(2, 2, 2, 2)),
    "regnet": partial(from_timm, "regnety_002", 64),
    "vit": partial(from_timm, "vit_tiny_patch16_224", 64, img_size=64, depth=2),
    "swin": partial(
        from_timm, "swin_tiny_patch4_window7_224", 224, depths=(2, 2, 1, 1), embed_dim=24
    ),
    "mixer": partial(from_timm, "mixer_s32_224", 64, img_size=64),
    "levit": partial(from_timm, "levit_128s", 224, depth=(1, 1, 1)),
    "mobilevit": partial(from_timm, "mobilevit_xxs", 64),
    "poolformer": partial(from_timm, "poolformer_s12", 64),
    "xcit": partial(from_timm, "xcit_nano_12_p16_224", 64, depth=1),
    "nfnet": partial(from_timm, "test_nfnet", 64),
    "eva": partial(from_timm, "eva02_tiny_patch14_224", 56, img_size=56, depth=1),
    "bert": text("BertModel", vocab_size=500, **SMALL),
    "roberta": text("RobertaModel", vocab_size=500, **SMALL),
    "deberta": text(
        "DebertaV2Model",
        vocab_size=500,
        relative_attention=True,
        position_buckets=8,
        pos_att_type=["p2c", "c2p"],
        **SMALL,
    ),
    "modernbert": text(
        "ModernBertModel", vocab_size=500, pad_token_id=0, local_attention=4, **SMALL
    ),
    "gpt2": text(
        "GPT2LMHeadModel", vocab_size=500, n_embd=32, n_layer=2, n_head=4, use_cache=False
    ),
    "llama": text("LlamaForCausalLM", **DECODER),
    "gemma2": text("Gemma2ForCausalLM", head_dim=8, sliding_window=4, **DECODER),
    "qwen3": text("Qwen3ForCausalLM", head_dim=8, **DECODER),
    "bloom": text("BloomForCausalLM", vocab_size=500, hidden_size=32, n_head=4, use_cache=False),
    "t5": partial(
        from_transformers,
        "T5Model",
        "input_ids decoder_input_ids",
        SEQUENCES | {"d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4},
    ),
    "bart": partial(from_transformers, "BartModel", "input_ids attention_mask", SEQUENCES | HALVES),
    "whisper": partial(
        from_transformers,
        "WhisperModel",
        "input_features decoder_input_ids",
        SEQUENCES | HALVES | {"max_source_positions": 20},
    ),
    "wav2vec2": partial(
        from_transformers, "Wav2Vec2Model", "input_values", SMALL | {"conv_dim": (16,) * 7}
    ),
    "clip": vision("CLIPVisionModel", image_size=64, patch_size=16, **SMALL),
    "dinov2": vision("Dinov2Model", image_size=96, patch_size=16, **SMALL),
    "segformer": vision("SegformerForSemanticSegmentation", depths=[1] * 4, decoder_hidden_size=32),
}


def make(name: str) -> Example:
    """The network, whose batch norms have the statistics of its example, and that example."""
    torch.manual_seed(0)
    network, inputs = ARCHITECTURES[name]()
    with torch.no_grad():
        # Layers that start as zeros would hide all that comes before them.
        for parameter in network.parameters():
            if parameter.dim() > 1 and not parameter.any():
                parameter.normal_(std=0.02)
    norms = [it for it in network.eval().modules() if isinstance(it, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        with torch.no_grad():
            network(*(torch.randn(8, *it.shape[1:]) for it in inputs))
    return network.eval(), inputs
