# windows.py, written by `vjpgen gen`.
"""Arrays seen through a window, which may reach past their ends."""

from typing import Any

import numpy as np

from .arrays import Array, Shape


def resized(x: Array, shape: Shape, start: Shape = ()) -> Array:
    """x cut off, or filled up with zeros. It begins at `start`, which may be negative, or at 0."""
    if not any(start):
        x = x if x.shape == shape else x[tuple(map(slice, shape))]
        if x.shape == shape:
            return x
    padded = np.zeros(shape, x.dtype)
    room = padded[tuple(slice(max(at, 0), None) for at in start)]
    part = x[tuple(slice(max(-at, 0), None) for at in start)]
    common = tuple(map(slice, map(min, room.shape, part.shape)))
    room[common] = part[common]
    return padded


def differences(x: Any, n: int, axis: Any, length: int, lagging: bool) -> Array:
    """The n-th differences that start, or if lagging end, at each of the first `length` places.

    Past its ends, x is 0.
    """
    sizes, start = list(np.shape(x)), [0] * np.ndim(x)
    sizes[axis], start[axis] = length + n, n * lagging
    plain: Array = np.diff(resized(np.asarray(x), tuple(sizes), tuple(start)), n, axis)
    return plain
