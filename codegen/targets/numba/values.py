"""What a value of the graph is while a kernel is drafted.

Beside these classes there are Python's constants, and tuples, lists, dicts and slices of values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...ir.graph import UNASSIGNED
from .loops import (
    BOOL,
    FLOAT,
    INT,
    ONE,
    ZERO,
    DType,
    Expr,
    Index,
    Inexpressible,
    Load,
    Number,
    Size,
    Slot,
    call,
    loads,
    substituted,
)

Value = Any
COMPOUND = (tuple, list, dict, slice)
MISSING = UNASSIGNED.value
_AXES = [Slot(("axis",), is_fixed=True) for _ in range(64)]
_OF_PYTHON = {bool: BOOL, int: INT, float: FLOAT}


def axes(rank: int) -> Index:
    """What stands for the indices in a tensor's entry."""
    return tuple(map(Size.of, _AXES[:rank]))


@dataclass(frozen=True)
class Tensor:
    """An array or a scalar. A view is only another way to spell an entry of the same slot."""

    entry: Expr
    shape: Index
    dtype: DType
    is_weak: bool = False  # one of Python's numbers

    @staticmethod
    def of(slot: Slot, is_weak: bool = False) -> Tensor:
        if not slot.shape and slot.dtype == INT:
            return Tensor(Size.of(slot), (), INT, is_weak)
        return Tensor(Load(slot, places_in(slot.shape)), slot.shape, slot.dtype, is_weak)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def whole(self) -> Slot | None:
        """The slot, if this is all of it as it lies."""
        slot = next((x.slot for x in loads(self.entry)), None)
        is_all = slot and not slot.has_spare_rows and Tensor.of(slot, self.is_weak) == self
        return slot if is_all else None

    def at(self, index: Sequence[Size]) -> Any:
        """An entry, by the last indices of a shape to which it broadcasts."""
        own = zip(_AXES, index[len(index) - self.rank :], self.shape, strict=False)
        return substituted(self.entry, {x: ZERO if size == ONE else i for x, i, size in own})

    def viewed(self, shape: Sequence[Size], index: Sequence[Size]) -> Tensor:
        """`index` says which entry stands at `axes`."""
        units = {axis: ZERO for axis, size in zip(_AXES, shape, strict=False) if size == ONE}
        entry = substituted(self.at(index), units)
        return Tensor(entry, tuple(shape), self.dtype, self.is_weak and not shape)

    def stretched(self, shape: Index) -> Tensor:
        return self.viewed(shape, axes(len(shape)))

    def strong(self) -> Tensor:
        return replace(self, is_weak=False)


def places_in(shape: Index) -> Index:
    return tuple(ZERO if size == ONE else x for x, size in zip(axes(64), shape, strict=False))


@dataclass(eq=False)
class Storage:
    """The arrays behind a list that grows: one for each number or array in an item."""

    names: tuple[str, ...]
    origin: object
    columns: list[Slot] = field(default_factory=list)
    item: Callable[[Size], Value] | None = None
    used: Slot | None = None  # how many rows, where each trip of a loop keeps a list of its own
    plain: Tensor | None = None  # the first item, if each is one tensor
    is_weak: bool = False  # each item is one of Python's numbers


@dataclass(frozen=True)
class Stack:
    """A list, as some rows of a storage."""

    storage: Storage
    start: Size
    stop: Size
    is_slice: bool = False  # of another list, which may own the rows after these


@dataclass(frozen=True)
class Trips:
    """A range or another iterator: `item` of each counter from `start` on, short of `stop`."""

    start: Size
    stop: Size
    step: int
    item: Callable[[Size], Value]
    sources: tuple[Value, ...] = ()  # that its items are read from
    rows: Tensor | None = None  # the items as one array, for a slice of a list


class Record(tuple[Value, ...]):
    """What a trip keeps for its backward."""


def literal(number: float, dtype: DType) -> Expr:
    return Number(number) if dtype == FLOAT else call(f"np.{dtype.name}(_0)", Number(number))


def tensor(value: Value) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Trips) and value.rows:
        return value.rows
    if isinstance(value, Stack) and value.storage.plain:
        (column,) = value.storage.columns
        shape = value.stop - value.start, *column.shape[1:]
        first, *others = places_in(shape)
        return Tensor(Load(column, (first + value.start, *others)), shape, column.dtype)
    if isinstance(value, np.generic) and value.dtype in (*_OF_PYTHON.values(), np.float32):
        given = tensor(value.item())
        entry = literal(value.item(), value.dtype) if value.dtype.kind == "f" else given.entry
        return Tensor(entry, (), value.dtype)
    if type(value) not in _OF_PYTHON or (type(value) is int and abs(value) >> 62):
        raise Inexpressible(f"a {type(value).__name__} in place of a number or an array")
    entry = Size.of(value) if type(value) is int else Number(value)
    return Tensor(entry, (), _OF_PYTHON[type(value)], is_weak=True)


def integer(size: Size) -> Value:
    """As one of Python's."""
    return Tensor(size, (), INT, is_weak=True) if size.number is None else size.number


def size_of(value: Value) -> Size:
    found = tensor(value)
    if found.shape or not isinstance(found.entry, Size):
        raise Inexpressible("a size that is no 64-bit integer")
    return found.entry


def shape_of(value: Value) -> Index:
    return tuple(map(size_of, value if isinstance(value, tuple | list) else [value]))


def is_constant(value: Value) -> bool:
    if isinstance(value, COMPOUND):
        return all(map(is_constant, parts_of(value)))
    return not isinstance(value, Tensor | Stack | Trips)


def constant(value: Value) -> Any:
    if not is_constant(value):
        raise Inexpressible("an axis or an option that is not known before the call")
    return value


def parts_of(value: Any) -> Sequence[Value]:
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    return [*value.values()] if isinstance(value, dict) else [*value]


def with_parts(like: Any, parts: Sequence[Value]) -> Value:
    if isinstance(like, dict):
        return dict(zip(like, parts, strict=True))
    return slice(*parts) if isinstance(like, slice) else type(like)(parts)


def slots_of(value: Value) -> Iterator[Slot]:
    """The variables from which it is read."""
    if isinstance(value, Tensor):
        yield from (x.slot for expr in (value.entry, *value.shape) for x in loads(expr))
    elif isinstance(value, Stack):
        yield from (*value.storage.columns, *value.start.slots, *value.stop.slots)
    elif isinstance(value, Trips):
        yield from slots_of(value.sources)
    elif isinstance(value, COMPOUND):
        for part in parts_of(value):
            yield from slots_of(part)
