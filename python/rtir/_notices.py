"""What passes say about their work."""

from __future__ import annotations

import warnings
from typing import Literal, NamedTuple

from . import _native


class Remark(NamedTuple):
    """Something that a pass did, or why it left something as it was. It prints with its place."""

    pass_name: str
    kind: Literal["passed", "missed"]
    message: str
    #: The model's names for the nodes that it is about.
    nodes: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text


def to_remarks(notices: _native.Notices | None) -> tuple[Remark, ...]:
    if notices is None:
        return ()
    return tuple(
        Remark(pass_name, kind, message, tuple(nodes), text)
        for pass_name, kind, message, nodes, text in notices.remarks()
    )


def warn(notices: _native.Notices) -> _native.Notices:
    """Shows the warnings at the line that called the public method which calls this."""
    for warning in notices.warnings():
        warnings.warn(warning, stacklevel=3)
    return notices
