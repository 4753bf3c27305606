# sorting.py, written by `vjpgen gen`.
"""Moves entries to and from the order of their keys, and finds the middle of that order."""

import math
from typing import Any

import numpy as np

from .arrays import Array, Axis, reduced_shape


def _averaged_over_ties(x: Array, keys: Array) -> Array:
    """x is in the order of its keys already, along the last axis."""
    ordered = np.sort(keys)
    differs = ordered[..., 1:] != ordered[..., :-1]
    if differs.all():
        return x
    is_first = np.ones(x.shape, bool)
    is_first[..., 1:] = differs
    starts = np.flatnonzero(is_first)
    counts = np.diff(starts, append=x.size)
    means = np.add.reduceat(x.ravel(), starts) / counts
    return means.astype(x.dtype).repeat(counts).reshape(x.shape)


def _in_order_of(keys: Array) -> tuple[Array, ...]:
    """The index that sorts each lane along the last axis."""
    if keys.ndim == 1:
        return (keys.argsort(),)
    return (*np.indices((*keys.shape[:-1], 1), sparse=True)[:-1], keys.argsort())


def sort_by(x: Array, keys: Any, axis: Any) -> Array:
    """x in the order of its keys along an axis. Entries whose keys tie share their mean."""
    keys = np.asarray(keys).swapaxes(axis, -1)
    return _averaged_over_ties(x.swapaxes(axis, -1)[_in_order_of(keys)], keys).swapaxes(axis, -1)


def unsort_by(x: Array, keys: Any, axis: Any) -> Array:
    """The transpose of sort_by: each place gets the entry of x at its key's rank."""
    keys, result = np.asarray(keys).swapaxes(axis, -1), np.empty(x.shape, x.dtype)
    result.swapaxes(axis, -1)[_in_order_of(keys)] = _averaged_over_ties(x.swapaxes(axis, -1), keys)
    return result


def middle_entry(a: Any, axis: Axis = None, keepdims: bool = False, upper: bool = False) -> Array:
    """The lower or upper of the two middle entries over axes; NaN if any entry is, or none is."""
    a = np.asarray(a)
    kept = reduced_shape(a.shape, axis, True)
    axes = [i for i, size in enumerate(a.shape) if size != kept[i]]
    count, shape = math.prod(a.shape[i] for i in axes), reduced_shape(a.shape, axis, keepdims)
    if not count:
        return np.full(shape, np.nan, a.dtype)
    others = [i for i in range(a.ndim) if i not in axes]
    rank = (count - 1 + upper) // 2
    rows = np.partition(a.transpose(others + axes).reshape(-1, count), rank)
    last = rows[:, rank:].max(1)  # NaN goes to the end
    return np.where(np.isnan(last), last, rows[:, rank]).reshape(shape)


def knot_beside(knots: Any, x: Any, step: int, strictly: bool = False) -> Array:
    """The place `step` after that of the last knot up to each x, or else the nearest place."""
    if np.size(x) and not len(knots):
        raise ValueError("xp is empty, so there is nothing to interpolate")
    places: Array = np.searchsorted(knots, x, "left" if strictly else "right") + (step - 1)
    return places.clip(0, len(knots) - 1)
