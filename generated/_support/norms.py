# norms.py, written by `vjpgen gen`.
"""Which norm a call of np.linalg.norm asks for, and norms whose powers stay in range."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .arrays import RAISING, Array, Axis, Shape, greatest_entry, reduced_shape, reduced_size
from .silence import Quiet
from .sums import broadcast_dot

_OF_MATRICES = (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def norm_axes(ord: Any, axis: Axis, ndim: int) -> Any:
    """The one axis of a vector's norm or the two of a matrix's; None for all entries together."""
    if ord is None and axis is None:
        return None
    axes = tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)
    if not (len(axes) == 2 and ord in _OF_MATRICES) and (len(axes) != 1 or isinstance(ord, str)):
        raise ValueError(
            f"norm: ord={ord!r} over {len(axes)} {'axis' if len(axes) == 1 else 'axes'} is not a "
            f"norm; a vector takes None or a number, and a matrix one of {_OF_MATRICES}"
        )
    return axes


def real_number(value: Any) -> float:
    """A Python float, which unlike NumPy's leaves float32 as it is."""
    return float(value)


def power_norm(x: Any, p: float, axis: Axis = None, keepdims: bool = False) -> Any:
    """The p-th root of the sum of abs(x) ** p, in units of the entry that weighs most."""
    sizes = np.abs(x)
    unit = (np.max if p > 0 else np.min)(sizes, axis, keepdims=True, initial=0 if p > 0 else np.inf)
    unit = np.where((unit > 0) & (unit < np.inf), unit, 1)
    with np.errstate(divide="ignore", over="ignore"):
        length = unit * np.sum((sizes / unit) ** p, axis, keepdims=True) ** (1 / p)
    return length.reshape(reduced_shape(sizes.shape, axis, keepdims))[()]


def euclidean_norm(x: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """The root of a sum of real squares. It rescales only if a square leaves the float range."""
    x = np.asarray(x)
    if x.dtype.kind != "f":
        x = x.astype(float)
    limits = np.finfo(x.dtype)
    least = limits.tiny / limits.eps
    total: Any
    if axis is None and not keepdims:
        total = np.vdot(x, x)
        in_range = least <= total <= limits.max
    else:
        with np.errstate(over="ignore"):
            total = (x * x).sum(axis, keepdims=keepdims)
        in_range = ((least <= total) & (total <= limits.max)).all()
    if in_range:
        return np.sqrt(total)
    exponent = np.frexp(np.abs(x).max(axis, keepdims=True, initial=0))[1]
    scaled = np.ldexp(x, -exponent)
    total = (scaled * scaled).sum(axis, keepdims=keepdims)
    return np.ldexp(np.sqrt(total), exponent.reshape(total.shape))


@lru_cache(maxsize=256)
def _mean_weights(shape: Shape, axis: Axis, dtype: np.dtype[Any]) -> Array | None:
    """The column that averages each row of a small matrix, if that is what is asked."""
    is_small = len(shape) == 2 and 0 < math.prod(shape) <= 4096 and dtype.char in "fd"
    return np.full((shape[1], 1), 1 / shape[1], dtype) if is_small and axis == (-1,) else None


def _plain_root(x: Array, weights: Array, eps: float) -> Any:
    return np.sqrt((x * x).dot(weights) + eps)


def root_mean_square(x: Any, eps: float, axis: Axis = None, keepdims: bool = False) -> Any:
    """sqrt(mean(x * x) + eps). It rescales only if a square leaves the float range."""
    x = np.asarray(x)
    if x.dtype.kind != "f":
        x = x.astype(float)
    least = 1e-30 if x.itemsize < 8 else 1e-290
    if keepdims and eps >= least and (weights := _mean_weights(x.shape, axis, x.dtype)) is not None:
        try:
            return RAISING.copy().run(_plain_root, x, weights, eps)
        except FloatingPointError:
            pass
    count = reduced_size(x.shape, axis)
    with Quiet():
        square = broadcast_dot(x, x, axis, may_copy=False) / count + eps
        root = np.sqrt(square)
        if not (
            greatest_entry(square) < np.inf and (eps >= least or greatest_entry(-square) <= -least)
        ):
            floor = np.sqrt(float(eps))
            exponent = np.frexp(np.abs(x).max(axis, keepdims=True, initial=floor))[1]
            scaled = np.ldexp(x, -exponent)
            square = broadcast_dot(scaled, scaled, axis, may_copy=False) / count
            root = np.ldexp(np.sqrt(square + np.ldexp(floor, -exponent) ** 2), exponent)
            root = root.astype(x.dtype)
    return root if keepdims else root.reshape(reduced_shape(x.shape, axis, False))[()]
