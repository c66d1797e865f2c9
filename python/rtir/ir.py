"""Ops, values and blocks: what a pass reads and changes.

Each is a handle into one module. To use one whose op has been erased, or whose pass has ended,
raises `ValueError`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Tensor, numpy_dtype, to_array, to_input

if TYPE_CHECKING:
    from ._native import _Input

__all__ = ["Attribute", "Block", "Builder", "Op", "Type", "Use", "Value"]

_MAX_ATTRIBUTE_DEPTH = 32


@dataclass(frozen=True)
class Type:
    """The type of a value. Where a type is wanted, its text does as well: `"tensor<4xf32>"`."""

    text: str
    #: That of the elements, if an array can have it.
    dtype: np.dtype[Any] | None
    #: An axis is a size, an expression of symbols, or None. It is None if there is no rank.
    shape: tuple[int | str | None, ...] | None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Attribute:
    """An attribute that Python has no value for, as MLIR writes it: `Attribute("2 : i32")`."""

    text: str

    def __str__(self) -> str:
        return self.text


class Use(NamedTuple):
    """A value is the operand at `position` of `op`."""

    op: Op
    position: int


class _Handle:
    __slots__ = ("_editor", "_number")

    def __init__(self, editor: _native.Editor, number: int) -> None:
        self._editor = editor
        self._number = number

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self._editor is other._editor and self._number == other._number

    def __hash__(self) -> int:
        return self._number

    def _wrap(self, kind: type[_H], numbers: Sequence[int]) -> tuple[_H, ...]:
        return tuple(kind(self._editor, number) for number in numbers)

    def __repr__(self) -> str:
        return f"<rtir.ir.{type(self).__name__} {self._number}>"


_H = TypeVar("_H", bound=_Handle)


def _number(editor: _native.Editor, handle: object, kind: type[_Handle]) -> int:
    """The number of `handle`, which must be a `kind` of the module that `editor` has."""
    if not isinstance(handle, kind):
        advice = "; make one with Builder.constant" if kind is Value else ""
        raise TypeError(f"expected a {kind.__name__}, not a {type(handle).__name__}{advice}")
    if handle._editor is not editor:
        raise ValueError(f"this {kind.__name__} belongs to another module, or to another pass")
    return handle._number


class Value(_Handle):
    """The result of an op, or the argument of a block."""

    __slots__ = ()

    @property
    def name(self) -> str | None:
        """What it is printed with. It need not be unique."""
        return self._editor.value_name(self._number)

    @name.setter
    def name(self, name: str | None) -> None:
        self._editor.set_value_name(self._number, name)

    @property
    def type(self) -> Type:
        text, dtype, shape = self._editor.value_type(self._number)
        return Type(
            text,
            None if dtype is None else numpy_dtype(dtype),
            None if shape is None else tuple(shape),
        )

    @property
    def op(self) -> Op | None:
        """The op whose result it is, or None for an argument."""
        number = self._editor.defining_op(self._number)
        return None if number is None else Op(self._editor, number)

    @property
    def uses(self) -> tuple[Use, ...]:
        uses = self._editor.uses(self._number)
        return tuple(Use(Op(self._editor, op), position) for op, position in uses)

    @property
    def array(self) -> NDArray[Any] | None:
        """The elements if it is a constant tensor, read-only and not copied. Otherwise None."""
        output = self._editor.array(self._number)
        return None if output is None else to_array(output, is_read_only=True)

    def replace_uses(self, new: Value) -> None:
        """Makes its users use `new`, except for those that `new` was built from."""
        self._editor.replace_uses(self._number, _number(self._editor, new, Value))


class Op(_Handle):
    """An operation. It prints as its IR."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """Such as `graph.matmul`."""
        return self._editor.op_name(self._number)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The model's names for the nodes that it came from."""
        return tuple(self._editor.nodes(self._number))

    @property
    def operands(self) -> tuple[Value, ...]:
        return self._wrap(Value, self._editor.operands(self._number))

    @property
    def results(self) -> tuple[Value, ...]:
        return self._wrap(Value, self._editor.results(self._number))

    @property
    def result(self) -> Value:
        """The only result."""
        results = self.results
        if len(results) != 1:
            raise ValueError(f"`{self.name}` has {len(results)} results, not one")
        return results[0]

    @property
    def attributes(self) -> MutableMapping[str, Any]:
        """Its attributes, with the defaults of those that it leaves out."""
        return _Attributes(self._editor, self._number)

    @property
    def regions(self) -> tuple[tuple[Block, ...], ...]:
        """The blocks of each region."""
        return tuple(self._wrap(Block, blocks) for blocks in self._editor.regions(self._number))

    @property
    def block(self) -> Block | None:
        """The block that holds it, or None for the root."""
        number = self._editor.parent_block(self._number)
        return None if number is None else Block(self._editor, number)

    @property
    def is_erased(self) -> bool:
        return self._editor.is_erased(self._number)

    def walk(self, *names: str) -> Iterator[Op]:
        """It and the ops inside it, in order; with `names`, only the ops that have one of those.

        The ops may be changed on the way. Erased ones are skipped, and new ones are not visited.
        """
        for op in self._wrap(Op, self._editor.walk(self._number)):
            if not op.is_erased and (not names or op.name in names):
                yield op

    def set_operand(self, position: int, value: Value) -> None:
        position = range(len(self.operands))[position]
        self._editor.set_operand(self._number, position, _number(self._editor, value, Value))

    def replace(self, *values: Value) -> None:
        """Makes the users of its results use `values`, and erases it."""
        self._editor.replace(self._number, [_number(self._editor, it, Value) for it in values])

    def erase(self) -> None:
        """Removes it, with all that is inside it. Its results must be unused."""
        self._editor.erase(self._number)

    def remark(self, message: str, *, missed: bool = False) -> None:
        """Says what the pass did with it, or why it `missed` it. See `Module.remarks`."""
        self._editor.remark(self._number, not missed, message)

    def __str__(self) -> str:
        return self._editor.op_text(self._number).rstrip()


