"""Passes in Python."""

import contextlib
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import rtir
from rtir.ir import Attribute, Builder, Op, Value
from support import CNN, EXAMPLES, IMAGE, SCORES, run

TEXT = """
func.func @main(%x: tensor<?x4xf32, #graph.dims<N, 4>>) -> tensor<?x4xf32, #graph.dims<N, 4>> {
  %w = graph.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = graph.binary mul %x, %w : tensor<?x4xf32, #graph.dims<N, 4>> loc("<scale>")
  %z = graph.softmax %y {axis = 1} : tensor<?x4xf32, #graph.dims<N, 4>>
  return %z : tensor<?x4xf32, #graph.dims<N, 4>>
}
"""


def only(root: Op, name: str) -> Op:
    (op,) = root.walk(name)
    return op


def changed(function: Callable[[Op], None], **keywords: Any) -> rtir.Module:
    return rtir.parse(TEXT).run_passes(rtir.ir_pass(function), **keywords)


def test_a_module_can_be_read() -> None:
    root = rtir.parse(TEXT).root
    product, softmax = only(root, "graph.binary"), only(root, "graph.softmax")
    x, w = product.operands
    assert (x.name, x.op, x.array) == ("x", None, None)
    assert x.type.shape == ("N", 4) and x.type.dtype == np.float32
    assert w.array is not None and w.array.tolist() == [1, 2, 3, 4] and not w.array.flags.writeable
    assert product.result.uses == ((softmax, 0),) and product.nodes == ("<scale>",)
    assert dict(product.attributes) == {"kind": "mul"}
    assert product.block is not None and product.block.owner == only(root, "func.func")
    assert str(softmax).startswith("%z = graph.softmax %y")
    with pytest.raises(ValueError, match="never changes"):
        softmax.attributes["axis"] = 0


def test_attributes_keep_their_values() -> None:
    values = [True, 3, 2.5, 'a "b"', [1, [2.0]], {"k": "v"}, Attribute("affine_map<(d0) -> (d0)>")]

    def annotate(root: Op) -> None:
        attributes = only(root, "graph.softmax").attributes
        attributes.update({"my.all": values, "my.table": np.arange(40), "my.gone": 1})
        del attributes["my.gone"]

    read = only(rtir.parse(changed(annotate).text()).root, "graph.softmax").attributes
    assert sorted(read) == ["axis", "log", "my.all", "my.table"]
    assert read["my.all"] == values and read["my.table"].tolist() == list(range(40))


@rtir.pattern("graph.unary")
def relu_by_max(op: Op, b: Builder) -> Value:
    return b.value("graph.binary", op.operands[0], b.constant(np.float32(0)), kind="max")


def test_a_pattern_keeps_the_meaning_wherever_it_is_placed() -> None:
    module = rtir.load(CNN).run_passes("infer-types", relu_by_max, verify_semantics=True)
    assert "relu %" not in str(module)
    assert [remark.nodes for remark in module.remarks] == [("stem_relu",), ("depthwise_relu",)]
    model = rtir.load(CNN).compile(pass_at={"graph-start": [relu_by_max, "cse"]})
    np.testing.assert_allclose(model(np.load(IMAGE))[0], np.load(SCORES), atol=1e-5)


def test_a_wrong_pass_is_named_and_a_lossy_one_gets_a_tolerance() -> None:
    def nudge(root: Op) -> None:
        product = only(root, "graph.binary")
        product.set_operand(-1, Builder.before(product).constant(np.array([1, 2, 3, 4.1], "f4")))

    with pytest.raises(rtir.Error, match="`--nudge` changes the value of node `<scale>`") as error:
        changed(nudge, verify_semantics=True)
    assert "`rtol` and `atol` of `rtir.Semantics`" in str(error.value)
    assert "4.1" in str(changed(nudge, verify_semantics=rtir.Semantics(rtol=0.5)))
    assert "4.1" in str(
        changed(nudge, verify_semantics=rtir.Semantics(inputs={"x": [[1, 1, 1, 0]]}))
    )


def test_an_op_can_be_put_after_a_value() -> None:
    def halve(root: Op) -> None:
        softmax = only(root, "graph.softmax")
        b = Builder.after(softmax)
        negated = b.value("graph.unary", softmax.result, kind="neg")
        half = b.value("graph.binary", negated, b.constant(np.float32(-0.5)), kind="mul")
        softmax.result.replace_uses(half)

    assert changed(halve).compile()([[0, 0, 0, 0]])[0].tolist() == [[0.125] * 4]


def test_an_op_with_regions_can_be_built() -> None:
    def branch(root: Op) -> None:
        softmax = only(root, "graph.softmax")
        b = Builder.before(softmax)
        types = [softmax.result.type]
        choice = b.op("graph.if", b.constant(np.True_), result_types=types, regions=[[], []])
        for (block,) in choice.regions:
            inside = Builder.at_end(block)
            inside.op("graph.yield", inside.clone(softmax).result)
        softmax.replace(choice.result)

    assert str(changed(branch, verify_semantics=True)).count("graph.softmax") == 2


