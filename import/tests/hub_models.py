#!/usr/bin/env python3
"""Export models from the Hugging Face hub, and compare rt-run with ONNX Runtime on them.

Each model stays in FOLDER, and is not exported again. Needs torch, transformers, timm and
onnxscript, besides what the other tests need. Arguments after `--` go to rt-run.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
import transformers
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.transformers import optimizer

Feeds = dict[str, NDArray[Any]]
# How far an output may be from ONNX Runtime's, as a share of its largest magnitude.
FLOAT_TOLERANCE = 1e-4
TEXT = "A compiler turns a model into loops, and then turns those loops into machine code."


def export(
    path: Path,
    model: Any,
    call: Callable[..., Any],
    feeds: Feeds,
    symbols: dict[str, dict[int, str]] | None = None,
    dynamo: bool = False,
) -> None:
    """The TorchScript exporter gets opset 14, in which it spells layer norm out."""
    module = torch.nn.Module()
    module.model, module.forward = model, call
    options: dict[str, Any] = {"dynamic_axes": symbols, "opset_version": 14}
    if dynamo:
        options = {"external_data": False, "opset_version": 18}
    example = tuple(map(torch.from_numpy, feeds.values()))
    with torch.no_grad():
        torch.onnx.export(
            module.eval(), example, str(path), input_names=[*feeds], dynamo=dynamo, **options
        )


def tokens(name: str) -> Feeds:
    encoded = transformers.AutoTokenizer.from_pretrained(name)([TEXT], return_tensors="np")
    return {key: encoded[key].astype(np.int64) for key in ("input_ids", "attention_mask")}


def image(seed: int, side: int) -> NDArray[Any]:
    """Smooth patches of colour."""
    patches = np.random.RandomState(seed).randn(1, 3, 7, 7).astype(np.float32)
    smooth = torch.nn.functional.interpolate(torch.from_numpy(patches), side, mode="bicubic")
    return np.asarray(smooth)


def smollm2_with_cache(path: Path) -> Feeds:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    feeds = tokens(name)
    prompt, feeds["input_ids"] = np.split(feeds["input_ids"], [-2], axis=1)

    def tensors(cache: Any) -> list[Any]:
        return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]

    def step(ids: Any, mask: Any, *past: Any) -> tuple[Any, ...]:
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        result = model(ids, attention_mask=mask, past_key_values=cache)
        return result.logits, *tensors(result.past_key_values)

    with torch.no_grad():
        past = tensors(model(torch.from_numpy(prompt)).past_key_values)
    feeds |= {f"past_{index}": tensor.numpy() for index, tensor in enumerate(past)}
    symbols = {key: {2: "past"} for key in feeds}
    symbols |= {"input_ids": {1: "new"}, "attention_mask": {1: "total"}}
    export(path, model, step, feeds, symbols)
    return feeds


def t5_small(path: Path) -> Feeds:
    model = transformers.T5Model.from_pretrained("google-t5/t5-small")
    feeds = tokens("google-t5/t5-small")
    feeds["targets"] = feeds["input_ids"][:, :5]
    symbols = {key: {1: "target" if key == "targets" else "source"} for key in feeds}
    export(path, model, lambda *inputs: model(*inputs, use_cache=False)[0], feeds, symbols)
    return feeds


def dinov2_small(path: Path) -> Feeds:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    feeds = {"image": image(0, 224)}
    export(path, model, lambda image: model(image)[0], feeds, dynamo=True)
    return feeds


def wav2vec2_base(path: Path) -> Feeds:
    model = transformers.Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    feeds = {"audio": np.sin(np.linspace(10, 60, 16000) ** 2).astype(np.float32)[None]}
    export(path, model, lambda audio: model(audio)[0], feeds, {"audio": {1: "samples"}})
    return feeds


def cross_encoder_fused(path: Path) -> Feeds:
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    feeds = tokens(name)
    export(path, model, lambda *inputs: model(*inputs)[0], feeds, {k: {1: "S"} for k in feeds})
    optimizer.optimize_model(str(path), "bert", opt_level=0).save_model_to_file(str(path))
    return feeds


class Samples(quantization.CalibrationDataReader):  # type: ignore[misc, unused-ignore]
    def __init__(self, samples: Iterator[Feeds]) -> None:
        self.samples = samples

    def get_next(self) -> Feeds | None:
        return next(self.samples, None)


def resnet18_qdq(path: Path) -> Feeds:
    model, feeds = timm.create_model("resnet18.a1_in1k", pretrained=True), {"image": image(0, 224)}
    export(path, model, model.forward, feeds)
    samples = Samples({"image": image(seed, 224)} for seed in range(4))
    quantization.quantize_static(path, path, samples, per_channel=True)
    return feeds


MODELS = (
    smollm2_with_cache,
    t5_small,
    dinov2_small,
    wav2vec2_base,
    cross_encoder_fused,
    resnet18_qdq,
)


def reference(model: Path, feeds: Feeds, optimised: bool) -> list[NDArray[Any]]:
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = (
        levels.ORT_ENABLE_ALL if optimised else levels.ORT_DISABLE_ALL
    )
    return list(onnxruntime.InferenceSession(model, options).run(None, feeds))


def distance(found: list[NDArray[Any]], expected: list[NDArray[Any]]) -> float:
    assert [x.shape for x in found] == [x.shape for x in expected]
    pairs = zip(found, expected, strict=True)
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))


def run(command: list[str], feeds: Feeds, count: int) -> list[NDArray[Any]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, value in feeds.items():
            np.save(f"{folder}/{name}.npy", value)
        inputs = [f"--input={name}={folder}/{name}.npy" for name in feeds]
        subprocess.run([*command, *inputs, "--output-dir", folder], check=True)
        return [np.load(f"{folder}/output_{index}.npy") for index in range(count)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rt-run", default="target/release/rt-run")
    parser.add_argument("--only", default="", help="a regular expression for the models to run")
    parser.add_argument("flags", nargs="*")
    arguments = parser.parse_intermixed_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    agrees = True
    for make in (make for make in MODELS if re.search(arguments.only, make.__name__)):
        model = arguments.folder / f"{make.__name__}.onnx"
        if not model.with_suffix(".npz").exists():
            np.savez(model.with_suffix(".npz"), allow_pickle=False, **make(model))
        feeds = dict(np.load(model.with_suffix(".npz")))
        expected = reference(model, feeds, optimised=False)
        found = run([arguments.rt_run, str(model), *arguments.flags], feeds, len(expected))
        # One code that rounds the other way changes many later ones, also in ONNX Runtime.
        ours, own = distance(found, expected), distance(reference(model, feeds, True), expected)
        print(f"{make.__name__}: rt is {ours:.1e} away; ONNX Runtime's optimiser {own:.1e}")
        agrees &= ours <= max(FLOAT_TOLERANCE, own)
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
