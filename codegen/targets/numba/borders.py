"""What goes into a kernel and comes out of it: numbers and arrays, alone or in containers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...ir import shapes, types
from ...ir.container_types import PATH
from ...ir.graph import Const
from ...ir.types import Holds, Is, Type
from .draft import Draft
from .lists import rows_of
from .loops import (
    BOOL,
    INT,
    ZERO,
    DType,
    Exit,
    Expr,
    Inexpressible,
    Load,
    Number,
    Size,
    Slot,
    call,
)
from .values import Stack, Tensor, Value, integer, parts_of, tensor, with_parts

_SIZE_NAMES = tuple("nmd")


class _Fields(tuple[Value, ...]):
    """A named tuple."""


def _dtype_of(given: Type) -> DType:
    """Where the type leaves it open, the likeliest one. A kernel declines any other."""
    holds, precision, field = given.dtype
    bits = max((x for x in precision or () if isinstance(x, int)), default=64)
    if field == types.COMPLEX or bits not in ((32, 64) if holds & Holds.FLOAT else (64,)):
        raise Inexpressible("a dtype other than float32, float64, int64 and bool")
    return np.dtype(f"float{bits}") if holds & Holds.FLOAT else INT if holds & Holds.INT else BOOL


@dataclass
class Entrance:
    """One parameter of a kernel. `spelling` makes it from the driver's argument, which is _0."""

    spelling: str
    names: tuple[str, ...]
    dtype: DType
    numbers: Sequence[int | None]  # the sizes that its type fixes
    is_weak: bool = False
    is_list: bool = False
    slot: Slot = field(init=False)

    def __post_init__(self) -> None:
        self.slot = Slot(self.names, self.dtype, (), True, True, True)
        self._sizes = [Slot(_SIZE_NAMES, is_input=True, is_fixed=True) for _ in self.numbers]

    def measure(self, draft: Draft) -> None:
        self.slot.least, self.slot.has_spare_rows = None, False
        pairs = zip(self._sizes, self.numbers, strict=True)
        draft.lessons.sizes.update({x: Size.of(n) for x, n in pairs if n is not None})
        for axis, size in enumerate(self._sizes):
            size.least = ZERO
            if size not in draft.lessons.sizes:
                draft.store(
                    Load(size), call(f"_0.shape[{axis}]" if axis else "len(_0)", Load(self.slot))
                )

    def value(self, draft: Draft) -> Value:
        """With the tests that its sizes are those that an earlier draft found it must have."""
        known, slot = draft.lessons.sizes, self.slot
        slot.shape = tuple(Size.of(x).where(known) for x in self._sizes)
        if slot in known:
            draft.emit(Exit(call("_0 == _1", Size.of(slot), known[slot])))
            return integer(known[slot]) if self.is_weak else Tensor(known[slot], (), INT)
        if not known.keys().isdisjoint(self._sizes):
            sizes = "".join(f"_{i + 1}, " for i in range(len(slot.shape)))
            draft.emit(Exit(call(f"_0.shape == ({sizes})", Load(slot), *slot.shape)))
        return rows_of(draft, slot, self.is_weak) if self.is_list else Tensor.of(slot, self.is_weak)


def entrances(given: Type, names: tuple[str, ...], spelling: str = "_0") -> Any:
    """The value of an argument, with an entrance in place of each number and array."""
    is_plain = given.keys != PATH and (given.keys is not None or given.is_(Is.SEQUENCE))
    if given.is_(Is.CONTAINER) and given.items is not None and is_plain:
        keys = given.keys if given.is_(Is.DICT) and given.keys else range(len(given.items))
        words = [
            x if str(x).isidentifier() else f"{names[0]}_{i}"
            for i, x in enumerate(given.keys or keys)
        ]
        parts = [
            entrances(x, (str(y),), f"{spelling}[{key!r}]")
            for x, y, key in zip(given.items, words, keys, strict=True)
        ]
        if given.is_(Is.DICT):
            return dict(zip(keys, parts, strict=True))
        return parts if given.is_(Is.LIST) else _Fields(parts) if given.keys else tuple(parts)
    if is_plain and given.is_(Is.SEQUENCE) and given.item and given.item.rank is not None:
        numbers, is_weak = [None] * (1 + given.item.rank), given.item.is_(Is.NUMBER)
        return Entrance(
            f"np.array({spelling})", names, _dtype_of(given.item), numbers, is_weak, True
        )
    if given.sizes is None:
        raise Inexpressible(f"`{names[0]}`, whose kind or rank is not known")
    spelling += "[()]" * (given.is_(Is.ARRAY) and not given.sizes)
    fixed = [*map(shapes.as_number, given.sizes)]
    return Entrance(spelling, names, _dtype_of(given), fixed, given.is_(Is.NUMBER))


