"""Primitives that move entries, on arrays of mpmath's numbers. Indices become NumPy's own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp

from ...ir.primitives import PRIMITIVES
from ...support.arrays import Array, Shape

# The arguments that hold integers, which arithmetic in a formula has made mpmath's.
_WHOLE = frozenset(
    {"index", "indices", "bounds", "stop", "shape", "sizes", "shift", "repeats", "reps", "offset"}
    | {"pad_width", "places", "count", "rows", "columns", "axis"}
)
TAKING_INTEGERS = frozenset(
    {"getitem", "add_at", "slice", "range", "arange", "reshape", "broadcast_to", "along", "pad"}
    | {"take", "take_along_axis", "scatter_add", "scatter_along_axis", "repeat", "roll", "tile"}
    | {"pad_sources", "repeat_sources", "diagonal", "diagonal_places", "unpadded", "opposite"}
    | {"split", "moveaxis", "replaced", "lasting"}
)


def whole(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(whole, value))
    if not (isinstance(value, np.ndarray) and value.dtype == object) and type(value) is not mp.mpf:
        return value
    entries = np.asarray(value, object)
    if not all(map(mp.isint, entries.flat)):
        raise TypeError("an index or a size is not a whole number")
    integers = np.array([int(x) for x in entries.flat], int).reshape(entries.shape)
    return integers if integers.ndim else int(integers)


def with_integers(name: str, args: list[Any]) -> list[Any]:
    names = PRIMITIVES[name].signature.parameters
    return [whole(arg) if x in _WHOLE else arg for x, arg in zip(names, args, strict=True)]


def transposed(select: Callable[[Array], Any], x: Array, shape: Shape) -> Array:
    """Adds each entry of x to the place from which the selection would take it."""
    total = np.full(shape, x.flat[0] * 0 if x.size and mp.isfinite(x.flat[0]) else mp.zero, object)
    places = np.asarray(select(np.arange(total.size).reshape(shape)))
    for place, entry in zip(places.flat, np.broadcast_to(x, places.shape).flat, strict=True):
        total.flat[place] += entry
    return total
