# triangles.py, written by `vjpgen gen`.
"""np.tril and np.triu, without building a full-size mask on every call."""

from functools import lru_cache

import numpy as np

from .arrays import Array, Shape

_BLOCK = 64


@lru_cache(maxsize=256)
def _dropped(shape: Shape, k: int, keep_lower: bool) -> Array:
    below = np.tri(shape[-2], shape[-1], k, dtype=bool)
    return np.broadcast_to(below != keep_lower, shape).copy()


def _clear(m: Array, k: int, keep_lower: bool) -> Array:
    """Zero what lies above diagonal k, or else what lies on and below it."""
    if m.size <= _BLOCK * _BLOCK:
        np.putmask(m, _dropped(m.shape, k, keep_lower), 0)
        return m
    rows, columns = m.shape[-2:]
    if rows <= _BLOCK and columns <= _BLOCK:
        np.copyto(m, 0, where=_dropped((rows, columns), k, keep_lower))
        return m
    for top in range(0, rows, _BLOCK):
        block = m[..., top : top + _BLOCK, :]
        start = min(max(top + k, 0), columns)
        stop = min(max(top + k + _BLOCK, 0), columns)
        mask = _dropped((block.shape[-2], stop - start), top + k - start, keep_lower)
        np.copyto(block[..., start:stop], 0, where=mask)
        block[..., slice(stop, None) if keep_lower else slice(start)] = 0
    return m


def tril(m: Array, k: int = 0, overwrite: bool = False) -> Array:
    """The entries on and below diagonal k."""
    return np.tril(m, k) if m.ndim < 2 else _clear(m if overwrite else m.copy(), k, True)


def triu(m: Array, k: int = 0, overwrite: bool = False) -> Array:
    """The entries on and above diagonal k."""
    return np.triu(m, k) if m.ndim < 2 else _clear(m if overwrite else m.copy(), k - 1, False)
