"""Keyword arguments, in the form that the native module reads."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _native
from ._arrays import Port, Tensor, to_inputs
from ._passes import Pass

if TYPE_CHECKING:
    from ._native import _Input

Path = str | PathLike[str]


class FromPath(NamedTuple):
    path: Path


class FromBytes(NamedTuple):
    data: bytes


class FromText(NamedTuple):
    text: str


class Loading(NamedTuple):
    shapes: list[tuple[str, list[int | str | None]]]
    values: list[_Input]
    fixed: list[_Input]
    make_batch_symbolic: bool
    outputs: list[str]
    states: list[tuple[str, str]]
    types: list[tuple[str, str]]
    signature: str | None
    seed: int
    target: str | None
    precision: str | None
    schedules: Path | None
    plugins: list[Path]
    allow_unregistered: bool


class Compiling(NamedTuple):
    threads: int | None
    device: str | None
    profile: bool
    cache: bool
    shared_libs: list[Path]


@dataclass(frozen=True, kw_only=True)
class Semantics:
    """How `verify_semantics` checks that each pass keeps the program's outputs."""

    #: A float may be off by this share of its own size plus its tensor's typical size. The default
    #: is 1e-3, or more with 16-bit floats.
    rtol: float | None = None
    #: Any number may be off by this much more.
    atol: float = 0.0
    #: The inputs by name. By default they are random.
    inputs: Mapping[str, Tensor] | None = None
    seed: int = 0
    #: `"interpreter"` interprets every stage, where `"fast"` compiles those after the graph.
    method: Literal["fast", "interpreter"] = "fast"

    def __post_init__(self) -> None:
        if not all(0 <= it < math.inf for it in (self.rtol or 0, self.atol)):
            raise ValueError("a tolerance is a finite number from 0 up")
        if self.method not in ("fast", "interpreter"):
            raise ValueError(f"the methods are fast and interpreter, not {self.method!r}")


class Checking(NamedTuple):
    rtol: float | None
    atol: float
    inputs: list[_Input]
    seed: int
    only_interprets: bool


class PythonStep(NamedTuple):
    name: str
    run: Callable[[_native.Editor], None]


Step = str | PythonStep
Passes = str | Pass | Sequence[str | Pass]


class Changes(NamedTuple):
    """Changes to the default pipeline, and how its passes are checked."""

    skip_pass: list[str]
    pass_at: list[tuple[str, list[Step]]]
    checking: Checking | None


def to_changes(
    skip_pass: Sequence[str], pass_at: Mapping[str, Passes] | None, checking: Checking | None
) -> Changes:
    placed = [(point, to_steps(passes)) for point, passes in (pass_at or {}).items()]
    return Changes(to_names(skip_pass), placed, checking)


def to_steps(passes: Passes) -> list[Step]:
    steps: list[Step] = []
    for step in passes if isinstance(passes, list | tuple) else [passes]:
        if not isinstance(step, str | Pass):
            raise TypeError(f"{step!r} is not a pass; see rtir.ir_pass and rtir.pattern")
        steps.append(step if isinstance(step, str) else PythonStep(step.name, step._run))
    return steps


def to_checking(wanted: bool | Semantics, ports: Callable[[], Sequence[Port]]) -> Checking | None:
    if not wanted:
        return None
    semantics = wanted if isinstance(wanted, Semantics) else Semantics()
    inputs = to_inputs(ports(), (), semantics.inputs) if semantics.inputs else []
    only_interprets = semantics.method == "interpreter"
    return Checking(semantics.rtol, semantics.atol, inputs, semantics.seed % 2**64, only_interprets)


def to_names(names: Sequence[str]) -> list[str]:
    """One string is one name, not a sequence of letters."""
    return [names] if isinstance(names, str) else list(names)


def to_origin(model: Path | bytes) -> FromPath | FromBytes:
    return FromBytes(model) if isinstance(model, bytes) else FromPath(fspath(model))


def to_paths(paths: Path | Sequence[Path]) -> list[Path]:
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def checked_threads(threads: int | None) -> int | None:
    if threads is not None and not 1 <= threads <= 4096:
        raise ValueError(
            "threads must be at least 1 and at most 4096, or None for one on each core"
        )
    return threads
