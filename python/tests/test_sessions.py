"""Models with states, beside ONNX Runtime with the states passed by hand."""

import copy
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import decoders
import numpy as np
import onnxruntime
import pytest
import rtir
from decoders import STATE, tokens
from numpy.typing import NDArray
from support import TESTS, need, need_device, run

Arrays = dict[str, NDArray[Any]]


class ByHand:
    def __init__(self, model: bytes, **states: NDArray[Any]) -> None:
        self.session = onnxruntime.InferenceSession(model)
        self.states = {f"past.{name}": value for name, value in states.items()}

    def __call__(self, inputs: Arrays) -> NDArray[Any]:
        y, *states = self.session.run(None, inputs | self.states)
        self.states = dict(zip(self.states, states, strict=True))
        return np.asarray(y)


def assert_close(actual: NDArray[Any] | None, expected: NDArray[Any]) -> None:
    assert actual is not None
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-6, strict=True)


@pytest.fixture(scope="module", params=["host", "opencl"])
def machine(request: pytest.FixtureRequest) -> str:
    if request.param == "opencl":
        need_device()
    return str(request.param)


@pytest.fixture(scope="module")
def fused(machine: str) -> rtir.Model:
    return rtir.load(decoders.fused(), state=STATE, target=machine).compile(threads=2)


def test_a_fused_decoder_follows_its_runtime(fused: rtir.Model) -> None:
    assert [[port.name for port in it] for it in (fused.inputs, fused.outputs)] == [
        ["ids", "mask"],
        ["y"],
    ]
    empty = np.zeros((1, 2, 0, 16), np.float32)
    session, reference = fused.start(), ByHand(decoders.fused(), key=empty, value=empty)
    session.advance(tokens(0, 3))
    reference(tokens(0, 3))
    # The storage grows several times, and both kinds of tile meet a past.
    for start, end in [(3, 4), (4, 5), (5, 130), (130, 131), (131, 133), (133, 260)]:
        assert_close(session(tokens(start, end))["y"], reference(tokens(start, end)))
    assert session.length == 260
    for name in session.state_names:
        assert_close(session.state(name), reference.states[name])


@pytest.mark.parametrize(
    ("model", "cache"),
    [
        (decoders.fused, r"x16xf32, #graph.dims<[^>]*P"),
        (decoders.fixed_size, r"x70x8xf32"),
        (decoders.half_precision, r"x8xf\d\d, #graph.dims<[^>]*P"),
    ],
)
def test_a_step_copies_no_cache(model: Callable[[], bytes], cache: str) -> None:
    text = str(rtir.load(model(), state=STATE).lower("tloop"))
    written = [line.split("outs(")[1] for line in text.splitlines() if "outs(" in line]
    assert written
    assert re.search(cache, text)
    assert not [it for it in written if re.search(cache, it)]


def test_a_cache_of_fixed_size_is_overwritten(machine: str) -> None:
    random, model = np.random.default_rng(1), decoders.fixed_size()
    zeros = np.zeros((2, 2, 70, 8), np.float32)
    session = rtir.load(model, state=STATE, target=machine).compile().start()
    reference = ByHand(model, key=zeros, value=zeros)

    def inputs(starts: list[int], rows: int) -> Arrays:
        last = np.reshape(starts, (2, 1, 1, 1)) + np.arange(rows)[:, None]
        x = random.random((2, 2, rows, 8), np.float32)
        return {"x": x, "start": np.array(starts), "visible": np.arange(70) <= last}

    for step in (inputs([0, 0], 40), inputs([40, 7], 1), inputs([41, 8], 29), inputs([3, 69], 1)):
        twin, before = session.copy(), session.state("past.key")
        assert_close(session(step)["y"], reference(step))
        assert_close(session.state("past.key"), reference.states["past.key"])
        np.testing.assert_array_equal(twin.state("past.key"), before)
    for starts in ([0, 69], [-1, 0]):
        with pytest.raises(rtir.Error, match="its update to lie within"):
            session(inputs(starts, 2))
    assert_close(session.state("past.value"), reference.states["past.value"])
    with pytest.raises(rtir.Error, match="is overwritten in each step"):
        session.roll_back(0)


