# triangles.py, written by `vjpgen gen`.
"""np.tril and np.triu, without building a full-size mask on every call."""

from functools import lru_cache

import numpy as np

from .arrays import Array, Shape

_BLOCK = 64


@lru_cache(maxsize=256)
def _above(rows: int, columns: int, k: int, invert: bool) -> Array:
    below = np.tri(rows, columns, k, dtype=bool)
    return below if invert else ~below


@lru_cache(maxsize=256)
def _stacked(shape: Shape, k: int, invert: bool) -> Array:
    return np.broadcast_to(_above(shape[-2], shape[-1], k, invert), shape).copy()


def _clear(m: Array, k: int, keep_lower: bool) -> Array:
    """Zero what lies above diagonal k, or else what lies on and below it."""
    rows, columns = m.shape[-2:]
    if rows <= _BLOCK and columns <= _BLOCK:
        np.copyto(m, 0, where=_above(rows, columns, k, not keep_lower))
        return m
    for top in range(0, rows, _BLOCK):
        block = m[..., top : top + _BLOCK, :]
        start = min(max(top + k, 0), columns)
        stop = min(max(top + k + _BLOCK, 0), columns)
        mask = _above(block.shape[-2], stop - start, top + k - start, not keep_lower)
        np.copyto(block[..., start:stop], 0, where=mask)
        block[..., slice(stop, None) if keep_lower else slice(start)] = 0
    return m


def tril(m: Array, k: int = 0, overwrite: bool = False) -> Array:
    """The entries on and below diagonal k."""
    if m.ndim < 2:
        return np.tril(m, k)
    m = m if overwrite else m.copy()
    if m.size > _BLOCK * _BLOCK:
        return _clear(m, k, keep_lower=True)
    np.putmask(m, _stacked(m.shape, k, False), 0)
    return m


def triu(m: Array, k: int = 0, overwrite: bool = False) -> Array:
    """The entries on and above diagonal k."""
    if m.ndim < 2:
        return np.triu(m, k)
    m = m if overwrite else m.copy()
    if m.size > _BLOCK * _BLOCK:
        return _clear(m, k - 1, keep_lower=False)
    np.putmask(m, _stacked(m.shape, k - 1, True), 0)
    return m
