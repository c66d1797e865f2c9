"""The Python package."""

import gc
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import rtir
from support import CNN, EXAMPLES, IMAGE, MODELS, SCORES, run

SCALE = '*/ "%s\\??/ /*é'
TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture(scope="module")
def cnn() -> rtir.Model:
    return rtir.load(CNN).compile(threads=2)


@pytest.fixture(scope="module")
def lookup() -> rtir.Model:
    return rtir.load(MODELS / "lookup.mlir").compile(threads=1)


def test_the_example() -> None:
    assert run(sys.executable, EXAMPLES / "classify.py", IMAGE) == "class 0, with score 0.349\n"


def test_ports_are_listed(lookup: rtir.Model) -> None:
    assert [(port.name, port.dtype.name, port.shape) for port in lookup.inputs[:2]] == [
        ("table", "float32", ("N", 4)),
        ("ids:0", "int64", ("M",)),
    ]
    assert lookup.outputs[0] == rtir.Port("../rows", np.dtype(np.float32), ("M", 4))


def test_arrays_go_by_position_keyword_or_mapping(lookup: rtir.Model) -> None:
    ids, scale = np.array([2, 0]), np.array([[1], [2]], np.float32)
    for outputs in [
        lookup(TABLE, ids, scale),
        lookup({SCALE: scale, "ids:0": ids}, table=TABLE),
        lookup(TABLE, [2, 0], {SCALE: [[1], [2]]}),
    ]:
        rows, same = outputs
        np.testing.assert_array_equal(
            rows, np.float32(TABLE[ids] * scale + [1, 2, 3, 4]), strict=True
        )
        assert outputs["same"] is same and outputs.names == ("../rows", "same")
        assert not np.shares_memory(same, ids)
    assert lookup(TABLE, [], np.empty((0, 1), np.float32))[0].shape == (0, 4)
    assert pickle.loads(pickle.dumps(outputs))["same"].tolist() == [2, 0]


def test_any_layout_works(cnn: rtir.Model) -> None:
    image = np.load(IMAGE)
    misaligned = np.frombuffer(b"\0" + image.tobytes(), np.float32, offset=1).reshape(image.shape)
    strided = np.repeat(image[..., ::-1], 2, axis=3)[..., ::-2]
    for array in [image, np.asfortranarray(image), image.astype(">f4"), misaligned, strided]:
        np.testing.assert_allclose(cnn(array)[0], np.load(SCORES), atol=1e-6)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f8"])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_every_type_and_a_scalar_pass_through(dtype: str, shape: tuple[int, ...]) -> None:
    kind, bits = np.dtype(dtype).kind, 8 * np.dtype(dtype).itemsize
    element = {"b": "i1", "i": f"i{bits}", "u": f"ui{bits}", "f": f"f{bits}"}[kind]
    ty = f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"
    module = rtir.parse(f"func.func @main(%x: {ty}) -> {ty} {{ return %x : {ty} }}")
    x = np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(dtype)
    for (y,) in [module.compile(threads=1)(x), module.interpret(x)]:
        np.testing.assert_array_equal(y, x, strict=True)
        assert not np.shares_memory(x, y)


def test_nothing_is_copied_on_the_way_in_or_out(lookup: rtir.Model) -> None:
    table, ids = np.ones((100_000, 4), np.float32), np.arange(100_000)
    scale = np.ones((100_000, 1), np.float32)
    tracemalloc.start()
    address = lookup(table, ids, scale)[0].ctypes.data
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < scale.nbytes / 10
    assert lookup(table, ids, scale)[0].ctypes.data == address


def test_outputs_are_the_caller_s_own() -> None:
    model = rtir.load(MODELS / "square.mlir").compile(threads=1)
    kept = [model(np.full((96, 96), number, np.float32))[0][5] for number in range(20)]
    kept[0] += 1
    del model
    gc.collect()
    assert [row[0] for row in kept] == [1] + [96 * number**2 for number in range(1, 20)]


def test_threads_share_a_model(lookup: rtir.Model) -> None:
    def is_right(rows: int) -> bool:
        found = lookup(TABLE, [1] * rows, np.full((rows, 1), rows, np.float32))[0]
        return bool((found == np.tile(TABLE[1] * rows + [1, 2, 3, 4], (rows, 1))).all())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(1, 200)))


