# windows.py, written by `vjpgen gen`.
"""Arrays seen through a window, which may reach past their ends."""

from typing import Any

import numpy as np

from .arrays import Array, Shape


def resized(x: Array, shape: Shape) -> Array:
    """x cut off, or filled up with zeros, at the end of each axis."""
    if x.shape == shape:
        return x
    part = x[tuple(map(slice, shape))]
    if part.shape == shape:
        return part
    padded = np.zeros(shape, x.dtype)
    padded[tuple(map(slice, part.shape))] = part
    return padded


def differences(x: Any, n: int, axis: Any, length: int, lagging: bool) -> Array:
    """The n-th differences that start, or if lagging end, at each of the first `length` places.

    Past its ends, x is 0.
    """
    x = np.asarray(x)
    if lagging or x.shape[axis] != length + n:
        sizes = list(x.shape)
        sizes[axis] = length + n
        padded = np.zeros(sizes, x.dtype)
        inside = padded.swapaxes(axis, 0)[n * lagging :][: x.shape[axis]]
        inside[...] = x.swapaxes(axis, 0)[: len(inside)]
        x = padded
    plain: Array = np.diff(x, n, axis)
    return plain
