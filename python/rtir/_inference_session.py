"""ONNX Runtime's `InferenceSession`, so that a script switches by one import."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Outputs, Port, Tensor, our_name
from ._error import Error
from ._options import Path, to_origin
from ._session_options import CPU_PROVIDER, RunOptions, SessionOptions, refuse
from ._variants import Variants

_ELEMENT_NAMES = {"f16": "float16", "bf16": "bfloat16", "f32": "float", "f64": "double"}


class NodeArg(NamedTuple):
    """One input or output. An axis is a size, a name, or None."""

    name: str
    #: Such as `tensor(float)`.
    type: str
    shape: list[int | str | None]


class ModelMetadata(NamedTuple):
    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0
    custom_metadata_map: Mapping[str, str] = {}


class InferenceSession:
    """A compiled model with ONNX Runtime's interface. It takes any format that `rtir.load` does."""

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        disabled_optimizers: object = None,
        enable_fallback: object = None,
    ) -> None:
        self._options = sess_options or SessionOptions()
        if not isinstance(self._options, SessionOptions):
            raise TypeError("sess_options must be an rtir.SessionOptions")
        self._options._check()
        _warn_of_others(providers)

        self._description = _native.describe(to_origin(path_or_bytes))
        self._variants = Variants(path_or_bytes, self._description, self._options)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Tensor],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The outputs with these names, or else all of them, for the inputs of `input_feed`."""
        if run_options is not None and run_options.terminate:
            refuse("a run whose `terminate` is set", "clear it first")
        outputs = self._variants.run(input_feed)
        if self._description is None:
            return [_pick(outputs, name) for name in output_names or outputs.names]
        keys = {name: keys for name, _, _, keys in self._description["outputs"]}
        return [_as_maps(_pick(outputs, name), keys.get(name)) for name in output_names or keys]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Tensor],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, and then calls `callback(outputs, user_data, error_text)`."""

        def work() -> None:
            try:
                outputs, failure = self.run(output_names, input_feed, run_options), ""
            except Exception as error:  # The caller would otherwise wait for ever.
                outputs, failure = [], str(error)
            callback(outputs, user_data, failure)

        threading.Thread(target=work).start()

    def get_inputs(self) -> list[NodeArg]:
        if self._description is None:
            return [_of_port(port) for port in self._variants.general().inputs]
        return [self._node_arg(port, ()) for port in self._description["inputs"]]

    def get_outputs(self) -> list[NodeArg]:
        compiled = self._variants.outputs
        if self._description is None:
            return [_of_port(port) for port in self._variants.general().outputs]
        return [self._node_arg(port, compiled) for port in self._description["outputs"]]

    def get_overridable_initializers(self) -> list[NodeArg]:
        declared = self._description["optional_inputs"] if self._description else []
        return [self._node_arg(port, ()) for port in declared]

    def get_modelmeta(self) -> ModelMetadata:
        if self._description is None:
            return ModelMetadata(custom_metadata_map={})
        return ModelMetadata(
            producer_name=self._description["producer"],
            graph_name=self._description["graph_name"],
            domain=self._description["domain"],
            description=self._description["doc"],
            graph_description=self._description["graph_doc"],
            version=self._description["version"],
            custom_metadata_map=dict(self._description["metadata"]),
        )

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def get_session_options(self) -> SessionOptions:
        return self._options

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        _warn_of_others(providers)

    def disable_fallback(self) -> None:
        """There is only one provider."""

    def enable_fallback(self) -> None:
        """There is only one provider."""

    def io_binding(self) -> NoReturn:
        refuse("an IOBinding", "use run, which copies neither inputs nor outputs")

    def _node_arg(self, declared: _native._DeclaredPort, compiled: Sequence[Port]) -> NodeArg:
        """The port as the model declares it, with what the `compiled` ports add."""
        name, dtype, shape, keys = declared
        if keys:
            key = "string" if isinstance(keys[0], str) else "int64"
            return NodeArg(name, f"seq(map({key},tensor(float)))", [])
        inferred = {port.name: _of_port(port) for port in compiled}
        if name not in inferred and f"{name}.0" in inferred:
            return NodeArg(name, f"seq({inferred[f'{name}.0'].type})", [])
        own = inferred.get(name, NodeArg(name, "", []))
        if shape is None:
            shape = own.shape
        elif len(shape) == len(own.shape):
            pairs = zip(shape, own.shape, strict=True)
            shape = [size if isinstance(size, int) else stated for stated, size in pairs]
        fixed = self._options._dimensions
        shape = [fixed.get(size, size) if isinstance(size, str) else size for size in shape]
        return NodeArg(name, own.type if dtype is None else _tensor_type(dtype), shape)


def _warn_of_others(providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None) -> None:
    for provider in [providers] if isinstance(providers, str) else providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != CPU_PROVIDER:
            warnings.warn(f"rt has no {name}; the model runs on the CPU", stacklevel=3)


def _of_port(port: Port) -> NodeArg:
    return NodeArg(port.name, _tensor_type(our_name(port.dtype)), list(port.shape or ()))


def _tensor_type(dtype: str) -> str:
    integer = dtype.replace("i", "int").replace("u", "uint")
    return f"tensor({_ELEMENT_NAMES.get(dtype, integer)})"


def _pick(outputs: Outputs, name: str) -> NDArray[Any] | list[NDArray[Any]]:
    """The output `name`. rt gives a sequence as an output for each of its items."""
    if name in outputs.names:
        return outputs[name]
    items: list[NDArray[Any]] = []
    while f"{name}.{len(items)}" in outputs.names:
        items.append(outputs[f"{name}.{len(items)}"])
    if not items:
        message = f"the model has no output called {name!r}; it gives {outputs.names}"
        raise Error(f"error[run::usage]: {message}", "run::usage")
    return items


def _as_maps(output: Any, keys: Sequence[int | str] | None) -> Any:
    """A `ZipMap` is compiled as the matrix that it labels."""
    if not keys:
        return output
    return [dict(zip(keys, row, strict=True)) for row in np.atleast_2d(output).tolist()]
