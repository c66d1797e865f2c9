"""From a caller's arguments to the native module's inputs, and from its outputs to arrays."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    NamedTuple,
    Protocol,
    Self,
    SupportsIndex,
    cast,
    overload,
    runtime_checkable,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._error import Error

if TYPE_CHECKING:
    from ._native import _Input, _Port


@runtime_checkable
class DLPackTensor(Protocol):
    """A tensor of PyTorch, JAX or any other library that lends its memory through DLPack."""

    def __dlpack__(self) -> Any: ...


Tensor = ArrayLike | DLPackTensor
Argument = Tensor | Mapping[str, Tensor]

_KINDS = {"f": "float", "i": "int", "u": "uint", "bf": "bfloat"}
_NUMPY_NAMES = {"bool": "bool"} | {
    f"{ours}{bits}": f"{theirs}{bits}"
    for ours, theirs in _KINDS.items()
    for bits in (8, 16, 32, 64)
}
_OUR_NAMES = {theirs: ours for ours, theirs in _NUMPY_NAMES.items()}


class Port(NamedTuple):
    """One input or output. An axis is a size, a name, or None for any size."""

    name: str
    dtype: np.dtype[Any]
    #: None if even the rank is unknown.
    shape: tuple[int | str | None, ...] | None


class Outputs(tuple[NDArray[Any], ...]):
    """A model's outputs, in its order. A name is an index too."""

    names: tuple[str, ...]

    def __new__(cls, arrays: Iterable[NDArray[Any]], names: Iterable[str] = ()) -> Self:
        outputs = super().__new__(cls, arrays)
        outputs.names = tuple(names)
        return outputs

    @overload
    def __getitem__(self, key: SupportsIndex | str, /) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice, /) -> tuple[NDArray[Any], ...]: ...
    def __getitem__(self, key: SupportsIndex | str | slice, /) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self.names:
            raise KeyError(f"the model has no output called {key!r}; it gives {self.names}")
        return super().__getitem__(self.names.index(key))


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bf16":
        return np.dtype(_NUMPY_NAMES[name])
    try:
        import ml_dtypes
    except ImportError:
        return np.dtype("V2")
    bfloat16: type[np.generic] = ml_dtypes.bfloat16
    return np.dtype(bfloat16)


@functools.cache
def our_name(dtype: np.dtype[Any]) -> str:
    return "bf16" if dtype == np.dtype("V2") else _OUR_NAMES.get(dtype.name, dtype.name)


def to_ports(ports: list[_Port]) -> tuple[Port, ...]:
    return tuple(
        Port(name, numpy_dtype(dtype), None if shape is None else tuple(shape))
        for name, dtype, shape in ports
    )


def to_numpy(name: str, value: Tensor, wanted: np.dtype[Any] | None = None) -> NDArray[Any]:
    """Copies only an array that is byte-swapped."""
    is_foreign = not isinstance(value, np.ndarray) and isinstance(value, DLPackTensor)
    array = np.from_dlpack(cast(Any, value)) if is_foreign else np.asarray(value)
    # Python's own numbers have no width, so they take the model's. An array is never converted.
    if wanted is not None and type(value) in (list, tuple, bool, int, float):
        array = _converted(name, array, wanted)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return array


def to_input(name: str, value: Tensor, wanted: np.dtype[Any] | None = None) -> _Input:
    """Copies only an array that is strided or byte-swapped."""
    array = to_numpy(name, value, wanted)
    dtype = our_name(array.dtype)
    # The native module refuses a type that it does not know, whose bytes may be out of reach.
    flat = np.ascontiguousarray(array).reshape(-1) if dtype in _NUMPY_NAMES else np.empty(0)
    return name, dtype, array.shape, flat.view(np.uint8)


def _converted(name: str, array: NDArray[Any], wanted: np.dtype[Any]) -> NDArray[Any]:
    """Floats may round, but never become integers, and integers must fit."""
    is_float = wanted.kind == "f" or wanted.name == "bfloat16"
    kinds = "biuf" if is_float else "biu" if wanted.kind in "biu" else ""
    if array.dtype.kind not in kinds and array.size > 0:
        return array
    converted = array.astype(wanted)
    if not is_float and array.size > 0 and not np.array_equal(converted, array):
        raise _misuse(f"the input {name!r} has a number that {wanted} cannot hold")
    return converted


def to_inputs(
    ports: Sequence[Port], positional: Sequence[Argument], named: Mapping[str, Tensor]
) -> list[_Input]:
    """Arrays fill the model's inputs in order. Keywords and mappings name theirs."""
    arrays = [value for value in positional if not isinstance(value, Mapping)]
    if len(arrays) > len(ports):
        raise _misuse(f"the model takes {len(ports)} inputs, but was given {len(arrays)}")
    given: dict[str, Tensor] = {p.name: array for p, array in zip(ports, arrays, strict=False)}
    for mapping in [*(value for value in positional if isinstance(value, Mapping)), named]:
        for name, value in mapping.items():
            if name in given:
                raise _misuse(f"the input {name!r} is given twice")
            given[name] = value
    dtypes = {port.name: port.dtype for port in ports}
    return [to_input(name, value, dtypes.get(name)) for name, value in given.items()]


def check_assumed(inputs: list[_Input], assumed: Sequence[_Input]) -> list[_Input]:
    """Gives `inputs` back if they hold what the model was imported for."""
    for name, *layout, data in assumed:
        for given, *its_layout, its_data in inputs:
            if given == name and (its_layout != layout or not np.array_equal(its_data, data)):
                raise _misuse(f"the input {name!r} is not what input_values said that it would be")
    return inputs


def _misuse(message: str) -> Error:
    return Error(f"error[run::input]: {message}", "run::input")


class _Memory:
    """Lends an output's bytes to NumPy, which keeps this object for as long as it uses them."""

    def __init__(self, output: _native.Output, is_read_only: bool) -> None:
        self.output = output
        dtype, shape, address = output.layout()
        self.dtype = numpy_dtype(dtype)
        self.__array_interface__ = {
            "version": 3,
            "shape": tuple(shape),
            "typestr": f"<u{self.dtype.itemsize}",
            "data": (address, is_read_only),
        }


def to_array(output: _native.Output, *, is_read_only: bool = False) -> NDArray[Any]:
    memory = _Memory(output, is_read_only)
    return np.asarray(memory).view(memory.dtype)


def to_outputs(ports: Sequence[Port], outputs: list[_native.Output]) -> Outputs:
    return Outputs(map(to_array, outputs), (port.name for port in ports))
