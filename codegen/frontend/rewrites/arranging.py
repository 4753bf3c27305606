"""Functions that pick or arrange the entries of several arrays, or put them in place."""

from typing import Any

import numpy as np

from ...support.arrays import Array
from .arrays import set_flat
from .table import gathers, imitates, replaces

gathers("block", "arrays")
gathers("dstack row_stack", "tup")
gathers("insert", "arr values")
gathers("choose", "choices")
gathers("compress asfortranarray require", "a")
gathers("extract", "arr")
gathers("diagflat", "v")
gathers("scipy.linalg.block_diag", "arrs")
gathers("scipy.linalg.circulant scipy.linalg.hankel", "c r")
gathers("scipy.linalg.convolution_matrix", "a")
gathers("scipy.linalg.diagsvd", "s")
gathers("scipy.linalg.leslie", "f s")


def entries(part: Any) -> Any:
    if isinstance(part, list | tuple):
        return np.concatenate([np.ravel(np.asarray(item)) for item in part])
    return np.ravel(part)


def picked(parts: Any, places: Any) -> Any:
    """The entries of these numbers, where 0 stands for a zero."""
    return np.concatenate([np.zeros(1, bool), *parts])[np.asarray(places, np.intp)]


@imitates("scipy.linalg.toeplitz")
def _toeplitz(c: Array, r: Any = None) -> Any:
    column = np.atleast_1d(c)
    row = np.conj(column) if r is None else np.atleast_1d(np.asarray(r))
    lags = np.arange(column.shape[-1])[:, None] - np.arange(row.shape[-1])
    return np.where(lags >= 0, column[..., np.maximum(lags, 0)], row[..., np.maximum(-lags, 0)])


@imitates("trim_zeros")
def _trim_zeros(filt: Array, trim: str = "fb", *, own: Any) -> Any:
    start = np.argmax(filt != 0) if "f" in trim.lower() else 0
    return filt[start : start + len(own)]


@imitates("fromiter")
def _from_iterator(items: Array, dtype: Any, count: int = -1, *, own: Any) -> Any:
    return items[: len(own)]


@replaces("putmask")
def _put_by_mask(a: Any, mask: Any, values: Any) -> None:
    a[...] = np.where(np.reshape(mask, a.shape), np.resize(values, a.shape), a)


@replaces("place")
def _place(arr: Any, mask: Any, vals: Any) -> None:
    chosen = np.reshape(np.asarray(mask, bool), arr.shape)
    count = np.count_nonzero(chosen)
    if count and not np.size(vals):
        raise ValueError("Cannot insert from an empty array!")
    arr[chosen] = np.resize(vals, count)


@replaces("put")
def _put(a: Any, ind: Any, v: Any) -> None:
    set_flat(a, np.ravel(np.asarray(ind, np.intp)), v, copies=True)


@replaces("put_along_axis")
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    places = np.take_along_axis(np.arange(arr.size).reshape(arr.shape), indices, axis)
    arr[np.unravel_index(places, arr.shape)] = values


@replaces("piecewise")
def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = np.asarray(x)
    masks, out = np.reshape(np.asarray(condlist, bool), (-1, *x.shape)), np.zeros_like(x)
    if len(funclist) != len(masks) and len(funclist) != len(masks) + 1:
        raise ValueError("piecewise: needs a function for each condition, and at most one more")
    for k, piece in enumerate(funclist):
        mask = masks[k] if k < len(masks) else ~np.any(masks, 0)
        if not callable(piece):
            out[mask] = piece
        elif np.any(mask):
            out[mask] = piece(x[mask], *args, **kw)
    return out
