# sums.py, written by `vjpgen gen`.
"""Sums as matrix products, which are several times faster than NumPy's reduction."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .arrays import RAISING, Array, Axis, Shape, reduced_shape, sums_by_blas, unbroadcast


@lru_cache(maxsize=256)
def _summing(
    shape: Shape, axis: Axis, dtype: np.dtype[Any], may_copy: bool
) -> Callable[[Array], Array]:
    kept = reduced_shape(shape, axis, True)
    axes = [i - len(shape) for i, size in enumerate(shape) if size != kept[i]]
    count = shape[axes[0]] if len(axes) == 1 else 0
    if count and sums_by_blas(count, dtype):
        # Broadcasting a small array costs more than computing every copy of its sums.
        copies = count if may_copy and count * math.prod(shape) <= 4096 else 1
        if axes == [-1] and len(shape) <= 2:
            return operator.methodcaller("dot", np.ones((count, copies), dtype))
        if axes == [-1] and copies > 1:
            return np.ones((count, copies), dtype).__rmatmul__
        if axes == [-2] and (copies > 1 or shape[-1] >= 64):
            return np.ones((copies, count), dtype).__matmul__
    return partial(np.add.reduce, axis=axis, keepdims=True)


def broadcast_sum(x: Array, axis: Axis, may_copy: bool = True) -> Array:
    """The sum over axes, in some shape that broadcasts to that of x; or else as with keepdims."""
    try:
        return RAISING.copy().run(_summing(x.shape, axis, x.dtype, may_copy), x)
    except FloatingPointError:
        total: Array = np.add.reduce(x, axis, keepdims=True)
        return total


def broadcast_dot(x: Any, y: Any, axis: Axis, may_copy: bool = True) -> Array:
    """broadcast_sum(x * y, axis). With long rows, the product is never stored."""
    if type(x) is type(y) is np.ndarray and x.size > 4096 and x.shape == y.shape:
        is_last = axis in (-1, (-1,), x.ndim - 1) and x.strides[-1] == y.strides[-1] == x.itemsize
        if is_last and x.shape[-1] >= 32 and sums_by_blas(x.shape[-1], np.result_type(x, y)):
            dots: Array = np.vecdot(x, y)
            return dots[..., None]
        if x.ndim == 3 and axis in (1, -2) and x.shape[-1] >= 32:
            columns: Array = np.einsum("ijk,ijk->ik", x, y)
            return columns[:, None]
    return broadcast_sum(x * y, axis, may_copy)


def unbroadcast_product(x: Any, y: Any, shape: Shape) -> Array:
    """unbroadcast(x * y, shape). A product that is summed over its rows is never stored."""
    if type(x) is type(y) is np.ndarray and (given := x.shape) != shape and given == y.shape:
        is_by_rows = given[-1:] == shape and x.size and y.dtype is x.dtype
        if is_by_rows and sums_by_blas(x.size // shape[0], x.dtype):
            sums: Array = (
                np.vecdot(x.T, y.T)
                if x.ndim == 2 and x.size <= 256
                else np.einsum("ij,ij->j", x.reshape(-1, *shape), y.reshape(-1, *shape))
            )
            return sums
    product: Array = x * y
    return product if product.shape == shape else unbroadcast(product, shape)
