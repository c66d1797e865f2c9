#!/usr/bin/env python3
"""Tokens a second of a language model, beside ONNX Runtime GenAI and llama.cpp.

FOLDER is what GenAI's builder wrote, and GGUF is the same model at the same width. Each contestant
reads a prompt and then takes single steps, in a process of its own. This needs rtir,
onnxruntime-genai, and a llama-cpp-python that was built for this CPU.
"""

import argparse
import json
import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

PROMPT, STEPS, ROUNDS = 448, 64, 3
TOKENS = [100 + 37 * position % 1000 for position in range(PROMPT + STEPS)]
STATE = {"present.*": "past_key_values.*"}

#: Takes the tokens from one position to another.
Feed = Callable[[int, int], object]
#: Loads a model to run on so many threads, and gives what starts a sequence.
Contestant = Callable[[argparse.Namespace], Callable[[], Feed]]


def rt(args: argparse.Namespace) -> Callable[[], Feed]:
    import rtir

    model = rtir.load(args.folder / "model.onnx", state=STATE).compile(threads=args.threads)

    def start() -> Feed:
        session = model.start()

        def feed(first: int, end: int) -> object:
            call = session.advance if first == 0 else session
            return call(input_ids=[TOKENS[first:end]], attention_mask=np.ones((1, end), np.int64))

        return feed

    return start


def genai(args: argparse.Namespace) -> Callable[[], Feed]:
    import onnxruntime_genai as og

    config, options = og.Config(str(args.folder)), {"intra_op_num_threads": args.threads}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": options}}}))
    model = og.Model(config)

    def start() -> Feed:
        parameters = og.GeneratorParams(model)
        parameters.set_search_options(max_length=1024)
        generator = og.Generator(model, parameters)
        return lambda first, end: generator.append_tokens(TOKENS[first:end])

    return start


def llama_cpp(args: argparse.Namespace) -> Callable[[], Feed]:
    from llama_cpp import Llama

    threads = {"n_threads": args.threads, "n_threads_batch": args.threads}
    models = [
        Llama(str(args.gguf), n_ctx=1024, flash_attn=flash, verbose=False, **threads)
        for flash in (False, True)
    ]

    def start() -> Feed:
        """Rounds take turns with and without flash attention."""
        models.reverse()
        models[0].reset()
        return lambda first, end: models[0].eval(TOKENS[first:end])

    return start


def best_rates(contestant: Contestant, args: argparse.Namespace) -> tuple[float, float]:
    start, rates = contestant(args), []
    for _ in range(ROUNDS + 1):
        feed, before = start(), time.perf_counter()
        feed(0, PROMPT)
        between = time.perf_counter()
        for position in range(PROMPT, PROMPT + STEPS):
            feed(position, position + 1)
        rates.append((PROMPT / (between - before), STEPS / (time.perf_counter() - between)))
    return max(it[0] for it in rates[1:]), max(it[1] for it in rates[1:])


def memory_limit(args: argparse.Namespace) -> tuple[float, float]:
    """The bytes that a step of rt reads, and the bytes a second at which it sums a large tensor."""
    import rtir

    module = rtir.load(args.folder / "model.onnx", state=STATE)
    weights = re.findall(r"memref\.global .*: memref<(\d+)x\D+(\d+)>", str(module.lower("vector")))
    session, length = module.compile().start(), PROMPT + STEPS // 2
    session.advance(input_ids=[TOKENS[:length]], attention_mask=np.ones((1, length), np.int64))
    cache = sum(np.asarray(session.state(name)).nbytes for name in session.state_names)

    data, seconds = np.ones((2048, 1 << 16), np.float32), []
    text = """func.func @main(%x: tensor<2048x65536xf32>) -> tensor<2048xf32> {
      %y = graph.reduce sum %x {axes = [1]} : tensor<2048xf32>
      return %y : tensor<2048xf32>
    }"""
    summing = rtir.parse(text).compile(threads=args.threads)
    for _ in range(10):
        before = time.perf_counter()
        summing(data)
        seconds.append(time.perf_counter() - before)
    return cache + sum(int(n) * int(bits) / 8 for n, bits in weights), data.nbytes / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    args, rates = parser.parse_args(), {}
    for contestant in (rt, genai, llama_cpp):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            prompt, rates[contestant] = pool.submit(best_rates, contestant, args).result()
        print(
            f"{contestant.__name__:10} prompt {prompt:7.0f}/s  decoding {rates[contestant]:6.1f}/s"
        )
    step, bandwidth = memory_limit(args)
    share = rates[rt] * step / bandwidth
    print(f"a step reads {step / 1e6:.0f} MB: {share:.0%} of {bandwidth / 1e9:.1f} GB/s")


if __name__ == "__main__":
    main()
