# choosing.py, written by `vjpgen gen`.
"""np.where, without the branch for each entry that makes it slow when a mask has no pattern."""

from typing import Any

import numpy as np

_BITS = {np.dtype("f"): np.int32, np.dtype("d"): np.int64}


def fast_where(mask: Any, x: Any, y: Any) -> Any:
    """np.where(mask, x, y). Large arrays of floats are chosen by arithmetic on their bits."""
    if type(mask) is not np.ndarray or mask.size < 2048 or mask.dtype != bool:
        return np.where(mask, x, y)
    is_plain = {type(x), type(y)} <= {np.ndarray, float, int}
    dtype = np.result_type(x, y) if is_plain else mask.dtype
    if dtype not in _BITS or not mask.size < 64 * np.count_nonzero(mask) < 63 * mask.size:
        return np.where(mask, x, y)
    first, second = (np.asarray(given, dtype).view(_BITS[dtype]) for given in (x, y))
    if not (second.ndim or second):
        return (first * mask).view(dtype)
    if not (first.ndim or first):
        return (second * ~mask).view(dtype)
    chosen = (first ^ second) * mask
    chosen ^= second
    return chosen.view(dtype)
