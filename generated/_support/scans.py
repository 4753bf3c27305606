# scans.py, written by `vjpgen gen`.
"""Running sums and products."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, Axis, reduced_shape


def cumsum(a: Any, axis: Any = None, dtype: DTypeLike | None = None) -> Array:
    """np.cumsum, without the cost of its dispatch."""
    return np.asarray(a).cumsum(axis, dtype)


def reverse_cumsum(a: Array, axis: Any) -> Array:
    """Each entry plus those after it along one axis."""
    axis = operator.index(axis)
    sums = np.empty(a.shape, a.dtype)
    np.add.accumulate(np.flip(a, axis), axis, out=np.flip(sums, axis))
    return sums


def product_of_others(a: Any, axis: Axis) -> Array:
    """For each entry, the product of those before it times that of those after it."""
    a = np.asarray(a)
    kept = reduced_shape(a.shape, axis, True)
    axes = [i for i, size in enumerate(a.shape) if size != kept[i]]
    front = range(len(axes))
    moved = np.moveaxis(a, axes, front)
    rows = moved.reshape(math.prod(moved.shape[: len(axes)]), *moved.shape[len(axes) :])
    others = np.ones(rows.shape, a.dtype)
    np.multiply.accumulate(rows[:-1], out=others[1:])
    others[:-1] *= np.multiply.accumulate(rows[:0:-1])[::-1]
    return np.moveaxis(others.reshape(moved.shape), front, axes)
