"""Sums, products and extremes along axes, on arrays of mpmath's numbers."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from mpmath import mp

from ...support import scans
from ...support.arrays import Array, Shape, reduced_shape, reduced_size
from ..symbolic.tensors import Field
from . import scalars
from .arrays import as_array, cast, each, field_of


def _reduce(combine: Callable[[list[Any]], Any], x: Array, axis: Any, keepdims: bool) -> Array:
    kept = reduced_shape(x.shape, axis, True)
    order = sorted(range(x.ndim), key=lambda i: kept[i] == 1)
    count = math.prod(kept)
    rows = x.transpose(order).reshape(count, x.size // max(count, 1)).tolist()
    result = np.fromiter(map(combine, rows), object, count)
    return result.reshape(kept if keepdims else reduced_shape(x.shape, axis, False))


def total(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    return _reduce(lambda xs: scalars.add(*xs), cast(x, dtype) if dtype else x, axis, keepdims)


def mean(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    count = mp.mpf(reduced_size(x.shape, axis))
    return each(scalars.divide, total(x, axis, dtype, keepdims), count)


def prod(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    return _reduce(mp.fprod, cast(x, dtype) if dtype else x, axis, keepdims)


def product_of_others(x: Array, axis: Any) -> Array:
    return cast(scans.product_of_others(x, axis) * mp.one, field_of(x))


def cumsum(x: Array, axis: Any, dtype: Field | None) -> Array:
    return np.cumsum(cast(x, dtype) if dtype else x, axis)


def _extreme(
    pick: Callable[[Any, Any], Any], x: Array, axis: Any, keepdims: bool, first: Any
) -> Array:
    more = [] if first is None else [as_array(first).item()]
    return _reduce(lambda xs: reduce(pick, xs + more), x, axis, keepdims)


def unbroadcast(x: Array, shape: Shape) -> Array:
    if x.shape == shape:
        return x
    common = np.broadcast_shapes(x.shape, shape)
    padded = (1,) * (len(common) - len(shape)) + shape
    axes = tuple(i for i, size in enumerate(padded) if size == 1)
    spread = x if x.shape == common else np.broadcast_to(x, common)
    return total(spread, axes, None, True).reshape(shape)


def trace(a: Array, offset: int, axis1: int, axis2: int, dtype: Field | None) -> Array:
    return cast(total(np.diagonal(a, offset, axis1, axis2), -1, None, False), dtype or field_of(a))


def broadcast_sum(x: Array, axis: Any) -> Array:
    """The provers give it the smallest shape that it may have, so here it has the largest."""
    return np.broadcast_to(total(x, axis, None, True), x.shape)


greatest, least = partial(_extreme, scalars.maximum), partial(_extreme, scalars.minimum)
