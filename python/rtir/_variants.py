"""The compiled forms of the model behind an `InferenceSession`.

One serves all sizes. ONNX Runtime accepts some feeds that it cannot: it needs no rank or axis to be
known in advance, lets two axes with one name differ, and lets a feed override a weight. For such a
feed, the model is compiled again.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._arrays import Outputs, Port, Tensor, numpy_dtype, to_numpy
from ._error import Error
from ._model import Model
from ._module import load
from ._options import Path
from ._session_options import SessionOptions

MAX_VARIANTS = 16

#: An input of more elements is data, and no list of sizes or axes.
MAX_VALUE_ELEMENTS = 64

#: The errors of a model that needs to know more about its inputs.
_NEEDS_INPUTS = ("import::not_known", "shape::unknown")

Runner = Callable[[Mapping[str, Tensor]], Outputs]


class Variants:
    def __init__(
        self, model: Path | bytes, description: _native._Description | None, options: SessionOptions
    ) -> None:
        self._model = model if isinstance(model, bytes) else os.path.abspath(model)
        self._version = self._read_version()
        self._threads = options.intra_op_num_threads or None
        ports = description["inputs"] + description["optional_inputs"] if description else []
        self._dtypes = {name: numpy_dtype(dtype) for name, dtype, _, _ in ports if dtype}
        fixed = options._dimensions
        self._shapes = {
            name: [fixed.get(size, size) if isinstance(size, str) else size for size in shape]
            for name, _, shape, _ in ports
            if shape is not None
        }
        self._lock = threading.Lock()
        self._runners: dict[tuple[Any, ...], Runner] = {}
        self._needs_values = False

        # Only the sizes are given again, since not every name that ONNX allows is an identifier.
        narrowed = {
            name: [size if isinstance(size, int) else None for size in self._shapes[name]]
            for name, _, shape, _ in (description["inputs"] if description else [])
            if shape is not None and shape != self._shapes[name]
        }
        self._general: Model | Error
        try:
            self._general = load(model, input_shapes=narrowed).compile(threads=self._threads)
            self._run_general = _runner(self._general)
        except Error as error:
            if error.code not in _NEEDS_INPUTS:
                raise
            self._general = error

    def general(self) -> Model:
        """The model for all sizes."""
        if isinstance(self._general, Error):
            raise self._general
        return self._general

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The outputs for all sizes, as far as they are known."""
        return () if isinstance(self._general, Error) else self._general.outputs

    def run(self, feed: Mapping[str, Tensor]) -> Outputs:
        if not isinstance(self._general, Error):
            try:
                return self._run_general(feed)
            except Error as error:
                if error.code not in ("run::input", "input::unknown") or not self._is_declared(
                    feed
                ):
                    raise
        arrays = self._arrays(feed)
        with self._lock:
            runner = self._variant(arrays)
        return runner(arrays)

    def _arrays(self, feed: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
        return {name: to_numpy(name, it, self._dtypes.get(name)) for name, it in feed.items()}

    def _is_declared(self, feed: Mapping[str, Tensor]) -> bool:
        """Whether `feed` has all the inputs, with the types and fixed sizes that they declare."""
        if any(port.name not in feed for port in self.general().inputs):
            return False
        for name, array in self._arrays(feed).items():
            shape = self._shapes.get(name, array.shape)
            if name not in self._dtypes or array.dtype != self._dtypes[name]:
                return False
            if len(shape) != array.ndim:
                return False
            pairs = zip(shape, array.shape, strict=True)
            if any(isinstance(size, int) and size != given for size, given in pairs):
                return False
        return True

    def _variant(self, arrays: Mapping[str, NDArray[Any]]) -> Runner:
        values = {
            name: array
            for name, array in arrays.items()
            if self._needs_values and array.size <= MAX_VALUE_ELEMENTS
        }
        shapes = {name: array.shape for name, array in arrays.items()}
        key = (
            *sorted(shapes.items()),
            *sorted((name, it.tobytes()) for name, it in values.items()),
        )
        if key not in self._runners:
            try:
                module = load(self._model, input_shapes=shapes, input_values=values)
                self._require_same_file()
                runner = _runner(module.compile(threads=self._threads))
            except Error as error:
                if self._needs_values or error.code not in _NEEDS_INPUTS:
                    raise
                self._needs_values = True
                return self._variant(arrays)
            if len(self._runners) == MAX_VARIANTS:
                del self._runners[next(iter(self._runners))]
            self._runners[key] = runner
        return self._runners[key]

    def _read_version(self) -> tuple[int, ...] | None:
        if isinstance(self._model, bytes) or not os.path.exists(self._model):
            return None
        status = os.stat(self._model)
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _require_same_file(self) -> None:
        if self._read_version() != self._version:
            message = "these inputs need the model again, but its file has changed"
            raise Error(f"error[file::read]: {message}\n  help: make a new session", "file::read")


def _runner(model: Model) -> Runner:
    """A model's variables, and the count behind its random numbers, last from run to run."""
    session = model.start()
    return session if session.state_names else model
