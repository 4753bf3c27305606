# scans.py, written by `vjpgen gen`.
"""Running sums and products."""

import math
import operator
from collections.abc import Callable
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


def cumprod(a: Any, axis: Any = None, dtype: DTypeLike | None = None) -> Array:
    """np.cumprod, without the cost of its dispatch."""
    return np.asarray(a).cumprod(axis, dtype)


def product_before(a: Array, axis: Any) -> Array:
    """For each entry, the product of those before it along one axis."""
    products = np.ones(a.shape, a.dtype)
    np.multiply.accumulate(a.swapaxes(axis, 0)[:-1], out=products.swapaxes(axis, 0)[1:])
    return products


def _zero_wins(x: Array, y: Array) -> Array:
    return np.where((x == 0) | (y == 0), 0, x * y)


def _carry(sums: Array, factors: Array, multiply: Callable[[Array, Array], Array]) -> None:
    """In place, sums[i] += factors[i] * sums[i - 1] for i = 1, 2, ..., by halving the length."""
    if len(sums) < 2:
        return
    odd, to_odd = sums[1::2], factors[1::2]
    odd += multiply(to_odd, sums[:-1:2])
    _carry(odd, multiply(to_odd, factors[:-1:2]), multiply)
    sums[2::2] += multiply(factors[2::2], sums[1:-1:2])


def carried_sum(x: Array, factors: Array, axis: Any, backwards: bool) -> Array:
    """For each entry, the sum of those before or after it, each times the factors in between."""
    result, step = np.zeros(x.shape, np.result_type(x, factors)), -1 if backwards else 1
    sums, terms, between = (y.swapaxes(axis, 0)[::step] for y in (result, x, factors))
    for multiply in (np.multiply, _zero_wins):  # a zero may have met a product that overflowed
        sums[1:] = terms[:-1]
        _carry(sums[1:], between[:-1], multiply)
        if not np.isnan(result).any():
            break
    return result


def _before_times_after(rows: Array) -> Array:
    others = product_before(rows, 0)
    others[:-1] *= np.multiply.accumulate(rows[:0:-1])[::-1]
    return others


def _times_power_of_two(x: Array, exponent: Array) -> Array:
    scaled = np.empty_like(x)
    scaled.real = np.ldexp(x.real, exponent)
    if x.dtype.kind == "c":
        scaled.imag = np.ldexp(x.imag, exponent)
    return scaled


def _rescaled_others(rows: Array) -> Array:
    """With each factor scaled, exactly, so that every running product stays near 1."""
    sizes = np.abs(rows)
    bits = np.log2(np.where(np.isfinite(sizes) & (sizes > 0), sizes, 1), dtype=float)
    running = np.rint(bits.cumsum(0)).astype(np.int64)
    own = np.diff(running, axis=0, prepend=0)
    others = _before_times_after(_times_power_of_two(rows, -own))
    return _times_power_of_two(others, running[-1] - own)


def product_of_others(a: Any, axis: Axis) -> Array:
    """For each entry, the product of all the others, even if a part of it is out of range."""
    a = np.asarray(a)
    kept = reduced_shape(a.shape, axis, True)
    axes = [i for i, size in enumerate(a.shape) if size != kept[i]]
    front = range(len(axes))
    moved = np.moveaxis(a, axes, front)
    rows = moved.reshape(math.prod(moved.shape[: len(axes)]), *moved.shape[len(axes) :])
    try:
        with np.errstate(over="raise", under="raise"):
            others = _before_times_after(rows)
    except FloatingPointError:
        others = _rescaled_others(rows)
    return np.moveaxis(others.reshape(moved.shape), front, axes)
