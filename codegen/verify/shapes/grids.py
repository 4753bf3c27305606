"""An array of a known shape, with a term for each entry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...support.arrays import Array, Shape
from .. import terms
from ..numeric.arrays import each
from ..outcomes import OutOfReach
from ..symbolic.tensors import Field, Tensor, as_tensor
from ..terms import Term


@dataclass(frozen=True, eq=False)
class Grid:
    entries: Array
    field: Field

    @property
    def shape(self) -> Shape:
        return self.entries.shape

    def __iter__(self) -> Iterator[Grid]:
        return (Grid(np.asarray(row, object), self.field) for row in self.entries)


def unknown(name: str, shape: Shape, field: Field) -> Grid:
    names = (f"{name}{list(at)}" for at in np.ndindex(shape))
    entries = [terms.entry(x, (), field is Field.COMPLEX) for x in names]
    if field is Field.BOOLEAN:
        entries = [terms.term("nonzero", x) for x in entries]
    return Grid(np.array(entries, object).reshape(shape), field)


def as_grid(value: Any) -> Grid:
    if isinstance(value, Grid):
        return value
    if not isinstance(value, np.ndarray | np.generic):
        tensor = as_tensor(value)
        return Grid(np.array(tensor.entry(()), object), tensor.field)
    array = np.asarray(value)
    if not all(x == int(x.real) for x in array.astype(object).flat):
        raise OutOfReach("an array of constants is not exact")
    entries = each(lambda x: terms.constant(int(x.real)), array)
    return Grid(entries, Field.BOOLEAN if array.dtype == bool else Field.REAL)


def is_whole(value: Any) -> bool:
    """Whether it is made of whole numbers that do not depend on any unknown."""
    if not isinstance(value, Grid):
        return type(value) in (int, bool)
    numbers = (x.rational for x in value.entries.flat)
    return value.field is not Field.COMPLEX and all(x is not None and x.is_Integer for x in numbers)


def plain(value: Any) -> Any:
    """With NumPy's integers or booleans for each grid, as an index or a size must be."""
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if not isinstance(value, Grid):
        return value
    if not is_whole(value):
        raise OutOfReach(
            "an index or a count depends on a value (a param that counts needs `kind: size`)"
        )
    dtype = bool if value.field is Field.BOOLEAN else int
    array = each(lambda x: int(x.rational), value.entries, dtype=dtype)
    return array if array.ndim else array.item()


def by_entry(function: Callable[..., Tensor], *args: Any) -> Grid:
    """Applies a function of 0-d symbolic arrays. An argument that is None stays so."""
    grids = {slot: as_grid(x) for slot, x in enumerate(args) if x is not None}

    def of(*entries: Term) -> Tensor:
        pairs = zip(grids.items(), entries, strict=True)
        given = {slot: _single(x, grid.field) for (slot, grid), x in pairs}
        return function(*map(given.get, range(len(args))))

    entries = each(lambda *x: of(*x).entry(()), *(grid.entries for grid in grids.values()))
    return Grid(entries, of(*[terms.ONE] * len(grids)).field)


def _single(entry: Term, field: Field) -> Tensor:
    return Tensor((), field, lambda _: entry)
