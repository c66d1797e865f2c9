#!/usr/bin/env python3
"""Compare rt with PyTorch, on whole architectures, on single operators, and through torch.compile.

It needs the packages of bench/requirements.txt, and rtir.
"""

import argparse
import io
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import rtir
import torch
from rtir.torch_backend import FallbackWarning, compile_graph
from torch.utils import _pytree as pytree

sys.path.append(str(Path(__file__).parents[2] / "bench"))
import zoo  # noqa: E402

Checks = Iterator[tuple[str, Callable[[], None]]]

#: Operators whose results are random or undefined, or of a type that NumPy or PyTorch lacks.
UNPREDICTABLE = re.compile(
    "rand|empty|^item|^bfloat16|dropout|bernoulli|normal$|uniform|multinomial|rrelu|fractional"
)


class Skipped(Exception):
    """PyTorch cannot export the case."""


class Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self.function(*tensors)


def assert_close(actual: Any, expected: Any) -> None:
    for ours, theirs in zip(pytree.tree_leaves(actual), pytree.tree_leaves(expected), strict=True):
        ours, theirs = torch.as_tensor(ours), torch.as_tensor(theirs)
        atol = 0.0
        if theirs.is_floating_point() and theirs.numel():
            atol = 1e-4 * max(0.1, float(theirs.nan_to_num(0, 0, 0).abs().max()))
        rtol = 1e-4 if theirs.is_floating_point() else 0.0
        torch.testing.assert_close(ours, theirs, rtol=rtol, atol=atol, equal_nan=True)


def check_export(module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    file = io.BytesIO()
    try:
        expected = module(*(x.clone() for x in inputs))
        torch.export.save(torch.export.export(module, tuple(x.clone() for x in inputs)), file)
    except Exception as error:  # PyTorch's errors have no common class.
        raise Skipped(error) from error
    model = rtir.load(file.getvalue()).compile()
    assert_close([x.copy() for x in model(*(x.numpy() for x in inputs))], expected)


def compiled(module: Any, **options: Any) -> Any:
    torch.compiler.reset()
    return torch.compile(module, backend=compile_graph, options=options)


def architectures() -> Checks:
    for name in zoo.ARCHITECTURES:
        yield name, lambda name=name: check_export(*zoo.make(name))  # type: ignore[misc]


def through_the_backend() -> Checks:
    def check(name: str, freeze: bool) -> None:
        network, inputs = zoo.make(name)
        assert_close(compiled(network, freeze=freeze)(*inputs), network(*inputs))

    for number, name in enumerate(zoo.ARCHITECTURES):
        yield name, partial(check, name, number % 2 == 0)


def backend_contracts() -> Checks:
    def changed_weights(freeze: bool) -> None:
        layer, x = torch.nn.Linear(3, 2), torch.randn(4, 3)
        ours = compiled(layer, freeze=freeze)
        ours(x)
        (layer.weight if freeze else layer.weight.data).mul_(2)
        assert_close(ours(x), layer(x))

    def other_sizes() -> None:
        def function(x: torch.Tensor, count: int) -> Any:
            return x.softmax(1).reshape(-1) * x.shape[0] + count, x.shape[1] + 1

        ours = compiled(function)
        for rows in range(2, 6):
            x = torch.randn(rows, rows + 1)
            assert_close(ours(x, rows // 2), function(x, rows // 2))

    def mutations_and_views() -> None:
        def function(x: torch.Tensor) -> Any:
            y = x.add_(1).t().exp()
            return x[1:], y, y[0]

        x = torch.randn(3, 4)
        ours, theirs = compiled(function)(mine := x.clone()), function(x)
        for outputs in ours, theirs:
            outputs[0].neg_()
            outputs[2].zero_()
        assert_close((mine, ours), (x, theirs))
        assert ours[1].stride() == theirs[1].stride()

    def narrow_floats() -> None:
        for dtype in torch.bfloat16, torch.float16:
            x = torch.randn(5).to(dtype)
            assert_close(compiled(lambda x: x * 2)(x), x * 2)

    def falls_back(function: Callable[..., Any], reason: str, gradients: bool = False) -> None:
        x = torch.eye(3, requires_grad=gradients)
        with (
            warnings.catch_warnings(record=True, action="always") as caught,
            torch.set_grad_enabled(gradients),
        ):
            torch.manual_seed(0)
            ours = compiled(function)(x)
        torch.manual_seed(0)
        assert_close(ours.detach(), function(x))
        assert any(it.category is FallbackWarning and reason in str(it.message) for it in caught)

    for freeze in False, True:
        yield f"changed weights, {freeze=}", partial(changed_weights, freeze)
    for check in other_sizes, mutations_and_views, narrow_floats:
        yield check.__name__, check
    yield "gradients", partial(falls_back, torch.sin, "gradients", True)
    yield "random numbers", partial(falls_back, torch.rand_like, "generator")
    yield "a missing operator", partial(falls_back, torch.linalg.eigvalsh, "eigh")


def operators(samples: int) -> Checks:
    """PyTorch's own samples of each operator, as floats and as integers."""
    from torch.testing._internal.common_methods_invocations import op_db

    def check(operator: Any, sample: Any) -> None:
        leaves, tree = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

        def function(*tensors: torch.Tensor) -> Any:
            given = dict(zip(places, tensors, strict=True))
            filled = [given.get(at, leaf) for at, leaf in enumerate(leaves)]
            first, rest, named = pytree.tree_unflatten(filled, tree)
            return operator(first, *rest, **named)

        check_export(Function(function), tuple(leaves[at].contiguous() for at in places))

    for operator in op_db:
        if UNPREDICTABLE.search(operator.name) or "sparse" in operator.name:
            continue
        for dtype in operator.supported_dtypes("cpu") & {torch.float32, torch.int32}:
            if operator.name == "topk" and not dtype.is_floating_point:
                continue  # PyTorch leaves the order of ties open.
            torch.manual_seed(0)
            every = list(operator.sample_inputs("cpu", dtype))
            count = samples if dtype.is_floating_point else 1 + samples // 4
            for at in torch.randperm(len(every))[:count].tolist():
                yield f"{operator.full_name} {dtype} {at}", partial(check, operator, every[at])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["architectures", "backend", "contracts", "operators"])
    parser.add_argument("--only", default="", help="a regular expression for the cases to run")
    parser.add_argument("--samples", type=int, default=4, help="of each operator")
    arguments = parser.parse_args()
    suites: dict[str, Callable[[], Checks]] = {
        "architectures": architectures,
        "backend": through_the_backend,
        "contracts": backend_contracts,
        "operators": partial(operators, arguments.samples),
    }
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", FallbackWarning)
    tally: Counter[str] = Counter()
    for name, check in suites[arguments.suite]():
        if not re.search(arguments.only, name):
            continue
        try:
            check()
            tally["right"] += 1
        except Skipped:
            tally["not exported"] += 1
        except Exception as error:  # Whatever goes wrong in one case, the others still run.
            verdict = "refused" if isinstance(error, rtir.Error | FallbackWarning) else "wrong"
            tally[verdict] += 1
            print(verdict, name, " ".join(str(error).split())[:300], flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return 1 if tally["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