class Block(_Handle):
    """A list of ops, with arguments."""

    __slots__ = ()

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self._wrap(Value, self._editor.block_arguments(self._number))

    @property
    def ops(self) -> tuple[Op, ...]:
        return self._wrap(Op, self._editor.block_ops(self._number))

    @property
    def owner(self) -> Op:
        """The op whose region holds it."""
        number = self._editor.block_owner(self._number)
        assert number is not None, "a block without an owner counts as erased"
        return Op(self._editor, number)


class Builder:
    """Creates ops one after another, at one place."""

    def __init__(self, editor: _native.Editor, position: _Before | _EndOf) -> None:
        self._editor = editor
        self._position = position

    @staticmethod
    def before(op: Op) -> Builder:
        """New ops have the location of `op`, so a diagnostic names its nodes."""
        return Builder(op._editor, _Before(_number(op._editor, op, Op)))

    @staticmethod
    def after(op: Op) -> Builder:
        block = op.block
        if block is None:
            raise ValueError("nothing can stand beside the root")
        later = block.ops[block.ops.index(op) + 1 :]
        return Builder.before(later[0]) if later else Builder.at_end(block)

    @staticmethod
    def at_end(block: Block) -> Builder:
        return Builder(block._editor, _EndOf(_number(block._editor, block, Block)))

    def op(
        self,
        name: str,
        /,
        *operands: Value,
        result_types: Sequence[Type | str] = (),
        regions: Sequence[Sequence[Type | str]] = (),
        **attributes: object,
    ) -> Op:
        """Creates the op called `name`. One that its definition refuses raises `rtir.Error`.

        The result types are inferred, unless they are given. Each of `regions` is the types of the
        arguments of an empty block. An op with regions needs its result types, and is checked when
        the pass ends.
        """
        new = _NewOp(
            name,
            [_number(self._editor, operand, Value) for operand in operands],
            [(key, _to_native(value, key)) for key, value in attributes.items()],
            _texts(result_types),
            [_texts(arguments) for arguments in regions],
        )
        return Op(self._editor, self._editor.create(self._position, new))

    def value(self, name: str, /, *operands: Value, **keywords: Any) -> Value:
        """Like `op`, but gives the only result."""
        return self.op(name, *operands, **keywords).result

    def constant(self, array: Tensor, name: str = "weight") -> Value:
        """A `graph.constant` that holds a copy of `array`, in its dtype."""
        op = Op(self._editor, self._editor.create_constant(self._position, to_input(name, array)))
        op.result.name = name
        return op.result

    def clone(self, op: Op) -> Op:
        """A copy of `op`, with the same operands."""
        number = self._editor.clone_op(self._position, _number(self._editor, op, Op))
        return Op(self._editor, number)

    def move(self, op: Op) -> None:
        """Takes `op` from where it is to here."""
        self._editor.move_op(self._position, _number(self._editor, op, Op))


class _Before(NamedTuple):
    before: int


class _EndOf(NamedTuple):
    end_of: int


class _NewOp(NamedTuple):
    name: str
    operands: list[int]
    attributes: list[tuple[str, object]]
    result_types: list[str]
    regions: list[list[str]]


@dataclass
class _Array:
    array: _Input


class _Attributes(MutableMapping[str, Any]):
    def __init__(self, editor: _native.Editor, op: int) -> None:
        self._editor = editor
        self._op = op

    def __getitem__(self, name: str) -> Any:
        held = self._editor.attribute(self._op, name)
        if held is None:
            raise KeyError(name)
        return _from_native(held)

    def __setitem__(self, name: str, value: object) -> None:
        self._editor.set_attribute(self._op, name, _to_native(value, name))

    def __delitem__(self, name: str) -> None:
        if name not in list(self):
            raise KeyError(name)
        self._editor.set_attribute(self._op, name, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._editor.attribute_names(self._op))

    def __len__(self) -> int:
        return len(self._editor.attribute_names(self._op))

    def __repr__(self) -> str:
        return repr(dict(self))


def _texts(types: Sequence[Type | str]) -> list[str]:
    return [types] if isinstance(types, str) else [str(it) for it in types]


def _from_native(held: Any) -> Any:
    if isinstance(held, _native.Output):
        return to_array(held, is_read_only=True)
    if isinstance(held, tuple):
        return Attribute(*held)
    if isinstance(held, list):
        return [_from_native(item) for item in held]
    if isinstance(held, dict):
        return {key: _from_native(item) for key, item in held.items()}
    return held


def _to_native(value: object, name: str, depth: int = 0) -> object:
    if depth > _MAX_ATTRIBUTE_DEPTH:
        raise ValueError(f"the attribute {name!r} nests more than {_MAX_ATTRIBUTE_DEPTH} deep")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError(f"the attribute {name!r} has an integer that needs more than 64 bits")
    if isinstance(value, int | float | str | Type | Attribute):
        return value
    if isinstance(value, np.ndarray):
        return _Array(to_input(name, value))
    if isinstance(value, Mapping):
        return {key: _to_native(item, name, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_to_native(item, name, depth + 1) for item in value]
    raise TypeError(f"the attribute {name!r} cannot be a {type(value).__name__}")
