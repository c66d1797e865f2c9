"""Compiled models."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Literal, NamedTuple

from . import _native
from ._arrays import Argument, Outputs, Port, Tensor, check_assumed, to_inputs, to_outputs, to_ports
from ._notices import Remark, to_remarks
from ._options import checked_threads
from ._session import Session


class Kernel(NamedTuple):
    """One row of a profile."""

    name: str
    #: The model's nodes that it computes.
    nodes: str
    #: None if that depends on the inputs.
    flops: int | None
    seconds: float


class Model:
    """Machine code with its weights. Get one from `Module.compile` or `load_library`."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    def __init__(
        self,
        compiled: _native.Compiled,
        assumed: Sequence[_native._Input] = (),
        notices: _native.Notices | None = None,
        *,
        is_profiled: bool = False,
    ) -> None:
        self._compiled = compiled
        self._assumed = assumed
        self._notices = notices
        self._is_profiled = is_profiled
        self.inputs, self.outputs = map(to_ports, compiled.ports())

    @property
    def device(self) -> str | None:
        """The name of the GPU that it runs on, or None for the CPU."""
        return self._compiled.device()

    @property
    def cache(self) -> Literal["hit", "miss", "off"]:
        """Whether its code came from the compile cache."""
        return self._compiled.cache_use()

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the passes said while it was compiled."""
        return to_remarks(self._notices)

    def __call__(self, /, *positional: Argument, **named: Tensor) -> Outputs:
        """Runs the model on arrays given in order, by keyword, or in a mapping from names.

        Other Python threads run meanwhile, and may call this same model. They must not write to
        the inputs. The outputs are the caller's own.
        """
        inputs = check_assumed(to_inputs(self.inputs, positional, named), self._assumed)
        return to_outputs(self.outputs, self._compiled.run(inputs))

    def start(self) -> Session:
        """A new session. Its states are empty along any open axis, and else zeros."""
        return Session(self._compiled.start(), self.inputs, self.outputs, self._assumed)

    def profile(self, /, *positional: Argument, **named: Tensor) -> list[Kernel]:
        """Runs the model once, and gives the time of each kernel, in their order."""
        if not self._is_profiled:
            raise ValueError("the kernels are not timed; use compile(profile=True)")
        inputs = check_assumed(to_inputs(self.inputs, positional, named), self._assumed)
        return [Kernel(*row) for row in self._compiled.profile(inputs)]

    def trim(self) -> None:
        """Frees the memory that it keeps for later calls. They allocate it again."""
        self._compiled.trim()

    def __repr__(self) -> str:
        inputs, outputs = ([port.name for port in ports] for ports in (self.inputs, self.outputs))
        return f"<rtir.Model from {inputs} to {outputs}>"


def load_library(path: str | PathLike[str], *, threads: int | None = None) -> Model:
    """Loads a shared library from `rt-compile` or `Module.save_library`. It must be trusted."""
    return Model(_native.Compiled.load(path, checked_threads(threads)))


def devices() -> list[str]:
    """Describes each OpenCL device. Its position is the number that `Module.compile` takes."""
    return _native.devices()
