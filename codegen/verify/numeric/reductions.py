"""Sums, products, extremes and norms along axes, on arrays of mpmath's numbers."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from mpmath import mp

from ...support import scans
from ...support.arrays import Array, Shape, reduced_shape, reduced_size
from ..symbolic.tensors import Field
from . import linear_algebra, scalars
from .arrays import as_array, cast, each, field_of


def _reduce(combine: Callable[[list[Any]], Any], x: Array, axis: Any, keepdims: bool) -> Array:
    kept = reduced_shape(x.shape, axis, True)
    order = sorted(range(x.ndim), key=lambda i: kept[i] == 1)
    count = math.prod(kept)
    rows = x.transpose(order).reshape(count, x.size // max(count, 1)).tolist()
    result = np.fromiter(map(combine, rows), object, count)
    return result.reshape(kept if keepdims else reduced_shape(x.shape, axis, False))


def _sum(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    return _reduce(lambda xs: scalars.add(*xs), cast(x, dtype) if dtype else x, axis, keepdims)


def _mean(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    count = mp.mpf(reduced_size(x.shape, axis))
    return each(scalars.divide, _sum(x, axis, dtype, keepdims), count)


def _prod(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    return _reduce(mp.fprod, cast(x, dtype) if dtype else x, axis, keepdims)


def _product_of_others(x: Array, axis: Any) -> Array:
    return cast(scans.product_of_others(x, axis) * mp.one, field_of(x))


def _cumsum(x: Array, axis: Any, dtype: Field | None) -> Array:
    return np.cumsum(cast(x, dtype) if dtype else x, axis)


def _extreme(
    pick: Callable[[Any, Any], Any], x: Array, axis: Any, keepdims: bool, first: Any
) -> Array:
    more = [] if first is None else [as_array(first).item()]
    return _reduce(lambda xs: reduce(pick, xs + more), x, axis, keepdims)


def _unbroadcast(x: Array, shape: Shape) -> Array:
    if x.shape == shape:
        return x
    common = np.broadcast_shapes(x.shape, shape)
    padded = (1,) * (len(common) - len(shape)) + shape
    axes = tuple(i for i, size in enumerate(padded) if size == 1)
    return _sum(np.broadcast_to(x, common), axes, None, True).reshape(shape)


def _trace(a: Array, offset: int, axis1: int, axis2: int, dtype: Field | None) -> Array:
    return cast(_sum(np.diagonal(a, offset, axis1, axis2), -1, None, False), dtype or field_of(a))


def _euclidean_norm(x: Array, axis: Any, keepdims: bool) -> Array:
    return _reduce(mp.norm, x, axis, keepdims)


def _root_mean_square(x: Array, eps: Any, axis: Any, keepdims: bool) -> Array:
    square = each(scalars.add, _mean(as_array(x * x), axis, None, keepdims), as_array(eps))
    return each(scalars.FUNCTIONS["sqrt"], square)


def _gaps(first: Array, second: Array) -> Array:
    if first.ndim != 2 or second.shape[1:] != first.shape[1:]:
        raise ValueError("distances are between the rows of two matrices of one width")
    gaps: Array = first[:, None] - second
    return gaps


def _summed_gaps(factors: Array, first: Array, second: Array, axis: int) -> Array:
    terms = each(
        scalars.FUNCTIONS["times"], np.expand_dims(factors, 3 - axis), _gaps(first, second)
    )
    return _sum(terms, axis, None, False)


def _cdist(first: Array, second: Array, metric: str) -> Array:
    lengths = _euclidean_norm(_gaps(first, second), -1, False)
    return lengths if metric == "euclidean" else lengths * lengths


# These take an array first.
ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "sum": _sum,
    # The provers give it the smallest shape that it may have, so here it has the largest.
    "broadcast_sum": lambda x, axis: np.broadcast_to(_sum(x, axis, None, True), x.shape),
    "mean": _mean,
    "prod": _prod,
    "product_of_others": _product_of_others,
    "cumsum": _cumsum,
    "max": partial(_extreme, scalars.maximum),
    "min": partial(_extreme, scalars.minimum),
    "greatest_entry": lambda x: _extreme(scalars.maximum, x, None, False, -math.inf),
    "unbroadcast": _unbroadcast,
    "unbroadcast_copy": _unbroadcast,
    "trace": _trace,
    "euclidean_norm": _euclidean_norm,
    "power_norm": lambda x, p, *rest: _reduce(partial(linear_algebra.power_norm, p=p), x, *rest),
    "root_mean_square": _root_mean_square,
    "cdist": _cdist,
    "weighted_gaps": partial(_summed_gaps, axis=1),
    "gap_products": partial(_summed_gaps, axis=2),
}