def test_a_cache_of_halves() -> None:
    random, model = np.random.default_rng(1), decoders.half_precision()
    empty = np.zeros((1, 2, 0, 8), np.float16)
    session = rtir.load(model, state=STATE).compile().start()
    reference = ByHand(model, key=empty, value=empty)
    for rows in (3, 1, 40, 1):
        inputs = {"x": random.uniform(-1, 1, (1, 2, rows, 8)).astype(np.float16)}
        np.testing.assert_allclose(session(inputs)["y"], reference(inputs), atol=1e-3)
    np.testing.assert_array_equal(session.state("past.key"), reference.states["past.key"])


def test_sessions_roll_back_copy_and_reset(fused: rtir.Model) -> None:
    session = fused.start()
    first = session(tokens(0, 5))["y"]
    sixth = session(tokens(5, 6))["y"]
    twin = copy.copy(session)
    session.roll_back(5)
    session.advance(ids=[[49]], mask=np.ones((1, 6), np.int64))
    assert not np.allclose(session(tokens(6, 7))["y"], twin(tokens(6, 7))["y"])
    session.roll_back(5)
    assert_close(session(tokens(5, 6))["y"], sixth)
    with pytest.raises(rtir.Error, match="to 9 rows: there are 6"):
        session.roll_back(9)

    session.reset()
    assert (session.length, session.state("past.key")) == (0, None)
    assert_close(session(tokens(0, 5, batch=3))["y"][:1], first)
    assert_close(fused(tokens(0, 5))["y"], first)


def test_a_failed_step_changes_nothing(fused: rtir.Model) -> None:
    session = fused.start()
    session.advance(tokens(0, 4))
    expected = session.copy()(tokens(4, 5))["y"]
    mistakes: list[tuple[Arrays, str]] = [
        (tokens(4, 5) | {"ids": np.array([[50]])}, "must hold indices"),
        (tokens(0, 1), "a mask with a 1 for each token that the session holds"),
        (tokens(4, 5, batch=2), "do not fit the session's states"),
    ]
    for inputs, why in mistakes:
        with pytest.raises(rtir.Error, match=why):
            session(inputs)
    assert_close(session(tokens(4, 5))["y"], expected)


@pytest.mark.parametrize("target", ["host", "x86-64"])
def test_a_concatenated_cache_beside_one_that_is_kept(target: str) -> None:
    random, model = np.random.default_rng(1), decoders.concatenating()
    empty, encoder = np.zeros((2, 2, 0, 8), np.float32), random.random((2, 2, 6, 8), np.float32)
    session = rtir.load(model, state=STATE, target=target).compile().start()
    session.set_state("past.encoder", encoder)
    reference = ByHand(model, key=empty, value=empty, encoder=encoder)
    for rows in (2, 1, 20, 0, 1):
        inputs = {"x": random.random((2, 2, rows, 8), np.float32)}
        if rows == 0:
            session.advance(inputs)
            continue
        assert_close(session(inputs)["y"], reference(inputs))

    session.set_state("past.key", reference.states["past.key"][:, :, :3])
    with pytest.raises(rtir.Error, match="must have one length, but have 3 and 24"):
        session(inputs)
    session.set_state("past.value", reference.states["past.value"][:, :, :3])
    for name in ("past.key", "past.value"):
        reference.states[name] = reference.states[name][:, :, :3].copy()
    assert_close(session(inputs)["y"], reference(inputs))


def test_a_recurrent_model_starts_from_zeros(tmp_path: Path, machine: str) -> None:
    need("cc")
    random, model = np.random.default_rng(2), decoders.recurrent()
    rtir.load(model, state=STATE, target=machine).save_library(tmp_path / "model.so")
    session, zeros = rtir.load_library(tmp_path / "model.so").start(), np.zeros((1, 4, 5), "f4")
    reference = ByHand(model, h=zeros, c=zeros)
    for steps in (1, 3, 2):
        inputs = {"x": random.random((steps, 4, 3), np.float32)}
        assert_close(session(inputs)["y"], reference(inputs))
    with pytest.raises(rtir.Error, match="is replaced in each step"):
        session.roll_back(0)


