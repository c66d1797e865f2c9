"""Running a model step by step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._arrays import (
    Argument,
    Outputs,
    Port,
    Tensor,
    check_assumed,
    to_array,
    to_input,
    to_inputs,
    to_outputs,
)


class Session:
    """The states of one sequence of steps. Get one from `Model.start`.

    Sessions share their model's weights. A call that fails leaves the session as it was.
    """

    def __init__(
        self,
        session: _native.Session,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        assumed: Sequence[_native._Input],
    ) -> None:
        self._session = session
        self._inputs = inputs
        self._outputs = outputs
        self._assumed = assumed

    def __call__(self, /, *positional: Argument, **named: Tensor) -> Outputs:
        """Takes a step, and gives its outputs. It takes what a `Model` takes."""
        return to_outputs(self._outputs, self._session.step(self._arguments(positional, named)))

    def advance(self, /, *positional: Argument, **named: Tensor) -> None:
        """Takes a step that updates the states, and computes nothing else."""
        self._session.advance(self._arguments(positional, named))

    @property
    def length(self) -> int:
        """How many rows the growing states have: for a language model, the tokens so far."""
        return self._session.length()

    def roll_back(self, length: int) -> None:
        """Keeps only the first `length` of those rows."""
        if length < 0:
            raise ValueError("a length cannot be negative")
        self._session.roll_back(length)

    def reset(self) -> None:
        """Makes the session as new."""
        self._session.reset()

    def copy(self) -> Session:
        """A session that goes on from here on its own."""
        return Session(self._session.copy(), self._inputs, self._outputs, self._assumed)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Session:
        return self.copy()

    @property
    def state_names(self) -> tuple[str, ...]:
        """The names of the states, which are those of their inputs."""
        return tuple(self._session.state_names())

    def state(self, name: str) -> NDArray[Any] | None:
        """A copy of the state `name`, or None before it has a value."""
        output = self._session.state(name)
        return None if output is None else to_array(output)

    def set_state(self, name: str, value: Tensor) -> None:
        """Gives the state `name` a copy of `value`."""
        self._session.set_state(to_input(name, value))

    def _arguments(
        self, positional: Sequence[Argument], named: Mapping[str, Tensor]
    ) -> list[_native._Input]:
        return check_assumed(to_inputs(self._inputs, positional, named), self._assumed)
