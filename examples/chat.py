#!/usr/bin/env python3
"""Chat with a language model that ONNX Runtime GenAI's builder exported.

    pip install "tokenizers>=1"
    python examples/chat.py FOLDER "Why is the sky blue?"

The prompt is in ChatML, as SmolLM2 and Qwen expect it.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rtir
from tokenizers import Tokenizer

MAX_TOKENS = 256


def generate(session: rtir.Session, prompt: list[int]) -> Iterator[int]:
    """The likeliest next token, again and again."""

    def inputs(ids: list[int]) -> dict[str, np.typing.NDArray[np.int64]]:
        mask = np.ones((1, session.length + len(ids)), np.int64)
        return {"input_ids": np.array([ids], np.int64), "attention_mask": mask}

    *context, token = prompt
    session.advance(inputs(context))
    for _ in range(MAX_TOKENS):
        token = int(session(inputs([token]))["logits"][0, -1].argmax())
        yield token


def main(folder: Path, question: str) -> None:
    config = json.loads((folder / "genai_config.json").read_text(encoding="utf-8"))["model"]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    state = {"present.*": "past_key_values.*"}
    model = rtir.load(folder / config["decoder"]["filename"], state=state).compile()

    prompt = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    stream = tokenizer.decode_stream(skip_special_tokens=True)
    for token in generate(model.start(), tokenizer.encode(prompt).ids):
        if token in np.ravel(config["eos_token_id"]):
            break
        print(stream.step(token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