def leaves_of(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list | dict):
        for part in parts_of(value):
            yield from leaves_of(part)
    else:
        yield value


def entered(draft: Draft, argument: Any) -> Value:
    if isinstance(argument, Entrance):
        return argument.value(draft)
    return with_parts(argument, [entered(draft, x) for x in parts_of(argument)])


@dataclass(frozen=True)
class Boxed:
    """A result that NumPy's code gives as an array with no axes."""

    number: Value


def like_numpys(value: Value, known: Type) -> Value:
    is_number = (
        isinstance(value, Tensor | bool | int | float | np.floating) and not tensor(value).shape
    )
    return Boxed(value) if is_number and known.is_(Is.ARRAY) else value


def can_leave(value: Value) -> bool:
    if type(value) in (tuple, list, dict):  # a record, a path or a named tuple would lose its class
        return all(map(can_leave, parts_of(value)))
    if isinstance(value, Stack):
        return value.storage.plain is not None
    return isinstance(value, Tensor | bool | int | float | np.floating | None)


def leaving(draft: Draft, value: Value, slots: list[Slot]) -> Expr:
    """How the driver spells a result. Each number and array in it gets one of the `slots`."""
    if isinstance(value, tuple | list | dict):
        keys = [f"{key!r}: " for key in value] if isinstance(value, dict) else [""] * len(value)
        ends = "{}" if isinstance(value, dict) else "[]" if isinstance(value, list) else "()"
        items = "".join(f"{key}_{i}, " for i, key in enumerate(keys))
        return call(ends[0] + items + ends[1], *(leaving(draft, x, slots) for x in parts_of(value)))
    if isinstance(value, Boxed):
        return call("np.asarray(_0)", leaving(draft, value.number, slots))
    if value is None or type(value) in (bool, int, float):
        return call("None") if value is None else Number(value)
    given = tensor(value)
    if given in draft.reshaped:
        sizes = ", ".join(f"_{i + 1}" for i in range(given.rank))
        parts = draft.reshaped[given], *map(integer, given.shape)
        return call(f"_0.reshape({sizes})", *(leaving(draft, x, slots) for x in parts))
    slot = given.whole
    if not slot or slot.is_input or slot in slots:
        slot = draft.copied(given).whole
    assert slot
    slots.append(slot)
    if isinstance(value, Stack):
        return call("_0.tolist()" if value.storage.is_weak else "[*_0]", Load(slot))
    return (
        Load(slot)
        if given.shape or given.is_weak
        else call(f"np.{given.dtype.name}(_0)", Load(slot))
    )


def type_of(value: Value) -> Type:
    if isinstance(value, tuple | list | dict):
        kind = (
            Is.DICT if isinstance(value, dict) else Is.LIST if isinstance(value, list) else Is.TUPLE
        )
        keys = tuple(value) if isinstance(value, dict) else None
        return Type(kind, items=tuple(map(type_of, parts_of(value))), keys=keys)
    if value is None or isinstance(value, Stack):
        return Type(Is.LIST) if value else types.of_constant(Const(None))
    given = tensor(value)
    if given.is_weak:
        return types.of_python(type(given.dtype.type(0).item()))
    sizes = tuple(shapes.ONE if x.number == 1 else None for x in given.shape)
    return types.numeric(types.dtype_of(given.dtype), shapes.Shape(sizes))