@pytest.mark.parametrize(
    ("state", "why"),
    [
        ({"next.*": "past.*"}, "no output matches"),
        ({"present.*": "pst.*"}, "did you mean `past.h`"),
        ({"present.*": "past.h"}, "one `\\*` each"),
        ({"y": "past.h"}, "cannot become `past.h`"),
        ({"present.h": "past.h", "present.c": "past.h"}, "is in two states"),
    ],
)
def test_wrong_states_are_refused(state: dict[str, str], why: str) -> None:
    with pytest.raises(rtir.Error, match=why):
        rtir.load(decoders.recurrent(), state=state)


def test_sessions_from_c(tmp_path: Path) -> None:
    need("cc", "valgrind")
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    library, program = tmp_path / "tally.a", tmp_path / "program"
    flags = ["--state", "present.*=past.*", "--cc", " ".join(["cc", *strict])]
    flags += ["--target", "x86-64"] if "avx512f" in Path("/proc/cpuinfo").read_text() else []
    run("rt-compile", TESTS / "models" / "tally.mlir", *flags, "-o", library)
    run(
        "cc",
        "-Wl,-rpath,$ORIGIN",
        TESTS / "session.c",
        library,
        *strict,
        "-I",
        tmp_path,
        "-lm",
        "-pthread",
        "-o",
        program,
    )
    assert run("valgrind", "-q", "--leak-check=full", "--error-exitcode=1", program) == ""


def test_sessions_from_c_on_a_device(tmp_path: Path) -> None:
    need("cc")
    need_device()
    strict = ["-Wall", "-Wextra", "-Werror"]
    library, program = tmp_path / "tally.a", tmp_path / "program"
    flags = ["--state", "present.*=past.*", "--target", "mali", "--cc", " ".join(["cc", *strict])]
    run("rt-compile", TESTS / "models" / "tally.mlir", *flags, "-o", library)
    links = ["-lm", "-ldl", "-pthread"]
    run("cc", TESTS / "session.c", library, "-I", tmp_path, *links, "-o", program)
    assert run(program) == ""


GROWING_AND_REPLACED = """
import numpy as np, rtir
text = b'''
func.func @main(%x: tensor<2x1x4xf32>, %past: tensor<2x?x4xf32, #graph.dims<2, P, 4>>,
    %sum: tensor<2x64x4xf32>)
    -> (tensor<2x?x4xf32> {rt.name = "next_past"}, tensor<2x64x4xf32> {rt.name = "next_sum"}) {
  %all = graph.concat %past, %x {axis = 1} : tensor<2x?x4xf32>
  %mean = graph.attention %x, %all, %all : tensor<2x1x4xf32>
  %total = graph.binary add %sum, %mean : tensor<2x64x4xf32>
  return %all, %total : tensor<2x?x4xf32>, tensor<2x64x4xf32>
}'''
model = rtir.load(text, state={"next_*": "*"}, target="mali").compile()
sessions = [model.start(), model.start()]
for step in range(41):
    print("step", flush=True)
    for value, session in enumerate(sessions):
        session.advance(x=np.full((2, 1, 4), value, np.float32))
assert [round(float(session.state("sum").mean())) for session in sessions] == [0, 41]
"""


def test_states_stay_on_the_device(tmp_path: Path) -> None:
    need("cc")
    need_device()
    driver, links = tmp_path / "driver.so", ["-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl"]
    run("cc", "-shared", "-fPIC", TESTS / "counting_driver.c", *links, "-o", driver)
    log = run("env", f"OPENCL_DYLIB_PATH={driver}", sys.executable, "-c", GROWING_AND_REPLACED)
    # For each session: the input, the row that the last step added, and one flag.
    assert sum(map(int, log.split("step")[-1].split())) == 2 * (32 + 32 + 1)


def test_each_pass_keeps_the_meaning_of_a_step(tmp_path: Path) -> None:
    model, inputs = tmp_path / "model.onnx", tmp_path / "inputs.npz"
    model.write_bytes(decoders.fused())
    first = tokens(0, 3)
    np.savez(inputs, ids=first["ids"], mask=first["mask"])
    flags = ["--state", "present.*=past.*", "--input", inputs, "--verify-semantics"]
    assert "y: f32[1, 3, 64]" in run("rt-run", model, *flags)
