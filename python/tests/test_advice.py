"""The advice about arrays is code, and running it makes the model work."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import rtir
from support import CNN, IMAGE, SCORES, run

QUANTISED = """
func.func @main(%x: tensor<1x4xi8> {rt.name = "x", rt.scale = 0.25 : f32, rt.zero_point = -8})
    -> tensor<1x4xi8> {
  return %x : tensor<1x4xi8>
}"""

POSITIONS = """
func.func @main(%ids: tensor<?x?xi64, #graph.dims<batch, sequence_length>>) -> tensor<*xf32> {
  %words = graph.constant dense<1.0> : tensor<100xf32>
  %table = graph.constant dense<2.0> : tensor<512xf32>
  %zero = graph.constant dense<0> : tensor<1xi64>
  %one = graph.constant dense<1> : tensor<1xi64>
  %shape = graph.shape %ids : tensor<2xi64>
  %length = graph.gather %shape, %one {axis = 0} : tensor<1xi64>
  %positions = graph.slice %table, %zero, %length : tensor<*xf32>
  %tokens = graph.gather %words, %ids {axis = 0} : tensor<*xf32>
  %sum = graph.binary add %tokens, %positions : tensor<*xf32>
  return %sum : tensor<*xf32>
}"""


def refusal(model: rtir.Model, array: Any) -> str:
    with pytest.raises(rtir.Error) as raised:
        model(array)
    return str(raised.value)


def followed(model: rtir.Model, array: Any) -> Any:
    """The model's first output, for `array` as the advice on it says to change it."""
    code = re.findall(r"as `([^`]*array[^`]*)`", refusal(model, array))[0]
    return model(eval(code, {"np": np, "array": array}))[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: image.astype(np.float64),
        lambda image: image[0],
        lambda image: image[None],
        lambda image: image.transpose(0, 2, 3, 1),
        lambda image: image[0].transpose(1, 2, 0).astype(np.float64),
    ],
)
def test_one_line_of_numpy_mends_an_image(spoil: Any) -> None:
    scores = followed(rtir.load(CNN).compile(), spoil(np.load(IMAGE)))
    np.testing.assert_allclose(scores, np.load(SCORES), rtol=1e-4)


def test_a_quantised_input_gets_its_formula() -> None:
    model = rtir.parse(QUANTISED).compile()
    assert followed(model, np.array([[0, 0.25, -1, 10]], np.float32)).tolist() == [
        [-8, -7, -12, 32]
    ]
    assert followed(model, np.array([[0, 1, 128, 255]], np.uint8)).tolist() == [
        [-128, -127, 0, 127]
    ]
    said = refusal(model, np.array([[0, 1, 128, 255]], np.float32))
    assert "from -30 to 33.75" in said and "astype" not in said


def test_no_cast_is_advised_that_changes_a_number() -> None:
    said = refusal(rtir.parse(POSITIONS).compile(), np.array([[1, 2.5]], np.float32))
    assert "the array holds 2.5, which a cast to i64 would change" in said
    assert "astype" not in said


def test_a_run_gives_the_rule_and_the_values(tmp_path: Path) -> None:
    module = rtir.parse(POSITIONS)
    module.save_library(tmp_path / "positions.so")
    too_long, unknown = np.zeros((1, 600), np.int64), np.array([[1, 2, 3], [4, 777, 6]])
    for model in module.compile(), rtir.load_library(tmp_path / "positions.so"):
        rule = "`ids` must have a sequence length (axis 1) of at most 512; it is 600"
        assert rule in refusal(model, too_long)
        assert "`words`, whose size is 100; it has 777 at [1, 1]" in refusal(model, unknown)
    assert "with `ids` as an array of 1x512" in refusal(module.compile(), too_long)


def test_a_baked_batch_becomes_symbolic() -> None:
    images = np.concatenate([np.load(IMAGE), -np.load(IMAGE)])
    assert "make_batch_symbolic=True" in refusal(rtir.load(CNN).compile(), images)
    scores = rtir.load(CNN, make_batch_symbolic=True).compile()(images)[0]
    np.testing.assert_allclose(scores[:1], np.load(SCORES), rtol=1e-4)
    np.testing.assert_allclose(scores[1:], rtir.load(CNN).compile()(images[1:])[0], rtol=1e-4)


def test_an_input_is_fixed() -> None:
    model = rtir.load(POSITIONS.encode(), fixed_inputs={"ids": [1, 2]}).compile()
    assert model.inputs == () and model()[0].tolist() == [[3, 3]]


def test_the_only_input_needs_no_name(tmp_path: Path) -> None:
    run("rt-run", CNN, "--input", IMAGE, "--expect", SCORES)
    (tmp_path / "cat.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(20))
    assert "it is an image" in run("rt-run", CNN, "--input", tmp_path / "cat.png", status=1)
