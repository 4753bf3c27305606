# arrays.py, written by `vjpgen gen`.
"""The array primitives that a formula cannot say in NumPy's own words."""

import cmath
import math
from collections.abc import Callable
from contextvars import Context
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Axis = int | tuple[int, ...] | None
INDEX = np.dtype(np.intp)


@lru_cache(maxsize=1024)
def _stretched_axes(shape: Shape, target: Shape) -> Shape:
    extra = len(shape) - len(target)
    return tuple(
        axis
        for axis, size in enumerate(shape)
        if axis < extra or (size != 1 and target[axis - extra] == 1)
    )


def sums_by_blas(count: int, dtype: np.dtype[Any]) -> bool:
    """False where BLAS would not add as NumPy does, or the ones would be too many to keep."""
    return dtype.char in "fd" and count <= 4096


def _raising_context() -> Context:
    context = Context()
    context.run(np.seterr, invalid="raise", over="raise")
    return context


# BLAS pads with zeros, so an infinite entry can flag as invalid a sum that is not. A sum that is
# flagged is therefore left to NumPy, which warns only if it should.
RAISING = _raising_context()


@lru_cache(maxsize=64)
def _ones(count: int, dtype: np.dtype[Any]) -> Array | None:
    return np.ones(count, dtype) if sums_by_blas(count, dtype) else None


def sum_rows(x: Array) -> Array:
    """The sum over the last axis but one. As a product with ones it is up to three times faster."""
    ones = _ones(x.shape[-2], x.dtype)
    is_dot = x.ndim == 2 or x.size <= 128
    if ones is not None and (is_dot or x.shape[-1] >= 4):
        product: Callable[[Array], Array] = ones.dot if is_dot else ones.__matmul__
        try:
            return RAISING.copy().run(product, x)
        except FloatingPointError:
            pass
    total: Array = np.add.reduce(x, -2, x.dtype)
    return total


def unbroadcast(x: Array, shape: Shape) -> Array:
    """Give x this shape: sum the axes that the shape lacks, and repeat along those x lacks."""
    given = x.shape
    if given == shape:
        return x
    if len(given) == 2 and given[1:] == shape:
        return sum_rows(x)
    axes = _stretched_axes(given, shape)
    if axes:
        kept: Array = np.add.reduce(x, axes, keepdims=True)
        x = kept.reshape(kept.shape[max(kept.ndim - len(shape), 0) :])
        if x.shape == shape:
            return x
    repeated = np.empty(shape, x.dtype)
    repeated[...] = x
    return repeated


def unbroadcast_copy(x: Array, shape: Shape) -> Array:
    """Like unbroadcast, but always a new array."""
    return x.copy() if x.shape == shape else unbroadcast(x, shape)


def reduced_axes(shape: tuple[Any, ...], axis: Axis) -> Shape:
    """Each axis that a reduction takes away, counted from the start."""
    # NumPy's reductions let a 0-d array pass with axis 0 or -1.
    if axis is None or (not shape and axis in (0, -1)):
        return tuple(range(len(shape)))
    return normalize_axis_tuple(axis, len(shape))


@lru_cache(maxsize=1024)
def reduced_shape(shape: Shape, axis: Axis, keepdims: bool) -> Shape:
    """The shape that a reduction leaves."""
    axes = reduced_axes(shape, axis)
    if keepdims:
        return tuple(1 if i in axes else size for i, size in enumerate(shape))
    return tuple(size for i, size in enumerate(shape) if i not in axes)


@lru_cache(maxsize=1024)
def reduced_size(shape: Shape, axis: Axis) -> int:
    """How many entries a reduction combines into one."""
    return math.prod(shape[i] for i in reduced_axes(shape, axis))


@lru_cache(maxsize=1024)
def matmul_shape(left: Shape, right: Shape) -> Shape:
    """The shape of a matrix product."""
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise ValueError(f"matmul: shapes {left} and {right} do not multiply")
    columns = right[-1:] if len(right) > 1 else ()
    return np.broadcast_shapes(left[:-2], right[:-2]) + left[-2:-1] + columns


def inverse_permutation(axes: Any) -> Any:
    """The axes of the transposition that undoes the one with these axes."""
    if axes is None or np.isscalar(axes):
        return axes
    return tuple(sorted(range(len(axes)), key=lambda i: axes[i] % len(axes)))


def times(x: Any, y: Any) -> Array:
    """x * y, except that a zero in x gives zero even where y is infinite or NaN."""
    product: Array = np.multiply(x, y)
    flat = product.ravel("K")
    top = flat.item(flat.argmax()) if flat.size else 0  # the quickest way to find a NaN
    return np.where(x == 0, 0, product) if cmath.isnan(top) else product


def greatest_entry(x: Any) -> Any:
    """np.max of all entries, or -inf of none. On small arrays this is several times faster."""
    flat = np.asarray(x).ravel("K")
    return flat[flat.argmax()] if flat.size else -np.inf


def minus_top(x: Any, top: Any) -> Array:
    """x - top, except that infinity minus infinity is 0."""
    gap: Array
    if greatest_entry(top) < np.inf:
        gap = x - top
    else:
        both = (x == np.inf) & (top == np.inf)
        gap = np.where(both, 0, x) - np.where(both, 0, top)
    return gap


def as_dtype(x: ArrayLike, dtype: DTypeLike) -> Array:
    """x in this dtype; a real dtype takes the real part."""
    array = np.asarray(x)
    if array.dtype is dtype:
        return array
    if array.dtype.kind == "c" and np.dtype(dtype).kind != "c":
        return array.real.astype(dtype)
    return array.astype(dtype, copy=False)
