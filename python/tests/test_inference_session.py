"""`rtir.InferenceSession`, beside ONNX Runtime's."""

import queue
import sys
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
import rtir
from support import CNN, IMAGE, MODELS, run


def model(graph: str) -> bytes:
    header = """<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3], producer_name: "tests",
        domain: "a.b", model_version: 7, doc_string: "é", metadata_props: ["classes": "a,b"]>"""
    data: bytes = onnx.parser.parse_model(f"{header} demo {graph}").SerializeToString()
    return data


def floats(*shape: int) -> Any:
    return np.random.default_rng(0).random(shape, np.float32)


ADD = model("(float[N, N] x, float[1] w) => (float[N, ?] y, bool[N, ?] z) <float[1] w = {2}> "
            "{ y = Add(x, w) z = Less(x, w) }")  # fmt: skip

CASES: dict[str, tuple[bytes, list[dict[str, Any]]]] = {
    "axes with one name may differ, and a weight may be fed": (
        ADD,
        [
            {"x": floats(2, 2)},
            {"x": floats(2, 3)},
            {"x": floats(1, 1), "w": floats(1)},
            {"x": [[1]]},
        ],
    ),
    "the value of an input decides a rank": (
        model("(float[2, 3] x, int64[?] s) => (float[] y) { y = Reshape(x, s) }"),
        [{"x": floats(2, 3), "s": np.array(shape)} for shape in ([6], [3, 2], [1, 6], [6])],
    ),
    "an input has no rank": (
        model("(float[] x) => (float[] y) { y = Softmax(x) }"),
        [{"x": floats(2, 3)}, {"x": floats(4)}],
    ),
    "maps and sequences": (
        model(
            """(float[N, 2] x) => (seq(map(string, float[])) y, seq(float[]) z) {
                 y = ai.onnx.ml.ZipMap<classlabels_strings = ["cat", "dog"]>(x)
                 z = SequenceConstruct(x, x) }"""
        ),
        [{"x": floats(3, 2)}],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_session_answers_as_onnx_runtimes_does(case: str) -> None:
    data, feeds = CASES[case]
    ours, theirs = rtir.InferenceSession(data), onnxruntime.InferenceSession(data)
    for method in "get_inputs", "get_outputs", "get_overridable_initializers":
        found, expected = (getattr(session, method)() for session in (ours, theirs))
        assert [it[:2] for it in found] == [(it.name, it.type) for it in expected]
    assert [it.shape for it in ours.get_inputs()] == [it.shape for it in theirs.get_inputs()]
    for field, value in ours.get_modelmeta()._asdict().items():
        assert value == getattr(theirs.get_modelmeta(), field)
    for feed in feeds:
        for names in None, [], ["y", "y"]:
            for found, expected in zip(ours.run(names, feed), theirs.run(names, feed), strict=True):
                assert type(found) is type(expected)
                if isinstance(found, list):
                    np.testing.assert_equal(found, expected)
                else:
                    np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "feed", [{}, {"x": floats(2)}, {"x": np.ones((2, 2))}, {"x": floats(2, 2), "v": floats(1)}]
)
def test_a_wrong_feed_is_refused(feed: dict[str, Any]) -> None:
    with pytest.raises(rtir.Error, match="`[xv]`"):
        rtir.InferenceSession(ADD).run(None, feed)


def test_a_replaced_file_is_not_taken_for_the_model(tmp_path: Path) -> None:
    (tmp_path / "model.onnx").write_bytes(ADD)
    session = rtir.InferenceSession(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").write_bytes(ADD.replace(b"tests", b"other") + b"\x08\x0a")
    assert session.run(["y"], {"x": [[1]]})[0] == 3
    with pytest.raises(rtir.Error, match="its file has changed"):
        session.run(None, {"x": floats(2, 3)})


def test_random_numbers_differ_from_run_to_run() -> None:
    session = rtir.InferenceSession(
        model("(float[9] x) => (float[9] y) { y = RandomNormalLike(x) }")
    )
    first, second = (session.run(None, {"x": floats(9)})[0] for _ in range(2))
    assert not np.array_equal(first, second)


def test_options_are_honoured_or_refused() -> None:
    options = rtir.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = rtir.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("N", 2)
    with pytest.warns(UserWarning, match="no CUDAExecutionProvider"):
        session = rtir.InferenceSession(ADD, options, [("CUDAExecutionProvider", {})])
    assert session.get_inputs()[0].shape == [2, 2]
    with pytest.raises(rtir.Error, match="f32.2, 2."):
        session.run(None, {"x": floats(3, 3)})
    with pytest.raises(rtir.Error, match="denormal"):
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
    with pytest.raises(rtir.Error, match="custom operators"):
        options.register_custom_ops_library("ops.so")
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1  # type: ignore[attr-defined]
    options.optimized_model_filepath = "optimised.onnx"
    with pytest.raises(rtir.Error, match="optimized_model_filepath"):
        rtir.InferenceSession(ADD, options)


def test_any_format_and_a_run_on_another_thread() -> None:
    session = rtir.InferenceSession(MODELS / "square.mlir")
    (port,) = session.get_inputs()
    results: queue.Queue[Any] = queue.Queue()
    session.run_async(None, {port.name: np.ones((96, 96), "f4")}, lambda *it: results.put(it), 5)
    outputs, data, failure = results.get(timeout=60)
    assert (outputs[0][0, 0], data, failure) == (96, 5, "")


def test_a_dlpack_tensor_is_not_copied() -> None:
    class Foreign:
        def __init__(self, array: Any) -> None:
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    session, x = rtir.InferenceSession(ADD), floats(1000, 1000)
    tracemalloc.start()
    (y,) = session.run(["y"], {"x": Foreign(x)})
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 10
    tracemalloc.stop()
    np.testing.assert_array_equal(y, x + 2)
    assert np.shares_memory(np.from_dlpack(y), y)


def test_the_tools_are_entry_points() -> None:
    def tool(name: str, *arguments: object, status: int = 0) -> str:
        script = f"import sys, rtir._tools as tools; sys.exit(tools.{name}())"
        return run(sys.executable, "-c", script, *arguments, status=status)

    assert tool("rt_opt", CNN, "--fold-bn") == run("rt-opt", CNN, "--fold-bn")
    assert tool("rt_run", CNN, "--input", IMAGE) == run("rt-run", CNN, "--input", IMAGE)
    assert "Usage: rt-compile" in tool("rt_compile", status=2)
