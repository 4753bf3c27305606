"""Sorting and running products of mpmath's numbers, each from its definition."""

from functools import cmp_to_key, partial
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array, reduced_shape
from ..symbolic.tensors import Field
from . import scalars
from .arrays import cast, field_of
from .lanes import along, zero_like

_less, _equal = scalars.PREDICATES["less"], scalars.PREDICATES["equal"]


def _sorted(values: list[Any]) -> list[Any]:
    return sorted(values, key=cmp_to_key(lambda x, y: _less(y, x) - _less(x, y)))


def sort_by(x: Array, keys: Array, axis: Any, back: bool = False) -> Array:
    def lane(values: list[Any], own: list[Any]) -> list[Any]:
        targets, sources = (own, _sorted(own)) if back else (_sorted(own), own)
        pairs = list(zip(sources, values, strict=True))
        shares = ([value for key, value in pairs if _equal(key, target)] for target in targets)
        return [scalars.add(*share) / len(share) for share in shares]

    return along(lane, axis, x, keys)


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


def knot_beside(knots: Array, x: Any, step: int, strictly: bool) -> Array:
    def is_behind(knot: Any, point: Any) -> bool:
        return bool(_less(knot, point) if strictly else not _less(point, knot))

    last = [sum(is_behind(knot, point) for knot in knots) - 1 for point in np.ravel(x)]
    return np.reshape([min(max(place + step, 0), len(knots) - 1) for place in last], np.shape(x))


def middle_entry(x: Array, axis: Any, keepdims: bool, upper: bool) -> Array:
    kept = reduced_shape(x.shape, axis, True)
    result = np.empty(kept, object)
    for at in np.ndindex(kept):
        block = tuple(i if size > 1 else slice(None) for i, size in zip(at, kept, strict=True))
        ordered = _sorted(list(x[(*block, ...)].flat))
        result[at] = ordered[len(ordered) // 2] if upper else ordered[::-1][len(ordered) // 2]
    return result.reshape(reduced_shape(x.shape, axis, keepdims))


def _products(x: Array, axis: Any, inclusive: bool) -> Array:
    one = zero_like(x) + 1
    return along(
        lambda lane: [one * mp.fprod(lane[: i + inclusive]) for i in range(len(lane))], axis, x
    )


def cumprod(x: Array, axis: Any, dtype: Field | None) -> Array:
    axis, x = _flat_unless(np.atleast_1d(x), axis)
    return _products(cast(x, dtype) if dtype else x, axis, inclusive=True)


def carried_sum(x: Array, factors: Array, axis: Any, backwards: bool) -> Array:
    zero, step = zero_like(x) + zero_like(factors), -1 if backwards else 1

    def lane(values: list[Any], between: list[Any]) -> list[Any]:
        pairs = list(zip(values, between, strict=True))[::step]
        sums = [zero]
        for value, factor in pairs[:-1]:
            sums.append(zero + scalars.add(sums[-1] * factor, value))
        return sums[::step]

    return along(lane, axis, x, factors)


def sort(x: Array, axis: Any, _kind: Any) -> Array:
    return along(_sorted, *_flat_unless(x, axis))


unsort_by, product_before = partial(sort_by, back=True), partial(_products, inclusive=False)