def test_an_edited_loop_is_checked_as_it_runs() -> None:
    @rtir.ir_pass
    def overrun(root: Op) -> None:
        for load in root.walk("memref.load", "vector.load", "vector.maskedload"):
            far = Attribute("1000000000 : index")
            load.set_operand(1, Builder.before(load).value("arith.constant", value=far))

    with pytest.raises(rtir.Error) as error:
        rtir.parse(TEXT).compile(pass_at={"vector-end": overrun})(np.ones((2, 4), "f4"))
    assert error.value.code == "run::failed"


def erased(op: Op) -> Op:
    copy = Builder.before(op).clone(op)
    copy.erase()
    return copy


MISUSES: dict[str, Callable[[Op, Builder], object]] = {
    "this op has been erased": lambda op, b: erased(op).operands,
    "while a `func.return` uses": lambda op, b: op.erase(),
    "a value of its own": lambda op, b: op.replace(op.result),
    "1 results, but was given 0": lambda op, b: op.replace(),
    "cannot be replaced by a tensor<4xf64>": lambda op, b: op.replace(b.constant(np.ones(4))),
    "uses the result that it": lambda op, b: op.replace(
        b.value("graph.unary", op.result, kind="neg")
    ),
    "did you mean `graph.matmul`": lambda op, b: b.op("graph.matmull"),
    "did you mean `axis`": lambda op, b: b.op("graph.softmax", *op.operands, axes=1),
    "must be an integer": lambda op, b: b.op("graph.softmax", *op.operands, axis="1"),
    "shape::": lambda op, b: b.op("graph.matmul", *op.operands, b.constant(np.ones((5, 5), "f4"))),
    "make one with Builder.constant": lambda op, b: b.op("graph.unary", np.ones(2)),  # type: ignore[arg-type]
    "another module": lambda op, b: b.clone(rtir.parse(TEXT).root),
    "moved into itself": lambda op, b: b.move(op.block.owner if op.block else op),
    "not plain numbers": lambda op, b: b.constant(np.array(["text"])),
    "--misuse": lambda op, b: op.set_operand(0, op.result),
    "division by zero": lambda op, b: 1 / 0,
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_is_an_exception(message: str) -> None:
    def misuse(root: Op) -> None:
        op = only(root, "graph.softmax")
        MISUSES[message](op, Builder.before(op))

    with pytest.raises((ValueError, TypeError, ZeroDivisionError, rtir.Error), match=message):
        changed(misuse)


def test_a_handle_does_not_outlive_its_pass() -> None:
    kept: list[Op] = []
    changed(kept.append)
    with pytest.raises(ValueError, match="a pass that has ended"):
        kept[0].erase()


def test_a_pattern_that_matches_its_own_result_stops() -> None:
    again = rtir.pattern("graph.softmax")(lambda op, b: b.clone(op).result)
    with pytest.raises(ValueError, match="still matches after 10 sweeps"):
        rtir.parse(TEXT).run_passes(again)


@pytest.mark.parametrize("stage", ["graph", "tloop", "vector"])
def test_random_edits_never_crash(stage: Any) -> None:
    module, rng = rtir.parse(TEXT).lower(stage), random.Random(0)
    refusals = (ValueError, IndexError, rtir.Error)

    def edit(ops: list[Op], values: list[Value]) -> None:
        op, other, value = rng.choice(ops), rng.choice(ops), rng.choice(values)
        b = Builder.before(other)
        edits: list[Callable[[], object]] = [
            op.erase,
            lambda: op.replace(value),
            lambda: op.set_operand(0, value),
            lambda: value.replace_uses(rng.choice(values)),
            lambda: b.move(op),
            lambda: ops.append(b.clone(op)),
            lambda: ops.append(b.op(op.name, *rng.sample(values, rng.randrange(3)))),
            lambda: ops.append(b.op(op.name, value, regions=[["index"]])),
            lambda: op.attributes.pop(rng.choice(list(op.attributes))),
            lambda: op.attributes.update({rng.choice(list(op.attributes)): rng.choice([-1, [9]])}),
        ]
        rng.choice(edits)()

    @rtir.ir_pass
    def scramble(root: Op) -> None:
        ops = list(root.walk())
        values = [value for op in ops for value in (*op.operands, *op.results)]
        for _ in range(rng.randrange(1, 6)):
            with contextlib.suppress(*refusals):
                edit(ops, values)
        assert "module" in str(root)

    valid = 0
    for _ in range(300):
        with contextlib.suppress(rtir.Error):
            valid += module.run_passes(scramble).stage is not None
    assert 0 < valid < 300


def test_a_notebook_shows_the_text_as_text() -> None:
    page = rtir.parse(TEXT.replace("{axis = 1}", '{axis = 1, my.note = "<script>"}'))._repr_html_()
    assert "graph.softmax" in page and "&lt;script&gt;" in page and "<script>" not in page


def test_the_low_rank_example() -> None:
    assert "1 products factorised" in run(sys.executable, EXAMPLES / "low_rank.py", CNN, "1")
