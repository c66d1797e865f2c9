"""Models as IR."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arrays import (
    Argument,
    Outputs,
    Port,
    Tensor,
    check_assumed,
    our_name,
    to_input,
    to_inputs,
    to_outputs,
    to_ports,
)
from ._model import Model
from ._notebook import to_html
from ._notices import Remark, to_remarks, warn
from ._options import (
    Checking,
    Compiling,
    FromText,
    Loading,
    Passes,
    Path,
    Semantics,
    checked_threads,
    to_changes,
    to_checking,
    to_names,
    to_origin,
    to_paths,
    to_steps,
)
from ._passes import Pass
from .ir import Op

Stage = Literal["graph", "tloop", "vector"]


class Module:
    """A model at some stage. It never changes: passes give a new one, which shares its weights."""

    def __init__(
        self,
        ir: _native.Ir,
        assumed: Sequence[_native._Input] = (),
        notices: _native.Notices | None = None,
    ) -> None:
        self._ir = ir
        self._assumed = assumed
        self._notices = notices

    @property
    def stage(self) -> Stage:
        return self._ir.stage()

    @property
    def inputs(self) -> tuple[Port, ...]:
        return to_ports(self._ir.ports()[0])

    @property
    def outputs(self) -> tuple[Port, ...]:
        return to_ports(self._ir.ports()[1])

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the passes that made this module from the one before it said."""
        return to_remarks(self._notices)

    @functools.cached_property
    def root(self) -> Op:
        """The op that holds all others, to read. Only a pass can change ops."""
        editor = self._ir.editor()
        return Op(editor, editor.root())

    def run_passes(self, *passes: str | Pass, verify_semantics: bool | Semantics = False) -> Module:
        """Runs Python passes, and others written as for `--pass-pipeline`: `"fold-bn,dce"`.

        With `verify_semantics`, the program is run after each, and the first that changes its
        outputs raises an `Error`.
        """
        ir, notices = self._ir.run_passes(to_steps(passes), self._checking(verify_semantics))
        return Module(ir, self._assumed, warn(notices))

    def apply_patterns(self, path: Path) -> Module:
        """Applies the rewrite patterns in the file at `path`."""
        ir, notices = self._ir.apply_patterns(os.fspath(path))
        return Module(ir, self._assumed, warn(notices))

    def lower(
        self,
        stage: Stage,
        *,
        skip_pass: Sequence[str] = (),
        pass_at: Mapping[str, Passes] | None = None,
        verify_semantics: bool | Semantics = False,
    ) -> Module:
        """Runs the usual passes that lead to `stage`.

        `skip_pass` names optimisations to leave out. `pass_at` maps extension points, such as
        `"graph-end"`, to passes that are to run there. `verify_semantics` is as for `run_passes`.
        """
        ir, notices = self._ir.lower(
            stage, to_changes(skip_pass, pass_at, self._checking(verify_semantics))
        )
        return Module(ir, self._assumed, warn(notices))

    def text(self, *, weights: bool = True) -> str:
        """The MLIR text. `str(module)` is this without the weights."""
        if weights and self._assumed:
            raise ValueError("a text cannot be tied to input_values; pass weights=False to view it")
        return self._ir.text(weights)

    def llvm_ir(self) -> str:
        text, notices = self._ir.llvm_ir()
        warn(notices)
        return text

    def assembly(self) -> str:
        text, notices = self._ir.assembly()
        warn(notices)
        return text

    def compile(
        self,
        *,
        threads: int | None = None,
        device: int | str | None = None,
        profile: bool = False,
        cache: bool = True,
        shared_libs: Path | Sequence[Path] = (),
        skip_pass: Sequence[str] = (),
        pass_at: Mapping[str, Passes] | None = None,
        verify_semantics: bool | Semantics = False,
    ) -> Model:
        """Compiles for any size of the symbolic axes. Each call computes on `threads` threads.

        For a GPU target, `device` is a number or part of a name from `rtir.devices()`. `profile`
        allows `Model.profile`. With `cache`, code for a CPU is looked for and kept in the compile
        cache. `shared_libs` hold the model's C kernels, and must be trusted. The other keywords are
        as for `lower`.
        """
        chosen = None if device is None else str(device)
        changes = to_changes(skip_pass, pass_at, self._checking(verify_semantics))
        compiling = Compiling(
            checked_threads(threads), chosen, profile, cache, to_paths(shared_libs)
        )
        compiled, notices = self._ir.compile(compiling, changes)
        return Model(compiled, self._assumed, warn(notices), is_profiled=profile)

    def save_library(
        self,
        path: Path,
        *,
        name: str | None = None,
        cc: str | None = None,
        targets: Sequence[str] = (),
    ) -> None:
        """Writes a .so or .a with a C header beside it, as `rt-compile` does.

        With several `targets`, it holds code for each, and picks one when it is loaded.
        """
        if self._assumed:
            raise ValueError("a library cannot be tied to input_values")
        warn(self._ir.write_library(path, name, cc, to_names(targets)))

    def interpret(self, /, *positional: Argument, **named: Tensor) -> Outputs:
        """Runs this stage in the reference interpreter. It takes what a `Model` takes."""
        inputs = check_assumed(to_inputs(self.inputs, positional, named), self._assumed)
        outputs, notices = self._ir.interpret(inputs)
        warn(notices)
        return to_outputs(self.outputs, outputs)

    def __str__(self) -> str:
        return self.text(weights=False)

    def __repr__(self) -> str:
        return f"<rtir.Module at the {self.stage} stage>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return to_html(repr(self), str(self))

    def _checking(self, wanted: bool | Semantics) -> Checking | None:
        return to_checking(wanted, lambda: self.inputs)


