"""Keyword arguments, in the form that the native module reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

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
    plugins: list[Path]
    allow_unregistered: bool


class Changes(NamedTuple):
    """Changes to the default pipeline."""

    skip_pass: list[str]
    pass_at: list[tuple[str, str]]


def to_changes(skip_pass: Sequence[str], pass_at: Mapping[str, str] | None) -> Changes:
    return Changes(to_names(skip_pass), list((pass_at or {}).items()))


def to_names(names: Sequence[str]) -> list[str]:
    """One string is one name, not a sequence of letters."""
    return [names] if isinstance(names, str) else list(names)


def to_paths(paths: Path | Sequence[Path]) -> list[Path]:
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def checked_threads(threads: int | None) -> int | None:
    if threads is not None and not 1 <= threads <= 4096:
        raise ValueError(
            "threads must be at least 1 and at most 4096, or None for one on each core"
        )
    return threads
