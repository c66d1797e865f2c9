"""The backend of `torch.compile(module, backend="rtir")`, for inference on a CPU.

PyTorch makes each graph functional, and keeps its mutations, views and sizes. The rest is exported
at the first call, and compiled as any `.pt2` file is.
"""

from __future__ import annotations

import io
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch.utils._python_dispatch import _disable_current_modes

from ._error import Error
from ._model import Model
from ._module import load

Runner = Callable[..., Any]

#: How many compiled variants a graph keeps: one for each set of frozen weights or of integers.
MAX_VARIANTS = 64

#: Reshapes that hold only for the strides that they were traced with, which export may change.
_VIEWS = (torch.ops.aten.view.default, torch.ops.aten._unsafe_view.default)


class FallbackWarning(UserWarning):
    """A graph is left to PyTorch. Make this an error to be sure that rt runs all of a model."""


def compile_graph(
    graph: fx.GraphModule, examples: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Runner:
    """With the option `freeze`, parameters and buffers become constants of the compiled code."""
    settings = dict(options or {})
    freezes = bool(settings.pop("freeze", False))
    if settings:
        raise ValueError(f"the rtir backend has no option {min(settings)!r}; it has 'freeze'")

    def for_inference(functional: fx.GraphModule, _: Sequence[Any]) -> Runner:
        if obstacle := _obstacle(functional):
            _warn(obstacle)
            return _boxed(functional)
        return _boxed(_Graph(functional, _weights() if freezes else set()))

    def for_training(forward: fx.GraphModule, _: Sequence[Any]) -> Runner:
        _warn("it needs gradients; call the model under torch.no_grad()")
        return _boxed(forward)

    backend = aot_autograd(
        inference_compiler=for_inference,
        fw_compiler=for_training,
        bw_compiler=lambda backward, _: _boxed(backward),
    )
    compiled: Runner = backend(graph, examples)
    return compiled


def _warn(reason: str) -> None:
    warnings.warn(f"rtir leaves a graph to PyTorch: {reason}", FallbackWarning, stacklevel=2)


def _boxed(run: Runner) -> Runner:
    """`run` in PyTorch's calling convention, which passes the arguments as one list."""

    def boxed(arguments: list[Any]) -> Any:
        return run(*arguments)

    boxed._boxed_call = True  # type: ignore[attr-defined]
    return boxed


def _weights() -> set[int]:
    """The positions of the parameters and buffers that the graph being compiled only reads."""
    facts = torch._guards.TracingContext.get().fw_metadata
    return set(facts.static_input_indices) - set(facts.mutated_inp_runtime_indices)


def _obstacle(module: fx.GraphModule) -> str | None:
    for graph in (inner.graph for inner in module.modules() if isinstance(inner, fx.GraphModule)):
        for node in graph.nodes:
            value = node.meta.get("val")
            if isinstance(value, torch.Tensor) and value.device.type != "cpu":
                return f"it has tensors on {value.device}"
            if _draws_numbers(node):
                return f"{node.target} must draw from PyTorch's generator"
    return None


def _draws_numbers(node: fx.Node) -> bool:
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return False
    # Attention draws only for dropout, which the importer refuses.
    return "attention" not in str(node.target)


def _stays_in_pytorch(node: fx.Node) -> bool:
    """Whether `node` is a number or a view, which an output must really be."""
    if node.target is operator.getitem:
        return _stays_in_pytorch(node.all_input_nodes[0])
    is_number = not isinstance(node.meta.get("val"), torch.Tensor | tuple | list)
    is_view = getattr(node.target, "is_view", False)
    return is_number or is_view or node.op in ("placeholder", "get_attr")


def _axis_order(tensor: torch.Tensor) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    strides = [it if isinstance(it, int) else it.node.hint or 1 for it in tensor.stride()]
    return sorted(range(tensor.dim()), key=lambda axis: -strides[axis])


class _Graph:
    """Runs a functional graph: rt computes the `results`, and PyTorch makes the outputs of them."""

    def __init__(self, module: fx.GraphModule, frozen: set[int]) -> None:
        self.module, self.frozen = module, sorted(frozen)
        self.inputs = list(module.graph.find_nodes(op="placeholder"))
        self.results, self.finish = self._split()

        values = [node.meta["val"] for node in self.inputs]
        tensors = [at for at, value in enumerate(values) if isinstance(value, torch.Tensor)]
        self.passed = [at for at in tensors if at not in frozen]
        #: For each symbol, an input and an axis whose extent it is.
        self.extents = {
            str(extent): (at, axis)
            for at in self.passed
            for axis, extent in enumerate(values[at].shape)
            if isinstance(extent, torch.SymInt)
        }
        others = (at for at in range(len(values)) if at not in tensors)
        self.numbers = [at for at in others if str(values[at]) not in self.extents]
        self.variants: dict[tuple[Any, ...], tuple[Model | None, list[torch.Tensor]]] = {}

    def _split(self) -> tuple[list[fx.Node], fx.GraphModule]:
        """The results, and the graph from the inputs and those to the outputs."""
        output = self.module.graph.output_node()
        kept, results, waiting = set(), [], list(output.all_input_nodes)
        while waiting:
            node = waiting.pop()
            if not _stays_in_pytorch(node):
                results += [] if node in results else [node]
            elif node not in kept:
                kept.add(node)
                waiting += node.all_input_nodes

        graph = fx.Graph()
        copies = {node: graph.placeholder(node.name) for node in [*self.inputs, *results]}
        for node in results:
            # rt gives it with its axes in the order in which PyTorch would have stored them.
            order = _axis_order(node.meta["val"])
            if order != sorted(order):
                inverse = [order.index(axis) for axis in range(len(order))]
                copies[node] = graph.call_function(torch.permute, (copies[node], inverse))
        for node in self.module.graph.nodes:
            if node is output or (node in kept and node not in copies):
                copies[node] = graph.node_copy(node, copies.__getitem__)
        return results, fx.GraphModule(self.module, graph)

    def __call__(self, *arguments: Any) -> Any:
        if not self.results:
            return self.finish(*arguments)
        model = self._variant(arguments)
        if model is None:
            return self.module(*arguments)
        arrays = model(*(_to_array(arguments[at]) for at in self.passed))
        return self.finish(*arguments, *map(_to_tensor, arrays))

    def _variant(self, arguments: Sequence[Any]) -> Model | None:
        weights = [arguments[at] for at in self.frozen]
        key = (*(arguments[at] for at in self.numbers), *map(_identity, weights))
        if key not in self.variants:
            if len(self.variants) == MAX_VARIANTS:
                del self.variants[next(iter(self.variants))]
            # PyTorch watches a first call through a dispatch mode, under which it cannot trace.
            with _disable_current_modes():
                model = self._compile(arguments)
            # Holding the weights keeps their addresses from being used again.
            self.variants[key] = model, [it.detach() for it in weights]
        return self.variants[key][0]

    def _compile(self, arguments: Sequence[Any]) -> Model | None:
        try:
            program = self._export(arguments)
        except Exception as error:  # torch.export's errors have no common class.
            _warn(f"torch.export fails on it: {error}")
            return None
        try:
            return _compile_program(program)
        except Error as error:
            _warn(str(error))
            return None

    def _export(self, arguments: Sequence[Any]) -> torch.export.ExportedProgram:
        def open_axes(tensor: torch.Tensor) -> dict[int, Any]:
            axes = [
                at for at, extent in enumerate(tensor.shape) if isinstance(extent, torch.SymInt)
            ]
            return dict.fromkeys(axes, torch.export.Dim.AUTO)

        # Export takes one tensor that is given twice for one input, so each is a new object.
        examples = tuple(arguments[at].detach() for at in self.passed)
        shapes = torch.export.ShapesCollection()
        for at, example in zip(self.passed, examples, strict=True):
            shapes[example] = open_axes(self.inputs[at].meta["val"])
        return torch.export.export(self._computation(arguments), examples, dynamic_shapes=shapes)

    def _computation(self, arguments: Sequence[Any]) -> fx.GraphModule:
        """The module from the passed tensors to the results. It holds the other `arguments`."""
        graph, held = fx.Graph(), {}
        copies: dict[fx.Node, Any] = {}
        for at in self.passed:
            copies[self.inputs[at]] = graph.placeholder(self.inputs[at].name)
        for at, node in enumerate(self.inputs):
            if at in self.frozen:
                held[node.name] = arguments[at].detach()
                copies[node] = graph.get_attr(node.name)
            elif at in self.numbers:
                copies[node] = arguments[at]
            elif node not in copies:
                source, axis = self.extents[str(node.meta["val"])]
                copies[node] = graph.call_method("size", (copies[self.inputs[source]], axis))
        for node in self.module.graph.nodes:
            if node.op == "get_attr":
                held[node.target] = operator.attrgetter(node.target)(self.module)
            if node.op not in ("placeholder", "output"):
                copies[node] = graph.node_copy(node, copies.__getitem__)
                copies[node].meta.pop("val", None)
                if node.target in _VIEWS:
                    copies[node].target = torch.ops.aten.reshape.default
        orders = [(copies[node], _axis_order(node.meta["val"])) for node in self.results]
        graph.output([graph.call_function(torch.permute, pair) for pair in orders])
        return fx.GraphModule(held, graph)


def _identity(weight: torch.Tensor) -> tuple[int, int]:
    """What changes when a weight is replaced or written to."""
    return weight.data_ptr(), 0 if weight.is_inference() else weight._version


def _compile_program(program: torch.export.ExportedProgram) -> Model:
    try:
        module = load(_saved(program))
    except Error as error:
        if error.code != "import::operator":
            raise
        module = load(_saved(program.run_decompositions()))
    return module.compile(threads=torch.get_num_threads())


def _saved(program: torch.export.ExportedProgram) -> bytes:
    program.example_inputs = None
    file = io.BytesIO()
    torch.export.save(program, file)
    return file.getvalue()


def _to_array(tensor: torch.Tensor) -> NDArray[Any]:
    """Shares the tensor's memory. NumPy has no bfloat16, so those pass as pairs of bytes."""
    if tensor.dtype == torch.bfloat16:
        return _to_array(tensor.view(torch.int16)).view("V2")
    array: NDArray[Any] = tensor.numpy(force=True)
    return array


def _to_tensor(array: NDArray[Any]) -> torch.Tensor:
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
