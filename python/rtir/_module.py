"""Models as IR."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import (
    Argument,
    Outputs,
    Port,
    check_assumed,
    to_input,
    to_inputs,
    to_outputs,
    to_ports,
)
from ._model import Model, checked_threads

Stage = Literal["graph", "tloop", "vector"]


class Module:
    """A model at some stage. It never changes: passes give a new one, which shares its weights."""

    def __init__(self, ir: _native.Ir, assumed: Sequence[_native._Input] = ()) -> None:
        self._ir, self._assumed = ir, assumed
        for warning in ir.warnings():
            warnings.warn(warning, stacklevel=3)

    @property
    def stage(self) -> Stage:
        return self._ir.stage()

    @property
    def inputs(self) -> tuple[Port, ...]:
        return to_ports(self._ir.ports()[0])

    @property
    def outputs(self) -> tuple[Port, ...]:
        return to_ports(self._ir.ports()[1])

    def run_passes(self, *passes: str) -> Module:
        """Runs passes, each written as for `--pass-pipeline`: `"infer-types", "fold-bn,dce"`."""
        return Module(self._ir.run_passes(",".join(passes)), self._assumed)

    def lower(self, stage: Stage) -> Module:
        """Runs the usual passes that lead to `stage`."""
        return Module(self._ir.lower(stage), self._assumed)

    def text(self, *, weights: bool = True) -> str:
        """The MLIR text. `str(module)` is this without the weights."""
        if weights and self._assumed:
            raise ValueError("a text cannot be tied to input_values; pass weights=False to view it")
        return self._ir.text(weights)

    def llvm_ir(self) -> str:
        return self._at_vector_stage().llvm_ir()

    def assembly(self) -> str:
        return self._at_vector_stage().assembly()

    def compile(self, *, threads: int | None = None) -> Model:
        """Compiles for any size of the symbolic axes. Each call computes on `threads` threads."""
        return Model(self._at_vector_stage().compile(checked_threads(threads)), self._assumed)

    def save_library(
        self, path: str | PathLike[str], *, name: str | None = None, cc: str | None = None
    ) -> None:
        """Writes a .so or .a with a C header beside it, as `rt-compile` does."""
        if self._assumed:
            raise ValueError("a library cannot be tied to input_values")
        self._at_vector_stage().write_library(path, name, cc)

    def interpret(self, /, *positional: Argument, **named: ArrayLike) -> Outputs:
        """Runs this stage in the reference interpreter. It takes what a `Model` takes."""
        ready = self.lower("graph") if self.stage == "graph" else self
        inputs = check_assumed(to_inputs(ready.inputs, positional, named), self._assumed)
        return to_outputs(ready.outputs, ready._ir.interpret(inputs))

    def __str__(self) -> str:
        return self.text(weights=False)

    def __repr__(self) -> str:
        return f"<rtir.Module at the {self.stage} stage>"

    def _at_vector_stage(self) -> _native.Ir:
        return self.lower("vector")._ir


def load(
    path: str | PathLike[str],
    *,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    input_values: Mapping[str, ArrayLike] | None = None,
    outputs: Sequence[str] = (),
    target: str | None = None,
) -> Module:
    """Reads an ONNX, TFLite, TensorFlow, Keras or MXNet model, or a .mlir file of any stage.

    `input_shapes`, `outputs` and `target` are the tools' `--input-shape`, `--output` and
    `--target`. `input_values` says what small inputs will hold, where a shape depends on that;
    the model then refuses any other values.
    """
    shapes = [(name, list(shape)) for name, shape in (input_shapes or {}).items()]
    values = [to_input(name, np.array(value)) for name, value in (input_values or {}).items()]
    chosen = [outputs] if isinstance(outputs, str) else list(outputs)
    return Module(_native.Ir.load(path, shapes, values, chosen, target), values)


def parse(text: str) -> Module:
    """Reads MLIR text of any stage."""
    return Module(_native.Ir.parse(text))
