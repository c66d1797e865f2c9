"""Compiled models."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Argument, Outputs, Port, check_assumed, to_inputs, to_outputs, to_ports


class Model:
    """Machine code with its weights. Get one from `Module.compile` or `load_library`."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    def __init__(self, compiled: _native.Compiled, assumed: Sequence[_native._Input] = ()) -> None:
        self._compiled, self._assumed = compiled, assumed
        self.inputs, self.outputs = map(to_ports, compiled.ports())

    def __call__(self, /, *positional: Argument, **named: ArrayLike) -> Outputs:
        """Runs the model on arrays given in order, by keyword, or in a mapping from names.

        Other Python threads run meanwhile, and may call this same model. They must not write to
        the inputs. The outputs are the caller's own.
        """
        inputs = check_assumed(to_inputs(self.inputs, positional, named), self._assumed)
        return to_outputs(self.outputs, self._compiled.run(inputs))

    def __repr__(self) -> str:
        inputs, outputs = ([port.name for port in ports] for ports in (self.inputs, self.outputs))
        return f"<rtir.Model from {inputs} to {outputs}>"


def load_library(path: str | PathLike[str], *, threads: int | None = None) -> Model:
    """Loads a shared library from `rt-compile` or `Module.save_library`. It must be trusted."""
    return Model(_native.Compiled.load(path, checked_threads(threads)))


def checked_threads(threads: int | None) -> int | None:
    if threads is not None and not 1 <= threads <= 4096:
        raise ValueError(
            "threads must be at least 1 and at most 4096, or None for one on each core"
        )
    return threads
