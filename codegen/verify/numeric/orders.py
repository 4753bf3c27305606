"""Sorting and running products of mpmath's numbers, each from its definition."""

from functools import cmp_to_key
from typing import Any

import numpy as np

from ...support.arrays import Array, reduced_shape
from ..symbolic.tensors import Field
from . import scalars
from .arrays import cast, field_of
from .lanes import along

_less, _equal = scalars.PREDICATES["less"], scalars.PREDICATES["equal"]


def _sorted(values: list[Any]) -> list[Any]:
    return sorted(values, key=cmp_to_key(lambda x, y: -_less(x, y)))  # it asks only for `<`


def _flat_unless(x: Array, axis: Any) -> tuple[Any, Array]:
    return (0, x.ravel()) if axis is None else (axis, x)


def partition(x: Array, kth: Any, axis: Any) -> Array:
    """NumPy only compares, so it leaves the entries in the order in which it leaves their ranks."""
    dtype = complex if field_of(x) is Field.COMPLEX else float

    def lane(values: list[Any]) -> list[Any]:
        ranks = np.array([sum(_less(y, value) for y in values) for value in values], dtype)
        ordered = _sorted(values)
        return [ordered[int(rank.real)] for rank in np.partition(ranks, kth)]

    return along(lane, *_flat_unless(x, axis))


def middle_entry(x: Array, axis: Any, keepdims: bool, upper: bool) -> Array:
    kept = reduced_shape(x.shape, axis, True)
    result = np.empty(kept, object)
    for at in np.ndindex(kept):
        block = tuple(i if size > 1 else slice(None) for i, size in zip(at, kept, strict=True))
        ordered = _sorted(list(x[(*block, ...)].flat))
        result[at] = ordered[len(ordered) // 2] if upper else ordered[::-1][len(ordered) // 2]
    return result.reshape(reduced_shape(x.shape, axis, keepdims))


def cumprod(x: Array, axis: Any, dtype: Field | None) -> Array:
    return np.cumprod(cast(x, dtype) if dtype else x, axis)


def sort(x: Array, axis: Any, _kind: Any) -> Array:
    return along(_sorted, *_flat_unless(x, axis))
