"""Python functions as passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from . import _native
from .ir import Builder, Op, Value

#: A real pattern needs a few sweeps. One that matches what it builds would go on for ever.
MAX_SWEEPS = 10

Rewrite = Callable[[Op, Builder], Value | Sequence[Value] | None]


class Pass:
    """A pass for `Module.run_passes` or `pass_at`. `function` takes the root, and changes it."""

    def __init__(self, name: str, function: Callable[[Op], None]) -> None:
        self.name = name
        self.function = function

    def __call__(self, root: Op) -> None:
        """Runs it from inside another pass."""
        self.function(root)

    def __repr__(self) -> str:
        return f"<rtir.Pass {self.name}>"

    def _run(self, editor: _native.Editor) -> None:
        self.function(Op(editor, editor.root()))


def ir_pass(function: Callable[[Op], None]) -> Pass:
    """Makes a pass of a function that takes the root op."""
    return Pass(_name(function), function)


def pattern(*names: str) -> Callable[[Rewrite], Pass]:
    """Makes a pass of a function that rewrites the ops with these `names`, until none matches.

    The function takes an op and a builder that stands before it. It returns what replaces the op's
    results, or None to leave the op. Ops that are left unused are erased.
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError('a pattern names its ops: @rtir.pattern("graph.matmul")')

    def decorate(rewrite: Rewrite) -> Pass:
        return Pass(_name(rewrite), lambda root: _apply(rewrite, names, root))

    return decorate


def _name(function: object) -> str:
    return str(getattr(function, "__name__", "python"))


def _apply(rewrite: Rewrite, names: Sequence[str], root: Op) -> None:
    for name in names:
        root._editor.require_op(name)
    for _ in range(MAX_SWEEPS):
        has_changed = False
        for op in root.walk(*names):
            values = rewrite(op, Builder.before(op))
            if values is not None:
                op.remark(f"`{_name(rewrite)}` rewrote this op")
                op.replace(*(values if isinstance(values, Sequence) else [values]))
                has_changed = True
        root._editor.erase_dead_ops()
        if not has_changed:
            return
    raise ValueError(
        f"the pattern {_name(rewrite)!r} still matches after {MAX_SWEEPS} sweeps; "
        "it must return None for the ops that it builds"
    )
