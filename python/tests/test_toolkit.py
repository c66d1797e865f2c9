"""Plugins, patterns, remarks, the pipeline, profiles and GPUs, from Python."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import rtir
from support import CNN, EXAMPLES, IMAGE, SCORES, need_device

MAX_OF_ZERO = """
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = graph.constant dense<0.0> : tensor<f32>
  %y = graph.binary max %x, %zero : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""


def assert_right(model: rtir.Model) -> None:
    np.testing.assert_allclose(model(np.load(IMAGE))[0], np.load(SCORES), atol=1e-5)


def test_a_model_loads_from_bytes() -> None:
    assert_right(rtir.load(CNN.read_bytes()).compile())


def test_a_plugin_adds_passes() -> None:
    plugin = Path(shutil.which("rt-opt") or "").parent / "examples" / "libtest_plugin.so"
    module = rtir.load(CNN, plugins=plugin).run_passes("infer-types", "their-fold-bn")
    assert "batch_norm" not in str(module)
    assert_right(module.compile())
    with pytest.raises(rtir.Error, match="there is no pass `their-fold-bn`"):
        rtir.load(CNN).run_passes("their-fold-bn")


def test_patterns_apply_and_say_what_they_did(tmp_path: Path) -> None:
    patterns = tmp_path / "rate=1, {my} rules.patterns"
    shutil.copy(EXAMPLES / "patterns" / "simplify.patterns", patterns)
    module = rtir.parse(MAX_OF_ZERO).apply_patterns(patterns)
    assert "graph.unary relu" in str(module)
    assert [(remark.pass_name, remark.kind) for remark in module.remarks] == [
        ("apply-patterns", "passed")
    ]


def test_remarks_name_their_nodes() -> None:
    remarks = rtir.load(CNN).lower("graph").remarks
    folded = [remark for remark in remarks if remark.pass_name == "fold-bn"]
    assert any("stem_bn" in remark.nodes for remark in folded)
    assert folded[0].message in str(folded[0])


def test_the_pipeline_can_be_changed() -> None:
    module = rtir.load(CNN)
    assert "batch_norm" in str(module.lower("graph", skip_pass="fold-bn"))
    placed = module.lower("graph", skip_pass=["fold-bn"], pass_at={"graph-end": "fold-bn"})
    assert "batch_norm" not in str(placed)
    assert_right(module.compile(skip_pass=["fuse", "pack-operands"]))
    with pytest.warns(UserWarning, match="lowering does not get to `vector-end`"):
        module.lower("graph", pass_at={"vector-end": "cse"})
    with pytest.raises(rtir.Error, match="did you mean `fuse`"):
        module.compile(skip_pass="fuze")
    with pytest.raises(ValueError, match="there is no point 'end'"):
        module.compile(pass_at={"end": "cse"})


def test_a_profile_has_a_row_for_each_kernel() -> None:
    model = rtir.load(CNN).compile(profile=True)
    assert_right(model)
    stem = model.profile(np.load(IMAGE))[0]
    assert stem.nodes == "stem + stem_bn + stem_relu"
    assert stem.flops == 2 * 32 * 32 * 16 * 27
    with pytest.raises(ValueError, match="profile=True"):
        rtir.load(CNN).compile().profile(np.load(IMAGE))


def test_a_model_runs_on_a_device() -> None:
    need_device()
    model = rtir.load(CNN, target="opencl").compile(device=0)
    assert model.device and model.device in rtir.devices()[0]
    assert_right(model)
    with pytest.raises(rtir.Error, match='target="opencl"'):
        rtir.load(CNN).compile(device=0)


def test_advice_is_in_keyword_arguments() -> None:
    with pytest.raises(rtir.Error) as raised:
        rtir.load(CNN, input_shapes={"image": [1, 32, 32, 3]}).compile()
    assert 'input_shapes={"image": [1, 3, 32, 32]}' in str(raised.value)
    assert "--" not in str(raised.value)

    unknown = '"my.op"() : () -> ()'
    with pytest.raises(rtir.Error, match="allow_unregistered=True"):
        rtir.parse(unknown)
    assert "my.op" in str(rtir.parse(unknown, allow_unregistered=True))
