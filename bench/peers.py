"""The other runtimes, each set up for static shapes and the model's own precision."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from models import Tensors

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

Outputs = list[npt.NDArray[Any]]
Infer = Callable[[], Outputs]

IREE_PATIENCE_SECONDS = 600


def onnx_runtime(model: Path, inputs: Tensors, threads: int) -> Infer:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    for declared in onnxruntime.InferenceSession(model, options).get_inputs():
        for extent, size in zip(declared.shape, inputs[declared.name].shape, strict=True):
            if isinstance(extent, str):
                options.add_free_dimension_override_by_name(extent, size)
    session = onnxruntime.InferenceSession(model, options)
    return lambda: list(session.run(None, inputs))


def open_vino(model: Path, inputs: Tensors, threads: int) -> Infer:
    import openvino

    core, feed = openvino.Core(), list(inputs.values())
    network = core.read_model(model)
    network.reshape({position: list(x.shape) for position, x in enumerate(feed)})
    config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(network, "CPU", config).create_infer_request()
    return lambda: list(request.infer(feed, share_inputs=True, share_outputs=True).values())


def lite_rt(model: Path, inputs: Tensors, threads: int) -> Infer:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    feed = [(it["index"], inputs[it["name"]]) for it in interpreter.get_input_details()]
    outputs = [it["index"] for it in interpreter.get_output_details()]

    def infer() -> Outputs:
        for index, value in feed:
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return infer


def compile_with_iree(model: Path, inputs: Tensors) -> None:
    """Leaves `iree.vmfb` beside `model`. It is empty if IREE cannot compile the model in time."""
    import onnx

    fixed, text, module = (model.with_name(f"iree.{end}") for end in ("onnx", "mlir", "vmfb"))
    network = onnx.load(model)
    for declared in network.graph.input:
        extents = declared.type.tensor_type.shape.dim
        for extent, size in zip(extents, inputs[declared.name].shape, strict=True):
            extent.dim_value = size
    onnx.save(network, fixed)
    tools = Path(sys.executable).parent
    opset = max(17, *(it.version for it in network.opset_import if not it.domain))
    flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    flags += ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3", "--iree-opt-data-tiling"]
    # Its layer norms outgrow its default stack.
    flags += ["--iree-llvmcpu-stack-allocation-limit=262144"]
    commands: list[list[str | Path]] = [
        [tools / "iree-import-onnx", fixed, f"--opset-version={opset}", "-o", text],
        [tools / "iree-compile", text, *flags, "-o", module],
    ]
    try:
        for command in commands:
            subprocess.run(command, check=True, capture_output=True, timeout=IREE_PATIENCE_SECONDS)
    except subprocess.SubprocessError:
        module.write_bytes(b"")
    fixed.unlink()
    text.unlink(missing_ok=True)


def iree(model: Path, inputs: Tensors, threads: int) -> Infer:
    from iree import runtime

    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    module = runtime.load_vm_flatbuffer_file(str(model.with_name("iree.vmfb")), driver="local-task")
    name = next(it for it in module.vm_module.function_names if "$" not in it and it != "__init")

    def infer() -> Outputs:
        results = module[name](*inputs.values())
        return [it.to_host() for it in (results if isinstance(results, tuple) else [results])]

    return infer


def xla(model: Path, inputs: Tensors, threads: int) -> Infer:
    # XLA sizes its pool by the cores that it may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax.extend

    backend = jax.extend.backend.get_backend()
    program = backend.compile_and_load(model.read_text(), backend.devices())
    feed = [jax.device_put(value) for value in inputs.values()]
    return lambda: [np.asarray(result) for result in program.execute(feed)]


def inductor(model: Path, inputs: Tensors, threads: int) -> Infer:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    module = torch.export.load(model.with_name("model.pt2")).module()
    compiled = torch.compile(module, options={"freezing": True})
    feed = [torch.from_numpy(value) for value in inputs.values()]
    return lambda: [compiled(*feed).numpy()]


PEERS = {
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": open_vino,
    "LiteRT": lite_rt,
    "IREE": iree,
    "XLA": xla,
    "Inductor": inductor,
}

# The first of each list gives the answers that the others are checked against.
READERS = {
    ".onnx": ["ONNX Runtime", "OpenVINO", "IREE"],
    ".tflite": ["LiteRT", "OpenVINO"],
    ".pb": ["OpenVINO"],
    ".mlir": ["XLA"],
}


def time_peer(
    name: str, model: Path, inputs: Tensors, threads: int, seconds: float
) -> tuple[float, Outputs]:
    """The median milliseconds after a warm-up, and the answers."""
    infer = PEERS[name](model, inputs, threads)
    answers = [np.array(answer) for answer in infer()]
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        infer()
        samples.append(time.perf_counter() - start)
    return 1e3 * statistics.median(samples), answers
