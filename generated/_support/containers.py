# containers.py, written by `vjpgen gen`.
"""Cotangents of values that are indexed or joined: arrays, and lists, tuples and dicts of them.

A function that is given `total` or `g` to change changes that object alone, never an item of it.
"""

import math
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Array, unbroadcast


def zero_gradient(like: Any) -> Any:
    """Zeros in the form of a value, with lists for its tuples, and None for what is no number."""
    if type(like) is np.ndarray and like.dtype.kind == "f":
        return np.zeros(like.shape, like.dtype)
    if isinstance(like, list | tuple):
        return [zero_gradient(item) for item in like]
    if isinstance(like, dict):
        return {key: zero_gradient(item) for key, item in like.items()}
    array = np.asarray(like)
    if array.dtype.kind not in "biufc":
        return None
    return np.zeros(array.shape, array.dtype if array.dtype.kind in "fc" else float)


def accumulate(total: Any, more: Any) -> Any:
    """total + more, item by item where they are lists, tuples or dicts."""
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, dict):
        return {key: accumulate(total.get(key), more.get(key)) for key in total | more}
    if isinstance(total, list | tuple) or isinstance(more, list | tuple):
        return [accumulate(*pair) for pair in zip(total, more, strict=True)]
    return total + more


def _may_repeat(index: Any) -> bool:
    """Whether an index can name one entry twice."""
    if type(index) is tuple:
        return any(isinstance(part, tuple) or _may_repeat(part) for part in index)
    if index is None or index is ... or isinstance(index, int | slice | np.integer):
        return False
    return np.asarray(index).dtype.kind != "b"


def picks_twice(value: Any, index: Any) -> bool:
    return isinstance(value, np.ndarray) and _may_repeat(index)


def _places(shape: tuple[int, ...], index: Any) -> Array:
    """Where each entry that an index picks lies in the flattened array."""
    places: Array = np.zeros((), np.intp)
    for axis, size in enumerate(shape):
        step = math.prod(shape[axis + 1 :])
        along = (np.arange(size) * step).reshape(size, *[1] * (len(shape) - axis - 1))
        places = places + np.broadcast_to(along, shape)[index]
    return places


def lasting(sizes: tuple[int, ...], index: Any) -> Array:
    """Which of the values assigned at an index stay: of two for one entry, the last."""
    if not _may_repeat(index):
        return np.ones((), bool)
    places = _places(sizes, index)
    stays = np.zeros(places.size, bool)
    stays[places.size - 1 - np.unique(places.ravel()[::-1], return_index=True)[1]] = True
    return stays.reshape(places.shape)


def replaced(a: Array, index: Any, value: Any) -> Array:
    """A copy after `a[index] = value`."""
    changed = np.array(a)
    changed[index] = np.asarray(value, order="C")  # so that of two for one entry, the last stays
    return changed


def add_at(total: Any, index: Any, more: Any) -> Any:
    """total[index] += more, where an entry that is named twice gets both."""
    if isinstance(total, np.generic | float):
        total = np.array(total)
    if not isinstance(total, np.ndarray):
        total = list(total) if isinstance(total, tuple) else total
        total[index] = accumulate(total[index], more)
    elif type(index) is int or type(index) is slice or not _may_repeat(index):
        total[index] += more
    elif total.ndim > 1 and total.flags.c_contiguous and np.size(more) * 8 >= total.size >= 256:
        # `at` is many times quicker on one axis, which repays numbering the entries.
        places = np.arange(total.size).reshape(total.shape)[index]
        np.add.at(total.reshape(-1), places.ravel(), np.broadcast_to(more, places.shape).ravel())
    else:
        np.add.at(total, index, more)
    return total


def _summed_rows(x: Array, rows: Array, count: int) -> Array:
    """Each row of x added at its place, as a product with a sparse matrix."""
    from scipy.sparse import csc_array  # only large arrays repay the import

    rows = np.arange(count).take(rows)  # checked, and counted from the start
    ones = np.ones(len(rows), x.dtype), rows, np.arange(len(rows) + 1)
    sums: Array = csc_array(ones, shape=(count, len(rows))) @ x
    return sums


@lru_cache(maxsize=64)
def _numbered(shape: tuple[int, ...]) -> Array:
    return np.arange(math.prod(shape)).reshape(shape)


def scatter_add(x: Any, index: Any, shape: tuple[int, ...]) -> Array:
    """Zeros of this shape, with x added at the index: the transpose of indexing."""
    by_rows = type(index) is type(x) is np.ndarray and index.dtype.kind == "i"
    if by_rows and x.shape == index.shape + shape[1:]:
        if len(shape) == 2 and x.size > 1 << 17 and x.dtype.char in "fd" and index.size >= shape[0]:
            with suppress(ImportError):
                return _summed_rows(x.reshape(-1, shape[1]), index.ravel(), shape[0])
        if x.dtype.char == "d" and 0 < x.size <= 1024 >= math.prod(shape):
            places = _numbered(shape).take(index, 0)  # `at` costs a few microseconds to start
            return np.bincount(places.ravel(), x.ravel(), math.prod(shape)).reshape(shape)
        if len(shape) == 1 or x.size < 256:
            sums = np.zeros(shape, x.dtype)
            np.add.at(sums, index.ravel(), x.reshape(index.size, *shape[1:]))
            return sums
    total: Array = add_at(np.zeros(shape, np.result_type(x)), index, x)
    return total


def take_out(g: Any, index: Any) -> tuple[Any, Any]:
    """The cotangents of a value before an assignment to it, and of what was assigned."""
    if isinstance(g, np.generic | float):
        g = np.array(g)
    if not isinstance(g, np.ndarray):
        part, g[index] = g[index], zero_gradient(g[index])
        return g, part
    part = g[index].copy()
    if _may_repeat(index) and part.ndim:
        part = np.where(lasting(g.shape, index), part, 0)
    g[index] = 0
    return g, part


def fit_like(g: Any, like: Any) -> Any:
    """The cotangent of an assigned value, which an array would have broadcast."""
    is_array = isinstance(g, np.ndarray | np.generic)
    return unbroadcast(g, np.shape(like)) if is_array else g


def like_items(like: Any, items: list[Any]) -> Any:
    """The cotangent of what was unpacked, from those of its items."""
    return np.array(items) if isinstance(like, np.ndarray) else items


def split_last(g: Any) -> tuple[Any, Any]:
    """The cotangents of a list and of what was appended to it."""
    if isinstance(g, np.ndarray):
        return g[:-1], g[-1]
    return g, g.pop()


def split_items(g: Any, parts: Any) -> list[Any]:
    """The cotangents of sequences that were joined end to end."""
    found, start = [], 0
    for part in parts:
        piece = g[start : start + len(part)]
        is_array = isinstance(part, np.ndarray)
        found.append(np.reshape(piece, part.shape) if is_array else piece)
        start += len(part)
    return found


def split_like(g: Array, arrays: Any, axis: int | None) -> list[Array]:
    """The cotangents of arrays that were concatenated along an axis."""
    found, start = [], 0
    before = (slice(None),) * ((axis or 0) % g.ndim)
    for shape in map(np.shape, arrays):
        stop = start + (math.prod(shape) if axis is None else shape[axis])
        found.append(g[(*before, slice(start, stop))].reshape(shape))
        start = stop
    return found


def writable(value: Any) -> Any:
    """A copy whose entries or items can be replaced."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, list | tuple):
        return list(value)
    return dict(value) if isinstance(value, dict) else value