def load(
    path: Path | bytes,
    *,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    input_types: Mapping[str, DTypeLike] | None = None,
    input_values: Mapping[str, ArrayLike] | None = None,
    fixed_inputs: Mapping[str, ArrayLike] | None = None,
    make_batch_symbolic: bool = False,
    outputs: Sequence[str] = (),
    state: Mapping[str, str] | None = None,
    signature: str | None = None,
    seed: int = 0,
    target: str | None = None,
    precision: Literal["full", "bf16"] | None = None,
    schedules: Path | None = None,
    plugins: Path | Sequence[Path] = (),
    allow_unregistered: bool = False,
) -> Module:
    """Reads an ONNX, PyTorch, TFLite, TensorFlow, Keras or MXNet model, or a .mlir file.

    `path` may also be the bytes of such a file. `input_shapes`, `fixed_inputs`,
    `make_batch_symbolic`, `outputs` and `target` are the tools' `--input-shape`, `--set`,
    `--make-batch-symbolic`, `--output` and `--target`. `input_values` says what small inputs will
    hold, where a shape depends on that; the model then refuses any other values. `plugins` are
    shared libraries of passes, which must be trusted. `state` maps outputs to the inputs that
    they become in the next step of a `Session`; one `*` in each stands for the same text.
    `input_types`, `signature` and `seed` are `--input-type`, `--signature` and `--seed`.
    With `precision="bf16"`, products may round their operands to that. `schedules` is a schedule
    file.
    """
    loading = Loading(
        shapes=[(name, list(shape)) for name, shape in (input_shapes or {}).items()],
        values=[to_input(name, np.array(value)) for name, value in (input_values or {}).items()],
        fixed=[to_input(name, np.array(value)) for name, value in (fixed_inputs or {}).items()],
        make_batch_symbolic=make_batch_symbolic,
        outputs=to_names(outputs),
        states=list((state or {}).items()),
        types=[(name, our_name(np.dtype(it))) for name, it in (input_types or {}).items()],
        signature=signature,
        seed=seed % 2**64,
        target=target,
        precision=precision,
        schedules=schedules,
        plugins=to_paths(plugins),
        allow_unregistered=allow_unregistered,
    )
    ir, notices = _native.Ir.load(to_origin(path), loading)
    warn(notices)
    return Module(ir, loading.values)


def parse(
    text: str,
    *,
    target: str | None = None,
    plugins: Path | Sequence[Path] = (),
    allow_unregistered: bool = False,
) -> Module:
    """Reads MLIR text of any stage. The keywords are those of `load`."""
    paths = to_paths(plugins)
    loading = Loading(
        [], [], [], False, [], [], [], None, 0, target, None, None, paths, allow_unregistered
    )
    ir, notices = _native.Ir.load(FromText(text), loading)
    warn(notices)
    return Module(ir)