def test_other_threads_run_during_a_call() -> None:
    # The loop ends when another thread sets the flag. The allocation makes it read the flag afresh.
    model = rtir.parse("""func.func @main(%flag: memref<1xi32>) {
      %zero = arith.constant 0 : index
      %unset = arith.constant 0 : i32
      %one = arith.constant 1 : index
      %limit = arith.constant 4000000000 : index
      scf.while (%tries = %zero) : (index) -> index {
        %scratch = memref.alloc() : memref<1xi32>
        memref.dealloc %scratch : memref<1xi32>
        %is_patient = arith.cmpi slt, %tries, %limit : index
        cf.assert %is_patient, "no other thread ran"
        %value = memref.load %flag[%zero] : memref<1xi32>
        %waits = arith.cmpi eq, %value, %unset : i32
        scf.condition(%waits) %tries : index
      } do {
      ^bb0(%tries: index):
        %next = arith.addi %tries, %one : index
        scf.yield %next : index
      }
      return
    }""").compile(threads=1)
    flag = np.zeros(1, np.int32)
    threading.Timer(0.1, flag.fill, [1]).start()
    assert model(flag) == ()


def test_a_wrong_array_raises_the_diagnostic(cnn: rtir.Model) -> None:
    image = np.load(IMAGE)
    with pytest.raises(rtir.Error) as raised:
        cnn(image.astype(np.float64))
    text = str(raised.value)
    assert text.startswith(
        "error[run::input]: the input `image` is f32[1, 3, 32, 32], but was given f64[1, 3, 32, 32]"
    )
    assert "func.func @main(%image" in text and "╰── this input" in text
    assert "help: convert the elements: with `image` as `array.astype(np.float32)`" in text
    assert pickle.loads(pickle.dumps(raised.value)).code == "run::input"

    cases: list[tuple[Any, Any, str]] = [
        ([image[0]], {}, "the batch axis is missing"),
        ([image.transpose(0, 2, 3, 1)], {}, "takes NCHW, not NHWC"),
        ([image.astype(complex)], {}, "holds complex128, not plain numbers"),
        ([None], {}, "holds object"),
        ([], {"imag": image}, "did you mean `image`"),
        ([], {}, "`image` was not given"),
        ([image], {"image": image}, "given twice"),
        ([image, image], {}, "takes 1 inputs, but was given 2"),
    ]
    for positional, named, why in cases:
        with pytest.raises(rtir.Error, match=why):
            cnn(*positional, **named)


def test_a_failed_check_points_at_its_op(lookup: rtir.Model) -> None:
    with pytest.raises(rtir.Error, match=r"(?s)run::failed.*graph\.gather"):
        lookup(TABLE, [3], [[1.0]])
    with pytest.raises(rtir.Error, match="was given f64"):
        lookup(TABLE, [0.5], [[1.0]])


def test_passes_give_a_new_module_and_each_stage_runs() -> None:
    module = rtir.load(CNN)
    folded = module.run_passes("infer-types", "fold-bn,dce")
    assert "graph.batch_norm" in str(module) and "graph.batch_norm" not in str(folded)
    assert "define" in folded.llvm_ir() and "rt_entry:" in folded.assembly()
    lowered = folded.lower("tloop")
    assert (folded.stage, lowered.stage) == ("graph", "tloop") and "tloop." in str(lowered)
    image = np.load(IMAGE)
    for outputs in [folded.interpret(image), rtir.parse(lowered.text()).compile()(image)]:
        np.testing.assert_allclose(outputs["scores"], np.load(SCORES), atol=1e-6)


