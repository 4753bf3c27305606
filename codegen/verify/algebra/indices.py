"""Symbolic sizes, and the indices that range over them."""

import enum
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import count, filterfalse
from typing import NamedTuple


class Size(NamedTuple):
    """Any whole number from 1 up, unless `value` fixes it."""

    name: str
    value: int = 0


class Role(enum.IntEnum):
    """Indices of different roles never clash."""

    FIXED = enum.auto()  # the position `number`
    FREE = enum.auto()  # an index of the obligation itself
    SUMMED = enum.auto()  # bound in a term; `level` grows inwards
    OPENED = enum.auto()  # stands in for a bound index while its body is rewritten
    BOUND = enum.auto()  # bound in an atom; `level` grows outwards
    PATTERN = enum.auto()  # any index, in a fact that holds for all of them


class Index(NamedTuple):
    size: Size
    role: Role
    level: int
    number: int


Indices = tuple[Index, ...]


def numbered(sizes: Iterable[Size], role: Role, level: int = 0) -> Indices:
    """One index for each size."""
    return _numbered(tuple(sizes), role, level)


@lru_cache(maxsize=4096)
def _numbered(sizes: tuple[Size, ...], role: Role, level: int) -> Indices:
    return tuple(Index(size, role, level, number) for number, size in enumerate(sizes))


def opened(indices: Iterable[Index], avoid: Collection[Index]) -> dict[Index, Index]:
    """A stand-in for each index, none of which is among those to avoid."""
    taken, old = {index.level for index in avoid if index.role is Role.OPENED}, tuple(indices)
    level = next(filterfalse(taken.__contains__, count()))
    return dict(zip(old, numbered([x.size for x in old], Role.OPENED, level), strict=True))