def test_refusals_are_exceptions(tmp_path: Path) -> None:
    wrong_layout = {"image": [1, 3, 224, 224]}
    cases: list[tuple[Any, str]] = [
        (lambda: rtir.load(tmp_path / "none.onnx"), "import::unreadable"),
        (lambda: rtir.load(CNN, target="z80"), "target::unknown"),
        (lambda: rtir.load(CNN).run_passes("fold-nb"), "pass::unknown"),
        (lambda: rtir.load(CNN).lower("tloop").lower("graph"), "run::stage"),
        (lambda: rtir.parse("").compile(), "run::entry"),
        (lambda: rtir.load_library(CNN), "file::read"),
        (
            lambda: rtir.load(EXAMPLES / "channels_last.mlir", input_shapes=wrong_layout).compile(),
            "shape::channels",
        ),
    ]
    for attempt, code in cases:
        with pytest.raises(rtir.Error) as raised:
            attempt()
        assert raised.value.code == code and str(raised.value).startswith(f"error[{code}]")


def test_load_takes_shapes_and_cuts() -> None:
    module = rtir.load(CNN, input_shapes={"image": ["B", 3, 32, 32]}, outputs=["stem"])
    (stem,) = module.compile()(np.repeat(np.load(IMAGE), 3, axis=0))
    assert stem.ndim == 4 and len(stem) == 3
    np.testing.assert_array_equal(stem[0], stem[2])


def test_a_model_keeps_to_the_values_that_it_was_loaded_for() -> None:
    image = np.load(IMAGE)
    module = rtir.load(CNN, input_values={"image": image})
    module.interpret(image)
    with pytest.raises(rtir.Error, match="input_values"):
        module.compile()(image + 1)
    with pytest.raises(ValueError, match="input_values"):
        module.text()


def test_a_list_must_fit_the_input() -> None:
    text = "func.func @main(%x: tensor<1x2xui8>) -> tensor<1x2xui8> { return %x : tensor<1x2xui8> }"
    model = rtir.parse(text).compile()
    assert model([np.array([255, 0])])[0].tolist() == [[255, 0]]
    for values in ([np.array([300, 1])], [[-1, 1]]):
        with pytest.raises(rtir.Error, match="uint8 cannot hold"):
            model(values)


def test_a_module_outlives_its_file(tmp_path: Path) -> None:
    path = tmp_path / "model.onnx"
    path.write_bytes(CNN.read_bytes())
    module = rtir.load(path)
    path.write_bytes(b"")
    np.testing.assert_allclose(module.compile()(np.load(IMAGE))[0], np.load(SCORES), atol=1e-6)


def test_a_library_outlives_its_file(tmp_path: Path) -> None:
    path = tmp_path / "model.so"
    rtir.load(CNN).save_library(path)
    model = rtir.load_library(path, threads=1)
    path.write_bytes(b"")
    np.testing.assert_allclose(model(np.load(IMAGE))[0], np.load(SCORES), atol=1e-6)


def test_edited_buffers_are_checked() -> None:
    model = rtir.parse("""func.func @main(%x: memref<4xf32>, %at: memref<i64>) -> memref<f32> {
      %number = memref.load %at[] : memref<i64>
      %index = arith.index_cast %number : i64 to index
      %element = memref.load %x[%index] : memref<4xf32>
      %y = memref.alloc() : memref<f32>
      memref.store %element, %y[] : memref<f32>
      return %y : memref<f32>
    }""").compile()
    assert model(TABLE[0], 3)[0] == 3
    with pytest.raises(rtir.Error, match="an index is outside a memref<4xf32>"):
        model(TABLE[0], 4)


def test_a_lack_of_memory_is_an_error() -> None:
    script = """
import resource, sys, rtir
module = rtir.load(sys.argv[1])
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
try:
    module.compile()
except rtir.Error as error:
    print(error.code)
"""
    search = f"PYTHONPATH={Path(rtir.__file__).parents[1]}"
    said = run("env", search, sys.executable, "-c", script, MODELS / "heavy.mlir")
    assert said == "limit::memory\n"


def test_a_library_that_is_replaced_is_loaded_afresh(tmp_path: Path) -> None:
    models = []
    for name in ["square", "allocate"]:
        rtir.load(MODELS / f"{name}.mlir").save_library(tmp_path / "model.so")
        models.append(rtir.load_library(tmp_path / "model.so", threads=1))
    assert models[0](np.ones((96, 96), np.float32))[0][0, 0] == 96
    assert models[1](7)[0].shape == (7,)
